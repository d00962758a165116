package relops

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

func (l *lowering) setOp(n *rel.SetOp) flow {
	side := func(input rel.Node, columns []rel.Column, marks ...rel.Expr) flow {
		return l.lower(input, input.Columns()).compute(columns, slices.Concat(rel.AsExprs(input.Columns()), marks))
	}
	if n.Kind == rel.Union {
		f := union(side(n.Left, n.Output), side(n.Right, n.Output))
		if n.All {
			return f
		}
		return f.group(n.Output, nil, finalResults, l.bytesOf(n, f.read))
	}

	// Each side marks its rows in a column of its own, and the marks are counted.
	marks := []rel.Column{newColumn("left", rel.Bool.Type()), newColumn("right", rel.Bool.Type())}
	columns, yes, no := slices.Concat(n.Output, marks), constant(true), null(rel.Bool.Type())
	f := union(side(n.Left, columns, yes, no), side(n.Right, columns, no, yes))
	var counts []measure
	for _, mark := range marks {
		counts = append(counts, newMeasure(rel.Agg{Func: rel.Count, Output: newColumn(mark.Name, rel.Int64.Type())}, mark))
	}
	counted := f.group(n.Output, counts, finalResults, float64(f.Estimate))
	out := counted.then(graph.Label{Params: rel.Describe(n)}, n.Output)
	out.Compute = func(t *graph.Task, p int, emit sink) {
		counted.Each(t, p, func(b batch.Batch) { repeatRows(t, n, b, emit) })
	}
	return out
}

// union has the partitions of both flows, or just one if they read little.
func union(a, b flow) flow {
	f := flow{Node: graph.Union([]*graph.Node[batch.Batch]{a.Node, b.Node}, graph.Label{}), columns: a.columns, read: a.read + b.read}
	if f.Partitions == 2 && f.read < partitionBytes {
		f.Node = graph.Coalesce(f.Node, graph.Label{}, 1, false)
	}
	return f
}

// repeatRows gives each row as often as follows from its last two columns: how
// often each side has it.
func repeatRows(t *graph.Task, n *rel.SetOp, b batch.Batch, emit sink) {
	width := len(n.Output)
	lefts, rights := b.Columns[width].Ints, b.Columns[width+1].Ints
	b.Columns = b.Columns[:width]
	var rows []int32
	most := rowsThatFit(widest(b))
	for row, left := range lefts {
		if !n.All {
			left = min(left, 1)
		}
		times := min(left, rights[row])
		if n.Kind == rel.Except {
			times = left - times
		}
		for range times {
			if rows = append(rows, int32(row)); len(rows) == most {
				t.Poll()
				emit(b.Take(rows))
				rows = rows[:0]
			}
		}
	}
	if len(rows) > 0 {
		emit(b.Take(rows))
	}
}
