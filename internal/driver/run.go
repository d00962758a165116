// Package driver runs a job's actions: it places each, cuts its graph into
// stages, and has the local engine or a cluster run them. It keeps the journal
// and the report.
//
// It is an engine part, not offered to users: it may change in any release.
package driver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/executor"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/history"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// Config is what a run needs to know.
type Config struct {
	Job      remote.JobSpec
	Settings executor.Settings

	Files  *storage.Files // closed with the run
	Routes *http.ServeMux // what the run serves to its executors

	Engine     *Engine
	ScratchDir string
	Cluster    string             // the cluster's file, if there is one
	Platform   crossplan.Platform // empty to let the planner choose
	StateDir   string             // for the planner's history; empty for the default
	Warn       func(message string)
	Print      func(line string) // given what tasks print on the cluster; nil for standard error

	// Detached is set if this process is the driver of a detached job.
	Detached *remote.DetachedDriver
}

// Run is one run of a job. Only Progress, History, Planned and Sent are safe for concurrent use.
type Run struct {
	ctx         context.Context
	cancel      context.CancelCauseFunc
	config      Config
	started     time.Time
	checkpoints *executor.Checkpoints
	local       *localJob
	cluster     *cluster
	journal     journal
	stages      stageTable
	ledger      *ledger
	live        *live
	history     *history.History
	keys        keyring
	steps       map[crossplan.Platform]int // submitted so far
	counters    map[string]int64
	shares      map[string]int64 // of the counters that count a partition once
	broken      error            // why no further action can run
	stopped     bool
	services    map[string]Service

	// What earlier drivers of a detached job left:
	past      []lineage.Entry // the entries still to be recalled
	inherited lineage.StageID // the stages below this

	mu       sync.Mutex
	progress Progress
	sent     []*report.Statement
	polled   *localJob // to be asked for the progress of its open step
	afar     Progress  // of the cluster's open step
}

// Start starts a run. Unless the job is detached, it touches neither the disk nor
// the network. The run's context ends when ctx does, or the cluster cancels the job.
func Start(ctx context.Context, config Config) *Run {
	ctx, cancel := context.WithCancelCause(ctx)
	r := &Run{
		ctx: ctx, cancel: cancel, config: config, started: time.Now(),
		checkpoints: executor.NewCheckpoints(config.Settings.CheckpointDir, config.Files),
		stages:      newStageTable(),
		ledger:      newLedger(config.Job),
		history:     history.Open(config.StateDir, config.Job.Name, config.Warn),
		keys:        newKeyring(),
		steps:       map[crossplan.Platform]int{},
		counters:    map[string]int64{},
		shares:      map[string]int64{},
	}
	r.follow()
	r.cluster = newCluster(r)
	r.journal.kept = config.HasCluster() && config.Platform != crossplan.Local
	if config.Detached != nil {
		r.broken = r.takeOver()
	}
	return r
}

// HasCluster reports whether a run has a cluster to turn to.
func (c Config) HasCluster() bool { return c.Cluster != "" || c.Detached != nil }

// Context is cancelled when the run should stop.
func (r *Run) Context() context.Context { return r.ctx }

// Cancel stops the run, for the given cause.
func (r *Run) Cancel(cause error) { r.cancel(cause) }

// History is what earlier runs of the job measured, and this one so far. It is
// saved when the run closes, after its services.
func (r *Run) History() *history.History { return r.history }

// Slots is how many tasks the driver's own process runs at once.
func (r *Run) Slots() int { return r.config.Engine.slots }

// Warn tells the user of a fault that does not fail the run.
func (r *Run) Warn(message string) { r.config.Warn(message) }

// Counters returns the users' counters, as of the last action that succeeded.
func (r *Run) Counters() map[string]int64 { return maps.Clone(r.counters) }

// countAll adds to counters. A share adds only what it has not added before.
func (r *Run) countAll(counts map[string]int64) {
	for name, n := range counts {
		if counter, _, isShare := strings.Cut(name, graph.ShareMark); isShare {
			n = max(0, n-r.shares[name])
			r.shares[name] += n
			name = counter
		}
		r.counters[name] += n
	}
}

// Uncache frees a cached operator's blocks, and stops caching it.
func (r *Run) Uncache(op lineage.OperatorID) { r.stages.uncache(op) }

// Err says why the run cannot go on, if it cannot.
func (r *Run) Err() error {
	if r.broken == nil {
		r.broken = context.Cause(r.ctx)
	}
	return r.broken
}

// Broken is the error that Err has returned, if any. Unlike Err, it does not
// count a cancellation that came after the job's last call.
func (r *Run) Broken() error { return r.broken }

// Replaced reports whether another driver has taken the job over. What this one
// has staged or checkpointed is then the other's to remove.
func (r *Run) Replaced() bool { return errors.Is(context.Cause(r.ctx), remote.ErrReplaced) }

// snapshot returns the report so far, without statements or counters. It takes
// time in proportion to the run's operators and stages.
func (r *Run) snapshot() *report.Report {
	out := r.ledger.snapshot()
	out.Seconds = time.Since(r.started).Seconds()
	return out
}

// Planned adds to the time that the report gives for planning.
func (r *Run) Planned(took time.Duration) {
	r.ledger.edit(func() { r.ledger.report.PlanningSeconds += took.Seconds() })
}

// stop ends every task of the run, everywhere, and frees its blocks.
func (r *Run) stop(cause error) {
	if r.stopped {
		return
	}
	r.stopped = true
	if r.local != nil {
		r.local.close()
	}
	r.cluster.close(cause)
	if r.stages.checkpointed && !r.Replaced() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), time.Minute)
		defer cancel()
		if err := r.checkpoints.Remove(ctx); err != nil {
			r.config.Warn(fmt.Sprintf("removing the run's checkpoints: %v", err))
		}
	}
}

// Close ends the run, which failed if there is a cause, and returns its report.
func (r *Run) Close(cause error) *report.Report {
	r.stop(cause)
	r.config.Files.Close()
	for _, service := range r.services {
		service.Close()
	}
	r.history.Save()
	out := r.snapshot()
	addStatements(out, r.sent)
	out.Counters = r.counters
	if cause != nil {
		out.Error = cause.Error()
	}
	r.live.close(out, cause)
	return out
}
