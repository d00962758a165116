package scheduler

import (
	"cmp"
	"slices"
	"time"
)

// A task is a straggler once its stage has doneForEachPending blocks for each
// that it awaits, and the task has run for stragglerAge and for stragglerFactor
// times the median of at least fewestTimings others.
const (
	doneForEachPending = 3
	stragglerAge       = 10 * time.Second
	stragglerFactor    = 4
	fewestTimings      = 3

	keptTimings = 101
)

// timings holds how long a stage's latest winners ran.
type timings struct {
	latest []time.Duration
	count  int
}

func (t *timings) add(d time.Duration) {
	if len(t.latest) < keptTimings {
		t.latest = append(t.latest, d)
	} else {
		t.latest[t.count%keptTimings] = d
	}
	t.count++
}

// dwarfedBy reports whether d is at least stragglerFactor times the median.
func (t *timings) dwarfedBy(d time.Duration) bool {
	shorter := 0
	for _, other := range t.latest {
		if other*stragglerFactor <= d {
			shorter++
		}
	}
	return t.count >= fewestTimings && 2*shorter > len(t.latest)
}

// straggles reports whether the attempt deserves a rival, and could have one.
func (a *attempt) straggles(now time.Duration) bool {
	t, st, age := a.task, a.task.stage, now-a.started
	return age >= stragglerAge && !a.aborted && !a.speculative && !a.rivalled &&
		t.waiting == 0 && st.blocked == 0 &&
		len(st.tasks)-st.missing >= doneForEachPending*st.pending && st.timings.dwarfedBy(age)
}

// speculate gives the slots that dispatch has left idle to second attempts at
// stragglers, the oldest first. Whichever attempt wins, the other is aborted as
// no longer needed.
func (s *Scheduler) speculate() {
	if len(s.free) == 0 {
		return
	}
	var stragglers []*attempt
	for _, w := range s.workers {
		for _, a := range w.attempts {
			if a.straggles(s.now) {
				stragglers = append(stragglers, a)
			}
		}
	}
	slices.SortFunc(stragglers, func(a, b *attempt) int { return cmp.Compare(a.id.Attempt, b.id.Attempt) })
	for _, a := range stragglers {
		if len(s.free) == 0 {
			return
		}
		shunned := []*worker{a.worker}
		if a.task.hasCrashed() {
			shunned = append(shunned, a.task.trouble.crashedOn...)
		}
		if w := s.bestFree(shunned); w != nil {
			a.rivalled = true
			s.launch(a.task, w)
		}
	}
}
