package remote_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/devcluster"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func inProcess(t testing.TB, workers, slots int) (file string) {
	c := must(devcluster.InProcess(t.Context(), t.TempDir(), workers, slots))
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return c.File()
}

// driver plays a job's driver.
type driver struct {
	*remote.Job
	t      testing.TB
	client *remote.Client
	id     lineage.JobID
	dir    string

	unsent   []lineage.Entry
	position int
	journal  string // as a replay at position digests it
	seq      int
	stages   lineage.StageID
}

func open(t testing.TB, clusterFile string, setup []byte) *driver {
	d := &driver{t: t, client: must(remote.Dial(clusterFile)), id: lineage.JobID(rand.Text()), journal: digest()}
	d.dir = must(filepath.EvalSymlinks(t.TempDir()))
	d.Job = must(d.client.Open(t.Context(), remote.JobSpec{ID: d.id, Name: "n\xffme", Setup: setup, Dir: d.dir}))
	t.Cleanup(func() {
		_ = d.Close("") // Some tests have closed it, or ended the cluster.
		d.client.Close()
	})
	return d
}

func (d *driver) record(call string, value []byte) {
	d.unsent = append(d.unsent, lineage.Entry{Call: call, Value: value})
	d.position++
	d.journal = digest([]byte(d.journal), value)
}

// stage makes a stage at the journal's end, which reads all of its inputs.
func (d *driver) stage(name string, partitions int, inputs ...lineage.Stage) lineage.Stage {
	d.stages++
	stage := lineage.Stage{ID: d.stages, Name: name, Action: d.position, Partitions: partitions}
	for _, in := range inputs {
		stage.Inputs = append(stage.Inputs, lineage.Input{Stage: in.ID})
	}
	return stage
}

// want is the step that brings stages and wants the last.
func want(stages ...lineage.Stage) lineage.Step {
	return lineage.Step{Stages: stages, Want: []lineage.Want{{Stage: stages[len(stages)-1].ID}}}
}

// start runs a step in the background. The function that it returns waits.
func (d *driver) start(step lineage.Step) func() (lineage.StepResult, error) {
	d.seq++
	step.Seq, step.Action = d.seq, d.position
	entries := d.unsent
	d.unsent = nil
	var result lineage.StepResult
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = d.Run(d.t.Context(), entries, step, nil)
		done <- err
	}()
	return func() (lineage.StepResult, error) {
		err := <-done
		return result, err
	}
}

func (d *driver) succeeded(result lineage.StepResult, err error) lineage.StepResult {
	d.t.Helper()
	if err != nil || result.Failure != nil {
		d.t.Fatalf("the step ended with error %v and failure %+v", err, result.Failure)
	}
	return result
}

func (d *driver) blocks(stages ...lineage.Stage) []lineage.Block {
	d.t.Helper()
	return d.succeeded(d.start(want(stages...))()).Blocks[0]
}

func (d *driver) failure(stage lineage.Stage) *lineage.Failure {
	d.t.Helper()
	result, err := d.start(want(stage))()
	if err != nil || result.Failure == nil {
		d.t.Fatalf("the step ended with error %v and no failure", err)
	}
	return result.Failure
}

func (d *driver) look(stage lineage.Stage) (s sight) {
	d.t.Helper()
	if err := json.Unmarshal(d.blocks(stage)[0].Inline, &s); err != nil {
		d.t.Fatal(err)
	}
	return s
}

// started waits for a task to reach the gate, and returns the pid that it gave.
func (d *driver) started(partition int) (pid int) {
	d.t.Helper()
	clustertest.Eventually(d.t, "the task has started", func() bool {
		text, _ := os.ReadFile(filepath.Join(d.dir, fmt.Sprint("started-", partition)))
		pid, _ = strconv.Atoi(string(text))
		return pid != 0
	})
	return pid
}

func (d *driver) touch(name string) {
	if err := os.WriteFile(filepath.Join(d.dir, name), nil, 0o600); err != nil {
		d.t.Fatal(err)
	}
}

// noiseDigest is what "read" gives for the blocks of "write size".
func noiseDigest(partitions, size int) string {
	var all [][]byte
	for p := range partitions {
		all = append(all, noise(p, size))
	}
	return digest(all...)
}

func usageOf(result lineage.StepResult, stage lineage.Stage) lineage.StageUsage {
	for _, usage := range result.Stages {
		if usage.Stage == stage.ID {
			return usage
		}
	}
	return lineage.StageUsage{}
}
