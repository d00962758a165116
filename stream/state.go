package stream

import (
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/stateops"
	"github.com/gamelan-dataflow/gamelan/internal/statestore"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// State is a value for each key, as the current batch leaves it. It is committed
// with the batch, whether or not any of its datasets is used.
type State[K comparable, V any] struct{ applied }

// Changed returns the keys that this batch has added or given another value.
func (s State[K, V]) Changed() rdd.Dataset[rdd.Pair[K, V]] {
	return pairs[K, V](s.c, s.with(stateops.Added|stateops.Changed))
}

// Removed returns the keys that this batch has removed, those that expired included.
func (s State[K, V]) Removed() rdd.Dataset[K] {
	return decoded(s.c, s.with(stateops.Removed), func(key K, _ V, emit func(K)) { emit(key) })
}

// All returns every key. Unlike the others, it takes as long as the state is large.
func (s State[K, V]) All() rdd.Dataset[rdd.Pair[K, V]] { return pairs[K, V](s.c, s.all()) }

// StateOption adjusts a state.
type StateOption interface{ stateOption(*stateOptions) }

type stateOptions struct {
	expires bool
	after   time.Duration
}

type expiry time.Duration

func (e expiry) stateOption(o *stateOptions) { o.expires, o.after = true, time.Duration(e) }

// Expire removes a key once no batch has had a row for it for the given time, by
// the runner's clock. The first batch after that does so, and treats any row for
// the key as its first. A key keeps the expiry that it got with its last row.
func Expire(after time.Duration) StateOption { return expiry(after) }

// Update keeps a value for each key. For each key that has rows in the batch, fn
// gets those in order, and the old value if there is one, which it may change. It
// returns the new value, or none to remove the key.
func Update[K comparable, R, V any](b *Batch, name string, rows rdd.Dataset[rdd.Pair[K, R]],
	fn func(key K, rows iter.Seq[R], old rdd.Optional[V]) rdd.Optional[V], opts ...StateOption,
) State[K, V] {
	var o stateOptions
	for _, opt := range opts {
		opt.stateOption(&o)
	}
	plan, due := statePlan{name: name, kind: keyed, clock: math.MinInt64}, int64(statestore.Never)
	if o.expires {
		plan.clock = max(b.Now, b.clock(name))
		if due = plan.clock + min(int64(o.after), statestore.Never-plan.clock); o.after <= 0 {
			plan.err = fmt.Errorf("an expiry of %v is not positive", o.after)
		}
	}
	return State[K, V]{apply(b, plan, rows, func(key K, rows iter.Seq[R], slot *stateops.Slot[V], _ func(V)) {
		var value rdd.Optional[V]
		if slot.Live && slot.Due > plan.clock {
			value = rdd.Optional[V]{Value: slot.Value, Found: true}
		}
		if rows != nil {
			value = fn(key, rows, value)
		}
		*slot = stateops.Slot[V]{Value: value.Value, Live: value.Found, Due: due}
	})}
}

// Merge keeps what [rdd.ReduceByKey] would make of the rows of all batches. fn
// must be associative, and may change and return either argument.
func Merge[K comparable, V any](b *Batch, name string, rows rdd.Dataset[rdd.Pair[K, V]], fn func(V, V) V, opts ...StateOption) State[K, V] {
	return Update(b, name, reduced(rows, fn), func(_ K, rows iter.Seq[V], value rdd.Optional[V]) rdd.Optional[V] {
		value.Value, value.Found = fold(value.Value, value.Found, rows, fn)
		return value
	}, opts...)
}

// reduced combines rows before they are shuffled, unless they are in place, as
// they are after a reduction of the user's.
func reduced[K comparable, V any](rows rdd.Dataset[rdd.Pair[K, V]], fn func(V, V) V) rdd.Dataset[rdd.Pair[K, V]] {
	if rows.NumPartitions(); bridge.Node(rows).Layout.Scheme == graph.Hashed {
		return rows
	}
	return rdd.ReduceByKey(rows, fn)
}

func fold[V any](value V, found bool, rows iter.Seq[V], fn func(V, V) V) (V, bool) {
	for row := range rows {
		if found {
			row = fn(value, row)
		}
		value, found = row, true
	}
	return value, found
}

// Distinct returns the rows that no earlier batch had, each once.
func Distinct[T comparable](b *Batch, name string, rows rdd.Dataset[T], opts ...StateOption) rdd.Dataset[T] {
	keys := rdd.Map(rows, func(row T) rdd.Pair[T, rdd.None] { return rdd.KV(row, rdd.None{}) })
	seen := Merge(b, name, keys, func(x, _ rdd.None) rdd.None { return x }, opts...)
	// With no value to differ, a key changes only by coming back after it expired.
	return decoded(b.c, seen.with(stateops.Added|stateops.Changed), func(row T, _ rdd.None, emit func(T)) { emit(row) })
}

// ReadState returns a state of the stream whose folder is dir, as of its last
// commit. Any job may call it, while the stream runs or not. The rows stay the
// same for the whole run.
//
// The state of [Distinct] has values of type [rdd.None]. That of [MergeWindows] is
// the open windows: keys of type [Window] or, for sessions, a slice of [Session]
// for each key.
func ReadState[K comparable, V any](c *rdd.Context, dir, name string) rdd.Dataset[rdd.Pair[K, V]] {
	state, stored, err := stateops.Committed(c, dir, name)
	if wanted := describeState[K, V](state.Kind); err == nil && spell(wanted) != spell(state) {
		err = fmt.Errorf("the state %q in %s is %s, and cannot be read as %s", name, dir, spell(state), spell(wanted))
	}
	d := pairs[K, V](c, stored.All(name))
	bridge.Node(d).Refuse(err)
	return d
}
