package graph

import (
	"cmp"
	"fmt"
	"math"
	"reflect"

	"github.com/gamelan-dataflow/gamelan/internal/codec"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// Pair is the shape of a keyed row. The offered type has these fields and no
// others, so a row converts to and from it for nothing.
type Pair[K, V any] = struct {
	Key   K
	Value V
}

// Keyed is any type of keyed row.
type Keyed[K, V any] interface{ ~Pair[K, V] }

// exchange is a shuffle by key. It delivers the values V of one partition's
// keys to its consumer: from blocks or, where the planner finds that the keys
// are in place already, straight from the parent.
type exchange[K, V any] struct {
	*Operator
	keys   *codec.Key[K]
	values *codec.Codec[V]

	// source pushes a partition of the parent.
	source func(t *Task, partition int, emit func(K, V))
	// place, if set, picks a key's partition in place of its hash.
	place func(K) int
}

func newExchange[P Keyed[K, V], K, V any](parent *Node[P], to Layout) *exchange[K, V] {
	x := describeExchange[K, V](parent.Operator, to)
	x.Write = x.write
	x.source = func(t *Task, partition int, emit func(K, V)) {
		rows := t.Rows(parent.Operator)
		parent.Feed(t, partition, func(row P) {
			*rows++
			t.Poll()
			emit(Pair[K, V](row).Key, Pair[K, V](row).Value)
		})
	}
	return x
}

func describeExchange[K, V any](parent *Operator, to Layout) *exchange[K, V] {
	op := addShuffle(Edge{From: parent}, reflect.TypeFor[V](), to.Partitions)
	op.Exchange, op.Pooled, op.Rowwise = &Route{To: to}, true, true
	return &exchange[K, V]{Operator: op, keys: KeyCodecOf[K](op), values: codecOf[V](op)}
}

// addShuffle adds an operator that stores its parent's rows in segments. The
// caller sets Write.
func addShuffle(edge Edge, rows reflect.Type, segments int, others ...Edge) *Operator {
	op := Label{Params: fmt.Sprint(segments, " partitions")}.Describe(0, append([]Edge{edge}, others...)...)
	op.Life, op.Type = Shuffled, rows.String()
	edge.From.Graph.add(&op)
	return &op
}

// edge is the consumer's edge to the exchange.
func (x *exchange[K, V]) edge() Edge { return Edge{From: x.Operator, All: true} }

func (x *exchange[K, V]) write(t *Task, partition int, w *shuffle.Writer) {
	n := x.Exchange.To.Partitions
	keys, values := shuffle.NewKeyEncoder(x.keys), newEncoder(t, x.Operator, x.values)
	x.source(t, partition, func(key K, value V) {
		canonical := keys.Encode(key)
		var to int
		if x.place == nil {
			to = shuffle.Partition(canonical, n)
		} else if to = x.place(key); to < 0 || to >= n {
			t.Fail(x.Operator, fmt.Errorf("the partitioner put key %v in partition %d, outside 0 to %d", key, to, n-1))
		}
		w.AddRecord(to, canonical, values.encode(value))
	})
}

// broadcast reports whether every task reads all of the exchange.
func (x *exchange[K, V]) broadcast(t *Task) bool {
	return t.stored(x.Operator) && t.input(x.Operator).Broadcast
}

func (x *exchange[K, V]) read(t *Task, partition int) Frames {
	if x.broadcast(t) {
		return t.Blocks.Read(t.ctx, t.blocks(x.Operator), 0, shuffle.AllSegments)
	}
	return t.readAll(x.Operator, partition)
}

// records pushes a partition's keys and values, both encoded.
func (x *exchange[K, V]) records(t *Task, partition int, emit func(key, value []byte)) {
	if t.stored(x.Operator) {
		t.eachRecord(x.Operator, x.read(t, partition), emit)
		return
	}
	values := newEncoder(t, x.Operator, x.values)
	x.decoded(t, partition, func(key []byte, value V) { emit(key, values.encode(value)) })
}

// decoded pushes a partition's canonical keys and its values.
func (x *exchange[K, V]) decoded(t *Task, partition int, emit func(key []byte, value V)) {
	if t.stored(x.Operator) {
		values := newDecoder(t, x.Operator, x.values)
		t.eachRecord(x.Operator, x.read(t, partition), func(key, value []byte) { emit(key, values.decode(value)) })
		return
	}
	keys := shuffle.NewKeyEncoder(x.keys)
	x.source(t, partition, func(key K, value V) { emit(keys.Encode(key), value) })
}

// pairs pushes a partition's keys, also in canonical form, and its values. A key
// such as -0 comes out as a shuffle would leave it, whether or not there is one.
func (x *exchange[K, V]) pairs(t *Task, partition int, emit func(canonical []byte, key K, value V)) {
	if t.stored(x.Operator) || !x.keys.Lossless() {
		keys := newKeyDecoder(t, x.Operator, x.keys)
		x.decoded(t, partition, func(key []byte, value V) { emit(key, keys.decode(key), value) })
		return
	}
	keys := shuffle.NewKeyEncoder(x.keys)
	x.source(t, partition, func(key K, value V) { emit(keys.Encode(key), key, value) })
}

// sort reads a partition into a sorter, and returns its groups.
func (x *exchange[K, V]) sort(t *Task, partition int, sorter *shuffle.Sorter) *shuffle.Groups {
	x.records(t, partition, sorter.Add)
	return shuffle.ReadGroups(t.sorted(x.Operator, sorter), nil)
}

// ShufflePartitions is how many partitions follow a shuffle of n by default.
// Past 64 it grows ever more slowly, since a shuffle has a segment for each pair.
func ShufflePartitions(n int) int {
	return min(n, int(8*math.Sqrt(float64(n))), 4096)
}

// layoutFor picks where an operator on one dataset wants its keys: where they
// are already, if that is known and agrees with the partitions asked for.
func layoutFor(parent *Operator, partitions int) Layout {
	if have := parent.Layout; have.Scheme != 0 && (partitions == 0 || partitions == have.Partitions) {
		return Layout{Scheme: have.Scheme, Partitions: have.Partitions}
	}
	return Layout{Scheme: Hashed, Partitions: cmp.Or(partitions, ShufflePartitions(parent.Partitions))}
}

// PartitionBy moves each row to its key's partition in the layout. With no
// function to place keys, the layout's scheme is Hashed.
func PartitionBy[P Keyed[K, V], K, V any](parent *Node[P], label Label, to Layout, place func(K) int) *Node[P] {
	x := newExchange(parent, to)
	x.place = place
	n := New[P](parent.Graph, label.Describe(to.Partitions, x.edge()))
	n.Layout = to
	n.Compute = func(t *Task, partition int, emit func(P)) {
		x.pairs(t, partition, func(_ []byte, key K, value V) { emit(P{key, value}) })
	}
	return n
}
