package scheduler

import (
	"iter"
	"slices"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// stage is what the scheduler knows of a [lineage.Stage].
type stage struct {
	*lineage.Stage
	job   *job
	tasks []task

	inputs    []*edge
	consumers set[*edge]
	readers   set[*edge] // the consumers that have pending tasks

	demand  int // wants and readers that need every block
	missing int // blocks that do not exist
	made    int // blocks that exist or are remembered
	pending int // tasks
	blocked int // All inputs with a missing block; kept only while tasks are pending
	running int // attempts that hold a slot
	live    int // those of them that are not aborted

	backlog  backlog
	timings  timings
	position int             // in job.ready
	located  lineage.Located // every block, or zero once one has changed

	files    map[*worker][]*task // the tasks that may have left files on each worker
	restored bool                // an earlier leader may have left files anywhere
	released bool
	used     aspect // of every block, by consumers that are forgotten
	usage    lineage.StageUsage
}

func (st *stage) before(other *stage) bool { return st.ID < other.ID }
func (st *stage) place() *int              { return &st.position }

// task is a partition of a stage: its block, and the attempts to make it.
type task struct {
	stage     *stage
	partition int
	made      *record // the winner, even when its block is gone
	attempts  []*attempt
	home      *worker  // where it had best run, as of when it was queued
	trouble   *trouble // in the open step

	tries   int32
	demand  int32 // wants and pending tasks that need this block in particular
	waiting int32 // missing blocks of narrow inputs; kept only while pending
	doneIn  int32 // the serial number of the step that counts it as done

	exists  bool
	pending bool
}

func (t *task) before(other *task) bool { return t.partition < other.partition }
func (t *task) place() *int             { return nil }

// record is a winning attempt.
type record struct {
	block lineage.Block
	usage partitionUsage
	since lineage.Attempt // the last attempt to start before the block existed

	handed bool   // to the driver, as a result
	used   aspect // by consumers that are forgotten

	// unchecked marks a block that may stem from other rows than its inputs
	// have on record, as when it was adopted without them. If it is replaced,
	// nothing tells which of its siblings must go with it.
	unchecked bool
}

// edge is a [lineage.Input] with its two ends. It is narrow unless its reach
// is All; only narrow edges are followed task by task.
type edge struct {
	lineage.Input
	from, to *stage
	inverse  map[int][]int // for Listed, the tasks that read each partition
}

func (e *edge) narrow() bool { return e.Reach != lineage.All }

// sources yields the tasks whose blocks t reads over a narrow edge, and none
// over another.
func (e *edge) sources(t *task) iter.Seq[*task] {
	return func(yield func(*task) bool) {
		switch e.Reach {
		case lineage.Same:
			yield(&e.from.tasks[t.partition])
		case lineage.Listed:
			for _, p := range e.Partitions[t.partition] {
				if !yield(&e.from.tasks[p]) {
					return
				}
			}
		}
	}
}

// targets yields the tasks that read t's block over a narrow edge, and none
// over another.
func (e *edge) targets(t *task) iter.Seq[*task] {
	return func(yield func(*task) bool) {
		switch e.Reach {
		case lineage.Same:
			if t.partition < len(e.to.tasks) {
				yield(&e.to.tasks[t.partition])
			}
		case lineage.Listed:
			for _, p := range e.inverse[t.partition] {
				if !yield(&e.to.tasks[p]) {
					return
				}
			}
		}
	}
}

// addStage takes in a stage that has been checked.
func (j *job) addStage(spec lineage.Stage) *stage {
	st := &stage{Stage: &spec, job: j, tasks: make([]task, spec.Partitions), missing: spec.Partitions}
	st.usage.Stage = spec.ID
	for p := range st.tasks {
		st.tasks[p] = task{stage: st, partition: p}
	}
	for _, in := range spec.Inputs {
		e := &edge{Input: in, from: j.stages[in.Stage], to: st}
		if in.Reach == lineage.Listed {
			e.inverse = map[int][]int{}
			for reader, partitions := range in.Partitions {
				for _, p := range partitions {
					e.inverse[p] = append(e.inverse[p], reader)
				}
			}
		}
		st.inputs = append(st.inputs, e)
		e.from.consumers.add(e)
	}
	j.stages[spec.ID] = st
	j.tasks += spec.Partitions
	return st
}

// task returns the task that would write a block, or nil if there is none.
func (j *job) task(id lineage.BlockID) *task {
	st := j.stages[id.Stage]
	if st == nil || id.Partition < 0 || id.Partition >= len(st.tasks) {
		return nil
	}
	return &st.tasks[id.Partition]
}

// reads reports whether t needs the block of source.
func (t *task) reads(source *task) bool {
	return slices.ContainsFunc(t.stage.inputs, func(e *edge) bool {
		if e.from != source.stage {
			return false
		}
		partitions, all := e.Needs(t.partition)
		return all || slices.Contains(partitions, source.partition)
	})
}

// setRecord replaces the task's winner, or forgets it if r is nil.
func (t *task) setRecord(r *record) {
	st := t.stage
	if t.made != nil {
		st.made--
		st.count(t.made, -1)
	}
	t.made = r
	if r != nil {
		st.made++
		st.count(r, +1)
	}
}

// locate lists the blocks that t reads over the edge. All of them exist.
func (s *Scheduler) locate(e *edge, t *task) lineage.Located {
	if e.narrow() {
		var blocks []lineage.Block
		for source := range e.sources(t) {
			blocks = append(blocks, source.block())
		}
		slices.SortFunc(blocks, func(a, b lineage.Block) int { return a.ID.Partition - b.ID.Partition })
		return lineage.Located{Blocks: blocks}
	}
	st := e.from
	if st.located.Version == 0 {
		st.located = lineage.Located{Blocks: make([]lineage.Block, len(st.tasks)), Version: s.versions.next()}
		for p := range st.tasks {
			st.located.Blocks[p] = st.tasks[p].block()
		}
	}
	return st.located
}
