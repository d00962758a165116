package resolve

import (
	"fmt"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// Common converts expressions to their [CommonType].
func Common(construct string, exprs ...rel.Expr) ([]rel.Expr, error) {
	t, err := CommonType(construct, exprs...)
	if err != nil {
		return nil, err
	}
	converted := make([]rel.Expr, len(exprs))
	for i, e := range exprs {
		if converted[i], err = Convert(e, t); err != nil {
			return nil, err
		}
	}
	return converted, nil
}

// CommonType returns the one type of the values that a construct, such as CASE
// or UNION, chooses among. Decimals of several scales each keep their own.
func CommonType(construct string, exprs ...rel.Expr) (rel.Type, error) {
	k, err := commonKind(construct, exprs)
	if err != nil {
		return rel.Type{}, err
	}
	var common rel.Type
	for _, e := range exprs {
		if c, ok := e.(rel.Const); ok && c.Null && c.Type.Kind == rel.Unknown {
			continue
		}
		if e, err = toKind(e, k); err != nil {
			return rel.Type{}, err
		}
		switch t := e.ResultType(); {
		case common.Kind == rel.Unknown || common == t:
			common = t
		case k == rel.Decimal && common.Scale == t.Scale:
			common.Precision = max(common.Precision, t.Precision)
		default:
			common = k.Type()
		}
	}
	if common.Kind == rel.Unknown {
		return k.Type(), nil
	}
	return common, nil
}

func commonKind(construct string, exprs []rel.Expr) (rel.Kind, error) {
	common := rel.Unknown
	for _, e := range exprs {
		next, ok := wider(common, kind(e))
		if !ok {
			return 0, fmt.Errorf("%s types %s and %s cannot be matched", construct, common, kind(e))
		}
		common = next
	}
	if common == rel.Unknown {
		return rel.Text, nil
	}
	return common, nil
}

// wider returns the kind to which both convert. Text and Char each convert to
// the other, so the first wins.
func wider(a, b rel.Kind) (rel.Kind, bool) {
	switch {
	case a == rel.Unknown:
		return b, true
	case a == b, b == rel.Unknown, a.Textual() && b.Textual():
		return a, true
	case a.Number() && b.Number(), a.Instant() && b.Instant():
		if width(a) < width(b) {
			return b, true
		}
		return a, true
	}
	return 0, false
}

// operands makes an operator's two arguments alike. Where their kinds differ,
// operators prefer text to character and double precision to real.
func operands(args []rel.Expr) ([]rel.Expr, error) {
	if len(args) != 2 {
		return nil, errNoMatch
	}
	a, b := kind(args[0]), kind(args[1])
	k, ok := wider(a, b)
	mixed := a != b && a != rel.Unknown && b != rel.Unknown
	switch {
	case !ok:
		return nil, errNoMatch
	case a.Integer() && b.Integer():
		return args, nil
	case k == rel.Unknown, mixed && k == rel.Char:
		k = rel.Text
	case mixed && k == rel.Float32:
		k = rel.Float64
	}
	return pass(args, k, k)
}

// comparands is operands for a comparison. A constant takes the other side's
// type where that is exact, so that a column is compared as it is stored.
func comparands(args []rel.Expr) ([]rel.Expr, error) {
	alike, err := operands(args)
	if err != nil {
		return nil, err
	}
	for i, other := range args {
		if _, constant := other.(rel.Const); constant {
			continue
		}
		if c, ok := narrowed(alike[1-i], other.ResultType()); ok {
			alike[i], alike[1-i] = other, c
			break
		}
	}
	return alike, nil
}

// narrowed returns a constant in the type of what it is compared with, if the
// comparison then means the same.
func narrowed(e rel.Expr, to rel.Type) (rel.Expr, bool) {
	c, ok := e.(rel.Const)
	if !ok {
		return nil, false
	}
	v, ok := exactly(c.Value, to)
	return rel.Const{Value: v}, ok
}
