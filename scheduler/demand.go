package scheduler

import (
	"fmt"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// needed is what t.pending will be once the job has settled.
func (t *task) needed() bool { return !t.exists && (t.demand > 0 || t.stage.demand > 0) }

// block returns a block that must exist.
func (t *task) block() lineage.Block {
	if !t.exists {
		panic(fmt.Sprintf("scheduler: job %s: block %d.%d is handed out but does not exist", t.stage.job.id, t.stage.ID, t.partition))
	}
	return t.made.block
}

// recheck has the next settle look at the task, if it is out of step.
func (t *task) recheck() {
	if t.pending != t.needed() {
		t.stage.job.dirty = append(t.stage.job.dirty, t)
	}
}

func (t *task) addDemand(n int) {
	t.demand += int32(n)
	t.recheck()
}

func (st *stage) addDemand(n int) {
	before := st.demand
	st.demand += n
	if st.missing > 0 && (before == 0 || st.demand == 0) {
		for p := range st.tasks {
			st.tasks[p].recheck()
		}
	}
}

// setExists notes that the task's block has come or gone, and tells the
// pending tasks that read it.
func (t *task) setExists(exists bool) {
	if t.exists == exists {
		return
	}
	st := t.stage
	wasComplete := st.missing == 0
	change := 1
	if exists {
		change = -1
	}
	t.exists = exists
	st.missing += change
	st.located = lineage.Located{}
	t.recheck()
	st.job.touch()

	for _, e := range st.readers.items {
		if !e.narrow() && wasComplete != (st.missing == 0) {
			e.to.blocked += change
			e.to.offer()
		}
		for reader := range e.targets(t) {
			if reader.pending {
				reader.waiting += int32(change)
				reader.enqueue()
			}
		}
	}
}

// settle makes exactly the needed tasks pending. Each change alters the demand
// for the task's inputs, and so lengthens j.dirty. Demand is raised everywhere
// before it is lowered anywhere, so that nothing is aborted and then needed.
func (j *job) settle() {
	for i := 0; i < len(j.dirty); i++ { //nolint:intrange // the list grows meanwhile
		if t := j.dirty[i]; !t.pending && t.needed() {
			t.startPending()
		}
	}
	for i := 0; i < len(j.dirty); i++ { //nolint:intrange // the list grows meanwhile
		if t := j.dirty[i]; t.pending && !t.needed() {
			t.stopPending()
		}
	}
	clear(j.dirty)
	j.dirty = j.dirty[:0]
}

func (t *task) startPending() {
	st, j := t.stage, t.stage.job
	t.pending = true
	j.pending++
	if t.doneIn == j.steps {
		t.doneIn = 0
		j.step.done--
	}
	if st.pending++; st.pending == 1 {
		st.startReading()
	}
	t.waiting = 0
	for _, e := range st.inputs {
		for source := range e.sources(t) {
			source.addDemand(+1)
			if !source.exists {
				t.waiting++
			}
		}
	}
	t.enqueue()
	if st.Foreign {
		lost := lineage.BlockID{Stage: st.ID, Partition: t.partition, Attempt: t.winner()}
		t.failStep(lineage.Unreadable, lineage.Failure{Block: lost, Message: "it can only be made on another platform"}, "is missing")
	}
}

func (t *task) stopPending() {
	st := t.stage
	t.pending = false
	t.home = nil
	t.abort()
	st.job.pending--
	if st.pending--; st.pending == 0 {
		st.stopReading()
	}
	for _, e := range st.inputs {
		for source := range e.sources(t) {
			source.addDemand(-1)
		}
	}
}

// startReading follows the stage's first pending task. A stage demands and
// awaits its All inputs as a whole, which spares a shuffle any state for pairs
// of tasks.
func (st *stage) startReading() {
	st.blocked = 0
	for _, e := range st.inputs {
		e.from.readers.add(e)
		if !e.narrow() {
			e.from.addDemand(+1)
			if e.from.missing > 0 {
				st.blocked++
			}
		}
	}
}

// stopReading follows the stage's last pending task.
func (st *stage) stopReading() {
	st.backlog = backlog{}
	st.job.ready.remove(st)
	for _, e := range st.inputs {
		e.from.readers.remove(e)
		e.from.considerDrop()
		if !e.narrow() {
			e.from.addDemand(-1)
		}
	}
}
