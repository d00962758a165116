package master

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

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
		jobs: map[lineage.JobID]*job{}, questions: map[uint64]*question{},
	}
	state := m.state.view()
	histories := map[lineage.JobID]*history{}
	for id, logged := range state.Jobs {
		h := &history{kept: map[partition]lineage.Outcome{}}
		unpack := func(p *wire.Payload, into proto.Message) error { return m.blobs.unpack(ctx, p, into) }
		if err := h.read(logged, unpack); err != nil {
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			r.recordEnd(id, fmt.Sprintf("a new leader cannot read the job's log: %v", err))
			continue
		}
		j := newJob(logged.Job, takeoverLease)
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
	if len(h.journal) == 0 {
		return
	}
	for _, part := range h.journal {
		j.append(part)
	}
	j.step = newStep(h.last.Seq)
	r.feed(scheduler.JobRestored{Job: j.id, Stages: h.stages, Released: h.released, Kept: h.outcomes()})
	if result != nil {
		j.step.answer(&wire.JobPayload{Payload: result}, r.recorder.flush())
	} else {
		r.feed(scheduler.StepSubmitted{Job: j.id, Step: h.last})
	}
}

// history is the sum of a job's records.
type history struct {
	journal  []*wire.JournalPart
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

func (h *history) read(logged *wire.JobState, unpack func(*wire.Payload, proto.Message) error) error {
	for _, record := range logged.History {
		if request := record.GetSubmitted(); request != nil {
			var step wire.Step
			if err := unpack(request.Step, &step); err != nil {
				return err
			}
			h.addStep(request.Journal, step.Lineage())
			continue
		}
		var decisions wire.Decisions
		if err := unpack(record.GetDecided(), &decisions); err != nil {
			return err
		}
		for _, decision := range decisions.Decisions {
			h.addDecision(decision)
		}
	}
	return nil
}

func (h *history) addStep(journal *wire.JournalPart, step lineage.Step) {
	h.last = step
	h.journal = append(h.journal, journal)
	h.stages = append(h.stages, step.Stages...)
	h.released = append(h.released, step.Release...)
	for _, block := range step.Adopted {
		h.kept[partitionOf(block.ID)] = lineage.Outcome{Block: block}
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
