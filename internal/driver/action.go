package driver

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/callsite"
	"github.com/gamelan-dataflow/gamelan/internal/executor"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/internal/s3"
)

// Action is an action that is running.
type Action struct {
	run      *Run
	table    *stageTable
	survey   *survey
	position int // in the journal
	platform crossplan.Platform
	share    int64 // the memory of one task
	executor *executor.Executor

	made   []*stage
	unsent int // the index in made of the first that no step has taken
	record *report.Action
}

// Act places the action that needs root, and calls do to run it. The journal
// must end with the entry that opens the action.
func (r *Run) Act(call callsite.Call, root *graph.Operator, do func(*Action) error) (err error) {
	if err := cmp.Or(r.Err(), root.Err); err != nil {
		return err
	}
	started := time.Now()
	r.releaseInherited()
	r.stages.releaseDropped()
	roots := []*graph.Operator{root}
	a := &Action{run: r, table: &r.stages, survey: newSurvey(&r.stages, roots), position: r.journal.length}
	r.setProgress(func(p *Progress) { *p = Progress{Action: call.String(), Actions: p.Actions} })
	defer r.setProgress(func(p *Progress) { *p = Progress{Actions: p.Actions + 1} })
	if err := a.place(call, roots); err != nil {
		return err
	}
	if err = a.prepareCheckpoints(); err == nil {
		err = do(a)
	}
	a.end(err == nil)
	r.ledger.edit(func() { a.record.Seconds = time.Since(started).Seconds() })
	r.config.Watch.Changed()
	return err
}

func (a *Action) place(call callsite.Call, roots []*graph.Operator) error {
	r, engine := a.run, a.run.config.Engine
	placement, err := crossplan.Place(crossplan.Problem{
		Operators: a.survey.problem(),
		Pin:       r.config.Platform,
		Local:     crossplan.Offer{Slots: min(engine.slots, runtime.NumCPU()), Rate: crossplan.LocalRate},
		Cluster:   r.cluster.bestOffer(),
		Ask:       r.cluster.offer,
	})
	if err != nil {
		return r.fail(err)
	}
	if a.platform = placement.On[roots[0].ID]; a.platform == crossplan.Cluster {
		a.share, err = r.cluster.share, r.cluster.open()
	} else {
		if r.local == nil {
			r.local, err = engine.open(r.config.Job.ID, r.config.ScratchDir, r.checkpoints, r.config.Watch)
		}
		if err == nil {
			a.share, a.executor = share(engine.memory, engine.slots), executor.New(r.config.Settings, r.local.blocks, roots)
		}
	}
	if err != nil {
		return r.fail(err)
	}
	a.record = r.ledger.action(call, a.platform, placement, a.survey.operators)
	return nil
}

// fail ends the run for a reason that a replay could not repeat. No task of it
// is running when fail returns.
func (r *Run) fail(err error) error {
	if r.Err() == nil {
		r.broken = err
	}
	r.stop(r.broken)
	return r.broken
}

// RequireShared fails if the action's tasks may run where a folder that the
// driver has just made cannot be seen. what says what the folder is for.
func (a *Action) RequireShared(dir, what string) error {
	if a.platform == crossplan.Local {
		return nil
	}
	return a.run.RequireShared(dir, what)
}

func (a *Action) prepareCheckpoints() error {
	if !slices.ContainsFunc(a.survey.operators, func(op *graph.Operator) bool { return op.Life == graph.Checkpointed }) {
		return nil
	}
	dir := a.run.config.Settings.CheckpointDir
	if err := a.run.checkpoints.Prepare(a.run.ctx); err != nil {
		return fmt.Errorf("making the checkpoint folder: %w", err)
	}
	if a.table.checkpointed = true; s3.IsURL(dir) {
		return nil
	}
	return a.RequireShared(dir, "--checkpoint-dir")
}

func (a *Action) add(s *stage, op *graph.Operator) {
	a.table.add(s, op, a.platform)
	a.made = append(a.made, s)
	a.run.ledger.stage(s)
}

// end releases what only this action needed: everything, if it failed.
func (a *Action) end(succeeded bool) {
	for _, s := range a.made {
		if succeeded && s.first().Tasks > 0 && (s.life == graph.Cached || s.life == graph.Checkpointed) {
			a.table.releaseShufflesBehind(s)
		}
	}
	for _, s := range a.made {
		if !succeeded || s.life == graph.Fused || s.first().Tasks == 0 {
			a.table.release(s)
		}
		changes := &a.table.changes
		if !s.released {
			changes.Kept = append(changes.Kept, keptStage{s.Stage, s.life, s.lasting, s.first().RawBytes})
		}
		if counts := s.first().Usage.Counters; succeeded && len(counts) > 0 {
			a.run.countAll(counts)
			changes.Counted = append(changes.Counted, counts)
		}
	}
	for _, s := range a.made {
		a.run.ledger.countRows(s)
	}
}
