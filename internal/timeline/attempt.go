package timeline

import (
	"math"

	"github.com/gamelan-dataflow/gamelan/internal/view"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// state is an attempt's. The numbers travel between timelines.
type state uint8

const (
	running state = iota
	succeeded
	failed
	cancelled
	lost
)

var stateNames = [...]view.State{view.Running, view.Succeeded, view.Failed, view.Cancelled, view.Lost}

// attemptKey tells attempts apart. Each scheduler numbers its own.
type attemptKey struct {
	origin uint64 // the timeline that saw it start
	number lineage.Attempt
}

type attempt struct {
	attemptKey
	figures
	index      int
	changed    uint64 // the position of its last change
	start, end view.Micros
	worker     string
	failure    string

	stage          lineage.StageID
	partition, try int32
	state          state
	speculative    bool
}

type figures struct{ inputRows, rows, bytes, rawBytes, spillBytes int64 }

func figuresOf(o lineage.Outcome, last lineage.OperatorID) figures {
	f := figures{rows: o.Block.Digest.Rows, bytes: o.Block.Bytes, rawBytes: o.Block.RawBytes, spillBytes: o.Usage.SpillBytes}
	// A table's block holds batches, whose rows only the operator has counted.
	f.rows = max(f.rows, o.Usage.Rows[last])
	first := lineage.OperatorID(math.MaxInt32)
	for id, rows := range o.Usage.Rows {
		if id < first {
			first, f.inputRows = id, rows
		}
	}
	return f
}

// Start records that a task was launched on a worker.
func (t *Timeline) Start(worker lineage.WorkerID, task lineage.Task) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return
	}
	s := t.declare(task.Stage)
	a := &attempt{
		attemptKey: attemptKey{t.id, task.ID.Attempt}, start: t.now(), worker: string(worker),
		stage: task.ID.Stage, partition: int32(task.ID.Partition), try: int32(task.Try),
	}
	if p := *s.partition(a.partition); p&tried != 0 {
		// Another scheduler may have made the earlier attempts.
		a.try, a.speculative = max(a.try, 1), p >= oneRunning
	}
	t.begin(a, true)
	a.changed = t.note(change{attempt: a})
}

// begin counts an attempt. Unless it is the latest news of its partition, it
// does not mean that a block was lost.
func (t *Timeline) begin(a *attempt, latest bool) {
	a.index, t.running[a.attemptKey] = t.started, a
	t.started++
	s := t.stage(a.stage)
	defer t.recount(s)
	t.activate(s)
	p := s.partition(a.partition)
	if *p&tried == 0 {
		s.tried++
	}
	if *p&done != 0 && latest {
		*p &^= done
		s.TasksDone--
	}
	*p = (*p | tried) + oneRunning
	s.TasksRunning++
	if a.try > 0 && !a.speculative {
		s.TasksRerun++
	}
	if s.Start == 0 || a.start < s.Start {
		s.Start = a.start
	}
}

// End records how an attempt ended. It passes over one that is not running.
func (t *Timeline) End(o lineage.Outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	a := t.running[attemptKey{t.id, o.Block.ID.Attempt}]
	switch {
	case a == nil:
	case o.Failure == nil:
		a.figures = figuresOf(o, lineage.OperatorID(t.stage(a.stage).Operator))
		t.finish(a, succeeded, t.now())
	case o.Failure.Kind == lineage.Aborted:
		t.finish(a, cancelled, t.now())
	default:
		a.failure = t.short(o.Failure.Message)
		t.finish(a, failed, t.now())
	}
}

func (t *Timeline) finish(a *attempt, as state, at view.Micros) {
	delete(t.running, a.attemptKey)
	a.state, a.end, a.changed = as, max(at, a.start), math.MaxUint64
	a.changed = t.note(change{attempt: a})
	s := t.stage(a.stage)
	defer t.recount(s)
	*s.partition(a.partition) -= oneRunning
	s.TasksRunning--
	s.last = max(s.last, a.end)
	s.failed = s.failed || as == failed
	if as == succeeded {
		s.complete(a.partition, a.figures)
	}
}

// Restore counts the tasks that an earlier leader logged as finished.
func (t *Timeline) Restore(stages []lineage.Stage, kept []lineage.Outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	byID := map[lineage.StageID]*lineage.Stage{}
	for i := range stages {
		byID[stages[i].ID] = &stages[i]
	}
	for _, o := range kept {
		if from := byID[o.Block.ID.Stage]; from != nil {
			s := t.declare(from)
			s.complete(int32(o.Block.ID.Partition), figuresOf(o, from.Operator))
			t.recount(s)
		}
	}
	t.settle(view.Succeeded)
}

func (a *attempt) view() view.Attempt {
	return view.Attempt{
		Index: a.index, Stage: int(a.stage), Partition: int(a.partition), Try: int(a.try), Worker: a.worker,
		State: stateNames[a.state], Start: a.start, End: a.end, Speculative: a.speculative,
		Rows: a.rows, Bytes: a.bytes, SpillBytes: a.spillBytes, Failure: a.failure,
	}
}
