package trial

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/jepsen/history"
)

const (
	watchInterval = 250 * time.Millisecond
	watchTimeout  = 1500 * time.Millisecond
)

// watch looks at the cluster again and again. It stays with one master for as long as that answers, as would a
// client that has not heard of an election, and starts afresh when it does not.
func (t *trial) watch(ctx context.Context, look func(context.Context, *remote.Client) error) error {
	for ctx.Err() == nil {
		client, err := remote.Dial(t.file)
		if err != nil {
			return err
		}
		for err == nil {
			brief, cancel := context.WithTimeout(ctx, watchTimeout)
			err = look(brief, client)
			cancel()
			transport.Sleep(ctx, watchInterval)
		}
		client.Close()
	}
	return nil
}

func (t *trial) watchJobs(ctx context.Context) error {
	return t.watch(ctx, func(ctx context.Context, client *remote.Client) error {
		_, err := t.listJobs(ctx, client)
		return err
	})
}

func (t *trial) watchMasters(ctx context.Context) error {
	return t.watch(ctx, func(ctx context.Context, client *remote.Client) error {
		_, err := t.status(ctx, client)
		return err
	})
}

func (t *trial) listJobs(ctx context.Context, client *remote.Client) (jobs []remote.JobStatus, err error) {
	err = t.call(history.Status, "", func() ([]remote.JobStatus, error) {
		jobs, err = client.Jobs(ctx)
		return jobs, err
	})
	return jobs, err
}

// status notes who leads, and each master's digest.
func (t *trial) status(ctx context.Context, client *remote.Client) (remote.Status, error) {
	status, err := client.Status(ctx)
	t.record(func(h *history.History) {
		t.leader = nil
		for _, m := range status.Masters {
			if m.Leader {
				t.leader = t.masters[slices.IndexFunc(t.masters, func(n *node) bool { return n.name == m.ID })]
			}
			if m.StateDigest != "" {
				h.Replicas = append(h.Replicas, history.Replica{At: t.now(), Master: m.ID, Leader: m.Leader, Index: m.AppliedIndex, Digest: m.StateDigest})
			}
		}
	})
	return status, err
}

// settle waits for the cluster to be whole and idle again, and records what is amiss if it does not get there.
func (t *trial) settle(ctx context.Context) error {
	client, err := remote.Dial(t.file)
	if err != nil {
		return err
	}
	defer client.Close()
	poll(ctx, patience/2, func() bool {
		err = t.amiss(ctx, client)
		return err == nil || len(t.deaths()) > 0
	})
	if err != nil {
		t.history.Unsettled = []string{err.Error()}
	}
	return nil
}

func (t *trial) amiss(ctx context.Context, client *remote.Client) error {
	// Listing jobs adds to the log, which followers apply a moment later; so the masters are compared first.
	status, statusErr := t.status(ctx, client)
	jobs, err := t.listJobs(ctx, client)
	transport.Sleep(ctx, watchInterval)
	if err := errors.Join(statusErr, err); err != nil {
		return err
	}
	if err := allAlive(status); err != nil {
		return err
	}
	for _, m := range status.Masters {
		if first := status.Masters[0]; m.AppliedIndex != first.AppliedIndex {
			return fmt.Errorf("%s has applied entry %d of the log, and %s entry %d", m.ID, m.AppliedIndex, first.ID, first.AppliedIndex)
		}
	}
	for _, j := range jobs {
		if stateOf(j) == history.Open {
			return fmt.Errorf("job %s is still open", j.ID)
		}
	}
	for _, w := range status.Workers {
		if w.RunningTasks > 0 {
			return fmt.Errorf("%s still has %d tasks", w.Name, w.RunningTasks)
		}
	}
	if left := append(t.executors(), t.drivers()...); len(left) > 0 {
		return fmt.Errorf("%s is still running", left[0].name)
	}
	if left, _ := filepath.Glob(filepath.Join(t.Dir, "worker-*", "scratch", "*")); len(left) > 0 { // The pattern is sound.
		return fmt.Errorf("%s was not deleted", left[0])
	}
	return nil
}
