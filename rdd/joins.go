package rdd

import (
	"iter"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/graph"
)

// Join returns every pair of a left and a right value with equal keys.
//
// A side whose keys are in place is not shuffled. Nor is the larger side if
// the other proves small: that one is broadcast, unless [Partitions] is given.
// Neither side, nor any one key's rows, need fit in memory.
func Join[K comparable, L, R any](l Dataset[Pair[K, L]], r Dataset[Pair[K, R]], opts ...Option) Dataset[Pair[K, Joined[L, R]]] {
	return join(l, r, graph.JoinKind{Matched: true}, opts, func(key K, left *L, right *R) Pair[K, Joined[L, R]] {
		return KV(key, Joined[L, R]{*left, *right})
	})
}

// LeftJoin is like [Join], and keeps the left rows that have no match too.
func LeftJoin[K comparable, L, R any](l Dataset[Pair[K, L]], r Dataset[Pair[K, R]], opts ...Option) Dataset[Pair[K, Joined[L, Optional[R]]]] {
	return join(l, r, graph.JoinKind{Matched: true, LoneLeft: true}, opts, func(key K, left *L, right *R) Pair[K, Joined[L, Optional[R]]] {
		return KV(key, Joined[L, Optional[R]]{*left, optional(right)})
	})
}

// RightJoin is like [Join], and keeps the right rows that have no match too.
func RightJoin[K comparable, L, R any](l Dataset[Pair[K, L]], r Dataset[Pair[K, R]], opts ...Option) Dataset[Pair[K, Joined[Optional[L], R]]] {
	return join(l, r, graph.JoinKind{Matched: true, LoneRight: true}, opts, func(key K, left *L, right *R) Pair[K, Joined[Optional[L], R]] {
		return KV(key, Joined[Optional[L], R]{optional(left), *right})
	})
}

// FullJoin is like [Join], and keeps the rows of both sides that have no match too.
func FullJoin[K comparable, L, R any](l Dataset[Pair[K, L]], r Dataset[Pair[K, R]], opts ...Option) Dataset[Pair[K, Joined[Optional[L], Optional[R]]]] {
	kind := graph.JoinKind{Matched: true, LoneLeft: true, LoneRight: true}
	return join(l, r, kind, opts, func(key K, left *L, right *R) Pair[K, Joined[Optional[L], Optional[R]]] {
		return KV(key, Joined[Optional[L], Optional[R]]{optional(left), optional(right)})
	})
}

// SemiJoin returns the left rows whose key is in r, once each.
func SemiJoin[K comparable, L, R any](l Dataset[Pair[K, L]], r Dataset[Pair[K, R]], opts ...Option) Dataset[Pair[K, L]] {
	return filterByKey(l, r, graph.JoinKind{Matched: true, FirstOfEach: true}, opts)
}

// AntiJoin returns the left rows whose key is not in r.
func AntiJoin[K comparable, L, R any](l Dataset[Pair[K, L]], r Dataset[Pair[K, R]], opts ...Option) Dataset[Pair[K, L]] {
	return filterByKey(l, r, graph.JoinKind{LoneLeft: true, FirstOfEach: true}, opts)
}

// SubtractByKey is [AntiJoin], by the name that Spark gives it.
func SubtractByKey[K comparable, L, R any](l Dataset[Pair[K, L]], r Dataset[Pair[K, R]], opts ...Option) Dataset[Pair[K, L]] {
	return AntiJoin(l, r, opts...)
}

func filterByKey[K comparable, L, R any](l Dataset[Pair[K, L]], r Dataset[Pair[K, R]], kind graph.JoinKind, opts []Option) Dataset[Pair[K, L]] {
	keys := MapValues(r, func(R) None { return None{} })
	return join(l, keys, kind, opts, func(key K, left *L, _ *None) Pair[K, L] { return KV(key, *left) })
}

func join[K comparable, L, R, U any](l Dataset[Pair[K, L]], r Dataset[Pair[K, R]], kind graph.JoinKind, opts []Option, row func(K, *L, *R) U) Dataset[U] {
	o := optionsOf(opts)
	return made(l.c, graph.Join(l.node(), r.node(), o.label(), o.partitions, kind, row), o)
}

func optional[T any](value *T) Optional[T] {
	if value == nil {
		return Optional[T]{}
	}
	return Optional[T]{*value, true}
}

// CoGroup gathers, for each key of either dataset, its values in each. A key's
// slices must fit in memory; [MapCoGroups] has no such limit.
func CoGroup[K comparable, L, R any](l Dataset[Pair[K, L]], r Dataset[Pair[K, R]], opts ...Option) Dataset[Pair[K, Joined[[]L, []R]]] {
	o := optionsOf(opts)
	n, layout := graph.CoGroups(l.node(), r.node(), o.label(), o.partitions,
		func(key K, left iter.Seq[L], right iter.Seq[R], emit func(Pair[K, Joined[[]L, []R]])) {
			emit(KV(key, Joined[[]L, []R]{slices.Collect(left), slices.Collect(right)}))
		})
	n.Layout = layout
	return made(l.c, n, o)
}

// MapCoGroups calls fn once for each key of either dataset, and returns all
// that it emits. The key's values in each stream past once.
func MapCoGroups[K comparable, L, R, U any](l Dataset[Pair[K, L]], r Dataset[Pair[K, R]],
	fn func(key K, left iter.Seq[L], right iter.Seq[R], emit func(U)), opts ...Option,
) Dataset[U] {
	o := optionsOf(opts)
	n, _ := graph.CoGroups(l.node(), r.node(), o.label(), o.partitions, fn)
	return made(l.c, n, o)
}
