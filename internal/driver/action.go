package driver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/callsite"
	"github.com/gamelan-dataflow/gamelan/internal/executor"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/internal/s3"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// Action is an action that is running.
type Action struct {
	run      *Run
	table    *stageTable
	survey   *survey
	position int   // in the journal
	share    int64 // the memory of one task
	executor *executor.Executor
	record   *report.Action

	pinned   *graph.Operator // one that the user pinned, to the cluster if any is
	rounds   float64         // how many such actions are expected, from this one on
	offered  crossplan.Each[crossplan.Offer]
	nextPlan time.Time
	begun    bool // a step has been run, so there may be more to plan by

	made    []*stage
	planned map[*stage]plannedStage
	unsent  int    // the index in made of the first that no step has taken
	wave    [2]int // the partitions of the result that are being computed

	// beside is set during a hand-over, and ends if the local step fails.
	beside context.Context

	// answers holds the blocks that the cluster's last step was asked for.
	answers map[*stage]answer
}

// plannedStage is what an action knows of a stage of its own.
type plannedStage struct {
	members []*node
	share   float64 // of its operator that its tasks cover
}

type answer struct {
	partitions []int
	blocks     []lineage.Block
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
	a := &Action{run: r, table: &r.stages, survey: newSurvey(&r.stages, root), position: r.journal.length, planned: map[*stage]plannedStage{}}
	r.setProgress(func(p *Progress) { *p = Progress{Action: call.String(), Actions: p.Actions} })
	defer r.setProgress(func(p *Progress) { *p = Progress{Actions: p.Actions + 1} })
	if err := a.prepareCheckpoints(); err != nil {
		return err
	}
	if err := a.place(call); err != nil {
		return err
	}
	afar := slices.ContainsFunc(a.survey.nodes, func(n *node) bool { return n.on == crossplan.Cluster })
	if dir := a.checkpointDir(); dir != "" && r.config.Platform == crossplan.Cluster && afar {
		err = r.RequireShared(dir, "--checkpoint-dir")
	}
	if err == nil {
		err = do(a)
	}
	a.end(err == nil)
	r.ledger.edit(func() { a.record.Seconds = time.Since(started).Seconds() })
	r.live.timeline.PlanChanged()
	return err
}

// chooses reports whether the planner has two engines to choose from.
func (r *Run) chooses() bool { return r.config.Platform == "" && r.config.HasCluster() }

// taskShares is the memory of one task on each engine.
func (r *Run) taskShares() crossplan.Each[int64] {
	return crossplan.Each[int64]{Local: share(r.config.Engine.memory, r.config.Engine.slots), Cluster: r.cluster.workers.share}
}

// enter readies an engine for the action's tasks.
func (a *Action) enter(on crossplan.Platform) (err error) {
	r := a.run
	switch {
	case on == crossplan.Cluster:
		err = r.cluster.open(forever)
	case r.local == nil:
		if r.local, err = r.config.Engine.open(r.config.Job.ID, r.config.ScratchDir, r.checkpoints, r.live); err == nil {
			r.setProgress(func(*Progress) { r.polled = r.local })
		}
	}
	if err != nil {
		return r.fail(err)
	}
	if on == crossplan.Local && a.executor == nil {
		a.executor = executor.New(r.config.Settings, r.local.blocks, []*graph.Operator{a.survey.root().op})
	}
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

// RequireShared is [Run.RequireShared].
func (a *Action) RequireShared(dir, what string) error { return a.run.RequireShared(dir, what) }

func (a *Action) checkpoints() bool {
	return slices.ContainsFunc(a.survey.operators, func(op *graph.Operator) bool { return op.Life == graph.Checkpointed })
}

// checkpointDir is the folder that workers must see to take part in the action, if any.
func (a *Action) checkpointDir() string {
	if dir := a.run.config.Settings.CheckpointDir; !s3.IsURL(dir) && a.checkpoints() {
		return dir
	}
	return ""
}

func (a *Action) prepareCheckpoints() error {
	if !a.checkpoints() {
		return nil
	}
	if err := a.run.checkpoints.Prepare(a.run.ctx); err != nil {
		return fmt.Errorf("making the checkpoint folder: %w", err)
	}
	a.table.checkpointed = true
	return nil
}

func (a *Action) add(s *stage, op *graph.Operator) {
	a.table.add(s, op)
	planned := plannedStage{members: a.survey.members(s), share: 1}
	if n := len(s.Work); n > 0 {
		planned.share = float64(s.Work[n-1].To-s.Work[0].From) / float64(op.Partitions)
	}
	s.pin, s.share = a.run.config.Platform, a.share
	for _, n := range planned.members {
		if n.stage = s; n.pin != "" {
			s.pin = n.pin
		}
	}
	// A checkpoint is never made again.
	s.rooted = s.life != graph.Checkpointed &&
		(s.pin == crossplan.Local || slices.ContainsFunc(s.inputs, func(input *stage) bool { return input.rooted }))
	a.made, a.planned[s] = append(a.made, s), planned
	s.on = a.choose(s)
	a.run.ledger.stage(s)
}

// end releases what only this action needed: everything, if it failed.
func (a *Action) end(succeeded bool) {
	r := a.run
	if started := time.Now(); succeeded {
		a.remember()
		r.Planned(time.Since(started))
	}
	var seconds crossplan.Each[time.Duration]
	for _, s := range a.made {
		if s.first().Tasks == 0 {
			continue
		}
		if succeeded && (s.life == graph.Cached || s.life == graph.Checkpointed) {
			a.table.releaseShufflesBehind(s)
		}
		r.ledger.operators(s, a.planned[s].members)
		seconds.Local, seconds.Cluster = seconds.Local+s.at.Local.usage.Usage.Time, seconds.Cluster+s.at.Cluster.usage.Usage.Time
	}
	if on := a.record.Platform; *seconds.On(on.Other()) > *seconds.On(on) {
		r.ledger.edit(func() { a.record.Platform = on.Other() })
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
			r.countAll(counts)
			changes.Counted = append(changes.Counted, counts)
		}
	}
}
