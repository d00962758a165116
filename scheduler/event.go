package scheduler

import (
	"time"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// Event is something that happened, for [Scheduler.Apply].
type Event interface{ event() }

// WorkerJoined offers a worker's slots.
type WorkerJoined struct {
	Worker lineage.WorkerID
	Slots  int
}

// WorkerLost takes away a worker, its tasks and its blocks, for good.
type WorkerLost struct {
	Worker lineage.WorkerID
}

// WorkerDraining starts or ends a time in which a worker gets no new task,
// unless no other is left. It keeps its running tasks and its blocks.
type WorkerDraining struct {
	Worker lineage.WorkerID
	On     bool
}

// Tick says that time has passed. Without ticks no task is a straggler.
type Tick struct {
	Elapsed time.Duration
}

// StepSubmitted opens a job's next step. A job's first step starts the job.
// A step that contradicts what the scheduler knows ends with a failure.
type StepSubmitted struct {
	Job  lineage.JobID
	Step lineage.Step
}

// StepNarrowed replaces what the open step wants, as when another platform takes
// over some of it. Tasks that are still needed go on. It is passed over if the
// step has ended or failed, or would be refused with these wants.
type StepNarrowed struct {
	Job  lineage.JobID
	Want []lineage.Want
}

// TaskEnded reports an attempt, and frees its slot. Every [Launch] is answered
// by one, aborted or not, unless its worker is lost first.
type TaskEnded struct {
	Worker  lineage.WorkerID
	Job     lineage.JobID
	Outcome lineage.Outcome
}

// JobClosed stops a job's tasks and forgets it. An open step gets no result.
// Whoever closes a job has its blocks deleted.
type JobClosed struct {
	Job lineage.JobID
}

// JobRestored gives a new scheduler a job as a log recorded it. The workers
// that are alive have joined before it, and a step that was open is submitted
// again after it: what that step repeats of this event is passed over.
type JobRestored struct {
	Job      lineage.JobID
	Stages   []lineage.Stage
	Released []lineage.StageID

	// Kept holds the last [Keep] of each partition that no [Discard] followed,
	// and adopted blocks. One whose worker has not joined, or whose stage is
	// released, is gone, and serves to check its recomputation.
	Kept []lineage.Outcome
}

func (WorkerJoined) event()   {}
func (WorkerLost) event()     {}
func (WorkerDraining) event() {}
func (Tick) event()           {}
func (StepSubmitted) event()  {}
func (StepNarrowed) event()   {}
func (TaskEnded) event()      {}
func (JobClosed) event()      {}
func (JobRestored) event()    {}
