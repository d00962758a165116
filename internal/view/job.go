package view

import (
	"encoding/json"
	"time"
)

// State is where a job, a stage or an attempt stands.
type State string

// The states. Only a job or a stage is ever Waiting, and only an attempt Lost.
const (
	Waiting   State = "waiting"
	Running   State = "running"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Cancelled State = "cancelled" // also an attempt that was told to stop
	Lost      State = "lost"      // its worker was lost while it ran
)

// Job is one run of a job.
type Job struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	State     State     `json:"state"`
	Submitted time.Time `json:"submitted"`
	Ended     time.Time `json:"ended,omitzero"`
	Detached  bool      `json:"detached"`
	Driver    string    `json:"driver,omitempty"` // the worker that runs a detached job's
	Failure   string    `json:"failure,omitempty"`

	// These are sums over the stages that are known so far.
	Tasks        int `json:"tasks"`
	TasksDone    int `json:"tasks_done"`
	TasksRunning int `json:"tasks_running"`
	TasksRerun   int `json:"tasks_rerun"`
}

// Detail is all that is known of a job, but for its attempts and its log.
type Detail struct {
	Job
	Now    time.Time `json:"now"`
	Stages []Stage   `json:"stages"` // in order of id
	Events []Event   `json:"events"` // oldest first
	Stream *Stream   `json:"stream,omitempty"`

	// Report is the JSON of --report as it stands, less its timeline: operators,
	// estimates and the planner's reasons. It is absent until the driver sends one.
	Report json.RawMessage `json:"report,omitempty"`
}

// Micros is a moment of a job, in microseconds since it was submitted.
type Micros int64

// Duration returns the time since the job was submitted.
func (m Micros) Duration() time.Duration { return time.Duration(m) * time.Microsecond }

// Stage is a set of tasks.
type Stage struct {
	ID       int    `json:"id"`
	Name     string `json:"name"`             // such as "ReduceByKey at job/main.go:12"
	Operator int    `json:"operator"`         // the id of its last one
	Inputs   []int  `json:"inputs,omitempty"` // ids of stages
	Output   string `json:"output,omitempty"` // shuffle, cache, checkpoint, shared or result
	State    State  `json:"state"`
	Start    Micros `json:"start_us"`         // of its first attempt
	End      Micros `json:"end_us,omitempty"` // of its last; absent while it waits or runs

	Tasks        int `json:"tasks"` // its partitions, or as many of them as are wanted
	TasksDone    int `json:"tasks_done"`
	TasksRunning int `json:"tasks_running"`
	TasksRerun   int `json:"tasks_rerun"`

	// These count each finished partition once.
	InputRows  int64 `json:"input_rows,omitempty"` // emitted by the first operator of its chain
	Rows       int64 `json:"rows"`                 // written
	Bytes      int64 `json:"bytes"`
	RawBytes   int64 `json:"raw_bytes"`
	SpillBytes int64 `json:"spill_bytes"`
}

// Attempts is the attempts that have started or changed. One that changes comes
// again, and replaces the earlier one of its Index.
type Attempts struct {
	Page
	Attempts []Attempt `json:"attempts"`
}

// Attempt is one try at a task.
type Attempt struct {
	Index     int    `json:"index"` // counts the job's attempts as they start, from 0
	Stage     int    `json:"stage"`
	Partition int    `json:"partition"`
	Try       int    `json:"try,omitempty"` // how many attempts at this partition came before
	Worker    string `json:"worker"`        // an id, or DriverWorker
	State     State  `json:"state"`
	Start     Micros `json:"start_us"`
	End       Micros `json:"end_us,omitempty"` // absent while it runs

	Speculative bool   `json:"speculative,omitempty"` // a second copy of a slow task
	Rows        int64  `json:"rows,omitempty"`
	Bytes       int64  `json:"bytes,omitempty"`
	SpillBytes  int64  `json:"spill_bytes,omitempty"`
	Failure     string `json:"failure,omitempty"` // its first line
}

// EventKind says what happened.
type EventKind string

// The kinds of event.
const (
	WorkerLost    EventKind = "worker_lost"
	LeaderChanged EventKind = "leader_changed"
	DriverStarted EventKind = "driver_started"
	HandedOver    EventKind = "handed_over" // local tasks went to the cluster
)

// Event is a moment that explains a job's timeline.
type Event struct {
	At     Micros    `json:"at_us"`
	Kind   EventKind `json:"kind"`
	Worker string    `json:"worker,omitempty"`
	Text   string    `json:"text"`
}

// Timeline is a whole run's course, as a saved report holds it.
type Timeline struct {
	Job      Job       `json:"job"`
	Stages   []Stage   `json:"stages"`
	Events   []Event   `json:"events"`
	Attempts []Attempt `json:"attempts"`
	Dropped  int64     `json:"dropped"` // attempts that were not kept
}

// Stream is how a streaming job is keeping up.
type Stream struct {
	LagSeconds   float64 `json:"lag_seconds"`   // the age of the oldest input that is not committed
	PendingBytes int64   `json:"pending_bytes"` // of that input
	Batches      []Batch `json:"batches"`       // the most recent, oldest first
}

// Batch is one committed batch of a stream.
type Batch struct {
	Number     int64     `json:"number"`
	Started    time.Time `json:"started"`
	Seconds    float64   `json:"seconds"`
	Rows       int64     `json:"rows"`
	Bytes      int64     `json:"bytes"`
	StateRows  int64     `json:"state_rows"`
	LateRows   int64     `json:"late_rows"`
	LagSeconds float64   `json:"lag_seconds"` // from its oldest input's arrival to its commit
}
