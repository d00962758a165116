package driver

import (
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// stageFor returns the stage that stores an operator's output, planning it if
// there is none.
func (a *Action) stageFor(op *graph.Operator) (*stage, error) {
	if s := a.table.stored[op.ID]; s != nil {
		return s, nil
	}
	return a.planRange(op, false, 0, op.Partitions)
}

// planResult makes a stage that computes op's partitions in [from, to) for the
// driver. The wanted blocks hold their rows in order, but not one a partition.
func (a *Action) planResult(op *graph.Operator, from, to int) (*stage, lineage.Want, error) {
	s, err := a.planRange(op, true, from, to)
	if err != nil {
		return nil, lineage.Want{}, err
	}
	want := lineage.Want{Stage: s.ID}
	for p := from; s.Work == nil && p < to && to-from < op.Partitions; p++ {
		want.Partitions = append(want.Partitions, p)
	}
	return s, want, nil
}

// planRange makes a stage that ends in op, and the stages before it. Deciding how
// to do a join, or in how many tasks, may run some of those.
func (a *Action) planRange(op *graph.Operator, result bool, from, to int) (*stage, error) {
	b := &stageBuilder{action: a, index: map[*stage]int{}, notes: map[*graph.Operator][]string{}, stage: &stage{Stage: lineage.Stage{
		Operator: op.ID, Name: op.String(), Action: a.position, Partitions: op.Partitions, Result: result,
	}}}
	walk := b.fuse
	if result {
		walk = b.reach
	}
	holders, err := walk(op, path{})
	if err == nil {
		err = b.adapt(op, from, to)
	}
	if err != nil {
		return nil, err
	}
	b.Memory = max(minShare, a.share/int64(max(1, holders)))
	a.add(b.stage, op)
	return b.stage, nil
}

// stageBuilder walks back from a stage's last operator to its inputs.
type stageBuilder struct {
	*stage
	action *Action
	index  map[*stage]int // of each input

	joins   []fusedJoin
	readers []*graph.Operator // of shuffles
	fixed   bool              // its partitions may not share tasks
	notes   map[*graph.Operator][]string
}

// note tells the report of a decision about an operator.
func (b *stageBuilder) note(op *graph.Operator, note string) {
	if !slices.Contains(b.notes[op], note) {
		b.notes[op] = append(b.notes[op], note)
		b.action.run.ledger.note(op, strings.Join(b.notes[op], "; "))
	}
}

// path is how a stage's tasks come to an operator.
type path struct {
	all        bool
	listed     bool   // otherwise each task needs its own partition
	needs      []need // if listed
	positional bool
	broadcast  bool
	whole      bool // an operator on the way needs each partition in one piece
}

type need struct{ task, partition int }

// along extends a path over an edge.
func (p path) along(edge graph.Edge, tasks int) path {
	p.positional = p.positional || edge.Positional
	if edge.Pick == nil {
		return p
	}
	from := p.list(tasks)
	p.listed, p.needs, p.whole = true, nil, true
	for _, n := range from {
		for _, partition := range edge.Pick(n.partition) {
			p.needs = append(p.needs, need{n.task, partition})
		}
	}
	return p
}

func (p path) list(tasks int) []need {
	if p.listed {
		return p.needs
	}
	needs := make([]need, tasks)
	for task := range needs {
		needs[task] = need{task, task}
	}
	return needs
}

// reach takes in an operator: as an input if it is stored, and otherwise fused.
// It returns how many shares of memory the fused operators hold at once.
func (b *stageBuilder) reach(op *graph.Operator, p path) (holders int, err error) {
	a := b.action
	if a.table.stored[op.ID] == nil && !a.survey.mustStore(op) {
		return b.fuse(op, p)
	}
	input, err := a.stageFor(op)
	if err == nil {
		b.read(input, p)
	}
	return 0, err
}

func (b *stageBuilder) fuse(op *graph.Operator, p path) (holders int, err error) {
	b.fixed = b.fixed || len(op.Edges) == 0
	broadcast, err := b.action.broadcastSide(op)
	if err != nil {
		return 0, err
	}
	if broadcast != nil {
		b.note(op, "one side broadcast")
	} else if op.Sides != nil {
		b.joins = append(b.joins, fusedJoin{op, p.whole})
	}
	for _, edge := range op.Edges {
		from, next := edge.From, p.along(edge, b.Partitions)
		next.all, next.broadcast, next.whole = edge.All, from == broadcast, next.whole || !op.Rowwise
		if from.Exchange != nil && !next.broadcast {
			if broadcast != nil {
				// This side streams past the shared index, a row at a time.
				next = p.along(graph.Edge{Pick: from.Exchange.Spread}, b.Partitions)
				from, next.all, next.broadcast = from.Edges[0].From, false, false
			} else if needless, err := b.action.needless(from); err != nil {
				return 0, err
			} else if needless {
				from, next.all = from.Edges[0].From, false
			}
		}
		if b.fixed = b.fixed || next.listed || next.all && !op.Merges; next.all && !next.broadcast {
			b.readers = append(b.readers, op)
		}
		held, err := b.reach(from, next)
		if err != nil {
			return 0, err
		}
		if op.Interleaves {
			held += holders
		}
		holders = max(holders, held)
	}
	return holders + op.Holds, nil
}

// read makes a stage an input, or widens the input that it already is.
func (b *stageBuilder) read(from *stage, p path) {
	i, known := b.index[from]
	if !known {
		i, b.index[from] = len(b.Inputs), len(b.Inputs)
		b.inputs = append(b.inputs, from)
		b.Inputs = append(b.Inputs, lineage.Input{Stage: from.ID, Operator: from.Operator, Reach: lineage.Same, Broadcast: p.broadcast})
	}
	in := &b.Inputs[i]
	if b.fixed = b.fixed || !p.all; from.life != graph.Shuffled {
		in.Work = from.Work
	}
	in.Positional = in.Positional || p.positional
	switch {
	case p.all || in.Reach == lineage.All:
		in.Reach, in.Partitions = lineage.All, nil
	case p.listed || in.Reach == lineage.Listed:
		needs := p.list(b.Partitions)
		if in.Reach == lineage.Same {
			in.Reach, in.Partitions = lineage.Listed, make([][]int, b.Partitions)
			if known {
				needs = slices.Concat(needs, path{}.list(b.Partitions))
			}
		}
		for _, n := range needs {
			in.Partitions[n.task] = append(in.Partitions[n.task], n.partition)
		}
		for task, partitions := range in.Partitions {
			slices.Sort(partitions)
			in.Partitions[task] = slices.Compact(partitions)
		}
	}
}
