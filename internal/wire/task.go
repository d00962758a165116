package wire

import (
	"fmt"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// rememberedStages bounds what a long loop leaves in encoders and decoders.
const rememberedStages = 256

const sharedLists = 8

// TaskEncoder converts one job's tasks for one stream, and leaves out the
// stages and lists of blocks that it has sent before. The zero value is ready.
type TaskEncoder struct {
	Lists *ListCache // optional

	stages   map[lineage.StageID]bool
	versions map[lineage.StageID]uint64
}

// Encode converts a task. Every result must reach the decoder, in order.
func (e *TaskEncoder) Encode(task lineage.Task) *Task {
	x := &Task{Id: NewBlockID(task.ID), Try: int64(task.Try)}
	if !e.stages[task.ID.Stage] {
		if e.stages == nil || len(e.stages) == rememberedStages {
			e.stages, e.versions = map[lineage.StageID]bool{}, map[lineage.StageID]uint64{}
			x.Forget = true
		}
		e.stages[task.ID.Stage] = true
		x.Stage = newStage(*task.Stage)
	}
	for i, in := range task.Inputs {
		located := &Located{Version: in.Version}
		if in.Version != 0 {
			from := task.Stage.Inputs[i].Stage
			located.Known = e.versions[from] == in.Version
			e.versions[from] = in.Version
		}
		if !located.Known {
			located.Blocks = e.Lists.convert(in)
		}
		x.Inputs = append(x.Inputs, located)
	}
	return x
}

// ListCache lets a job's encoders share the lists of blocks that they convert,
// so that a long one is not in memory once for each worker. The zero value is
// ready.
type ListCache struct {
	lists map[uint64][]*Block
}

func (c *ListCache) convert(in lineage.Located) []*Block {
	if c == nil || in.Version == 0 {
		return each(in.Blocks, newBlock)
	}
	if c.lists[in.Version] == nil {
		if c.lists == nil || len(c.lists) == sharedLists {
			c.lists = map[uint64][]*Block{}
		}
		c.lists[in.Version] = each(in.Blocks, newBlock)
	}
	return c.lists[in.Version]
}

// TaskDecoder undoes one [TaskEncoder]. The zero value is ready.
type TaskDecoder struct {
	stages map[lineage.StageID]*lineage.Stage
	lists  map[lineage.StageID]lineage.Located
}

// Decode converts the stream's next task.
func (d *TaskDecoder) Decode(job lineage.JobID, x *Task) (lineage.Task, error) {
	if x.Forget || d.stages == nil {
		d.stages, d.lists = map[lineage.StageID]*lineage.Stage{}, map[lineage.StageID]lineage.Located{}
	}
	task := lineage.Task{Job: job, ID: x.Id.Lineage(), Try: int(x.Try)}
	if x.Stage != nil {
		d.stages[task.ID.Stage] = new(x.Stage.lineage())
	}
	task.Stage = d.stages[task.ID.Stage]
	if task.Stage == nil || len(task.Stage.Inputs) != len(x.Inputs) {
		return task, fmt.Errorf("task %v fits no stage that was sent", task.ID)
	}
	for i, in := range x.Inputs {
		from := task.Stage.Inputs[i].Stage
		located := lineage.Located{Version: in.Version, Blocks: each(in.Blocks, (*Block).lineage)}
		if in.Known {
			if located = d.lists[from]; located.Version != in.Version {
				return task, fmt.Errorf("task %v reads a list of blocks that was not sent", task.ID)
			}
		} else if in.Version != 0 {
			d.lists[from] = located
		}
		task.Inputs = append(task.Inputs, located)
	}
	return task, nil
}
