package rdd

import (
	"iter"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/codec"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
)

// KeyBy pairs each row with its key.
func KeyBy[T, K any](d Dataset[T], key func(T) K, opts ...Option) Dataset[Pair[K, T]] {
	return Map(d, func(row T) Pair[K, T] { return KV(key(row), row) }, opts...)
}

// Keys returns the key of each pair.
func Keys[K, V any](d Dataset[Pair[K, V]], opts ...Option) Dataset[K] {
	return Map(d, func(p Pair[K, V]) K { return p.Key }, opts...)
}

// Values returns the value of each pair.
func Values[K, V any](d Dataset[Pair[K, V]], opts ...Option) Dataset[V] {
	return Map(d, func(p Pair[K, V]) V { return p.Value }, opts...)
}

// MapValues maps each value. Unlike [Map], it keeps what is known of where the
// keys are, which may spare a later shuffle.
func MapValues[K, V, U any](d Dataset[Pair[K, V]], fn func(V) U, opts ...Option) Dataset[Pair[K, U]] {
	return keysKept(Map(d, func(p Pair[K, V]) Pair[K, U] { return KV(p.Key, fn(p.Value)) }, opts...), d.n.Operator)
}

// FlatMapValues pairs each key with all that fn emits for its value, and like
// [MapValues] keeps what is known of where the keys are.
func FlatMapValues[K, V, U any](d Dataset[Pair[K, V]], fn func(value V, emit func(U)), opts ...Option) Dataset[Pair[K, U]] {
	parent, out := narrow[Pair[K, U]](d, optionsOf(opts))
	out.n.Layout, out.n.Rowwise = parent.Layout, true
	out.n.Compute = func(t *graph.Task, p int, emit func(Pair[K, U])) {
		var key K
		withKey := func(value U) { emit(KV(key, value)) }
		parent.Each(t, p, func(row Pair[K, V]) {
			key = row.Key
			fn(row.Value, withKey)
		})
	}
	return out
}

// ReduceByKey reduces each key's values to one with fn, which must be
// associative. fn has copies of the rows, so it may change and return either
// argument. Keys come out in no particular order, but the same one every time.
func ReduceByKey[K comparable, V any](d Dataset[Pair[K, V]], fn func(V, V) V, opts ...Option) Dataset[Pair[K, V]] {
	return combine(d, graph.Fold[V, V]{First: func(v V) V { return v }, Add: fn, Merge: fn}, optionsOf(opts))
}

// AggregateByKey folds each key's values into an accumulator that zero makes.
// A key may get several, which merge then joins. add and merge may change and
// return their first argument.
func AggregateByKey[K comparable, V, A any](d Dataset[Pair[K, V]], zero func() A, add func(A, V) A, merge func(A, A) A, opts ...Option) Dataset[Pair[K, A]] {
	return combine(d, graph.Fold[V, A]{First: func(v V) A { return add(zero(), v) }, Add: add, Merge: merge}, optionsOf(opts))
}

// CombineByKey is like [AggregateByKey], with each accumulator made by first
// from a value.
func CombineByKey[K comparable, V, A any](d Dataset[Pair[K, V]], first func(V) A, add func(A, V) A, merge func(A, A) A, opts ...Option) Dataset[Pair[K, A]] {
	return combine(d, graph.Fold[V, A]{First: first, Add: add, Merge: merge}, optionsOf(opts))
}

// FoldByKey is [AggregateByKey] with one function. zero must be neutral to fn,
// and each accumulator starts from its own copy.
func FoldByKey[K comparable, V any](d Dataset[Pair[K, V]], zero V, fn func(V, V) V, opts ...Option) Dataset[Pair[K, V]] {
	return AggregateByKey(d, copier(zero), fn, fn, opts...)
}

// copier returns a function that makes deep copies of value as it is now.
func copier[T any](value T) func() T {
	c, err := codec.For[T]()
	if err != nil || !c.Mutable() {
		return func() T { return value } // a type that cannot travel is refused with its dataset
	}
	encoded, err := c.Append(nil, &value)
	return func() (fresh T) {
		if err != nil {
			panic(err)
		}
		_, _ = c.Decode(encoded, &fresh) // it has just been encoded
		return fresh
	}
}

func combine[K comparable, V, A any](d Dataset[Pair[K, V]], fold graph.Fold[V, A], o options) Dataset[Pair[K, A]] {
	return made(d.c, graph.Combine[Pair[K, A], Pair[K, V], K](d.node(), o.label(), o.partitions, fold), o)
}

// GroupByKey gathers each key's values into a slice, in the order of the rows.
// A key's slice must fit in memory; [MapGroups] has no such limit.
func GroupByKey[K comparable, V any](d Dataset[Pair[K, V]], opts ...Option) Dataset[Pair[K, []V]] {
	out, layout := groups(d, nil, optionsOf(opts), func(key K, values iter.Seq[V], emit func(Pair[K, []V])) {
		emit(KV(key, slices.Collect(values)))
	})
	out.n.Layout = layout
	return out
}

// GroupBy is [GroupByKey] of [KeyBy].
func GroupBy[T any, K comparable](d Dataset[T], key func(T) K, opts ...Option) Dataset[Pair[K, []T]] {
	return GroupByKey(KeyBy(d, key), opts...)
}

// MapGroups calls fn once for each key, and returns all that it emits. The
// key's values stream past once, in the order of the rows, so there may be
// more of them than fit in memory.
func MapGroups[K comparable, V, U any](d Dataset[Pair[K, V]], fn func(key K, values iter.Seq[V], emit func(U)), opts ...Option) Dataset[U] {
	out, _ := groups(d, nil, optionsOf(opts), fn)
	return out
}

// MapSortedGroups is like [MapGroups], with each key's values sorted stably by
// the key that by gives them. It takes the option [Descending].
func MapSortedGroups[K comparable, V, S, U any](d Dataset[Pair[K, V]], by func(V) S, fn func(key K, values iter.Seq[V], emit func(U)), opts ...Option) Dataset[U] {
	o := optionsOf(opts)
	order := orderBy(&o, by)
	out, _ := groups(d, order, o, fn)
	return out
}

// TopByKey returns, for each key, the n values that are greatest by the key
// that by gives them, greatest first. Of equals, the earlier rows win.
func TopByKey[K comparable, V, S any](d Dataset[Pair[K, V]], n int, by func(V) S, opts ...Option) Dataset[Pair[K, []V]] {
	o := optionsOf(opts).with("n", n)
	o.require(n >= 1, "cannot keep the top %d values", n)
	out, layout := groups(d, graph.OrderBy(by, true), o, func(key K, values iter.Seq[V], emit func(Pair[K, []V])) {
		var top []V
		for value := range values {
			if top = append(top, value); len(top) == n {
				break
			}
		}
		emit(KV(key, top))
	})
	out.n.Layout = layout
	return out
}

func groups[K comparable, V, U any](d Dataset[Pair[K, V]], order *graph.Order[V], o options, fn func(K, iter.Seq[V], func(U))) (Dataset[U], graph.Layout) {
	n, layout := graph.Groups(d.node(), o.label(), o.partitions, order, fn)
	return made(d.c, n, o), layout
}
