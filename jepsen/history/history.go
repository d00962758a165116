// Package history is the record of one run of the fault suite, the checkers that judge it, and its picture. It
// starts no process, and is not offered to users.
package history

import (
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/jepsen/workload"
)

// History is all that clients saw, and all that was done to the cluster.
type History struct {
	Seed      int64     `json:"seed"`
	Began     time.Time `json:"began"` // when the cluster was ready
	Faults    []Fault   `json:"faults"`
	Jobs      []Job     `json:"jobs"`
	Streams   []Stream  `json:"streams,omitempty"`
	Calls     []Call    `json:"calls"`
	Replicas  []Replica `json:"replicas"`
	Deaths    []string  `json:"deaths"`    // of masters and workers that nobody signalled
	Unsettled []string  `json:"unsettled"` // what was still amiss long after the last fault
}

// Span is a stretch of time, counted from the history's beginning.
type Span struct {
	From time.Duration `json:"from"`
	To   time.Duration `json:"to"`
}

// Overlaps reports whether two spans share a moment.
func (s Span) Overlaps(other Span) bool { return s.From <= other.To && other.From <= s.To }

// Fault is one thing that was done to the cluster.
type Fault struct {
	Span
	Kind   string `json:"kind"`
	Target string `json:"target"`
	Effect string `json:"effect"` // the evidence that it took effect, or empty if it did not
}

// State is where a job stands.
type State string

// A job is absent, then open, and then stays in one of the other states.
const (
	Absent    State = "absent"
	Open      State = "open"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Cancelled State = "cancelled"
	Killed    State = "killed" // its attached driver was
)

// Job is what came of one job.
type Job struct {
	Span
	ID       string        `json:"id"`
	Spec     workload.Spec `json:"spec"`
	Detached bool          `json:"detached"`

	State   State           `json:"state"` // the last that its submitter saw
	Failure string          `json:"failure,omitempty"`
	Result  workload.Result `json:"result"`
	Folder  *Folder         `json:"folder,omitempty"` // absent unless its output exists
	Marks   []workload.Mark `json:"marks"`
}

// Folder is an output as it was found in the end.
type Folder struct {
	Files []string `json:"files"`
	Rows  []string `json:"rows"`
}

// Operation is a kind of call.
type Operation string

// The operations.
const (
	Submit Operation = "submit"
	Cancel Operation = "cancel"
	Status Operation = "status" // of all jobs at once
)

// Call is a client's request about detached jobs. After most errors it may take effect later, or never.
type Call struct {
	Span
	Operation Operation        `json:"operation"`
	Job       string           `json:"job,omitempty"`
	States    map[string]State `json:"states,omitempty"` // the answer, which leaves out absent jobs
	Error     string           `json:"error,omitempty"`
	Void      bool             `json:"void,omitempty"` // its error promises that it had no effect
}

// Replica is a master's account of its state at some moment.
type Replica struct {
	At     time.Duration `json:"at"`
	Master string        `json:"master"`
	Leader bool          `json:"leader"`
	Index  uint64        `json:"index"`
	Digest string        `json:"digest"`
}

// Effective lists the faults that are known to have taken effect while some job or stream was open.
func (h *History) Effective() (faults []Fault) {
	for _, f := range h.Faults {
		open := slices.ContainsFunc(h.Jobs, func(j Job) bool { return f.Overlaps(j.Span) }) ||
			slices.ContainsFunc(h.Streams, func(s Stream) bool { return f.Overlaps(s.Span) })
		if f.Effect != "" && open {
			faults = append(faults, f)
		}
	}
	return faults
}
