package graph

import (
	"errors"

	"github.com/zeebo/xxh3"
)

// watched is how many of an operator's latest rows an audit keeps an eye on, and
// watchedBatches how many of its batches.
const watched, watchedBatches = 4096, 4

var errRowChanged = errors.New("a row was changed after it was emitted; rows are read-only, " +
	"so copy a slice, map or pointer's target before changing or reusing it")

// watch catches a row that changes after it was emitted, whether its producer
// reuses it or a consumer writes to it.
type watch[T any] struct {
	enc  *encoder[T]
	next func(T)
	rows []watchedRow[T]
	most int
	seen int
}

type watchedRow[T any] struct {
	row T
	sum uint64
}

func watchRows[T any](t *Task, n *Node[T], next func(T)) *watch[T] {
	w := &watch[T]{enc: newEncoder(t, n.Operator, n.Codec), next: next, most: watched}
	if n.Batched {
		w.most = watchedBatches
	}
	return w
}

func (w *watch[T]) emit(row T) {
	latest := watchedRow[T]{row, xxh3.Hash(w.enc.encode(row))}
	if len(w.rows) < w.most {
		w.rows = append(w.rows, latest)
	} else {
		w.verify(w.rows[w.seen%w.most])
		w.rows[w.seen%w.most] = latest
	}
	w.seen++
	w.next(row)
}

func (w *watch[T]) verify(r watchedRow[T]) {
	if xxh3.Hash(w.enc.encode(r.row)) != r.sum {
		w.enc.t.Fail(w.enc.op, errRowChanged)
	}
}

func (w *watch[T]) verifyAll() {
	for _, r := range w.rows {
		w.verify(r)
	}
}
