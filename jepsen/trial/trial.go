// Package trial runs one seed of the fault suite: a cluster of real processes, jobs on it, and faults. It records
// what happens and judges nothing. It is not offered to users.
//
// A trial has a process to itself. If that was started after [Isolate], each node gets a host and a
// small disk. Otherwise all run on loopback, and only processes and files are harmed.
package trial

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/jepsen/history"
	"github.com/gamelan-dataflow/gamelan/jepsen/workload"
)

// patience bounds each wait for something that must come. It is far above any time-out of the cluster's.
const patience = 2 * time.Minute

// Config describes a trial.
type Config struct {
	Seed     int64
	Dir      string // empty, and absolute
	Tool     string // the gamelan program
	Job      string // the program in jepsen/job
	Follower string // the program in jepsen/follower
	Isolated bool

	// These narrow the schedule. Empty means all.
	Faults    []string
	Workloads []workload.Kind
}

type trial struct {
	Config
	*cluster

	mu       sync.Mutex
	history  history.History
	leader   *node             // as last seen, or nil
	attached map[*child]string // running drivers, with their jobs' ids
}

// Run returns the history of a trial. An error is the suite's own trouble, or a cluster that never became ready.
func Run(ctx context.Context, c Config) (*history.History, error) {
	plan, err := newSchedule(c)
	if err != nil {
		return nil, err
	}
	t := &trial{Config: c, cluster: &cluster{}, history: history.History{Seed: c.Seed}, attached: map[*child]string{}}
	err = t.start(ctx, c, plan.masters, plan.slots)
	if warmUp := t.warmUp; err == nil && !plan.cold {
		if len(plan.streams) > 0 {
			warmUp = t.warmUpStreams
		}
		err = warmUp(ctx)
	}
	if err == nil {
		err = t.play(ctx, plan)
	}
	t.history.Deaths = t.deaths()
	return &t.history, errors.Join(err, t.stop())
}

func (t *trial) play(ctx context.Context, plan schedule) error {
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	check := func(err error) {
		if err != nil {
			abandon(err)
		}
	}
	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	waiting, stopWaiting := context.WithCancelCause(ctx)
	defer stopWaiting(nil)

	var watchers, lanes, jobs sync.WaitGroup
	t.history.Began, t.history.Jobs = time.Now(), make([]history.Job, len(plan.jobs))
	t.history.Streams = make([]history.Stream, len(plan.streams))
	watchers.Go(func() { check(t.watchMasters(watching)) })
	for range 2 {
		watchers.Go(func() { check(t.watchJobs(watching)) })
	}
	for i, job := range plan.jobs {
		jobs.Go(func() { check(t.runJob(waiting, job, &t.history.Jobs[i])) })
	}
	healed := make(chan struct{})
	for i, stream := range plan.streams {
		jobs.Go(func() { check(t.runStream(waiting, stream, healed, &t.history.Streams[i])) })
	}
	for _, lane := range plan.lanes {
		lanes.Go(func() { check(t.runLane(ctx, lane)) })
	}
	lanes.Wait()
	close(healed)
	defer time.AfterFunc(patience, func() { stopWaiting(errors.New("the suite waited " + patience.String())) }).Stop()
	jobs.Wait()
	stopWatching()
	watchers.Wait()
	check(t.settle(ctx))
	for i := range t.history.Jobs {
		check(inspect(&t.history.Jobs[i]))
	}
	return context.Cause(ctx)
}

func (t *trial) now() time.Duration { return time.Since(t.history.Began) }

// sleepUntil reports false if ctx ended first.
func (t *trial) sleepUntil(ctx context.Context, at time.Duration) bool {
	return transport.Sleep(ctx, at-t.now())
}

func (t *trial) record(change func(*history.History)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.history)
}

// poll reports whether a condition came to hold in time.
func poll(ctx context.Context, limit time.Duration, condition func() bool) bool {
	for deadline := time.Now().Add(limit); !condition(); {
		if time.Now().After(deadline) || !transport.Sleep(ctx, 50*time.Millisecond) {
			return false
		}
	}
	return true
}
