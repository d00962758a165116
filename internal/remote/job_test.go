package remote_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

func TestExecutorsMoveForwardAndStartAfreshToGoBack(t *testing.T) {
	t.Setenv("GAMELAN_SLOTS", "7")
	setup := noise(1, 5<<20)
	d := open(t, inProcess(t, 1, 1), setup)
	d.record("small", []byte("a"))
	d.record("larger than a message", noise(2, 6<<20))
	early, earlyJournal := d.stage("look", 1), d.journal

	first := d.look(d.stage("look", 1))
	expected := sight{PID: first.PID, Position: 2, Name: "n\ufffdme", Setup: digest(setup), Journal: d.journal, Dir: d.dir}
	if !reflect.DeepEqual(first, expected) {
		t.Errorf("the executor sees %+v, want %+v", first, expected)
	}
	d.record("later", []byte("b"))
	if got := d.look(d.stage("look", 1)); got.PID != first.PID || got.Position != 3 || got.Journal != d.journal {
		t.Errorf("going forward: %+v, want process %d at 3 with journal %s", got, first.PID, d.journal)
	}
	early.ID = d.stage("", 1).ID
	if got := d.look(early); got.PID == first.PID || got.Position != 2 || got.Journal != earlyJournal {
		t.Errorf("going back: %+v, want a new process at 2 with journal %s", got, earlyJournal)
	}
	d.record("last", nil)
	if got := d.look(d.stage("look", 1)); got.PID != first.PID {
		t.Errorf("process %d moved on, want the nearest, %d", got.PID, first.PID)
	}
}

func TestFewExecutorsAreKept(t *testing.T) {
	t.Parallel()
	d := open(t, inProcess(t, 1, 1), nil)
	for range 5 {
		d.record("round", nil)
	}
	var pids []int
	for position := 5; position > 0; position-- {
		stage := d.stage("look", 1)
		stage.Action = position
		pids = append(pids, d.look(stage).PID)
	}
	clustertest.Eventually(t, "the two oldest executors have ended", func() bool {
		return clustertest.Gone(pids[0]) && clustertest.Gone(pids[1])
	})
}

func TestLargeResultAndRepeatedStep(t *testing.T) {
	t.Parallel()
	d := open(t, inProcess(t, 2, 2), nil)
	step := want(d.stage("pad 16000", 400))
	result := d.succeeded(d.start(step)())
	for p, block := range result.Blocks[0] {
		if !bytes.Equal(block.Inline, noise(p, 16000)) {
			t.Fatalf("partition %d has other bytes", p)
		}
	}
	d.seq--
	if again := d.succeeded(d.start(step)()); len(result.Blocks[0]) != 400 || !reflect.DeepEqual(again, result) {
		t.Error("repeating a step gave another result")
	}
	d.seq++
	if _, err := d.start(step)(); err == nil || !strings.Contains(err.Error(), "step 2 is next") {
		t.Errorf("skipping a step gave %v", err)
	}
}

func TestBlocksTravelBetweenWorkersAndDriver(t *testing.T) {
	t.Parallel()
	const size = 3 << 20
	file := inProcess(t, 2, 1)
	d := open(t, file, nil)
	written := d.stage(fmt.Sprint("write ", size), 4)
	blocks := d.blocks(written)
	for _, block := range d.blocks(d.stage("read", 2, written)) {
		if string(block.Inline) != noiseDigest(4, size) {
			t.Errorf("task %v read other rows", block.ID)
		}
	}

	missing := lineage.BlockID{Stage: written.ID, Partition: 9, Attempt: 1}
	stream := must(d.Fetch(t.Context(), blocks[0].Worker, []lineage.Span{whole(blocks[0].ID), whole(missing)}))
	defer stream.Close()
	if rows, err := readRows(stream); err != nil || !bytes.Equal(rows, noise(0, size)) {
		t.Errorf("the span before a missing one gave %d bytes and %v", len(rows), err)
	}
	if _, err := io.ReadAll(stream); err == nil || errors.Is(err, remote.ErrUnreachable) || !strings.Contains(err.Error(), missing.String()) {
		t.Errorf("a missing block gave %v", err)
	}
	if _, err := d.Fetch(t.Context(), "nobody", nil); !errors.Is(err, remote.ErrUnreachable) {
		t.Errorf("an unknown worker gave %v", err)
	}

	d.succeeded(d.start(lineage.Step{Release: []lineage.StageID{written.ID}})())
	clustertest.Eventually(t, "a released block is gone", func() bool {
		_, err := fetchRows(t.Context(), d.Fetch, blocks[0])
		return err != nil
	})
}

func TestAdoptedBlocksAreRead(t *testing.T) {
	t.Parallel()
	const size = 700 << 10
	d := open(t, inProcess(t, 2, 1), nil)
	local := shuffle.NewStore(t.TempDir(), nil)
	adopted := d.stage("exit 1", 2)
	step := want(adopted, d.stage("read", 1, adopted))
	for p := range 2 {
		block := must(writeNoise(local, lineage.BlockID{Stage: adopted.ID, Partition: p, Attempt: 1}, size))
		block.Worker = must(d.Put(t.Context(), block.ID, func(w io.Writer) error { return local.Export(w, block.ID) }))
		step.Adopted = append(step.Adopted, block)
	}
	if got := d.succeeded(d.start(step)()).Blocks[0][0].Inline; string(got) != noiseDigest(2, size) {
		t.Error("the task read other rows")
	}
	rubbish := func(w io.Writer) error {
		_, err := io.WriteString(w, "no block")
		return err
	}
	if _, err := d.Put(t.Context(), lineage.BlockID{Stage: 9}, rubbish); err == nil || errors.Is(err, remote.ErrUnreachable) {
		t.Errorf("putting rubbish gave %v", err)
	}
}

func TestExecutorFailures(t *testing.T) {
	t.Parallel()
	file := inProcess(t, 1, 1)
	for _, c := range []struct {
		name, stage    string
		prepare        func(*driver)
		message, stack string
	}{
		{name: "panic", stage: "panic", message: "exit status 2", stack: "panic: out of tune"},
		{name: "exit", stage: "exit 3", message: "exit status 3", stack: "giving up"},
		{name: "divergence", prepare: func(d *driver) { d.record("diverge", nil) }, message: "it went \xff another way"},
		{name: "no Init", prepare: func(d *driver) { d.touch("never-attach") }, message: "must call rdd.Main or rdd.Init", stack: "usage: something else"},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := open(t, file, nil)
			if c.prepare != nil {
				c.prepare(d)
			}
			if f := d.failure(d.stage(c.stage, 1)); !strings.Contains(f.Message, c.message) || !strings.HasPrefix(f.Stack, c.stack) {
				t.Errorf("got %q with stack %q, want %q with %q", f.Message, f.Stack, c.message, c.stack)
			}
		})
	}
}

func TestTaskThatIgnoresAnAbortIsKilled(t *testing.T) {
	t.Parallel()
	d := open(t, inProcess(t, 1, 2), nil)
	if f := d.failure(d.stage("fail-beside-stubborn", 2)); f.Message != "a bad row" {
		t.Errorf("the step failed with %q", f.Message)
	}
	if pid := d.started(0); !clustertest.Gone(pid) {
		t.Errorf("executor %d outlived the step", pid)
	}
	d.blocks(d.stage("empty", 1))
}

func TestCloseAfterCancellationLeavesNothing(t *testing.T) {
	t.Parallel()
	file := inProcess(t, 1, 1)
	d := open(t, file, nil)
	executor := d.look(d.stage("look", 1)).PID
	d.blocks(d.stage("write 10", 1))
	scratch := filepath.Join(filepath.Dir(file), "worker-1", "scratch", string(d.id))
	must(os.Stat(scratch))

	ctx, cancel := context.WithCancel(t.Context())
	step := want(d.stage("stubborn", 3))
	step.Seq = 3
	var child, total int
	_, err := d.Run(ctx, nil, step, func(_, tasks int) {
		child, total = d.started(0), tasks
		cancel()
	})
	if !errors.Is(err, context.Canceled) || total != 3 {
		t.Fatalf("Run showed %d tasks and gave %v", total, err)
	}
	if err := d.Close("interrupted"); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(scratch); !clustertest.Gone(executor) || err == nil {
		t.Error("the executor or its scratch outlived Close")
	}
	clustertest.Eventually(t, "the executor's child has ended and its slot is free", func() bool {
		return clustertest.Gone(child) && must(d.client.Workers(t.Context()))[0].Running == 0
	})
	if _, err := d.Run(t.Context(), nil, step, nil); err == nil || !strings.Contains(err.Error(), "interrupted") {
		t.Errorf("a step of a closed job gave %v", err)
	}
}

func TestJobOfAVanishedDriverIsClosed(t *testing.T) {
	t.Parallel()
	d := open(t, inProcess(t, 1, 1), nil)
	d.start(want(d.stage("gate", 1)))
	executor := d.started(0)
	d.client.Close()
	clustertest.Eventually(t, "the executor has ended", func() bool { return clustertest.Gone(executor) })
}

func TestWorkersAndWhatTheyShare(t *testing.T) {
	t.Parallel()
	file := inProcess(t, 2, 3)
	client := must(remote.Dial(file))
	defer client.Close()
	var ids []lineage.WorkerID
	for _, w := range must(client.Workers(t.Context())) {
		ids = append(ids, w.ID)
		if expected := (remote.Worker{ID: w.ID, Host: remote.HostID(), OS: runtime.GOOS, Arch: runtime.GOARCH, Cores: runtime.GOMAXPROCS(0), Slots: 3}); w != expected {
			t.Errorf("got %+v, want %+v", w, expected)
		}
	}
	if got := must(client.Unshared(t.Context(), file)); len(got) != 0 {
		t.Errorf("%v lack a file that exists", got)
	}
	if got := must(client.Unshared(t.Context(), file+"\xff")); len(got) != 2 || !reflect.DeepEqual(got, ids) {
		t.Errorf("%v lack a file that does not exist, want %v", got, ids)
	}
}

func BenchmarkStep(b *testing.B) {
	d := open(b, clustertest.Start(b, clustertest.Options{Slots: 1}).File, nil)
	d.blocks(d.stage("empty", 2))
	for b.Loop() {
		d.record("round", nil)
		d.blocks(d.stage("empty", 2))
	}
}

func BenchmarkTask(b *testing.B) {
	d := open(b, clustertest.Start(b, clustertest.Options{Slots: 1}).File, nil)
	d.blocks(d.stage("empty", 2))
	b.ResetTimer()
	d.blocks(d.stage("empty", b.N))
}

func BenchmarkFetch(b *testing.B) {
	const size = 64 << 20
	d := open(b, clustertest.Start(b, clustertest.Options{Workers: 1}).File, nil)
	block := d.blocks(d.stage(fmt.Sprint("write ", size), 1))[0]
	b.SetBytes(size)
	for b.Loop() {
		stream := must(d.Fetch(b.Context(), block.Worker, []lineage.Span{whole(block.ID)}))
		must(io.Copy(io.Discard, stream))
		stream.Close()
	}
}

func TestAWithdrawnStepMakesWayForTheNext(t *testing.T) {
	t.Parallel()
	d := open(t, inProcess(t, 1, 1), nil)
	for _, heard := range []bool{true, false} {
		d.record("action", []byte("a"))
		step := want(d.stage("gate", 2))
		d.seq++
		step.Seq, step.Action = d.seq, d.position
		if heard {
			ctx, cancel := context.WithCancel(t.Context())
			_, err := d.Run(ctx, d.unsent, step, func(int, int) { cancel() })
			if cancel(); err == nil {
				t.Fatal("the step passed its gate")
			}
		}
		if err := d.Withdraw(t.Context(), d.unsent, step); err != nil {
			t.Fatal(err)
		}
		d.unsent = nil
		if got := d.look(d.stage("look", 1)); got.Journal != d.journal {
			t.Errorf("heard of: %v; the next step's executor read another journal: %+v", heard, got)
		}
	}
}
