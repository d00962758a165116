package master

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/secret"
	"github.com/gamelan-dataflow/gamelan/internal/view"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/scheduler"
)

// beginReign logs a new epoch, which also waits until all earlier commands are
// applied, and builds a reign from the state.
func (m *Master) beginReign(ctx context.Context) (*reign, error) {
	epoch, err := m.apply(0, []*wire.Change{{Kind: &wire.Change_Began{Began: &wire.Empty{}}}})
	if err != nil {
		return nil, err
	}
	r := &reign{
		ctx: ctx, master: m, log: m.log, epoch: epoch, recorder: newRecorder(m, epoch), scheduler: scheduler.New(epoch),
		workers: map[string]*wire.Worker{}, live: map[lineage.WorkerID]*member{},
		jobs: map[lineage.JobID]*job{}, closing: map[lineage.JobID]*job{}, questions: map[uint64]*question{},
		streams: map[string]*stream{},
	}
	state := m.state.view()
	histories := map[lineage.JobID]*history{}
	for _, logged := range state.Jobs {
		j := newJob(logged)
		h, err := m.readHistory(ctx, logged)
		if err == nil {
			j.secrets, err = secret.Unseal(j.spec.Sealed, m.authority.Key, j.spec.Id)
		}
		j.startTimeline()
		j.timeline.Event(view.LeaderChanged, "", "master "+m.name+" became the leader")
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if err != nil {
			r.recordEnd(j, end{failure: fmt.Sprintf("a new leader cannot read the job's log: %v", err)})
			continue
		}
		if err := r.renew(j); err != nil {
			return nil, err
		}
		r.jobs[j.id], histories[j.id] = j, h
	}
	for _, name := range slices.Sorted(maps.Keys(state.Workers)) {
		w := state.Workers[name]
		r.workers[name] = w.Worker
		if w.Alive {
			r.setDraining(r.enlist(w.Worker), w.Draining)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(histories)) {
		r.resume(r.jobs[id], histories[id], state.Jobs[string(id)].Result)
	}
	return r, nil
}

func (r *reign) resume(j *job, h *history, result *wire.Payload) {
	j.journal = h.journal
	if h.last.Seq == 0 {
		return
	}
	j.step = newStep(h.last.Seq)
	j.noteStages(h.stages)
	restored := h.restored(j.id)
	j.timeline.Restore(h.stages, restored.Kept)
	r.feed(restored)
	if result != nil {
		j.step.answer(&wire.JobPayload{Payload: result}, r.recorder.flush())
	} else {
		j.timeline.Step(h.last)
		r.feed(scheduler.StepSubmitted{Job: j.id, Step: h.last})
	}
}

// history is the sum of a job's records.
type history struct {
	journal  journal
	stages   []lineage.Stage
	released []lineage.StageID
	kept     map[partition]lineage.Outcome
	last     lineage.Step
}

type partition struct {
	stage lineage.StageID
	index int
}

func partitionOf(id lineage.BlockID) partition { return partition{id.Stage, id.Partition} }

func (m *Master) readHistory(ctx context.Context, logged *wire.JobState) (*history, error) {
	h := &history{kept: map[partition]lineage.Outcome{}}
	for _, record := range logged.GetHistory() {
		switch kind := record.Kind.(type) {
		case *wire.JobRecord_Submitted:
			var step wire.Step
			if err := m.blobs.unpack(ctx, kind.Submitted.Step, &step); err != nil {
				return nil, err
			}
			h.addStep(kind.Submitted.Journal, step.Lineage())
		case *wire.JobRecord_Decided:
			var decisions wire.Decisions
			if err := m.blobs.unpack(ctx, kind.Decided, &decisions); err != nil {
				return nil, err
			}
			for _, decision := range decisions.Decisions {
				h.addDecision(decision)
			}
		case *wire.JobRecord_Recorded:
			h.journal.append(kind.Recorded)
		case *wire.JobRecord_TakenOver:
			h.addTakeover(kind.TakenOver)
		}
	}
	return h, nil
}

func (h *history) restored(job lineage.JobID) scheduler.JobRestored {
	return scheduler.JobRestored{Job: job, Stages: h.stages, Released: h.released, Kept: h.outcomes()}
}

func (h *history) addStep(part *wire.JournalPart, step lineage.Step) {
	h.last = step
	h.journal.append(part)
	h.stages = append(h.stages, step.Stages...)
	h.released = append(h.released, step.Release...)
	for _, block := range step.Adopted {
		p := partitionOf(block.ID)
		h.kept[p] = lineage.Outcome{Block: block, Usage: h.kept[p].Usage} // What was counted stays counted.
	}
}

func (h *history) addDecision(decision *wire.Decision) {
	if keep := decision.GetKeep(); keep != nil {
		outcome := keep.Lineage()
		h.kept[partitionOf(outcome.Block.ID)] = outcome
	} else {
		delete(h.kept, partitionOf(decision.GetDiscard().Lineage()))
	}
}

func (h *history) outcomes() []lineage.Outcome {
	return slices.SortedFunc(maps.Values(h.kept), func(a, b lineage.Outcome) int {
		return cmp.Or(cmp.Compare(a.Block.ID.Stage, b.Block.ID.Stage), cmp.Compare(a.Block.ID.Partition, b.Block.ID.Partition))
	})
}
