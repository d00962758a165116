package stateops

import (
	"bytes"
	"errors"
	"iter"

	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/statestore"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// Slot is the state of one key, for a [Step] to change.
type Slot[S any] struct {
	Value S
	Live  bool
	Due   int64 // when the key is to be visited without rows, or statestore.Never
}

// Step visits a key that has rows in the batch, or that has fallen due; rows is
// then nil. It must leave a live slot due after the batch's clock.
type Step[K, V, S any] func(key K, rows iter.Seq[V], slot *Slot[S], emit func(S))

// Clock is the time that a batch moves a state from, and to.
type Clock struct{ From, To int64 }

// What the sorter holds for a key: a tag, and perhaps a row.
const (
	tick = iota
	row
)

const chunkSize = 64 << 10

var errMisplaced = errors.New("a row is not in its key's partition, so the state would lose it; this is a fault of the engine")

// Apply returns what a batch's rows do to a stored table.
func Apply[P graph.Keyed[K, V], K, V, S any](rows *graph.Node[P], name string, old Stored, clock Clock, step Step[K, V, S]) *graph.Node[Chunk] {
	label := graph.Label{Name: name}
	if rows.Partitions > 1 {
		to := graph.Layout{Scheme: graph.Hashed, Partitions: graph.ShufflePartitions(rows.Partitions)}
		if rows.Layout.Scheme == graph.Hashed {
			to.Partitions = rows.Partitions
		}
		rows = graph.PartitionBy[P, K, V](rows, graph.Label{}, to, nil)
	}
	n := graph.Narrow[Chunk](rows.Operator, label)
	n.Holds = 1
	reads(n.Operator, old.Table)
	keys, values, states := graph.KeyCodecOf[K](n.Operator), codecOf[V](n.Operator), codecOf[S](n.Operator)
	n.Compute = func(t *graph.Task, p int, emit func(Chunk)) {
		a := newApplier(t, n.Operator, old, p, clock, emit)
		defer a.close()
		var pair graph.Pair[K, V]
		var canonical, encoded []byte
		var err error
		rows.Each(t, p, func(r P) {
			pair = graph.Pair[K, V](r)
			canonical = keys.Append(canonical[:0], &pair.Key)
			encoded, err = values.Append(append(encoded[:0], row), &pair.Value)
			t.Check(n.Operator, err)
			a.add(canonical, encoded)
		})

		var key K
		var slot Slot[S]
		var emitted S
		encode := func(state *S) []byte {
			encoded, err = states.Append(encoded[:0], state)
			t.Check(n.Operator, err)
			return encoded
		}
		output := func(state S) {
			emitted = state
			a.record(Emitted, statestore.Entry{Live: true, Due: statestore.Never, Row: encode(&emitted)})
		}
		all := func(yield func(V) bool) {
			a.rows(func(src []byte) bool {
				_, err := values.Decode(a.keep(src, values.Aliases()), &pair.Value)
				t.Check(n.Operator, err)
				return yield(pair.Value)
			})
		}
		a.visit(func(canonical []byte, before statestore.Entry, hasRows bool) (after statestore.Entry) {
			t.Check(n.Operator, keys.Decode(a.keep(canonical, keys.Aliases()), &key))
			if slot = (Slot[S]{Due: statestore.Never}); before.Live {
				_, err := states.Decode(a.keep(before.Row, states.Aliases()), &slot.Value)
				t.Check(n.Operator, err)
				slot.Live, slot.Due = true, before.Due
			}
			if hasRows {
				step(key, all, &slot, output)
			} else {
				step(key, nil, &slot, output)
			}
			if !slot.Live {
				return after
			}
			return statestore.Entry{Live: true, Due: slot.Due, Row: encode(&slot.Value)}
		})
	}
	return n
}

// applier is the part of a task of [Apply] that needs no types.
type applier struct {
	keeper
	t      *graph.Task
	op     *graph.Operator
	clock  Clock
	sorter *shuffle.Sorter
	within statestore.Range
	old    *statestore.Reader
	emit   func(Chunk)

	groups     *shuffle.Groups
	first      []byte // the current key's first row, until it is ranged over
	key, value []byte
	chunk      Chunk
}

func newApplier(t *graph.Task, op *graph.Operator, old Stored, p int, clock Clock, emit func(Chunk)) *applier {
	within := statestore.RangeOf(p, op.Partitions)
	a := &applier{t: t, op: op, clock: clock, within: within, emit: emit, sorter: t.Scratch.Sorter(t.Scratch.Memory())}
	a.old = old.Table.Read(t.Context(), old.Files, within)
	// The sort is stable, so a key's ticks precede its rows.
	check(t, op, old.Table.Due(t.Context(), old.Files, within, clock.From, clock.To, func(key []byte) {
		t.Poll()
		a.sorter.Add(key, []byte{tick})
	}))
	return a
}

func (a *applier) close() {
	a.sorter.Close()
	a.old.Close()
}

func (a *applier) add(canonical, value []byte) {
	// The write of the state would pass over such a key.
	if a.key = statestore.AppendKey(a.key[:0], canonical); !a.within.Holds(a.key) {
		a.t.Fail(a.op, errMisplaced)
	}
	a.sorter.Add(a.key, value)
}

func (a *applier) rows(yield func([]byte) bool) {
	value := a.first
	if a.first = nil; value == nil {
		a.t.Fail(a.op, graph.ErrRangedTwice)
	}
	for more := true; more && yield(value[1:]); _, value, more = a.groups.Next() {
		a.t.Poll()
	}
	a.t.CheckIO(a.op, a.groups.Err())
}

// visit steps each key that has rows or is due, and emits what came of it.
func (a *applier) visit(step func(canonical []byte, before statestore.Entry, hasRows bool) statestore.Entry) {
	sorted, err := a.sorter.Sorted()
	a.t.CheckIO(a.op, err)
	a.groups = shuffle.ReadGroups(sorted, nil)
	for key, ok := a.groups.NextGroup(); ok; key, ok = a.groups.NextGroup() {
		a.t.Poll()
		a.key, a.first = key, nil
		for _, value, more := a.groups.Next(); more; _, value, more = a.groups.Next() {
			if value[0] == row {
				a.first = value
				break
			}
		}
		before, err := a.old.Find(key)
		check(a.t, a.op, err)
		// A timer is stale if a later batch has moved or removed its key.
		if a.first == nil && (!before.Live || before.Due > a.clock.To) {
			continue
		}
		switch after := step(statestore.Canonical(key), before, a.first != nil); {
		case after.Live && !before.Live:
			a.record(Added, after)
		case before.Live && !after.Live:
			a.record(Removed, after)
		case !bytes.Equal(before.Row, after.Row), before.Due <= a.clock.To && after.Live:
			a.record(Changed, after)
		case before.Due != after.Due:
			a.record(Postponed, after)
		}
	}
	a.t.CheckIO(a.op, a.groups.Err())
	check(a.t, a.op, a.old.Close())
	if a.chunk.Len > 0 {
		a.emit(a.chunk)
	}
}

func (a *applier) record(effect Effect, e statestore.Entry) {
	a.value = e.Append(append(a.value[:0], byte(effect)))
	a.chunk.Records = statestore.AppendRecord(a.chunk.Records, a.key, a.value)
	if a.chunk.Len++; len(a.chunk.Records) >= chunkSize {
		a.emit(a.chunk)
		a.chunk = Chunk{Records: make([]byte, 0, chunkSize+chunkSize/16)}
	}
}

// check ends a task that could not read state. It is tried again if the fault may pass.
func check(t *graph.Task, op *graph.Operator, err error) {
	if errors.Is(err, storage.ErrTransient) {
		t.CheckIO(op, err)
	}
	t.Check(op, err)
}
