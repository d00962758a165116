package rdd

import (
	"cmp"
	"fmt"

	"github.com/gamelan-dataflow/gamelan/internal/graph"
)

// Dataset is a handle on rows of type T, divided into partitions. It never
// changes, is cheap to copy, and belongs to the run that made it.
type Dataset[T any] struct {
	c *Context
	n *graph.Node[T]
}

// Pair is a row with a key.
type Pair[K, V any] struct {
	Key   K
	Value V
}

// KV makes a [Pair].
func KV[K, V any](key K, value V) Pair[K, V] { return Pair[K, V]{key, value} }

// Joined holds one value from each of two datasets.
type Joined[L, R any] struct {
	Left  L
	Right R
}

// Optional is a value that an outer join may not have found.
type Optional[T any] struct {
	Value T
	Found bool
}

// None is the arguments of a job that takes none, or the result of one that
// gives none.
type None struct{}

// NumPartitions returns how many partitions the dataset has.
func (d Dataset[T]) NumPartitions() int { return d.node().Partitions }

func (d Dataset[T]) node() *graph.Node[T] {
	if d.n == nil {
		panic(fmt.Sprintf("%T is the zero value; make one with a source such as rdd.ReadText", d))
	}
	return d.n
}

// made wraps a node that was made with the given options.
func made[T any](c *Context, n *graph.Node[T], o options) Dataset[T] {
	n.Refuse(o.check())
	o.placing.applyTo(n.Operator)
	return Dataset[T]{c, n}
}

// partitioned returns d's node, repartitioned if the options ask for that.
func (d Dataset[T]) partitioned(o options) *graph.Node[T] {
	if n := d.node(); cmp.Or(o.partitions, n.Partitions) == n.Partitions {
		return n
	}
	return graph.Repartition(d.n, graph.Label{}, o.partitions)
}

// narrow starts an operator whose partitions each come from one of parent's,
// which is d as the options want it partitioned. The caller sets Compute.
func narrow[U, T any](d Dataset[T], o options) (parent *graph.Node[T], out Dataset[U]) {
	parent = d.partitioned(o)
	return parent, made(d.c, graph.Narrow[U](parent.Operator, o.label()), o)
}
