package eval

import (
	"errors"
	"math"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

var (
	errOverflow  = errors.New("value out of range: overflow")
	errUnderflow = errors.New("value out of range: underflow")
)

func infinite(f float64) bool { return math.Abs(f) > math.MaxFloat64 }

// floats returns the kernel of an operator. It computes every row, and then
// looks at the few results that may stand for an error. A Float32 is computed as
// a Float64, which has enough bits for rounding twice to do no harm.
func floats(op rel.Func) kernel {
	return func(out *batch.Vector, args []operand) error {
		out.Floats = sized(out.Floats, out.Len)
		results, a, b := out.Floats, args[0], args[1]
		xs, ys := a.Floats, b.Floats
		switch op {
		case rel.Add:
			for i := range results {
				results[i] = xs[i&a.mask] + ys[i&b.mask]
			}
		case rel.Subtract:
			for i := range results {
				results[i] = xs[i&a.mask] - ys[i&b.mask]
			}
		case rel.Multiply:
			for i := range results {
				results[i] = xs[i&a.mask] * ys[i&b.mask]
			}
		default:
			for i := range results {
				results[i] = xs[i&a.mask] / ys[i&b.mask]
			}
		}
		if out.Type.Kind == rel.Float32 {
			for i, f := range results {
				results[i] = float64(float32(f))
			}
		}
		for i, f := range results {
			if size := math.Abs(f); size > 0 && size <= math.MaxFloat64 || out.Null(i) {
				continue
			}
			if err := floatError(op, a.float(i), b.float(i), f); err != nil {
				return err
			}
		}
		return nil
	}
}

func floatError(op rel.Func, x, y, result float64) error {
	switch {
	case op == rel.Divide && y == 0 && !math.IsNaN(x):
		return scalar.ErrDivisionByZero
	case infinite(x) || infinite(y):
		return nil
	case infinite(result):
		return errOverflow
	case result == 0 && x != 0 && y != 0 && (op == rel.Multiply || op == rel.Divide):
		return errUnderflow
	}
	return nil
}

func ofFloat(f func(float64) (float64, error)) kernel {
	return func(out *batch.Vector, args []operand) error {
		return fill(out, &out.Floats, func(i int) (float64, error) { return f(args[0].float(i)) })
	}
}

func floatSign(f float64) float64 { return float64(one(f > 0) - one(f < 0)) }

func sqrt(x float64) (float64, error) {
	if x < 0 {
		return 0, errors.New("cannot take square root of a negative number")
	}
	return math.Sqrt(x), nil
}

// inRange checks a result that is truly neither zero nor infinite.
func inRange(f float64) (float64, error) {
	switch {
	case infinite(f):
		return 0, errOverflow
	case f == 0:
		return 0, errUnderflow
	}
	return f, nil
}

func exp(x float64) (float64, error) {
	if math.IsNaN(x) || infinite(x) {
		return math.Exp(x), nil
	}
	return inRange(precise{x, 0}.exp())
}

// logarithm returns the natural one, times a factor.
func logarithm(factor precise) func(float64) (float64, error) {
	return func(x float64) (float64, error) {
		switch {
		case x == 0:
			return 0, errors.New("cannot take logarithm of zero")
		case x < 0:
			return 0, errors.New("cannot take logarithm of a negative number")
		case math.IsNaN(x) || infinite(x):
			return x, nil
		}
		return preciseLog(x).times(factor).high, nil
	}
}

func powers(out *batch.Vector, args []operand) error {
	return fill(out, &out.Floats, func(i int) (float64, error) { return power(args[0].float(i), args[1].float(i)) })
}

func power(x, y float64) (float64, error) {
	switch {
	case math.IsNaN(x) || math.IsNaN(y):
		return math.Pow(x, y), nil
	case x == 0 && y < 0:
		return 0, errors.New("zero raised to a negative power is undefined")
	case x < 0 && y != math.Floor(y):
		return 0, errors.New("a negative number raised to a non-integer power yields a complex result")
	case x == 0 || infinite(x) || infinite(y):
		return math.Pow(x, y), nil
	case y == 2:
		return inRange(x * x)
	}
	// Past this bound, the power of any base but 1 is out of range anyway.
	result := preciseLog(math.Abs(x)).times(precise{min(max(y, -1e30), 1e30), 0}).exp()
	if x < 0 && math.Mod(y, 2) != 0 {
		result = -result
	}
	return inRange(result)
}
