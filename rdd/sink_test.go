package rdd_test

import (
	"context"
	"errors"
	"iter"
	"os"
	"strconv"
	"testing"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// faultySink is a oneFile that goes wrong at one step.
type faultySink struct {
	oneFile
	fault string
}

func (f faultySink) at(step string) error {
	if f.fault == step {
		return errors.New("a fault in " + step)
	}
	return nil
}

func (f faultySink) Begin(ctx context.Context, id string) error {
	return errors.Join(f.oneFile.Begin(ctx, id), f.at("Begin"))
}

func (f faultySink) Write(t *rdd.Task, id string, rows iter.Seq[int64]) (string, error) {
	name, err := f.oneFile.Write(t, id, rows)
	if f.fault == "crash" && t.Partition() == 1 && t.Attempt() == 0 {
		os.Exit(3)
	}
	return name, errors.Join(err, f.at("Write"))
}

func (f faultySink) Commit(ctx context.Context, id string, receipts []string) error {
	if err := f.at("Commit"); err != nil {
		return err
	}
	return f.oneFile.Commit(ctx, id, receipts)
}

var sinkAndFolderJob = rdd.Define("sink-and-folder", func(c *rdd.Context, a struct{ Dir, Fault string }) (rdd.None, error) {
	numbers := rdd.Range(c, 4, rdd.Partitions(2))
	lines := rdd.Map(numbers, func(n int64) string { return strconv.FormatInt(n, 10) })
	return rdd.None{}, rdd.WriteAll(rdd.SinkOutput(numbers, faultySink{oneFile{a.Dir + "/all"}, a.Fault}), rdd.TextOutput(lines, a.Dir+"/out"))
})

func TestSinkThatFailsIsAborted(t *testing.T) {
	onBoth(t, func(t *testing.T, on rdd.RunOption) {
		for _, step := range []string{"Begin", "Write", "Commit"} {
			dir := t.TempDir()
			_, _, err := tryJob(t, sinkAndFolderJob, struct{ Dir, Fault string }{dir, step}, on)
			wantError(t, err, "a fault in "+step, "sink_test.go")
			if left, _ := os.ReadDir(dir); len(left) > 0 {
				t.Errorf("a fault in %s left %v", step, left)
			}
		}
	})
}

func TestSinkCommitsOnlyTheWinners(t *testing.T) {
	dir := t.TempDir()
	if _, report := runJob(t, sinkAndFolderJob, struct{ Dir, Fault string }{dir, "crash"}, rdd.Platform("cluster")); report.TasksRerun == 0 {
		t.Error("no task ran twice")
	}
	wantWritten(t, dir, map[string]string{"all": "0\n1\n2\n3\n", "out/_SUCCESS": "", "out/part-00000": "0\n1\n", "out/part-00001": "2\n3\n"})
}
