package timeline

import (
	"maps"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/view"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// flags describe a partition. The upper bits count its running attempts.
type flags uint8

const (
	wanted flags = 1 << iota
	tried
	done
	counted // its figures are in the stage's, though it may have been lost since
	oneRunning
)

type stage struct {
	view.Stage
	partitions []flags
	size       int // its partitions, if this timeline was given the stage
	planned    int // the tasks that it is expected to run
	wanted     int
	tried      int
	failed     bool // an attempt has
	active     bool
	cutShort   view.State // how it was left unfinished, if it was
	last       view.Micros
	changed    uint64
	inTotals   counts
}

type counts struct{ tasks, done, running, rerun int }

func (s *stage) partition(i int32) *flags {
	if more := int(i) + 1 - len(s.partitions); more > 0 {
		s.partitions = append(s.partitions, make([]flags, more)...)
	}
	return &s.partitions[i]
}

func (s *stage) complete(partition int32, f figures) {
	p := s.partition(partition)
	if *p&tried == 0 {
		s.tried++
	}
	if *p&done == 0 {
		s.TasksDone++
	}
	if *p&counted == 0 {
		s.InputRows += f.inputRows
		s.Rows += f.rows
		s.Bytes += f.bytes
		s.RawBytes += f.rawBytes
		s.SpillBytes += f.spillBytes
	}
	*p |= tried | done | counted
}

// stage returns a stage, which is nameless if it is new.
func (t *Timeline) stage(id lineage.StageID) *stage {
	s := t.stages[id]
	if s == nil {
		t.forgetStages()
		s = &stage{Stage: view.Stage{ID: int(id)}}
		t.stages[id] = s
	}
	return s
}

// forgetStages makes room, for many at a time so that each costs little.
func (t *Timeline) forgetStages() {
	if len(t.stages) < maxStages+maxStages/4 || len(t.stages)%(maxStages/4) != 0 {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(t.stages))[:len(t.stages)-maxStages] {
		if s := t.stages[id]; s.TasksRunning == 0 && (!s.active || s.State == view.Succeeded || t.steps == 0) {
			s.partitions = nil
			delete(t.stages, id)
		}
	}
	t.active = slices.DeleteFunc(t.active, func(s *stage) bool { return t.stages[lineage.StageID(s.ID)] != s })
}

func (t *Timeline) declare(from *lineage.Stage) *stage {
	s := t.stage(from.ID)
	if s.size != 0 {
		return s
	}
	s.Name, s.Operator, s.Inputs = t.short(from.Name), int(from.Operator), nil
	s.size, s.planned = from.Partitions, from.Partitions
	for _, in := range from.Inputs {
		s.Inputs = append(s.Inputs, int(in.Stage))
	}
	if from.Result {
		s.Output = "result"
	}
	t.activate(s)
	t.describe(s)
	return s
}

// describe logs a change in what a stage is, as opposed to how far it has come.
func (t *Timeline) describe(s *stage) {
	s.changed = t.note(change{other: &other{stage: s}})
	t.recount(s)
}

func (t *Timeline) activate(s *stage) {
	if !s.active {
		s.active, s.cutShort, s.failed, t.active = true, "", false, append(t.active, s)
		if s.planned == 0 {
			s.planned = s.size
		}
	}
}

// recount works out what follows from a stage's counts.
func (t *Timeline) recount(s *stage) {
	s.Tasks, s.End = max(s.planned, s.tried), 0
	switch {
	case s.TasksRunning == 0 && s.TasksDone == s.Tasks:
		s.State, s.End = view.Succeeded, s.last
	case s.cutShort != "":
		s.State, s.End = s.cutShort, s.last
	case s.tried > 0:
		s.State = view.Running
	default:
		s.State = view.Waiting
	}
	was, is := s.inTotals, counts{s.Tasks, s.TasksDone, s.TasksRunning, s.TasksRerun}
	t.totals.tasks += is.tasks - was.tasks
	t.totals.done += is.done - was.done
	t.totals.running += is.running - was.running
	t.totals.rerun += is.rerun - was.rerun
	s.inTotals = is
}

// Step records that a step was submitted. Several may be open, on different platforms.
func (t *Timeline) Step(step lineage.Step) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.steps++
	for i := range step.Stages {
		t.declare(&step.Stages[i])
	}
	for _, want := range step.Want {
		s := t.stages[want.Stage]
		if s == nil {
			continue
		}
		if len(want.Partitions) == 0 {
			s.wanted = s.size
		}
		for _, i := range want.Partitions {
			if i < 0 || i >= s.size {
				continue // The scheduler refuses the step.
			}
			if p := s.partition(int32(i)); *p&wanted == 0 {
				*p |= wanted
				s.wanted = min(s.size, s.wanted+1)
			}
		}
		t.activate(s)
		s.planned = s.wanted
		t.describe(s)
	}
}

// Label says what a stage's blocks are for, as [view.Stage] has it.
func (t *Timeline) Label(id lineage.StageID, output string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.stages[id]; s != nil && s.Output != output {
		s.Output = output
		t.describe(s)
	}
}

// StepEnded records the end of a step, which succeeded or not.
func (t *Timeline) StepEnded(ok bool) {
	t.PlanChanged()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.steps = max(0, t.steps-1); !ok {
		t.settle(view.Failed)
	} else if t.steps == 0 {
		t.settle(view.Succeeded)
	}
}

// settle closes the active stages. After a success, the tasks that they have
// not run were not needed.
func (t *Timeline) settle(as view.State) {
	t.active = slices.DeleteFunc(t.active, func(s *stage) bool {
		if s.TasksRunning > 0 {
			return false
		}
		switch s.active = false; {
		case s.TasksDone == s.Tasks:
		case as == view.Succeeded:
			s.planned, s.cutShort = s.TasksDone, as
			t.describe(s)
		case s.failed:
			s.cutShort = as
		default:
			s.cutShort = view.Cancelled
		}
		t.recount(s)
		return true
	})
}
