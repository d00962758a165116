package rdd

import (
	"cmp"

	"github.com/gamelan-dataflow/gamelan/internal/callsite"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// readOptions is what the options of one read come to.
type readOptions struct {
	splitSize int64
}

// ReadText returns the lines of a file, of every file under a folder, or of
// the files that a glob matches, in the order of their names. A line ends in
// "\n" or "\r\n", which is left out, and may be up to 64 MiB long. Under a
// folder or a wildcard, names that start with "." or "_" are passed over.
//
// The files are listed by this call. One that changes afterwards fails the job.
func ReadText(c *Context, path string, opts ...ReadOption) Dataset[string] {
	o := gather(opts, ReadOption.readOption).with("path", path)
	files, err := journal(c, nil, func(callsite.Call) ([]storage.File, error) { return c.files.List(c.ctx, []string{path}, nil) })
	o.err = cmp.Or(o.err, err)
	splits := storage.Split(files, o.partitions, cmp.Or(o.read.splitSize, c.setup.SplitSize))
	op := o.label().Describe(splits.Len())
	op.Estimate = splits.Bytes()
	for _, f := range files {
		op.Paths = append(op.Paths, f.Path)
	}
	d := made(c, graph.New[string](&c.graph, op), o)
	source := d.n.Operator
	d.n.Compute = func(t *graph.Task, p int, emit func(string)) {
		for piece := range splits.Pieces(p) {
			file, err := c.files.Open(t.Context(), piece.File)
			checkFile(t, source, err)
			err = piece.Lines(file, func(line string) {
				t.Poll()
				emit(line)
			})
			checkFile(t, source, cmp.Or(err, file.Close()))
		}
	}
	return d
}
