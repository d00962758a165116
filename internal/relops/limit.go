package relops

import (
	"fmt"
	"math"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// fewRows is the most rows that a limit brings to one task.
const fewRows = 1 << 16

func (l *lowering) limit(n *rel.Limit, need []rel.Column) flow {
	end := int64(math.MaxInt64)
	if n.Count != rel.NoLimit && n.Count < end-n.Offset {
		end = n.Offset + n.Count
	}
	switch input := n.Input.(type) {
	case *rel.Project:
		// Rows that are cut need not be computed, and there may be a sort below.
		return l.lower(rel.WithInputs(input, rel.WithInputs(n, input.Input)), need)
	case *rel.Sort:
		if n.Count != 0 && end <= fewRows {
			return l.top(input, need, end).cut(n.Offset, end)
		}
	}
	if n.Count == 0 {
		return l.values(&rel.Values{Output: need})
	}
	in := l.lower(n.Input, need).arrange(need)
	if in.Partitions == 1 {
		return in.cut(n.Offset, end)
	}
	// If the first partition is likely to be enough, one task reads them in turn.
	if end <= fewRows && float64(end) <= l.sizes.Size(n.Input).Rows/float64(in.Partitions) {
		in.Node, in.hashed = graph.Coalesce(in.Node, graph.Label{}, 1, false), nil
		return in.cut(n.Offset, end)
	}
	if in = in.cut(0, end); end <= fewRows {
		return in.single().cut(n.Offset, end)
	}
	return in.cutAcross(n.Offset, end)
}

// top gives the first rows of a sort, in one partition.
func (l *lowering) top(n *rel.Sort, need []rel.Column, rows int64) (f flow) {
	columns := among(n.Columns(), need, sortColumns(n.Keys))
	f = l.lower(n.Input, columns)
	l.as(n, func() {
		if f.Partitions > 1 {
			f = f.sortWithin(n.Keys, columns, rows).single()
		}
		f = f.sortWithin(n.Keys, need, rows)
	})
	f.Name, f.Estimate = l.describe(n), min(f.Estimate, rows*int64(1+16*len(need)))
	return f
}

// cut keeps the rows in [from, to) of each partition, and computes no more.
func (f flow) cut(from, to int64) flow {
	out := f.then(graph.Label{Params: fmt.Sprint("rows ", from, " to ", to)}, f.columns)
	out.Edges[0].Positional, out.Stops = true, true
	out.Compute = func(t *graph.Task, p int, emit sink) { f.Until(t, p, cutter(from, to, emit)) }
	return out
}

// cutter passes on the rows in [from, to), and reports whether it wants more.
func cutter(from, to int64, emit sink) func(batch.Batch) bool {
	return func(b batch.Batch) bool {
		n := int64(b.Len)
		if first, end := max(from, 0), min(to, n); first < end && end-first == n {
			emit(b)
		} else if first < end {
			emit(copyRows(b, int(first), int(end)))
		}
		from, to = from-n, to-n
		return to > 0
	}
}

// cutAcross keeps the rows in [from, to) of all. It stores them, so that each
// task can tell how many come before its own.
func (f flow) cutAcross(from, to int64) flow {
	x := newExchange(f, nil, 1)
	edge := x.edge()
	edge.Positional = true
	f.Node = graph.New[batch.Batch](f.Graph, graph.Label{Params: fmt.Sprint("rows ", from, " to ", to)}.Describe(0, edge))
	f.Compute = func(t *graph.Task, p int, emit sink) {
		blocks, _ := t.Input(x.Operator)
		before, _ := sizeOf(blocks[:p])
		if before < to && before+blocks[p].Digest.Rows > from {
			take := cutter(from-before, to-before, emit)
			x.block(t, p, func(b batch.Batch) { take(b) })
		}
	}
	return f
}
