package eval

import (
	"slices"
	"sort"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// fewCandidates is how many are quicker to try in turn than to search.
const fewCandidates = 8

// membership compiles IN: a search among the candidates that are constants, OR
// a comparison with each of the others.
func membership(x node, candidates []node) node {
	_, cheap := x.(column)
	if cheap || !slices.ContainsFunc(candidates, needsComparing) {
		return anyEqual(x, candidates)
	}
	once := &shared{arg: x}
	return sharing{once, anyEqual(once, candidates)}
}

func needsComparing(candidate node) bool {
	c, ok := candidate.(constant)
	return !ok || c.Null(0)
}

func anyEqual(x node, candidates []node) node {
	var values []rel.Value
	var terms []node
	for _, candidate := range candidates {
		if needsComparing(candidate) {
			terms = append(terms, comparison(equal, x, candidate))
		} else {
			values = append(values, candidate.(constant).Value(0))
		}
	}
	if len(values) > 0 {
		terms = slices.Insert(terms, 0, node(&test{args: []node{x}, narrow: newSet(values).narrow}))
	}
	if len(terms) == 1 {
		return terms[0]
	}
	return &junction{terms: terms, decisive: true}
}

// sharing computes a value once for a body that reads it several times, which
// would otherwise take exponential time when nested.
type sharing struct {
	value *shared
	body  node
}

func (s sharing) eval(b batch.Batch, rows []int32) (_ operand, err error) {
	v := s.value
	if v.values, err = v.arg.eval(b, rows); err != nil {
		return operand{}, err
	}
	v.places = sized(v.places, b.Len)
	for i, row := range rows {
		v.places[row] = int32(i)
	}
	return s.body.eval(b, rows)
}

// shared reads what a [sharing] has computed, for any of its rows.
type shared struct {
	arg    node
	values operand
	places []int32 // in values, by row
}

func (s *shared) eval(_ batch.Batch, rows []int32) (operand, error) {
	if s.values.single() || len(rows) == s.values.Len {
		return s.values, nil
	}
	places := make([]int32, len(rows))
	for i, row := range rows {
		places[i] = s.places[row]
	}
	return many(s.values.Take(places)), nil
}

// set holds constants to search.
type set struct {
	sorted operand
	texts  map[string]bool // if there are many texts
	units  map[int][]int64 // by scale, the values that it can hold, once asked for
}

func newSet(values []rel.Value) *set {
	slices.SortFunc(values, scalar.Compare)
	s := &set{sorted: many(batch.NewVector(values[0].Type.Kind.Type(), len(values))), units: map[int][]int64{}}
	for _, value := range values {
		s.sorted.Add(value)
	}
	if s.sorted.Storage() == batch.InData && len(values) > fewCandidates {
		s.texts = make(map[string]bool, len(values))
		for _, value := range values {
			s.texts[value.Text] = true
		}
	}
	return s
}

func (s *set) narrow(args []operand, rows []int32, want bool) ([]int32, error) {
	x := args[0]
	if scale, ok := x.plain(); ok {
		if units := s.unitsAt(scale); units != nil {
			return keepAmong(x, units, rows, want), nil
		}
	}
	switch {
	case s.texts != nil:
		return keepIf(rows, want, func(i int) bool { return s.texts[x.text(i)] }), nil
	case x.Storage() == batch.InData:
		return keepIf(rows, want, func(i int) bool {
			text := x.text(i)
			for j := range s.sorted.Len {
				if c := s.sorted.Bytes(j); len(c) == len(text) && (text == "" || c[0] == text[0] && string(c) == text) {
					return true
				}
			}
			return false
		}), nil
	}
	order := comparer(x, s.sorted)
	return keepIf(rows, want, func(i int) bool {
		_, found := sort.Find(s.sorted.Len, func(j int) int { return order(i, j) })
		return found
	}), nil
}

// unitsAt returns the sorted units of the values that a scale can hold, or nil
// if any is too large.
func (s *set) unitsAt(scale int) []int64 {
	units, known := s.units[scale]
	if known {
		return units
	}
	for i := range s.sorted.Len {
		n, exact, ok := unitsBelow(s.sorted, i, scale)
		if !ok {
			units = nil
			break
		}
		if exact {
			units = append(units, n)
		}
	}
	s.units[scale] = units
	return units
}

// keepAmong searches by halves, with no branch that depends on the value.
func keepAmong(x operand, sorted []int64, rows []int32, want bool) []int32 {
	kept := 0
	for _, row := range rows {
		value, at := x.int(int(row)), 0
		for n := len(sorted); n > 1; n -= n / 2 {
			at += n / 2 & -one(sorted[at+n/2] <= value)
		}
		rows[kept] = row
		kept += one((sorted[at] == value) == want)
	}
	return rows[:kept]
}
