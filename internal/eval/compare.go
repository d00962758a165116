package eval

import (
	"cmp"
	"math"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// outcomes is a set of the ways that a value can compare with another.
type outcomes uint8

const (
	below outcomes = 1 << iota
	equal
	above
	anyOutcome = below | equal | above
)

var outcomesOf = map[rel.Func]outcomes{
	rel.Equal: equal, rel.NotEqual: below | above,
	rel.Less: below, rel.LessOrEqual: below | equal,
	rel.Greater: above, rel.GreaterOrEqual: above | equal,
}

// has returns 1 if the set has an order, which is -1, 0 or 1, and otherwise 0.
func (o outcomes) has(order int) int { return int(o >> ((order + 1) & 3) & 1) }

// mirrored returns the set for swapped arguments.
func (o outcomes) mirrored() outcomes { return o&equal | o&below<<2 | o&above>>2 }

// between returns the set that suits the value just below a constant, when the
// constant is one that no value can equal.
func (o outcomes) between() outcomes { return o&^equal | o&below<<1 }

func comparison(accepted outcomes, a, b node) node {
	if _, ok := a.(constant); ok {
		a, b, accepted = b, a, accepted.mirrored()
	}
	// Against a constant timestamp, a date is compared as it is stored.
	if cast, ok := a.(*call); ok && cast.fromDate {
		if c, ok := b.(constant); ok && !c.Null(0) {
			days, clock := scalar.SplitDay(c.int(0))
			a, b = cast.args[0], constant{single(rel.Value{Type: rel.Date.Type(), Int: days})}
			if clock != 0 {
				accepted = accepted.between()
			}
		}
	}
	args := []node{a, b}
	for i, arg := range args {
		if cast, ok := arg.(*call); ok && cast.fromDate {
			args[i] = &call{typ: cast.typ, args: cast.args, kernel: comparableTimestamps}
		}
	}
	lend(args)
	return &test{args: args, narrow: func(args []operand, rows []int32, want bool) ([]int32, error) {
		if !want {
			return keepCompared(args[0], args[1], rows, anyOutcome&^accepted), nil
		}
		return keepCompared(args[0], args[1], rows, accepted), nil
	}}
}

// comparableTimestamps casts dates, even those later than any timestamp.
func comparableTimestamps(out *batch.Vector, args []operand) error {
	out.Ints = sized(out.Ints, out.Len)
	for i := range out.Ints {
		out.Ints[i] = min(args[0].int(i), scalar.MaxTimestamp/scalar.Day+1) * scalar.Day
	}
	return nil
}

func keepCompared(a, b operand, rows []int32, accepted outcomes) []int32 {
	aScale, aPlain := a.plain()
	switch {
	case a.single():
	case aPlain && b.single():
		if bound, exact, ok := unitsBelow(b, 0, aScale); ok {
			if !exact {
				accepted = accepted.between()
			}
			return keepAgainst(a.Ints, bound, rows, accepted)
		}
	case aPlain:
		if bScale, bPlain := b.plain(); bPlain && aScale == bScale {
			return keepOrdered(a.Ints, b.Ints, -1, rows, accepted)
		}
	case a.Storage() == batch.InFloats:
		return keepOrdered(a.Floats, b.Floats, b.mask, rows, accepted)
	case a.Storage() == batch.InData && b.single() && (accepted == equal || accepted == below|above):
		return keepText(a.Vector, b.Text(0), rows, accepted == equal)
	}
	order, kept := comparer(a, b), 0
	for _, row := range rows {
		rows[kept] = row
		kept += accepted.has(order(int(row), int(row)))
	}
	return rows[:kept]
}

// unitsBelow returns the most units of a scale that are no more than value i,
// whether they equal it, and whether they fit in an int64.
func unitsBelow(o operand, i, scale int) (units int64, exact, ok bool) {
	if o.Type.Kind != rel.Decimal {
		return o.int(i), true, true
	}
	d := o.decimal(i)
	near, err := d.Rescale(int8(scale))
	order := near.Compare(d)
	units, ok = scalar.Decimal{Units: near.Units}.Int64()
	return units - int64(one(order > 0)), order == 0, ok && err == nil && units != math.MinInt64
}

// keepAgainst compares with a constant. Any such test asks whether a value is
// inside or outside one range, which takes a single comparison.
func keepAgainst(values []int64, bound int64, rows []int32, accepted outcomes) []int32 {
	outside := one(accepted&equal == 0)
	if outside == 1 {
		accepted ^= anyOutcome
	}
	least, greatest := bound, bound
	if accepted&below != 0 {
		least = math.MinInt64
	}
	if accepted&above != 0 {
		greatest = math.MaxInt64
	}
	width, kept := uint64(greatest-least), 0
	for _, row := range rows {
		rows[kept] = row
		kept += one(uint64(values[row]-least) <= width) ^ outside
	}
	return rows[:kept]
}

func keepOrdered[T int64 | float64](a, b []T, mask int, rows []int32, accepted outcomes) []int32 {
	kept := 0
	for _, row := range rows {
		x, y := a[row], b[int(row)&mask]
		rows[kept] = row
		kept += accepted.has(one(x > y) - one(x < y) + one(isNaN(x)) - one(isNaN(y)))
	}
	return rows[:kept]
}

func isNaN[T int64 | float64](x T) bool {
	y := x
	return x != y
}

func keepText(v *batch.Vector, text string, rows []int32, want bool) []int32 {
	offsets, data, kept := v.Offsets, v.Data, 0
	for _, row := range rows {
		value := data[offsets[row]:offsets[row+1]]
		rows[kept] = row
		kept += one((string(value) == text) == want)
	}
	return rows[:kept]
}

// comparer returns a function that orders a value of a and one of b.
func comparer(a, b operand) func(i, j int) int {
	switch storage := a.Storage(); {
	case a.Type.Kind == rel.Decimal:
		return func(i, j int) int { return a.decimal(i).Compare(b.decimal(j)) }
	case storage == batch.InFloats:
		return func(i, j int) int { return scalar.CompareFloats(a.float(i), b.float(j)) }
	case storage == batch.InData:
		return func(i, j int) int { return strings.Compare(a.text(i), b.text(j)) }
	case storage == batch.InSpans:
		return func(i, j int) int { return scalar.CompareSpans(a.span(i), b.span(j)) }
	}
	return func(i, j int) int { return cmp.Compare(a.int(i), b.int(j)) }
}

// keepSame tests IS NOT DISTINCT FROM.
func keepSame(args []operand, rows []int32, want bool) ([]int32, error) {
	a, b := args[0], args[1]
	order := comparer(a, b)
	return keepIf(rows, want, func(i int) bool {
		return a.null(i) == b.null(i) && (a.null(i) || order(i, i) == 0)
	}), nil
}
