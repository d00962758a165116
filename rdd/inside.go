package rdd

import (
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/inside"
)

func init() {
	inside.RunOf = func(c any) inside.Run { return c.(*Context).inside() }
	inside.TaskOf = func(t any) *graph.Task { return t.(*Task).task }
	inside.FromCommandLine = func(program string, args any, commandLine []string, complain func(string)) (any, error) {
		return fromCommandLine(program, args, commandLine, complain)
	}
	inside.Misuse = misuse
	inside.Parts = func(dataset any) (c, node any) { return dataset.(interface{ parts() (c, node any) }).parts() }
}

func (c *Context) inside() inside.Run {
	s := &c.setup
	return inside.Run{
		Graph: &c.graph, Files: c.files, Driver: c.driver, Secrets: &c.secrets,
		ID: s.Run, Dir: s.Dir, SplitSize: s.SplitSize,
		Overwrite: s.Overwrite, SkipBadRows: s.SkipBadRows, BadRowsDir: s.BadRowsDir, Pushdown: s.Pushdown, Detached: s.Detached,
	}
}

func (d *Dataset[T]) parts() (c, node any) { return &d.c, &d.n }
