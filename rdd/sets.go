package rdd

import "github.com/gamelan-dataflow/gamelan/internal/graph"

// Union returns the rows of d and then of each of the others, duplicates too.
// It shuffles nothing.
func (d Dataset[T]) Union(others ...Dataset[T]) Dataset[T] {
	nodes := []*graph.Node[T]{d.node()}
	for _, other := range others {
		nodes = append(nodes, other.node())
	}
	return Dataset[T]{d.c, graph.Union(nodes, graph.Label{})}
}

// asKeys makes each row a key.
func asKeys[T comparable](d Dataset[T]) Dataset[Pair[T, None]] {
	return Map(d, func(row T) Pair[T, None] { return KV(row, None{}) })
}

func distinctKeys[T comparable](d Dataset[T], opts ...Option) Dataset[Pair[T, None]] {
	return ReduceByKey(asKeys(d), func(None, None) None { return None{} }, opts...)
}

// Distinct returns each different row once. Rows are compared as keys are.
func Distinct[T comparable](d Dataset[T], opts ...Option) Dataset[T] {
	return Keys(distinctKeys(d, opts...))
}

// Intersection returns each row that is in both datasets, once.
func Intersection[T comparable](a, b Dataset[T], opts ...Option) Dataset[T] {
	return Keys(SemiJoin(distinctKeys(a), distinctKeys(b), opts...))
}

// Subtract returns the rows of a that are not in b, as often as a has them.
func Subtract[T comparable](a, b Dataset[T], opts ...Option) Dataset[T] {
	return Keys(AntiJoin(asKeys(a), distinctKeys(b), opts...))
}

// Cartesian returns every pair of a left and a right row. It has a partition
// for each pair of theirs.
func Cartesian[L, R any](l Dataset[L], r Dataset[R], opts ...Option) Dataset[Joined[L, R]] {
	o := optionsOf(opts)
	pairs := graph.Cartesian(l.node(), r.node(), o.label(), func(left L, right R) Joined[L, R] { return Joined[L, R]{left, right} })
	return made(l.c, resize(pairs, o.partitions), o)
}
