package driver

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/release"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/internal/secret"
	"github.com/gamelan-dataflow/gamelan/internal/timeline"
	"github.com/gamelan-dataflow/gamelan/internal/view"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// clusterPatience is how long a run's page waits to hear of the workers.
const clusterPatience = 2 * time.Second

// live is a run as its driver sees it: its timeline, and the [view.Source] that reads that.
type live struct {
	run      *Run
	timeline *timeline.Timeline
	secrets  secret.Set
	running  atomic.Int64 // local tasks

	mu      sync.Mutex
	job     view.Job
	remote  *remote.Job  // nil unless the run is open on a cluster
	cluster view.Cluster // as last heard
}

// follow starts the run's timeline, before it does anything.
func (r *Run) follow() {
	spec := &r.config.Job
	secrets := secret.Set(spec.Secrets)
	r.live = &live{
		run: r, secrets: secrets, timeline: timeline.New(r.started, secrets.Blank),
		job: view.Job{ID: string(spec.ID), Name: secrets.Blank(spec.Name), State: view.Running, Detached: r.config.Detached != nil},
	}
	r.live.timeline.DrawPlanWith(func() any { return r.live.label(r.snapshot()) })
	spec.Timeline, spec.Print = r.live.timeline, r.config.Print
}

// View shows the run, with its local and its cluster tasks, to any goroutine.
func (r *Run) View() view.Source { return r.live }

// label tells the timeline what the stages of a report are for.
func (l *live) label(r *report.Report) *report.Report {
	for _, s := range r.Stages {
		l.timeline.Label(s.ID, s.Output)
	}
	return r
}

// close ends the timeline of a run whose tasks have stopped, and adds it to the report.
func (l *live) close(r *report.Report, cause error) {
	l.label(r)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.job.State, l.job.Ended, l.remote = view.Succeeded, time.Now(), nil
	if cause != nil {
		l.job.State, l.job.Failure = view.Failed, l.secrets.Blank(cause.Error())
		if errors.Is(cause, context.Canceled) || remote.IsCancellation(cause) {
			l.job.State = view.Cancelled
		}
	}
	l.timeline.Close(l.job.State)
	// The caller may change the report while a page still shows the run.
	last := *r
	l.timeline.DrawPlanWith(func() any { return &last })
	r.Timeline = l.timeline.Saved(l.job)
}

// taskStarted is called under the local engine's lock.
func (l *live) taskStarted(task lineage.Task) {
	l.running.Add(1)
	l.timeline.Start(view.DriverWorker, task)
}

func (l *live) taskEnded(outcome lineage.Outcome) {
	l.running.Add(-1)
	l.timeline.End(outcome)
}

func (l *live) opened(job *remote.Job) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.remote = job
}

func (l *live) Cluster(ctx context.Context) (view.Cluster, error) {
	l.mu.Lock()
	open, c := l.remote, l.cluster
	l.mu.Unlock()
	if open != nil {
		ctx, cancel := context.WithTimeout(ctx, clusterPatience)
		defer cancel()
		if heard, err := open.Cluster(ctx); err == nil {
			l.mu.Lock()
			l.cluster, c = heard, heard
			l.mu.Unlock()
		}
	}
	engine := l.run.config.Engine
	self := view.Worker{
		ID: view.DriverWorker, Name: view.DriverWorker, Alive: true,
		Slots: engine.slots, RunningTasks: int(l.running.Load()), Memory: engine.memory,
	}
	return view.Cluster{
		Now: time.Now(), Release: release.Version(),
		Masters: append([]view.Master{}, c.Masters...), Workers: append([]view.Worker{self}, c.Workers...),
	}, nil
}

func (l *live) current() view.Job {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.job
}

func (l *live) Jobs(context.Context) ([]view.Job, error) {
	return []view.Job{l.timeline.Count(l.current())}, nil
}

func (l *live) Job(_ context.Context, id string) (view.Detail, error) {
	if job := l.current(); id == job.ID {
		return l.timeline.Detail(job), nil
	}
	return view.Detail{}, view.ErrNoJob
}

func (l *live) Attempts(_ context.Context, id, cursor string) (view.Attempts, error) {
	if id == l.current().ID {
		return l.timeline.Attempts(cursor), nil
	}
	return view.Attempts{}, view.ErrNoJob
}

func (l *live) Log(_ context.Context, id, cursor string) (view.Log, error) {
	if id == l.current().ID {
		return l.timeline.Log(cursor), nil
	}
	return view.Log{}, view.ErrNoJob
}

func (l *live) Cancel(_ context.Context, id string) error {
	switch job := l.current(); {
	case id != job.ID:
		return view.ErrNoJob
	case job.State == view.Succeeded || job.State == view.Failed:
		return view.ErrEnded
	}
	l.run.Cancel(nil)
	return nil
}
