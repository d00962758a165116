package scheduler

import (
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// attempt is a task that holds a slot.
type attempt struct {
	id      lineage.BlockID
	task    *task
	worker  *worker
	aborted bool // its report will free the slot and change nothing else

	started     time.Duration
	speculative bool // it began beside another, and its mishaps do not count against the task
	rivalled    bool // it has had a speculative attempt beside it
}

// backlog holds a stage's runnable tasks. An entry that has stopped being
// runnable stays until it reaches the front.
type backlog struct {
	fresh   queue[*task]
	byHome  map[*worker]*queue[*task] // the fresh ones again
	crashed queue[*task]              // those that shun some workers
}

// runnable reports whether the task can start as soon as its stage is not blocked.
func (t *task) runnable() bool {
	return t.pending && !t.exists && t.waiting == 0 && len(t.attempts) == 0
}

func (t *task) hasCrashed() bool    { return t.trouble != nil && len(t.trouble.crashedOn) > 0 }
func (t *task) runnableFresh() bool { return t.runnable() && !t.hasCrashed() }

// enqueue adds the task to the backlog, if it is runnable.
func (t *task) enqueue() {
	if !t.runnable() {
		return
	}
	b := &t.stage.backlog
	defer t.stage.offer()
	if t.hasCrashed() {
		b.crashed.put(t)
		return
	}
	b.fresh.put(t)
	if t.home = t.findHome(); t.home == nil {
		return
	}
	if b.byHome == nil {
		b.byHome = map[*worker]*queue[*task]{}
	}
	if b.byHome[t.home] == nil {
		b.byHome[t.home] = new(queue[*task])
	}
	b.byHome[t.home].put(t)
}

// findHome returns the holder of the task's largest narrow input, if any.
func (t *task) findHome() *worker {
	var largest *lineage.Block
	for _, e := range t.stage.inputs {
		for source := range e.sources(t) {
			if b := &source.made.block; b.Worker != "" && (largest == nil || b.Bytes > largest.Bytes) {
				largest = b
			}
		}
	}
	if largest == nil {
		return nil
	}
	return t.stage.job.scheduler.workers[largest.Worker]
}

// offer has dispatch look at the stage, unless it is blocked.
func (st *stage) offer() {
	if st.blocked == 0 && st.position == 0 {
		st.job.ready.put(st)
		st.job.scheduler.ready.put(st.job)
	}
}

// dispatch fills free slots: from the job with the fewest running tasks, its
// earliest stage that can start one.
func (s *Scheduler) dispatch() {
	var passed []*stage // their tasks wait for a worker that they have not crashed on
	for len(s.free) > 0 {
		j := s.ready.first(func(j *job) bool { return len(j.ready) > 0 })
		if j == nil {
			break
		}
		st := j.ready[0]
		if t, w := s.match(st); t != nil {
			s.launch(t, w)
			continue
		}
		j.ready.remove(st)
		if len(st.backlog.crashed) > 0 {
			passed = append(passed, st)
		}
	}
	for _, st := range passed {
		st.offer()
	}
}

// match picks a task of the stage and a free worker for it, or returns nils.
// The lowest partition goes first, unless it would have to run away from its
// inputs where a later one would not.
func (s *Scheduler) match(st *stage) (*task, *worker) {
	if st.blocked > 0 {
		return nil, nil
	}
	b := &st.backlog
	if t := b.crashed.first((*task).runnable); t != nil {
		if w := s.freeExcept(t.trouble.crashedOn); w != nil {
			return t, w
		}
	}
	t, w := b.fresh.first((*task).runnableFresh), s.free[0]
	switch {
	case t == nil:
		return nil, nil
	case t.home == nil:
		return t, w
	case t.home.free():
		return t, t.home
	}
	if at := b.byHome[w]; at != nil {
		if local := at.first((*task).runnableFresh); local != nil {
			return local, w
		}
	}
	return t, w
}

// freeExcept returns the best free worker that is not shunned, or nil if all
// such workers are busy. If there are none at all, any worker will do.
func (s *Scheduler) freeExcept(shunned []*worker) *worker {
	others := s.usable
	for _, w := range shunned {
		if w.usable() {
			others--
		}
	}
	if others == 0 {
		return s.free[0]
	}
	return s.bestFree(shunned)
}

func (s *Scheduler) bestFree(shunned []*worker) (best *worker) {
	// A heap's k+1 best items lie in its first k+1 levels.
	for _, w := range s.free[:min(len(s.free), 2<<len(shunned)-1)] {
		if !slices.Contains(shunned, w) && (best == nil || w.before(best)) {
			best = w
		}
	}
	return best
}

func (s *Scheduler) launch(t *task, w *worker) {
	st, j := t.stage, t.stage.job
	id := lineage.BlockID{Stage: st.ID, Partition: t.partition, Attempt: lineage.Attempt(s.attempts.next())}
	inputs := make([]lineage.Located, len(st.inputs))
	for i, e := range st.inputs {
		inputs[i] = s.locate(e, t)
	}
	s.emit(Launch{Worker: w.id, Task: lineage.Task{Job: j.id, ID: id, Try: int(t.tries), Stage: st.Stage, Inputs: inputs}})

	a := &attempt{id: id, task: t, worker: w, started: s.now, speculative: len(t.attempts) > 0}
	st.usage.Tasks++
	if t.tries > 0 && !a.speculative {
		st.usage.Reruns++
	}
	t.tries++
	j.step.started.add(st)
	t.noteFiles(w)

	t.attempts = append(t.attempts, a)
	w.attempts[id.Attempt] = a
	st.live++
	st.running++
	j.running++
	j.lastStarted = id.Attempt
	s.rankWorker(w)
	s.ready.put(j)
}

// abort stops the task's attempts. They keep their slots until they report.
func (t *task) abort() {
	j := t.stage.job
	for _, a := range t.attempts {
		a.aborted = true
		t.stage.live--
		j.scheduler.emit(Abort{Worker: a.worker.id, Job: j.id, Task: a.id})
	}
	t.attempts = nil
}

// endAttempt frees an attempt's slot.
func (s *Scheduler) endAttempt(a *attempt) {
	t, st, j := a.task, a.task.stage, a.task.stage.job
	delete(a.worker.attempts, a.id.Attempt)
	s.rankWorker(a.worker)
	if !a.aborted {
		t.attempts = slices.DeleteFunc(t.attempts, func(other *attempt) bool { return other == a })
		st.live--
	}
	st.running--
	j.running--
	if j.position > 0 {
		s.ready.put(j)
	}
	st.considerDrop()
	j.touch()
}
