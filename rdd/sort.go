package rdd

import "github.com/gamelan-dataflow/gamelan/internal/graph"

// SortBy sorts the rows by key, within and across partitions. Rows with equal
// keys keep their order, and share a partition. A key may also be a slice. It
// takes the option [Descending].
func SortBy[T, K any](d Dataset[T], key func(T) K, opts ...Option) Dataset[T] {
	o := optionsOf(opts)
	order := orderBy(&o, key)
	return made(d.c, graph.Sort(d.node(), o.label(), o.partitions, order), o)
}

// SortByKey is [SortBy] a pair's key. Grouping or reducing the result by key
// needs no further shuffle.
func SortByKey[K, V any](d Dataset[Pair[K, V]], opts ...Option) Dataset[Pair[K, V]] {
	sorted := SortBy(d, func(p Pair[K, V]) K { return p.Key }, opts...)
	sorted.n.Layout = graph.Layout{Scheme: graph.NewScheme(), Partitions: sorted.n.Partitions}
	return sorted
}

// SortWithinPartitions sorts each partition by itself, stably, and shuffles
// nothing. It takes the option [Descending].
func SortWithinPartitions[T, K any](d Dataset[T], key func(T) K, opts ...Option) Dataset[T] {
	o := optionsOf(opts)
	order := orderBy(&o, key)
	return made(d.c, graph.SortWithin(d.partitioned(o), o.label(), order), o)
}
