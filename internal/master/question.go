package master

import (
	"context"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// question is an order to all live workers that each of them answers.
type question struct {
	waiting map[lineage.WorkerID]bool
	refused []lineage.WorkerID
	settled chan struct{}
}

func (q *question) settle(worker lineage.WorkerID, yes bool) {
	if !q.waiting[worker] {
		return
	}
	if !yes {
		q.refused = append(q.refused, worker)
	}
	if delete(q.waiting, worker); len(q.waiting) == 0 {
		close(q.settled)
	}
}

// ask returns the workers that said no in time. Silence is no answer: a worker
// that is cut off or frozen is about to come back or be lost.
// The caller does not hold the lock.
func (r *reign) ask(ctx context.Context, patience time.Duration, order func(question uint64) *wire.Order) ([]lineage.WorkerID, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.live) == 0 {
		return nil, nil
	}
	q := &question{waiting: map[lineage.WorkerID]bool{}, settled: make(chan struct{})}
	for id := range r.live {
		q.waiting[id] = true
	}
	r.asked++
	r.questions[r.asked] = q
	defer delete(r.questions, r.asked)
	r.broadcast(order(r.asked))

	r.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := r.await(ctx, q.settled)
	r.mu.Lock()
	if err != nil && r.ctx.Err() != nil {
		return nil, errNotLeading
	}
	return slices.Sorted(slices.Values(q.refused)), nil
}
