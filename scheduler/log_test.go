package scheduler

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// jobLog is what a master would log of a job.
type jobLog struct {
	stages   []lineage.Stage
	released []lineage.StageID
	open     *lineage.Step
	commands []Command // Keep and Discard
	durable  int       // how many of them a change of leader cannot lose
}

func (l *jobLog) submit(step lineage.Step) {
	l.open = &step
	l.stages = append(l.stages, step.Stages...)
	l.released = append(l.released, step.Release...)
	for _, b := range step.Adopted {
		l.commands = append(l.commands, Keep{Outcome: lineage.Outcome{Block: b}})
	}
	l.durable = len(l.commands)
}

func (l *jobLog) record(c Command) {
	switch c := c.(type) {
	case Keep, Discard:
		l.commands = append(l.commands, c)
	case EndStep:
		if l.open != nil && l.open.Seq == c.Result.Seq {
			l.open, l.durable = nil, len(l.commands)
		}
	}
}

// kept returns the last Keep of each partition that no Discard followed.
func (l *jobLog) kept() (kept []lineage.Outcome) {
	for _, c := range l.commands {
		switch c := c.(type) {
		case Keep:
			kept = slices.DeleteFunc(kept, func(o lineage.Outcome) bool { return slotOf(o.Block.ID) == slotOf(c.Outcome.Block.ID) })
			kept = append(kept, c.Outcome)
		case Discard:
			kept = slices.DeleteFunc(kept, func(o lineage.Outcome) bool { return slices.Contains(c.Blocks, o.Block.ID) })
		}
	}
	return kept
}

// replay returns the events that give the job to a new scheduler, once the last
// unlogged commands are lost.
func (l *jobLog) replay(job lineage.JobID, unlogged int) []Event {
	l.commands = l.commands[:max(l.durable, len(l.commands)-unlogged)]
	l.durable = len(l.commands)
	events := []Event{JobRestored{Job: job, Stages: l.stages, Released: l.released, Kept: l.kept()}}
	if l.open != nil {
		events = append(events, StepSubmitted{Job: job, Step: *l.open})
	}
	return events
}

// slotOf names a block's partition, whichever attempt made it.
func slotOf(id lineage.BlockID) lineage.BlockID {
	id.Attempt = 0
	return id
}
