package lineage

import "time"

// JobID names one run of a job.
type JobID string

// StageID numbers a run's stages. A stage's inputs have lower ones.
type StageID int32

// Stage is a set of tasks, one a partition, each of which runs a chain of
// fused operators and writes one block. A stage never changes.
type Stage struct {
	ID       StageID
	Operator OperatorID // the last of the chain
	Name     string     // that operator, for messages

	// Action is the journal position at which an executor parks to run these
	// tasks, now and whenever they are redone: it has then read exactly the
	// entries before that position.
	Action int

	Partitions int
	Inputs     []Input

	// Work, if set, says what each task computes of the operator's partitions.
	// Partitions is then the number of tasks, which is all that a scheduler knows.
	Work []Work

	// Result marks a stage whose blocks the driver reads, and no other stage.
	Result bool

	// Foreign marks a stage whose blocks this scheduler adopts and must not make.
	// A step that lacks one fails as [Unreadable], so that the driver sends it again.
	Foreign bool

	// Memory is the number of bytes that each operator of a task may hold
	// before it spills. It is fixed here so that every attempt spills alike.
	Memory int64
}

// Work is what one task computes: several whole partitions, or a piece of one.
type Work struct {
	From, To int // the partitions in [From, To)

	// A piece reads only the blocks in [First, End) of the input that is Divided.
	// End is zero if the partitions are whole.
	First, End int
}

// Reach says which blocks of an input a task needs.
type Reach uint8

const (
	// All is every block, as after a shuffle.
	All Reach = iota
	// Same is the block of the task's own partition.
	Same
	// Listed is the blocks that Input.Partitions lists for the task.
	Listed
)

// Input is a stage's dependency on the blocks of another. A stage has at most
// one for each other stage.
type Input struct {
	Stage      StageID
	Operator   OperatorID // the operator whose rows the blocks hold
	Reach      Reach
	Partitions [][]int // by task, for Listed

	// Positional marks a consumer whose rows depend on the order of these
	// rows, and not just on which they are.
	Positional bool

	// Broadcast marks a shuffle that every task reads whole.
	Broadcast bool

	// Indexed marks the side of a join to index, in place of the one that was
	// expected to be smaller. Divided marks the side that pieces share out.
	Indexed, Divided bool

	// Work is that of the input's stage, which says where its partitions are.
	Work []Work
}

// Needs lists the input's partitions that a task reads. If it reads them all,
// all is true and there is no list.
func (in Input) Needs(task int) (partitions []int, all bool) {
	switch in.Reach {
	case Same:
		return []int{task}, false
	case Listed:
		return in.Partitions[task], false
	default:
		return nil, true
	}
}

// Step is one request from a driver to a scheduler. An action takes one step
// or several, and a job has one open at a time. The fields apply in order.
type Step struct {
	Seq    int // counts the job's steps on this platform, from 1
	Action int // the journal position of the action that it serves

	// Release lists stages that no later step will want or read, so that
	// their blocks can go. Recovery may still have to rebuild them.
	Release []StageID

	Stages  []Stage   // those that the scheduler has not seen, in order of id
	Adopted []Block   // made on another platform, and since copied to a worker
	Lost    []BlockID // blocks that the driver was given and could not read
	Want    []Want    // the step ends when these, and what they need, exist
}

// Want asks for blocks of one stage.
type Want struct {
	Stage      StageID
	Partitions []int // none means all
}

// StepResult is how a step ended.
type StepResult struct {
	Seq     int
	Blocks  [][]Block    // for each Want, in its order; none after a failure
	Stages  []StageUsage // of each stage that started a task in this step
	Failure *Failure
}

// StageUsage sums up a stage's whole life so far, not just one step of it.
type StageUsage struct {
	Stage  StageID
	Tasks  int // attempts started
	Reruns int // of those, the ones that were neither their partition's first nor speculative

	// The rest count each finished partition once, however often it was redone.
	Rows     int64
	Bytes    int64
	RawBytes int64
	Usage    Usage

	Longest time.Duration // of any one task that finished
}
