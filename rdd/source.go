package rdd

import (
	"cmp"
	"context"

	"github.com/gamelan-dataflow/gamelan/internal/callsite"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
)

// Source is anything that has rows of type T, in splits that values of type S
// describe: ranges of keys, pages of a service, shards of a store.
type Source[S, T any] interface {
	// Splits lists the splits. It runs once, on the driver, and executors are
	// given its result, so S must be a type that a row could be.
	Splits(ctx context.Context) ([]S, error)
	// Read emits the rows of a split, on the calling goroutine. Many tasks call it
	// at once, on any machine, and again when a worker is lost: each call must
	// give the same rows in the same order. An error fails the job.
	Read(t *Task, split S, emit func(T)) error
}

// ReadSource returns the rows of a source's splits, in order. Each split is a
// partition, unless [Partitions] asks for another number. A split with a method
// Bytes() int64 tells the planner about how large it is.
func ReadSource[S, T any](c *Context, source Source[S, T], opts ...Option) Dataset[T] {
	// unknownSize is what a split is taken to hold if it does not say.
	const unknownSize = 2 << 20
	o := optionsOf(opts)
	splits, err := journal(c, nil, func(callsite.Call) ([]S, error) { return source.Splits(c.ctx) })
	o.err = cmp.Or(o.err, err)
	op := o.label().Describe(cmp.Or(o.partitions, min(len(splits), graph.MaxPartitions), 1))
	op.Basis = "split sizes"
	for _, split := range splits {
		if sized, ok := any(split).(interface{ Bytes() int64 }); ok {
			op.Estimate += min(max(sized.Bytes(), 0), 1<<40)
		} else {
			op.Estimate, op.Basis = op.Estimate+unknownSize, "split count"
		}
	}
	d := made(c, graph.New[T](&c.graph, op), o)
	node, n := d.n, int64(len(splits))
	node.Compute = func(t *graph.Task, p int, emit func(T)) {
		task := &Task{task: t, partition: p}
		for _, split := range splits[cut(n, p, node.Partitions):cut(n, p+1, node.Partitions)] {
			t.Poll()
			t.Check(node.Operator, source.Read(task, split, func(row T) {
				t.Poll()
				emit(row)
			}))
		}
	}
	return d
}
