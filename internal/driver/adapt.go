package driver

import (
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// A stage that reads a shuffle is fitted to that shuffle's real size. Only its
// tasks change: every row stays in its partition. The choice is part of the stage,
// so every attempt, on any platform and under any later driver, keeps to it.

const (
	// Few rows may still be costly to the functions that follow, so a merged stage
	// keeps some tasks. One that has not twice as many is not worth weighing.
	fewestTasks = 16

	mergedTaskBytes = 256 << 10
	mergedBytes     = 16 << 20 // a task may hold all that it fetches
)

// adapt chooses the tasks that compute op's partitions in [from, to).
func (b *stageBuilder) adapt(op *graph.Operator, from, to int) (err error) {
	// A checkpoint's blocks have one segment, and keep to one a partition.
	free := b.Result || op.Life != graph.Checkpointed
	for _, j := range b.joins {
		if err := b.balance(j, free && b.Work == nil, from, to); err != nil {
			return err
		}
	}
	if free && b.Work == nil && (op.Life != graph.Shuffled || op.Pooled) {
		err = b.merge(from, to)
	}
	for i := range b.Inputs {
		b.relist(&b.Inputs[i])
	}
	if b.Work != nil {
		b.Partitions = len(b.Work)
	}
	return err
}

// merge gives neighbouring partitions one task, if all that the stage reads is
// shuffles that prove small.
func (b *stageBuilder) merge(from, to int) error {
	n := to - from
	if b.fixed || n < 2*fewestTasks {
		return nil
	}
	var bytes int64
	for _, input := range b.inputs {
		w, err := b.action.weigh(input)
		if err != nil {
			return err
		}
		if bytes += w.bytes; bytes > mergedBytes {
			return nil
		}
	}
	tasks := max(fewestTasks, int(bytes*int64(n)/int64(b.Partitions)/mergedTaskBytes))
	if 2*tasks > n {
		return nil
	}
	for task := range tasks {
		b.Work = append(b.Work, lineage.Work{From: from + task*n/tasks, To: from + (task+1)*n/tasks})
	}
	for _, reader := range b.readers {
		b.note(reader, fmt.Sprintf("%d small partitions merged into %d tasks", n, tasks))
	}
	return nil
}

// relist turns the partitions that each partition needs of an input into the
// blocks that each task needs, where those differ.
func (b *stageBuilder) relist(in *lineage.Input) {
	if in.Reach == lineage.All || b.Work == nil && len(in.Work) == 0 {
		return
	}
	blocksFor := func(partition int) (blocks []int) {
		partitions, _ := in.Needs(partition)
		for _, p := range partitions {
			for task, end := graph.TasksOf(in.Work, p); task < end; task++ {
				blocks = append(blocks, task)
			}
		}
		return slices.Compact(blocks)
	}
	var lists [][]int
	for _, w := range b.Work {
		lists = append(lists, blocksFor(w.From)) // a task with such an input has one partition
	}
	for p := 0; b.Work == nil && p < b.Partitions; p++ {
		lists = append(lists, blocksFor(p))
	}
	in.Reach, in.Partitions = lineage.Listed, lists
}
