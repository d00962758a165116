package driver

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/codec"
	"github.com/gamelan-dataflow/gamelan/internal/executor"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// A detached driver may be lost. The next one replays the journal as an
// executor would, and carries on where that ends. It must then know the stages
// of the finished actions: their blocks may still exist, and lost ones have to
// be rebuilt at the action that made them. So each action's entry says what it
// changed in the stage table.

// changes is what one action did to the stage table and the counters. Only the
// same binary reads it, so it has no version.
type changes struct {
	Kept         []keptStage
	Released     []lineage.StageID // of earlier actions
	Broadcast    map[lineage.OperatorID]bool
	Counted      []map[string]int64
	Checkpointed bool
}

// keptStage is a stage that outlives its action.
type keptStage struct {
	Stage   lineage.Stage
	Life    graph.Life
	Lasting bool
	Bytes   int64
}

// takeOver makes this the driver of a detached job.
func (r *Run) takeOver() error {
	d := r.config.Detached
	r.past = d.Journal
	// An entry without a value opens an action, which is then to be run afresh.
	if n := len(r.past); n > 0 && len(r.past[n-1].Value) == 0 {
		r.past = r.past[:n-1]
	}
	r.steps[crossplan.Cluster], r.stages.next, r.inherited = d.Steps, d.Stages, d.Stages
	r.cluster.client = d.Client
	job, err := d.Open(r.ctx, r.config.Job, len(r.past))
	if err == nil {
		r.cluster.attach(job)
	}
	return err
}

// Recall returns the value of the journal's next entry, if an earlier driver
// logged one. That entry must otherwise equal mine, or the run is broken.
func (r *Run) Recall(mine lineage.Entry) (value []byte, ok bool) {
	if len(r.past) == 0 || r.Err() != nil {
		return nil, false
	}
	entry := r.past[0]
	if how := entry.Difference(mine); how != "" {
		r.broken = executor.Diverged(how)
		return nil, false
	}
	r.past = r.past[1:]
	r.journal.length++
	r.journal.size += entry.Size()
	return entry.Value, true
}

// Changes returns what a later driver must be told of the action that has just
// ended, for [Run.Restore]. It is nil unless the job is detached.
func (r *Run) Changes() []byte {
	c := r.stages.changes
	r.stages.changes = changes{}
	if r.config.Detached == nil {
		return nil
	}
	c.Checkpointed = r.stages.checkpointed
	encoded, _ := codec.Marshal(c) // plain data always encodes
	return encoded
}

// Restore repeats the changes of an earlier driver's action.
func (r *Run) Restore(encoded []byte) error {
	c, err := codec.Unmarshal[changes](encoded)
	if err != nil {
		return err
	}
	t := &r.stages
	for _, kept := range c.Kept {
		s := &stage{Stage: kept.Stage, life: kept.Life, lasting: kept.Lasting, on: crossplan.Cluster}
		s.holders = slices.Repeat([]holders{heldBy(crossplan.Cluster)}, s.Partitions)
		s.at.Cluster = presence{spec: &s.Stage, made: s.Partitions, usage: lineage.StageUsage{RawBytes: kept.Bytes}}
		for _, in := range s.Inputs {
			s.inputs = append(s.inputs, t.restored(in.Stage))
		}
		t.byID[s.ID], t.stored[s.Operator] = s, s
	}
	for _, id := range c.Released {
		t.release(t.byID[id])
	}
	for id, broadcast := range c.Broadcast {
		t.broadcast[id] = broadcast
	}
	for _, counts := range c.Counted {
		r.countAll(counts)
	}
	t.checkpointed, t.changes = c.Checkpointed, changes{}
	return nil
}

// restored returns a stage of an earlier driver. One that it did not keep is
// known only as released.
func (t *stageTable) restored(id lineage.StageID) *stage {
	if t.byID[id] == nil {
		t.byID[id] = &stage{Stage: lineage.Stage{ID: id}, released: true}
	}
	return t.byID[id]
}

// releaseInherited releases all that earlier drivers made and did not keep,
// since they may have been lost before they could say so.
func (r *Run) releaseInherited() {
	if r.inherited == 0 {
		return
	}
	var ids []lineage.StageID
	for id := range r.inherited {
		if r.stages.restored(id).released {
			ids = append(ids, id)
		}
	}
	r.stages.toRelease[crossplan.Cluster], r.inherited = ids, 0
}
