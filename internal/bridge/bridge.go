// Package bridge lets engine packages that import rdd reach what lies behind
// its types, without any of it being offered. The journal needs no bridge: it is
// [rdd.Once].
//
// It is an engine part, not offered to users: it may change in any release.
package bridge

import (
	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/inside"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

func init() { graph.CountRows(func(b batch.Batch) int { return b.Len }) }

// Run returns a context's graph, files and settings.
func Run(c *rdd.Context) inside.Run { return inside.RunOf(c) }

// Task returns the attempt behind a task.
func Task(t *rdd.Task) *graph.Task { return inside.TaskOf(t) }

// Node returns a dataset's node, or nil if it is the zero value.
func Node[T any](d rdd.Dataset[T]) *graph.Node[T] {
	_, node := inside.Parts(&d)
	return *node.(**graph.Node[T])
}

// Context returns the run that made a dataset, or nil if it is the zero value.
func Context[T any](d rdd.Dataset[T]) *rdd.Context {
	c, _ := inside.Parts(&d)
	return *c.(**rdd.Context)
}

// Dataset wraps a node of c's graph.
func Dataset[T any](c *rdd.Context, n *graph.Node[T]) (d rdd.Dataset[T]) {
	context, node := inside.Parts(&d)
	*context.(**rdd.Context), *node.(**graph.Node[T]) = c, n
	return d
}

// FromCommandLine does what [rdd.Main] does before it runs a job: it fills in
// the struct that args points to, and returns the engine's flags as options.
// The run's warnings go to complain.
func FromCommandLine(program string, args any, commandLine []string, complain func(string)) ([]rdd.RunOption, error) {
	opts, err := inside.FromCommandLine(program, args, commandLine, complain)
	return opts.([]rdd.RunOption), err
}

// Misuse returns err as an [*rdd.Error] at the user's line. It is for a call that
// fails alike in every replay, and so needs no entry in the journal.
func Misuse(err error) error { return inside.Misuse(err) }
