package sqltext

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pgplex/pgparser/nodes"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// integerOf returns the value of a node that is a whole number.
func integerOf(n nodes.Node) (int64, bool) {
	if c, ok := n.(*nodes.A_Const); ok {
		n = c.Val
	}
	if whole, ok := n.(*nodes.Integer); ok {
		return whole.Ival, true
	}
	return 0, false
}

func integerValue(n int64) rel.Value {
	if n < math.MinInt32 || n > math.MaxInt32 {
		return rel.IntValue(n)
	}
	return rel.Value{Type: rel.Int32.Type(), Int: n}
}

func (r *reader) constant(n *nodes.A_Const) expr {
	switch v := n.Val.(type) {
	case nil:
		return &literal{r.seek("null", "all"), rel.Value{Null: true}}
	case *nodes.Boolean:
		return &literal{r.seek("true", "false"), rel.BoolValue(v.Boolval)}
	case *nodes.String:
		return &literal{r.find(func(t token) bool { return t.isString() && t.Str == v.Str }).place, rel.Value{Text: v.Str}}
	case *nodes.Integer:
		t := r.find(func(t token) bool { return t.Type == integerToken && (t.Ival == v.Ival || t.Ival == -v.Ival) })
		return &literal{t.place, integerValue(v.Ival)}
	case *nodes.Float:
		at := r.find(func(t token) bool { return t.Type == fractionToken }).place
		return &literal{at, numberValue(at, v.Fval)}
	}
	marked := n.Val.(*nodes.BitString).Bsval // by respell
	number, err := strconv.ParseInt(marked[1:], 10, 64)
	r.here().check(err)
	return &parameter{r.find(func(t token) bool { return t.Type == parameterToken && t.Ival == number }).place, int(number)}
}

// numberValue reads a number that the lexer does not take for a bigint. One with
// an exponent that no decimal can hold is a double precision.
func numberValue(at place, text string) rel.Value {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return integerValue(n)
	}
	v, err := scalar.Parse(text, rel.Decimal.Type())
	if strings.ContainsAny(text, "eE") && (err != nil || v.Scale >= rel.MaxPrecision) {
		v, err = scalar.Parse(text, rel.Float64.Type())
	}
	at.check(err)
	return v
}

func (r *reader) cast(n *nodes.TypeCast) expr {
	c := &cast{arg: r.expr(n.Arg)}
	c.place = c.arg.at()
	text, isLiteral := c.arg.(*literal)
	isLiteral = isLiteral && text.value.Type.Kind == rel.Unknown && !text.value.Null
	typeAt := c.place
	if next := r.tokens[r.next]; next.is("::", "as") && !isLiteral {
		typeAt = r.tokens[r.next+1].place
	}
	c.to = readType(typeAt, n.TypeName)
	if c.to.fields != 0 {
		if !isLiteral {
			c.refuse("a cast to an interval with fields or a precision")
		}
		c.arg = &literal{c.place, intervalValue(c.place, text.value.Text, c.to)}
	}
	return c
}

var (
	endsInBareNumber  = regexp.MustCompile(`(^|\s)[-+]?[\d.]+\s*$`)
	minutesAndSeconds = regexp.MustCompile(`(^|\s)([-+]?)(\d+:\d+)\s*$`)
)

// intervalField has the step to which it cuts an interval that ends with it.
type intervalField struct {
	mask   int64
	unit   string
	months int32
	micros int64
}

// intervalFields are in order of size.
var intervalFields = []intervalField{
	{nodes.INTERVAL_MASK_SECOND, "second", 0, 1},
	{nodes.INTERVAL_MASK_MINUTE, "minute", 0, scalar.Minute},
	{nodes.INTERVAL_MASK_HOUR, "hour", 0, scalar.Hour},
	{nodes.INTERVAL_MASK_DAY, "day", 0, 0},
	{nodes.INTERVAL_MASK_MONTH, "month", 1, 0},
	{nodes.INTERVAL_MASK_YEAR, "year", 12, 0},
}

func (t *typeName) hasField(f intervalField) bool { return t.fields&f.mask != 0 }

// intervalValue reads a literal such as interval '1 2' day to hour. The last
// field is the unit of a bare number, and anything smaller is dropped.
func intervalValue(at place, text string, t typeName) rel.Value {
	last := intervalFields[slices.IndexFunc(intervalFields, t.hasField)]
	if endsInBareNumber.MatchString(text) {
		text += " " + last.unit
	}
	if t.fields == nodes.INTERVAL_MASK_MINUTE|nodes.INTERVAL_MASK_SECOND {
		text = minutesAndSeconds.ReplaceAllString(text, "${1}${2}0:${3}")
	}
	v, err := scalar.Parse(text, rel.Interval.Type())
	at.check(err)
	switch span := &v.Span; {
	case last.months > 0:
		*span = rel.Span{Months: span.Months / last.months * last.months}
	case last.micros == 0:
		span.Micros = 0
	case last.micros > 1:
		span.Micros -= span.Micros % last.micros
	default:
		step := int64(math.Pow10(secondPlaces - t.places))
		rest := span.Micros % step
		span.Micros -= rest
		*span, err = scalar.AddSpans(*span, rel.Span{Micros: 2 * rest / step * step})
		at.check(err)
	}
	return v
}
