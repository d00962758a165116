package transport

import (
	"context"
	"sync"
)

// Queue passes messages to one taker, in order and in batches. Putting never
// blocks, so it may be done under a lock.
type Queue[T any] struct {
	mu    sync.Mutex
	items []T
	wake  chan struct{}
}

// NewQueue returns an empty queue.
func NewQueue[T any]() *Queue[T] { return &Queue[T]{wake: make(chan struct{}, 1)} }

// Put appends a message.
func (q *Queue[T]) Put(item T) {
	q.mu.Lock()
	q.items = append(q.items, item)
	q.mu.Unlock()
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// Drain hands each batch to take, until that fails or ctx ends.
func (q *Queue[T]) Drain(ctx context.Context, take func([]T) error) error {
	for {
		select {
		case <-q.wake:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		q.mu.Lock()
		batch := q.items
		q.items = nil
		q.mu.Unlock()
		if len(batch) > 0 {
			if err := take(batch); err != nil {
				return err
			}
		}
	}
}
