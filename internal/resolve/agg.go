package resolve

import (
	"errors"
	"fmt"
	"math"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

var aggregates = map[string]rel.AggFunc{
	"count": rel.Count, "sum": rel.Sum, "avg": rel.Avg, "min": rel.Min, "max": rel.Max,
	"bool_and": rel.BoolAnd, "every": rel.BoolAnd, "bool_or": rel.BoolOr,
	"var_samp": rel.VarSamp, "variance": rel.VarSamp, "var_pop": rel.VarPop,
	"stddev_samp": rel.StddevSamp, "stddev": rel.StddevSamp, "stddev_pop": rel.StddevPop,
}

var windowFunctions = map[string]rel.AggFunc{
	"row_number": rel.RowNumber, "rank": rel.Rank, "dense_rank": rel.DenseRank, "ntile": rel.Ntile,
	"lag": rel.Lag, "lead": rel.Lead, "first_value": rel.FirstValue, "last_value": rel.LastValue,
}

// IsAggregate reports whether a name is an aggregate's.
func IsAggregate(name string) bool { return aggregates[name] != "" }

// IsWindow reports whether a name is that of a function of windows only.
func IsWindow(name string) bool { return windowFunctions[name] != "" }

// Agg types a call of an aggregate or a window function. Its output is a new
// column of the function's name. The caller sets Distinct and Filter.
func Agg(name string, args ...rel.Expr) (rel.Agg, error) {
	var agg rel.Agg
	var t rel.Type
	var err error
	switch {
	case IsAggregate(name):
		agg.Func = aggregates[name]
		t, err = typeAggregate(&agg, args)
	case IsWindow(name):
		agg.Func = windowFunctions[name]
		t, err = typeWindowFunction(&agg, args)
	default:
		err = fmt.Errorf("the aggregate or window function %s is not supported", name)
	}
	if errors.Is(err, errNoMatch) {
		err = noMatch(name, args)
	}
	if err != nil {
		return rel.Agg{}, err
	}
	agg.Output = rel.NewColumn(rel.Field{Name: name, Type: t})
	return agg, nil
}

// typeAggregate sets an aggregate's arguments, and returns its result's type.
func typeAggregate(agg *rel.Agg, args []rel.Expr) (t rel.Type, err error) {
	if agg.Func == rel.Count && len(args) == 0 {
		return rel.Int64.Type(), nil
	}
	if len(args) != 1 {
		return t, errNoMatch
	}
	agg.Args = []rel.Expr{Settle(args[0])}
	t = agg.Args[0].ResultType()
	switch k := t.Kind; {
	case agg.Func == rel.Count:
		return rel.Int64.Type(), nil
	case agg.Func == rel.Min, agg.Func == rel.Max:
		if k == rel.Bool {
			return t, errNoMatch
		}
		return t, nil
	case agg.Func == rel.BoolAnd, agg.Func == rel.BoolOr:
		agg.Args, err = pass(args, rel.Bool)
		return rel.Bool.Type(), err
	case k == rel.Interval && (agg.Func == rel.Sum || agg.Func == rel.Avg):
		return t, nil
	case !k.Number():
		return t, errNoMatch
	case agg.Func == rel.Sum:
		return sumType(t), nil
	case agg.Func == rel.Avg && !k.Float():
		return rel.Decimal.Type(), nil
	}
	agg.Args, err = pass(args, rel.Float64)
	return rel.Float64.Type(), err
}

func sumType(t rel.Type) rel.Type {
	switch t.Kind {
	case rel.Int16, rel.Int32:
		return rel.Int64.Type()
	case rel.Int64, rel.Decimal:
		return rel.DecimalType(rel.MaxPrecision, int(t.Scale))
	}
	return t
}

func typeWindowFunction(agg *rel.Agg, args []rel.Expr) (rel.Type, error) {
	switch {
	case agg.Func == rel.Lag, agg.Func == rel.Lead:
		return typeNeighbour(agg, args)
	case agg.Func == rel.Ntile && len(args) == 1:
		n, ok := constantInt(args[0])
		if !ok || n < 1 || n > math.MaxInt32 {
			return rel.Type{}, errors.New("the argument of ntile must be a constant integer above zero")
		}
		agg.Args = []rel.Expr{integer(int32(n))}
		return rel.Int32.Type(), nil
	case (agg.Func == rel.FirstValue || agg.Func == rel.LastValue) && len(args) == 1:
		agg.Args = []rel.Expr{Settle(args[0])}
		return agg.Args[0].ResultType(), nil
	case (agg.Func == rel.RowNumber || agg.Func == rel.Rank || agg.Func == rel.DenseRank) && len(args) == 0:
		return rel.Int64.Type(), nil
	}
	return rel.Type{}, errNoMatch
}

// typeNeighbour gives lag or lead all three arguments, and an offset that is
// not negative.
func typeNeighbour(agg *rel.Agg, args []rel.Expr) (rel.Type, error) {
	if len(args) < 1 || len(args) > 3 {
		return rel.Type{}, errNoMatch
	}
	full := []rel.Expr{nil, integer(1), rel.Const{Value: rel.Value{Null: true}}}
	copy(full, args)
	offset, ok := constantInt(full[1])
	if !ok || offset > math.MaxInt32 || offset < -math.MaxInt32 {
		return rel.Type{}, fmt.Errorf("the offset of %s must be a constant integer", agg.Func)
	}
	values, err := Common(string(agg.Func), full[0], full[2])
	if err != nil {
		return rel.Type{}, err
	}
	if offset < 0 {
		agg.Func, offset = map[rel.AggFunc]rel.AggFunc{rel.Lag: rel.Lead, rel.Lead: rel.Lag}[agg.Func], -offset
	}
	agg.Args = []rel.Expr{values[0], integer(int32(offset)), values[1]}
	return values[0].ResultType(), nil
}
