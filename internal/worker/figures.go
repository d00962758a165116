package worker

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/trust"
)

// Figures say how a worker is doing, to any goroutine that asks.
type Figures struct {
	Following    atomic.Bool // a leader has welcomed it
	Slots        atomic.Int64
	RunningTasks atomic.Int64
	Executors    atomic.Int64
	StoredBytes  atomic.Int64

	// These count from the worker's start.
	TasksEnded     atomic.Int64
	ExecutorDeaths atomic.Int64
	LinesDropped   atomic.Int64
	Losses         atomic.Int64 // the times that the masters counted it as lost

	identity atomic.Pointer[trust.Identity]
}

// Ready says why the worker cannot take tasks, if it cannot.
func (f *Figures) Ready() error {
	if !f.Following.Load() {
		return errors.New("it is not connected to a leading master")
	}
	return nil
}

// Expires is the end of the worker's certificate, or zero until that is read.
func (f *Figures) Expires() time.Time {
	if id := f.identity.Load(); id != nil {
		return id.Expires()
	}
	return time.Time{}
}
