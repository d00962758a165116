package driver

import (
	"runtime"
	"sync"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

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

// add numbers a stage.
func (t *stageTable) add(s *stage, op *graph.Operator) {
	s.ID, s.holders = t.next, make([]holders, s.Partitions)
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
	for _, on := range crossplan.Engines {
		// What only the driver may make stays there, in case the cluster loses its copy.
		if s.at.On(on).spec != nil && (on == crossplan.Cluster || !s.foreignTo(crossplan.Cluster)) {
			t.toRelease[on] = append(t.toRelease[on], s.ID)
		}
	}
	if !s.foreignTo(crossplan.Cluster) {
		s.holders = nil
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
