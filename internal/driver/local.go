package driver

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/executor"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/scheduler"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// localJob is one run's part of an engine.
type localJob struct {
	engine  *Engine
	id      lineage.JobID
	blocks  *executor.Blocks
	scratch *storage.Claim
	live    *live
	ended   chan lineage.StepResult
	tasks   sync.WaitGroup

	// Guarded by the engine's lock.
	ctx      context.Context
	executor *executor.Executor
	running  map[lineage.BlockID]localTask
	failed   func() // nil unless the open step has handed tasks over
}

type localTask struct {
	started time.Time
	cancel  context.CancelFunc
}

const scratchPrefix = "gamelan-scratch-"

func (e *Engine) open(id lineage.JobID, scratchDir string, checkpoints *executor.Checkpoints, live *live) (*localJob, error) {
	if scratchDir == "" {
		scratchDir = os.TempDir()
	}
	scratch, err := storage.ClaimFolder(scratchDir, scratchPrefix, string(id), 0o700)
	if err != nil {
		return nil, err
	}
	j := &localJob{
		engine: e, id: id, scratch: scratch, live: live,
		blocks:  &executor.Blocks{Self: localWorker, Store: shuffle.NewStore(filepath.Join(scratch.Path, "blocks"), e.pool), Checkpoints: checkpoints},
		ended:   make(chan lineage.StepResult, 1),
		running: map[lineage.BlockID]localTask{},
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.jobs[id] = j
	return j, nil
}

// abandonAfter is how long a task that was told to stop is waited for. Users'
// code that ignores its context cannot be stopped, so it is left behind.
const abandonAfter = 2 * time.Second

func (j *localJob) launch(task lineage.Task) {
	ctx, cancel := context.WithCancel(j.ctx)
	j.running[task.ID] = localTask{time.Now(), cancel}
	j.live.taskStarted(task)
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
		j.live.taskEnded(result)
		j.engine.mu.Lock()
		defer j.engine.mu.Unlock()
		delete(j.running, task.ID)
		j.engine.apply(scheduler.TaskEnded{Worker: localWorker, Job: j.id, Outcome: result})
	})
}

// start opens a step, whose result will arrive on j.ended. Its tasks stop when the
// job is closed, not when ctx ends.
func (j *localJob) start(ctx context.Context, exec *executor.Executor, step lineage.Step) {
	j.engine.mu.Lock()
	defer j.engine.mu.Unlock()
	j.ctx, j.executor = context.WithoutCancel(ctx), exec
	j.live.timeline.Step(step)
	j.engine.apply(scheduler.StepSubmitted{Job: j.id, Step: step})
}

func (j *localJob) end(result lineage.StepResult) {
	// A copy that cannot be read is brought again, and the step goes on.
	if f := result.Failure; f != nil && f.Kind != lineage.Unreadable && j.failed != nil {
		j.failed()
	}
	j.executor, j.failed = nil, nil
	j.live.timeline.StepEnded(result.Failure == nil)
	j.ended <- result
}

// held describes some of a stage's blocks, if all of them exist.
func (j *localJob) held(stage lineage.StageID, partitions []int) (blocks []lineage.Block, ok bool) {
	j.engine.mu.Lock()
	defer j.engine.mu.Unlock()
	blocks = make([]lineage.Block, len(partitions))
	for i, p := range partitions {
		if blocks[i], ok = j.engine.scheduler.Block(j.id, stage, p); !ok {
			return nil, false
		}
	}
	return blocks, true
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
