package driver

import (
	"maps"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// chore is some partitions of a stage that no engine has made.
type chore struct {
	*stage
	partitions []int
	wanted     bool // by more than the other chores of its batch
}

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

// listed returns the partitions, or all of the stage's if there are none.
func (s *stage) listed(partitions []int) []int {
	if len(partitions) > 0 {
		return partitions
	}
	all := make([]int, s.Partitions)
	for p := range all {
		all[p] = p
	}
	return all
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

// reads lists the partitions of its i'th input that a chore needs, perhaps with repeats.
func (c chore) reads(i int) (partitions []int) {
	for _, task := range c.partitions {
		needs, all := c.Inputs[i].Needs(task)
		if all {
			return c.inputs[i].listed(nil)
		}
		partitions = append(partitions, needs...)
	}
	return partitions
}

// chores lists what must still be made for some wants, inputs first.
func (a *Action) chores(wants []lineage.Want) []chore {
	needed := map[*stage]*chore{}
	need := func(s *stage, partitions []int) *chore {
		if needed[s] == nil {
			needed[s] = &chore{stage: s}
		}
		c := needed[s]
		for _, p := range partitions {
			if s.holders[p] == 0 {
				c.partitions = append(c.partitions, p)
			}
		}
		return c
	}
	for _, want := range wants {
		s := a.table.byID[want.Stage]
		need(s, s.listed(want.Partitions)).wanted = true
	}
	var chores []chore
	for _, s := range slices.Backward(a.made) {
		c := needed[s]
		if c == nil || len(c.partitions) == 0 {
			continue
		}
		slices.Sort(c.partitions)
		c.partitions = slices.Compact(c.partitions)
		for i, input := range s.inputs {
			if input.Action == a.position {
				need(input, c.reads(i))
			}
		}
		chores = append(chores, *c)
	}
	slices.Reverse(chores)
	return chores
}

// boundarySeconds is the work of a stage on the cluster after which it is worth
// a round trip to plan again. Local stages are watched as they run.
const boundarySeconds = 1.0

// patience is how long a stage waits for the cluster to open the job, before it starts
// locally. The rest of it can follow.
func (a *Action) patience(s *stage) time.Duration {
	const most, share = 10, 0.1 // seconds; and of its time on the cluster
	there := a.work(s) / float64(max(1, min(a.offered.Cluster.Slots, s.Partitions)))
	return time.Duration(min(max(2*a.run.cluster.openingSeconds(), share*there), most) * float64(time.Second))
}

// nextBatch picks the chores for one step: the first, and those on the same engine
// that need nothing else beforehand.
func (a *Action) nextBatch(chores []chore) (crossplan.Platform, []chore) {
	for _, c := range chores {
		on := a.choose(c.stage)
		if on == crossplan.Cluster && c.pin == "" && !c.foreignTo(crossplan.Local) && a.run.cluster.open(a.patience(c.stage)) != nil {
			on = crossplan.Local
		}
		if c.on != on && c.ID == chores[0].ID {
			a.moved("%s was placed on %s when it was about to start", c.Name, on)
		}
		c.on = on
	}
	on := chores[0].on
	var batch []chore
	holdsBack, inBatch := map[*stage]bool{}, map[*stage]int{}
	for _, c := range chores {
		if c.on != on || slices.ContainsFunc(c.inputs, func(input *stage) bool { return holdsBack[input] }) {
			holdsBack[c.stage] = true
			for _, input := range c.inputs {
				if i, ok := inBatch[input]; ok {
					batch[i].wanted = true
				}
			}
			continue
		}
		holdsBack[c.stage] = on == crossplan.Cluster && a.run.chooses() && a.work(c.stage) > boundarySeconds
		inBatch[c.stage], batch = len(batch), append(batch, c)
	}
	return on, batch
}

// work is the estimated seconds of all a stage's tasks.
func (a *Action) work(s *stage) (seconds float64) {
	for _, n := range a.planned[s].members {
		seconds += n.CPU + n.Wait
	}
	return seconds
}

func wantOf(s *stage, partitions []int) lineage.Want {
	if len(partitions) == s.Partitions {
		return lineage.Want{Stage: s.ID}
	}
	return lineage.Want{Stage: s.ID, Partitions: partitions}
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
	step, asked := lineage.Step{Adopted: copies}, map[*stage]bool{}
	for _, c := range batch {
		if asked[c.stage] = true; c.wanted {
			step.Want = append(step.Want, wantOf(c.stage, c.partitions))
		}
		offer := a.offered.On(on)
		c.at.On(on).crowding = float64(min(offer.Slots, len(c.partitions))) / max(1, offer.Cores)
	}
	step.Stages = a.table.introduce(on, slices.Collect(maps.Keys(asked)), a.run.taskShares())
	a.run.ledger.ranOn(on)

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
		step = lineage.Step{Want: step.Want}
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
	r.config.Watch.Changed()

	if on == crossplan.Local {
		r.local.start(r.ctx, a.executor, step)
		if result, err = a.await(batch); err != nil {
			return result, err
		}
		a.sample(batch)
	} else {
		result, err = r.cluster.job.Run(r.ctx, r.journal.take(), step, func(done, total int) {
			r.setProgress(func(*Progress) { r.afar = Progress{Done: done, Total: total} })
		})
		if r.setProgress(func(*Progress) { r.afar = Progress{} }); err != nil {
			return result, r.fail(err)
		}
		a.answers = map[*stage]answer{}
		for i, blocks := range result.Blocks {
			s := a.table.byID[step.Want[i].Stage]
			a.answers[s] = answer{s.listed(step.Want[i].Partitions), blocks}
		}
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
