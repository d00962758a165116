package master

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/scheduler"
)

// A worker whose stream breaks is lost at once. One that only falls silent may
// be busy, so it takes gossip's agreement or a long wait.
const (
	suspectSilence = 5 * time.Second
	fatalSilence   = 15 * time.Second
)

// maxBatch bounds the bytes of orders in one message, unless one is larger.
const maxBatch = 1 << 20

// member is a live worker. One that the log names may not have connected yet.
type member struct {
	id       lineage.WorkerID
	info     *wire.Worker
	orders   *transport.Queue[*wire.Order]
	sent     map[lineage.JobID]*sent
	hangUp   context.CancelCauseFunc // nil until it connects
	heard    atomic.Bool             // since the last tick
	silence  time.Duration
	draining bool
	stored   int64 // bytes of blocks, by its last heartbeat
}

// sent is what a worker was told of a job.
type sent struct {
	tasks        wire.TaskEncoder
	journalParts int
}

func (w *member) launch(j *job, task lineage.Task) {
	s := w.sent[j.id]
	if s == nil {
		s = &sent{tasks: wire.TaskEncoder{Lists: &j.lists}}
		w.sent[j.id] = s
	}
	for ; s.journalParts < len(j.journal.parts); s.journalParts++ {
		w.orders.Put(&wire.Order{Job: j.spec.Id, Kind: &wire.Order_Journal{Journal: j.journal.parts[s.journalParts]}})
	}
	w.orders.Put(&wire.Order{Job: j.spec.Id, Kind: &wire.Order_Launch{Launch: s.tasks.Encode(task)}})
}

// serve runs a worker's session.
func (r *reign) serve(stream wire.Master_ServeServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	if len(first.Reports) != 1 {
		return status.Error(codes.InvalidArgument, "a session must start with a hello alone")
	}
	ctx, hangUp := context.WithCancelCause(r.ctx)
	defer hangUp(nil)
	w, err := r.connect(first.Reports[0].GetHello(), hangUp)
	if err != nil {
		return err
	}
	// Only returning from the handler frees these two from a frozen worker, so
	// it cannot wait for them.
	go func() { hangUp(r.receive(w, stream)) }()
	go func() {
		hangUp(w.orders.Drain(ctx, func(orders []*wire.Order) error { return sendOrders(stream, orders) }))
	}()
	<-ctx.Done()
	if r.ctx.Err() != nil {
		return errNotLeading
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lose(w, "its connection broke")
	return status.Error(codes.Aborted, context.Cause(ctx).Error())
}

func sendOrders(stream wire.Master_ServeServer, orders []*wire.Order) error {
	for len(orders) > 0 {
		n := 0
		for size := 0; n < len(orders) && size < maxBatch; n++ {
			size += proto.Size(orders[n])
		}
		if err := stream.Send(&wire.Orders{Orders: orders[:n]}); err != nil {
			return err
		}
		orders = orders[n:]
	}
	return nil
}

func (r *reign) connect(hello *wire.Worker, hangUp context.CancelCauseFunc) (*member, error) {
	if err := errors.Join(wire.CheckName("the worker's name", hello.GetName()), wire.CheckName("the worker's id", hello.GetId())); err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	if hello.Slots < 1 || hello.Address == "" {
		return nil, status.Error(codes.InvalidArgument, "a worker needs a slot and an address")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	w, last := r.live[lineage.WorkerID(hello.Id)], r.workers[hello.Name]
	switch {
	case w == nil && last.GetId() != hello.Id:
		r.lose(r.live[lineage.WorkerID(last.GetId())], "another worker started with its name")
		r.workers[hello.Name] = hello
		r.recorder.record(&wire.Change{Kind: &wire.Change_Joined{Joined: hello}})
		r.log.Info("worker joined", "worker", hello.Id, "address", hello.Address, "slots", hello.Slots)
		w = r.enlist(hello)
	case w == nil || w.hangUp != nil:
		r.lose(w, "it gave up its session")
		return nil, status.Error(codes.Aborted, "this incarnation was counted as lost")
	}
	w.hangUp, w.silence = hangUp, 0
	return w, nil
}

// enlist introduces a worker to the others, the open jobs and the scheduler.
func (r *reign) enlist(info *wire.Worker) *member {
	w := &member{id: lineage.WorkerID(info.Id), info: info, orders: transport.NewQueue[*wire.Order](), sent: map[lineage.JobID]*sent{}}
	r.broadcast(peersOrder(map[string]string{info.Id: info.Address}))
	r.live[w.id] = w

	welcome, addresses := new(wire.Welcome), map[string]string{}
	for id := range r.jobs {
		welcome.OpenJobs = append(welcome.OpenJobs, string(id))
	}
	for _, peer := range r.live {
		addresses[peer.info.Id] = peer.info.Address
	}
	w.orders.Put(&wire.Order{Kind: &wire.Order_Welcome{Welcome: welcome}})
	w.orders.Put(peersOrder(addresses))
	for _, j := range r.jobs {
		w.orders.Put(j.openOrder())
		w.orders.Put(j.credentials)
		if j.driver != nil && j.driver.worker() == w.id {
			r.drive(j)
		}
	}
	r.feed(scheduler.WorkerJoined{Worker: w.id, Slots: int(info.Slots)})
	return w
}

func peersOrder(addresses map[string]string) *wire.Order {
	return &wire.Order{Kind: &wire.Order_Peers{Peers: &wire.Peers{Addresses: addresses}}}
}

func (r *reign) receive(w *member, stream wire.Master_ServeServer) error {
	for {
		batch, err := stream.Recv()
		if err != nil {
			return err
		}
		w.heard.Store(true)
		r.mu.Lock()
		for _, report := range batch.Reports {
			if r.live[w.id] != w {
				break
			}
			switch kind := report.Kind.(type) {
			case *wire.Report_Ended:
				r.taskEnded(w, lineage.JobID(report.Job), kind.Ended.Lineage())
			case *wire.Report_Printed:
				r.printed(w, lineage.JobID(report.Job), kind.Printed)
			case *wire.Report_Heartbeat:
				w.stored = kind.Heartbeat.GetStoredBytes()
			case *wire.Report_Answer:
				if q := r.questions[kind.Answer.Question]; q != nil {
					q.settle(w.id, kind.Answer.Yes)
				}
			}
		}
		r.mu.Unlock()
	}
}

// lose gives up on a worker, unless that is nil or already lost.
func (r *reign) lose(w *member, why string) {
	if r.dismiss(w, why) {
		r.feed(scheduler.WorkerLost{Worker: w.id})
	}
}

// dismiss is all of a loss but telling the scheduler.
func (r *reign) dismiss(w *member, why string) bool {
	if w == nil || r.live[w.id] != w {
		return false
	}
	r.log.Warn("worker lost", "worker", w.id, "reason", why)
	delete(r.live, w.id)
	r.noteLoss(w, why)
	r.recorder.record(&wire.Change{Kind: &wire.Change_Lost{Lost: w.info.Name}})
	r.recorder.flush()
	if w.hangUp != nil {
		w.hangUp(errors.New(why))
	}
	r.broadcast(peersOrder(map[string]string{w.info.Id: ""}))
	for _, q := range r.questions {
		q.settle(w.id, true)
	}
	return true
}

func (r *reign) checkWorkers() {
	for _, w := range r.live {
		if w.silence += tick; w.heard.Swap(false) {
			w.silence = 0
		}
		if w.silence >= fatalSilence || w.silence >= suspectSilence && !r.master.gossip.Alive(w.info.Id) {
			r.lose(w, "it was silent for "+w.silence.String())
		}
	}
}

func (r *reign) workerStatus() (workers []*wire.WorkerStatus) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(r.workers)) {
		id := lineage.WorkerID(r.workers[name].Id)
		status := &wire.WorkerStatus{Worker: r.workers[name], Running: int64(r.scheduler.Running(id)), Resting: r.scheduler.Resting(id)}
		if w := r.live[id]; w != nil {
			status.Alive, status.Draining, status.StoredBytes = true, w.draining, w.stored
		}
		workers = append(workers, status)
	}
	return workers
}
