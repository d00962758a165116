package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/gamelan-dataflow/gamelan/internal/blob"
	"github.com/gamelan-dataflow/gamelan/internal/secret"
	"github.com/gamelan-dataflow/gamelan/internal/timeline"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

const closeTimeout = 6 * time.Second

// JobSpec describes a run to the cluster.
type JobSpec struct {
	ID    lineage.JobID // up to 128 letters, digits, '.', '_' and '-'
	Name  string
	Setup []byte // opaque, and given to every executor
	Dir   string // executors start in this folder where it exists

	// Secrets become environment variables of this job's executors alone. Their
	// values are blanked out of what those print, and out of failures.
	Secrets map[string]string

	// Timeline, unless nil, is given the job's steps and attempts, and shares the
	// rest of what it holds with the leader. Print is then given each line that
	// the job's tasks print, marked with its task, by the time that their step ends.
	Timeline *timeline.Timeline
	Print    func(line string)
}

// Job is a run that is open on a cluster.
type Job struct {
	client  *Client
	id      lineage.JobID
	puts    atomic.Uint64
	ctx     context.Context // ends with the job
	release context.CancelCauseFunc
	holders sync.WaitGroup
	shipped int64
	live    *live // nil without a timeline

	entries int // in the journal
	steps   int // the last Seq
}

// Open ships the running binary and registers a job, which stays open until
// [Job.Close] or until this process is gone, whatever becomes of ctx.
func (c *Client) Open(ctx context.Context, spec JobSpec) (*Job, error) {
	if err := errors.Join(wire.CheckName("the job's id", string(spec.ID)), secret.Set(spec.Secrets).Check()); err != nil {
		return nil, err
	}
	sum, err := awaitBinarySum(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading this program to send it to the cluster: %w", err)
	}
	setup := newParcel(spec.Setup)
	request := &wire.Job{
		Id: string(spec.ID), Name: []byte(spec.Name), BinarySha256: sum, Setup: setup.payload, Dir: []byte(spec.Dir),
		Secrets: secret.Set(spec.Secrets).Bytes(),
	}
	if _, err := c.Workers(ctx); err != nil {
		return nil, err
	}
	var shipped int64
	j, err := c.openJob(ctx, spec, func(ctx context.Context, leader *grpc.ClientConn) error {
		sent, err := uploadBinary(ctx, leader, sum)
		if shipped += sent; err != nil {
			return err
		}
		if err := setup.upload(ctx, leader); err != nil {
			return err
		}
		if spec.Timeline != nil {
			request.Age = int64(time.Since(spec.Timeline.Began()))
		}
		_, err = wire.NewMasterClient(leader).OpenJob(ctx, request)
		return err
	})
	if err == nil {
		j.shipped = shipped
	}
	return j, err
}

// openJob makes the call that gives this process a job, and then holds that.
func (c *Client) openJob(ctx context.Context, spec JobSpec, open call) (*Job, error) {
	j := &Job{client: c, id: spec.ID, live: newLive(spec)}
	j.ctx, j.release = context.WithCancelCause(context.WithoutCancel(ctx))
	j.holders.Go(func() { c.masters.Watch(j.ctx) })
	if err := c.insist(ctx, open); err != nil {
		j.release(err)
		j.holders.Wait()
		return nil, err
	}
	j.holders.Go(j.hold)
	if j.live != nil {
		j.holders.Go(j.keepSharing)
	}
	return j, nil
}

// hold shows whichever master leads that the driver is alive, and learns when
// the job is no longer its own.
func (j *Job) hold() {
	for ; j.ctx.Err() == nil; transport.Sleep(j.ctx, 4*retryPause) {
		err := j.client.masters.Call(j.ctx, func(ctx context.Context, leader *grpc.ClientConn) error {
			_, err := wire.NewMasterClient(leader).HoldJob(ctx, &wire.JobRef{Job: string(j.id)})
			return err
		})
		if code := status.Code(err); code == codes.FailedPrecondition || code == codes.Aborted {
			j.release(plain(err))
		}
		j.live.doubtLeader()
	}
}

// Context ends when the job is closed, cancelled, timed out or taken over by
// another driver. Its cause says which.
func (j *Job) Context() context.Context { return j.ctx }

// insist is [Client.insist] for as long as the job lasts.
func (j *Job) insist(ctx context.Context, do call) error {
	if j.ctx.Err() != nil {
		return context.Cause(j.ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(j.ctx, func() { cancel(context.Cause(j.ctx)) })()
	return j.client.insist(ctx, do)
}

// Run appends entries to the job's journal and runs a step, as one command of
// the masters' log. Repeating the last step gives its result again. If
// progress is not nil, it is called now and then on the caller's goroutine.
//
// A failure of the step's tasks is in the result. An error means that the job
// cannot go on here, as when the cluster is gone or has no worker for long.
func (j *Job) Run(ctx context.Context, entries []lineage.Entry, step lineage.Step, progress func(done, total int)) (lineage.StepResult, error) {
	if j.live == nil {
		return j.run(ctx, entries, step, progress)
	}
	j.live.timeline.Step(step)
	result, err := j.run(ctx, entries, step, progress)
	j.live.timeline.StepEnded(err == nil && result.Failure == nil)
	return result, err
}

// Withdraw follows a [Job.Run] whose context ended, with the same entries and step. It
// returns once none of the step's tasks is running, and the job can take the next.
// All but the step's wants takes effect, whether or not the leader had heard of it.
func (j *Job) Withdraw(ctx context.Context, entries []lineage.Entry, step lineage.Step) error {
	step.Want = nil
	if j.live != nil {
		j.live.timeline.Step(step)
		defer j.live.timeline.StepEnded(false)
	}
	_, err := j.run(ctx, entries, step, nil)
	return err
}

func (j *Job) run(ctx context.Context, entries []lineage.Entry, step lineage.Step, progress func(done, total int)) (lineage.StepResult, error) {
	entryBytes, entryErr := proto.Marshal(wire.NewEntries(entries))
	stepBytes, stepErr := proto.Marshal(wire.NewStep(step))
	if err := errors.Join(entryErr, stepErr); err != nil {
		return lineage.StepResult{}, err
	}
	journal, plan := newParcel(entryBytes), newParcel(stepBytes)
	request := &wire.StepRequest{
		Job: string(j.id), Step: plan.payload,
		Journal: &wire.JournalPart{Count: int64(len(entries)), Entries: journal.payload},
	}
	var encoded []byte
	err := j.insist(ctx, func(ctx context.Context, leader *grpc.ClientConn) error {
		for _, p := range []parcel{journal, plan} {
			if err := p.upload(ctx, leader); err != nil {
				return err
			}
		}
		payload, err := j.runStep(ctx, leader, request, progress)
		if err == nil {
			encoded, err = blob.Download(ctx, leader, payload)
		}
		return err
	})
	if err != nil {
		return lineage.StepResult{}, err
	}
	if step.Seq > j.steps {
		j.steps, j.entries = step.Seq, j.entries+len(entries)
	}
	var result wire.StepResult
	err = proto.Unmarshal(encoded, &result)
	return result.Lineage(), err
}

func (j *Job) runStep(ctx context.Context, leader *grpc.ClientConn, request *wire.StepRequest, progress func(done, total int)) (*wire.Payload, error) {
	request.Seen = j.live.bookmark()
	stream, err := wire.NewMasterClient(leader).RunStep(ctx, request)
	if err != nil {
		return nil, err
	}
	for {
		update, err := stream.Recv()
		if err != nil {
			return nil, err
		}
		j.live.take(update)
		if update.Result != nil {
			return update.Result, nil
		}
		if progress != nil && update.Total > 0 {
			progress(int(update.Done), int(update.Total))
		}
	}
}

// Record appends entries to the job's journal without a step, and returns once
// they are logged. It must not be called beside [Job.Run]. After an error, only
// the same entries may be recorded next.
func (j *Job) Record(ctx context.Context, entries []lineage.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	encoded, err := proto.Marshal(wire.NewEntries(entries))
	if err != nil {
		return err
	}
	part := newParcel(encoded)
	request := &wire.Recording{Job: string(j.id), Position: int64(j.entries), Journal: &wire.JournalPart{Count: int64(len(entries)), Entries: part.payload}}
	err = j.insist(ctx, func(ctx context.Context, leader *grpc.ClientConn) error {
		if err := part.upload(ctx, leader); err != nil {
			return err
		}
		_, err := wire.NewJobsClient(leader).Record(ctx, request)
		return err
	})
	if err == nil {
		j.entries += len(entries)
	}
	return err
}

// Shipped is the bytes of this program that opening the job uploaded: none, if
// the cluster had it.
func (j *Job) Shipped() int64 { return j.shipped }

// Close ends the job, which succeeded if failure is empty. It returns within
// a few seconds, once the job's executors are dead on the workers that answer.
// The job's blocks are deleted.
func (j *Job) Close(failure string) error {
	defer j.holders.Wait()
	defer j.release(fmt.Errorf("job %s is closed: %s", j.id, cmp.Or(failure, "it succeeded")))
	end := &wire.JobEnd{Job: string(j.id), Failure: []byte(failure), Account: j.lastAccount()}
	return j.client.query(context.Background(), closeTimeout, func(ctx context.Context, leader *grpc.ClientConn) error {
		_, err := wire.NewMasterClient(leader).CloseJob(ctx, end)
		return err
	})
}

// parcel is a payload together with its bytes.
type parcel struct {
	payload *wire.Payload
	data    []byte
}

func newParcel(data []byte) parcel { return parcel{blob.Pack(data), data} }

func (p parcel) upload(ctx context.Context, leader *grpc.ClientConn) error {
	if p.payload.Sha256 == nil {
		return nil
	}
	return blob.Upload(ctx, leader, p.payload.Sha256, bytes.NewReader(p.data))
}
