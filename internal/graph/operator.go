// Package graph holds a job's typed operators and the few primitives that all
// others are written on: how each computes a partition, and what it needs of
// its parents. It neither plans nor schedules, and does no I/O of its own.
//
// An operator pushes its rows to a function, so that a chain of them runs as
// one loop. Such a loop has no way to return an error: [Task.Fail] unwinds it.
//
// It is an engine part, not offered to users: it may change in any release.
package graph

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/gamelan-dataflow/gamelan/internal/callsite"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// MaxPartitions is the most partitions that a dataset may have.
const MaxPartitions = 1 << 20

// Life says whether an operator's output is stored, and for how long.
type Life uint8

const (
	// Fused output goes straight to its consumer. The planner may still store
	// it for one action, to spare computing it twice.
	Fused Life = iota
	// Shuffled output is stored in segments, and later actions reuse it.
	Shuffled
	// Cached output is stored whole at its first action, until it is uncached.
	Cached
	// Checkpointed output is stored where no worker's loss can take it.
	Checkpointed
)

// Operator is the part of a node that does not depend on its row type.
type Operator struct {
	lineage.Operator
	Graph *Graph
	Edges []Edge
	Life  Life
	Freedom

	Estimate int64  // bytes of output, as well as they can be told beforehand
	Layout   Layout // where its keys are, if that is known
	Holds    int    // how many shares of memory it may fill at once
	Cheap    bool   // computing it again costs less than storing it
	Lasting  bool   // its blocks stay when the shuffles around it are freed
	Batched  bool   // what it emits are batches of rows

	// Rows is the estimated rows of output, or 0 if unknown. Basis says where it
	// and Estimate came from, such as "file size", and Hinted that the user gave
	// them. None of the three is inherited from a parent.
	Rows   int64
	Basis  string
	Hinted bool

	// Pin is the platform that the user demands for this operator. PinAll is the
	// same for it and all before it, as far back as another pin.
	Pin    string
	PinAll string

	// DriverOnly says that the driver serves its input, wherever a task runs.
	DriverOnly bool

	// Interleaves says that it computes its parents at the same time.
	Interleaves bool

	// Paths is the files and folders that it reads.
	Paths []string
	// Writes is the folder that it writes files to, unless that is on S3.
	Writes string

	// Exchange is set on a shuffle by key, which the planner may find needless.
	Exchange *Route

	// Err is a mistake in making this operator or one before it.
	Err error

	// Write stores a partition of the output.
	Write func(t *Task, partition int, w *shuffle.Writer)
}

// Edge is an operator's dependency on a parent.
type Edge struct {
	From *Operator

	// All means that each partition reads the blocks of all the parent's.
	// Otherwise Pick lists those that it reads: by default, its namesake.
	All  bool
	Pick func(partition int) []int

	Stored     bool // the parent must be stored, even if it could be fused
	Positional bool // the rows depend on the order of the parent's
}

// Layout says where a dataset's keys are. Datasets with equal layouts hold
// equal keys in the same partition. The zero value promises nothing.
type Layout struct {
	Scheme     Scheme
	Partitions int

	// Unless is a join's exchange, if the layout holds only when the planner
	// broadcasts neither that nor the join's other one.
	Unless *Operator
}

// Scheme identifies a rule that maps keys to partitions.
type Scheme int64

// Hashed is the scheme of [shuffle.Partition].
const Hashed Scheme = 1

var schemes atomic.Int64

// NewScheme returns a scheme that equals no other in this process. Only the
// driver's planner compares them, so a replay need not get the same one.
func NewScheme() Scheme { return Hashed + Scheme(schemes.Add(1)) }

// Matches reports whether l puts keys where other does, if both hold.
func (l Layout) Matches(other Layout) bool {
	return l.Scheme != 0 && l.Scheme == other.Scheme && l.Partitions == other.Partitions
}

// Route is what the planner needs to know of a shuffle by key.
type Route struct {
	To Layout

	// Stream is the exchange of a join's other side, if broadcasting this one
	// may take the place of that one. RowCost is then the memory that each row
	// takes in the join's index, beyond its encoded size.
	Stream  *Operator
	RowCost int64

	// Reserve marks the side of a join that was expected to be the larger. Spread
	// is set on the other: it lists the partitions of its parent that each of the
	// join's streams, if the reserve is broadcast after all.
	Reserve bool
	Spread  func(partition int) []int
}

// Graph numbers the operators of one run.
type Graph struct {
	mu    sync.Mutex
	next  lineage.OperatorID
	fresh []lineage.Operator

	as     callsite.Call // see As
	frozen atomic.Bool
	breach atomic.Pointer[lineage.Failure]
}

// Fresh returns the operators that were made since it was last called.
func (g *Graph) Fresh() []lineage.Operator {
	g.mu.Lock()
	defer g.mu.Unlock()
	fresh := g.fresh
	g.fresh = nil
	return fresh
}

// As runs build, whose operators take the kind and site of a call in place of
// those on the stack. A query's operators are made long after the user's lines
// that describe them.
func (g *Graph) As(call callsite.Call, build func()) {
	g.mu.Lock()
	outer := g.as
	g.as = call
	g.mu.Unlock()
	defer func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.as = outer
	}()
	build()
}

func (g *Graph) caller() callsite.Call {
	g.mu.Lock()
	call := g.as
	g.mu.Unlock()
	if call == (callsite.Call{}) {
		return callsite.Here()
	}
	return call
}

// Freeze forbids new operators until Thaw, and reports whether they were
// allowed until now. Tasks and Once's functions run while the graph is frozen:
// a replay does not run them, and would not make their operators.
func (g *Graph) Freeze() bool { return g.frozen.CompareAndSwap(false, true) }

// Thaw undoes Freeze.
func (g *Graph) Thaw() { g.frozen.Store(false) }

// Forbid records a call that a replay could not repeat. It fails the run, even
// if the caller ignores the error.
func (g *Graph) Forbid(call callsite.Call, where string) *lineage.Failure {
	f := &lineage.Failure{Kind: lineage.Diverged, Site: call.Site, Message: fmt.Sprintf(
		"%s was called %s; call it from the job function itself, and let closures capture its result", call.Func, where)}
	g.breach.CompareAndSwap(nil, f)
	return f
}

// Breach returns the first call that was forbidden, if any.
func (g *Graph) Breach() *lineage.Failure { return g.breach.Load() }

// Frozen is where a call is made if it finds the graph frozen.
const Frozen = "inside a task, inside Once or during another action"

// Mistake is a fault in how an operator was made.
type Mistake struct {
	Operator lineage.Operator
	Err      error
}

func (m *Mistake) Error() string { return m.Operator.Kind + ": " + m.Err.Error() }
func (m *Mistake) Unwrap() error { return m.Err }

// Refuse records a mistake, for the next action that needs the operator to
// report. It does nothing if err is nil or there is an earlier one.
func (op *Operator) Refuse(err error) {
	if err != nil && op.Err == nil {
		op.Err = &Mistake{Operator: op.Operator, Err: err}
	}
}

// smallRow is the bytes that the planner takes a row of a summary to have.
const smallRow = 64

// SumsUp tells the planner that an operator gives about one small row a partition.
func (op *Operator) SumsUp() {
	op.Rows, op.Estimate, op.Basis = int64(op.Partitions), smallRow*int64(op.Partitions), "its partitions"
}

// AtMost tells the planner that no partition of an operator has more than some rows.
// It would otherwise price storing and moving all of the input.
func (op *Operator) AtMost(rows int64) {
	if partitions := int64(op.Partitions); rows < op.Estimate/partitions/smallRow {
		op.Rows = max(1, rows) * partitions
		op.Estimate, op.Basis = smallRow*op.Rows, "its limit"
	}
}

// add numbers an operator, and fills in what follows from its edges and its
// caller. By default it has its first parent's partitions and estimate.
func (g *Graph) add(op *Operator) {
	call := g.caller()
	op.Graph, op.Kind, op.Site = g, call.Func, call.Site
	for _, e := range op.Edges {
		op.Parents = append(op.Parents, e.From.ID)
		if op.Err == nil {
			op.Err = e.From.Err
		}
		if e.From.Graph != g {
			op.Refuse(fmt.Errorf("%v belongs to another run", e.From.Operator))
		}
	}
	if len(op.Edges) > 0 {
		parent := op.Edges[0].From
		if op.Partitions == 0 {
			op.Partitions = parent.Partitions
		}
		if op.Estimate == 0 {
			op.Estimate = parent.Estimate
		}
	}
	if op.Partitions < 1 || op.Partitions > MaxPartitions {
		op.Refuse(fmt.Errorf("%d partitions is outside the limits of 1 to %d", op.Partitions, MaxPartitions))
		op.Partitions = 1
	}
	if g.frozen.Load() {
		op.Err = g.Forbid(call, Frozen)
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	op.ID = g.next
	g.next++
	g.fresh = append(g.fresh, op.Operator)
}
