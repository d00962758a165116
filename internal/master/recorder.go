package master

import (
	"context"
	"fmt"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

const (
	// recordDelay is how long changes that nobody waits for may gather. A short
	// step is thus logged together with its result, in one write.
	recordDelay = 50 * time.Millisecond

	maxCommand = 500 << 10
)

// recorder logs a reign's changes in order and in batches, behind its back.
type recorder struct {
	master *Master
	epoch  uint32
	due    chan struct{}

	mu    sync.Mutex
	batch *batch
}

type batch struct {
	drafts    []draft
	decisions map[lineage.JobID]*wire.Decisions // those that can still be added to
	logged    chan struct{}
	then      []func()
}

// draft is a change. If it has a fill, that is yet to store its payloads.
type draft struct {
	change *wire.Change
	fill   func(*blobs) error
}

// packing is a fill that packs body, as it is by then, into slot.
func packing(body proto.Message, slot *wire.JobPayload) func(*blobs) error {
	return func(b *blobs) (err error) {
		slot.Payload, err = b.pack(body)
		return err
	}
}

func newRecorder(m *Master, epoch uint32) *recorder {
	return &recorder{master: m, epoch: epoch, due: make(chan struct{}, 1), batch: newBatch()}
}

func newBatch() *batch {
	return &batch{decisions: map[lineage.JobID]*wire.Decisions{}, logged: make(chan struct{})}
}

func (r *recorder) record(change *wire.Change) { r.add(draft{change: change}) }

// recordResult returns a slot that is filled by the time the result is logged.
func (r *recorder) recordResult(job lineage.JobID, result lineage.StepResult) *wire.JobPayload {
	slot := &wire.JobPayload{Job: string(job)}
	r.add(draft{&wire.Change{Kind: &wire.Change_Answered{Answered: slot}}, packing(wire.NewStepResult(result), slot)})
	return slot
}

func (r *recorder) add(d draft) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.batch.drafts = append(r.batch.drafts, d)
	clear(r.batch.decisions)
}

func (r *recorder) recordDecision(job lineage.JobID, decision *wire.Decision) {
	r.mu.Lock()
	defer r.mu.Unlock()
	list := r.batch.decisions[job]
	if list == nil {
		list = new(wire.Decisions)
		r.batch.decisions[job] = list
		slot := &wire.JobPayload{Job: string(job)}
		r.batch.drafts = append(r.batch.drafts, draft{&wire.Change{Kind: &wire.Change_Decided{Decided: slot}}, packing(list, slot)})
	}
	list.Decisions = append(list.Decisions, decision)
}

// flush returns a channel that is closed once all that was recorded is logged.
// If the reign ends first, it never is.
func (r *recorder) flush() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case r.due <- struct{}{}:
	default:
	}
	return r.batch.logged
}

// then has a function called once all that was recorded is logged.
func (r *recorder) then(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.batch.then = append(r.batch.then, do)
}

// run writes batches until one fails, which must end the reign.
func (r *recorder) run(ctx context.Context) error {
	ticker := time.NewTicker(recordDelay)
	defer ticker.Stop()
	for {
		select {
		case <-r.due:
		case <-ticker.C:
		case <-ctx.Done():
		}
		r.mu.Lock()
		b := r.batch
		r.batch = newBatch()
		r.mu.Unlock()
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := r.write(b.drafts); err != nil {
			return fmt.Errorf("writing the log: %w", err)
		}
		for _, do := range b.then {
			do()
		}
		close(b.logged)
	}
}

func (r *recorder) write(drafts []draft) error {
	var changes []*wire.Change
	size := 0
	for _, d := range drafts {
		if d.fill != nil {
			if err := d.fill(r.master.blobs); err != nil {
				return err
			}
		}
		more := proto.Size(d.change)
		if size+more > maxCommand {
			if err := r.commit(changes); err != nil {
				return err
			}
			changes, size = nil, 0
		}
		changes, size = append(changes, d.change), size+more
	}
	return r.commit(changes)
}

func (r *recorder) commit(changes []*wire.Change) error {
	if len(changes) == 0 {
		return nil
	}
	epoch, err := r.master.apply(r.epoch, changes)
	if err == nil && epoch != r.epoch {
		return fmt.Errorf("epoch %d has followed epoch %d", epoch, r.epoch)
	}
	return err
}
