package driver

import (
	"runtime"
	"sync"

	"github.com/pbnjay/memory"

	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/scheduler"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// localWorker is the one worker of a local engine.
const localWorker lineage.WorkerID = "local"

// Engine runs tasks on goroutines of this process, for any number of runs. It
// is the scheduler with one worker, and holds no goroutine while idle.
type Engine struct {
	slots  int
	memory int64
	pool   *shuffle.Pool

	mu        sync.Mutex
	scheduler *scheduler.Scheduler
	jobs      map[lineage.JobID]*localJob
}

// NewEngine returns an engine. Zero slots is one for each core, and zero
// memory is [DefaultMemory].
func NewEngine(slots int, memory int64) *Engine {
	if slots == 0 {
		slots = runtime.GOMAXPROCS(0)
	}
	if memory == 0 {
		memory = DefaultMemory(slots)
	}
	e := &Engine{
		slots: slots, memory: memory, pool: shuffle.NewPool(memory * poolEighths / 8),
		scheduler: scheduler.New(0), jobs: map[lineage.JobID]*localJob{},
	}
	e.scheduler.Apply(scheduler.WorkerJoined{Worker: localWorker, Slots: slots})
	return e
}

// A budget is divided between tasks, blocks, and the collector's headroom.
const (
	taskEighths = 3
	poolEighths = 3

	// maxShare is the share of a task under any ample budget, so that ample
	// budgets all spill alike and give the same bits.
	maxShare = 128 << 20
	minShare = 64 << 10

	// AmpleSlotMemory is a budget for each slot that gives it the full share.
	AmpleSlotMemory = 512 << 20
)

// DefaultMemory is the budget of a process with the given slots.
func DefaultMemory(slots int) int64 {
	return min(int64(max(slots, 2))*AmpleSlotMemory, max(int64(memory.TotalMemory()/2), AmpleSlotMemory))
}

// Memory returns the engine's budget.
func (e *Engine) Memory() int64 { return e.memory }

// share is what one task may hold under a budget, where zero is ample.
func share(budget int64, slots int) int64 {
	if budget == 0 {
		return maxShare
	}
	return min(maxShare, budget*taskEighths/8/int64(slots))
}

// apply gives the scheduler an event, and carries out its commands.
func (e *Engine) apply(event scheduler.Event) {
	for _, command := range e.scheduler.Apply(event) {
		switch c := command.(type) {
		case scheduler.Launch:
			e.jobs[c.Task.Job].launch(c.Task)
		case scheduler.Abort:
			e.jobs[c.Job].running[c.Task].cancel()
		case scheduler.Drop:
			if j := e.jobs[c.Job]; j != nil {
				_ = j.blocks.Store.Drop(c.Stage) // whatever is left goes when the job closes
			}
		case scheduler.EndStep:
			e.jobs[c.Job].end(c.Result)
		}
	}
}
