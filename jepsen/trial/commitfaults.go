package trial

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/jepsen/history"
	"github.com/gamelan-dataflow/gamelan/jepsen/workload"
)

// KillAtCommit is the fault of killing a stream's runner at some step of a commit, which chance would seldom hit.
const KillAtCommit = "kill-at-commit"

// commitStep is a moment of a commit, as it shows on the disk. Its sign changes then.
type commitStep struct {
	name string
	sign func(workload.StreamSpec) string
}

func matching(pattern ...string) string {
	paths, _ := filepath.Glob(filepath.Join(pattern...)) // The patterns are sound.
	return fmt.Sprint(paths)
}

func modified(path string) string {
	if info, err := os.Stat(path); err == nil {
		return info.ModTime().String()
	}
	return ""
}

var commitSteps = []commitStep{
	{"staging its output", func(s workload.StreamSpec) string { return matching(s.Dir, ".gamelan-*.held-*") }},
	{"writing its state", func(s workload.StreamSpec) string { return modified(filepath.Join(s.State(), "segments")) }},
	{"writing its record", func(s workload.StreamSpec) string { return modified(s.State()) }},
	{"committing", func(s workload.StreamSpec) string { return modified(filepath.Join(s.State(), "_commit.json")) }},
	{"publishing its files", func(s workload.StreamSpec) string { return modified(s.Out()) }},
	{"filling or emptying its outbox", func(s workload.StreamSpec) string { return matching(s.State(), "outbox", "totals", "part-*") }},
	{"updating its table", func(s workload.StreamSpec) string { return modified(s.Database()) + matching(s.Database()+"-*") }},
}

// runnerOf returns the process of the trial that has a stream's state.
func (t *trial) runnerOf(spec workload.StreamSpec) (victim, bool) {
	lock, _ := os.ReadFile(filepath.Join(spec.State(), "_lock")) // There is none between runners.
	for _, v := range t.drivers() {
		if bytes.Contains(lock, fmt.Appendf(nil, "process %d on", v.Pid)) {
			return v, true
		}
	}
	return victim{}, false
}

func (t *trial) killAtCommits(ctx context.Context, plan plannedStream) {
	const glance = 200 * time.Microsecond
	d := newDice(plan.dice)
	steps := shuffled(d, commitSteps)
	for i := range plan.kills {
		var runner victim
		if !t.sleepUntil(ctx, window*time.Duration(i+1)/time.Duration(plan.kills+1)) || !poll(ctx, window, func() (found bool) {
			runner, found = t.runnerOf(plan.spec)
			return found
		}) {
			return
		}
		step := steps[i%len(steps)]
		before, deadline := step.sign(plan.spec), time.Now().Add(window/2)
		for step.sign(plan.spec) == before {
			if time.Now().After(deadline) || !transport.Sleep(ctx, glance) {
				return
			}
		}
		if runner.child != nil {
			runner.child.signalled.Store(true)
		}
		fault := history.Fault{Span: history.Span{From: t.now()}, Kind: KillAtCommit, Target: "the runner of " + plan.id + ", " + step.name}
		if runner.Signal(syscall.SIGKILL) == nil && poll(ctx, patience, runner.dead) {
			fault.To, fault.Effect = t.now(), "it died"
			t.record(func(h *history.History) { h.Faults = append(h.Faults, fault) })
		}
	}
}
