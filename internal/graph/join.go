package graph

import (
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// JoinKind says which rows a join gives.
type JoinKind struct {
	Matched     bool // each pair of rows with equal keys
	LoneLeft    bool // each left row that has no match
	LoneRight   bool // each right row that has no match
	FirstOfEach bool // a left row with its first match only
}

// Join joins two datasets by key. row makes a result, and is given nil for a
// side that has no match; it must not keep the pointers.
func Join[P Keyed[K, L], Q Keyed[K, R], K, L, R, U any](left *Node[P], right *Node[Q], label Label, partitions int,
	kind JoinKind, row func(key K, left *L, right *R) U,
) *Node[U] {
	if kind.FirstOfEach || 2*left.Estimate >= right.Estimate {
		return newJoin(left, right, label, partitions, kind, row)
	}
	kind.LoneLeft, kind.LoneRight = kind.LoneRight, kind.LoneLeft
	return newJoin(right, left, label, partitions, kind, func(key K, r *R, l *L) U { return row(key, l, r) })
}

// join indexes its build side, which kind calls the right, and streams the
// other past it. If the index does not fit, it sorts and merges both.
type join[K, S, B, U any] struct {
	op     *Operator
	kind   JoinKind
	stream *exchange[K, S]
	build  *exchange[K, B]
	row    func(K, *S, *B) U
}

// indexSlotCost is about what a key's slot, with its share of empty ones, and
// a row's link take in an index.
const indexSlotCost = 64

func newJoin[P Keyed[K, S], Q Keyed[K, B], K, S, B, U any](stream *Node[P], build *Node[Q], label Label, partitions int,
	kind JoinKind, row func(K, *S, *B) U,
) *Node[U] {
	to := sharedLayout(stream.Operator, build.Operator, partitions)
	j := &join[K, S, B, U]{kind: kind, row: row, build: newExchange(build, to), stream: newExchange(stream, to)}
	// The build side comes first, so that its size is known before the other moves.
	n := New[U](stream.Graph, label.Describe(to.Partitions, j.build.edge(), j.stream.edge()))
	n.Layout, n.Holds, n.Estimate = to, 1, max(stream.Estimate, build.Estimate)
	n.Merges = partitions == 0
	n.Joins(Sides{
		Build: Side{j.build.Operator, !kind.LoneLeft}, Stream: Side{j.stream.Operator, !kind.LoneRight},
		Segments: to.Partitions, Swaps: !kind.FirstOfEach,
	})
	free := partitions == 0 && to.Scheme == Hashed
	if free && to.Partitions == stream.Partitions && !kind.LoneRight {
		n.Layout.Unless = j.allowBroadcast()
	}
	j.op = n.Operator
	mirror := &join[K, B, S, U]{
		op: j.op, kind: JoinKind{Matched: kind.Matched, LoneLeft: kind.LoneRight, LoneRight: kind.LoneLeft},
		stream: j.build, build: j.stream, row: func(key K, b *B, s *S) U { return row(key, s, b) },
	}
	// The build side's tasks would do all the work, so there must be enough of them.
	if free && !kind.LoneLeft && !kind.FirstOfEach && 4*build.Partitions >= min(to.Partitions, 64) {
		n.Layout.Unless = mirror.allowBroadcast()
		j.stream.Exchange.Reserve, j.build.Exchange.Spread = true, neighbours(build.Partitions, to.Partitions)
	}
	n.Compute = func(t *Task, partition int, emit func(U)) {
		if j.stream.broadcast(t) || t.Indexed(j.stream.Operator) {
			mirror.compute(t, partition, emit)
		} else {
			j.compute(t, partition, emit)
		}
	}
	return n
}

// allowBroadcast lets the planner broadcast the build side's exchange, and returns that.
func (j *join[K, S, B, U]) allowBroadcast() *Operator {
	j.build.Exchange.Stream = j.stream.Operator
	j.build.Exchange.RowCost = indexSlotCost + int64(reflect.TypeFor[B]().Size())
	return j.build.Operator
}

func (j *join[K, S, B, U]) compute(t *Task, partition int, emit func(U)) {
	if j.build.broadcast(t) {
		streamed := []int{partition}
		if spread := j.stream.Exchange.Spread; spread != nil {
			streamed = spread(partition)
		}
		for _, p := range streamed {
			j.probe(t, p, j.sharedIndex(t), emit)
		}
		return
	}
	sorter := t.Scratch.Sorter(t.Scratch.Memory() * 3 / 8)
	defer sorter.Close()
	if index := j.index(t, partition, sorter); index != nil {
		defer index.Close()
		j.probe(t, partition, index, emit)
	} else {
		j.merge(t, partition, shuffle.ReadGroups(t.sorted(j.op, sorter), nil), emit)
	}
}

// index reads the build side into an index. If that outgrows its memory and
// there is a sorter, every row goes to the sorter, and there is no index.
func (j *join[K, S, B, U]) index(t *Task, partition int, sorter *shuffle.Sorter) *shuffle.Index[B] {
	index := shuffle.NewIndex[B](seed(j.op, partition))
	values, enc := newDecoder(t, j.op, j.build.values), newEncoder(t, j.op, j.build.values)
	flat := j.build.values.Flat()
	var heap int64
	// Rows are decoded even where they were not shuffled: that makes them the
	// index's own, so that they pin no block.
	j.build.records(t, partition, func(key, value []byte) {
		if index == nil {
			sorter.Add(key, value)
			return
		}
		index.Add(key, values.decode(value))
		if !flat {
			heap += int64(j.build.values.HeapSize(&values.value))
		}
		if sorter == nil || index.Size()+heap <= t.Scratch.Memory()*3/4 {
			return
		}
		index.Seal()
		index.Each(func(key []byte, m shuffle.Match) {
			for m != 0 {
				var value *B
				value, m = index.Row(m)
				sorter.Add(key, enc.encodeAt(value))
			}
		})
		index.Close()
		index = nil
	})
	if index != nil {
		index.Seal()
	}
	return index
}

// sharedIndex returns the index of a broadcast side, built once a process.
func (j *join[K, S, B, U]) sharedIndex(t *Task) *shuffle.Index[B] {
	type shared struct {
		sync.Mutex
		index *shuffle.Index[B]
	}
	var key strings.Builder
	for _, b := range t.blocks(j.build.Operator) {
		fmt.Fprintln(&key, b.ID)
	}
	found, _ := t.Shared.LoadOrStore(key.String(), &shared{})
	s := found.(*shared)
	s.Lock()
	defer s.Unlock()
	if s.index == nil {
		s.index = j.index(t, 0, nil)
	}
	return s.index
}

func (j *join[K, S, B, U]) probe(t *Task, partition int, index *shuffle.Index[B], emit func(U)) {
	var met []bool
	if j.kind.LoneRight {
		met = make([]bool, index.Rows())
	}
	probe := shuffle.NewProbe(index, func(s *Pair[K, S], m shuffle.Match) {
		switch {
		case m == 0 && j.kind.LoneLeft:
			emit(j.row(s.Key, &s.Value, nil))
		case met != nil:
			met[m] = true
		}
		for m != 0 && j.kind.Matched {
			var b *B
			b, m = index.Row(m)
			t.Poll()
			if emit(j.row(s.Key, &s.Value, b)); j.kind.FirstOfEach {
				break
			}
		}
	})
	j.stream.pairs(t, partition, func(canonical []byte, key K, value S) { probe.Add(canonical, Pair[K, S]{key, value}) })
	probe.Flush()
	if met == nil {
		return
	}
	keys := newKeyDecoder(t, j.op, j.build.keys)
	index.Each(func(key []byte, m shuffle.Match) {
		if met[m] {
			return
		}
		for lone := keys.decode(key); m != 0; {
			var b *B
			b, m = index.Row(m)
			emit(j.row(lone, nil, b))
		}
	})
}

// merge joins by sorting. A key's build rows wait in a spool, so even one key
// need not fit in memory.
func (j *join[K, S, B, U]) merge(t *Task, partition int, builds *shuffle.Groups, emit func(U)) {
	sorter, spool := t.Scratch.Sorter(t.Scratch.Memory()*3/8), t.Scratch.Spool(t.Scratch.Memory()/8)
	defer sorter.Close()
	streams := j.stream.sort(t, partition, sorter)
	keys := newKeyDecoder(t, j.op, j.build.keys)
	ss, bs := newDecoder(t, j.op, j.stream.values), newDecoder(t, j.op, j.build.values)
	var key K
	pair := func(build []byte) {
		bs.decode(build)
		emit(j.row(key, &ss.value, &bs.value))
	}
	align(t, j.op, streams, builds, func(canonical []byte, inStream, inBuild bool) {
		key = keys.decode(canonical)
		switch {
		case inStream && inBuild && j.kind.Matched:
			spool.Reset()
			for _, b, ok := builds.Next(); ok; _, b, ok = builds.Next() {
				if spool.Add(b); j.kind.FirstOfEach {
					break
				}
			}
			for _, s, ok := streams.Next(); ok; _, s, ok = streams.Next() {
				ss.decode(s)
				t.CheckIO(j.op, spool.Each(pair))
			}
		case !inBuild && j.kind.LoneLeft:
			for _, s, ok := streams.Next(); ok; _, s, ok = streams.Next() {
				ss.decode(s)
				emit(j.row(key, &ss.value, nil))
			}
		case !inStream && j.kind.LoneRight:
			for _, b, ok := builds.Next(); ok; _, b, ok = builds.Next() {
				bs.decode(b)
				emit(j.row(key, nil, &bs.value))
			}
		}
	})
}
