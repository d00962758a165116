package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// job is a run's stages and its open step.
type job struct {
	scheduler *Scheduler
	id        lineage.JobID
	arrival   int

	stages map[lineage.StageID]*stage
	tasks  int // of all stages

	step  *step // nil between steps, when nothing is pending or running
	steps int32 // the serial number of the last step

	pending     int
	running     int
	lastStarted lineage.Attempt
	ready       queue[*stage] // those that may have a task to start
	position    int           // in Scheduler.ready

	touched   bool
	dirty     []*task     // for settle
	droppable set[*stage] // for sweep

	restored bool // and no step has been opened since
	gaps     bool // some block on record was made from one that is not
}

// before gives the next slot to the job that has the fewest, and among equals
// to the one that has waited longest.
func (j *job) before(other *job) bool {
	return cmp.Or(
		cmp.Compare(j.running, other.running),
		cmp.Compare(j.lastStarted, other.lastStarted),
		cmp.Compare(j.arrival, other.arrival),
	) < 0
}

func (j *job) place() *int { return &j.position }

// step is a job's open step.
type step struct {
	seq     int
	action  int
	wants   []lineage.Want // withdrawn by a failure
	failure *lineage.Failure

	done     int
	started  set[*stage]
	troubled []*task
	redoing  bool // blocks have been withdrawn
}

func (s *Scheduler) newJob(id lineage.JobID) *job {
	s.arrivals++
	return &job{scheduler: s, id: id, arrival: s.arrivals, stages: map[lineage.StageID]*stage{}}
}

// touch has the job advanced once the event at hand is taken in.
func (j *job) touch() {
	if !j.touched {
		j.touched = true
		j.scheduler.touched = append(j.scheduler.touched, j)
	}
}

func (s *Scheduler) submit(id lineage.JobID, req lineage.Step) {
	j := s.jobs[id]
	if j == nil {
		j = s.newJob(id)
	}
	if err := j.checkStep(req); err != nil {
		s.emit(EndStep{Job: id, Result: lineage.StepResult{Seq: req.Seq, Failure: refusal(id, req.Seq, err)}})
		return
	}
	s.jobs[id] = j
	j.steps++
	j.step = &step{seq: req.Seq, action: req.Action, wants: req.Want}
	j.touch()
	if j.restored {
		req = j.resume(req)
	}

	for _, spec := range req.Stages {
		if j.stages[spec.ID] == nil {
			j.addStage(spec)
		}
	}
	j.release(req.Release)
	j.adopt(req.Adopted)
	j.demandWants(+1)
	for _, id := range req.Lost {
		if t := j.task(id); t.made != nil && t.made.block.ID == id {
			t.made.handed = false
			if t.exists {
				t.unreadable(&lineage.Failure{Message: "the driver could not read it"})
			}
		}
	}
}

func (s *Scheduler) narrow(e StepNarrowed) {
	j := s.jobs[e.Job]
	if j == nil || j.step == nil || j.step.failure != nil || (&checker{job: j}).checkWants(lineage.Step{Want: e.Want}) != nil {
		return
	}
	j.abandonWants()
	j.step.wants = e.Want
	j.demandWants(+1)
}

func (j *job) demandWants(n int) {
	for _, want := range j.step.wants {
		st := j.stages[want.Stage]
		if len(want.Partitions) == 0 {
			st.addDemand(n)
		}
		for _, p := range want.Partitions {
			st.tasks[p].addDemand(n)
		}
	}
}

// abandonWants leaves nothing needed, so that settling aborts every task.
func (j *job) abandonWants() {
	j.demandWants(-1)
	j.step.wants = nil
	j.touch()
}

// fail dooms the open step. The first failure is the one that it ends with.
func (j *job) fail(f *lineage.Failure) {
	if j.step.failure == nil {
		j.step.failure = f
		j.abandonWants()
	}
}

// advance draws the consequences of an event for the job.
func (j *job) advance() {
	j.settle()
	if j.step == nil {
		return
	}
	over := j.pending == 0 && j.running == 0
	// A stage that was dropped early could be needed by a further redo, come
	// out differently again, and so on without end.
	if over || !j.step.redoing {
		j.sweep()
	}
	if over {
		j.endStep()
	}
}

func (j *job) endStep() {
	result := lineage.StepResult{Seq: j.step.seq, Failure: j.step.failure}
	for _, want := range j.step.wants {
		result.Blocks = append(result.Blocks, j.stages[want.Stage].handOver(want.Partitions))
	}
	for _, st := range j.step.started.items {
		result.Stages = append(result.Stages, st.usageSoFar())
	}
	slices.SortFunc(result.Stages, func(a, b lineage.StageUsage) int { return cmp.Compare(a.Stage, b.Stage) })
	j.scheduler.emit(EndStep{Job: j.id, Result: result})

	j.demandWants(-1)
	for _, t := range j.step.troubled {
		t.trouble = nil
	}
	j.step = nil
	j.scheduler.ready.remove(j)
}

// handOver lists blocks for the driver: all of them if no partition is named.
func (st *stage) handOver(partitions []int) []lineage.Block {
	blocks := make([]lineage.Block, cmp.Or(len(partitions), len(st.tasks)))
	for i := range blocks {
		p := i
		if len(partitions) > 0 {
			p = partitions[i]
		}
		t := &st.tasks[p]
		blocks[i] = t.block()
		t.made.handed = st.Result
	}
	return blocks
}

// closeJob leaves the job known only to its aborted attempts, until they end.
func (s *Scheduler) closeJob(id lineage.JobID) {
	j := s.jobs[id]
	if j == nil {
		return
	}
	if j.step != nil {
		j.abandonWants()
		j.settle()
		j.step = nil
	}
	for _, st := range j.sortedStages() {
		for w := range st.files {
			w.stages.remove(st)
		}
	}
	s.ready.remove(j)
	delete(s.jobs, id)
}

func (j *job) sortedStages() []*stage {
	return slices.SortedFunc(maps.Values(j.stages), func(a, b *stage) int { return cmp.Compare(a.ID, b.ID) })
}
