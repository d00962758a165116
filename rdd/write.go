package rdd

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/zeebo/xxh3"

	"github.com/gamelan-dataflow/gamelan/internal/driver"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// WriteText writes each row as a line, into a new folder of part-* files whose
// names sort in partition order, and _SUCCESS. The folder appears whole or not
// at all. One that exists is an error, unless [Overwrite] is given.
func WriteText(d Dataset[string], dir string, opts ...WriteOption) error {
	return WriteAll(TextOutput(d, dir, opts...))
}

// Output is a write that has not been done yet, for [WriteAll].
type Output struct {
	parts  Dataset[part]
	folder *storage.Output
}

// part is the file that a task wrote.
type part struct {
	Name string
	Sum  uint64 // of its bytes, in an audit
}

// TextOutput describes what [WriteText] would write.
func TextOutput(d Dataset[string], dir string, opts ...WriteOption) Output {
	return FileOutput(d, dir, textEncoder{}, opts...)
}

// FileOutput describes a write like that of [WriteText], in an encoder's format.
func FileOutput[T any](d Dataset[T], dir string, encoder Encoder[T], opts ...WriteOption) Output {
	c, o := d.c, gather(opts, WriteOption.writeOption).with("path", dir)
	o.require(dir != "", "the output's path is empty")
	o.err = cmp.Or(o.err, encoder.Check())
	rows := resize(d.node(), o.partitions)
	parts := made(c, graph.Narrow[part](rows.Operator, o.label()), o)
	op := parts.n.Operator
	folder := &storage.Output{
		Path: storage.Resolve(c.setup.Dir, dir), Writer: fmt.Sprint(c.setup.Run, "-", op.ID),
		Extension: encoder.Extension(), Parts: op.Partitions, Overwrite: o.write.overwrite || c.setup.Overwrite,
	}
	parts.n.Compute = func(t *graph.Task, p int, emit func(part)) {
		file, name, err := folder.Create(p, uint64(t.ID.Attempt))
		t.CheckIO(op, err)
		defer file.Close()
		sum, to := xxh3.New(), io.Writer(file)
		if t.Audit {
			to = io.MultiWriter(file, sum)
		}
		w, count := bufio.NewWriterSize(to, 128<<10), t.Rows(rows.Operator)
		out, err := encoder.Begin(w)
		t.Check(op, err)
		rows.Feed(t, p, func(row T) {
			*count++
			t.CheckIO(op, out.Write(row))
		})
		t.CheckIO(op, errors.Join(out.Close(), w.Flush(), folder.Finish(file)))
		emit(part{name, sum.Sum64()})
	}
	return Output{parts, folder}
}

// resize gives rows n partitions, if n is not zero, and keeps their order.
func resize[T any](rows *graph.Node[T], n int) *graph.Node[T] {
	if n == 0 || n == rows.Partitions {
		return rows
	} else if n < rows.Partitions {
		return graph.Coalesce(rows, graph.Label{}, n, true)
	}
	numbered := graph.Number(rows, graph.Label{}, KV[T, int64])
	sorted := graph.Sort(numbered, graph.Label{}, n, graph.OrderBy(func(p Pair[T, int64]) int64 { return p.Value }, false))
	out := graph.Narrow[T](sorted.Operator, graph.Label{})
	out.Compute = func(t *graph.Task, p int, emit func(T)) {
		sorted.Each(t, p, func(row Pair[T, int64]) { emit(row.Key) })
	}
	return out
}

// WriteAll does several writes as one action, so that whatever they have in
// common is computed once. No folder appears until all have been written.
func WriteAll(outputs ...Output) error {
	if len(outputs) == 0 {
		return nil
	}
	all := outputs[0].parts
	if len(outputs) > 1 {
		var others []Dataset[part]
		for _, out := range outputs[1:] {
			others = append(others, out.parts)
		}
		all = all.Union(others...)
	}
	c := all.c
	_, err := act(c, all.node().Operator, func(a *driver.Action) (sums []uint64, err error) {
		// An audit's second run only compares: the first has published.
		publish := c.trail == nil || c.trail.Earlier == nil
		for i, out := range outputs {
			if publish {
				if err := out.check(outputs[:i]); err != nil {
					return nil, err
				}
			}
		}
		for _, out := range outputs {
			staging, err := out.folder.Begin()
			if err != nil {
				return nil, err
			}
			defer staging.Release()
			if err := a.RequireShared(staging.Path, "the output"); err != nil {
				return nil, err
			}
		}
		parts, err := all.collect(a, all.n.Partitions)
		if err != nil {
			return nil, err
		}
		var names []string
		for _, p := range parts {
			if names = append(names, p.Name); c.trail != nil {
				sums = append(sums, p.Sum)
			}
		}
		for i := 0; publish && err == nil && i < len(outputs); i++ {
			folder := outputs[i].folder
			names, err = names[folder.Parts:], folder.Commit(names[:folder.Parts])
		}
		return sums, err
	})
	return err
}

// check refuses an output that exists, or that clashes with another of the action.
func (out Output) check(others []Output) error {
	for _, other := range others {
		if a, b := out.folder.Path, other.folder.Path; storage.Within(a, b) || storage.Within(b, a) {
			return fmt.Errorf("the outputs %s and %s overlap; give each a folder of its own", b, a)
		}
	}
	return out.folder.Check(func(yield func(path, what string) bool) {
		if !yield(out.parts.c.setup.Dir, "the working folder") {
			return
		}
		for path := range inputs(out.parts.n.Operator) {
			if !yield(path, "an input of this write") {
				return
			}
		}
	})
}

// inputs yields every file that an operator's rows may have to be made from.
func inputs(op *graph.Operator) iter.Seq[string] {
	return func(yield func(string) bool) {
		seen := map[*graph.Operator]bool{}
		for next := []*graph.Operator{op}; len(next) > 0; next = next[1:] {
			for _, path := range next[0].Paths {
				if !yield(path) {
					return
				}
			}
			for _, edge := range next[0].Edges {
				if !seen[edge.From] {
					seen[edge.From], next = true, append(next, edge.From)
				}
			}
		}
	}
}
