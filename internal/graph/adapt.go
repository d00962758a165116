package graph

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"sort"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// Freedom says how the planner may fit an operator's tasks to the sizes that it
// finds. None of it moves a row to another partition. The zero value allows nothing.
type Freedom struct {
	// Merges says that it reads a shuffle whose number of partitions no user chose,
	// so that one task may compute several of them in turn.
	Merges bool

	// Pooled is set on a shuffle whose readers take a segment from every block in
	// order, and so cannot tell if a block holds several partitions.
	Pooled bool

	// Rowwise says that it may be given a partition in pieces, by several tasks.
	Rowwise bool

	// Sifts says that it may keep few of its parent's rows.
	Sifts bool

	// Stops says that it has its parent compute no more rows than it needs.
	Stops bool

	// Sides is set on a join, and Joined on the two shuffles that it reads.
	Sides  *Sides
	Joined bool
}

// Sides describes a join that indexes one shuffle, and streams the other past it.
type Sides struct {
	Build, Stream Side
	Segments      int  // of each
	Swaps         bool // the two may change places
}

// Side is one input of a join.
type Side struct {
	*Operator
	// Divides says that the join may stream its rows in pieces, because nothing is
	// given for a row of the other side that meets none of them.
	Divides bool
}

// Joins says that an operator is a join of the given sides.
func (op *Operator) Joins(sides Sides) {
	op.Sides, sides.Build.Joined, sides.Stream.Joined = &sides, true, true
}

// Indexed reports whether a join is to index the side that it meant to stream.
func (t *Task) Indexed(stream *Operator) bool { return t.stored(stream) && t.input(stream).Indexed }

func (t *Task) input(op *Operator) *lineage.Input { return &t.Stage.Inputs[t.inputs[op.ID]] }

// Work returns what the task computes.
func (t *Task) Work() lineage.Work {
	if len(t.Stage.Work) == 0 {
		return lineage.Work{From: t.ID.Partition, To: t.ID.Partition + 1}
	}
	return t.Stage.Work[t.ID.Partition]
}

// TasksOf returns the tasks in [first, end) that compute a partition, given their
// stage's work.
func TasksOf(work []lineage.Work, partition int) (first, end int) {
	if len(work) == 0 {
		return partition, partition + 1
	}
	return sort.Search(len(work), func(i int) bool { return work[i].To > partition }),
		sort.Search(len(work), func(i int) bool { return work[i].From > partition })
}

// locate returns where a partition of a stored operator is: in the task's blocks
// of it in [first, end), from the given segment on.
func (t *Task) locate(op *Operator, partition int) (first, end, segment int) {
	work := t.input(op).Work
	from, to := TasksOf(work, partition)
	if len(work) > 0 {
		segment = partition - work[from].From
	}
	first, _ = slices.BinarySearchFunc(t.blocks(op), from, func(b lineage.Block, task int) int { return cmp.Compare(b.ID.Partition, task) })
	return first, first + to - from, segment
}

// rowsBefore counts the rows that precede a partition of an operator, all of whose
// blocks the task was given.
func (t *Task) rowsBefore(op *Operator, partition int) (rows int64) {
	first, end, segment := t.locate(op, partition)
	for _, before := range t.blocks(op)[:first] {
		rows += before.Digest.Rows
	}
	if segment == 0 {
		return rows
	}
	frames := t.Blocks.Read(t.ctx, t.blocks(op)[first:end], 0, segment)
	defer frames.Close()
	for {
		_, n, err := frames.Next(false)
		if errors.Is(err, io.EOF) {
			return rows
		}
		t.CheckIO(op, err)
		rows += int64(n)
	}
}
