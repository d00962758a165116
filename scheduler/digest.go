package scheduler

import (
	"fmt"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// aspect is a set of the things about a block that can differ, or that a
// consumer can depend on.
type aspect uint8

const (
	rows aspect = 1 << iota
	order
	everything = rows | order
)

// dependsOn is what the edge's consumer takes from its input's blocks.
func (e *edge) dependsOn() aspect {
	if e.Positional {
		return everything
	}
	return rows
}

// final reports whether the task's block has gone into something that cannot
// be taken back: a finished action, or a result that the driver has.
func (t *task) final() bool {
	r := t.made
	return r != nil && (r.handed || r.used != 0 || t.stage.used != 0 || t.stage.Action < t.stage.job.step.action)
}

// reconcile prepares for the task's remembered block to be replaced by one with
// the given digest, by withdrawing whatever would not fit the new one. If it
// cannot, it fails the step, changes nothing else and returns false.
func (t *task) reconcile(digest lineage.Digest) bool {
	old := t.made
	if digest == old.block.Digest {
		return true
	}
	change := order
	if !digest.SameRows(old.block.Digest) {
		change = everything
	}
	const (
		tooLate   = "the first ones had been used"
		uncertain = "it is not known which blocks were made from the first ones"
	)
	switch {
	case change&(old.used|t.stage.used) != 0, change == everything && t.final():
		return t.diverge(change, tooLate)
	case change == everything && old.unchecked:
		return t.diverge(change, uncertain)
	}
	affected := t.descendants(change)
	for _, d := range affected {
		switch {
		case d.made == nil:
		case d.final():
			return t.diverge(change, tooLate)
		case d.made.unchecked:
			return t.diverge(change, uncertain)
		case d.trouble != nil && d.trouble.redos+1 >= maxRedos:
			return t.diverge(change, fmt.Sprintf("%s has been computed from them %d times", d.stage.Name, maxRedos))
		}
	}
	t.stage.job.withdraw(affected)
	return true
}

func (t *task) diverge(change aspect, why string) bool {
	how := "differently"
	if change == order {
		how = "differently ordered"
	}
	t.stage.job.fail(&lineage.Failure{
		Kind: lineage.Diverged,
		Message: fmt.Sprintf("%s: its rows came out %s when recomputed (partition %d), and %s; "+
			"functions must be deterministic, or else be followed by Checkpoint", t.stage.Name, how, t.partition, why),
	})
	return false
}

// descendants lists the tasks that were made, or are being made, from an aspect
// of t's block, directly or not.
func (t *task) descendants(change aspect) []*task {
	// Without gaps, nothing was made from a block that is not on record.
	gaps := t.stage.job.gaps
	var found set[*task]
	whole := map[*stage]bool{}
	visit := func(d *task) {
		if d.made != nil || len(d.attempts) > 0 || gaps {
			found.add(d)
		}
	}
	follow := func(source *task, change aspect) {
		for _, e := range source.stage.consumers.items {
			if change&e.dependsOn() == 0 || whole[e.to] || e.to.made+e.to.live == 0 && !gaps {
				continue
			}
			for d := range e.targets(source) {
				visit(d)
			}
			if !e.narrow() {
				whole[e.to] = true
				for p := range e.to.tasks {
					visit(&e.to.tasks[p])
				}
			}
		}
	}
	follow(t, change)
	for i := 0; i < len(found.items); i++ { //nolint:intrange // the list grows meanwhile
		follow(found.items[i], everything)
	}
	return found.items
}

// withdraw aborts the tasks, and forgets their blocks and digests.
func (j *job) withdraw(tasks []*task) {
	var discarded []lineage.BlockID
	for _, t := range tasks {
		t.abort()
		if t.made != nil {
			discarded = append(discarded, t.made.block.ID)
			t.troubles().redos++
			t.setExists(false)
			t.setRecord(nil)
		}
		t.enqueue()
		j.step.redoing = true
	}
	if len(discarded) > 0 {
		j.scheduler.emit(Discard{Job: j.id, Blocks: discarded})
	}
}
