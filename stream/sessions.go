package stream

import (
	"iter"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/stateops"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Session is an open session window of some key, as [ReadState] gives it.
type Session[V any] struct {
	Start, End time.Time
	Value      V
}

// mergeSessions keeps each key's open sessions in order. The key falls due when
// the first one ends.
func mergeSessions[K comparable, V any](b *Batch, plan statePlan, events rdd.Dataset[Event[K, V]], gap time.Duration, fn func(V, V) V) Windowed[K, V] {
	rows := rdd.Map(events, func(e Event[K, V]) rdd.Pair[K, Session[V]] {
		at := e.Time.UTC()
		return rdd.KV(e.Key, Session[V]{at, at.Add(gap), e.Value})
	})
	step := func(_ K, rows iter.Seq[Session[V]], slot *stateops.Slot[[]Session[V]], emit func([]Session[V])) {
		if rows != nil {
			slot.Value = joinAll(slot.Value, rows, fn)
		}
		for len(slot.Value) > 0 && slot.Value[0].End.UnixNano() <= plan.clock {
			emit(slot.Value[:1])
			slot.Value = slot.Value[1:]
		}
		if slot.Live = len(slot.Value) > 0; slot.Live {
			slot.Due = slot.Value[0].End.UnixNano()
		}
	}
	return Windowed[K, V]{
		applied: apply(b, plan, rows, step),
		rows: func(rows stateops.Rows) rdd.Dataset[rdd.Pair[Window[K], V]] {
			return decoded(b.c, rows, func(key K, sessions []Session[V], emit func(rdd.Pair[Window[K], V])) {
				for _, s := range sessions {
					emit(rdd.KV(Window[K]{key, s.Start, s.End}, s.Value))
				}
			})
		},
	}
}

// joinAll adds rows to sessions. It joins whenever their number has doubled, so
// a key's sessions must fit in memory, but not its events.
func joinAll[V any](sessions []Session[V], rows iter.Seq[Session[V]], fn func(V, V) V) []Session[V] {
	const slack = 1024
	limit := 2*len(sessions) + slack
	for row := range rows {
		if sessions = append(sessions, row); len(sessions) >= limit {
			sessions = join(sessions, fn)
			limit = 2*len(sessions) + slack
		}
	}
	return join(sessions, fn)
}

// join sorts sessions, and makes one of those that overlap.
func join[V any](sessions []Session[V], fn func(V, V) V) []Session[V] {
	slices.SortStableFunc(sessions, func(x, y Session[V]) int { return x.Start.Compare(y.Start) })
	joined := sessions[:1]
	for _, s := range sessions[1:] {
		last := &joined[len(joined)-1]
		if !s.Start.Before(last.End) {
			joined = append(joined, s)
		} else if last.Value = fn(last.Value, s.Value); s.End.After(last.End) {
			last.End = s.End
		}
	}
	return joined
}
