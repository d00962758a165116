package rdd

import (
	"github.com/gamelan-dataflow/gamelan/internal/callsite"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
)

// Cache returns a dataset with the same rows, which are computed once, by the
// first action that needs any of them, and then kept: in memory while they
// fit, and on disk after that. Use the dataset that it returns.
func (d Dataset[T]) Cache(opts ...Option) Dataset[T] { return d.stored(graph.Cached, optionsOf(opts)) }

// Uncache frees the rows of a dataset that [Dataset.Cache] returned. It can
// still be used, and is then computed each time. On any other dataset, Uncache
// does nothing.
func (d Dataset[T]) Uncache() {
	if d.node().Life != graph.Cached || d.c.enter(callsite.Here()) != nil {
		return
	}
	defer d.c.graph.Thaw()
	if d.c.driver != nil {
		d.c.driver.Uncache(d.n.ID)
	}
}

// Checkpoint is like [Dataset.Cache], but keeps the rows in the folder that
// [CheckpointDir] names, until the run ends. No worker's loss takes them, so
// what they were made from is never computed again.
func (d Dataset[T]) Checkpoint(opts ...Option) Dataset[T] {
	o := optionsOf(opts)
	d.node()
	o.require(d.c.setup.Settings.CheckpointDir != "", "there is no folder for checkpoints; pass --checkpoint-dir or rdd.CheckpointDir")
	return d.stored(graph.Checkpointed, o)
}

func (d Dataset[T]) stored(life graph.Life, o options) Dataset[T] {
	parent, out := narrow[T](d, o)
	out.n.Life, out.n.Layout, out.n.Compute = life, parent.Layout, parent.Each
	out.n.Rowwise = true
	return out
}
