package scheduler

import (
	"fmt"
	"math"
	"time"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// Scheduler shares workers' slots among jobs. It is not safe for concurrent
// use. The slices in events and commands are shared with it, and must not be
// changed afterwards.
type Scheduler struct {
	attempts counter
	versions counter
	arrivals int           // numbers workers and jobs, to break ties
	now      time.Duration // the sum of all ticks

	workers map[lineage.WorkerID]*worker
	lost    map[lineage.WorkerID]bool
	usable  int            // workers that have slots and are not benched
	benched set[*worker]   // those that drain or rest
	free    queue[*worker] // those with a free one

	jobs  map[lineage.JobID]*job
	ready queue[*job] // those that may have a task to start

	touched []*job    // changed by the event at hand, and still to be settled
	out     []Command // what follows from the event at hand
}

// New returns a scheduler without workers or jobs. Attempts and the versions
// of lists carry the epoch in their upper half, so schedulers with different
// epochs never hand out the same one. A scheduler that restores jobs needs a
// higher epoch than those whose blocks it restores or adopts.
func New(epoch uint32) *Scheduler {
	start := counter(epoch) << 32
	return &Scheduler{
		attempts: start,
		versions: start,
		workers:  map[lineage.WorkerID]*worker{},
		lost:     map[lineage.WorkerID]bool{},
		jobs:     map[lineage.JobID]*job{},
	}
}

// Apply takes in an event and returns the commands that follow from it, in a
// slice that is the caller's.
func (s *Scheduler) Apply(e Event) []Command {
	switch e := e.(type) {
	case WorkerJoined:
		s.join(e.Worker, e.Slots)
	case WorkerLost:
		s.loseWorker(e.Worker)
	case WorkerDraining:
		s.drain(e)
	case Tick:
		s.now += max(e.Elapsed, 0)
		s.endRests()
	case StepSubmitted:
		s.submit(e.Job, e.Step)
	case StepNarrowed:
		s.narrow(e)
	case TaskEnded:
		s.report(e)
	case JobClosed:
		s.closeJob(e.Job)
	case JobRestored:
		s.restore(e)
	default:
		panic(fmt.Sprintf("scheduler: unknown event %T", e))
	}
	for _, j := range s.touched {
		j.advance()
		j.touched = false
	}
	clear(s.touched)
	s.touched = s.touched[:0]
	s.dispatch()
	if _, ticked := e.(Tick); ticked {
		s.speculate()
	}

	out := s.out
	s.out = nil
	return out
}

// Running returns how many of a worker's slots are taken.
func (s *Scheduler) Running(w lineage.WorkerID) int {
	if known := s.workers[w]; known != nil {
		return len(known.attempts)
	}
	return 0
}

// Progress counts the tasks of a job's open step. A loss can lower done and
// raise total. Both are zero if no step is open.
func (s *Scheduler) Progress(job lineage.JobID) (done, total int) {
	j := s.jobs[job]
	if j == nil || j.step == nil {
		return 0, 0
	}
	return j.step.done, j.step.done + j.pending
}

func (s *Scheduler) emit(c Command) { s.out = append(s.out, c) }

// counter holds an epoch in its upper half and counts in the lower.
type counter uint64

func (c *counter) next() uint64 {
	if uint32(*c) == math.MaxUint32 {
		panic(fmt.Sprintf("scheduler: epoch %d has used all its numbers", *c>>32))
	}
	*c++
	return uint64(*c)
}
