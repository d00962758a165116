package graph

import (
	"reflect"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// These let another engine package write operators that store rows in a form of
// their own.

// NewShuffle adds an operator that stores its parent's rows in segments, and may
// consult others as it does. The caller sets Write.
func NewShuffle[T any](parent *Node[T], segments int, others ...Edge) *Operator {
	op := addShuffle(Edge{From: parent.Operator}, reflect.TypeFor[T](), segments, others...)
	op.Batched = parent.Batched
	return op
}

// Input returns the blocks of an operator that the task was given, and whether
// the planner chose to broadcast them. There are none if it is not stored.
func (t *Task) Input(op *Operator) (blocks []lineage.Block, broadcast bool) {
	if !t.stored(op) {
		return nil, false
	}
	return t.blocks(op), t.input(op).Broadcast
}

// EachRecord calls fn with the records in the segments [from, to) of some of an
// operator's blocks. They last until it returns.
func (t *Task) EachRecord(op *Operator, blocks []lineage.Block, from, to int, fn func(key, value []byte)) {
	t.eachRecord(op, t.Blocks.Read(t.ctx, blocks, from, to), fn)
}
