package remote_test

import (
	"bufio"
	"strings"
	"sync"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
)

func TestStragglerIsOvertaken(t *testing.T) {
	t.Parallel()
	d := open(t, clustertest.Start(t, clustertest.Options{Slots: 1}).File, nil)
	stage := d.stage("straggle", 20)
	usage := usageOf(d.succeeded(d.start(want(stage))()), stage)
	if usage.Tasks <= 20 || usage.Reruns != 0 {
		t.Errorf("20 partitions took %d attempts, %d of them reruns; want more, and none", usage.Tasks, usage.Reruns)
	}
}

func TestSmallJobPassesALargeOne(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Slots: 1})
	large, small := open(t, c.File, nil), open(t, c.File, nil)
	wait := large.start(want(large.stage("turnstile", 100)))
	large.started(0)
	large.started(1)

	queued, done := make(chan struct{}), make(chan error, 1)
	go func() {
		step, once := want(small.stage("empty", 1)), sync.OnceFunc(func() { close(queued) })
		step.Seq = 1
		result, err := small.Run(t.Context(), nil, step, func(int, int) { once() })
		if once(); result.Failure != nil {
			err = result.Failure
		}
		done <- err
	}()
	<-queued

	// One slot is freed, for which 98 older tasks wait as well.
	large.touch(turn("pass", 0))
	clustertest.Eventually(t, "the small job has ended", func() bool { return len(done) > 0 })
	if err := <-done; err != nil {
		t.Error(err)
	}
	for p := range 100 {
		large.touch(turn("pass", p))
	}
	large.succeeded(wait())
}

func TestJoiningWorkerGetsWorkOfTheOpenStep(t *testing.T) {
	t.Parallel()
	c := clustertest.Deploy(t, 1, 1)
	d := open(t, c.File, nil)
	wait := d.start(want(d.stage("gate", 2)))
	first := d.started(0)
	c.Run("w2")
	if d.started(1) == first {
		t.Error("both tasks run in one executor")
	}
	d.touch("gate")
	d.succeeded(wait())
}

func TestDrainedWorkerCanBeStoppedAtNoCost(t *testing.T) {
	t.Parallel()
	c := clustertest.Deploy(t, 3, 2)
	h := startHalfway(t, c.Cluster)
	drain := c.Command("drain", "w1")
	stderr := must(drain.StderrPipe())
	must(drain, drain.Start())
	if line := must(bufio.NewReader(stderr).ReadString('\n')); !strings.HasPrefix(line, "waiting for 1 task,") {
		t.Errorf("drain printed %q", line)
	}
	if redone := h.finish(); redone != 0 {
		t.Errorf("%d map tasks were redone", redone)
	}

	// The next leader knows of it too.
	c.Kill(leaderOf(c.Status()).ID)
	other := c.Await("w1 is draining", func(s remote.Status) bool { return s.Workers[0].Draining }).Workers[1].ID
	for _, block := range h.blocks(h.stage("write 10", 8)) {
		if block.Worker != other {
			t.Errorf("block %v was written on %s", block.ID, block.Worker)
		}
	}
	must(h, h.Close(""))
	if err := drain.Wait(); err != nil {
		t.Errorf("drain ended with %v", err)
	}

	c.Do("drain", "w1", "--undo")
	d := open(t, c.File, nil)
	if blocks := d.blocks(d.stage("write 10", 2)); blocks[0].Worker == blocks[1].Worker {
		t.Errorf("after --undo, both blocks were written on %s", blocks[0].Worker)
	}
}
