package scheduler

import "github.com/gamelan-dataflow/gamelan/lineage"

// Command is something for the scheduler's owner to do. Commands to one
// worker, and those that are logged, must take effect in the order given.
type Command interface{ command() }

// Launch starts a task in a free slot.
type Launch struct {
	Worker lineage.WorkerID
	Task   lineage.Task
}

// Abort asks a worker to stop a task. Its slot is taken until it has ended.
type Abort struct {
	Worker lineage.WorkerID
	Job    lineage.JobID
	Task   lineage.BlockID
}

// Drop has a worker delete all that it holds of a stage.
type Drop struct {
	Worker lineage.WorkerID
	Job    lineage.JobID
	Stage  lineage.StageID
}

// Keep says that an attempt is its partition's winner. A master logs it. The
// usage of one that made the same rows again is that of the first.
type Keep struct {
	Job     lineage.JobID
	Outcome lineage.Outcome
}

// Discard withdraws winners that were made from rows which have since come
// out differently. A master logs it.
type Discard struct {
	Job    lineage.JobID
	Blocks []lineage.BlockID
}

// Evict says that a worker does not serve its blocks. The scheduler already
// treats it as lost; a master logs the loss and turns that incarnation away.
type Evict struct {
	Worker lineage.WorkerID
}

// EndStep answers a job's open step, once none of its tasks is running. A
// master tells the driver after this and the commands before it are logged.
type EndStep struct {
	Job    lineage.JobID
	Result lineage.StepResult
}

func (Launch) command()  {}
func (Abort) command()   {}
func (Drop) command()    {}
func (Keep) command()    {}
func (Discard) command() {}
func (Evict) command()   {}
func (EndStep) command() {}
