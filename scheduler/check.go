package scheduler

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// The limits bound the memory and time that a small request can claim. The
// package comment states them.
const (
	maxPartitions = 1 << 21 // of a stage
	maxStages     = 1 << 20 // that a job has at once
	maxTasks      = 1 << 25 // of those stages together
	maxNarrow     = 1 << 25 // blocks that a step's stages name through narrow inputs
	maxWanted     = 1 << 25 // blocks that a step wants
)

func refusal(job lineage.JobID, seq int, err error) *lineage.Failure {
	return &lineage.Failure{Kind: lineage.Fatal, Message: fmt.Sprintf("step %d of job %s is refused: %v", seq, job, err)}
}

// checker tries stages and references against a job, without changing it.
type checker struct {
	job    *job
	added  map[lineage.StageID]*lineage.Stage
	tasks  int // of the added stages
	narrow int // blocks that they name through narrow inputs
}

func (j *job) checkStep(req lineage.Step) error {
	if j.step != nil {
		return fmt.Errorf("step %d is still open", j.step.seq)
	}
	c := checker{job: j, added: map[lineage.StageID]*lineage.Stage{}}
	for i := range req.Stages {
		spec := &req.Stages[i]
		if i > 0 && spec.ID <= req.Stages[i-1].ID {
			return fmt.Errorf("stage %d follows stage %d, but ids must ascend", spec.ID, req.Stages[i-1].ID)
		}
		if err := c.checkStage(spec); err != nil {
			return fmt.Errorf("stage %d (%s) %w", spec.ID, spec.Name, err)
		}
	}
	for _, b := range req.Adopted {
		if err := c.checkPartitions(b.ID.Stage, b.ID.Partition); err != nil {
			return fmt.Errorf("it adopts %w", err)
		}
	}
	for _, id := range req.Lost {
		if err := c.checkPartitions(id.Stage, id.Partition); err != nil {
			return fmt.Errorf("it has lost %w", err)
		}
	}
	return c.checkWants(req)
}

func (c *checker) find(id lineage.StageID) *lineage.Stage {
	if st := c.job.stages[id]; st != nil {
		return st.Stage
	}
	return c.added[id]
}

// checkStage accepts a new stage, or a known one that is repeated unchanged.
func (c *checker) checkStage(spec *lineage.Stage) error {
	if known := c.find(spec.ID); known != nil {
		if !sameStage(known, spec) {
			return errors.New("differs from the stage that already has its id")
		}
		return nil
	}
	switch {
	case spec.Partitions < 0 || spec.Partitions > maxPartitions:
		return fmt.Errorf("has %d partitions; use at most %d", spec.Partitions, maxPartitions)
	case len(c.job.stages)+len(c.added) >= maxStages:
		return fmt.Errorf("takes the job above %d stages; split the job", maxStages)
	case c.job.tasks+c.tasks+spec.Partitions > maxTasks:
		return fmt.Errorf("takes the job above %d tasks; use fewer partitions", maxTasks)
	}
	seen := map[lineage.StageID]bool{}
	for _, in := range spec.Inputs {
		if seen[in.Stage] {
			return fmt.Errorf("has two inputs from stage %d", in.Stage)
		}
		seen[in.Stage] = true
		if err := c.checkInput(spec, in); err != nil {
			return err
		}
		if c.narrow > maxNarrow {
			return fmt.Errorf("takes the step above %d blocks read without a shuffle; use fewer partitions", maxNarrow)
		}
	}
	c.added[spec.ID] = spec
	c.tasks += spec.Partitions
	return nil
}

func (c *checker) checkInput(spec *lineage.Stage, in lineage.Input) error {
	if in.Stage >= spec.ID {
		return fmt.Errorf("reads stage %d, whose id is not lower", in.Stage)
	}
	var partitions []int
	switch in.Reach {
	case lineage.All:
	case lineage.Same:
		c.narrow += spec.Partitions
		if spec.Partitions > 0 {
			partitions = []int{spec.Partitions - 1}
		}
	case lineage.Listed:
		if len(in.Partitions) != spec.Partitions {
			return fmt.Errorf("has %d partitions, but lists blocks of stage %d for %d", spec.Partitions, in.Stage, len(in.Partitions))
		}
		partitions = slices.Concat(in.Partitions...)
		c.narrow += len(partitions)
	default:
		return fmt.Errorf("reads stage %d with the unknown reach %d", in.Stage, in.Reach)
	}
	if err := c.checkPartitions(in.Stage, partitions...); err != nil {
		return fmt.Errorf("reads %w", err)
	}
	return nil
}

func (c *checker) checkPartitions(id lineage.StageID, partitions ...int) error {
	spec := c.find(id)
	if spec == nil {
		return fmt.Errorf("blocks of the unknown stage %d", id)
	}
	for _, p := range partitions {
		if p < 0 || p >= spec.Partitions {
			return fmt.Errorf("partition %d of stage %d, which has %d", p, id, spec.Partitions)
		}
	}
	return nil
}

func (c *checker) checkWants(req lineage.Step) error {
	releasing := map[lineage.StageID]bool{}
	for _, id := range req.Release {
		releasing[id] = true
	}
	wanted := 0
	for _, want := range req.Want {
		if err := c.checkPartitions(want.Stage, want.Partitions...); err != nil {
			return fmt.Errorf("it wants %w", err)
		}
		if st := c.job.stages[want.Stage]; releasing[want.Stage] || st != nil && st.released {
			return fmt.Errorf("it wants stage %d, which is released", want.Stage)
		}
		if wanted += len(want.Partitions); len(want.Partitions) == 0 {
			wanted += c.find(want.Stage).Partitions
		}
		if wanted > maxWanted {
			return fmt.Errorf("it wants more than %d blocks; use fewer partitions", maxWanted)
		}
	}
	return nil
}

func sameStage(a, b *lineage.Stage) bool {
	return a.Operator == b.Operator && a.Name == b.Name && a.Action == b.Action && a.Partitions == b.Partitions &&
		a.Result == b.Result && a.Foreign == b.Foreign && a.Memory == b.Memory && slices.Equal(a.Work, b.Work) &&
		slices.EqualFunc(a.Inputs, b.Inputs, sameInput)
}

func sameInput(a, b lineage.Input) bool {
	return a.Stage == b.Stage && a.Operator == b.Operator && a.Reach == b.Reach && a.Positional == b.Positional &&
		a.Broadcast == b.Broadcast && a.Indexed == b.Indexed && a.Divided == b.Divided && slices.Equal(a.Work, b.Work) &&
		slices.EqualFunc(a.Partitions, b.Partitions, slices.Equal)
}
