package rdd

import (
	"context"

	"github.com/gamelan-dataflow/gamelan/internal/graph"
)

// Task is one attempt at computing one partition. It is safe for concurrent use.
type Task struct {
	task      *graph.Task
	partition int
}

// Context is cancelled when the task should stop.
func (t *Task) Context() context.Context { return t.task.Context() }

// Partition returns the partition's number, from 0.
func (t *Task) Partition() int { return t.partition }

// Attempt returns how many attempts came before this one: 0, unless the
// partition is being computed again, or a slow attempt has been given a rival.
func (t *Task) Attempt() int { return t.task.Try }

// Counter is a sum that tasks add to. A partition counts once in an action,
// however many attempts it took; an action that fails counts nothing.
type Counter struct {
	c    *Context
	name string
}

// NewCounter returns the run's counter of the given name, which starts at zero.
// Counters appear in the run's report.
func NewCounter(c *Context, name string) Counter { return Counter{c, name} }

// Add adds n, from within a task.
func (k Counter) Add(t *Task, n int64) { t.task.Count(k.name, n) }

// Value returns the sum as of the last action.
func (k Counter) Value() int64 { return k.c.counters[k.name] }
