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
	// TaskStarted and TaskEnded tell of the local engine's tasks.
	TaskStarted(lineage.Task)
	TaskEnded(lineage.Outcome)
	// Opened tells of the run's job on the cluster, if it comes to have one.
	Opened(*remote.Job)
	// Changed says that [Run.Snapshot] has something new.
	Changed()
}

type unwatched struct{}

func (unwatched) TaskStarted(lineage.Task)  {}
func (unwatched) TaskEnded(lineage.Outcome) {}
func (unwatched) Opened(*remote.Job)        {}
func (unwatched) Changed()                  {}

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
