package lineage

import "time"

// Task is one attempt at one partition of a stage.
type Task struct {
	Job    JobID
	ID     BlockID
	Try    int // how many attempts at this partition came before
	Stage  *Stage
	Inputs []Located // one for each of Stage.Inputs
}

// Located lists the blocks of one input that a task needs, in partition
// order. The list is shared between tasks and never changed.
type Located struct {
	Blocks []Block

	// Version, unless zero, is the same for two lists of a job exactly when
	// they are the same list, so that a long one need be sent only once.
	Version uint64
}

// Outcome is how an attempt ended.
type Outcome struct {
	Block   Block // only its ID is set after a failure
	Usage   Usage
	Failure *Failure
}

// Usage is what tasks measured and counted.
type Usage struct {
	Time       time.Duration
	CPU        time.Duration // their share of their process's processor time
	SpillBytes int64
	Rows       map[OperatorID]int64 // emitted by each operator
	Counters   map[string]int64     // users' counters

	// Spent is the nanoseconds that each fused operator took by itself, in the
	// few tasks that sample them. Only its proportions mean anything.
	Spent map[OperatorID]int64
}

// Add adds other to u.
func (u *Usage) Add(other Usage) {
	u.Time += other.Time
	u.CPU += other.CPU
	u.SpillBytes += other.SpillBytes
	u.Spent = addCounts(u.Spent, other.Spent)
	u.Rows = addCounts(u.Rows, other.Rows)
	u.Counters = addCounts(u.Counters, other.Counters)
}

func addCounts[K comparable](sum, more map[K]int64) map[K]int64 {
	if sum == nil && len(more) > 0 {
		sum = make(map[K]int64, len(more))
	}
	for key, n := range more {
		sum[key] += n
	}
	return sum
}

// FailureKind decides what a scheduler does about a failure.
type FailureKind uint8

const (
	// Fatal would happen again: users' code failed or panicked, or an input is
	// bad. The step fails at once.
	Fatal FailureKind = iota + 1
	// Diverged means that a replay, or a recomputed block that was already
	// used, differs from the original. The step fails at once.
	Diverged
	// Unreadable means that Failure.Block is missing or damaged. It is rebuilt.
	Unreadable
	// Unreachable means that the worker holding Failure.Block does not serve
	// it. All that worker's blocks are rebuilt.
	Unreachable
	// Crashed means that the executor died, or that its host failed it, as by
	// a full disk. The task is tried a few times, on other workers if any.
	Crashed
	// Aborted means that the task was told to stop.
	Aborted
)

// Failure says why a task or a step failed. Its text may be any bytes.
type Failure struct {
	Kind    FailureKind
	Message string
	Site    string  // the user's file and line, if known
	Stack   string  // of a panic, or the last words of a dead executor
	Block   BlockID // for Unreadable and Unreachable

	// Cause is the original error. It does not leave the process.
	Cause error
}

func (f *Failure) Error() string { return f.Message }

// Unwrap returns the original error, if it arose in this process.
func (f *Failure) Unwrap() error { return f.Cause }
