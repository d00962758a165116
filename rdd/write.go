package rdd

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/codec"
	"github.com/gamelan-dataflow/gamelan/internal/driver"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/output"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// WriteText writes each row as a line, into a new folder of part-* files whose
// names sort in partition order, and _SUCCESS. dir is a path or an s3:// URL.
// The folder appears whole or not at all. One that exists is an error, unless
// [Overwrite] or [Append] is given.
func WriteText(d Dataset[string], dir string, opts ...WriteOption) error {
	return WriteAll(TextOutput(d, dir, opts...))
}

// TextOutput describes what [WriteText] would write.
func TextOutput(d Dataset[string], dir string, opts ...WriteOption) Output {
	return FileOutput(d, dir, textEncoder{}, opts...)
}

// Output is a write that has not been done yet, for [WriteAll].
type Output struct {
	receipts Dataset[receipt] // one a partition
	path     string           // of its folder, if it has one
	open     func() target
}

// receipt is what a task says of the partition that it wrote.
type receipt struct {
	Value []byte // encoded, so that outputs of every kind have one type
	Sum   uint64 // of the bytes of its files, in an audit
}

// target is the driver's side of an output, for one action. Its methods are
// those of [output.Write].
type target interface {
	check(ctx context.Context, keep output.Kept) (committed bool, err error)
	begin(ctx context.Context, a *driver.Action) error
	commit(ctx context.Context, receipts []receipt, keep output.Kept) error
	close(ctx context.Context) error
}

// writeID names the write of an operator, the same in each life of the driver.
func (c *Context) writeID(op *graph.Operator) string { return fmt.Sprint(c.setup.Run, "-", op.ID) }

func decodeReceipts[R any](receipts []receipt) (values []R, err error) {
	values = make([]R, len(receipts))
	for i := 0; i < len(values) && err == nil; i++ {
		values[i], err = codec.Unmarshal[R](receipts[i].Value)
	}
	return values, err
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
// common is computed once. None is committed until all have been written; then
// each is, in turn.
func WriteAll(outputs ...Output) error {
	if len(outputs) == 0 {
		return nil
	}
	all := outputs[0].receipts
	if len(outputs) > 1 {
		var others []Dataset[receipt]
		for _, out := range outputs[1:] {
			others = append(others, out.receipts)
		}
		all = all.Union(others...)
	}
	_, err := act(all.c, all.node().Operator, func(a *driver.Action) ([]uint64, error) { return write(a, all, outputs) })
	return err
}

// write is the action of [WriteAll]. In an audit, it returns the receipts' sums.
func write(a *driver.Action, all Dataset[receipt], outputs []Output) (sums []uint64, err error) {
	if err := checkApart(outputs); err != nil {
		return nil, err
	}
	c := all.c
	keep := output.Kept{WorkingFolder: c.setup.Dir, Inputs: inputs(all.n.Operator)}
	// An audit's second run only compares: the first has published.
	publish, allCommitted := c.trail == nil || c.trail.Earlier == nil, true
	targets := make([]target, len(outputs))
	for i, out := range outputs {
		targets[i] = out.open()
		defer c.closeTarget(targets[i])
		committed := false
		if publish {
			if committed, err = targets[i].check(c.ctx, keep); err != nil {
				return nil, err
			}
		}
		allCommitted = allCommitted && committed
	}
	if allCommitted && c.trail == nil {
		return nil, nil
	}
	for _, target := range targets {
		if err := target.begin(c.ctx, a); err != nil {
			return nil, err
		}
	}
	receipts, err := all.collect(a, all.n.Partitions)
	if err != nil {
		return nil, err
	}
	for i := 0; c.trail != nil && i < len(receipts); i++ {
		sums = append(sums, receipts[i].Sum)
	}
	for i := 0; publish && err == nil && i < len(outputs); i++ {
		n := outputs[i].receipts.n.Partitions
		receipts, err = receipts[n:], targets[i].commit(c.ctx, receipts[:n], keep)
	}
	return sums, err
}

// closeTarget cleans up even after a cancellation, though not for long. A driver
// that has been replaced leaves that to its successor, whose write it now is.
func (c *Context) closeTarget(t target) {
	if c.driver.Replaced() {
		return
	}
	const grace = 10 * time.Second
	ctx, stop := context.WithCancel(context.WithoutCancel(c.ctx))
	defer stop()
	defer context.AfterFunc(c.ctx, func() { time.AfterFunc(grace, stop) })()
	if err := t.close(ctx); err != nil {
		c.driver.Warn(fmt.Sprintf("cleaning up after a write: %v", err))
	}
}

// checkApart refuses outputs of one action that clash.
func checkApart(outputs []Output) error {
	for i, out := range outputs {
		for _, other := range outputs[:i] {
			if a, b := out.path, other.path; a != "" && b != "" && (storage.Within(a, b) || storage.Within(b, a)) {
				return fmt.Errorf("the outputs %s and %s overlap; give each a folder of its own", b, a)
			}
		}
	}
	return nil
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
