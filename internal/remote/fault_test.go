package remote_test

import (
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// halfway is a job whose map tasks are done, and whose reducers wait at a gate.
type halfway struct {
	*driver
	maps    lineage.Stage
	written []lineage.Block
	wait    func() (lineage.StepResult, error)
}

const mapSize = 100_000

func startHalfway(t *testing.T, c *clustertest.Cluster) *halfway {
	h := &halfway{driver: open(t, c.File, noise(3, 1<<20))}
	h.record("large", noise(4, 1<<20))
	h.maps = h.stage("write 100000", 6)
	h.written = h.blocks(h.maps)
	h.record("next", nil)
	h.wait = h.start(want(h.stage("gate", 2, h.maps)))
	h.started(0)
	h.started(1)
	return h
}

// finish checks the job's answer, and returns how many map tasks were redone.
func (h *halfway) finish() int {
	h.t.Helper()
	h.touch("gate")
	result := h.succeeded(h.wait())
	for _, block := range result.Blocks[0] {
		if string(block.Inline) != noiseDigest(6, mapSize) {
			h.t.Errorf("task %v read other rows", block.ID)
		}
	}
	h.record("last", nil)
	if got := h.look(h.stage("look", 1)); got.Journal != h.journal {
		h.t.Errorf("an executor read another journal: %+v", got)
	}
	return usageOf(result, h.maps).Reruns
}

func (h *halfway) heldBy(worker lineage.WorkerID) (blocks []lineage.Block) {
	for _, block := range h.written {
		if block.Worker == worker {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

func leaderOf(status remote.Status) remote.MasterStatus {
	return status.Masters[slices.IndexFunc(status.Masters, func(m remote.MasterStatus) bool { return m.Leader })]
}

func TestKilledWorkerCostsOnlyItsBlocks(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Slots: 1})
	h := startHalfway(t, c)
	executors := []int{h.started(0), h.started(1)}
	victim := c.Status().Workers[0]
	c.Signal(victim.PID, syscall.SIGKILL)
	c.Await("the worker is listed as dead", func(s remote.Status) bool { return !s.Workers[0].Alive && s.Workers[0].ID == victim.ID })
	clustertest.Eventually(t, "its executor has ended", func() bool { return slices.ContainsFunc(executors, clustertest.Gone) })

	lost := h.heldBy(victim.ID)
	if _, err := fetchRows(t.Context(), h.Fetch, lost[0]); !errors.Is(err, remote.ErrUnreachable) {
		t.Errorf("fetching from the dead worker gave %v", err)
	}
	if redone := h.finish(); redone != len(lost) {
		t.Errorf("%d map tasks were redone for %d lost blocks", redone, len(lost))
	}
}

func TestFrozenWorkerIsLostAndReturnsAsAnother(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Slots: 1})
	h := startHalfway(t, c)
	victim := c.Status().Workers[0]
	lost := h.heldBy(victim.ID)
	must(fetchRows(t.Context(), h.Fetch, lost[0]))
	c.Signal(victim.PID, syscall.SIGSTOP)
	clustertest.Eventually(t, "a fetch finds the worker unreachable", func() bool {
		_, err := fetchRows(t.Context(), h.Fetch, lost[0])
		return errors.Is(err, remote.ErrUnreachable)
	})
	if redone := h.finish(); redone != len(lost) {
		t.Errorf("%d map tasks were redone for %d lost blocks", redone, len(lost))
	}
	c.Signal(victim.PID, syscall.SIGCONT)
	c.Await("the worker is back with a new id", func(s remote.Status) bool {
		w := s.Workers[0]
		return w.Alive && w.PID == victim.PID && w.ID != victim.ID
	})
}

func TestJobOutlivesItsLeader(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "frozen": syscall.SIGSTOP} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := clustertest.Start(t, clustertest.Options{Masters: 3, Slots: 1})
			h := startHalfway(t, c)
			old := leaderOf(c.Status())
			c.Signal(old.PID, signal)
			if redone := h.finish(); redone != 0 {
				t.Errorf("%d logged map tasks were redone", redone)
			}
			dead := remote.MasterStatus{ID: old.ID, Address: old.Address, PID: old.PID, Voter: true}
			c.Await("the old leader is listed as dead", func(s remote.Status) bool { return slices.Contains(s.Masters, dead) })
		})
	}
}

func TestJobOutlivesARestartFromDisk(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Slots: 1})
	h := startHalfway(t, c)
	before := c.Status()
	c.Signal(c.PID, syscall.SIGKILL)
	for _, pid := range []int{c.PID, before.Masters[0].PID, before.Workers[0].PID, before.Workers[1].PID, h.started(0), h.started(1)} {
		clustertest.Eventually(t, "no process outlives cluster up", func() bool { return clustertest.Gone(pid) })
	}
	clustertest.Start(t, clustertest.Options{Slots: 1, Dir: c.Dir})
	if redone := h.finish(); redone < 6 {
		t.Errorf("%d map tasks were redone, though all 6 blocks were lost", redone)
	}
	if err := h.Close(""); err != nil {
		t.Error(err)
	}
}

func TestStepFailsWithoutWorkers(t *testing.T) {
	if testing.Short() {
		t.Skip("waits half a minute for a worker")
	}
	t.Parallel()
	d := open(t, inProcess(t, 0, 1), nil)
	if _, err := d.start(want(d.stage("empty", 1)))(); err == nil || !strings.Contains(err.Error(), "no worker has been alive") {
		t.Errorf("got %v", err)
	}
}
