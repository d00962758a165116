package master

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/gamelan-dataflow/gamelan/internal/secret"
	"github.com/gamelan-dataflow/gamelan/internal/timeline"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/scheduler"
)

const (
	// A job outlasts its driver's connection by lease. A driver gets longer to
	// make its first one to each leader.
	lease         = 3 * time.Second
	takeoverLease = 15 * time.Second

	workerPatience = 30 * time.Second // of a step on a cluster without workers
	closePatience  = 3 * time.Second  // for workers to kill a job's executors

	certificateLife = time.Hour
)

// job is an open job.
type job struct {
	id          lineage.JobID
	spec        *wire.Job // as logged
	secrets     secret.Set
	driver      *driver // nil unless it is detached
	credentials *wire.Order
	renewAt     time.Time

	journal journal
	stages  lineage.StageID // the highest
	step    *step           // the last, or nil
	lists   wire.ListCache

	timeline *timeline.Timeline
	unseen   *wire.Bookmark // where its present driver's interest in that starts

	holders    int
	lease      time.Duration // left, while it has no holder
	workerless time.Duration

	calls   chan *wire.Call // from workers to the driver
	closed  chan struct{}
	failure string // set before closed is
}

func newJob(logged *wire.JobState) *job {
	j := &job{id: lineage.JobID(logged.Job.Id), spec: logged.Job, lease: takeoverLease, calls: make(chan *wire.Call), closed: make(chan struct{})}
	if logged.Driver != nil {
		j.driver = newDriver(logged)
	}
	return j
}

func (j *job) noteStages(stages []lineage.Stage) {
	for _, stage := range stages {
		j.stages = max(j.stages, stage.ID)
	}
}

// unsealed is the job as workers get it.
func (j *job) unsealed() *wire.Job {
	spec := proto.CloneOf(j.spec)
	spec.Sealed, spec.Secrets = nil, j.secrets.Bytes()
	return spec
}

func (j *job) openOrder() *wire.Order {
	return &wire.Order{Job: j.spec.Id, Kind: &wire.Order_Open{Open: j.unsealed()}}
}

// renew issues a certificate for the job's executors.
func (r *reign) renew(j *job) error {
	c, err := r.master.authority.Issue(trust.Holder{Role: trust.Executor, Name: j.spec.Id}, certificateLife)
	if err != nil {
		return err
	}
	j.renewAt = time.Now().Add(certificateLife / 3)
	j.credentials = &wire.Order{Job: j.spec.Id, Kind: &wire.Order_Credentials{Credentials: newCredentials(c)}}
	return nil
}

func newCredentials(c trust.Credentials) *wire.Credentials {
	return &wire.Credentials{Authority: c.Authority, Certificate: c.Certificate, Key: c.Key}
}

func (r *reign) openJob(ctx context.Context, request *wire.Job) error {
	if err := r.admitRun(ctx, request); err != nil {
		return err
	}
	spec, err := r.master.admitJob(request)
	if err != nil {
		return err
	}
	j := newJob(newJobState(spec))
	j.secrets = secret.FromBytes(request.Secrets)
	j.startTimeline()
	if err := r.renew(j); err != nil {
		return err
	}
	return r.logged(ctx, func() error { return r.register(j) })
}

// register opens a job, unless the request is a repetition.
func (r *reign) register(j *job) error {
	digest := r.master.state.end(j.spec.Id).GetDigest()
	if known := cmp.Or(r.jobs[j.id], r.closing[j.id]); known != nil {
		digest = known.spec.Digest
	}
	switch {
	case bytes.Equal(digest, j.spec.Digest) && (j.driver != nil || r.jobs[j.id] != nil):
		return nil
	case digest != nil:
		return status.Errorf(codes.AlreadyExists, "another job has the id %s", j.id)
	case len(r.jobs) >= maxOpenJobs:
		return status.Errorf(codes.ResourceExhausted, "the cluster has %d open jobs, which is its limit: wait for some, or cancel them", maxOpenJobs)
	}
	r.log.Info("job opened", "job", j.id, "name", string(j.spec.Name))
	r.jobs[j.id] = j
	r.recorder.record(&wire.Change{Kind: &wire.Change_Opened{Opened: j.spec}})
	if j.driver != nil {
		r.checkDrivers()
	} else {
		r.broadcast(j.openOrder())
		r.broadcast(j.credentials)
	}
	return nil
}

func errClosed(job, failure string) error {
	if failure == "" {
		return status.Errorf(codes.FailedPrecondition, "job %s is not open on the cluster", job)
	}
	return status.Errorf(codes.FailedPrecondition, "the cluster has closed job %s: %s", job, failure)
}

// errNotOpen gives the job's failure, if the log has one.
func (m *Master) errNotOpen(job string) error {
	return errClosed(job, string(m.state.end(job).GetInfo().GetEnding().GetFailure()))
}

// jobFor returns an open job on which the caller may act. Only the last start
// of its driver may drive a detached one.
func (r *reign) jobFor(ctx context.Context, id string) (*job, error) {
	caller, j := transport.Caller(ctx), r.jobs[lineage.JobID(id)]
	own, start := caller.Job()
	switch closing := r.closing[lineage.JobID(id)]; {
	case !caller.MayUse(id):
		return nil, status.Errorf(codes.PermissionDenied, "the credentials of job %s are not good for job %s", own, id)
	case closing != nil:
		return nil, errClosed(id, closing.failure)
	case j == nil:
		return nil, r.master.errNotOpen(id)
	case caller.Opened(id) && j.driver == nil:
	case caller.Role == trust.Driver && (j.driver == nil || start != j.driver.state.Start):
		return nil, errReplaced(id)
	case caller.Role == trust.Client && j.driver != nil:
		return nil, status.Errorf(codes.PermissionDenied, "job %s is detached and has its own driver; `gamelan cancel %[1]s` ends it", id)
	}
	return j, nil
}

// drivenJob is jobFor a caller that would add to the job.
func (r *reign) drivenJob(ctx context.Context, id string) (*job, error) {
	j, err := r.jobFor(ctx, id)
	if err == nil && j.driver != nil && (j.spec.Owner != j.driver.state.Start || j.driver.restoring) {
		return nil, errClosed(id, "")
	}
	return j, err
}

// holdJob returns why the job is no longer the caller's.
func (r *reign) holdJob(ctx context.Context, id string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	j, err := r.jobFor(ctx, id)
	if err != nil {
		return err
	}
	var replaced <-chan struct{}
	if j.driver != nil {
		replaced = j.driver.replaced
	}
	j.holders++
	r.mu.Unlock()
	select {
	case <-j.closed:
		err = errClosed(id, j.failure)
	case <-replaced:
		err = errReplaced(id)
	case <-ctx.Done():
		err = status.FromContextError(ctx.Err()).Err()
	case <-r.ctx.Done():
		err = errNotLeading
	}
	r.mu.Lock()
	j.holders--
	j.lease = lease
	return err
}

func (r *reign) closeJob(ctx context.Context, request *wire.JobEnd) error {
	return r.clearing(ctx, request.Job, func() (bool, error) {
		j, err := r.jobFor(ctx, request.Job)
		switch {
		case err != nil && r.jobs[lineage.JobID(request.Job)] == nil && transport.Caller(ctx).MayUse(request.Job):
			// It is closed already, but its executors may not be dead yet.
		case err != nil:
			return false, err
		case j.driver != nil:
			j.hear(request.Account)
			r.vacate(j)
		default:
			j.hear(request.Account)
			r.close(j, end{failure: string(request.Failure)})
		}
		return true, nil
	})
}

// clearing is as logged. If do returns true, it also has the workers kill a
// job's executors and delete its blocks, and waits for those that answer.
func (r *reign) clearing(ctx context.Context, job string, do func() (bool, error)) error {
	r.mu.Lock()
	over, err := do()
	r.mu.Unlock()
	logged := r.recorder.flush()
	if over {
		_, err = r.ask(ctx, closePatience, func(question uint64) *wire.Order { return closeOrder(job, question) })
	}
	return cmp.Or(r.await(ctx, logged), err)
}

func closeOrder(job string, question uint64) *wire.Order {
	return &wire.Order{Job: job, Kind: &wire.Order_Close{Close: question}}
}

func (r *reign) close(j *job, e end) {
	r.feed(scheduler.JobClosed{Job: j.id})
	r.recordEnd(j, e)
	r.broadcast(closeOrder(j.spec.Id, 0))
	if j.driver != nil {
		r.afterLog(func() { r.broadcast(&wire.Order{Job: j.spec.Id, Kind: &wire.Order_Halt{Halt: &wire.Empty{}}}) })
	}
	delete(r.jobs, j.id)
	for _, w := range r.live {
		delete(w.sent, j.id)
	}
	close(j.closed)
}

func (r *reign) checkJob(j *job) {
	if j.holders == 0 {
		j.lease -= tick
	}
	if j.workerless += tick; len(r.live) > 0 || !j.step.open() {
		j.workerless = 0
	}
	switch attached := j.driver == nil; {
	case attached && j.holders == 0 && j.lease < 0:
		r.close(j, end{failure: "its driver went away"})
	case attached && j.workerless >= workerPatience:
		r.close(j, end{failure: fmt.Sprintf("no worker has been alive for %v; start one, and see `gamelan status`", workerPatience)})
	case time.Now().After(j.renewAt):
		if err := r.renew(j); err != nil {
			r.close(j, end{failure: err.Error()})
			return
		}
		r.broadcast(j.credentials)
		r.drive(j)
	}
}
