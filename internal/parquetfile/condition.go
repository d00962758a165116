package parquetfile

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// Operator is what a Condition asks of a value.
type Operator string

// The operators. NULL passes only IsNull, and NaN only NotNull.
const (
	In      Operator = "in"
	AtLeast Operator = ">="
	Above   Operator = ">"
	AtMost  Operator = "<="
	Below   Operator = "<"
	IsNull  Operator = "is null"
	NotNull Operator = "is not null"
)

// Literal is a value to compare a column with. Its Kind is one of Decimal (for
// every number), Bool, Timestamp, TimeOfDay and Bytes.
type Literal struct {
	Kind   Kind
	Number *big.Rat // nanoseconds for times, 0 or 1 for a Bool
	Bytes  []byte
}

// Condition is a test that is not yet tied to a file. In takes any number of
// literals, the comparisons one, and the tests for NULL none.
type Condition struct {
	Operator Operator
	Literals []Literal
}

// Test is a Condition on one column of one file. It both prunes row groups and
// filters rows, so that the two cannot disagree.
type Test struct {
	Column *Node

	passesNull bool
	passes     func(*values) bool
	// within reports whether any value between two bounds passes.
	within func(low, high *values) bool
}

// NewTest ties a condition to a column, which must have one value a row.
func NewTest(column *Node, c Condition) (*Test, error) {
	if column.Form != Leaf || column.Rep > 0 {
		return nil, fmt.Errorf("column %q is %s, and a condition needs one value a row", column.Path, column)
	}
	t, typ := &Test{Column: column, passesNull: c.Operator == IsNull}, column.Type
	if len(c.Literals) == 0 || typ.Kind == Null {
		all := c.Operator == NotNull
		t.passes, t.within = func(*values) bool { return all }, func(_, _ *values) bool { return all }
		return t, nil
	}
	for _, l := range c.Literals {
		// A duration is written as a plain count of nanoseconds, unless it is a time of day.
		if want := literalKind(typ.Kind); l.Kind != want && (l.Kind != TimeOfDay || typ.Kind != Int) {
			return nil, fmt.Errorf("column %q is %s, and cannot be compared with %s; give it %s", column.Path, typ, literalNames[l.Kind], literalNames[want])
		}
	}
	switch {
	case typ.Precision > MaxPrecision:
		return nil, fmt.Errorf("column %q is %s, and conditions take up to %d digits; filter the rows instead", column.Path, typ, MaxPrecision)
	case literalKind(typ.Kind) == Bytes:
		order[[]byte]{bytes.Compare, (*values).Bytes, func(l Literal) ([]byte, []byte) { return l.Bytes, l.Bytes }}.bind(t, c)
	case typ.Kind == Float:
		order[float64]{cmp.Compare[float64], (*values).Float, typ.nearestFloat}.bind(t, c)
		ordered := t.passes
		t.passes = func(v *values) bool { return !math.IsNaN(v.Float()) && ordered(v) }
	default:
		order[Int128]{Int128.Cmp, saturated, typ.nearestWholes}.bind(t, c)
	}
	return t, nil
}

// Passes reports whether the cursor's current entry passes.
func (t *Test) Passes(c *Cursor) bool {
	if c.Def() < t.Column.Def {
		return t.passesNull
	}
	return t.passes(&c.values)
}

func (t *Test) mayPass(s statistics) bool {
	return t.passesNull && s.mayHaveNull || s.mayHaveValue && t.within(s.min, s.max)
}

var literalNames = map[Kind]string{Decimal: "a number", Bool: "a bool", Timestamp: "a time.Time", TimeOfDay: "a time.Duration", Bytes: "a string or bytes"}

func literalKind(column Kind) Kind {
	switch column {
	case Int, Uint, Float:
		return Decimal
	case Date:
		return Timestamp
	case Text, UUID:
		return Bytes
	}
	return column
}

// order is how the values of a column compare, as keys of type K.
type order[K any] struct {
	compare func(K, K) int
	key     func(*values) K
	// around returns the nearest keys that are not above and not below a literal.
	around func(Literal) (floor, ceiling K)
}

func (o order[K]) bind(t *Test, c Condition) {
	if c.Operator == In {
		o.bindSet(t, c.Literals)
		return
	}
	floor, ceiling := o.around(c.Literals[0])
	switch c.Operator {
	case AtLeast:
		t.passes = func(v *values) bool { return o.compare(o.key(v), ceiling) >= 0 }
	case Above:
		t.passes = func(v *values) bool { return o.compare(o.key(v), floor) > 0 }
	case AtMost:
		t.passes = func(v *values) bool { return o.compare(o.key(v), floor) <= 0 }
	default:
		t.passes = func(v *values) bool { return o.compare(o.key(v), ceiling) < 0 }
	}
	t.within = func(low, high *values) bool {
		likeliest := low
		if c.Operator == AtLeast || c.Operator == Above {
			likeliest = high
		}
		return likeliest == nil || t.passes(likeliest)
	}
}

func (o order[K]) bindSet(t *Test, literals []Literal) {
	var set []K
	for _, l := range literals {
		if floor, ceiling := o.around(l); o.compare(floor, ceiling) == 0 {
			set = append(set, floor)
		}
	}
	slices.SortFunc(set, o.compare)
	t.passes = func(v *values) bool {
		_, found := slices.BinarySearchFunc(set, o.key(v), o.compare)
		return found
	}
	t.within = func(low, high *values) bool {
		i := sort.Search(len(set), func(i int) bool { return low == nil || o.compare(set[i], o.key(low)) >= 0 })
		return i < len(set) && (high == nil || o.compare(set[i], o.key(high)) <= 0)
	}
}

// nearestFloat rounds a number to the column's width, as Go rounds a constant.
func (t Type) nearestFloat(l Literal) (float64, float64) {
	f, _ := l.Number.Float64()
	if narrow, _ := l.Number.Float32(); t.Bits == 32 && !math.IsInf(float64(narrow), 0) {
		f = float64(narrow)
	}
	return f, f
}

// beyond is greater than every value that a column of whole numbers can hold.
var beyond = decimal128.GetScaleMultiplier(MaxPrecision)

// nearestWholes measures a literal in what the column counts.
func (t Type) nearestWholes(l Literal) (floor, ceiling Int128) {
	count := new(big.Rat).Mul(l.Number, new(big.Rat).SetInt(decimal128.GetScaleMultiplier(t.Scale).BigInt()))
	count.Quo(count, big.NewRat(max(int64(t.Unit), 1), 1))
	whole := new(big.Int).Div(count.Num(), count.Denom())
	if whole.CmpAbs(beyond.BigInt()) > 0 {
		whole.Mul(beyond.BigInt(), big.NewInt(int64(whole.Sign())))
	}
	if floor = decimal128.FromBigInt(whole); count.IsInt() {
		return floor, floor
	}
	return floor, floor.Add(decimal128.FromI64(1))
}

// saturated keeps the order of a decimal that has more digits than its column allows.
func saturated(v *values) Int128 {
	if n, ok := v.Whole(); ok {
		return n
	} else if v.Big().Sign() < 0 {
		return beyond.Negate()
	}
	return beyond
}
