package tablefile

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/eval"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// bounds is what is known of an expression's values over some rows.
type bounds struct {
	low, high    *rel.Value // of those that are not NULL; nil if unknown
	nulls, other bool       // whether there may be a NULL, and anything else
}

var anything = bounds{nulls: true, other: true}

func exactly(v rel.Value) bounds {
	if v.Null {
		return bounds{nulls: true}
	}
	return bounds{low: &v, high: &v, other: true}
}

// mayBeTrue is false only if a condition is true for no row whose columns are within their bounds.
func mayBeTrue(cond rel.Expr, of func(rel.Column) bounds) bool {
	if cond == nil {
		return true
	}
	return mayBe(true, cond, of)
}

// opposites gives the comparison that is true where another is false.
var opposites = map[rel.Func]rel.Func{
	rel.Equal: rel.NotEqual, rel.NotEqual: rel.Equal, rel.Less: rel.GreaterOrEqual,
	rel.GreaterOrEqual: rel.Less, rel.Greater: rel.LessOrEqual, rel.LessOrEqual: rel.Greater,
}

// mayBe reports whether a condition may be true or may be false. NULL is neither.
func mayBe(want bool, cond rel.Expr, of func(rel.Column) bounds) bool {
	call, ok := cond.(*rel.Call)
	if !ok {
		return mayCompare(rel.Equal, boundsOf(cond, of), exactly(rel.BoolValue(want)))
	}
	switch f, args := call.Func, call.Args; {
	case f == rel.Not:
		return mayBe(!want, args[0], of)
	case f == rel.And && want, f == rel.Or && !want:
		return !slices.ContainsFunc(args, func(arg rel.Expr) bool { return !mayBe(want, arg, of) })
	case f == rel.And, f == rel.Or:
		return slices.ContainsFunc(args, func(arg rel.Expr) bool { return mayBe(want, arg, of) })
	case f == rel.IsNull && want:
		return boundsOf(args[0], of).nulls
	case f == rel.IsNull:
		return boundsOf(args[0], of).other
	case f == rel.In && want:
		x := boundsOf(args[0], of)
		return slices.ContainsFunc(args[1:], func(arg rel.Expr) bool { return mayCompare(rel.Equal, x, boundsOf(arg, of)) })
	case opposites[f] != "":
		if !want {
			f = opposites[f]
		}
		return mayCompare(f, boundsOf(args[0], of), boundsOf(args[1], of))
	}
	return true
}

func mayCompare(f rel.Func, a, b bounds) bool {
	// below reports whether a value from low on may be less than one up to high, or at most equal.
	below := func(low, high *rel.Value, orEqual bool) bool {
		if low == nil || high == nil {
			return true
		}
		order := scalar.Compare(*low, *high)
		return order < 0 || orEqual && order == 0
	}
	switch {
	case !a.other || !b.other:
		return false
	case f == rel.Equal:
		return below(a.low, b.high, true) && below(b.low, a.high, true)
	case f == rel.NotEqual:
		return below(a.low, b.high, false) || below(b.low, a.high, false)
	case f == rel.Less || f == rel.LessOrEqual:
		return below(a.low, b.high, f == rel.LessOrEqual)
	}
	return below(b.low, a.high, f == rel.GreaterOrEqual)
}

func boundsOf(e rel.Expr, of func(rel.Column) bounds) bounds {
	switch e := e.(type) {
	case rel.Column:
		return of(e)
	case rel.Const:
		return exactly(e.Value)
	case *rel.Call:
		if e.Func != rel.Cast {
			break
		}
		// These casts keep the order of values.
		if from, to := e.Args[0].ResultType().Kind, e.Type.Kind; from.Number() && to.Number() && !from.Float() ||
			from == rel.Float32 && to == rel.Float64 || from.Instant() && to.Instant() {
			b := boundsOf(e.Args[0], of)
			b.low, b.high = cast(b.low, e.Type), cast(b.high, e.Type)
			return b
		}
	}
	return anything
}

func cast(v *rel.Value, to rel.Type) *rel.Value {
	if v == nil {
		return nil
	}
	out, err := eval.Constant(&rel.Call{Func: rel.Cast, Args: []rel.Expr{rel.Const{Value: *v}}, Type: to})
	if err != nil {
		return nil
	}
	return &out
}
