package modeltest

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"pgregory.net/rapid"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// pipeline is a job as data. Its datasets are numbered: the sources, and then
// the result of each step.
type pipeline struct {
	Sources []source
	Steps   []step
}

type source struct {
	Rows, Keys, Partitions int
	Skewed                 bool // half its rows have one key
}

type step struct {
	Operator, A, B, N int
	Partitions        int // zero for the default
	Action            action
	Of                int // the dataset that the action reads
}

func (s step) GoString() string {
	return fmt.Sprintf("\n%s(%d, %d, n=%d, partitions=%d), then action %d of %d", operators[s.Operator].name, s.A, s.B, s.N, s.Partitions, s.Action, s.Of)
}

type action int

const (
	noAction action = iota
	collect
	count
	take
	top
	lookup
	actions
)

// key returns the i'th key. Among them are the empty one, those that fit in a
// table's slot, those with zero bytes, and those longer than a sort's marks.
func key(i int64) string {
	switch {
	case i == 0:
		return ""
	case i%97 == 1:
		return strings.Repeat("long", 140) + text(i)
	case i%5 == 2:
		return "a key that is too long for a slot " + text(i)
	case i%5 == 3:
		return text(i/10) + strings.Repeat("\x00", int(i%10))
	}
	return text(i)
}

func (s source) rows(seed int) []row {
	rng, rows := rand.New(rand.NewPCG(uint64(seed), 0)), make([]row, s.Rows)
	for i := range rows {
		rows[i] = row{Key: key(rng.Int64N(int64(s.Keys))), Value: rng.Int64N(1000)}
		if s.Skewed && i%2 == 0 {
			rows[i].Key = key(2)
		}
	}
	return rows
}

var pipelineJob = rdd.Define("pipeline", func(c *rdd.Context, p pipeline) (results [][]row, _ error) {
	var datasets []dataset
	for i, s := range p.Sources {
		datasets = append(datasets, rdd.Parallelize(c, s.rows(i), rdd.Partitions(s.Partitions)))
	}
	for _, s := range p.Steps {
		var opts []rdd.Option
		if s.Partitions > 0 {
			opts = append(opts, rdd.Partitions(s.Partitions))
		}
		datasets = append(datasets, operators[s.Operator].engine(datasets[s.A], datasets[s.B], s.N, opts))
		rows, err := s.act(datasets[s.Of])
		if err != nil {
			return nil, err
		}
		results = append(results, rows)
	}
	return results, nil
})

func (s step) act(d dataset) ([]row, error) {
	switch s.Action {
	case collect:
		return d.Collect()
	case count:
		n, err := d.Count()
		return []row{{Value: n}}, err
	case take:
		return d.Take(s.N * s.N)
	case top:
		return rdd.Top(d, s.N, func(r row) row { return r })
	case lookup:
		values, err := rdd.Lookup(d, key(int64(s.N)))
		rows := make([]row, len(values))
		for i, v := range values {
			rows[i] = row{Key: key(int64(s.N)), Value: v}
		}
		return rows, err
	}
	return nil, nil
}

// expected is what the model says of some rows.
type expected struct {
	rows    []row
	ordered bool
}

func (s step) expect(d expected) expected {
	switch s.Action {
	case collect:
		return d
	case count:
		return expected{rows: []row{{Value: int64(len(d.rows))}}}
	case take:
		return expected{d.rows[:min(s.N*s.N, len(d.rows))], true}
	case top:
		return expected{sorted(d.rows, func(x, y row) int { return byWholeRow(y, x) })[:min(s.N, len(d.rows))], true}
	case lookup:
		return expected{filtered(d.rows, func(r row) bool { return r.Key == key(int64(s.N)) }), d.ordered}
	}
	return expected{}
}

// difference says how rows depart from the expected, or "" if they do not.
func (e expected) difference(got []row) string {
	want := e.rows
	if !e.ordered {
		want, got = sorted(want, byWholeRow), sorted(got, byWholeRow)
	}
	for i := range min(len(want), len(got)) {
		if got[i] != want[i] {
			return fmt.Sprintf("row %d of %d is %.60q: %d; want %.60q: %d, of %d", i, len(got), got[i].Key, got[i].Value, want[i].Key, want[i].Value, len(want))
		}
	}
	if len(got) != len(want) {
		return fmt.Sprintf("there are %d rows; want %d", len(got), len(want))
	}
	return ""
}

// model is a pipeline together with what it must give.
type model struct {
	pipeline
	datasets []expected
	results  []expected // by step
}

func newModel(sources ...source) *model {
	m := &model{pipeline: pipeline{Sources: sources}}
	for i, s := range sources {
		m.datasets = append(m.datasets, expected{s.rows(i), true})
	}
	return m
}

// last is the number of the newest dataset.
func (m *model) last() int { return len(m.datasets) - 1 }

// ordered returns a dataset, or a sorted one in its place if its order is unspecified.
func (m *model) ordered(i int) int {
	if m.datasets[i].ordered {
		return i
	}
	m.add(step{Operator: sortRows, A: i, B: i})
	return m.last()
}

// maxRows keeps joins of joins from growing without bound.
const maxRows = 60_000

// add appends a step, or does nothing if that would make too many rows.
func (m *model) add(s step) {
	op := operators[s.Operator]
	if op.needsOrder {
		s.A, s.B = m.ordered(s.A), m.ordered(s.B)
	}
	a, b := m.datasets[s.A], m.datasets[s.B]
	if op.multiplies {
		pairs, rights := 0, grouped(b.rows)
		for _, r := range a.rows {
			pairs += len(rights[r.Key])
		}
		if pairs > maxRows {
			return
		}
	}
	if rows := op.model(a.rows, b.rows, s.N); len(rows) <= 2*maxRows {
		m.datasets = append(m.datasets, expected{rows, op.order == total || op.order == kept && a.ordered && b.ordered})
		m.Steps, m.results = append(m.Steps, s), append(m.results, expected{})
	}
}

// act gives the newest step an action.
func (m *model) act(a action, of int) {
	if len(m.Steps) == 0 {
		m.add(step{Operator: sortRows, N: 1})
	}
	if a == take && !m.datasets[of].ordered {
		a = collect
	}
	s := &m.Steps[len(m.Steps)-1]
	s.Action, s.Of = a, of
	m.results[len(m.Steps)-1] = s.expect(m.datasets[of])
}

func drawModel(t *rapid.T) *model {
	// rapid favours small numbers. Scrambling evens out the choice of operators.
	evenly := func(n int, label string) int {
		return rand.New(rand.NewPCG(rapid.Uint64().Draw(t, label), 0)).IntN(n)
	}
	partitions := rapid.SampledFrom([]int{1, 2, 3, 5, 9})
	var sources []source
	for range 2 {
		sources = append(sources, source{
			Rows:       []int{0, 1, 40, 600, 5000, 12_000, 12_000}[evenly(7, "rows")],
			Keys:       []int{1, 30, 3000, 20_000}[evenly(4, "keys")],
			Partitions: partitions.Draw(t, "partitions"),
			Skewed:     evenly(4, "skewed") == 0,
		})
	}
	m := newModel(sources...)
	recent := func(label string) int { return m.last() - rapid.IntRange(0, m.last()).Draw(t, label) }
	for range 1 + evenly(9, "steps") {
		s := step{Operator: evenly(len(operators), "operator"), A: recent("a"), B: recent("b"), N: 1 + evenly(12, "n")}
		if evenly(3, "sized") == 0 {
			s.Partitions = partitions.Draw(t, "partitions")
		}
		if m.add(s); evenly(3, "acts") == 0 {
			m.act(collect+action(evenly(int(actions-collect), "action")), recent("of"))
		}
	}
	m.act(collect, m.last())
	return m
}

// difference says how a run's results depart from the model's, or "" if they do not.
func (m *model) difference(results [][]row) string {
	for i, want := range m.results {
		if d := want.difference(results[i]); d != "" {
			return fmt.Sprintf("after step %d: %s\nof %#v", i, d, m.pipeline)
		}
	}
	return ""
}
