package graph

import "github.com/gamelan-dataflow/gamelan/shuffle"

// Carry hands each partition of a source a value that depends on all those
// before it, at the price of one small pass over them.
type Carry[V any] struct {
	folded *Node[V]
	needs  func(partition int) bool
}

// NewCarry folds the partitions of summaries, which have one row each, in order
// from the zero value. needs says which partitions will ask for their value:
// an action that wants only others runs no part of the pass.
func NewCarry[S, V any](summaries *Node[S], needs func(partition int) bool, fold func(before V, next S) V) *Carry[V] {
	folded := New[V](summaries.Graph, Label{Name: summaries.Name}.Describe(1, Edge{From: summaries.Operator, All: true}))
	folded.Life = Shuffled
	folded.Write = func(t *Task, _ int, w *shuffle.Writer) {
		var value V
		partition, enc := 0, newEncoder(t, folded.Operator, folded.Codec)
		summaries.decode(t, t.readAll(summaries.Operator, 0), func(next S) {
			w.Add(partition, enc.encode(value))
			partition, value = partition+1, fold(value, next)
		})
	}
	return &Carry[V]{folded, needs}
}

// Edge is the edge that an operator needs in order to call Before.
func (c *Carry[V]) Edge() Edge {
	return Edge{From: c.folded.Operator, Stored: true, Pick: func(partition int) []int {
		if c.needs(partition) {
			return []int{0}
		}
		return nil
	}}
}

// Before returns the fold of what precedes a partition that needs it.
func (c *Carry[V]) Before(t *Task, partition int) (value V) {
	c.folded.decode(t, t.readBlock(c.folded.Operator, 0, partition), func(v V) { value = v })
	return value
}
