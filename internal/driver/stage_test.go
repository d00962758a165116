package driver

import (
	"testing"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// counted is an engine's account of tasks that each gave ten rows, and counted them.
func counted(tasks int) lineage.StageUsage {
	rows := int64(10 * tasks)
	return lineage.StageUsage{Tasks: tasks, Rows: rows, Usage: lineage.Usage{
		Rows: map[lineage.OperatorID]int64{0: rows}, Counters: map[string]int64{"rows": rows},
	}}
}

func TestASplitStageCountsEachPartitionOnce(t *testing.T) {
	s := &stage{}
	s.count(crossplan.Local, counted(3), true)
	s.at.Local.made = 3
	s.count(crossplan.Cluster, counted(2), true)
	s.at.Cluster.made = 2
	s.count(crossplan.Cluster, counted(5), false) // a recovery reaches the driver's three
	s.count(crossplan.Cluster, counted(9), true)  // a later wave asks for four more
	if got := s.first(); got.Rows != 90 || got.Usage.Rows[0] != 90 || got.Usage.Counters["rows"] != 90 {
		t.Errorf("nine partitions came to %+v, want 90 rows and as many counted", got)
	}
}

func TestASplitStageEndsItsStep(t *testing.T) {
	var chores []chore
	for id := range lineage.StageID(3) {
		chores = append(chores, chore{stage: &stage{Stage: lineage.Stage{ID: id}, pin: crossplan.Cluster, on: crossplan.Cluster}})
	}
	// The last reads the first, and the split one through a stage that has been made.
	first, split, last := chores[0].stage, chores[1].stage, chores[2].stage
	split.at.Local.made, last.inputs = 1, []*stage{first, {inputs: []*stage{split}}}
	_, batch := (&Action{run: &Run{}}).nextBatch(chores)
	if len(batch) != 2 || !batch[0].wanted {
		t.Errorf("the step has %+v, want the first two stages, and the first kept for the last", batch)
	}
}
