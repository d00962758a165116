package master

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/scheduler"
)

const progressInterval = 100 * time.Millisecond

// step is a job's last step.
type step struct {
	seq       int
	ended     chan struct{}
	withdrawn bool

	// These are set before ended is closed, and the result is filled in before
	// logged is.
	result *wire.JobPayload
	logged <-chan struct{}
}

func newStep(seq int) *step { return &step{seq: seq, ended: make(chan struct{})} }

func (s *step) open() bool { return s != nil && s.result == nil }

func (s *step) answer(result *wire.JobPayload, logged <-chan struct{}) {
	s.result, s.logged = result, logged
	close(s.ended)
}

func (r *reign) runStep(request *wire.StepRequest, stream wire.Master_RunStepServer) error {
	ctx := stream.Context()
	if err := r.master.blobs.admitPart(request.Journal); err != nil {
		return err
	}
	if err := r.master.blobs.admit(request.Step); err != nil {
		return err
	}
	var plan wire.Step
	if err := r.master.blobs.unpack(ctx, request.Step, &plan); err != nil {
		return err
	}
	seen := request.Seen
	request.Seen = nil // The request goes into the log.
	j, s, err := r.submit(ctx, request, plan.Lineage())
	if err != nil {
		return err
	}
	news := r.newsFor(j, seen)
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for {
		select {
		case <-s.ended:
			if err := r.await(ctx, s.logged); err != nil {
				return err
			}
			return news.send(stream, &wire.StepUpdate{Result: s.result.Payload})
		case <-ticker.C:
			if err := news.send(stream, r.progress(j)); err != nil {
				return err
			}
		case <-j.closed:
			return errClosed(request.Job, j.failure)
		case <-ctx.Done():
			return status.FromContextError(ctx.Err()).Err()
		case <-r.ctx.Done():
			return errNotLeading
		}
	}
}

// submit opens a job's next step, or returns the last if that is asked for
// again. Tasks start before the step is logged: if it never is, the driver
// repeats it, and no worker keeps an executor from one leader to the next.
//
// To repeat an open step without its wants withdraws it. That is not logged
// either, since the driver repeats it until the step has ended.
func (r *reign) submit(ctx context.Context, request *wire.StepRequest, plan lineage.Step) (*job, *step, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	j, err := r.drivenJob(ctx, request.Job)
	if err != nil {
		return nil, nil, err
	}
	next := 1
	if j.step != nil {
		if plan.Seq == j.step.seq {
			if j.step.open() && len(plan.Want) == 0 {
				j.step.withdrawn = true
				r.feed(scheduler.StepNarrowed{Job: j.id})
			}
			return j, j.step, nil
		}
		next = j.step.seq + 1
	}
	if j.step.open() {
		return nil, nil, status.Errorf(codes.FailedPrecondition, "job %s sent step %d while step %d is open", j.id, plan.Seq, j.step.seq)
	}
	if plan.Seq != next {
		return nil, nil, status.Errorf(codes.FailedPrecondition, "job %s sent step %d where step %d is next", j.id, plan.Seq, next)
	}
	entries := int(j.journal.entries + request.Journal.Count)
	for _, stage := range plan.Stages {
		if stage.Action < 0 || stage.Action > entries {
			return nil, nil, invalid("stage %d runs at position %d of a journal of %d entries", stage.ID, stage.Action, entries)
		}
	}
	if err := j.journal.checkRoom(request.Journal); err != nil {
		return nil, nil, err
	}
	j.journal.append(request.Journal)
	j.noteStages(plan.Stages)
	j.step = newStep(plan.Seq)
	r.recorder.record(&wire.Change{Kind: &wire.Change_Submitted{Submitted: request}})
	j.timeline.Step(plan)
	r.feed(scheduler.StepSubmitted{Job: j.id, Step: plan})
	return j, j.step, nil
}

func (r *reign) progress(j *job) *wire.StepUpdate {
	r.mu.Lock()
	defer r.mu.Unlock()
	done, total := r.scheduler.Progress(j.id)
	return &wire.StepUpdate{Done: int64(done), Total: int64(total)}
}
