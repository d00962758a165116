package scheduler

import (
	"cmp"
	"slices"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// adopt takes in blocks that were made on another platform. One that would
// replace an existing block, or contradict a remembered one, is passed over.
func (j *job) adopt(blocks []lineage.Block) {
	var adopted []*task
	for _, b := range blocks {
		t := j.task(b.ID)
		if t.exists || t.contradicts(b) {
			continue
		}
		r := j.scheduler.newRecord(lineage.Outcome{Block: b})
		if t.made != nil {
			r.inherit(t.made)
			r.unchecked = t.made.unchecked
		}
		t.install(r)
		adopted = append(adopted, t)
	}
	j.findGaps(adopted)
}

func (t *task) contradicts(b lineage.Block) bool {
	return t.made != nil && t.made.block.Digest != b.Digest
}

// install records a winner that this scheduler did not run.
func (t *task) install(r *record) {
	t.setRecord(r)
	t.tries = max(t.tries, 1)
	holder := t.stage.job.scheduler.workers[r.block.Worker]
	if holder != nil {
		t.noteFiles(holder)
	}
	t.setExists(holder != nil || r.block.Worker == "")
	t.stage.considerDrop()
}

// findGaps marks the installed tasks that read a block which is not on record,
// or, in a log, one of a later attempt than their own. That one may have been
// checked against the block that they read, but the log does not say so.
func (j *job) findGaps(installed []*task) {
	last := map[*stage]lineage.Attempt{}
	for _, t := range installed {
		gap := false
		var latest lineage.Attempt
		for _, e := range t.stage.inputs {
			if !e.narrow() {
				if _, ok := last[e.from]; !ok {
					last[e.from] = e.from.lastAttempt()
				}
				gap = gap || e.from.made < len(e.from.tasks)
				latest = max(latest, last[e.from])
			}
			for source := range e.sources(t) {
				gap = gap || source.made == nil
				latest = max(latest, source.winner())
			}
		}
		j.gaps = j.gaps || gap
		t.made.unchecked = t.made.unchecked || gap || j.restored && latest > t.winner()
	}
}

// winner is the attempt that is on record for the task, or zero.
func (t *task) winner() lineage.Attempt {
	if t.made == nil {
		return 0
	}
	return t.made.block.ID.Attempt
}

func (st *stage) lastAttempt() (last lineage.Attempt) {
	for p := range st.tasks {
		last = max(last, st.tasks[p].winner())
	}
	return last
}

// restore rebuilds a job. A log may hold steps that were refused, so what does
// not fit is passed over.
func (s *Scheduler) restore(e JobRestored) {
	if s.jobs[e.Job] != nil {
		return
	}
	j := s.newJob(e.Job)
	j.restored = true
	s.jobs[e.Job] = j

	specs := slices.Clone(e.Stages)
	slices.SortStableFunc(specs, func(a, b lineage.Stage) int { return cmp.Compare(a.ID, b.ID) })
	for _, spec := range specs {
		c := checker{job: j, added: map[lineage.StageID]*lineage.Stage{}}
		if j.stages[spec.ID] == nil && c.checkStage(&spec) == nil {
			j.addStage(spec).restored = true
		}
	}
	j.release(e.Released)
	for _, st := range j.droppable.items {
		st.restored = false // the earlier leader dropped it
	}

	var kept []*task
	for _, outcome := range e.Kept {
		t := j.task(outcome.Block.ID)
		if t == nil || t.made != nil {
			continue
		}
		r := s.newRecord(outcome)
		r.handed = t.stage.Result // for all that the log says
		if t.stage.released {
			t.setRecord(r)
			t.tries = 1
		} else {
			t.install(r)
		}
		t.stage.usage.Tasks++
		kept = append(kept, t)
	}
	j.findGaps(kept)
}

// resume readies a restored job for its first step, which an earlier leader may
// have begun. It returns what is left to apply of the step.
func (j *job) resume(req lineage.Step) lineage.Step {
	j.restored = false

	// The driver may not have heard of this action's finished tasks.
	for _, st := range j.sortedStages() {
		if st.Action == req.Action && st.usage.Tasks > 0 {
			j.step.started.add(st)
		}
	}

	// No earlier step handed over blocks of a stage that this one brings.
	repeated := len(req.Stages) > 0
	for _, spec := range req.Stages {
		st := j.stages[spec.ID]
		if st == nil {
			repeated = false
			continue
		}
		for p := range st.tasks {
			if r := st.tasks[p].made; r != nil {
				r.handed = false
			}
		}
	}

	// A block that a repeated step adopts is either on record or was withdrawn.
	if repeated || slices.ContainsFunc(req.Adopted, func(b lineage.Block) bool {
		t := j.task(b.ID)
		return t != nil && t.contradicts(b)
	}) {
		req.Adopted = nil
	}
	return req
}
