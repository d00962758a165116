package rdd

import (
	"fmt"
	"iter"

	"github.com/gamelan-dataflow/gamelan/internal/graph"
)

// ZipWithIndex pairs each row with its position among all the rows, from 0.
func ZipWithIndex[T any](d Dataset[T], opts ...Option) Dataset[Pair[T, int64]] {
	o := optionsOf(opts)
	return made(d.c, resize(graph.Number(d.node(), o.label(), KV[T, int64]), o.partitions), o)
}

// ZipPartitions calls fn with each partition of l and its namesake in r, and
// returns all that it emits. The two must have as many partitions. The rows of
// each stream past once; iter.Pull steps through both together.
func ZipPartitions[L, R, U any](l Dataset[L], r Dataset[R], fn func(t *Task, left iter.Seq[L], right iter.Seq[R], emit func(U)) error, opts ...Option) Dataset[U] {
	o := optionsOf(opts)
	left, right := l.node(), r.node()
	n := graph.ZipPartitions[U](left.Operator, right.Operator, o.label())
	op := n.Operator
	n.Compute = func(t *graph.Task, p int, emit func(U)) {
		t.Check(op, fn(&Task{t, p}, left.Rows(t, op, p), right.Rows(t, op, p), emit))
	}
	return made(l.c, resize(n, o.partitions), o)
}

// Zip pairs the rows of two datasets by position. They must have as many
// partitions, and as many rows in each, as when one is a [Map] of the other.
func Zip[L, R any](l Dataset[L], r Dataset[R], opts ...Option) Dataset[Joined[L, R]] {
	return ZipPartitions(l, r, func(t *Task, left iter.Seq[L], right iter.Seq[R], emit func(Joined[L, R])) error {
		next, stop := iter.Pull(right)
		defer stop()
		uneven := func(longer string) error {
			return fmt.Errorf("partition %d has more rows on the %s; to pair such datasets, join them by ZipWithIndex", t.Partition(), longer)
		}
		for leftRow := range left {
			rightRow, ok := next()
			if !ok {
				return uneven("left")
			}
			emit(Joined[L, R]{leftRow, rightRow})
		}
		if _, more := next(); more {
			return uneven("right")
		}
		return nil
	}, opts...)
}
