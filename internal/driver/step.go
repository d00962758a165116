package driver

import (
	"cmp"
	"slices"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// step submits the stages that have been planned since the last step, and
// returns the wanted blocks. lost is those that were given and proved unreadable.
func (a *Action) step(lost []lineage.BlockID, want lineage.Want) ([]lineage.Block, error) {
	fresh := a.made[a.unsent:]
	a.unsent = len(a.made)
	step := lineage.Step{Lost: lost, Want: append([]lineage.Want{want}, wholeStages(fresh)...)}
	if a.platform == crossplan.Cluster {
		if err := a.adoptInputs(fresh, &step); err != nil {
			return nil, a.run.fail(err)
		}
	}
	step.Stages = append(step.Stages, a.table.introduce(a.platform, fresh, false)...)
	slices.SortFunc(step.Stages, func(x, y lineage.Stage) int { return cmp.Compare(x.ID, y.ID) })
	return a.submit(a.platform, step)
}

// wholeStages wants every partition of the stages that outlive the action and
// that its tasks might not otherwise need whole. Were one left for later, it
// would see captured variables as they stood then.
func wholeStages(fresh []*stage) []lineage.Want {
	var wants []lineage.Want
	wanted := map[*stage]bool{}
	for _, s := range fresh {
		for i, input := range s.inputs {
			if input.life != graph.Fused && input.Action == s.Action && s.Inputs[i].Reach != lineage.All && !wanted[input] {
				wanted[input], wants = true, append(wants, lineage.Want{Stage: input.ID})
			}
		}
	}
	return wants
}

// adoptInputs copies to the cluster the inputs that only the local engine holds.
func (a *Action) adoptInputs(fresh []*stage, step *lineage.Step) error {
	var adopted []*stage
	for _, s := range fresh {
		for _, input := range s.inputs {
			if slices.Contains(input.storedOn, crossplan.Cluster) {
				continue
			}
			blocks, err := a.submit(crossplan.Local, lineage.Step{Want: []lineage.Want{{Stage: input.ID}}})
			if err != nil {
				return err
			}
			for _, b := range blocks {
				if b, err = a.run.cluster.upload(b); err != nil {
					return err
				}
				step.Adopted = append(step.Adopted, b)
			}
			input.storedOn, adopted = append(input.storedOn, crossplan.Cluster), append(adopted, input)
		}
	}
	step.Stages = a.table.introduce(crossplan.Cluster, adopted, true)
	return nil
}

// submit runs a step, and returns the blocks of its first Want.
func (a *Action) submit(on crossplan.Platform, step lineage.Step) ([]lineage.Block, error) {
	r := a.run
	r.steps[on]++
	step.Seq, step.Action, step.Release = r.steps[on], a.position, a.table.toRelease[on]
	delete(a.table.toRelease, on)

	var result lineage.StepResult
	var err error
	before := r.Progress()
	r.config.Watch.Changed()
	if on == crossplan.Local {
		r.setProgress(func(*Progress) { r.polled = r.local })
		result, err = r.local.run(r.ctx, a.executor, step)
	} else {
		result, err = r.cluster.job.Run(r.ctx, r.journal.take(), step, func(done, total int) {
			r.setProgress(func(p *Progress) { p.Done, p.Total = before.Done+done, before.Total+total })
		})
	}
	for _, usage := range result.Stages {
		s := a.table.byID[usage.Stage]
		before.Done += usage.Tasks - usage.Reruns - (s.usage[on].Tasks - s.usage[on].Reruns)
		s.usage[on] = usage
		r.ledger.stage(s)
	}
	r.setProgress(func(p *Progress) { p.Done, p.Total, r.polled = before.Done, before.Done, nil })

	switch {
	case err != nil:
		return nil, r.fail(err)
	case result.Failure != nil && result.Failure.Kind == lineage.Diverged:
		return nil, r.fail(result.Failure)
	case result.Failure != nil:
		return nil, result.Failure
	}
	return result.Blocks[0], nil
}
