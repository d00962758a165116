package rdd

import (
	"iter"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/pipe"
)

// Pipe runs a program once for each partition, writes the rows to its standard
// input as lines, and returns the lines of its standard output. command is the
// program and its arguments; no shell is involved. The program must be
// installed wherever the tasks run. If it exits with a status other than 0, the
// action fails with the end of what it wrote to standard error.
func Pipe(d Dataset[string], command []string, opts ...Option) Dataset[string] {
	command = slices.Clone(command)
	check := option(func(o *options) {
		*o = o.with("command", command)
		o.require(len(command) > 0, "the command is empty")
	})
	return MapPartitions(d, func(t *Task, rows iter.Seq[string], emit func(string)) error {
		return pipe.Run(t.Context(), command, rows, emit)
	}, append([]Option{check}, opts...)...)
}
