package graph

import (
	"bytes"
	"cmp"
	"errors"
	"iter"

	"github.com/gamelan-dataflow/gamelan/internal/codec"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// ErrRangedTwice is the error of ranging over a task's rows a second time.
var ErrRangedTwice = errors.New("the rows stream past once, and cannot be ranged over again; " +
	"collect them into a slice to go over them twice")

// groupValues streams the values of one group after another.
type groupValues[V any] struct {
	groups *shuffle.Groups
	values *decoder[V]
	ranged bool
}

func (g *groupValues[V]) all(yield func(V) bool) {
	t, op := g.values.t, g.values.op
	if g.ranged {
		t.Fail(op, ErrRangedTwice)
	}
	g.ranged = true
	for _, value, ok := g.groups.Next(); ok; _, value, ok = g.groups.Next() {
		if !yield(g.values.decode(value)) {
			return
		}
	}
	t.CheckIO(op, g.groups.Err())
}

func none[V any](func(V) bool) {}

// Groups calls fn once for each key, with its values in the order of the
// parent's rows or else, if order is not nil, in that.
func Groups[P Keyed[K, V], K, V, U any](parent *Node[P], label Label, partitions int, order *Order[V],
	fn func(key K, values iter.Seq[V], emit func(U)),
) (*Node[U], Layout) {
	to := layoutFor(parent.Operator, partitions)
	x := newExchange(parent, to)
	n := New[U](parent.Graph, label.Describe(to.Partitions, x.edge()))
	n.Holds, n.Merges = 1, partitions == 0
	if order != nil {
		n.Refuse(order.err)
	}
	n.Compute = func(t *Task, partition int, emit func(U)) {
		sorter := t.Scratch.Sorter(t.Scratch.Memory())
		defer sorter.Close()
		g := &groupValues[V]{values: newDecoder(t, n.Operator, x.values)}
		if order == nil {
			g.groups = x.sort(t, partition, sorter)
		} else {
			g.groups = sortWithin(t, x, partition, sorter, order)
		}
		keys, all := newKeyDecoder(t, n.Operator, x.keys), g.all
		var plain []byte
		for key, ok := g.groups.NextGroup(); ok; key, ok = g.groups.NextGroup() {
			if order != nil {
				plain, _ = codec.CutDelimited(plain[:0], key)
				key = plain
			}
			g.ranged = false
			fn(keys.decode(key), all, emit)
		}
		t.CheckIO(n.Operator, g.groups.Err())
	}
	return n, to
}

// sortWithin sorts a partition by key and then by order. The groups' keys are
// delimited.
func sortWithin[K, V any](t *Task, x *exchange[K, V], partition int, sorter *shuffle.Sorter, order *Order[V]) *shuffle.Groups {
	values, rank := newDecoder(t, x.Operator, x.values), order.ranker()
	var both []byte
	x.records(t, partition, func(key, value []byte) {
		both = append(codec.AppendDelimited(both[:0], key), rank(values.decode(value))...)
		sorter.Add(both, value)
	})
	return shuffle.ReadGroups(t.sorted(x.Operator, sorter), func(key []byte) []byte {
		var rest []byte
		both, rest = codec.CutDelimited(both[:0], key)
		return key[:len(key)-len(rest)]
	})
}

// sharedLayout picks where an operator on two datasets wants their keys: where
// both have them, or else where the larger has them by hash. The first counts as
// the larger unless the second looks twice its size.
func sharedLayout(larger, smaller *Operator, partitions int) Layout {
	if smaller.Estimate > 2*larger.Estimate {
		larger, smaller = smaller, larger
	}
	have := larger.Layout
	if have.Matches(smaller.Layout) && cmp.Or(partitions, have.Partitions) == have.Partitions {
		return Layout{Scheme: have.Scheme, Partitions: have.Partitions}
	}
	if partitions == 0 {
		partitions = larger.Partitions
		if have.Scheme != Hashed && smaller.Layout.Scheme == Hashed {
			partitions = max(partitions, smaller.Partitions)
		}
	}
	return Layout{Scheme: Hashed, Partitions: partitions}
}

// CoGroups calls fn once for each key of either parent, with its values in each.
func CoGroups[P Keyed[K, L], Q Keyed[K, R], K, L, R, U any](left *Node[P], right *Node[Q], label Label, partitions int,
	fn func(key K, left iter.Seq[L], right iter.Seq[R], emit func(U)),
) (*Node[U], Layout) {
	to := sharedLayout(left.Operator, right.Operator, partitions)
	lx, rx := newExchange(left, to), newExchange(right, to)
	n := New[U](left.Graph, label.Describe(to.Partitions, lx.edge(), rx.edge()))
	n.Holds, n.Estimate, n.Merges = 1, max(left.Estimate, right.Estimate), partitions == 0
	n.Compute = func(t *Task, partition int, emit func(U)) {
		lSorter, rSorter := t.Scratch.Sorter(t.Scratch.Memory()/2), t.Scratch.Sorter(t.Scratch.Memory()/2)
		defer lSorter.Close()
		defer rSorter.Close()
		l := &groupValues[L]{groups: lx.sort(t, partition, lSorter), values: newDecoder(t, n.Operator, lx.values)}
		r := &groupValues[R]{groups: rx.sort(t, partition, rSorter), values: newDecoder(t, n.Operator, rx.values)}
		keys, lAll, rAll := newKeyDecoder(t, n.Operator, lx.keys), l.all, r.all
		align(t, n.Operator, l.groups, r.groups, func(key []byte, inLeft, inRight bool) {
			ls, rs := lAll, rAll
			if !inLeft {
				ls = none
			}
			if !inRight {
				rs = none
			}
			l.ranged, r.ranged = false, false
			fn(keys.decode(key), ls, rs, emit)
		})
	}
	return n, to
}

// align steps through two sequences of groups together. When it calls fn, each
// side that has the key stands at that key's group.
func align(t *Task, op *Operator, left, right *shuffle.Groups, fn func(key []byte, inLeft, inRight bool)) {
	next := func(side *shuffle.Groups) ([]byte, bool) {
		key, ok := side.NextGroup()
		if !ok {
			t.CheckIO(op, side.Err())
		}
		return key, ok
	}
	lKey, lMore := next(left)
	rKey, rMore := next(right)
	for lMore || rMore {
		inLeft, inRight := lMore, rMore
		if lMore && rMore {
			order := bytes.Compare(lKey, rKey)
			inLeft, inRight = order <= 0, order >= 0
		}
		if inLeft {
			fn(lKey, true, inRight)
			lKey, lMore = next(left)
		} else {
			fn(rKey, false, true)
		}
		if inRight {
			rKey, rMore = next(right)
		}
	}
}
