package driver

import (
	"context"
	"math"
	"time"
)

// errand is a call to the cluster that runs beside the driver's goroutine.
type errand[T any] struct {
	done  chan struct{}
	value T
	err   error
	took  time.Duration
}

func send[T any](c *cluster, call func(context.Context) (T, error)) *errand[T] {
	e := &errand[T]{done: make(chan struct{})}
	go func() {
		started := time.Now()
		e.value, e.err = call(c.errands)
		e.took = time.Since(started)
		c.busy.Store(true)
		close(e.done)
		select {
		case c.news <- struct{}{}:
		default:
		}
	}()
	return e
}

const forever time.Duration = math.MaxInt64

func patience(wait bool) time.Duration {
	if wait {
		return forever
	}
	return 0
}

// finished waits up to some time for the errand.
func (e *errand[T]) finished(within time.Duration) bool {
	if within > 0 {
		select {
		case <-e.done:
		case <-time.After(within):
		}
	}
	select {
	case <-e.done:
		return true
	default:
		return false
	}
}

// wasBusy reports whether an errand has used the driver's cores since the last call.
func (c *cluster) wasBusy() bool {
	return c.busy.Swap(false) || c.opening != nil && !c.opening.finished(0)
}
