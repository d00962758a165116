package driver

import (
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// Watcher follows a run. Its methods are called from any goroutine, some under
// the local engine's lock, so they return at once and do not call the run.
type Watcher interface {
	// These tell of the local engine's steps and tasks.
	StepStarted(lineage.Step)
	StepEnded(ok bool)
	TaskStarted(lineage.Task)
	TaskEnded(lineage.Outcome)
	// Opened tells of the run's job on the cluster, if it comes to have one.
	Opened(*remote.Job)
	// Changed says that [Run.Snapshot] has something new.
	Changed()
}

// Snapshot returns the report so far, without statements or counters. It takes
// time in proportion to the run's operators and stages.
func (r *Run) Snapshot() *report.Report {
	out := r.ledger.snapshot()
	out.Seconds = time.Since(r.started).Seconds()
	return out
}

// Planned adds to the time that the report gives for planning.
func (r *Run) Planned(took time.Duration) {
	r.ledger.edit(func() { r.ledger.report.PlanningSeconds += took.Seconds() })
}
