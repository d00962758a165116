package tablefile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/gamelan-dataflow/gamelan/internal/records"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/sqltext"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// settings is what the options of tables come to.
type settings struct {
	format Format
	given  []rel.Field
	whole  bool // whether given is all the columns
	merge  bool
	err    error
}

func setting(description string, set func(*settings)) rdd.ReadOption {
	return rdd.DecoderOption(description, set)
}

func settingsOf(opts []rdd.ReadOption) (s settings) {
	for _, set := range rdd.DecoderOptions[func(*settings)](opts) {
		set(&s)
	}
	return s
}

// WithSchema gives a read all its columns, or else the reason that there are none.
func WithSchema(fields []rel.Field, err error) rdd.ReadOption {
	if err == nil && len(fields) == 0 {
		err = errors.New("the schema has no columns")
	}
	return giving("schema", fields, true, err)
}

// WithTypes is WithSchema for some of the columns.
func WithTypes(fields []rel.Field, err error) rdd.ReadOption {
	return giving("types", fields, false, err)
}

func giving(what string, fields []rel.Field, whole bool, err error) rdd.ReadOption {
	return setting(fmt.Sprint(what, " ", fields), func(s *settings) {
		if s.err = cmp.Or(s.err, err); len(s.given) > 0 && (whole || s.whole) {
			s.err = cmp.Or(s.err, errors.New("a read that has a schema takes no other, and no types"))
		}
		for _, f := range fields {
			if slices.ContainsFunc(s.given, func(g rel.Field) bool { return g.Name == f.Name }) {
				s.err = cmp.Or(s.err, fmt.Errorf("the column %q is given twice", f.Name))
			}
			s.given = append(s.given, rel.Field{Name: f.Name, Type: f.Type})
		}
		s.whole = whole
	})
}

// MergeColumns lets a read's files have different columns.
func MergeColumns() rdd.ReadOption {
	return setting("merge columns", func(s *settings) { s.merge = true })
}

// ParseOption returns an option of a read by its name on a command line, such
// as "skip-lines" for [rdd.SkipLines].
func ParseOption(name, value string) (rdd.ReadOption, error) {
	if option, ok := switches[name]; ok && (value == "" || value == "true") {
		return option(), nil
	} else if ok {
		return nil, fmt.Errorf("the option %s takes no value", name)
	}
	if option, ok := marks[name]; ok {
		if value == "tab" || value == `\t` {
			value = "\t"
		}
		if r, size := utf8.DecodeRuneInString(value); size > 0 && size == len(value) {
			return option(r), nil
		}
		return nil, fmt.Errorf("the option %s takes one character, not %q", name, value)
	}
	switch name {
	case "format":
		return setting("format "+value, func(s *settings) { s.format = Format(value) }), Format(value).check()
	case "schema":
		fields, err := sqltext.ParseFields(value)
		return WithSchema(fields, err), err
	case "types":
		fields, err := sqltext.ParseFields(value)
		return WithTypes(fields, err), err
	case "no-header":
		if value == "" || value == "true" {
			return rdd.NoHeader(), nil
		}
		return rdd.NoHeader(strings.Split(value, ",")...), nil
	case "null-text":
		return rdd.NullText(value), nil
	case "record-separator":
		if plain, err := strconv.Unquote(`"` + value + `"`); err == nil {
			value = plain // a shell passes "\r" on as two characters
		}
		return rdd.RecordSeparator(value), nil
	case "encoding":
		return rdd.Encoding(value), nil
	case "date-layout":
		return rdd.DateLayout(value), nil
	case "skip-lines":
		n, err := strconv.Atoi(value)
		if err != nil {
			return nil, fmt.Errorf("the option skip-lines takes a number, not %q", value)
		}
		return rdd.SkipLines(n), nil
	case "record-limit":
		n, err := humanize.ParseBytes(value)
		if err != nil || n > records.MaxLimit {
			return nil, fmt.Errorf("the option record-limit takes a size of up to 1GiB, not %q", value)
		}
		return rdd.RecordLimit(int(n)), nil
	}
	return nil, fmt.Errorf("there is no option %q; there are format, schema, types, merge-columns, separator, no-header, skip-lines, "+
		"null-text, encoding, decimal-mark, thousands-mark, date-layout, no-quotes, trim-space, record-separator and record-limit", name)
}

var (
	switches = map[string]func() rdd.ReadOption{"merge-columns": MergeColumns, "no-quotes": rdd.NoQuotes, "trim-space": rdd.TrimSpace}
	marks    = map[string]func(rune) rdd.ReadOption{
		"separator":      func(r rune) rdd.ReadOption { return rdd.Separator(r) },
		"decimal-mark":   func(r rune) rdd.ReadOption { return rdd.DecimalMark(r) },
		"thousands-mark": rdd.ThousandsMark,
	}
)
