package master

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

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
	maxFailure      = 16 << 10
	maxJobText      = 8 << 10
)

// job is an open job.
type job struct {
	id          lineage.JobID
	spec        *wire.Job
	credentials *wire.Order
	renewAt     time.Time

	journal []*wire.JournalPart
	entries int
	step    *step // the last, or nil

	holders    int
	lease      time.Duration // left, while it has no holder
	workerless time.Duration

	calls   chan *wire.Call // from workers to the driver
	closed  chan struct{}
	failure string // set before closed is
}

func newJob(spec *wire.Job, lease time.Duration) *job {
	return &job{id: lineage.JobID(spec.Id), spec: spec, lease: lease, calls: make(chan *wire.Call), closed: make(chan struct{})}
}

func (j *job) append(part *wire.JournalPart) {
	j.journal = append(j.journal, part)
	j.entries += int(part.Count)
}

func (j *job) openOrder() *wire.Order {
	return &wire.Order{Job: j.spec.Id, Kind: &wire.Order_Open{Open: j.spec}}
}

// renew issues a certificate for the job's executors.
func (r *reign) renew(j *job) error {
	c, err := r.master.authority.Issue(trust.Holder{Role: trust.Executor, Name: j.spec.Id}, certificateLife)
	if err != nil {
		return err
	}
	j.renewAt = time.Now().Add(certificateLife / 3)
	j.credentials = &wire.Order{Job: j.spec.Id, Kind: &wire.Order_Credentials{
		Credentials: &wire.Credentials{Authority: c.Authority, Certificate: c.Certificate, Key: c.Key},
	}}
	return nil
}

func (r *reign) openJob(ctx context.Context, spec *wire.Job) error {
	if err := wire.CheckName("the job's id", spec.Id); err != nil {
		return status.Error(codes.InvalidArgument, err.Error())
	}
	if len(spec.Name)+len(spec.Dir) > maxJobText {
		return status.Errorf(codes.InvalidArgument, "a job's name and folder may have %d bytes together", maxJobText)
	}
	if err := r.master.blobs.replicate(spec.BinarySha256); err != nil {
		return err
	}
	if err := r.master.blobs.admit(spec.Setup); err != nil {
		return err
	}
	j := newJob(spec, takeoverLease)
	if err := r.renew(j); err != nil {
		return err
	}
	if err := r.register(j); err != nil {
		return err
	}
	return r.await(ctx, r.recorder.flush())
}

func (r *reign) register(j *job) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	open := r.jobs[j.id]
	if open != nil && proto.Equal(open.spec, j.spec) {
		return nil
	}
	if open != nil || r.master.state.end(j.spec.Id) != nil {
		return status.Errorf(codes.AlreadyExists, "another job has the id %s", j.id)
	}
	r.log.Info("job opened", "job", j.id, "name", string(j.spec.Name))
	r.jobs[j.id] = j
	r.recorder.record(&wire.Change{Kind: &wire.Change_Opened{Opened: j.spec}})
	r.broadcast(j.openOrder())
	r.broadcast(j.credentials)
	return nil
}

func errClosed(job, failure string) error {
	if failure == "" {
		return status.Errorf(codes.FailedPrecondition, "job %s is not open on the cluster", job)
	}
	return status.Errorf(codes.FailedPrecondition, "the cluster has closed job %s: %s", job, failure)
}

// jobFor returns an open job on which the caller may act.
func (r *reign) jobFor(_ context.Context, id string) (*job, error) {
	j := r.jobs[lineage.JobID(id)]
	if j == nil {
		return nil, errClosed(id, string(r.master.state.end(id).GetFailure()))
	}
	return j, nil
}

// holdJob returns nil once the job is closed.
func (r *reign) holdJob(ctx context.Context, id lineage.JobID) error {
	r.mu.Lock()
	j := r.jobs[id]
	if j == nil {
		r.mu.Unlock()
		return nil
	}
	j.holders++
	r.mu.Unlock()
	err := r.await(ctx, j.closed)
	r.mu.Lock()
	defer r.mu.Unlock()
	j.holders--
	j.lease = lease
	return err
}

func (r *reign) closeJob(ctx context.Context, end *wire.JobEnd) error {
	r.mu.Lock()
	if j := r.jobs[lineage.JobID(end.Job)]; j != nil {
		r.close(j, string(end.Failure))
	}
	r.mu.Unlock()
	logged := r.recorder.flush()
	// Workers answer this second order after they have obeyed the first.
	if _, err := r.ask(ctx, closePatience, func(question uint64) *wire.Order { return closeOrder(end.Job, question) }); err != nil {
		return err
	}
	return r.await(ctx, logged)
}

func closeOrder(job string, question uint64) *wire.Order {
	return &wire.Order{Job: job, Kind: &wire.Order_Close{Close: question}}
}

func (r *reign) close(j *job, failure string) {
	r.feed(scheduler.JobClosed{Job: j.id})
	r.recordEnd(j.spec.Id, failure)
	r.broadcast(closeOrder(j.spec.Id, 0))
	delete(r.jobs, j.id)
	for _, w := range r.live {
		delete(w.sent, j.id)
	}
	j.failure = failure
	close(j.closed)
}

func (r *reign) recordEnd(job, failure string) {
	failure = failure[:min(len(failure), maxFailure)]
	r.log.Info("job closed", "job", job, "failure", failure)
	r.recorder.record(&wire.Change{Kind: &wire.Change_Closed{Closed: &wire.JobEnd{Job: job, Failure: []byte(failure)}}})
}

func (r *reign) checkJob(j *job) {
	if j.holders == 0 {
		j.lease -= tick
	}
	if j.workerless += tick; len(r.live) > 0 || !j.step.open() {
		j.workerless = 0
	}
	switch {
	case j.holders == 0 && j.lease < 0:
		r.close(j, "its driver went away")
	case j.workerless >= workerPatience:
		r.close(j, fmt.Sprintf("no worker has been alive for %v; start one, and see `gamelan status`", workerPatience))
	case time.Now().After(j.renewAt):
		if err := r.renew(j); err != nil {
			r.close(j, err.Error())
			return
		}
		r.broadcast(j.credentials)
	}
}
