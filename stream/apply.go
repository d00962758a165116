package stream

import (
	"cmp"
	"fmt"
	"math"
	"reflect"

	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/codec"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/stateops"
	"github.com/gamelan-dataflow/gamelan/internal/statestore"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// keyed is the kind of state whose values are the user's own.
const keyed = "a state"

func describeState[K, V any](kind string) statestore.State {
	return statestore.State{Kind: kind, Key: codec.KeyFormOf(reflect.TypeFor[K]()), Value: codec.FormOf(reflect.TypeFor[V]())}
}

// spell says all that must agree between a stored state and a program's.
func spell(s statestore.State) string {
	return fmt.Sprintf("%s with keys %v and values %v", s.Kind, &s.Key, &s.Value)
}

// statePlan is what a batch is to do with a state, apart from its rows.
type statePlan struct {
	name, kind string
	clock      int64 // that it moves on to, if that is later
	late       int64
	err        error
}

// clock returns the time at which the last batch left a state.
func (b *Batch) clock(name string) int64 {
	if before, found := b.Before[name]; found {
		return before.Clock
	}
	return math.MinInt64
}

// applied is a state and what the batch does to it.
type applied struct {
	c      *rdd.Context
	name   string
	stored stateops.Stored
}

func apply[K comparable, R, S any](b *Batch, plan statePlan, rows rdd.Dataset[rdd.Pair[K, R]], step stateops.Step[K, R, S]) applied {
	rows.NumPartitions() // which refuses the zero value
	before, after := b.Before[plan.name], describeState[K, S](plan.kind)
	err := cmp.Or(plan.err, b.claim("state", plan.name))
	if err == nil && before.Kind != "" && spell(before) != spell(after) {
		err = incompatible("state", plan.name, b.Target.Folder, spell(before), spell(after))
	}
	clock := stateops.Clock{From: b.clock(plan.name), To: max(b.clock(plan.name), plan.clock)}
	after.Keys, after.Clock, after.Late = before.Keys, clock.To, before.Late+plan.late

	stored := stateops.Stored{Files: bridge.Run(b.c).Files, Table: before.Table}
	stored.Files.Offer(before.Table.Files())
	stored.Changes = stateops.Apply[rdd.Pair[K, R]](bridge.Node(rows), plan.name, stored, clock, step)
	stored.Changes.Refuse(err)
	_ = b.refuse(err)
	b.states = append(b.states, stateUse{plan.name, after, stored})
	return applied{b.c, plan.name, stored}
}

// shown has the changes computed once, so that output and state agree even if
// the user's function is not deterministic.
func (a applied) shown() stateops.Stored {
	if a.c == nil {
		panic("the state is the zero value; make one with a function such as stream.Merge")
	}
	a.stored.Changes.Life = graph.Cached
	return a.stored
}

func (a applied) with(effects stateops.Effect) stateops.Rows { return a.shown().With(a.name, effects) }

func (a applied) all() stateops.Rows { return a.shown().All(a.name) }

func decoded[K, S, T any](c *rdd.Context, rows stateops.Rows, fn func(K, S, func(T))) rdd.Dataset[T] {
	return bridge.Dataset(c, stateops.Decode(bridge.Run(c).Graph, rows, fn))
}

func pairs[K, V any](c *rdd.Context, rows stateops.Rows) rdd.Dataset[rdd.Pair[K, V]] {
	d := decoded(c, rows, func(key K, value V, emit func(rdd.Pair[K, V])) { emit(rdd.KV(key, value)) })
	n := bridge.Node(d)
	n.Layout = graph.Layout{Scheme: graph.Hashed, Partitions: n.Partitions}
	return d
}
