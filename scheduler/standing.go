package scheduler

import (
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// A worker is rested when it has failed maxStrikes times in a row, and another
// then finishes a task that it failed: a job that fails everywhere rests nobody.
const (
	maxStrikes = 3
	restTime   = time.Minute
)

// standing is what decides whether a worker gets new tasks.
type standing struct {
	draining  bool
	restUntil time.Duration // zero unless it rests
	standIn   bool          // it is benched, but no worker is usable

	strikes    int
	lastStrike lineage.Attempt // the last attempt to start before it
}

func (w *worker) benched() bool { return w.draining || w.restUntil > 0 }
func (w *worker) usable() bool  { return !w.lost && w.slots > 0 && !w.benched() }

// Resting reports whether a worker gets no tasks for having failed too many.
func (s *Scheduler) Resting(id lineage.WorkerID) bool {
	w := s.workers[id]
	return w != nil && w.restUntil > 0
}

// Blocks counts the blocks that would be lost with a worker.
func (s *Scheduler) Blocks(id lineage.WorkerID) int {
	var held set[*task]
	if w := s.workers[id]; w != nil {
		for _, st := range w.stages.items {
			for _, t := range st.files[w] {
				if t.exists && t.made.block.Worker == id {
					held.add(t)
				}
			}
		}
	}
	return len(held.items)
}

// changeStanding wraps every change to whether a worker is usable. If none is
// left, rests are cut short, and failing that, draining workers stand in.
func (s *Scheduler) changeStanding(w *worker, change func()) {
	if w.usable() {
		s.usable--
	}
	change()
	if w.usable() {
		s.usable++
	}
	if w.benched() && !w.lost {
		s.benched.add(w)
	} else {
		s.benched.remove(w)
	}
	s.rankWorker(w)

	if i := slices.IndexFunc(s.benched.items, func(w *worker) bool { return !w.draining }); i >= 0 && s.usable == 0 {
		s.wake(s.benched.items[i])
	}
	for _, w := range s.benched.items {
		w.standIn = s.usable == 0
		s.rankWorker(w)
	}
}

func (s *Scheduler) drain(e WorkerDraining) {
	if w := s.workers[e.Worker]; w != nil {
		s.changeStanding(w, func() { w.draining = e.On })
	}
}

func (s *Scheduler) wake(w *worker) {
	s.changeStanding(w, func() { w.restUntil, w.strikes = 0, 0 })
}

func (s *Scheduler) endRests() {
	for _, w := range slices.Clone(s.benched.items) {
		if w.restUntil > 0 && w.restUntil <= s.now {
			s.wake(w)
		}
	}
}

// strike counts a crash against the attempt's worker. Attempts that ran side by
// side count once, since one executor's death ends them all.
func (s *Scheduler) strike(a *attempt) {
	if w := a.worker; a.id.Attempt > w.lastStrike {
		w.strikes++
		w.lastStrike = lineage.Attempt(s.attempts)
	}
}

// acquit follows a success, which shows that the task was not at fault.
func (s *Scheduler) acquit(a *attempt) {
	a.worker.strikes = 0
	if !a.task.hasCrashed() {
		return
	}
	for _, w := range a.task.trouble.crashedOn {
		if w.strikes >= maxStrikes && w.usable() && s.usable > 1 {
			s.changeStanding(w, func() { w.restUntil = s.now + restTime })
		}
	}
}
