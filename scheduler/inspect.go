package scheduler

import "github.com/gamelan-dataflow/gamelan/lineage"

// Status is where a partition stands.
type Status uint8

const (
	// Idle has no block or attempt, and could not start now.
	Idle Status = iota
	// Ready waits only for a slot.
	Ready
	// Begun has a block, or an attempt that is running.
	Begun
)

func (s *Scheduler) stage(job lineage.JobID, id lineage.StageID) *stage {
	if j := s.jobs[job]; j != nil {
		return j.stages[id]
	}
	return nil
}

// Status says where a partition of a stage stands.
func (s *Scheduler) Status(job lineage.JobID, id lineage.StageID, partition int) Status {
	st := s.stage(job, id)
	if st == nil {
		return Idle
	}
	switch t := &st.tasks[partition]; {
	case t.exists || len(t.attempts) > 0:
		return Begun
	case t.runnable() && st.blocked == 0:
		return Ready
	}
	return Idle
}

// Block returns a partition's block, if it exists.
func (s *Scheduler) Block(job lineage.JobID, id lineage.StageID, partition int) (b lineage.Block, ok bool) {
	if st := s.stage(job, id); st != nil && st.tasks[partition].exists {
		return st.tasks[partition].block(), true
	}
	return b, false
}

// Usage sums up a stage so far, and counts the partitions that it covers.
func (s *Scheduler) Usage(job lineage.JobID, id lineage.StageID) (usage lineage.StageUsage, partitions int) {
	if st := s.stage(job, id); st != nil {
		return st.usageSoFar(), st.made
	}
	return lineage.StageUsage{Stage: id}, 0
}
