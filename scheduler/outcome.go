package scheduler

import (
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// A step fails when one of its partitions reaches any of these counts.
const (
	maxCrashes    = 3
	maxUnreadable = 4
	maxLosses     = 8 // of the worker that runs the task, or that fails to serve its block
	maxRedos      = 8 // withdrawals of its block
)

// trouble counts what has gone wrong with a partition in the open step.
type trouble struct {
	crashes, unreadable, losses, redos int

	crashedOn []*worker // each once
}

func (t *task) troubles() *trouble {
	if t.trouble == nil {
		t.trouble = &trouble{}
		open := t.stage.job.step
		open.troubled = append(open.troubled, t)
	}
	return t.trouble
}

// failStep fails the open step for the task's sake. It keeps what else cause
// says, such as its stack.
func (t *task) failStep(kind lineage.FailureKind, cause lineage.Failure, what string) {
	cause.Kind = kind
	cause.Message = fmt.Sprintf("%s: partition %d %s: %s", t.stage.Name, t.partition, what, cause.Message)
	t.stage.job.fail(&cause)
}

func (s *Scheduler) report(e TaskEnded) {
	w := s.workers[e.Worker]
	if w == nil {
		return
	}
	block := e.Outcome.Block
	a := w.attempts[block.ID.Attempt]
	if a == nil || a.id != block.ID || a.task.stage.job.id != e.Job {
		return
	}
	s.endAttempt(a)
	if a.aborted {
		return
	}
	switch f := e.Outcome.Failure; {
	case f != nil:
		s.failed(a, f)
	case block.Worker != "" && block.Worker != w.id:
		a.crashed(&lineage.Failure{Message: fmt.Sprintf("worker %s reported a block as held by %s", w.id, block.Worker)})
	default:
		a.task.stage.timings.add(s.now - a.started)
		s.acquit(a)
		s.succeeded(a.task, e.Outcome)
	}
	a.task.enqueue()
}

func (s *Scheduler) succeeded(t *task, outcome lineage.Outcome) {
	j := t.stage.job
	r := s.newRecord(outcome)
	if old := t.made; old != nil {
		if !t.reconcile(r.block.Digest) {
			return
		}
		if old.block.Digest.SameRows(r.block.Digest) {
			r.inherit(old)
			outcome.Usage = old.usage.expand() // for a new leader to count alike
		}
	}
	t.setRecord(r)
	t.setExists(true)
	t.doneIn = j.steps
	j.step.done++
	s.emit(Keep{Job: j.id, Outcome: outcome})
}

func (s *Scheduler) newRecord(outcome lineage.Outcome) *record {
	return &record{block: outcome.Block, usage: flatten(outcome.Usage), since: lineage.Attempt(s.attempts)}
}

// inherit lets r stand in for a block with the same rows. What was counted
// for the old one stays counted.
func (r *record) inherit(old *record) {
	r.usage, r.handed, r.used = old.usage, old.handed, old.used
}

func (s *Scheduler) failed(a *attempt, f *lineage.Failure) {
	switch f.Kind {
	case lineage.Crashed, lineage.Aborted:
		a.crashed(f)
	case lineage.Unreadable, lineage.Unreachable:
		s.fetchFailed(a, f)
	case lineage.Fatal, lineage.Diverged:
		a.task.stage.job.fail(f)
	default:
		a.task.failStep(lineage.Fatal, *f, fmt.Sprintf("failed in the unknown way %d", f.Kind))
	}
}

func (a *attempt) crashed(f *lineage.Failure) {
	tr := a.task.troubles()
	if !slices.Contains(tr.crashedOn, a.worker) {
		tr.crashedOn = append(tr.crashedOn, a.worker)
	}
	a.task.stage.job.scheduler.strike(a)
	if a.speculative {
		return
	}
	if tr.crashes++; tr.crashes >= maxCrashes {
		a.task.failStep(lineage.Crashed, *f, fmt.Sprintf("failed %d times, last on worker %s", tr.crashes, a.worker.id))
	}
}

// fetchFailed blames the block that an attempt could not read. The attempt's
// own task is not at fault, and waits for the block.
func (s *Scheduler) fetchFailed(a *attempt, f *lineage.Failure) {
	source := a.task.stage.job.task(f.Block)
	switch {
	case source == nil || !a.task.reads(source):
		a.crashed(f) // retrying for free would never end
	case !source.exists:
		// It is being rebuilt already.
	case source.made.block.ID != f.Block:
		if source.made.since < a.id.Attempt {
			a.crashed(f) // the attempt was given the winner, not this block
		}
	case f.Kind == lineage.Unreachable && source.made.block.Worker != "":
		holder := source.made.block.Worker
		s.emit(Evict{Worker: holder})
		s.loseWorker(holder)
		source.countWorkerLoss(holder)
	default:
		source.unreadable(f)
	}
}

// unreadable gives up the task's block, which exists.
func (t *task) unreadable(f *lineage.Failure) {
	cause := *f
	cause.Block = t.made.block.ID
	if t.made.block.Worker == "" {
		t.failStep(lineage.Unreadable, cause, "is stored durably and never recomputed, but cannot be read")
		return
	}
	t.setExists(false)
	tr := t.troubles()
	if tr.unreadable++; tr.unreadable >= maxUnreadable {
		t.failStep(lineage.Unreadable, cause, fmt.Sprintf("was unreadable %d times, last on worker %s", tr.unreadable, t.made.block.Worker))
	}
}

func (t *task) countWorkerLoss(id lineage.WorkerID) {
	tr := t.troubles()
	if tr.losses++; tr.losses >= maxLosses {
		advice := lineage.Failure{Message: "check the workers' logs, their memory and the network between them"}
		t.failStep(lineage.Crashed, advice, fmt.Sprintf("lost its worker %d times, last %s", tr.losses, id))
	}
}
