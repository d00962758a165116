package relops

import (
	"github.com/gamelan-dataflow/gamelan/internal/accum"
	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/keyed"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// grouping is the plan of an aggregation within a task.
type grouping struct {
	keys     []int
	measures []measure
	reads    [][]int      // for each measure
	states   []rel.Column // the keys, and then each measure's states
	give     phase
}

// groups is keys and their aggregates, in memory.
type groups struct {
	worker
	*grouping
	table  *keyed.Table
	lookup keyed.Lookup
	accs   []accum.Accumulator
	ids    []int32
}

func (w worker) accumulator(m measure) accum.Accumulator {
	acc, err := accum.New(m.fn, m.input, m.output.Type)
	w.check(err)
	return acc
}

func (g *grouping) start(w worker) *groups {
	s := &groups{worker: w, grouping: g}
	for _, m := range g.measures {
		s.accs = append(s.accs, w.accumulator(m))
	}
	s.reset()
	return s
}

func (s *groups) reset() {
	s.table = keyed.NewTable(batch.Types(s.states[:len(s.keys)]))
	for _, acc := range s.accs {
		acc.Reset()
	}
	if len(s.keys) == 0 {
		s.table.Insert(&s.lookup, batch.Batch{Len: 1})
		s.accumulate(batch.Batch{}, nil, 1)
	}
}

func (s *groups) size() int {
	size := s.table.Size()
	for _, acc := range s.accs {
		size += acc.Size()
	}
	return size
}

func (s *groups) add(b batch.Batch) {
	if len(s.keys) > 0 {
		ids := s.table.Insert(&s.lookup, pick(b, s.keys))
		s.accumulate(b, ids, s.table.Len())
		return
	}
	if len(s.ids) < b.Len {
		s.ids = make([]int32, b.Len)
	}
	s.accumulate(b, s.ids[:b.Len], 1)
}

// accumulate takes each row into its group, of which there are n.
func (s *groups) accumulate(b batch.Batch, ids []int32, n int) {
	for i, acc := range s.accs {
		switch acc.Grow(n); {
		case b.Len == 0:
		case s.measures[i].merges:
			s.check(acc.Merge(ids, pick(b, s.reads[i]).Columns))
		case len(s.reads[i]) == 0:
			s.check(acc.Add(ids, nil))
		default:
			s.check(acc.Add(ids, b.Columns[s.reads[i][0]]))
		}
	}
}

// drain pushes every group, and forgets them.
func (s *groups) drain(give phase, emit sink) {
	n := s.table.Len()
	step := rowsThatFit(s.size() / max(1, n))
	for from := 0; from < n; from += step {
		s.t.Poll()
		emit(s.complete(copyRows(s.table.Keys(), from, min(from+step, n)), from, give))
	}
	s.reset()
}

// complete adds the aggregates to the keys of some groups.
func (s *groups) complete(keys batch.Batch, first int, give phase) batch.Batch {
	for _, acc := range s.accs {
		if give != finalResults {
			keys.Columns = append(keys.Columns, acc.States(first, first+keys.Len)...)
			continue
		}
		results, err := acc.Results(first, first+keys.Len)
		s.check(err)
		keys.Columns = append(keys.Columns, results)
	}
	return keys
}

// reducer groups rows for as long as that leaves fewer. It never spills: a full
// table is passed on.
type reducer struct {
	*groups
	emit        sink
	taken, skip int  // rows in the table, and that are yet to pass it by
	patient     bool // it keeps a table until that is full
}

func (r *reducer) add(b batch.Batch) {
	const (
		trial = 128 << 10  // rows, after which a table must have shown its worth
		pause = 16 * trial // the most that pass ungrouped before the next trial
	)
	if r.skip > 0 {
		r.skip -= b.Len
		r.emit(r.ungrouped(b))
		return
	}
	r.groups.add(b)
	r.taken += b.Len
	full, futile := r.size() > r.memory()*3/4, r.table.Len() > r.taken*3/4
	if r.table.Len() > 1 && (full || futile && r.taken >= trial && !r.patient) {
		if futile {
			r.skip = min(pause, 16*r.taken)
		}
		r.drain(partialStates, r.emit)
		r.taken = 0
	}
}

// reduce groups rows ahead of a shuffle.
func (g *grouping) reduce(w worker, source func(sink), emit sink) {
	r := &reducer{groups: g.start(w), emit: emit}
	source(r.add)
	r.drain(partialStates, emit)
}

// ungrouped makes each row a group of its own. There must be no others.
func (s *groups) ungrouped(b batch.Batch) batch.Batch {
	s.ids = span(s.ids, 0, b.Len)
	s.accumulate(b, s.ids, b.Len)
	out := s.complete(pick(b, s.keys), 0, partialStates)
	for _, acc := range s.accs {
		acc.Reset()
	}
	return out
}

// finish gives each key once. Whenever the table is full its states are spilled,
// and each part of the spill is then finished by itself.
func (g *grouping) finish(w worker, source func(sink), depth int, emit sink) {
	var spilled *spill
	r := &reducer{groups: g.start(w), patient: true, emit: func(b batch.Batch) {
		if spilled == nil {
			spilled = newSpill(w, batch.Types(g.states), leading(len(g.keys)), depth)
		}
		spilled.add(b)
	}}
	if source(r.add); spilled == nil {
		r.drain(g.give, emit)
		return
	}
	r.drain(partialStates, spilled.add)
	spilled.flush()
	next := &grouping{keys: leading(len(g.keys)), measures: merging(g.measures), states: g.states, give: g.give}
	for _, m := range g.measures {
		next.reads = append(next.reads, places(g.states, m.states))
	}
	for _, part := range spilled.tapes {
		next.finish(w, part.each, depth+1, emit)
		part.close()
	}
}
