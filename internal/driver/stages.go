package driver

import (
	"runtime"
	"slices"
	"sync"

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
	storedOn []crossplan.Platform
	knownTo  []crossplan.Platform
	lasting  bool
	batched  bool // its blocks may count batches as rows
	released bool
	weight   *weight // of its blocks, once the planner has asked

	// usage is by platform: a stage that was made locally may be redone on the cluster.
	usage map[crossplan.Platform]lineage.StageUsage
}

// first is the stage's usage where it was made.
func (s *stage) first() lineage.StageUsage { return s.usage[s.storedOn[0]] }

// stageTable says which operators' output is stored, and in what stages.
type stageTable struct {
	next         lineage.StageID
	byID         map[lineage.StageID]*stage
	stored       map[lineage.OperatorID]*stage
	uncached     map[lineage.OperatorID]bool
	broadcast    map[lineage.OperatorID]bool // for each exchange that has been judged
	checkpointed bool

	toRelease map[crossplan.Platform][]lineage.StageID
	dropped   *droppedOperators
	changes   changes // since the last action ended
}

// droppedOperators lists the stored operators that have been collected.
type droppedOperators struct {
	sync.Mutex
	ids []lineage.OperatorID
}

func (d *droppedOperators) add(id lineage.OperatorID) {
	d.Lock()
	defer d.Unlock()
	d.ids = append(d.ids, id)
}

func (d *droppedOperators) take() []lineage.OperatorID {
	d.Lock()
	defer d.Unlock()
	ids := d.ids
	d.ids = nil
	return ids
}

func newStageTable() stageTable {
	return stageTable{
		byID:      map[lineage.StageID]*stage{},
		stored:    map[lineage.OperatorID]*stage{},
		uncached:  map[lineage.OperatorID]bool{},
		broadcast: map[lineage.OperatorID]bool{},
		toRelease: map[crossplan.Platform][]lineage.StageID{},
		dropped:   &droppedOperators{},
	}
}

// life is an operator's life as it stands now.
func (t *stageTable) life(op *graph.Operator) graph.Life {
	if t.uncached[op.ID] {
		return graph.Fused
	}
	return op.Life
}

// add numbers a stage that will be made on a platform.
func (t *stageTable) add(s *stage, op *graph.Operator, on crossplan.Platform) {
	s.ID, s.storedOn, s.usage = t.next, []crossplan.Platform{on}, map[crossplan.Platform]lineage.StageUsage{}
	t.next++
	t.byID[s.ID], s.batched = s, op.Batched
	if s.Result {
		return
	}
	s.life, s.lasting, t.stored[op.ID] = t.life(op), op.Lasting, s
	if s.life != graph.Fused {
		runtime.AddCleanup(op, t.dropped.add, op.ID)
	}
}

// release has a stage's blocks deleted. An action that needs its operator
// again gets a new stage, which runs closures as they stand then.
func (t *stageTable) release(s *stage) {
	if s == nil || s.released {
		return
	}
	s.released, t.changes.Released = true, append(t.changes.Released, s.ID)
	if t.stored[s.Operator] == s {
		delete(t.stored, s.Operator)
	}
	for _, platform := range s.knownTo {
		t.toRelease[platform] = append(t.toRelease[platform], s.ID)
	}
}

// judge records whether an exchange is broadcast.
func (t *stageTable) judge(x lineage.OperatorID, broadcast bool) {
	if t.changes.Broadcast == nil {
		t.changes.Broadcast = map[lineage.OperatorID]bool{}
	}
	t.broadcast[x], t.changes.Broadcast[x] = broadcast, broadcast
}

func (t *stageTable) uncache(op lineage.OperatorID) {
	t.uncached[op] = true
	t.release(t.stored[op])
}

// releaseDropped releases the stages of datasets that the job can no longer name.
func (t *stageTable) releaseDropped() {
	for _, id := range t.dropped.take() {
		t.release(t.stored[id])
	}
}

// releaseShufflesBehind releases the shuffles that led to a stage which is now
// filled, as far back as the caches and checkpoints before it.
func (t *stageTable) releaseShufflesBehind(filled *stage) {
	seen := map[*stage]bool{}
	for next := []*stage{filled}; len(next) > 0; next = next[1:] {
		for i, input := range next[0].inputs {
			if seen[input] || input.released || input.life == graph.Cached || input.life == graph.Checkpointed {
				continue
			}
			seen[input], next = true, append(next, input)
			if next[0].Inputs[i].Reach == lineage.All && !input.lasting {
				t.release(input)
			}
		}
	}
}

// introduce returns the definitions of the given stages, with those of their
// ancestors if asked, in order, and notes that a platform knows them.
func (t *stageTable) introduce(to crossplan.Platform, stages []*stage, ancestors bool) []lineage.Stage {
	seen := map[*stage]bool{}
	var defs []lineage.Stage
	for next := slices.Clone(stages); len(next) > 0; next = next[1:] {
		s := next[0]
		if seen[s] {
			continue
		}
		seen[s], defs = true, append(defs, s.Stage)
		if !slices.Contains(s.knownTo, to) {
			s.knownTo = append(s.knownTo, to)
		}
		if s.released {
			t.toRelease[to] = append(t.toRelease[to], s.ID)
		}
		// A scheduler forgets a released stage that nothing reads, but never the
		// ancestors of one that it holds.
		for _, input := range s.inputs {
			if ancestors && (input.released || !slices.Contains(input.storedOn, to)) {
				next = append(next, input)
			}
		}
	}
	return defs
}
