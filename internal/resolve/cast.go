package resolve

import (
	"fmt"
	"math"
	"math/big"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// Constant returns a value as an expression. A decimal of free scale gets the
// narrowest type that holds it, as a number written in a query has.
func Constant(v rel.Value) rel.Const {
	if v.Type.Kind == rel.Decimal && v.Type.Scale == rel.FreeScale && v.Scale >= 0 {
		digits := len(new(big.Int).Abs(v.Units.BigInt()).String())
		v.Type = rel.DecimalType(max(digits, int(v.Scale)), int(v.Scale))
	}
	return rel.Const{Value: v}
}

// Settle makes text of a literal or a NULL that no context has given a type.
func Settle(e rel.Expr) rel.Expr {
	if c, ok := e.(rel.Const); ok && c.Type.Kind == rel.Unknown {
		c.Type = rel.Text.Type()
		return c
	}
	return e
}

// Condition checks that the argument of a clause, such as WHERE, is a boolean.
func Condition(clause string, e rel.Expr) (rel.Expr, error) {
	if !implicit(kind(e), rel.Bool) {
		return nil, fmt.Errorf("the argument of %s must be boolean, not %s", clause, kind(e))
	}
	return toKind(e, rel.Bool)
}

// Cast is SQL's CAST. To a numeric or a character of no stated size, the result
// keeps what size it is known to have; [Convert] gives exactly the type.
func Cast(e rel.Expr, to rel.Type) (rel.Expr, error) {
	if from := kind(e); !castable(from, to.Kind) {
		return nil, fmt.Errorf("cannot cast %s to %s", from, to)
	}
	if to == to.Kind.Type() {
		return toKind(e, to.Kind)
	}
	return Convert(e, to)
}

func castable(from, to rel.Kind) bool {
	return to != rel.Unknown && (from == to || from == rel.Unknown || from.Textual() || to.Textual() ||
		from.Number() && to.Number() || from.Instant() && to.Instant() ||
		from == rel.Bool && to.Integer() || from.Integer() && to == rel.Bool)
}

// implicit reports whether an argument converts to a parameter without a cast.
// Unlike in PostgreSQL a bigint serves as an integer, since Go's ints are those.
func implicit(from, to rel.Kind) bool {
	switch {
	case from == to, from == rel.Unknown, from.Textual() && to.Textual(), from.Integer() && to.Integer():
		return true
	case from.Number() && to.Number():
		return width(from) < width(to)
	}
	return from.Instant() && to.Instant() && from < to
}

// width orders the kinds of a family so that each converts to those after it.
func width(k rel.Kind) int {
	if k.Float() {
		return int(k + rel.Decimal)
	}
	return int(k)
}

// toKind converts to a kind, in the narrowest type that loses nothing.
func toKind(e rel.Expr, to rel.Kind) (rel.Expr, error) {
	from := kind(e)
	if from == to {
		return e, nil
	}
	if to == rel.Decimal && from.Integer() {
		if n, ok := constantInt(e); ok {
			return Constant(rel.Value{Type: to.Type(), Units: decimal128.FromI64(n)}), nil
		}
		return Convert(e, rel.DecimalType([...]int{5, 10, 19}[from-rel.Int16], 0))
	}
	e, err := Convert(e, to.Type())
	if c, ok := e.(rel.Const); ok {
		return Constant(c.Value), nil
	}
	return e, err
}

// Convert casts to exactly a type, such as one that [CommonType] chose.
func Convert(e rel.Expr, to rel.Type) (rel.Expr, error) {
	from := e.ResultType()
	if from == to {
		return e, nil
	}
	if !castable(from.Kind, to.Kind) {
		return nil, fmt.Errorf("cannot cast %s to %s", from.Kind, to)
	}
	if c, ok := e.(rel.Const); ok {
		if v, ok := exactly(c.Value, to); ok {
			return rel.Const{Value: v}, nil
		}
		if from.Kind == rel.Unknown {
			return readLiteral(c.Text, to)
		}
	}
	if (from.Kind == rel.Bool && to.Kind.Integer() || from.Kind.Integer() && to.Kind == rel.Bool) && from.Kind != rel.Int32 && to.Kind != rel.Int32 {
		e = call(rel.Cast, rel.Int32.Type(), e)
	}
	return call(rel.Cast, to, e), nil
}

func readLiteral(s string, to rel.Type) (rel.Expr, error) {
	if to.Kind == rel.Char {
		// A cast cuts what is too long, where reading would refuse it.
		if chars := []rune(s); to.Length > 0 && len(chars) > int(to.Length) {
			s = string(chars[:to.Length])
		}
		return rel.Const{Value: rel.Value{Type: to, Text: strings.TrimRight(s, " ")}}, nil
	}
	v, err := scalar.Parse(s, to)
	if err != nil {
		return nil, err
	}
	return rel.Const{Value: v}, nil
}

// exactly returns a value in another type, if that plainly changes nothing.
func exactly(v rel.Value, to rel.Type) (rel.Value, bool) {
	from, out := v.Type.Kind, rel.Value{Type: to}
	switch {
	case v.Null:
		return rel.Null(to), true
	case from.Textual() && to.Kind == rel.Char:
		out.Text = v.Text
		return out, !strings.HasSuffix(v.Text, " ") && (to.Length == 0 || len(v.Text) <= int(to.Length))
	case from.Float() && to.Kind.Float():
		out.Float = v.Float
		return out, to.Kind == rel.Float64 || float64(float32(v.Float)) == v.Float
	case from.Integer():
		return exactNumber(big.NewInt(v.Int), 0, to)
	case from == rel.Decimal && v.Scale >= 0:
		return exactNumber(v.Units.BigInt(), v.Scale, to)
	}
	return out, false
}

// exactNumber returns units × 10^-scale in a type, if that holds it.
func exactNumber(units *big.Int, scale int8, to rel.Type) (rel.Value, bool) {
	out := rel.Value{Type: to}
	number := new(big.Rat).SetFrac(units, powerOfTen(scale))
	switch {
	case to.Kind.Integer():
		limit := [...]int64{math.MaxInt16, math.MaxInt32, math.MaxInt64}[to.Kind-rel.Int16]
		out.Int = number.Num().Int64()
		return out, number.IsInt() && number.Num().IsInt64() && out.Int <= limit && out.Int >= -limit-1
	case to.Kind.Float():
		f, exact := number.Float64()
		out.Float = f
		return out, exact && (to.Kind == rel.Float64 || float64(float32(f)) == f)
	case to.Kind != rel.Decimal:
		return out, false
	case to.Scale != rel.FreeScale:
		scale = to.Scale
	}
	number.Mul(number, new(big.Rat).SetInt(powerOfTen(scale)))
	if !number.IsInt() || number.Num().CmpAbs(powerOfTen(to.Precision)) >= 0 {
		return out, false
	}
	out.Units, out.Scale = decimal128.FromBigInt(number.Num()), scale
	return out, true
}

func powerOfTen(n int8) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }
