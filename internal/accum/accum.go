// Package accum computes aggregates for many groups at once, with PostgreSQL's
// results. A group's state can leave as columns, and be merged elsewhere.
//
// It is an engine part, not offered to users: it may change in any release.
package accum

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// Accumulator is one aggregate's state for groups that are numbered from 0.
type Accumulator interface {
	// Grow adds empty groups until there are n.
	Grow(n int)
	// Reset drops every group.
	Reset()
	// Size is about how many bytes the groups hold.
	Size() int

	// Add takes each value into its group, passing over NULLs. Count takes a nil
	// vector, to count rows.
	Add(groups []int32, values *batch.Vector) error
	// Merge takes each row of what States gave into its group.
	Merge(groups []int32, states []*batch.Vector) error
	// Absorb merges group from[i] into group into[i], for each i in order.
	Absorb(into, from []int32) error

	// StateTypes returns the types of the columns that States gives.
	StateTypes() []rel.Type
	// States returns the states of the groups in [from, to).
	States(from, to int) []*batch.Vector
	// Results returns the aggregate of the groups in [from, to).
	Results(from, to int) (*batch.Vector, error)
}

// New returns an accumulator with no groups. Count ignores its input's type.
func New(f rel.AggFunc, input, output rel.Type) (Accumulator, error) {
	switch kind := input.Kind; f {
	case rel.Count:
		return of(counting{}), nil
	case rel.Min, rel.BoolAnd:
		return newExtreme(output, -1), nil
	case rel.Max, rel.BoolOr:
		return newExtreme(output, 1), nil
	case rel.Sum, rel.Avg:
		result := total{output: output, mean: f == rel.Avg}
		switch {
		case kind == rel.Decimal && input.Scale == rel.FreeScale:
			return of(&freeSum{total: result}), nil
		case kind == rel.Decimal || kind.Integer():
			return of(exactSum{total: result, scale: input.Scale}), nil
		case kind.Float():
			return of(floatSum{result}), nil
		case kind == rel.Interval:
			return of(spanSum{result}), nil
		}
	case rel.VarSamp, rel.VarPop, rel.StddevSamp, rel.StddevPop:
		if kind.Float() {
			return of(variance{sample: f == rel.VarSamp || f == rel.StddevSamp, root: f == rel.StddevSamp || f == rel.StddevPop}), nil
		}
	}
	return nil, fmt.Errorf("there is no aggregate %s of %s", f, input)
}

// rule is how an aggregate works on states of type S, whose zero value is empty.
type rule[S any] interface {
	// add is given no NULLs.
	add(states []S, groups []int32, values *batch.Vector) error
	// merge leaves into sharing no memory with from.
	merge(into, from *S) error
	save(states []S) []*batch.Vector
	// load fills empty states, which may share memory with the columns.
	load(states []S, columns []*batch.Vector)
	// result adds one value to out.
	result(out *batch.Vector, state *S) error
	resultType() rel.Type
}

// heap is embedded by a rule whose states refer to memory of their own.
type heap struct{ bytes int }

func (h *heap) held() *int { return &h.bytes }

type accumulator[S any] struct {
	rule           rule[S]
	states, loaded []S
	heap           *int
	rows, groups   []int32
}

func of[S any](r rule[S]) Accumulator {
	a := &accumulator[S]{rule: r, heap: new(int)}
	if h, ok := r.(interface{ held() *int }); ok {
		a.heap = h.held()
	}
	return a
}

func (a *accumulator[S]) Grow(n int) {
	if n > cap(a.states) {
		a.states = append(make([]S, 0, max(n, 2*cap(a.states))), a.states...)
	}
	a.states = a.states[:max(n, len(a.states))]
}

func (a *accumulator[S]) Reset() {
	clear(a.states)
	a.states, *a.heap = a.states[:0], 0
}

func (a *accumulator[S]) Size() int {
	var state S
	return len(a.states)*int(unsafe.Sizeof(state))*3/2 + *a.heap
}

func (a *accumulator[S]) Add(groups []int32, values *batch.Vector) error {
	if values == nil || values.Valid == nil {
		return a.rule.add(a.states, groups, values)
	}
	a.rows, a.groups = a.rows[:0], a.groups[:0]
	for i, group := range groups {
		if !values.Null(i) {
			a.rows, a.groups = append(a.rows, int32(i)), append(a.groups, group)
		}
	}
	if _, onlyCounts := any(a.rule).(counting); !onlyCounts && len(a.rows) < len(groups) {
		values = values.Take(a.rows)
	}
	return a.rule.add(a.states, a.groups, values)
}

func (a *accumulator[S]) Merge(groups []int32, states []*batch.Vector) error {
	a.loaded = slices.Grow(a.loaded[:0], len(groups))[:len(groups)]
	defer clear(a.loaded)
	a.rule.load(a.loaded, states)
	for i, group := range groups {
		if err := a.rule.merge(&a.states[group], &a.loaded[i]); err != nil {
			return err
		}
	}
	return nil
}

func (a *accumulator[S]) Absorb(into, from []int32) error {
	for i, group := range into {
		if err := a.rule.merge(&a.states[group], &a.states[from[i]]); err != nil {
			return err
		}
	}
	return nil
}

func (a *accumulator[S]) StateTypes() (types []rel.Type) {
	for _, v := range a.rule.save(nil) {
		types = append(types, v.Type)
	}
	return types
}

func (a *accumulator[S]) States(from, to int) []*batch.Vector { return a.rule.save(a.states[from:to]) }

func (a *accumulator[S]) Results(from, to int) (*batch.Vector, error) {
	out := batch.NewVector(a.rule.resultType(), to-from)
	for i := from; i < to; i++ {
		if err := a.rule.result(out, &a.states[i]); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// columns returns vectors of n zeros, of bigints and then of doubles.
func columns(n, ints, floats int) []*batch.Vector {
	var out []*batch.Vector
	for range ints {
		out = append(out, &batch.Vector{Type: rel.Int64.Type(), Len: n, Ints: make([]int64, n)})
	}
	for range floats {
		out = append(out, &batch.Vector{Type: rel.Float64.Type(), Len: n, Floats: make([]float64, n)})
	}
	return out
}

type counting struct{}

func (counting) add(states []int64, groups []int32, _ *batch.Vector) error {
	for _, group := range groups {
		states[group]++
	}
	return nil
}

func (counting) merge(into, from *int64) error {
	*into += *from
	return nil
}

func (counting) save(states []int64) []*batch.Vector {
	out := columns(len(states), 1, 0)
	copy(out[0].Ints, states)
	return out
}

func (counting) load(states []int64, columns []*batch.Vector) { copy(states, columns[0].Ints) }

func (counting) result(out *batch.Vector, state *int64) error {
	out.AddInt(*state)
	return nil
}

func (counting) resultType() rel.Type { return rel.Int64.Type() }
