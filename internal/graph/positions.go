package graph

import (
	"fmt"
	"iter"
	"reflect"
	"slices"

	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// Repartition deals rows out to n partitions in turn.
func Repartition[T any](parent *Node[T], label Label, n int) *Node[T] {
	dealt := addShuffle(Edge{From: parent.Operator, Positional: true}, reflect.TypeFor[T](), n)
	dealt.Pooled = true
	dealt.Write = func(t *Task, partition int, w *shuffle.Writer) {
		enc := newEncoder(t, dealt, parent.Codec)
		// Tasks start at evenly spaced places, so that short partitions spread too.
		next := (partition*max(1, n/dealt.Partitions) + partition/n) % n
		parent.Each(t, partition, func(row T) {
			w.Add(next, enc.encode(row))
			if next++; next == n {
				next = 0
			}
		})
	}
	node := New[T](parent.Graph, label.Describe(n, Edge{From: dealt, All: true}))
	node.Compute = func(t *Task, partition int, emit func(T)) { node.decode(t, t.readAll(dealt, partition), emit) }
	return node
}

// Split stores each row in the branch that its partition's router picks, and
// returns one node for each branch. A row is routed once, however many actions
// use them. positional says that its branch depends on its place.
func Split[T any](parent *Node[T], labels []Label, positional bool, router func(partition int) func(T) (int, error)) []*Node[T] {
	routed := addShuffle(Edge{From: parent.Operator, Positional: positional}, reflect.TypeFor[T](), len(labels))
	routed.Write = func(t *Task, partition int, w *shuffle.Writer) {
		enc, route := newEncoder(t, routed, parent.Codec), router(partition)
		parent.Each(t, partition, func(row T) {
			branch, err := route(row)
			t.Check(routed, err)
			w.Add(branch, enc.encode(row))
		})
	}
	branches := make([]*Node[T], len(labels))
	for i, label := range labels {
		n := Narrow[T](routed, label)
		n.Layout, n.Cheap, n.Estimate = parent.Layout, true, parent.Estimate/int64(len(labels))
		n.Compute = func(t *Task, partition int, emit func(T)) { n.decode(t, t.readBlock(routed, partition, i), emit) }
		branches[i] = n
	}
	return branches
}

// Union has the partitions of each parent in turn.
func Union[T any](parents []*Node[T], label Label) *Node[T] {
	starts, edges := make([]int, len(parents)+1), make([]Edge, len(parents))
	var estimate int64
	for i, parent := range parents {
		starts[i+1] = starts[i] + parent.Partitions
		estimate += parent.Estimate
		edges[i] = Edge{From: parent.Operator, Pick: func(partition int) []int {
			if partition < starts[i] || partition >= starts[i+1] {
				return nil
			}
			return []int{partition - starts[i]}
		}}
	}
	n := New[T](parents[0].Graph, label.Describe(starts[len(parents)], edges...))
	n.Estimate = min(estimate, maxEstimate)
	n.Compute = func(t *Task, partition int, emit func(T)) {
		next, _ := slices.BinarySearch(starts, partition+1)
		parents[next-1].Each(t, partition-starts[next-1], emit)
	}
	return n
}

// maxEstimate keeps sums of estimates from overflowing.
const maxEstimate = 1 << 50

// Gather makes each of n partitions from those of the parent that pick lists,
// in that order. If stored is set, the parent's are computed as tasks of
// their own.
func Gather[T any](parent *Node[T], label Label, n int, stored bool, pick func(partition int) []int) *Node[T] {
	node := New[T](parent.Graph, label.Describe(n, Edge{From: parent.Operator, Pick: pick, Stored: stored}))
	node.Compute = func(t *Task, partition int, emit func(T)) {
		for _, from := range pick(partition) {
			parent.Each(t, from, emit)
		}
	}
	return node
}

// Coalesce joins neighbouring partitions into n, which is no more than there are.
func Coalesce[T any](parent *Node[T], label Label, n int, stored bool) *Node[T] {
	return Gather(parent, label, n, stored, neighbours(parent.Partitions, n))
}

// neighbours shares some partitions out among n, in order.
func neighbours(partitions, n int) func(partition int) []int {
	return func(partition int) (from []int) {
		for p := partition * partitions / n; p < (partition+1)*partitions/n; p++ {
			from = append(from, p)
		}
		return from
	}
}

// Number gives each row to fn with its position among all rows.
func Number[T, U any](parent *Node[T], label Label, fn func(row T, position int64) U) *Node[U] {
	n := New[U](parent.Graph, label.Describe(0, Edge{From: parent.Operator, All: true, Positional: true}))
	n.Compute = func(t *Task, partition int, emit func(U)) {
		position := t.rowsBefore(parent.Operator, partition)
		parent.Each(t, partition, func(row T) {
			emit(fn(row, position))
			position++
		})
	}
	return n
}

// Rows returns a partition's rows as a sequence that can be ranged over once.
func (n *Node[T]) Rows(t *Task, consumer *Operator, partition int) iter.Seq[T] {
	ranged := false
	return func(yield func(T) bool) {
		if ranged {
			t.Fail(consumer, ErrRangedTwice)
		}
		ranged = true
		n.Until(t, partition, yield)
	}
}

// ZipPartitions adds a node each of whose partitions comes from its namesakes
// in two parents. The caller sets Compute.
func ZipPartitions[U any](left, right *Operator, label Label) *Node[U] {
	n := New[U](left.Graph, label.Describe(0, Edge{From: left, Positional: true}, Edge{From: right, Positional: true}))
	n.Estimate, n.Interleaves = min(left.Estimate+right.Estimate, maxEstimate), true
	if left.Partitions != right.Partitions {
		n.Refuse(fmt.Errorf("the datasets have %d and %d partitions, and must have the same number", left.Partitions, right.Partitions))
	}
	return n
}

// Cartesian gives fn every pair of a left and a right row.
func Cartesian[L, R, U any](left *Node[L], right *Node[R], label Label, fn func(L, R) U) *Node[U] {
	across := right.Partitions
	n := New[U](left.Graph, label.Describe(left.Partitions*across,
		Edge{From: left.Operator, Stored: across > 1, Pick: func(p int) []int { return []int{p / across} }},
		Edge{From: right.Operator, Stored: left.Partitions > 1, Pick: func(p int) []int { return []int{p % across} }}))
	n.Holds = 1
	n.Estimate = int64(min(float64(left.Estimate)*float64(right.Estimate)/8, maxEstimate))
	n.Compute = func(t *Task, partition int, emit func(U)) {
		spool, enc := t.Scratch.Spool(t.Scratch.Memory()/2), newEncoder(t, n.Operator, right.Codec)
		right.Each(t, partition%across, func(row R) { spool.Add(enc.encode(row)) })
		rights := newDecoder(t, n.Operator, right.Codec)
		left.Each(t, partition/across, func(l L) {
			t.CheckIO(n.Operator, spool.Each(func(r []byte) { emit(fn(l, rights.decode(r))) }))
		})
		spool.Reset()
	}
	return n
}

// Limit keeps the first n rows of each partition, and computes no more.
func Limit[T any](parent *Node[T], label Label, n int64) *Node[T] {
	node := Narrow[T](parent.Operator, label)
	node.Stops = true
	node.Compute = func(t *Task, partition int, emit func(T)) {
		left := n
		if left > 0 {
			parent.Until(t, partition, func(row T) bool {
				emit(row)
				left--
				return left > 0
			})
		}
	}
	return node
}
