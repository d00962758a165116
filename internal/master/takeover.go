package master

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/scheduler"
)

// takeOver gives a detached job to the driver that calls. The scheduler forgets
// the job and is given it again from the log, as it would be by a new leader.
func (r *reign) takeOver(ctx context.Context, request *wire.Takeover) error {
	if err := r.master.blobs.admitSetup(request.Setup); err != nil {
		return err
	}
	_, request.Start = transport.Caller(ctx).Job()
	r.mu.Lock()
	j, err := r.jobFor(ctx, request.Job)
	r.mu.Unlock()
	if err != nil {
		return err
	} else if j.driver == nil {
		return invalid("job %s is not detached, so it cannot be taken over", j.id)
	}
	j.driver.takeovers.Lock()
	defer j.driver.takeovers.Unlock()

	repeated := false
	err = r.logged(ctx, func() error {
		if _, err := r.jobFor(ctx, request.Job); err != nil {
			return err
		}
		if repeated = j.spec.Owner == request.Start && !j.driver.restoring; repeated {
			return nil
		}
		if request.Keep < 0 || request.Keep > j.journal.entries {
			return invalid("job %s cannot keep %d entries of a journal of %d", j.id, request.Keep, j.journal.entries)
		}
		j.driver.restoring = true
		r.changeOwner(j, request)
		r.broadcast(j.openOrder())
		r.broadcast(j.credentials)
		return nil
	})
	if err != nil || repeated {
		return err
	}
	h, err := r.master.readHistory(ctx, r.master.state.job(request.Job))
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, err := r.jobFor(ctx, request.Job); err != nil {
		return err
	}
	r.feed(h.restored(j.id))
	j.driver.restoring = false
	return nil
}

// vacate frees the executors and blocks of a detached job that goes on until
// its driver exits.
func (r *reign) vacate(j *job) {
	if j.spec.Owner != 0 {
		r.changeOwner(j, &wire.Takeover{Job: j.spec.Id, Keep: j.journal.entries})
	}
}

// changeOwner ends all that the last owner had under way.
func (r *reign) changeOwner(j *job, t *wire.Takeover) {
	r.feed(scheduler.JobClosed{Job: j.id})
	j.timeline.Stop()
	j.unseen = j.timeline.Bookmark()
	if j.step.open() {
		result := lineage.StepResult{Seq: j.step.seq, Failure: &lineage.Failure{Kind: lineage.Aborted, Message: "the step's driver has left the job"}}
		j.step.answer(r.recorder.recordResult(j.id, result), r.recorder.flush())
	}
	for _, w := range r.live {
		delete(w.sent, j.id)
	}
	j.journal.cut(t.Keep)
	j.spec = withOwner(j.spec, t)
	r.recorder.record(&wire.Change{Kind: &wire.Change_TakenOver{TakenOver: t}})
}

func withOwner(spec *wire.Job, t *wire.Takeover) *wire.Job {
	spec = proto.CloneOf(spec)
	spec.Owner, spec.Setup = t.Start, t.Setup
	return spec
}

// deleted stands for the holder of a block that is gone, but whose digest still
// checks its recomputation. No worker can have this id.
const deleted lineage.WorkerID = "(deleted)"

func (h *history) addTakeover(t *wire.Takeover) {
	h.journal.cut(t.Keep)
	if t.Start != 0 {
		return
	}
	for p, outcome := range h.kept {
		if outcome.Block.Worker != "" {
			outcome.Block.Worker = deleted
			h.kept[p] = outcome
		}
	}
}
