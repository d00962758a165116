package driver

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// step has the wanted blocks made, wherever the plan says, and describes them.
// lost is those that were given before and proved unreadable.
func (a *Action) step(lost []lineage.BlockID, want lineage.Want) ([]lineage.Block, error) {
	wants := append([]lineage.Want{want}, wholeStages(a.made[a.unsent:])...)
	a.unsent = len(a.made)
	for chores := a.chores(wants); len(chores) > 0; chores = a.chores(wants) {
		a.replan()
		on, batch := a.nextBatch(chores)
		if err := a.runBatch(on, batch); err != nil {
			return nil, err
		}
	}
	if err := a.compareCopies(); err != nil {
		return nil, err
	}
	s := a.table.byID[want.Stage]
	return a.describe(s, s.listed(want.Partitions), lost)
}

// runBatch has one engine do some chores. A local step may hand some to the cluster.
func (a *Action) runBatch(on crossplan.Platform, batch []chore) error {
	if err := a.enter(on); err != nil {
		return err
	}
	copies, err := a.copyInputs(on, batch)
	if err != nil {
		return err
	}
	step := lineage.Step{Adopted: copies, Want: wantsOf(batch)}
	var stages []*stage
	for _, c := range batch {
		stages = append(stages, c.stage)
		offer := a.offered.On(on)
		c.at.On(on).crowding = float64(min(offer.Slots, len(c.partitions))) / max(1, offer.Cores)
	}
	step.Stages = a.table.introduce(on, stages, a.run.taskShares())
	a.run.ledger.ranOn(on)
	a.begun = true

	started := time.Now()
	if _, err := a.submit(on, step, batch); err != nil {
		return err
	}
	tasks := 0
	for _, c := range batch {
		at := c.at.On(on)
		if c.give(on, c.partitions); on == crossplan.Cluster {
			at.made += len(c.partitions)
		}
		tasks += len(c.partitions)
		a.run.ledger.stage(c.stage)
	}
	if on == crossplan.Cluster {
		a.run.cluster.measureStep(time.Since(started), batch)
	}
	a.run.setProgress(func(p *Progress) { p.Done, p.Total = p.Done+tasks, p.Total+tasks })
	return nil
}

// submit runs a step, and returns the blocks of its first Want. If the engine has
// lost copies that it cannot make, it is given them again.
func (a *Action) submit(on crossplan.Platform, step lineage.Step, batch []chore) ([]lineage.Block, error) {
	const maxCopies = 8
	for copies := 0; ; copies++ {
		result, err := a.submitOnce(on, step, batch)
		f := result.Failure
		switch {
		case err != nil:
			return nil, err
		case f == nil && len(result.Blocks) > 0:
			return result.Blocks[0], nil
		case f == nil:
			return nil, nil
		case f.Kind == lineage.Diverged:
			return nil, a.run.fail(f)
		}
		s := a.table.byID[f.Block.Stage]
		if f.Kind != lineage.Unreadable || s == nil || !s.foreignTo(on) || s.holders == nil || copies == maxCopies {
			return nil, f
		}
		if step = (lineage.Step{Want: step.Want}); batch != nil {
			step.Want = wantsOf(batch) // less what has been handed over
		}
		if step.Adopted, err = a.copyAgain(on, s, step.Want); err != nil {
			return nil, err
		}
	}
}

func (a *Action) submitOnce(on crossplan.Platform, step lineage.Step, batch []chore) (result lineage.StepResult, err error) {
	r := a.run
	r.steps[on]++
	step.Seq, step.Action, step.Release = r.steps[on], a.position, a.table.toRelease[on]
	delete(a.table.toRelease, on)
	r.live.timeline.PlanChanged()

	if on == crossplan.Local {
		r.local.start(r.ctx, a.executor, step)
		if result, err = a.await(batch); err != nil {
			return result, err
		}
		a.sample(batch)
	} else if result, err = a.runAfar(step); err != nil {
		return result, err
	}
	asked := map[*stage]bool{}
	for _, c := range batch {
		asked[c.stage] = true
	}
	for _, usage := range result.Stages {
		s := a.table.byID[usage.Stage]
		s.count(on, usage, asked[s])
		r.ledger.stage(s)
	}
	return result, nil
}

// runAfar runs a step on the cluster. If it was handed over by a local step that then
// fails, its tasks are stopped, and the error is errWithdrawn.
func (a *Action) runAfar(step lineage.Step) (lineage.StepResult, error) {
	r := a.run
	ctx, entries := cmp.Or(a.beside, r.ctx), r.journal.take()
	result, err := r.cluster.job.Run(ctx, entries, step, func(done, total int) {
		r.setProgress(func(*Progress) { r.afar = Progress{Done: done, Total: total} })
	})
	r.setProgress(func(*Progress) { r.afar = Progress{} })
	if err != nil && errors.Is(context.Cause(ctx), errWithdrawn) {
		if err = r.cluster.job.Withdraw(r.ctx, entries, step); err == nil {
			return result, errWithdrawn
		}
	}
	if err != nil {
		return result, r.fail(err)
	}
	a.answers = map[*stage]answer{}
	for i, blocks := range result.Blocks {
		s := a.table.byID[step.Want[i].Stage]
		a.answers[s] = answer{s.listed(step.Want[i].Partitions), blocks}
	}
	return result, nil
}
