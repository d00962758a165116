package scheduler

import (
	"math/rand/v2"
	"testing"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// TestNonsense sends events whose fields are drawn from a few small numbers,
// valid or not. None may panic the scheduler or break an invariant.
func TestNonsense(t *testing.T) {
	for seed := range uint64(1000) {
		n := &nonsense{Rand: rand.New(rand.NewPCG(seed, 1))}
		s := New(0)
		for range 200 {
			e := n.event()
			for _, c := range s.Apply(e) {
				if l, ok := c.(Launch); ok {
					n.launches = append(n.launches, l)
				}
			}
			if err := s.verify(); err != nil {
				t.Fatalf("seed %d: after %+v: %v", seed, e, err)
			}
		}
	}
}

type nonsense struct {
	*rand.Rand
	launches []Launch
}

func several[T any](n *nonsense, most int, draw func() T) (list []T) {
	for range n.IntN(most + 1) {
		list = append(list, draw())
	}
	return list
}

func (n *nonsense) small() int               { return (n.IntN(30)+9)/10 - n.IntN(2) }
func (n *nonsense) stageID() lineage.StageID { return lineage.StageID(n.IntN(4)) }
func (n *nonsense) job() lineage.JobID       { return lineage.JobID("ab"[:n.IntN(2)]) }
func (n *nonsense) worker() lineage.WorkerID { return lineage.WorkerID("abcdef"[:n.IntN(7)]) }

func (n *nonsense) blockID() lineage.BlockID {
	if len(n.launches) > 0 && n.IntN(2) == 0 {
		return n.launches[n.IntN(len(n.launches))].Task.ID
	}
	return lineage.BlockID{Stage: n.stageID(), Partition: n.small(), Attempt: lineage.Attempt(n.IntN(4))}
}

func (n *nonsense) block() lineage.Block {
	return lineage.Block{ID: n.blockID(), Worker: n.worker(), Digest: lineage.Digest{Set: n.Uint64N(2), Order: n.Uint64N(2)}}
}

func (n *nonsense) stage() lineage.Stage {
	return lineage.Stage{
		ID: n.stageID(), Action: n.IntN(2), Partitions: n.small(), Result: n.IntN(4) == 0,
		Inputs: several(n, 2, func() lineage.Input {
			return lineage.Input{
				Stage: n.stageID(), Reach: lineage.Reach(n.IntN(4)), Positional: n.IntN(2) == 0,
				Partitions: several(n, 2, func() []int { return several(n, 2, n.small) }),
			}
		}),
	}
}

func (n *nonsense) event() Event {
	switch kind := n.IntN(100); {
	case kind < 6:
		return WorkerJoined{Worker: n.worker(), Slots: n.small()}
	case kind < 7:
		return WorkerLost{Worker: n.worker()}
	case kind < 9:
		return JobClosed{Job: n.job()}
	case kind < 20:
		kept := several(n, 6, func() lineage.Outcome { return lineage.Outcome{Block: n.block()} })
		return JobRestored{Job: n.job(), Stages: several(n, 40, n.stage), Released: several(n, 1, n.stageID), Kept: kept}
	case kind < 70 || len(n.launches) == 0:
		step := lineage.Step{Action: n.IntN(2), Want: []lineage.Want{{Stage: n.stageID(), Partitions: several(n, 1, n.small)}}}
		switch n.IntN(6) {
		case 0:
			step.Stages = several(n, 2, n.stage)
		case 1:
			step.Release = several(n, 2, n.stageID)
		case 2:
			step.Adopted = several(n, 2, n.block)
		case 3:
			step.Lost = several(n, 2, n.blockID)
		}
		return StepSubmitted{Job: n.job(), Step: step}
	}
	l := n.launches[max(0, len(n.launches)-1-n.IntN(4))]
	e := TaskEnded{Worker: l.Worker, Job: l.Task.Job, Outcome: lineage.Outcome{Block: n.block()}}
	e.Outcome.Block.ID = l.Task.ID
	switch n.IntN(4) {
	case 0:
		e.Outcome.Failure = &lineage.Failure{Kind: lineage.FailureKind(n.IntN(8)), Block: n.blockID()}
	case 1, 2:
		e.Outcome.Block.Worker = l.Worker
	}
	return e
}
