package driver

import (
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
//
// A stage that the other engine has begun comes last. A later one could have the other's
// partitions rebuilt, which the step's account would not tell from new ones.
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
	full := false
	for _, c := range chores {
		if full || c.on != on || slices.ContainsFunc(c.inputs, func(input *stage) bool { return holdsBack[input] }) {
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
		full = c.begunOn(on.Other())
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

// wantsOf is what the step that does a batch must ask for.
func wantsOf(batch []chore) (wants []lineage.Want) {
	for _, c := range batch {
		if c.wanted && len(c.partitions) > 0 {
			wants = append(wants, wantOf(c.stage, c.partitions))
		}
	}
	return wants
}
