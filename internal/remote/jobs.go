package remote

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/gamelan-dataflow/gamelan/internal/blob"
	"github.com/gamelan-dataflow/gamelan/internal/secret"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

const (
	cancelTimeout = 10 * time.Second
	logInterval   = 200 * time.Millisecond
)

var (
	// ErrUnknownJob means that a job was never submitted, or ended long ago.
	ErrUnknownJob = errors.New("the cluster does not know that job")
	// ErrUncertain means that a submission got no answer.
	ErrUncertain = errors.New("the job may or may not have been submitted")
)

// JobState is where a job stands.
type JobState string

// A job goes between the first two states, and ends in one of the others.
const (
	Queued    JobState = "queued" // detached, and waiting for a worker to run its driver
	Running   JobState = "running"
	Succeeded JobState = "succeeded"
	Failed    JobState = "failed"
	Cancelled JobState = "cancelled"
)

// JobStatus is one element of what `gamelan jobs --json` prints.
type JobStatus struct {
	ID        lineage.JobID `json:"id"`
	Name      string        `json:"name"`
	State     JobState      `json:"state"`
	Detached  bool          `json:"detached"`
	Submitted time.Time     `json:"submitted"`

	// Of a detached job's driver.
	Starts int              `json:"starts,omitzero"`
	Worker lineage.WorkerID `json:"worker,omitzero"`
	PID    int              `json:"pid,omitzero"`

	// Of a job that has ended.
	Ended    time.Time `json:"ended,omitzero"`
	ExitCode *int      `json:"exit_code,omitzero"`
	Failure  string    `json:"failure,omitzero"`
}

// NewJobStatus reads what the masters have logged of a job.
func NewJobStatus(info *wire.JobInfo) JobStatus {
	driver, ending := info.Driver, info.Ending
	s := JobStatus{
		ID: lineage.JobID(info.Id), Name: string(info.Name), Detached: driver != nil, Submitted: time.Unix(0, info.Submitted),
		Starts: int(driver.GetStart()), Worker: lineage.WorkerID(driver.GetWorker()), PID: int(driver.GetPid()),
	}
	if ending != nil {
		s.Ended, s.ExitCode, s.Failure = time.Unix(0, ending.Time), new(int(ending.ExitCode)), string(ending.Failure)
	}
	switch {
	case ending == nil && s.Detached && s.Worker == "":
		s.State = Queued
	case ending == nil:
		s.State = Running
	case ending.Cancelled:
		s.State = Cancelled
	case s.Failure != "":
		s.State = Failed
	default:
		s.State = Succeeded
	}
	return s
}

// Submission describes a detached job.
type Submission struct {
	ID       lineage.JobID // as for [JobSpec]
	Name     string
	Binary   string // the path of a program for the workers' system
	Args     []string
	Settings []string      // of the engine's variables, as NAME=value
	Dir      string        // the driver and executors start in this folder where it exists
	Timeout  time.Duration // from submission; zero means none
	Secrets  map[string]string
}

// Submit returns once a detached job is logged. After [ErrUncertain] it may or
// may not be. Submitting the same again changes nothing, for as long as the cluster
// remembers the job; a different job with its id is refused.
func (c *Client) Submit(ctx context.Context, s Submission) error {
	if err := errors.Join(wire.CheckName("the job's id", string(s.ID)), secret.Set(s.Secrets).Check()); err != nil {
		return err
	}
	binary, err := os.Open(s.Binary)
	if err != nil {
		return err
	}
	defer binary.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, binary); err != nil {
		return err
	}
	request := &wire.Job{
		Id: string(s.ID), Name: []byte(s.Name), BinarySha256: hash.Sum(nil), Dir: []byte(s.Dir),
		Secrets: secret.Set(s.Secrets).Bytes(), Program: &wire.Program{Settings: s.Settings, Timeout: int64(s.Timeout)},
	}
	for _, argument := range s.Args {
		request.Program.Arguments = append(request.Program.Arguments, []byte(argument))
	}
	if _, err := c.Workers(ctx); err != nil {
		return err
	}
	defer c.watch(ctx)()
	uncertain := false
	err = c.insist(ctx, func(ctx context.Context, leader *grpc.ClientConn) error {
		if err := blob.Upload(ctx, leader, request.BinarySha256, io.NewSectionReader(binary, 0, math.MaxInt64)); err != nil {
			return err
		}
		_, err := wire.NewMasterClient(leader).OpenJob(ctx, request)
		refusals := []codes.Code{codes.InvalidArgument, codes.AlreadyExists, codes.ResourceExhausted, codes.PermissionDenied}
		uncertain = uncertain || !slices.Contains(refusals, status.Code(err))
		return err
	})
	if err != nil && uncertain {
		return fmt.Errorf("%w: %w", ErrUncertain, err)
	}
	return err
}

// watch frees calls that wait for a frozen leader, until stop is called.
func (c *Client) watch(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() { c.masters.Watch(ctx) })
	return func() {
		cancel()
		watcher.Wait()
	}
}

// Jobs lists the open jobs and those that the cluster remembers, oldest first.
// Like [Client.Job] and [Client.Cancel], it is linearizable.
func (c *Client) Jobs(ctx context.Context) ([]JobStatus, error) {
	infos, err := c.list(ctx, "")
	jobs := []JobStatus{}
	for _, info := range infos.GetJobs() {
		jobs = append(jobs, NewJobStatus(info))
	}
	return jobs, err
}

// Job describes one job.
func (c *Client) Job(ctx context.Context, id lineage.JobID) (JobStatus, error) {
	if err := wire.CheckName("the job's id", string(id)); err != nil {
		return JobStatus{}, err
	}
	infos, err := c.list(ctx, id)
	if err != nil {
		return JobStatus{}, err
	}
	return only(infos, id)
}

func (c *Client) list(ctx context.Context, id lineage.JobID) (infos *wire.JobInfos, err error) {
	defer c.watch(ctx)()
	err = c.query(ctx, queryTimeout, func(ctx context.Context, leader *grpc.ClientConn) (err error) {
		infos, err = wire.NewJobsClient(leader).List(ctx, &wire.JobQuery{Job: string(id)})
		return err
	})
	return infos, err
}

func only(infos *wire.JobInfos, id lineage.JobID) (JobStatus, error) {
	if len(infos.Jobs) == 0 {
		return JobStatus{}, fmt.Errorf("%s: %w; `gamelan jobs` lists those that it does", id, ErrUnknownJob)
	}
	return NewJobStatus(infos.Jobs[0]), nil
}

// Cancel ends a job, unless it has ended, and returns its final status.
func (c *Client) Cancel(ctx context.Context, id lineage.JobID) (JobStatus, error) {
	defer c.watch(ctx)()
	var infos *wire.JobInfos
	err := c.query(ctx, cancelTimeout, func(ctx context.Context, leader *grpc.ClientConn) (err error) {
		infos, err = wire.NewJobsClient(leader).Cancel(ctx, &wire.JobRef{Job: string(id)})
		return err
	})
	if err != nil {
		return JobStatus{}, err
	}
	return only(infos, id)
}

// IsCancellation reports whether an error says that the job was cancelled on the cluster.
func IsCancellation(err error) bool { return strings.HasSuffix(err.Error(), ": "+wire.Cancelled) }

// Wait returns a job's final status and, if it is detached, its result. It
// rides out elections and restarts of the masters.
func (c *Client) Wait(ctx context.Context, id lineage.JobID) (status JobStatus, result []byte, err error) {
	if _, err := c.Job(ctx, id); err != nil {
		return status, nil, err
	}
	defer c.watch(ctx)()
	err = c.insist(ctx, func(ctx context.Context, leader *grpc.ClientConn) error {
		infos, err := wire.NewJobsClient(leader).List(ctx, &wire.JobQuery{Job: string(id), AwaitEnd: true})
		if err != nil {
			return err
		}
		if status, err = only(infos, id); err == nil {
			result, err = blob.Download(ctx, leader, infos.Jobs[0].Ending.GetResult())
		}
		return err
	})
	return status, result, err
}

// Log writes what the cluster keeps of a detached job's log. To follow is to go
// on until the job ends.
func (c *Client) Log(ctx context.Context, id lineage.JobID, follow bool, out io.Writer) error {
	if status, err := c.Job(ctx, id); err != nil {
		return err
	} else if !status.Detached {
		return fmt.Errorf("job %s is not detached: its log is the standard error of the program that runs it", id)
	}
	defer c.watch(ctx)()
	for from := int64(0); ; {
		var part *wire.LogPart
		err := c.insist(ctx, func(ctx context.Context, leader *grpc.ClientConn) (err error) {
			part, err = wire.NewJobsClient(leader).Log(ctx, &wire.LogRequest{Job: string(id), From: from})
			return err
		})
		if err != nil {
			return err
		}
		if missed := part.End - int64(len(part.Text)) - from; missed > 0 {
			part.Text = fmt.Appendf(nil, "gamelan: %d bytes of the log were dropped here\n%s", missed, part.Text)
		}
		if _, err := out.Write(part.Text); err != nil || part.Last || !follow {
			return err
		}
		if from = max(from, part.End); !transport.Sleep(ctx, logInterval) {
			return context.Cause(ctx)
		}
	}
}
