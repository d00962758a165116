package driver

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/pbnjay/memory"

	"github.com/gamelan-dataflow/gamelan/internal/executor"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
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

// localJob is one run's part of an engine.
type localJob struct {
	engine  *Engine
	id      lineage.JobID
	blocks  *executor.Blocks
	scratch *storage.Claim
	watch   Watcher
	ended   chan lineage.StepResult
	tasks   sync.WaitGroup

	// Guarded by the engine's lock.
	ctx      context.Context
	executor *executor.Executor
	running  map[lineage.BlockID]context.CancelFunc
}

const scratchPrefix = "gamelan-scratch-"

func (e *Engine) open(id lineage.JobID, scratchDir string, checkpoints *executor.Checkpoints, watch Watcher) (*localJob, error) {
	if scratchDir == "" {
		scratchDir = os.TempDir()
	}
	scratch, err := storage.ClaimFolder(scratchDir, scratchPrefix, string(id), 0o700)
	if err != nil {
		return nil, err
	}
	j := &localJob{
		engine: e, id: id, scratch: scratch, watch: watch,
		blocks:  &executor.Blocks{Self: localWorker, Store: shuffle.NewStore(filepath.Join(scratch.Path, "blocks"), e.pool), Checkpoints: checkpoints},
		ended:   make(chan lineage.StepResult, 1),
		running: map[lineage.BlockID]context.CancelFunc{},
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.jobs[id] = j
	return j, nil
}

// apply gives the scheduler an event, and carries out its commands.
func (e *Engine) apply(event scheduler.Event) {
	for _, command := range e.scheduler.Apply(event) {
		switch c := command.(type) {
		case scheduler.Launch:
			e.jobs[c.Task.Job].launch(c.Task)
		case scheduler.Abort:
			e.jobs[c.Job].running[c.Task]()
		case scheduler.Drop:
			if j := e.jobs[c.Job]; j != nil {
				_ = j.blocks.Store.Drop(c.Stage) // whatever is left goes when the job closes
			}
		case scheduler.EndStep:
			e.jobs[c.Job].ended <- c.Result
		}
	}
}

// abandonAfter is how long a task that was told to stop is waited for. Users'
// code that ignores its context cannot be stopped, so it is left behind.
const abandonAfter = 2 * time.Second

func (j *localJob) launch(task lineage.Task) {
	ctx, cancel := context.WithCancel(j.ctx)
	j.running[task.ID] = cancel
	j.watch.TaskStarted(task)
	exec, outcome := j.executor, make(chan lineage.Outcome, 1)
	go func() {
		result := lineage.Outcome{Block: lineage.Block{ID: task.ID}, Failure: &lineage.Failure{
			Kind: lineage.Fatal, Message: "a task of " + task.Stage.Name + " called runtime.Goexit, as t.Fatal does",
		}}
		defer func() { outcome <- result }()
		result = exec.Run(ctx, task)
	}()
	j.tasks.Go(func() {
		defer cancel()
		result := lineage.Outcome{Block: lineage.Block{ID: task.ID}, Failure: &lineage.Failure{Kind: lineage.Aborted}}
		select {
		case result = <-outcome:
		case <-ctx.Done():
			select {
			case result = <-outcome:
			case <-time.After(abandonAfter):
			}
		}
		j.watch.TaskEnded(result)
		j.engine.mu.Lock()
		defer j.engine.mu.Unlock()
		delete(j.running, task.ID)
		j.engine.apply(scheduler.TaskEnded{Worker: localWorker, Job: j.id, Outcome: result})
	})
}

// run runs a step. Its tasks stop when the job is closed, not when ctx ends.
func (j *localJob) run(ctx context.Context, exec *executor.Executor, step lineage.Step) (lineage.StepResult, error) {
	e := j.engine
	e.mu.Lock()
	j.ctx, j.executor = context.WithoutCancel(ctx), exec
	e.apply(scheduler.StepSubmitted{Job: j.id, Step: step})
	e.mu.Unlock()
	select {
	case result := <-j.ended:
		e.mu.Lock()
		defer e.mu.Unlock()
		j.executor = nil
		return result, nil
	case <-ctx.Done():
		return lineage.StepResult{}, ctx.Err()
	}
}

func (j *localJob) progress() (done, total int) {
	j.engine.mu.Lock()
	defer j.engine.mu.Unlock()
	return j.engine.scheduler.Progress(j.id)
}

// close stops the job's tasks, waits for them, and deletes its blocks.
func (j *localJob) close() {
	e := j.engine
	e.mu.Lock()
	e.apply(scheduler.JobClosed{Job: j.id})
	e.mu.Unlock()
	j.tasks.Wait()
	e.mu.Lock()
	delete(e.jobs, j.id)
	e.mu.Unlock()
	_ = j.blocks.Store.Close() // releasing the folder tries again
	j.scratch.Release()
}
