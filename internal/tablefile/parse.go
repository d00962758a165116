package tablefile

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/columns"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// parser reads the values of one column from text. A type that was given takes
// PostgreSQL's spellings and rounds as that does. One that was inferred takes
// only what it can hold with nothing lost.
type parser struct {
	column
	style  columns.Style
	styled bool // whether numbers have other marks than Go's
	zoned  bool // whether a layout of the style has a zone
}

// misfit is a reason that follows the value in a message.
type misfit string

func (m misfit) Error() string { return string(m) }

const (
	errPadded     misfit = "would lose its leading zero or plus"
	errDigits     misfit = "would lose digits"
	errClock      misfit = "would lose its time of day"
	errZone       misfit = "would lose its zone"
	errNoZone     misfit = "has no zone"
	errLong       misfit = "is too long"
	errNotOfType  misfit = "is not valid"
	errOutOfRange misfit = "is out of range"
)

func newParser(c column, style columns.Style) *parser {
	p := &parser{column: c, style: style, styled: style.Decimal == ',' || style.Thousands != 0}
	for _, layout := range style.Layouts {
		p.zoned = p.zoned || strings.Contains(layout, "Z07") || strings.Contains(layout, "-07") || strings.Contains(layout, "MST")
	}
	return p
}

// add adds a value that is not NULL, or nothing if it returns an error.
func (p *parser) add(v *batch.Vector, text string) error {
	switch kind := p.Type.Kind; {
	case kind == rel.Text:
		v.AddText(text)
		return nil
	case kind.Number():
		return p.addNumber(v, text)
	case kind.Instant():
		n, err := p.instant(strings.TrimSpace(text))
		if err == nil {
			v.AddInt(n)
		}
		return err
	case kind == rel.Bool && !p.Given && !plainBool(strings.TrimSpace(text)):
		return errNotOfType
	}
	value, err := scalar.Parse(text, p.Type)
	if err == nil {
		v.Add(value)
	} else if p.Type.Kind == rel.Char {
		return errLong
	}
	return err
}

// plainBool leaves out T and F, Y and N, and 0 and 1, which are as often codes.
func plainBool(text string) bool {
	return text == "t" || text == "f" || strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
}

func (p *parser) addNumber(v *batch.Vector, text string) error {
	if text = strings.TrimSpace(text); p.styled || text != "" && text[0] >= 0x80 {
		text = p.style.Plain(text)
	}
	if !p.Given && padded(text) {
		return errPadded
	}
	kind := p.Type.Kind
	if kind.Integer() {
		n, err := scalar.ParseInt(text, kind)
		// Programs that keep numbers as floats write 12.0. Three zeros might be thousands.
		if err != nil && p.Given && (strings.HasSuffix(text, ".0") || strings.HasSuffix(text, ".00")) {
			n, err = scalar.ParseInt(text[:strings.LastIndexByte(text, '.')], kind)
		}
		if err == nil {
			v.AddInt(n)
		}
		return err
	}
	if p.style.Doubtful {
		if err := p.style.Doubt(text); err != nil {
			return worded{err}
		}
	}
	if kind == rel.Decimal {
		d, err := scalar.ParseDecimal(text, p.Type)
		if err == nil {
			v.AddDecimal(d.Units, d.Scale)
		}
		return err
	}
	f, err := scalar.ParseFloat(text, kind)
	switch {
	case err != nil:
		return err
	case !p.Given && strings.ContainsAny(text, "xX"):
		return errNotOfType
	case !p.Given && !keepsDigits(f, text):
		return errDigits
	}
	v.AddFloat(f)
	return nil
}

// padded reports whether a number starts as a code or a telephone number may.
func padded(number string) bool {
	number = strings.TrimPrefix(number, "-")
	return len(number) > 1 && (number[0] == '+' || number[0] == '0' && number[1]-'0' <= 9) && !strings.EqualFold(number, "+inf")
}

// floatDigits is how many digits any float keeps.
const floatDigits = 15

// significant appends a number's digits, from the first that is not zero to the last.
func significant(digits []byte, number string) []byte {
	end := 0
	for i := 0; i < len(number) && number[i]|0x20 != 'e'; i++ {
		if c := number[i]; c-'1' <= 8 {
			digits = append(digits, c)
			end = len(digits)
		} else if c == '0' && len(digits) > 0 {
			digits = append(digits, c)
		}
	}
	return digits[:end]
}

// keepsDigits reports whether a float could have been printed as a text.
func keepsDigits(f float64, text string) bool {
	var room [3][48]byte
	digits := significant(room[0][:0], text)
	if len(digits) <= floatDigits || math.IsNaN(f) {
		return true
	}
	for _, places := range [...]int{-1, len(digits) - 1} {
		if string(significant(room[1][:0], string(strconv.AppendFloat(room[2][:0], f, 'e', places, 64)))) == string(digits) {
			return true
		}
	}
	return false
}

// instant reads a date as days, or a timestamp as microseconds.
func (p *parser) instant(text string) (int64, error) {
	kind := p.Type.Kind
	var micros int64
	var zoned, rounded bool
	if len(text) >= 10 && text[4] == '/' && text[7] == '/' && len(p.style.Layouts) == 0 {
		text = strings.Replace(text, "/", "-", 2) // with the year first, it cannot be mistaken
	}
	if len(p.style.Layouts) > 0 {
		t, err := p.style.Time(text)
		if err != nil {
			return 0, worded{err}
		}
		micros, zoned, rounded = t.Round(time.Microsecond).UnixMicro(), p.zoned, t.Nanosecond()%1000 != 0
	} else if days, ok := scalar.ISODate(text); ok && kind == rel.Date {
		return days, nil
	} else if ok {
		micros = days * scalar.Day
	} else if micros, zoned, ok = scalar.ISOTimestamp(text); ok {
		rounded = finerThanMicros(text)
	} else {
		return p.unusualInstant(text)
	}
	days, clock := scalar.SplitDay(micros)
	switch {
	case zoned && kind != rel.TimestampTZ:
		return 0, errZone
	case kind == rel.Date && (clock != 0 || !p.Given && len(p.style.Layouts) == 0):
		return 0, errClock
	case kind == rel.Date:
		return days, nil
	case !p.Given && !zoned && kind == rel.TimestampTZ:
		return 0, errNoZone
	case !p.Given && rounded:
		return 0, errDigits
	}
	return micros, nil
}

func finerThanMicros(timestamp string) bool {
	const finer = len("2006-01-02 15:04:05.000000")
	if len(timestamp) <= finer || timestamp[19] != '.' {
		return false
	}
	fraction := timestamp[20:]
	fraction = fraction[:len(fraction)-len(strings.TrimLeft(fraction, "0123456789"))]
	return len(strings.TrimRight(fraction, "0")) > 6
}

// unusualInstant reads PostgreSQL's other spellings for a type that was given,
// if they start with the year: 01/02/2024 is left to a layout.
func (p *parser) unusualInstant(text string) (int64, error) {
	if lead := len(text) - len(strings.TrimLeft(text, "0123456789")); !p.Given || lead < 4 || lead == len(text) && lead != 8 {
		return 0, errNotOfType
	}
	local, err := scalar.ParseTimestamp(text, rel.Timestamp)
	switch utc, utcErr := scalar.ParseTimestamp(text, rel.TimestampTZ); {
	case p.Type.Kind == rel.TimestampTZ:
		return utc, utcErr
	case local != utc:
		return 0, errZone
	case p.Type.Kind == rel.Timestamp:
		return local, err
	case local%scalar.Day != 0:
		return 0, errClock
	}
	return scalar.ParseDate(text)
}

// worded is an error that names the value and the remedy already.
type worded struct{ error }

// explain words an error of add.
func (p *parser) explain(text string, err error) error {
	if w, ok := errors.AsType[worded](err); ok {
		return w.error
	}
	reason, advice := errNotOfType, ""
	if errors.Is(err, scalar.ErrRange) {
		reason = errOutOfRange
	} else if m, ok := errors.AsType[misfit](err); ok {
		reason = m
	}
	if reason == errNotOfType && p.Type.Kind.Number() {
		advice = p.style.Advice(text, true)
	} else if reason == errNotOfType && p.Type.Kind.Instant() {
		advice = ` (for other spellings than 2024-01-31 use rdd.DateLayout, such as "02/01/2006" for day first or "01/02/2006" for month first)`
	}
	if p.Given {
		return fmt.Errorf("%s %w as %v%s", columns.Quote(text), reason, p.Type, advice)
	}
	// Suggest a type that takes both this value and the others.
	g := newGuess(p.style)
	g.startFrom(p.Type.Kind)
	g.see(text)
	return fmt.Errorf("%s %w as %v, the type inferred from the first rows%s (give the column the type %v with table.WithTypes)",
		columns.Quote(text), reason, p.Type, advice, g.best())
}
