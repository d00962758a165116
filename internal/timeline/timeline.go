// Package timeline records a job's course as it runs: attempts by worker, the
// figures of stages, events, printed lines and the plan. A job has one timeline
// in its driver and one in the leading master, and each takes in what only the
// other can see. Nothing depends on a timeline but what people are shown, and
// its memory is bounded however long the job runs.
//
// It is an engine part, not offered to users: it may change in any release.
package timeline

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/view"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// What a timeline keeps. Beyond each limit the oldest goes.
const (
	maxChanges   = 1 << 19 // an attempt makes two
	maxStages    = 2000
	maxEvents    = 200
	maxLineBytes = 1 << 20
	maxText      = 300 // of a name, an event or a failure
)

// Timeline is one job's course. It is safe for concurrent use.
type Timeline struct {
	id    uint64 // never zero
	began time.Time
	blank func(string) string
	plan  plan

	mu       sync.Mutex
	changes  window[change]
	started  int   // attempts, in all
	dropped  int64 // of those
	running  map[attemptKey]*attempt
	stages   map[lineage.StageID]*stage
	active   []*stage // those that the open steps have touched
	steps    int      // open
	totals   counts   // of all stages, forgotten ones too
	events   []*event
	lines    window[view.Line]
	lineSize int
	sender   sender
	ended    bool
}

// change points at what changed. Only the last change of a thing is read.
type change struct {
	attempt *attempt
	other   *other
}

// other is a stage or an event. They are few, so the attempts' changes stay small.
type other struct {
	stage *stage
	event *event
}

type event struct {
	view.Event
	origin uint64
}

// New returns the timeline of a job that began at the given time. All text
// passes through blank, which removes secrets, but for printed lines: their
// worker has done that.
func New(began time.Time, blank func(string) string) *Timeline {
	now := time.Now()
	return &Timeline{
		id: rand.Uint64() | 1, began: now.Add(-max(0, now.Sub(began))), blank: blank, // on the monotonic clock
		running: map[attemptKey]*attempt{}, stages: map[lineage.StageID]*stage{},
	}
}

// Began is the time from which the timeline counts.
func (t *Timeline) Began() time.Time { return t.began }

// now is never zero, which stands for no time.
func (t *Timeline) now() view.Micros { return view.Micros(time.Since(t.began).Microseconds() + 1) }

// short returns the start of a text's first line, without secrets.
func (t *Timeline) short(text string) string {
	text, _, _ = strings.Cut(t.blank(text), "\n")
	if len(text) > maxText {
		text = text[:maxText] + "…"
	}
	return strings.Clone(strings.ToValidUTF8(text, "\uFFFD"))
}

// note logs a change, and returns its position.
func (t *Timeline) note(c change) uint64 {
	if t.changes.len() >= maxChanges {
		at := t.changes.first
		if a := t.changes.pop().attempt; a != nil && a.changed == at {
			if a.state == running {
				a.changed = t.changes.push(change{attempt: a}) // The slowest task is the one to keep.
			} else {
				t.dropped++
			}
		}
	}
	return t.changes.push(c)
}

// Event records a moment that explains the job's course.
func (t *Timeline) Event(kind view.EventKind, worker lineage.WorkerID, text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.addEvent(&event{view.Event{At: t.now(), Kind: kind, Worker: string(worker), Text: t.short(text)}, t.id})
}

func (t *Timeline) addEvent(e *event) {
	i := len(t.events)
	for i > 0 && t.events[i-1].At > e.At {
		i--
	}
	t.events = slices.Insert(t.events, i, e)
	t.events = t.events[max(0, len(t.events)-maxEvents):]
	t.note(change{other: &other{event: e}})
}

// WorkerLost ends the attempts that a worker was running, and counts them.
func (t *Timeline) WorkerLost(worker lineage.WorkerID, why string) int {
	t.Event(view.WorkerLost, worker, "worker "+string(worker)+" was lost: "+why)
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.abandon(lost, func(a *attempt) bool { return a.worker == string(worker) })
}

// abandon ends the running attempts that will never be heard of again.
func (t *Timeline) abandon(as state, which func(*attempt) bool) int {
	gone := slices.DeleteFunc(slices.Collect(maps.Values(t.running)), func(a *attempt) bool { return !which(a) })
	slices.SortFunc(gone, func(a, b *attempt) int { return a.index - b.index })
	for _, a := range gone {
		t.finish(a, as, t.now())
	}
	return len(gone)
}

// Stop ends whatever is running, as when the job's driver is replaced.
func (t *Timeline) Stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stop(view.Cancelled)
}

func (t *Timeline) stop(unfinished view.State) {
	t.abandon(cancelled, func(*attempt) bool { return true })
	for _, id := range slices.Sorted(maps.Keys(t.stages)) {
		if s := t.stages[id]; s.State == view.Running || s.State == view.Waiting {
			t.activate(s)
		}
	}
	t.steps = 0
	t.settle(unfinished)
}

// Close ends the timeline of a job that has ended in the given state. It then
// takes in no more attempts.
func (t *Timeline) Close(as view.State) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stop(as)
	t.ended = true
}

// Size estimates the bytes that the timeline holds.
func (t *Timeline) Size() int {
	size := len(t.plan.last())
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.stages {
		size += 400 + len(s.partitions)
	}
	return size + 1000 + 96*t.changes.len() + t.lineSize
}

// window is the end of a sequence.
type window[T any] struct {
	items []T
	first uint64 // the position of items[0]
}

func (w *window[T]) len() int    { return len(w.items) }
func (w *window[T]) end() uint64 { return w.first + uint64(len(w.items)) }

func (w *window[T]) push(item T) (position uint64) {
	w.items = append(w.items, item)
	return w.end() - 1
}

func (w *window[T]) pop() T {
	var zero T
	item := w.items[0]
	w.items[0], w.items, w.first = zero, w.items[1:], w.first+1
	return item
}

// from returns up to a page of what is kept from a position on, and where that starts.
func (w *window[T]) from(position uint64) (items []T, start uint64) {
	start = min(max(position, w.first), w.end())
	items = w.items[start-w.first:]
	return items[:min(len(items), view.MaxPage)], start
}
