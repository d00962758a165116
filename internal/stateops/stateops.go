// Package stateops is the operators on a stream's stored state: applying a
// batch's rows to it, reading it, and writing what changed.
//
// Rows are sorted as the state is, so a task looks each key up in one forward
// pass and touches only the blocks that may hold one.
//
// It is an engine part, not offered to users: it may change in any release.
package stateops

import (
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/statestore"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// Effect is what a batch did to a key.
type Effect uint8

// The effects, which are bits so that a reader can ask for several.
const (
	Added Effect = 1 << iota
	Changed
	Postponed // only when it is due has changed
	Removed
	Emitted // a row for the output, which is not stored
)

// Chunk is records of what a batch did, in the order of their stored keys. Each
// value is an [Effect] and an encoded entry.
type Chunk struct {
	Records []byte
	Len     int
}

func init() { graph.CountRows(func(c Chunk) int { return c.Len }) }

// Stored is a table of state as a run's operators see it.
type Stored struct {
	Files   *storage.Files
	Table   statestore.Table   // located
	Changes *graph.Node[Chunk] // of this batch; nil outside a stream
}

// taskBytes is about how much stored state one task scans.
const taskBytes = 32 << 20

// reads says that an operator reads a table's files.
func reads(op *graph.Operator, table statestore.Table) {
	for s := range table.Segments() {
		op.Paths = append(op.Paths, s.File.Path)
	}
}

// over starts an operator that goes through the whole of a table, and through the
// changes. Each of its partitions has a range that lies within one of theirs.
func (s Stored) over(name string, table statestore.Table) graph.Operator {
	tasks := max(1, int((table.Size()+taskBytes-1)/taskBytes))
	op := graph.Label{Name: name}.Describe(tasks)
	if s.Changes != nil {
		edge := graph.Edge{From: s.Changes.Operator}
		each := (tasks + s.Changes.Partitions - 1) / s.Changes.Partitions
		if each > 1 {
			edge.Stored, edge.Pick = true, func(p int) []int { return []int{p / each} }
		}
		op.Partitions, op.Edges, op.Estimate = each*s.Changes.Partitions, []graph.Edge{edge}, s.Changes.Estimate
	}
	op.Estimate += table.Size()
	reads(&op, table)
	return op
}

// merge emits the encoded entries in a partition of an operator that [Stored.over]
// started, with the changes applied. It returns how many keys those add.
func (s Stored) merge(t *graph.Task, op *graph.Operator, table statestore.Table, p int, emit func(key, entry []byte)) (added int64) {
	within := statestore.RangeOf(p, op.Partitions)
	old := table.Read(t.Context(), s.Files, within)
	defer old.Close()
	polled := func(key, entry []byte) {
		t.Poll()
		emit(key, entry)
	}
	if s.Changes != nil {
		s.each(t, p/(op.Partitions/s.Changes.Partitions), ^Emitted, func(effect Effect, key, entry []byte) {
			if !within.Holds(key) {
				return
			}
			old.Before(key, polled)
			if emit(key, entry); effect == Added {
				added++
			} else if effect == Removed {
				added--
			}
		})
	}
	old.Before(nil, polled)
	check(t, op, old.Close())
	return added
}

func (s Stored) each(t *graph.Task, p int, wanted Effect, emit func(effect Effect, key, entry []byte)) {
	s.Changes.Each(t, p, func(c Chunk) {
		for data := c.Records; len(data) > 0; {
			var key, value []byte
			if key, value, data = statestore.CutRecord(data); Effect(value[0])&wanted != 0 {
				emit(Effect(value[0]), key, value[1:])
			}
		}
	})
}

// Rows is an operator that has yet to be given a type of row. Each pushes a
// partition's canonical keys and encoded rows, which last only for the call.
type Rows struct {
	Operator graph.Operator
	Each     func(t *graph.Task, op *graph.Operator, p int, emit func(key, row []byte))
}

// All describes every live key.
func (s Stored) All(name string) Rows {
	return Rows{s.over(name, s.Table), func(t *graph.Task, op *graph.Operator, p int, emit func(key, row []byte)) {
		s.merge(t, op, s.Table, p, func(key, entry []byte) {
			if e := statestore.ParseEntry(entry); e.Live {
				emit(statestore.Canonical(key), e.Row)
			}
		})
	}}
}

// With describes the keys on which the batch had one of some effects.
func (s Stored) With(name string, effects Effect) Rows {
	op := graph.Label{Name: name}.Describe(0, graph.Edge{From: s.Changes.Operator})
	return Rows{op, func(t *graph.Task, _ *graph.Operator, p int, emit func(key, row []byte)) {
		s.each(t, p, effects, func(_ Effect, key, entry []byte) {
			emit(statestore.Canonical(key), statestore.ParseEntry(entry).Row)
		})
	}}
}
