package graph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/callsite"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// Frames is the frames of one or more blocks. Its errors, io.EOF apart, are of
// type *lineage.Failure and name the block.
type Frames interface {
	shuffle.Frames
	Close()
}

// Blocks reads blocks wherever they are.
type Blocks interface {
	// Read returns the segments in [from, to) of each block in turn.
	Read(ctx context.Context, blocks []lineage.Block, from, to int) Frames
	// InFlight is the most bytes that an open read holds beyond its frames.
	InFlight() int64
}

// Task is one attempt's state while it runs. Only Count and Context are safe
// for concurrent use.
type Task struct {
	lineage.Task
	Blocks  Blocks
	Scratch *shuffle.Scratch
	Shared  *sync.Map // what the tasks of one action build once, by a string key
	Audit   bool      // check that rows do not change

	ctx     context.Context
	stop    atomic.Bool
	failure atomic.Pointer[lineage.Failure]
	inputs  map[lineage.OperatorID]int
	rows    map[lineage.OperatorID]*rowCount
	segment int    // where the partition in hand goes, unless it is shuffled
	place   string // of the row in hand when it failed

	// upstream is the time of each fused operator and those before it, if the task is timed.
	upstream map[*Operator]time.Duration

	mu       sync.Mutex
	counters map[string]int64
}

// rowCount fills a cache line, so that tasks do not contend for one.
type rowCount struct {
	n int64
	_ [56]byte
}

// unwind is what a failing task panics with.
type unwind struct{}

// Run writes the operator's block, and reports why it could not.
func (t *Task) Run(ctx context.Context, op *Operator, w *shuffle.Writer) (failure *lineage.Failure) {
	t.ctx = ctx
	t.rows = map[lineage.OperatorID]*rowCount{}
	t.inputs = make(map[lineage.OperatorID]int, len(t.Stage.Inputs))
	for i, in := range t.Stage.Inputs {
		t.inputs[in.Operator] = i
	}
	defer context.AfterFunc(ctx, func() { t.stop.Store(true) })()
	defer func() {
		if r := recover(); r != nil && t.failure.Load() == nil {
			t.failure.Store(Panicked(r, "in a task of "+t.Stage.Name))
		}
		// The first failure stands, whatever users' code did with the panic.
		failure = cmp.Or(op.Graph.Breach(), t.located(t.failure.Load()))
		if ctx.Err() != nil {
			failure = aborted()
		}
	}()
	if t.ID.Partition%timedEvery == 0 && !t.stored(op) {
		t.upstream = map[*Operator]time.Duration{}
		defer func(start time.Duration) { t.upstream[op] = clock() - start }(clock())
	}
	work := t.Work()
	for partition := work.From; partition < work.To; partition++ {
		if !t.Stage.Result {
			t.segment = partition - work.From
		}
		t.Poll()
		op.Write(t, partition, w)
	}
	return nil
}

func aborted() *lineage.Failure {
	return &lineage.Failure{Kind: lineage.Aborted, Message: "the task was stopped"}
}

// Panicked describes a recovered panic. Call it from the deferred function.
func Panicked(value any, where string) *lineage.Failure {
	f := &lineage.Failure{Kind: lineage.Fatal, Message: fmt.Sprintf("panic %s: %v", where, value)}
	f.Site, f.Stack = callsite.Panic()
	f.Cause, _ = value.(error)
	return f
}

// Context is cancelled when the task should stop.
func (t *Task) Context() context.Context { return t.ctx }

// Poll ends the task if it should stop. Sources and sinks call it for every row.
func (t *Task) Poll() {
	if t.stop.Load() {
		t.abort()
	}
}

func (t *Task) abort() { t.end(aborted()) }

func (t *Task) end(f *lineage.Failure) {
	t.failure.CompareAndSwap(nil, f)
	t.stop.Store(true)
	panic(unwind{})
}

// Fail ends the task with an error that another attempt would meet too.
func (t *Task) Fail(op *Operator, err error) {
	t.end(failure(lineage.Fatal, op, err))
}

// Check calls Fail if there is an error.
func (t *Task) Check(op *Operator, err error) {
	if err != nil {
		t.Fail(op, err)
	}
}

// CheckIO ends the task if there is an error, as one that another attempt may
// be spared: a block that cannot be read, or a disk that is full.
func (t *Task) CheckIO(op *Operator, err error) {
	if err != nil {
		t.end(IOFailure(op, err))
	}
}

// IOFailure describes an error in reading or writing an operator's rows.
func IOFailure(op *Operator, err error) *lineage.Failure {
	if f, ok := errors.AsType[*lineage.Failure](err); ok {
		return f
	}
	if errors.Is(err, shuffle.ErrRowTooLarge) {
		return failure(lineage.Fatal, op, err)
	}
	return failure(lineage.Crashed, op, err)
}

func failure(kind lineage.FailureKind, op *Operator, err error) *lineage.Failure {
	return &lineage.Failure{Kind: kind, Site: op.Site, Message: op.Kind + ": " + err.Error(), Cause: err}
}

// Rows returns the count of an operator's rows, for its consumer to add to.
// Rows that are read back from a block were counted when they were stored, and
// rows in batches are counted by [Node.Feed].
func (t *Task) Rows(op *Operator) *int64 {
	if t.stored(op) || op.Batched {
		return &new(rowCount).n
	}
	return t.rowsOf(op)
}

func (t *Task) rowsOf(op *Operator) *int64 {
	if t.rows[op.ID] == nil {
		t.rows[op.ID] = new(rowCount)
	}
	return &t.rows[op.ID].n
}

// Count adds to one of the user's counters.
func (t *Task) Count(name string, n int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counters == nil {
		t.counters = map[string]int64{}
	}
	t.counters[name] += n
}

// CountOnce gives one partition's share of a counter, which stands however many
// actions compute that partition of the operator.
func (t *Task) CountOnce(name string, op lineage.OperatorID, partition int, n int64) {
	if n > 0 {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.counters == nil {
			t.counters = map[string]int64{}
		}
		share := fmt.Sprint(name, ShareMark, op, ".", partition)
		t.counters[share] = max(t.counters[share], n)
	}
}

// ShareMark follows a counter's name in the name of one of its shares.
const ShareMark = "\x00share "

// Usage returns what the task has counted.
func (t *Task) Usage() lineage.Usage {
	u := lineage.Usage{SpillBytes: t.Scratch.Spilled(), Counters: t.counters, Rows: make(map[lineage.OperatorID]int64, len(t.rows))}
	u.Spent = t.spent()
	for id, count := range t.rows {
		u.Rows[id] = count.n
	}
	return u
}

// seed is particular to an operator's partition, and the same in every attempt.
func seed(op *Operator, partition int) uint64 { return uint64(op.ID)<<32 | uint64(partition) }

// stored reports whether the task reads an operator's output from blocks.
func (t *Task) stored(op *Operator) bool {
	_, ok := t.inputs[op.ID]
	return ok
}

// blocks returns those of a stored operator's blocks that the task was given.
func (t *Task) blocks(op *Operator) []lineage.Block {
	blocks := t.Inputs[t.inputs[op.ID]].Blocks
	if work := t.Work(); work.End > 0 && t.input(op).Divided {
		return blocks[work.First:work.End]
	}
	return blocks
}

// readAll reads one segment of every block of a stored operator.
func (t *Task) readAll(op *Operator, segment int) Frames {
	return t.Blocks.Read(t.ctx, t.blocks(op), segment, segment+1)
}

// readBlock reads one segment of one partition of a stored operator.
func (t *Task) readBlock(op *Operator, partition, segment int) Frames {
	first, end, offset := t.locate(op, partition)
	return t.Blocks.Read(t.ctx, t.blocks(op)[first:end], offset+segment, offset+segment+1)
}

// eachRecord calls fn with the records in frames, which it closes.
func (t *Task) eachRecord(op *Operator, frames Frames, fn func(key, value []byte)) {
	defer frames.Close()
	records := shuffle.ReadRecords(frames)
	for key, value, ok := records.Next(); ok; key, value, ok = records.Next() {
		t.Poll()
		fn(key, value)
	}
	t.CheckIO(op, records.Err())
}

// sorted returns a sorter's records.
func (t *Task) sorted(op *Operator, sorter *shuffle.Sorter) shuffle.Records {
	records, err := sorter.Sorted()
	t.CheckIO(op, err)
	return records
}
