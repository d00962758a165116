package rdd

import (
	"iter"

	"github.com/gamelan-dataflow/gamelan/internal/graph"
)

// Map returns fn of each row.
func Map[T, U any](d Dataset[T], fn func(T) U, opts ...Option) Dataset[U] {
	parent, out := narrow[U](d, optionsOf(opts))
	out.n.Rowwise = true
	out.n.Compute = func(t *graph.Task, p int, emit func(U)) {
		rows := t.Rows(parent.Operator)
		parent.Feed(t, p, func(row T) {
			*rows++
			emit(fn(row))
		})
	}
	return out
}

// TryMap is like [Map], but the first error fails the action. [Trap] sets such
// rows aside instead.
func TryMap[T, U any](d Dataset[T], fn func(T) (U, error), opts ...Option) Dataset[U] {
	parent, out := narrow[U](d, optionsOf(opts))
	op := out.n.Operator
	out.n.Rowwise = true
	out.n.Compute = func(t *graph.Task, p int, emit func(U)) {
		rows := t.Rows(parent.Operator)
		parent.Feed(t, p, func(row T) {
			*rows++
			mapped, err := fn(row)
			t.Check(op, err)
			emit(mapped)
		})
	}
	return out
}

// FlatMap returns all that fn emits for each row. emit may be called only from
// fn's own goroutine, and only until fn returns.
func FlatMap[T, U any](d Dataset[T], fn func(row T, emit func(U)), opts ...Option) Dataset[U] {
	parent, out := narrow[U](d, optionsOf(opts))
	out.n.Rowwise = true
	out.n.Compute = func(t *graph.Task, p int, emit func(U)) {
		rows := t.Rows(parent.Operator)
		parent.Feed(t, p, func(row T) {
			*rows++
			fn(row, emit)
		})
	}
	return out
}

// MapPartitions calls fn once for each partition, and returns all that it
// emits. The rows stream past: fn may stop early, but may not range over them
// twice. rows and emit belong to fn's own goroutine.
func MapPartitions[T, U any](d Dataset[T], fn func(t *Task, rows iter.Seq[T], emit func(U)) error, opts ...Option) Dataset[U] {
	parent, out := narrow[U](d, optionsOf(opts))
	op := out.n.Operator
	out.n.Compute = func(t *graph.Task, p int, emit func(U)) {
		t.Check(op, fn(&Task{t, p}, parent.Rows(t, op, p), emit))
	}
	return out
}

// Filter returns the rows for which fn is true.
func (d Dataset[T]) Filter(fn func(T) bool, opts ...Option) Dataset[T] {
	parent, out := narrow[T](d, optionsOf(opts))
	out.n.Layout, out.n.Rowwise, out.n.Sifts = parent.Layout, true, true
	out.n.Compute = func(t *graph.Task, p int, emit func(T)) {
		rows := t.Rows(parent.Operator)
		parent.Feed(t, p, func(row T) {
			if *rows++; fn(row) {
				emit(row)
			}
		})
	}
	return out
}

// keysKept says that d has from's keys in from's partitions, if it was made
// from it without a shuffle.
func keysKept[T any](d Dataset[T], from *graph.Operator) Dataset[T] {
	if d.n.Edges[0].From == from {
		d.n.Layout = from.Layout
	}
	return d
}
