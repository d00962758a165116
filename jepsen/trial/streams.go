package trial

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	_ "modernc.org/sqlite" // The table is read without the product.

	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/jepsen/history"
	"github.com/gamelan-dataflow/gamelan/jepsen/workload"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

type plannedStream struct {
	id       string
	spec     workload.StreamSpec
	detached bool
	platform string
	kills    int // at commits
	dice     uint64
}

// planStreams has two streams run every batch on the cluster. A third is left to the planner, and so commits often.
func planStreams(d dice, c Config) []plannedStream {
	streams := []plannedStream{
		{id: "attached", platform: "cluster", kills: 2},
		{id: "detached", platform: "cluster", kills: 1, detached: true},
		{id: "trickle", platform: "auto", kills: 12},
	}
	for i := range streams {
		s := &streams[i]
		s.spec, s.dice = workload.StreamSpec{Dir: filepath.Join(c.Dir, s.id), Seed: d.Int64()}, d.Uint64()
		if s.platform == "cluster" {
			s.spec.Pause = d.between(50*time.Millisecond, 300*time.Millisecond).Round(time.Millisecond)
		}
	}
	return streams
}

// warmUpStreams is [trial.warmUp] with the streams' program, which takes one batch and exits.
func (t *trial) warmUpStreams(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	spec := workload.StreamSpec{Dir: filepath.Join(t.Dir, "warm-up")}
	text := []byte(strings.Join(spec.Lines(0), "\n"))
	if err := errors.Join(os.MkdirAll(spec.In(), 0o700), os.WriteFile(filepath.Join(spec.In(), "0.txt"), text, 0o600)); err != nil {
		return err
	}
	flags := append(spec.Flags(), "--follow=false", "--split-size=128B", "--platform=cluster", "--cluster="+t.file)
	if out, err := exec.CommandContext(ctx, t.Follower, flags...).CombinedOutput(); err != nil {
		return fmt.Errorf("a stream failed before any fault: %w: %s", err, out)
	}
	return nil
}

// runStream feeds a stream and keeps a runner going, until the faults are over and the sinks have the last file.
func (t *trial) runStream(ctx context.Context, plan plannedStream, healed <-chan struct{}, s *history.Stream) error {
	*s = history.Stream{ID: plan.id, Spec: plan.spec, Detached: plan.detached}
	if err := os.MkdirAll(plan.spec.In(), 0o700); err != nil {
		return err
	}
	running, stop := context.WithCancel(ctx)
	var others sync.WaitGroup
	var feedErr, keepErr error
	others.Go(func() { feedErr = t.feed(running, plan.spec) })
	others.Go(func() { t.killAtCommits(running, plan) })
	others.Go(func() {
		defer stop()
		keepErr = t.keepRunning(running, plan, s)
	})

	look := func() (whole bool) {
		view, err := readTotals(plan.spec)
		if n := len(s.Views); err == nil && (n == 0 || !slices.Equal(view, s.Views[n-1])) {
			s.Views = append(s.Views, view)
		}
		return len(view) > 0 && view[0].Rows >= workload.StreamFiles
	}
	for done := false; !done && transport.Sleep(running, 50*time.Millisecond); {
		whole := look()
		select {
		case <-healed:
			done = whole
		default:
		}
	}
	stop()
	others.Wait()
	look()
	s.To = t.now()
	parts, err := filepath.Glob(filepath.Join(plan.spec.Out(), "part-*"))
	for _, part := range parts {
		text, readErr := os.ReadFile(part)
		s.Lines, err = append(s.Lines, strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")...), errors.Join(err, readErr)
	}
	return errors.Join(err, feedErr, keepErr)
}

// feed moves files in at an even pace, through the time of the faults.
func (t *trial) feed(ctx context.Context, spec workload.StreamSpec) error {
	for file := 0; file < workload.StreamFiles && t.sleepUntil(ctx, time.Duration(file)*(window+3*time.Second)/workload.StreamFiles); file++ {
		draft := filepath.Join(spec.In(), ".draft")
		if err := os.WriteFile(draft, []byte(strings.Join(spec.Lines(file), "\n")+"\n"), 0o600); err != nil {
			return err
		}
		if err := os.Rename(draft, filepath.Join(spec.In(), fmt.Sprintf("%03d.txt", file))); err != nil {
			return err
		}
	}
	return nil
}

// readTotals fails while there is no table, or a runner has it locked.
func readTotals(spec workload.StreamSpec) (totals []workload.Total, err error) {
	if _, err := os.Stat(spec.Database()); err != nil {
		return nil, err
	}
	db, err := sql.Open("sqlite", spec.Database())
	if err != nil {
		return nil, err
	}
	defer db.Close()
	rows, err := db.Query(`SELECT "key", files, "rows", amount FROM totals ORDER BY 1`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var total workload.Total
		if err := rows.Scan(&total.Key, &total.Files, &total.Rows, &total.Amount); err != nil {
			return nil, err
		}
		totals = append(totals, total)
	}
	return totals, rows.Err()
}

// keepRunning starts a runner again whenever one ends, as a supervisor would.
func (t *trial) keepRunning(ctx context.Context, plan plannedStream, s *history.Stream) error {
	follow := t.followAttached
	if plan.detached {
		follow = t.followDetached
	}
	for ctx.Err() == nil && len(s.Failures) == 0 {
		s.Starts++
		failure, err := follow(ctx, fmt.Sprint(plan.id, "-", s.Starts), append(plan.spec.Flags(), "--platform="+plan.platform))
		if err != nil {
			return err
		} else if failure != "" {
			s.Failures = append(s.Failures, failure)
		}
	}
	return nil
}

func (t *trial) followAttached(ctx context.Context, id string, flags []string) (failure string, err error) {
	log := filepath.Join(t.Dir, id+".log")
	cmd := exec.Command(t.Follower, append(flags, "--cluster="+t.file)...)
	cmd.Dir = t.Dir
	runner, err := startChild(t.driverHost, cmd, log, log)
	if err != nil {
		return "", err
	}
	t.record(func(*history.History) { t.attached[runner] = id })
	defer t.record(func(*history.History) { delete(t.attached, runner) })
	select {
	case <-runner.done:
	case <-ctx.Done():
		runner.end(syscall.SIGTERM)
	}
	if runner.signalled.Load() && !runner.hung.Load() {
		return "", nil
	}
	text, err := os.ReadFile(log)
	return fmt.Sprint(cmd.ProcessState, ": ", lastWords(text)), err
}

func (t *trial) followDetached(ctx context.Context, name string, flags []string) (failure string, err error) {
	client, err := remote.Dial(t.file)
	if err != nil {
		return "", err
	}
	defer client.Close()
	id := lineage.JobID(name)
	var status remote.JobStatus
	err = insist(ctx, func() error {
		return client.Submit(ctx, remote.Submission{ID: id, Name: name, Binary: t.Follower, Args: flags, Dir: t.Dir})
	})
	if err == nil {
		err = insist(ctx, func() (err error) {
			status, _, err = client.Wait(ctx, id)
			return err
		})
	}
	if ctx.Err() != nil {
		last, stop := context.WithTimeout(context.WithoutCancel(ctx), patience/4)
		defer stop()
		err = insist(last, func() error {
			_, err := cancel(last, client, id)
			return err
		})
		t.saveLog(last, client, id)
		return "", err
	}
	// The cluster gives up on a driver that keeps dying, which here is the suite's doing.
	if log := t.saveLog(ctx, client, id); err == nil && !strings.Contains(status.Failure, "signal: killed") {
		failure = fmt.Sprint(status.State, ": ", status.Failure, ": ", lastWords(log))
	}
	return failure, err
}
