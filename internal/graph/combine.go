package graph

import "github.com/gamelan-dataflow/gamelan/shuffle"

// Fold says how a key's values V become one accumulator A. Each function may
// keep or change its arguments.
type Fold[V, A any] struct {
	First func(V) A
	Add   func(A, V) A
	Merge func(A, A) A
}

// combine is a fold by key: within each task before the shuffle, and across
// tasks after it.
type combine[P Keyed[K, V], K, V, A any] struct {
	parent  *Node[P]
	x       *exchange[K, A]
	values  shuffle.Fold[V, A] // over the parent's values
	partial shuffle.Fold[A, A] // over what the shuffle delivers
}

// Combine folds the values of each key.
func Combine[Q Keyed[K, A], P Keyed[K, V], K, V, A any](parent *Node[P], label Label, partitions int, fold Fold[V, A]) *Node[Q] {
	to := layoutFor(parent.Operator, partitions)
	x := describeExchange[K, A](parent.Operator, to)
	slots := new(shuffle.Slots[A])
	c := &combine[P, K, V, A]{
		parent:  parent,
		x:       x,
		values:  shuffle.Fold[V, A]{First: fold.First, Add: fold.Add, Values: codecOf[V](x.Operator), Accumulators: x.values, Slots: slots},
		partial: shuffle.Fold[A, A]{First: func(acc A) A { return acc }, Add: fold.Merge, Values: x.values, Accumulators: x.values, Slots: slots},
	}
	x.Write, x.Holds = c.write, 1

	n := New[Q](parent.Graph, label.Describe(to.Partitions, x.edge()))
	n.Layout, n.Holds, n.Estimate = to, 1, parent.Estimate/2
	n.Merges, n.Sifts = partitions == 0, true
	n.Compute = func(t *Task, partition int, emit func(Q)) {
		keys := newKeyDecoder(t, n.Operator, x.keys)
		result := func(key []byte, acc *A) { emit(Q{keys.decode(key), *acc}) }
		if t.stored(x.Operator) {
			finish(t, x, c.partial, fold.Merge, seed(n.Operator, partition), result, func(table *shuffle.Combiner[A, A]) {
				x.decoded(t, partition, table.Add)
			})
		} else {
			finish(t, x, c.values, fold.Merge, seed(n.Operator, partition), result, func(table *shuffle.Combiner[V, A]) {
				c.fill(t, partition, table)
			})
		}
	}
	return n
}

// fill folds a partition of the parent into a table.
func (c *combine[P, K, V, A]) fill(t *Task, partition int, table *shuffle.Combiner[V, A]) {
	rows, keys := t.Rows(c.parent.Operator), shuffle.NewKeyEncoder(c.x.keys)
	c.parent.Feed(t, partition, func(row P) {
		*rows++
		t.Poll()
		table.Add(keys.Encode(Pair[K, V](row).Key), Pair[K, V](row).Value)
	})
}

// write is the side before the shuffle. A full table needs no spill there: it
// is emptied into the block, and the other side merges a key's several parts.
func (c *combine[P, K, V, A]) write(t *Task, partition int, w *shuffle.Writer) {
	n, accumulators := c.x.Exchange.To.Partitions, newEncoder(t, c.x.Operator, c.x.values)
	send := func(key []byte, acc *A) { w.AddRecord(shuffle.Partition(key, n), key, accumulators.encodeAt(acc)) }
	table := shuffle.NewCombiner(c.values, seed(c.x.Operator, partition), t.Scratch.Memory(), send)
	defer table.Close()
	c.fill(t, partition, table)
	table.Drain(send)
	t.Check(c.x.Operator, table.Err())
}

// finish folds what fill supplies down to one accumulator a key. What does not
// fit in the table is sorted, and merged in the order in which it overflowed.
func finish[K, V, A any](t *Task, x *exchange[K, A], fold shuffle.Fold[V, A], merge func(A, A) A, seed uint64,
	result func(key []byte, acc *A), fill func(*shuffle.Combiner[V, A]),
) {
	sorter, accumulators := t.Scratch.Sorter(t.Scratch.Memory()/4), newEncoder(t, x.Operator, x.values)
	defer sorter.Close()
	spill := func(key []byte, acc *A) { sorter.Add(key, accumulators.encodeAt(acc)) }
	table := shuffle.NewCombiner(fold, seed, t.Scratch.Memory()*3/4, spill)
	defer table.Close()
	fill(table)
	if table.Overflowed() {
		table.Drain(spill)
	} else {
		table.Drain(result)
	}
	t.Check(x.Operator, table.Err())
	if !table.Overflowed() {
		return
	}

	groups, parts := shuffle.ReadGroups(t.sorted(x.Operator, sorter), nil), newDecoder(t, x.Operator, x.values)
	acc := new(A)
	for key, ok := groups.NextGroup(); ok; key, ok = groups.NextGroup() {
		_, part, _ := groups.Next()
		*acc = parts.decode(part)
		for _, part, ok := groups.Next(); ok; _, part, ok = groups.Next() {
			*acc = merge(*acc, parts.decode(part))
		}
		t.CheckIO(x.Operator, groups.Err())
		result(key, acc)
	}
	t.CheckIO(x.Operator, groups.Err())
}
