package scalar

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// Parse reads a value of type t in PostgreSQL's input syntax. A text too long
// for a Char is an error, as it is when stored, though a cast would cut it.
func Parse(text string, t rel.Type) (rel.Value, error) {
	v := rel.Value{Type: t}
	var err error
	switch t.Kind {
	case rel.Bool:
		var b bool
		b, err = ParseBool(text)
		v = rel.BoolValue(b)
	case rel.Int16, rel.Int32, rel.Int64:
		v.Int, err = ParseInt(text, t.Kind)
	case rel.Float32, rel.Float64:
		v.Float, err = ParseFloat(text, t.Kind)
	case rel.Decimal:
		var d Decimal
		d, err = ParseDecimal(text, t)
		v = d.Value(t)
	case rel.Unknown, rel.Text:
		v.Text = text
	case rel.Char:
		v.Text = strings.TrimRight(text, " ")
		if t.Length > 0 && utf8.RuneCountInString(v.Text) > int(t.Length) {
			return rel.Value{}, fmt.Errorf("value %s is too long for type %s", quote(text), t)
		}
	case rel.Bytes:
		v.Text, err = parseBytes(text)
	case rel.Date:
		v.Int, err = ParseDate(text)
	case rel.Timestamp, rel.TimestampTZ:
		v.Int, err = ParseTimestamp(text, t.Kind)
	case rel.Interval:
		v.Span, err = parseSpan(text)
	}
	if err != nil {
		return rel.Value{}, explain(err, text, t)
	}
	return v, nil
}

// explain adds the text and the type to a parser's bare error.
func explain(err error, text string, t rel.Type) error {
	if errors.Is(err, ErrRange) {
		limit := ""
		if t == rel.Decimal.Type() {
			limit = ", which holds 38 digits"
		}
		return fmt.Errorf("value %s is %w for type %s%s", quote(text), err, t, limit)
	}
	hint := ""
	switch word, _ := cutSign(strings.ToLower(trim(text))); word {
	case "nan", "inf", "infinity":
		if t.Kind == rel.Decimal || t.Kind.Instant() {
			hint = "; only finite values are supported"
		}
	case "now", "today", "tomorrow", "yesterday":
		if t.Kind.Instant() {
			hint = "; values that depend on the clock are not supported"
		}
	}
	return fmt.Errorf("%w for type %s: %s%s", err, t.Kind, quote(text), hint)
}

// quote quotes a text for a message, or the beginning of a long one.
func quote(text string) string {
	const most = 80
	if utf8.RuneCountInString(text) > most {
		return fmt.Sprintf("%.*q...", most, text)
	}
	return strconv.Quote(text)
}

// parseBytes reads \x and pairs of hex digits, or else bytes with octal escapes.
func parseBytes(text string) (string, error) {
	var out []byte
	if pairs, ok := strings.CutPrefix(text, `\x`); ok {
		for run := range strings.FieldsFuncSeq(pairs, func(r rune) bool { return strings.ContainsRune(" \t\r\n", r) }) {
			var err error
			if out, err = hex.AppendDecode(out, []byte(run)); err != nil {
				return "", ErrSyntax
			}
		}
		return string(out), nil
	}
	for {
		plain, rest, escaped := strings.Cut(text, `\`)
		out = append(out, plain...)
		if !escaped {
			return string(out), nil
		}
		if strings.HasPrefix(rest, `\`) {
			out, text = append(out, '\\'), rest[1:]
			continue
		}
		b, err := strconv.ParseUint(rest[:min(3, len(rest))], 8, 8)
		if err != nil || len(rest) < 3 {
			return "", ErrSyntax
		}
		out, text = append(out, byte(b)), rest[3:]
	}
}
