package master

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/scheduler"
)

// tick is the step of a reign's clock. Time-outs add up ticks rather than read
// the time, so that a master that was paused blames nobody for it.
const tick = 250 * time.Millisecond

var errNotLeading = status.Error(codes.Unavailable, "this master does not lead")

// reign is one spell of leadership. It joins the scheduler to workers, drivers
// and the log. Methods that handlers do not call expect mu to be held.
type reign struct {
	ctx      context.Context // ends with the reign
	master   *Master
	log      *slog.Logger
	epoch    uint32
	recorder *recorder

	mu        sync.Mutex
	scheduler *scheduler.Scheduler
	workers   map[string]*wire.Worker // the last incarnation of each name
	live      map[lineage.WorkerID]*member
	jobs      map[lineage.JobID]*job
	closing   map[lineage.JobID]*job // closed, and not yet logged as such
	questions map[uint64]*question
	asked     uint64
	archive   archive
	streams   map[string]*stream
}

// feed applies an event to the scheduler, and carries out its commands.
func (r *reign) feed(event scheduler.Event) {
	for _, command := range r.scheduler.Apply(event) {
		switch c := command.(type) {
		case scheduler.Launch:
			r.jobs[c.Task.Job].timeline.Start(c.Worker, c.Task)
			r.live[c.Worker].launch(r.jobs[c.Task.Job], c.Task)
		case scheduler.Abort:
			r.order(c.Worker, &wire.Order{Job: string(c.Job), Kind: &wire.Order_Abort{Abort: wire.NewBlockID(c.Task)}})
		case scheduler.Drop:
			r.order(c.Worker, &wire.Order{Job: string(c.Job), Kind: &wire.Order_Drop{Drop: int32(c.Stage)}})
		case scheduler.Keep:
			r.recorder.recordDecision(c.Job, &wire.Decision{Kind: &wire.Decision_Keep{Keep: wire.NewOutcome(c.Outcome)}})
		case scheduler.Discard:
			for _, id := range c.Blocks {
				r.recorder.recordDecision(c.Job, &wire.Decision{Kind: &wire.Decision_Discard{Discard: wire.NewBlockID(id)}})
			}
		case scheduler.Evict:
			r.dismiss(r.live[c.Worker], "it does not serve its blocks")
		case scheduler.EndStep:
			j := r.jobs[c.Job]
			j.timeline.StepEnded(c.Result.Failure == nil && !j.step.withdrawn)
			j.step.answer(r.recorder.recordResult(c.Job, c.Result), r.recorder.flush())
		}
	}
}

func (r *reign) order(worker lineage.WorkerID, order *wire.Order) {
	if w := r.live[worker]; w != nil {
		w.orders.Put(order)
	}
}

func (r *reign) broadcast(order *wire.Order) {
	for _, w := range r.live {
		w.orders.Put(order)
	}
}

func (r *reign) tick() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.checkWorkers()
	r.feed(scheduler.Tick{Elapsed: tick})
	for _, j := range r.jobs {
		r.checkJob(j)
	}
	r.checkDrivers()
}

// afterLog has a function called under the lock, once all that was recorded is
// logged.
func (r *reign) afterLog(do func()) {
	r.recorder.then(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		do()
	})
}

// logged calls a function under the lock, and returns its error once all that
// it saw and recorded is logged.
func (r *reign) logged(ctx context.Context, do func() error) error {
	r.mu.Lock()
	err := do()
	r.mu.Unlock()
	return cmp.Or(r.await(ctx, r.recorder.flush()), err)
}

// await waits for done, unless the caller or the reign ends first.
func (r *reign) await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return status.FromContextError(ctx.Err()).Err()
	case <-r.ctx.Done():
		return errNotLeading
	}
}
