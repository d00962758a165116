package scheduler

import (
	"maps"
	"slices"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// release marks stages for sweep, and passes over those that are unknown.
func (j *job) release(ids []lineage.StageID) {
	for _, id := range ids {
		if st := j.stages[id]; st != nil {
			st.released = true
			st.considerDrop()
		}
	}
}

// considerDrop has the next sweep look at the stage, if it is released.
func (st *stage) considerDrop() {
	if st.released {
		st.job.droppable.add(st)
	}
}

// sweep drops the released stages that nothing reads or writes, and forgets
// those that no recovery can reach. The job must be settled.
func (j *job) sweep() {
	for len(j.droppable.items) > 0 {
		for _, st := range j.droppable.take() {
			if j.stages[st.ID] != st || len(st.readers.items) > 0 || st.running > 0 {
				continue
			}
			st.drop()
			if len(st.consumers.items) == 0 {
				st.forget()
			}
		}
	}
}

// drop deletes the stage's blocks, but remembers their digests.
func (st *stage) drop() {
	s := st.job.scheduler
	var holders []lineage.WorkerID
	for w := range st.files {
		holders = append(holders, w.id)
		w.stages.remove(st)
	}
	if st.restored {
		holders = slices.Collect(maps.Keys(s.workers))
	}
	st.files, st.restored = nil, false
	slices.Sort(holders)
	for _, id := range holders {
		s.emit(Drop{Worker: id, Job: st.job.id, Stage: st.ID})
	}
	for p := 0; st.missing < len(st.tasks); p++ {
		st.tasks[p].setExists(false)
	}
}

// forget removes a stage that has no consumers. Its inputs inherit the one
// thing about it that still matters: that their blocks were used.
func (st *stage) forget() {
	for p := range st.tasks {
		t := &st.tasks[p]
		if !t.final() {
			continue
		}
		for _, e := range st.inputs {
			if !e.narrow() {
				e.from.used |= e.dependsOn()
			}
			for source := range e.sources(t) {
				if source.made != nil {
					source.made.used |= e.dependsOn()
				}
			}
		}
	}
	for _, e := range st.inputs {
		e.from.consumers.remove(e)
		e.from.considerDrop()
	}
	delete(st.job.stages, st.ID)
	st.job.tasks -= len(st.tasks)
}
