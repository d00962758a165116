package rdd

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/graph"
)

// Repartition deals the rows out evenly to n partitions, by a shuffle.
func (d Dataset[T]) Repartition(n int) Dataset[T] {
	o := optionsOf([]Option{Partitions(n)})
	return made(d.c, graph.Repartition(d.node(), o.label(), max(1, o.partitions)), o)
}

// Coalesce joins neighbouring partitions, to leave at most n, and keeps the
// order of the rows. It shuffles nothing, so the operators before it, back to
// the last shuffle, also run as only n tasks.
func (d Dataset[T]) Coalesce(n int) Dataset[T] {
	o := optionsOf([]Option{Partitions(n)})
	return made(d.c, graph.Coalesce(d.node(), o.label(), min(max(1, o.partitions), d.n.Partitions), false), o)
}

// PartitionByHash moves the rows to n partitions by the hash of their keys.
// Datasets that are partitioned alike are joined, grouped and reduced by key
// without another shuffle.
func PartitionByHash[K comparable, V any](d Dataset[Pair[K, V]], n int, opts ...Option) Dataset[Pair[K, V]] {
	return partitionBy(d, graph.Hashed, n, nil, opts)
}

// PartitionByRange moves the rows to n partitions that hold consecutive ranges
// of keys, of about equal size. The rows come out sorted by key.
func PartitionByRange[K, V any](d Dataset[Pair[K, V]], n int, opts ...Option) Dataset[Pair[K, V]] {
	return SortByKey(d, exactly(n, opts)...)
}

// Partitioner is a user's rule for which partition a key belongs to. Datasets
// are partitioned alike if the same Partitioner was used for both.
type Partitioner[K comparable] struct {
	n      int
	place  func(K) int
	scheme graph.Scheme
}

// NewPartitioner returns a partitioner that puts a key in partition place(key)
// of n. It must put equal keys in the same one.
func NewPartitioner[K comparable](n int, place func(K) int) *Partitioner[K] {
	return &Partitioner[K]{n: n, place: place, scheme: graph.NewScheme()}
}

// PartitionBy moves the rows to the partitions that p picks for their keys.
func PartitionBy[K comparable, V any](d Dataset[Pair[K, V]], p *Partitioner[K], opts ...Option) Dataset[Pair[K, V]] {
	return partitionBy(d, p.scheme, p.n, p.place, opts)
}

func partitionBy[K comparable, V any](d Dataset[Pair[K, V]], scheme graph.Scheme, n int, place func(K) int, opts []Option) Dataset[Pair[K, V]] {
	o := optionsOf(exactly(n, opts))
	to := graph.Layout{Scheme: scheme, Partitions: max(1, o.partitions)}
	return made(d.c, graph.PartitionBy(d.node(), o.label(), to, place), o)
}

// exactly adds Partitions(n) to options, and refuses any that ask for another number.
func exactly(n int, opts []Option) []Option {
	return append(slices.Concat([]Option{Partitions(n)}, opts), option(func(o *options) {
		o.require(o.partitions == n, "it is given both %d and %d partitions", n, o.partitions)
	}))
}
