package rdd

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/codec"
	"github.com/gamelan-dataflow/gamelan/internal/driver"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// fanIn is how many partial results one task, or the driver, merges.
const fanIn = 64

// Aggregate folds each partition's rows into an accumulator that zero makes,
// and merges the accumulators in partition order: as a tree, if there are many.
// add and merge may change and return their first argument; the row that add is
// given is read-only.
func Aggregate[T, A any](d Dataset[T], zero func() A, add func(A, T) A, merge func(A, A) A) (A, error) {
	return accumulate(d, zero, add).merge(merge)
}

// accumulate folds each partition's rows into one.
func accumulate[T, A any](d Dataset[T], zero func() A, add func(A, T) A) Dataset[A] {
	parent, partials := narrow[A](d, options{})
	partials.n.SumsUp()
	partials.n.Compute = func(t *graph.Task, p int, emit func(A)) {
		acc, rows := zero(), t.Rows(parent.Operator)
		parent.Feed(t, p, func(row T) {
			*rows++
			t.Poll()
			acc = add(acc, row)
		})
		emit(acc)
	}
	return partials
}

// merge reduces partial results, of which each task has made one or none.
func (d Dataset[T]) merge(fn func(T, T) T) (T, error) {
	for d.n.Partitions > fanIn {
		d = Dataset[T]{d.c, d.fewer()}.foldWithin(nil, fn)
	}
	return act(d.c, d.n.Operator, func(a *driver.Action) (acc T, _ error) {
		partials, err := d.collect(a, d.n.Partitions)
		if err != nil {
			return acc, err
		} else if len(partials) == 0 {
			return acc, ErrEmpty
		}
		acc = partials[0]
		for _, partial := range partials[1:] {
			acc = fn(acc, partial)
		}
		return acc, nil
	})
}

// fewer is one level of a tree: it gathers neighbouring partitions, each of
// which is still computed by a task of its own.
func (d Dataset[T]) fewer() *graph.Node[T] {
	return graph.Coalesce(d.n, graph.Label{}, (d.n.Partitions+fanIn-1)/fanIn, true)
}

// foldWithin reduces each partition to one row, or to none if it is empty and
// zero is nil. fn is given copies, since it may return a row and later change it.
func (d Dataset[T]) foldWithin(zero func() T, fn func(T, T) T) Dataset[T] {
	parent, out := narrow[T](d, options{})
	op := out.n.Operator
	op.SumsUp()
	op.Rowwise = zero == nil // a zero is used once a partition
	out.n.Compute = func(t *graph.Task, p int, emit func(T)) {
		var acc T
		started, mutable, own := zero != nil, parent.Codec.Mutable(), new(T)
		if started {
			acc = zero()
		}
		parent.Each(t, p, func(row T) {
			if mutable {
				*own = row
				t.Check(op, parent.Codec.Clone(own))
				row = *own
			}
			if started {
				row = fn(acc, row)
			}
			acc, started = row, true
		})
		if started {
			emit(acc)
		}
	}
	return out
}

// Reduce reduces the rows to one with fn, which must be associative, or returns
// [ErrEmpty]. fn has copies of the rows, so it may change and return either
// argument.
func (d Dataset[T]) Reduce(fn func(T, T) T) (T, error) { return d.foldWithin(nil, fn).merge(fn) }

// Fold is like [Dataset.Reduce], but each partition starts from its own copy of
// zero, which must be neutral to fn, and which is the result if there are no rows.
func (d Dataset[T]) Fold(zero T, fn func(T, T) T) (T, error) {
	return d.foldWithin(copier(zero), fn).merge(fn)
}

// Count returns the number of rows.
func (d Dataset[T]) Count() (int64, error) {
	counts := accumulate(d, func() int64 { return 0 }, func(n int64, _ T) int64 { return n + 1 })
	counts.n.Rowwise = true
	return counts.merge(sum)
}

// Sum adds up the rows in their own type, so integers stay exact until they overflow.
func Sum[T Number](d Dataset[T]) (T, error) {
	sums := d.foldWithin(func() T { return 0 }, sum)
	sums.n.Rowwise = true
	return sums.merge(sum)
}

func sum[T Number](a, b T) T { return a + b }

// TakeOrdered returns the n rows with the least keys, in order. Of equals, the
// earlier rows come first.
func TakeOrdered[T, K any](d Dataset[T], n int, key func(T) K) ([]T, error) {
	return least(d, n, graph.OrderBy(key, false)).Collect()
}

// Top returns the n rows with the greatest keys, greatest first. Of equals, the
// earlier rows come first.
func Top[T, K any](d Dataset[T], n int, key func(T) K) ([]T, error) {
	return least(d, n, graph.OrderBy(key, true)).Collect()
}

// MinBy returns the first of the rows with the least key, or [ErrEmpty].
func MinBy[T, K any](d Dataset[T], key func(T) K) (T, error) { return only(TakeOrdered(d, 1, key)) }

// MaxBy returns the first of the rows with the greatest key, or [ErrEmpty].
func MaxBy[T, K any](d Dataset[T], key func(T) K) (T, error) { return only(Top(d, 1, key)) }

// least returns, in one partition, the first n rows that a sort would give.
func least[T any](d Dataset[T], n int, order *graph.Order[T]) Dataset[T] {
	o := options{}.with("n", n)
	o.require(n >= 0, "cannot take %d rows", n)
	d = made(d.c, graph.Least(d.node(), o.label(), n, order), o)
	for d.n.Partitions > 1 {
		d.n = graph.Least(d.fewer(), o.label(), n, order)
	}
	return d
}

// CollectMap returns the pairs as a map. Of equal keys, the last row's value stays.
func CollectMap[K comparable, V any](d Dataset[Pair[K, V]]) (map[K]V, error) {
	pairs, err := d.Collect()
	if err != nil {
		return nil, err
	}
	m := make(map[K]V, len(pairs))
	for _, p := range pairs {
		m[p.Key] = p.Value
	}
	return m, nil
}

// CountByValue returns how often each different row occurs.
func CountByValue[T comparable](d Dataset[T]) (map[T]int64, error) {
	return CollectMap(ReduceByKey(Map(d, func(row T) Pair[T, int64] { return KV(row, int64(1)) }), sum))
}

// CountByKey returns how many rows each key has.
func CountByKey[K comparable, V any](d Dataset[Pair[K, V]]) (map[K]int64, error) {
	return CollectMap(ReduceByKey(MapValues(d, func(V) int64 { return 1 }), sum))
}

// Lookup returns the values of one key, in the order of the rows. Of a dataset
// that is partitioned by hash, it reads only the key's partition.
func Lookup[K comparable, V any](d Dataset[Pair[K, V]], key K) ([]V, error) {
	layout := d.node().Layout
	if keys, err := codec.KeyFor[K](); err == nil && layout.Scheme == graph.Hashed && layout.Unless == nil {
		home := []int{shuffle.Partition(shuffle.NewKeyEncoder(keys).Encode(key), layout.Partitions)}
		d.n = graph.Gather(d.n, graph.Label{}, 1, false, func(int) []int { return home })
	}
	parent, found := narrow[V](d, options{})
	keys := graph.KeyCodecOf[K](found.n.Operator)
	found.n.Compute = func(t *graph.Task, p int, emit func(V)) {
		encoder := shuffle.NewKeyEncoder(keys)
		wanted := slices.Clone(encoder.Encode(key))
		parent.Each(t, p, func(row Pair[K, V]) {
			if slices.Equal(encoder.Encode(row.Key), wanted) {
				emit(row.Value)
			}
		})
	}
	return found.Collect()
}
