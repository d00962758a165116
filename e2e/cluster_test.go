package e2e

import (
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
)

// cluster has workers of one slot each, so that a task that waits at a gate
// proves that its worker has finished the tasks before it.
type cluster struct {
	*clustertest.Cluster
	t       testing.TB
	workers []remote.WorkerStatus // as they were at the start
}

func startCluster(t testing.TB, masters, workers int) *cluster {
	t.Helper()
	return newCluster(t, clustertest.Options{Masters: masters, Workers: workers, Slots: 1})
}

func newCluster(t testing.TB, o clustertest.Options) *cluster {
	t.Helper()
	c := clustertest.Start(t, o)
	return &cluster{Cluster: c, t: t, workers: c.Status().Workers}
}

// onBoth runs a test locally, and on the cluster.
func (c *cluster) onBoth(t *testing.T, name string, test func(*testing.T, *user)) {
	t.Run(name+"/local", func(t *testing.T) { test(t, newUser(t, nil)) })
	t.Run(name+"/cluster", func(t *testing.T) { test(t, newUser(t, c)) })
}

// kill returns once a process of the cluster is dead.
func (c *cluster) kill(pid int) {
	c.t.Helper()
	c.Signal(pid, syscall.SIGKILL)
	clustertest.Eventually(c.t, "the killed process ends", func() bool { return clustertest.Gone(pid) })
}

func (c *cluster) leader() (pid int) {
	c.t.Helper()
	c.Await("a master leads", func(s remote.Status) bool {
		i := slices.IndexFunc(s.Masters, func(m remote.MasterStatus) bool { return m.Leader })
		if i >= 0 {
			pid = s.Masters[i].PID
		}
		return i >= 0
	})
	return pid
}

// blocks lists the files in a worker's scratch.
func (c *cluster) blocks(w remote.WorkerStatus) []string {
	return filesUnder(filepath.Join(c.Dir, w.Name, "scratch"))
}

// holder returns the worker that holds the most blocks.
func (c *cluster) holder() remote.WorkerStatus {
	return slices.MaxFunc(c.workers, func(a, b remote.WorkerStatus) int { return len(c.blocks(a)) - len(c.blocks(b)) })
}

// isIdle waits until no task or block is left on any worker, and checks that
// the workers are the ones that it started with, less those that were killed.
func (c *cluster) isIdle(killed ...int) {
	c.t.Helper()
	status := c.Await("the workers are idle and their scratch is empty", func(s remote.Status) bool {
		return !slices.ContainsFunc(s.Workers, func(w remote.WorkerStatus) bool {
			return w.Alive && (w.RunningTasks > 0 || len(c.blocks(w)) > 0)
		})
	})
	for _, was := range c.workers {
		alive := slices.ContainsFunc(status.Workers, func(w remote.WorkerStatus) bool { return w.ID == was.ID && w.Alive })
		if !alive && !slices.Contains(killed, was.PID) {
			c.t.Errorf("worker %s has been lost", was.ID)
		}
	}
}
