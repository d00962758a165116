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
	var values []rel.Value
	var terms []node
	for _, candidate := range candidates {
		if c, ok := candidate.(constant); ok && !c.Null(0) {
			values = append(values, c.Value(0))
		} else {
			terms = append(terms, comparison(equal, x, candidate))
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
