package master

import (
	"fmt"
	"sync"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/view"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// Figures say how a master is doing.
type Figures struct {
	Counts
	KnowsLeader  bool
	AppliedIndex uint64
	MissingBlobs int
	Expires      time.Time // its certificate

	Cluster *ClusterFigures // nil unless it leads
}

// Counts are what a master has seen as leader, since its process started.
type Counts struct {
	Reigns, WorkersLost    int64
	Jobs, Attempts         Endings
	TaskTime               time.Duration
	BlockBytes, SpillBytes int64
}

// Endings count by how things ended.
type Endings struct{ Succeeded, Failed, Cancelled, Lost int64 }

// ClusterFigures are what only the leader knows.
type ClusterFigures struct {
	Workers struct{ Alive, Draining, Resting, Dead int }
	Jobs    struct{ Running, Queued int }

	Slots, RunningTasks, WaitingTasks int
	OldestJob                         time.Duration // of the open ones
	Streams                           []StreamFigures
}

type tally struct {
	mu     sync.Mutex
	counts Counts
}

func (t *tally) add(change func(*Counts)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.counts)
}

func (t *tally) jobEnded(as view.State) {
	t.add(func(c *Counts) {
		switch as {
		case view.Succeeded:
			c.Jobs.Succeeded++
		case view.Cancelled:
			c.Jobs.Cancelled++
		default:
			c.Jobs.Failed++
		}
	})
}

func (t *tally) attemptEnded(o lineage.Outcome) {
	t.add(func(c *Counts) {
		switch {
		case o.Failure == nil:
			c.Attempts.Succeeded++
		case o.Failure.Kind == lineage.Aborted:
			c.Attempts.Cancelled++
		default:
			c.Attempts.Failed++
		}
		c.TaskTime += o.Usage.Time
		c.BlockBytes += o.Block.Bytes
		c.SpillBytes += o.Usage.SpillBytes
	})
}

// Figures returns the master's figures as they are now.
func (m *Master) Figures() Figures {
	f := Figures{KnowsLeader: m.knowsLeader(), AppliedIndex: m.raft.AppliedIndex(), MissingBlobs: len(m.blobs.missing()), Expires: m.identity.Expires()}
	m.tally.add(func(c *Counts) { f.Counts = *c })
	if r, _ := m.current(); r != nil {
		f.Cluster = r.figures()
	}
	return f
}

func (m *Master) knowsLeader() bool {
	_, id := m.raft.LeaderWithID()
	r, _ := m.current()
	return r != nil || id != "" && string(id) != m.name
}

// Ready says why the master is not a full member of a working cluster, if it is not.
func (m *Master) Ready() error {
	if !m.knowsLeader() {
		return errNoLeader
	}
	if missing := len(m.blobs.missing()); missing > 0 {
		return fmt.Errorf("it has yet to copy %d blobs from the other masters", missing)
	}
	return nil
}

func (r *reign) figures() *ClusterFigures {
	f := new(ClusterFigures)
	for _, w := range r.workerStatus() {
		switch f.RunningTasks += int(w.Running); {
		case !w.Alive:
			f.Workers.Dead++
		case w.Draining:
			f.Workers.Draining++
		case w.Resting:
			f.Workers.Resting++
		default:
			f.Workers.Alive++
			f.Slots += int(w.Worker.Slots)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	unfinished := 0
	for _, j := range r.jobs {
		if j.driver != nil && j.driver.worker() == "" {
			f.Jobs.Queued++
		} else {
			f.Jobs.Running++
		}
		done, total := r.scheduler.Progress(j.id)
		unfinished += total - done
		f.OldestJob = max(f.OldestJob, time.Since(time.Unix(0, j.spec.Submitted)))
	}
	f.WaitingTasks, f.Streams = max(0, unfinished-f.RunningTasks), r.streamFigures()
	return f
}
