package driver

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// stage is what the driver remembers of a stage. It does not refer to the
// graph, so that datasets which the job has dropped can be collected.
type stage struct {
	lineage.Stage
	life     graph.Life
	inputs   []*stage
	lasting  bool
	batched  bool // its blocks may count batches as rows
	released bool
	weight   *weight

	on      crossplan.Platform // where its tasks go, as last planned
	pin     crossplan.Platform
	rooted  bool      // to make it again would take something that is pinned to the driver
	share   int64     // the memory of a task, of which Memory is a part
	holders []holders // by partition; nil once it is released
	at      crossplan.Each[presence]
	checked int // how many reruns on the cluster have been compared with local copies
}

// holders is the set of engines that have made a block or been given it. To keep
// it from then on is their scheduler's business.
type holders uint8

func heldBy(on crossplan.Platform) holders {
	if on == crossplan.Local {
		return 1
	}
	return 2
}

// presence is what one engine has to do with a stage.
type presence struct {
	spec *lineage.Stage // as its scheduler knows it, if it does
	made int            // the partitions that it was the first to make

	usage    lineage.StageUsage // of those
	repeated lineage.StageUsage // what its scheduler counts too: copies, and the other's work done again
	copies   int                // of the other's blocks
	crowding float64            // how many of its tasks shared a core
}

func (s *stage) holds(on crossplan.Platform, partition int) bool {
	return s.holders[partition]&heldBy(on) != 0
}

// give notes that an engine has some partitions.
func (s *stage) give(on crossplan.Platform, partitions []int) {
	for _, p := range partitions {
		s.holders[p] |= heldBy(on)
	}
}

// unmade counts the partitions that no engine has.
func (s *stage) unmade() (n int) {
	for _, h := range s.holders {
		if h == 0 {
			n++
		}
	}
	return n
}

// missing returns how many of the blocks that exist an engine lacks, and about their size.
func (s *stage) missing(on crossplan.Platform) (blocks, bytes float64) {
	made, lacking := s.at.Local.made+s.at.Cluster.made, 0
	for _, h := range s.holders {
		if h == heldBy(on.Other()) {
			lacking++
		}
	}
	if lacking == 0 || s.life == graph.Checkpointed {
		return 0, 0
	}
	return float64(lacking), float64(s.at.Local.usage.RawBytes+s.at.Cluster.usage.RawBytes) * float64(lacking) / float64(max(1, made))
}

func (s *stage) foreignTo(on crossplan.Platform) bool {
	spec := s.at.On(on).spec
	return spec != nil && spec.Foreign
}

// begunOn reports whether an engine was the first to make any of the stage.
func (s *stage) begunOn(on crossplan.Platform) bool { return s.at.On(on).made > 0 }

// chiefly is the engine that made most of the stage, or is to.
func (s *stage) chiefly() crossplan.Platform {
	if s.at.On(s.on.Other()).made > s.at.On(s.on).made {
		return s.on.Other()
	}
	return s.on
}

// specFor returns the stage as an engine is to know it. The cluster may rebuild
// what the driver made, unless that is pinned, or stems from pinned blocks that may
// be gone by now. The driver rebuilds nothing of the cluster's. Memory follows the
// engine that makes the stage.
func (s *stage) specFor(on crossplan.Platform, shares crossplan.Each[int64]) *lineage.Stage {
	at := s.at.On(on)
	if at.spec != nil {
		return at.spec
	}
	at.spec = new(s.Stage)
	onlyLocal := s.pin == crossplan.Local || s.rooted && s.unmade() == 0
	if on == crossplan.Local && s.on != on || on == crossplan.Cluster && onlyLocal {
		at.spec.Foreign, at.spec.Inputs = true, nil
	} else if share := *shares.On(s.on); share != s.share && s.share > 0 {
		at.spec.Memory = max(minShare, int64(float64(s.Memory)*float64(share)/float64(s.share)))
	}
	return at.spec
}

// introduce returns the definitions that an engine lacks of some stages and
// their ancestors, in order, and notes that it knows them.
func (t *stageTable) introduce(to crossplan.Platform, stages []*stage, shares crossplan.Each[int64]) []lineage.Stage {
	seen := map[*stage]bool{}
	var specs []lineage.Stage
	for next := slices.Clone(stages); len(next) > 0; next = next[1:] {
		// A scheduler forgets a released stage that nothing reads, but never the
		// ancestors of one that it holds.
		s := next[0]
		if seen[s] || s.at.On(to).spec != nil && !s.released {
			continue
		}
		spec := s.specFor(to, shares)
		if seen[s], specs = true, append(specs, *spec); !spec.Foreign {
			next = append(next, s.inputs...)
		}
		if s.released {
			t.toRelease[to] = append(t.toRelease[to], s.ID)
		}
	}
	slices.SortFunc(specs, func(x, y lineage.Stage) int { return int(x.ID - y.ID) })
	return specs
}

// foreignBehind lists the stages that the cluster cannot make and the driver keeps,
// among those that a recovery of some wants could reach.
func (t *stageTable) foreignBehind(wants []lineage.Want) (foreign []*stage) {
	var next []*stage
	for _, want := range wants {
		next = append(next, t.byID[want.Stage])
	}
	for seen := map[*stage]bool{}; len(next) > 0; next = next[1:] {
		s := next[0]
		switch {
		case seen[s]:
		case !s.foreignTo(crossplan.Cluster):
			next = append(next, s.inputs...)
		case s.holders != nil:
			foreign = append(foreign, s)
		}
		seen[s] = true
	}
	return foreign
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
