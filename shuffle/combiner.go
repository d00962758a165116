package shuffle

import (
	"github.com/gamelan-dataflow/gamelan/internal/codec"
)

// Fold says how values of V are folded into an accumulator A, one a key. Both
// functions own their arguments: they may keep or change them.
type Fold[V, A any] struct {
	First func(V) A
	Add   func(A, V) A

	Values       *codec.Codec[V]
	Accumulators *codec.Codec[A]
	Slots        *Slots[A]
}

// Combiner folds values by key in a table of bounded size.
type Combiner[V, A any] struct {
	fold     Fold[V, A]
	memory   int64
	overflow func(key []byte, acc *A)

	table  table[A]
	batch  keyBatch
	values [BatchSize]V

	heap       int64 // what accumulators are thought to refer to
	unmeasured int   // values added since that was last measured
	drained    bool
	err        error
}

// NewCombiner returns an empty combiner. Whenever it outgrows memory, it
// passes all that it holds to overflow and starts afresh. Close it.
func NewCombiner[V, A any](fold Fold[V, A], seed uint64, memory int64, overflow func(key []byte, acc *A)) *Combiner[V, A] {
	return &Combiner[V, A]{fold: fold, memory: memory, overflow: overflow, table: newTable(fold.Slots, seed)}
}

// Add folds in a value under a canonical key.
func (c *Combiner[V, A]) Add(key []byte, value V) {
	c.values[c.batch.n%BatchSize] = value
	if c.batch.add(key); c.batch.n == BatchSize {
		c.flush()
		if c.full() {
			c.Drain(c.overflow)
			c.drained = true
		}
	}
}

func (c *Combiner[V, A]) flush() {
	b := &c.batch
	values := c.values[:b.n]
	if !c.fold.Values.Flat() {
		c.own(values)
	}
	c.table.lookUp(b, true)
	slots, first, add := c.table.slots, c.fold.First, c.fold.Add
	for i := range values {
		if acc := &slots[b.slots[i]].value; b.found[i] {
			*acc = add(*acc, values[i])
		} else {
			*acc = first(values[i])
		}
	}
	if !c.fold.Accumulators.Flat() {
		for i := range values {
			if !b.found[i] {
				c.heap += int64(c.fold.Accumulators.HeapSize(&slots[b.slots[i]].value))
			}
		}
		c.unmeasured += len(values)
	}
	b.reset()
}

// own copies values, which are rows that others may still read and that may
// point into a large block. A function may return either argument, so every
// value is copied and not just a key's first.
func (c *Combiner[V, A]) own(values []V) {
	for i := range values {
		if err := c.fold.Values.Clone(&values[i]); err != nil && c.err == nil {
			c.err = err
		}
		if !c.fold.Accumulators.Flat() {
			c.heap += int64(c.fold.Values.HeapSize(&values[i]))
		}
	}
}

// full reports whether the table must be drained. Accumulators grow out of
// sight, so they are measured whenever they could have filled the memory.
func (c *Combiner[V, A]) full() bool {
	const growthPerValue = 32
	room := c.memory - c.table.size()
	if room < 0 {
		return true
	}
	if c.heap+int64(c.unmeasured)*growthPerValue <= room {
		return false
	}
	c.heap, c.unmeasured = 0, 0
	c.table.each(func(_ []byte, acc *A) { c.heap += int64(c.fold.Accumulators.HeapSize(acc)) })
	// Slices and maps hold spare room, and measuring again soon would be dear.
	return 2*c.heap > room || room < c.memory/8
}

// Overflowed reports whether anything has gone to overflow.
func (c *Combiner[V, A]) Overflowed() bool { return c.drained }

// Drain passes every key and accumulator to fn, and empties the table.
func (c *Combiner[V, A]) Drain(fn func(key []byte, acc *A)) {
	c.flush()
	c.table.each(fn)
	c.table.empty()
	c.heap, c.unmeasured = 0, 0
}

// Err returns the first error in copying a value.
func (c *Combiner[V, A]) Err() error { return c.err }

// Close gives up the table.
func (c *Combiner[V, A]) Close() { c.table.release() }
