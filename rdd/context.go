package rdd

import (
	"context"
	"errors"

	"github.com/gamelan-dataflow/gamelan/internal/audit"
	"github.com/gamelan-dataflow/gamelan/internal/callsite"
	"github.com/gamelan-dataflow/gamelan/internal/codec"
	"github.com/gamelan-dataflow/gamelan/internal/driver"
	"github.com/gamelan-dataflow/gamelan/internal/executor"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/output"
	"github.com/gamelan-dataflow/gamelan/internal/secret"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// Context is one run of a job, as the job function sees it. It is not a
// context.Context, and only the job function's own goroutine may use it.
type Context struct {
	setup     setup
	graph     graph.Graph
	goroutine string
	counters  map[string]int64
	reads     int // how many have written their bad rows
	files     *storage.Files
	outputs   *output.Outputs

	// In an executor:
	replay *executor.Replay

	// In the driver:
	ctx     context.Context
	driver  *driver.Run
	causes  map[*Error]error
	trail   *audit.Trail
	secrets secret.Set
}

// setup is what the driver and every executor of a run start from.
type setup struct {
	Run          lineage.JobID
	Args         []byte
	Dir          string // where relative paths start
	Settings     executor.Settings
	SplitSize    int64
	CollectLimit int64
	Overwrite    bool
	SkipBadRows  bool
	BadRowsDir   string
	Pushdown     string
	Detached     bool // the driver runs on a worker, and may move to another
}

// Once runs fn on the driver and returns its result, which executors are given
// in place of running it. It is how a job reads clocks, random numbers, files
// and services, and how it has effects. fn may not make datasets or run actions.
func Once[T any](c *Context, fn func(context.Context) (T, error)) (T, error) {
	return journal(c, nil, func(callsite.Call) (T, error) { return fn(c.ctx) })
}

// Broadcast returns the driver's value, in the driver and in every executor.
// It travels to each worker once, however many tasks capture it.
//
// Closures may capture any value without it. Broadcast is for one that the
// executors' replay could not make the same.
func Broadcast[T any](c *Context, value T) (T, error) {
	return Once(c, func(context.Context) (T, error) { return value, nil })
}

// act runs an action that needs root.
func act[T any](c *Context, root *graph.Operator, do func(*driver.Action) (T, error)) (T, error) {
	return journal(c, root, func(call callsite.Call) (value T, err error) {
		err = c.driver.Act(call, root, func(a *driver.Action) (err error) {
			value, err = guarded(call, func() (T, error) { return do(a) })
			return err
		})
		return value, err
	})
}

// guarded turns a panic in users' code on the driver into an error, which a
// replay can be given.
func guarded[T any](call callsite.Call, fn func() (T, error)) (value T, err error) {
	defer func() {
		if r := recover(); r != nil {
			err = graph.Panicked(r, "in "+call.Func)
		}
	}()
	return fn()
}

// outcome is the value of a journal entry.
type outcome[T any] struct {
	Value    T
	Err      *Error
	Counters map[string]int64
	Changes  []byte // for a later driver of a detached job
}

// journal is where the job function meets the world. The driver calls live and
// records what came of it; an executor reads that back. If the call is an
// action, root is what it needs, and an executor runs its tasks meanwhile.
func journal[T any](c *Context, root *graph.Operator, live func(callsite.Call) (T, error)) (T, error) {
	var out outcome[T]
	call := callsite.Here()
	if err := c.enter(call); err != nil {
		return out.Value, describe(call, err)
	}
	defer c.graph.Thaw()
	if _, err := codec.For[T](); err != nil {
		return out.Value, describe(call, err)
	}

	entry := lineage.Entry{Call: call.String(), Operators: c.graph.Fresh()}
	if c.replay != nil {
		out = replayed[T](c, entry, root)
	} else if past, ok := recalled[T](c, entry, root != nil); ok {
		out = past
	} else {
		out = recorded(c, call, entry, root != nil, live)
	}
	c.counters = out.Counters
	if out.Err != nil {
		return out.Value, out.Err
	}
	return out.Value, nil
}

// enter freezes the graph, unless the call is one that a replay could not repeat.
func (c *Context) enter(call callsite.Call) error {
	if callsite.Goroutine() != c.goroutine {
		return c.graph.Forbid(call, "inside a task or from a second goroutine")
	}
	if !c.graph.Freeze() {
		return c.graph.Forbid(call, graph.Frozen)
	}
	return nil
}

func replayed[T any](c *Context, entry lineage.Entry, root *graph.Operator) outcome[T] {
	var roots []*graph.Operator
	if root != nil {
		c.replay.Next(entry, nil)
		entry.Operators, roots = nil, []*graph.Operator{root}
	}
	out, err := codec.Unmarshal[outcome[T]](c.replay.Next(entry, roots))
	if err != nil {
		c.replay.Diverge(entry.Call + " has a result of another type")
	}
	return out
}

// recalled returns what came of a call that an earlier driver of a detached job
// finished.
func recalled[T any](c *Context, entry lineage.Entry, action bool) (out outcome[T], ok bool) {
	value, ok := c.driver.Recall(entry)
	if ok && action {
		value, ok = c.driver.Recall(lineage.Entry{Call: entry.Call})
	}
	if !ok {
		return out, false
	}
	out, err := codec.Unmarshal[outcome[T]](value)
	if err == nil && action {
		err = c.driver.Restore(out.Changes)
	}
	if err != nil {
		c.driver.Cancel(executor.Diverged(entry.Call + " has a result of another type"))
	}
	return out, err == nil
}

func recorded[T any](c *Context, call callsite.Call, entry lineage.Entry, action bool, live func(callsite.Call) (T, error)) outcome[T] {
	if action {
		c.driver.Record(entry)
		entry.Operators = nil
	}
	var out outcome[T]
	err := c.driver.Err()
	if earlier, ok := c.trail.Repeated(entry.Call); ok && !action {
		out, err = codec.Unmarshal[outcome[T]](earlier)
	} else if err == nil {
		out.Value, err = guarded(call, func() (T, error) { return live(call) })
	}
	if breach := c.graph.Breach(); breach != nil {
		err = breach
	}
	var changes []byte
	if action {
		changes = c.driver.Changes()
	}
	if err == nil {
		out.Counters, out.Changes = c.driver.Counters(), changes
		// What the world gives takes the same road here as to an executor, so
		// that both see the same value. An action's rows have taken it already.
		if !action || c.driver.Journals() || c.trail != nil {
			entry.Value, err = codec.Marshal(out)
		}
		if err == nil && !action {
			out, err = codec.Unmarshal[outcome[T]](entry.Value)
		}
	}
	if err != nil {
		out = outcome[T]{Err: describe(call, err), Counters: c.driver.Counters(), Changes: changes}
		out.Err.Message, out.Err.Stack = c.secrets.Blank(out.Err.Message), c.secrets.Blank(out.Err.Stack)
		c.causes[out.Err] = err
		entry.Value, _ = codec.Marshal(out) // a zero value and text always encode
	}
	c.driver.Record(entry)
	if c.trail != nil {
		c.trail.Events = append(c.trail.Events, audit.Event{Call: entry.Call, Value: entry.Value})
	}
	return out
}

// withCause adds to the error that the job function returned what caused it.
func (c *Context) withCause(err error) error {
	if shown, ok := errors.AsType[*Error](err); ok && c.causes[shown] != nil {
		return &causedError{err, c.causes[shown]}
	}
	return err
}
