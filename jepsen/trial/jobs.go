package trial

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/jepsen/history"
	"github.com/gamelan-dataflow/gamelan/jepsen/workload"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

const retryPause = 200 * time.Millisecond

// runJob runs a job as a user would, until it ends or ctx does.
func (t *trial) runJob(ctx context.Context, plan plannedJob, job *history.Job) error {
	*job = history.Job{ID: plan.id, Spec: plan.spec, Detached: plan.detached, State: history.Open}
	if !t.sleepUntil(ctx, plan.at) {
		return nil
	}
	job.From = t.now()
	defer func() { job.To = t.now() }()
	if plan.detached {
		return t.runDetached(ctx, plan, job)
	}
	return t.runAttached(ctx, job)
}

// warmUp takes the program to every node, so that faults meet the jobs further on, however slow the machine.
func (t *trial) warmUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	job := history.Job{ID: "warm-up", Spec: workload.Spec{Kind: workload.Reduce, Trace: os.DevNull}}
	if err := t.runAttached(ctx, &job); err != nil || job.State == history.Succeeded {
		return err
	}
	return fmt.Errorf("a job failed before any fault: %s", job.Failure)
}

func (t *trial) runAttached(ctx context.Context, job *history.Job) error {
	stdout, stderr := filepath.Join(t.Dir, job.ID+".json"), filepath.Join(t.Dir, job.ID+".log")
	cmd := exec.Command(t.Job, append(job.Spec.Flags(), "--platform=cluster", "--cluster="+t.file)...)
	cmd.Dir = t.Dir
	driver, err := startChild(t.driverHost, cmd, stdout, stderr)
	if err != nil {
		return err
	}
	t.mu.Lock()
	t.attached[driver] = job.ID
	t.mu.Unlock()
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.attached, driver)
	}()
	select {
	case <-driver.done:
	case <-ctx.Done():
		driver.end(syscall.SIGQUIT) // Its log will say where it was stuck.
		job.Failure = context.Cause(ctx).Error()
		return nil
	}

	if !cmd.ProcessState.Exited() && driver.signalled.Load() {
		job.State = history.Killed
		return nil
	}
	if !cmd.ProcessState.Success() {
		log, err := os.ReadFile(stderr)
		job.State, job.Failure = history.Failed, lastWords(log)
		return err
	}
	result, err := os.ReadFile(stdout)
	succeed(job, result)
	return err
}

func succeed(job *history.Job, result []byte) {
	job.State = history.Succeeded
	if err := json.Unmarshal(result, &job.Result); err != nil {
		job.State, job.Failure = history.Failed, fmt.Sprintf("its result, %.80q, cannot be read: %v", result, err)
	}
}

// lastWords returns the error that ends a driver's log, without the warnings before it.
func lastWords(log []byte) string {
	text := "\n" + string(log)
	return strings.TrimSpace(text[max(0, strings.LastIndex(text, "\njepsen: ")):])
}

func (t *trial) runDetached(ctx context.Context, plan plannedJob, job *history.Job) error {
	client, err := remote.Dial(t.file)
	if err != nil {
		return err
	}
	defer client.Close()
	id := lineage.JobID(plan.id)
	var canceller sync.WaitGroup
	defer canceller.Wait()
	if plan.cancelAt > 0 {
		canceller.Go(func() {
			if t.sleepUntil(ctx, plan.cancelAt) {
				_ = t.call(history.Cancel, plan.id, func() ([]remote.JobStatus, error) { return cancel(ctx, client, id) }) // It is on record.
			}
		})
	}

	// A submission without an answer is repeated. One that was acknowledged never is.
	submission := remote.Submission{ID: id, Name: plan.id, Binary: t.Job, Args: plan.spec.Flags(), Dir: t.Dir}
	err = insist(ctx, func() error {
		return t.call(history.Submit, plan.id, func() ([]remote.JobStatus, error) { return nil, client.Submit(ctx, submission) })
	})
	var status remote.JobStatus
	var result []byte
	if err == nil {
		err = insist(ctx, func() (err error) {
			status, result, err = client.Wait(ctx, id)
			return err
		})
	}
	switch job.State = stateOf(status); {
	case errors.Is(err, remote.ErrUnknownJob):
		job.State, job.Failure = history.Absent, err.Error()
	case err != nil:
		job.State, job.Failure = history.Open, err.Error()
	case job.State == history.Succeeded:
		succeed(job, result)
	}
	log := t.saveLog(ctx, client, id)
	if status.State == remote.Failed {
		job.Failure = status.Failure + ": " + lastWords(log)
	}
	return nil
}

func cancel(ctx context.Context, client *remote.Client, id lineage.JobID) ([]remote.JobStatus, error) {
	status, err := client.Cancel(ctx, id)
	if errors.Is(err, remote.ErrUnknownJob) {
		return nil, nil
	}
	return []remote.JobStatus{status}, err
}

// insist repeats a call until the cluster answers it.
func insist(ctx context.Context, call func() error) error {
	for {
		if err := call(); err == nil || errors.Is(err, remote.ErrUnknownJob) || !transport.Sleep(ctx, retryPause) {
			return err
		}
	}
}

// saveLog keeps a detached job's log, or else the reason why it could not be had.
func (t *trial) saveLog(ctx context.Context, client *remote.Client, id lineage.JobID) []byte {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience/4)
	defer cancel()
	var log strings.Builder
	if err := insist(ctx, func() error { return client.Log(ctx, id, false, &log) }); err != nil {
		fmt.Fprintln(&log, err)
	}
	_ = os.WriteFile(filepath.Join(t.Dir, string(id)+".log"), []byte(log.String()), 0o600) // No checker reads it.
	return []byte(log.String())
}

func stateOf(status remote.JobStatus) history.State {
	switch status.State {
	case remote.Succeeded:
		return history.Succeeded
	case remote.Failed:
		return history.Failed
	case remote.Cancelled:
		return history.Cancelled
	}
	return history.Open
}

// call records a request about detached jobs, with its answer.
func (t *trial) call(op history.Operation, job string, do func() ([]remote.JobStatus, error)) error {
	c := history.Call{Span: history.Span{From: t.now()}, Operation: op, Job: job, States: map[string]history.State{}}
	statuses, err := do()
	if c.To = t.now(); err != nil {
		c.Error, statuses = err.Error(), nil
		c.Void = op == history.Status || op == history.Submit && !errors.Is(err, remote.ErrUncertain)
	}
	for _, s := range statuses {
		c.States[string(s.ID)] = stateOf(s)
	}
	t.record(func(h *history.History) { h.Calls = append(h.Calls, c) })
	return err
}

// inspect reads what a job has left on disk.
func inspect(job *history.Job) (err error) {
	if job.Marks, err = job.Spec.Marks(); err != nil || job.Spec.Out == "" {
		return err
	}
	entries, err := os.ReadDir(job.Spec.Out)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	job.Folder = new(history.Folder)
	for _, entry := range entries {
		job.Folder.Files = append(job.Folder.Files, entry.Name())
		if !strings.HasPrefix(entry.Name(), "part-") {
			continue
		}
		text, err := os.ReadFile(filepath.Join(job.Spec.Out, entry.Name()))
		if err != nil {
			return err
		}
		for line := range strings.Lines(string(text)) {
			job.Folder.Rows = append(job.Folder.Rows, strings.TrimSuffix(line, "\n"))
		}
	}
	return nil
}
