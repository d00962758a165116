package rewrite

import (
	"github.com/gamelan-dataflow/gamelan/internal/eval"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// integerDigits is the most digits of each kind of integer.
var integerDigits = map[rel.Kind]int8{rel.Int16: 5, rel.Int32: 10, rel.Int64: 19}

// widens reports whether a cast keeps all values apart and in order.
func widens(from, to rel.Type) bool {
	free := to.Scale == rel.FreeScale
	switch {
	case to.Kind.Integer():
		return from.Kind.Integer() && from.Kind <= to.Kind
	case to.Kind == rel.Float64:
		return from.Kind == rel.Int16 || from.Kind == rel.Int32 || from.Kind == rel.Float32
	case to.Kind == rel.Decimal && from.Kind.Integer():
		return free || to.Precision-to.Scale >= integerDigits[from.Kind]
	case to.Kind == rel.Decimal && from.Kind == rel.Decimal:
		return free || from.Scale != rel.FreeScale && to.Scale >= from.Scale && to.Precision-to.Scale >= from.Precision-from.Scale
	}
	return from.Kind.Instant() && to.Kind.Instant() && to.Kind != rel.Date
}

// widened returns what e casts, if the cast [widens].
func widened(e rel.Expr) (rel.Expr, bool) {
	if args := argsOf(e, rel.Cast); args != nil && widens(args[0].ResultType(), e.ResultType()) {
		return args[0], true
	}
	return nil, false
}

// uncast returns a comparison. If that is of a widened value with a constant, it
// narrows the constant instead, so that statistics and indexes apply.
func uncast(f rel.Func, a, b rel.Expr) rel.Expr {
	bare, ok := widened(a)
	if !ok {
		return test(f, a, b)
	}
	near, side, ok := nearest(b, bare.ResultType())
	if !ok || side != rel.Equal && (f == rel.Equal || f == rel.NotEqual) {
		return test(f, a, b)
	}
	// No value of the narrow type lies between near and the constant.
	below := f == rel.Less || f == rel.LessOrEqual
	switch {
	case side == rel.Less && below:
		f = rel.LessOrEqual
	case side == rel.Less:
		f = rel.Greater
	case side == rel.Greater && below:
		f = rel.Less
	case side == rel.Greater:
		f = rel.GreaterOrEqual
	}
	return uncast(f, bare, near)
}

// nearest rounds a constant to a narrower type, and says how the result compares
// with it: Less, Equal or Greater.
func nearest(constant rel.Expr, t rel.Type) (near rel.Expr, side rel.Func, ok bool) {
	if !isConst(constant) {
		return nil, "", false
	}
	v, err := eval.Constant(&rel.Call{Func: rel.Cast, Args: []rel.Expr{constant}, Type: t})
	if err != nil {
		return nil, "", false
	}
	near = rel.Const{Value: v}
	back := &rel.Call{Func: rel.Cast, Args: []rel.Expr{near}, Type: constant.ResultType().Kind.Type()}
	for _, side := range []rel.Func{rel.Equal, rel.Less, rel.Greater} {
		if holds, err := eval.Constant(test(side, back, constant)); err == nil && holds.Int != 0 {
			return near, side, true
		}
	}
	return nil, "", false
}
