package stream

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/stateops"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Event is a value for a key, at the time that it happened.
type Event[K comparable, V any] struct {
	Key   K
	Time  time.Time
	Value V
}

// Window is a key's stretch of time, from Start up to End. Both are in UTC.
type Window[K comparable] struct {
	Key   K
	Start time.Time `table:"window_start"`
	End   time.Time `table:"window_end"`
}

// Windows is a rule for which windows an event belongs to.
type Windows struct {
	size, every, gap time.Duration
	lateness         time.Duration
}

// Tumbling returns windows that lie end to end, counted from 1970 in UTC.
func Tumbling(size time.Duration) Windows { return Sliding(size, size) }

// Sliding returns windows of one size that start at every multiple of a shorter
// time. An event may be in up to 10,000 of them.
func Sliding(size, every time.Duration) Windows { return Windows{size: size, every: every} }

// Sessions returns windows that last from a key's event until gap has passed
// without another.
func Sessions(gap time.Duration) Windows { return Windows{gap: gap} }

// Lateness returns the same windows, with a watermark that stays d behind the
// latest event. By default it is at that event.
func (w Windows) Lateness(d time.Duration) Windows {
	w.lateness = d
	return w
}

// These limits keep every sum of a time and two durations within 64 bits of nanoseconds.
const (
	longest             = 20 * 365 * 24 * time.Hour
	firstYear, lastYear = 1800, 2199
	mostOverlap         = 10_000
)

func (w Windows) check() error {
	switch {
	case max(w.size, w.gap, w.lateness) > longest:
		return errors.New("a window's size, gap and lateness may each be up to 20 years")
	case w.lateness < 0:
		return fmt.Errorf("a lateness of %v is negative", w.lateness)
	case w.gap > 0:
		return nil
	case w.size <= 0 || w.every <= 0:
		return errors.New("windows need positive times; make them with Tumbling, Sliding or Sessions")
	case w.every > w.size:
		return fmt.Errorf("windows of %v every %v leave gaps, whose events would be lost; give the size first", w.size, w.every)
	case (w.size-1)/w.every >= mostOverlap:
		return fmt.Errorf("windows of %v every %v put an event in more than %d", w.size, w.every, mostOverlap)
	}
	return nil
}

// kind is stored with the state, and must stay the same for the same windows.
func (w Windows) kind() string {
	if w.gap > 0 {
		return fmt.Sprintf("sessions (gap %v)", w.gap)
	}
	return fmt.Sprintf("windows (%v every %v)", w.size, w.every)
}

// Windowed is the windows of a stream, as the current batch leaves them.
type Windowed[K comparable, V any] struct {
	applied
	late func() rdd.Dataset[Event[K, V]]
	rows func(stateops.Rows) rdd.Dataset[rdd.Pair[Window[K], V]]
}

// Closed returns the windows that the watermark has passed in this batch. Each
// window comes once, with its final value, and leaves the state.
func (w Windowed[K, V]) Closed() rdd.Dataset[rdd.Pair[Window[K], V]] {
	return w.rows(w.with(stateops.Emitted))
}

// Open returns all the other windows that have an event, with their values so far.
func (w Windowed[K, V]) Open() rdd.Dataset[rdd.Pair[Window[K], V]] { return w.rows(w.all()) }

// Late returns the batch's events that were before the watermark when it began.
// They are in no window, and are counted in [Progress].
func (w Windowed[K, V]) Late() rdd.Dataset[Event[K, V]] { return w.late() }

// survey is what must be known of a batch's events before any window can close.
type survey struct{ Latest, Late int64 }

// MergeWindows merges the values of each key in each window. fn must be
// associative and commutative, and may change and return either argument.
//
// The watermark is the time of the latest event of any key, less the windows'
// lateness. It moves only when a batch has a later event, and never back. Times
// must be in the years 1800 to 2199.
func MergeWindows[K comparable, V any](b *Batch, name string, events rdd.Dataset[Event[K, V]], windows Windows, fn func(V, V) V) Windowed[K, V] {
	before := b.clock(name)
	events = rdd.TryMap(events, func(e Event[K, V]) (Event[K, V], error) {
		switch year := e.Time.Year(); {
		case e.Time.IsZero():
			return e, fmt.Errorf("an event of the key %q has no time: set its Time, or filter out the rows that lack one", fmt.Sprint(e.Key))
		case year < firstYear || year > lastYear:
			return e, fmt.Errorf("an event of the key %q has the time %v, outside the years %d to %d", fmt.Sprint(e.Key), e.Time, firstYear, lastYear)
		}
		return e, nil
	}).Cache()
	found, err := rdd.Aggregate(events, func() survey { return survey{Latest: math.MinInt64} }, func(s survey, e Event[K, V]) survey {
		if s.Latest = max(s.Latest, e.Time.UnixNano()); e.Time.UnixNano() < before {
			s.Late++
		}
		return s
	}, func(x, y survey) survey { return survey{max(x.Latest, y.Latest), x.Late + y.Late} })

	plan := statePlan{name: name, kind: windows.kind(), clock: before, late: found.Late, err: cmp.Or(windows.check(), b.fail(err))}
	if plan.err == nil && found.Latest > math.MinInt64 {
		plan.clock = max(before, found.Latest-int64(windows.lateness))
	}
	timely := events.Filter(func(e Event[K, V]) bool { return e.Time.UnixNano() >= before })
	var w Windowed[K, V]
	if windows.gap > 0 {
		w = mergeSessions(b, plan, timely, windows.gap, fn)
	} else {
		w = mergeFixed(b, plan, timely, windows, fn)
	}
	w.late = func() rdd.Dataset[Event[K, V]] {
		return events.Filter(func(e Event[K, V]) bool { return e.Time.UnixNano() < before })
	}
	return w
}

// mergeFixed makes each window a key, which falls due at its end.
func mergeFixed[K comparable, V any](b *Batch, plan statePlan, events rdd.Dataset[Event[K, V]], w Windows, fn func(V, V) V) Windowed[K, V] {
	size, every := int64(w.size), int64(w.every)
	rows := rdd.FlatMap(events, func(e Event[K, V], emit func(rdd.Pair[Window[K], V])) {
		at := e.Time.UnixNano()
		for start := at - (at%every+every)%every; start > at-size; start -= every {
			emit(rdd.KV(Window[K]{e.Key, time.Unix(0, start).UTC(), time.Unix(0, start+size).UTC()}, e.Value))
		}
	})
	step := func(key Window[K], rows iter.Seq[V], slot *stateops.Slot[V], emit func(V)) {
		if rows != nil {
			slot.Value, slot.Live = fold(slot.Value, slot.Live, rows, fn)
		}
		if slot.Due = key.End.UnixNano(); slot.Due <= plan.clock {
			emit(slot.Value)
			slot.Live = false
		}
	}
	return Windowed[K, V]{
		applied: apply(b, plan, rdd.ReduceByKey(rows, fn), step),
		rows:    func(rows stateops.Rows) rdd.Dataset[rdd.Pair[Window[K], V]] { return pairs[Window[K], V](b.c, rows) },
	}
}
