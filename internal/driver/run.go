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
	Watch      Watcher           // set by Start
	Print      func(line string) // given what tasks print on the cluster; nil for standard error

	// Detached is set if this process is the driver of a detached job.
	Detached *remote.DetachedDriver
}

// Run is one run of a job. Only Progress, Snapshot, History, Planned and Sent are safe for concurrent use.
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

// Progress is how far a run has come.
type Progress struct {
	Action      string // the one that is running, if any
	Actions     int    // those that have ended
	Done, Total int    // tasks of the running action that are known so far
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

// Journals reports whether entries' values are wanted, for executors to replay.
func (r *Run) Journals() bool { return r.journal.kept }

// Record appends an entry to the journal. A detached job's results are logged
// at once, so that no later driver repeats their calls.
func (r *Run) Record(entry lineage.Entry) {
	r.journal.add(entry)
	if r.config.Detached != nil && len(entry.Value) > 0 && r.Err() == nil {
		r.broken = r.cluster.job.Record(r.ctx, r.journal.take())
	}
}

// History is what earlier runs of the job measured, and this one so far. It is
// saved when the run closes, after its services.
func (r *Run) History() *history.History { return r.history }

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

// Progress returns how far the run has come.
func (r *Run) Progress() Progress {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.progress
	p.Done, p.Total = p.Done+r.afar.Done, p.Total+r.afar.Total
	if r.polled != nil {
		done, total := r.polled.progress()
		p.Done, p.Total = p.Done+done, p.Total+total
	}
	return p
}

func (r *Run) setProgress(change func(*Progress)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.progress)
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
	out := r.Snapshot()
	addStatements(out, r.sent)
	out.Counters = r.counters
	if cause != nil {
		out.Error = cause.Error()
	}
	r.live.close(out, cause)
	return out
}

// JournalLimit is the most bytes that a run's journal may hold.
const JournalLimit = 256 << 20

// journal holds the entries that the cluster has not been sent.
type journal struct {
	kept     bool
	unsent   []lineage.Entry
	length   int
	size     int64
	overflow string // the call whose entry passed the limit
}

func (j *journal) take() []lineage.Entry {
	entries := j.unsent
	j.unsent = nil
	return entries
}

func (j *journal) add(entry lineage.Entry) {
	j.length++
	if !j.kept {
		return
	}
	j.unsent = append(j.unsent, entry)
	if j.size += entry.Size(); j.size > JournalLimit {
		j.kept, j.unsent, j.overflow = false, nil, entry.Call
	}
}
