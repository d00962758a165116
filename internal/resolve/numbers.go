package resolve

import (
	"math"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

func numberRules() map[string]rule {
	const float = rel.Float64
	power := form(rel.Power, float, float, float)
	log10 := form(rel.Log10, float, float)
	scale := form(rel.Multiply, rel.Interval, rel.Interval, float)
	return map[string]rule{
		"+":   either(unaryPlus, arithmetic(rel.Add), shift(rel.Add), swapped(shift(rel.Add))),
		"-":   either(negate, arithmetic(rel.Subtract), elapsed, shift(rel.Subtract)),
		"*":   either(arithmetic(rel.Multiply), ofInterval(scale), swapped(ofInterval(scale))),
		"/":   either(arithmetic(rel.Divide), ofInterval(form(rel.Divide, rel.Interval, rel.Interval, float))),
		"%":   arithmetic(rel.Modulo),
		"mod": arithmetic(rel.Modulo),

		"abs":     abs,
		"sign":    whole(rel.Sign),
		"floor":   whole(rel.Floor),
		"ceil":    whole(rel.Ceil),
		"ceiling": whole(rel.Ceil),
		"round":   either(whole(rel.Round), toPlaces(rel.Round)),
		"trunc":   either(whole(rel.Trunc), toPlaces(rel.Trunc)),

		"^":     power,
		"power": power,
		"pow":   power,
		"sqrt":  form(rel.Sqrt, float, float),
		"exp":   form(rel.Exp, float, float),
		"ln":    form(rel.Ln, float, float),
		"log10": log10,
		"log":   either(log10, logarithm),
		"pi":    pi,
	}
}

func arithmetic(f rel.Func) rule {
	return func(args []rel.Expr) (rel.Expr, error) {
		if len(args) != 2 || !kind(args[0]).Number() && !kind(args[1]).Number() {
			return nil, errNoMatch
		}
		args, err := operands(args)
		if err != nil {
			return nil, err
		}
		a, b := args[0].ResultType(), args[1].ResultType()
		switch {
		case a.Kind == rel.Decimal:
			return call(f, decimalResult(f, a, b), args...), nil
		case a.Kind.Float() && f == rel.Modulo:
			return nil, errNoMatch
		}
		return call(f, max(a.Kind, b.Kind).Type(), args...), nil
	}
}

// decimalResult has PostgreSQL's scale, which only for a quotient depends on
// the values, and room for any result up to the most digits that there are.
func decimalResult(f rel.Func, a, b rel.Type) rel.Type {
	if f == rel.Divide || a.Scale == rel.FreeScale || b.Scale == rel.FreeScale {
		return rel.Decimal.Type()
	}
	scale := int(max(a.Scale, b.Scale))
	switch f {
	case rel.Multiply:
		return decimal(wholeDigits(a)+wholeDigits(b), int(a.Scale)+int(b.Scale))
	case rel.Modulo:
		return decimal(max(wholeDigits(a), wholeDigits(b)), scale)
	}
	return decimal(max(wholeDigits(a), wholeDigits(b))+1, scale)
}

// wholeDigits is the most digits that a decimal has before its point.
func wholeDigits(t rel.Type) int { return int(t.Precision - max(t.Scale, 0)) }

func decimal(whole, scale int) rel.Type {
	if scale > rel.MaxPrecision {
		return rel.Decimal.Type()
	}
	return rel.DecimalType(min(whole+scale, rel.MaxPrecision), scale)
}

// number returns a function's one argument if it is a number. A literal is
// taken for a double precision.
func number(args []rel.Expr) (rel.Expr, error) {
	switch {
	case len(args) != 1:
	case kind(args[0]) == rel.Unknown:
		return toKind(args[0], rel.Float64)
	case kind(args[0]).Number():
		return args[0], nil
	}
	return nil, errNoMatch
}

func unaryPlus(args []rel.Expr) (rel.Expr, error) { return number(args) }

func negate(args []rel.Expr) (rel.Expr, error) {
	if len(args) != 1 || !kind(args[0]).Number() && kind(args[0]) != rel.Interval {
		return nil, errNoMatch
	}
	return call(rel.Negate, args[0].ResultType(), args[0]), nil
}

func abs(args []rel.Expr) (rel.Expr, error) {
	x, err := number(args)
	if err != nil {
		return nil, err
	}
	return call(rel.Abs, x.ResultType(), x), nil
}

// whole is the rule of a function that gives a whole number.
func whole(f rel.Func) rule {
	return func(args []rel.Expr) (rel.Expr, error) {
		if len(args) == 1 && kind(args[0]) == rel.Decimal {
			return call(f, decimal(wholeDigits(args[0].ResultType())+1, 0), args...), nil
		}
		return form(f, rel.Float64, rel.Float64)(args)
	}
}

// toPlaces also takes a float, which PostgreSQL's does not: stddev, sqrt and their
// kin give one here where they give a decimal there.
func toPlaces(f rel.Func) rule {
	return func(args []rel.Expr) (rel.Expr, error) {
		if len(args) == 2 && kind(args[0]).Float() {
			exact, err := Cast(args[0], rel.Decimal.Type())
			if err != nil {
				return nil, err
			}
			args = []rel.Expr{exact, args[1]}
		}
		args, err := pass(args, rel.Decimal, rel.Int32)
		if err != nil {
			return nil, err
		}
		t := rel.Decimal.Type()
		if places, ok := constantInt(args[1]); ok {
			t = decimal(wholeDigits(args[0].ResultType())+1, int(max(places, 0)))
		}
		return call(f, t, args...), nil
	}
}

// logarithm is log(base, x).
func logarithm(args []rel.Expr) (rel.Expr, error) {
	args, err := pass(args, rel.Float64, rel.Float64)
	if err != nil {
		return nil, err
	}
	t := rel.Float64.Type()
	return call(rel.Divide, t, call(rel.Ln, t, args[1]), call(rel.Ln, t, args[0])), nil
}

func pi(args []rel.Expr) (rel.Expr, error) {
	if len(args) != 0 {
		return nil, errNoMatch
	}
	return rel.Const{Value: rel.Value{Type: rel.Float64.Type(), Float: math.Pi}}, nil
}
