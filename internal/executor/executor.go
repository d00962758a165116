// Package executor runs tasks on a job's graph. The local engine has one
// inside the driver's process; on a cluster, each is a process that has
// replayed the job function to get the same graph.
//
// It is an engine part, not offered to users: it may change in any release.
package executor

import (
	"context"
	"fmt"
	"runtime/pprof"
	"sync"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// inlineLimit is the size up to which a result travels with its task's outcome.
const inlineLimit = 16 << 10

// Settings are a run's choices about its tasks, the same in every process.
type Settings struct {
	Compression   shuffle.Compression
	CheckpointDir string // this run's own folder, if it may make checkpoints
	Digest        bool   // blocks may be recomputed, so they need digests
	Audit         bool   // check that rows do not change after they are emitted
	Profile       bool   // executors send profiles to the driver
}

// Executor runs the tasks of one action. It is safe for concurrent use.
type Executor struct {
	settings Settings
	blocks   *Blocks
	roots    []*graph.Operator
	shared   sync.Map

	mu    sync.Mutex
	found map[lineage.OperatorID]*graph.Operator
}

// New returns an executor for the action that needs the given operators.
func New(settings Settings, blocks *Blocks, roots []*graph.Operator) *Executor {
	return &Executor{settings: settings, blocks: blocks, roots: roots, found: map[lineage.OperatorID]*graph.Operator{}}
}

// Run runs one attempt, whose stage labels its samples in a CPU profile.
func (e *Executor) Run(ctx context.Context, task lineage.Task) (outcome lineage.Outcome) {
	defer pprof.SetGoroutineLabels(ctx)
	pprof.SetGoroutineLabels(pprof.WithLabels(ctx, pprof.Labels("stage", fmt.Sprintf("%d %s", task.Stage.ID, task.Stage.Name))))
	start := time.Now()
	defer func(before time.Duration) { outcome.Usage.CPU = meter.change(-1) - before }(meter.change(+1))
	outcome = lineage.Outcome{Block: lineage.Block{ID: task.ID}}
	op := e.find(task.Stage.Operator)
	if op == nil {
		outcome.Failure = Diverged(fmt.Sprintf("the replay's action does not need %s", task.Stage.Name))
		return outcome
	}
	if len(task.Stage.Work) == 0 && task.Stage.Partitions != op.Partitions {
		outcome.Failure = &lineage.Failure{Kind: lineage.Fatal, Message: fmt.Sprintf(
			"the cluster dropped a part of the plan of %s; run the release of Gamelan that the job was built with", task.Stage.Name)}
		return outcome
	}

	store, opts := e.blocks.Store, shuffle.WriteOptions{
		Compression: e.settings.Compression,
		Memory:      task.Stage.Memory / 4,
		Raw:         op.Life != graph.Shuffled || op.Batched, // columns are packed already
		Reread:      op.Life == graph.Cached,
		Digest:      e.settings.Digest,
		Fullest:     op.Joined,
	}
	checkpoint := op.Life == graph.Checkpointed && !task.Stage.Result
	if task.Stage.Result {
		opts.Inline = inlineLimit
	} else if checkpoint && e.blocks.Checkpoints.folder != nil {
		store, opts.Durable = e.blocks.Checkpoints.folder, true
	}
	w := store.Create(task.ID, opts)
	t := &graph.Task{
		Task: task, Shared: &e.shared, Audit: e.settings.Audit,
		Scratch: e.blocks.Store.Scratch(task.ID, task.Stage.Memory, e.settings.Compression),
	}
	t.Blocks = e.blocks.forTask(task.Inputs, t.Work())
	defer t.Scratch.Close()
	if outcome.Failure = t.Run(ctx, op, w); outcome.Failure != nil {
		w.Discard()
		return outcome
	}
	block, err := w.Close()
	if err == nil && checkpoint && !opts.Durable {
		err = e.blocks.Checkpoints.upload(ctx, store, task.ID)
	}
	if err != nil {
		outcome.Failure = graph.IOFailure(op, err)
		return outcome
	}
	if block.Inline == nil && !checkpoint {
		block.Worker = e.blocks.Self
	}
	outcome.Block, outcome.Usage = block, t.Usage()
	outcome.Usage.SpillBytes += w.Spilled()
	outcome.Usage.Time = time.Since(start)
	return outcome
}

// find looks for an operator among the roots' ancestors. Parents have lower
// ids, so the search never goes further back than the operator itself.
func (e *Executor) find(id lineage.OperatorID) *graph.Operator {
	e.mu.Lock()
	defer e.mu.Unlock()
	if op := e.found[id]; op != nil {
		return op
	}
	seen := map[*graph.Operator]bool{}
	for next := append([]*graph.Operator(nil), e.roots...); len(next) > 0; next = next[1:] {
		op := next[0]
		e.found[op.ID] = op
		for _, edge := range op.Edges {
			if edge.From.ID >= id && !seen[edge.From] {
				seen[edge.From] = true
				next = append(next, edge.From)
			}
		}
	}
	return e.found[id]
}

// Diverged is the failure of a replay that departs from the journal in the way described.
func Diverged(how string) *lineage.Failure {
	return &lineage.Failure{Kind: lineage.Diverged, Message: "the job differs when it is replayed on a worker: " + how + "; " + lineage.ReplayRule}
}
