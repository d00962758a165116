package table

import (
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// Window is the rows that a function sees from each row: those with equal
// PartitionBy values, in an order, within a frame. The zero value is all rows.
type Window struct {
	PartitionBy []Expr
	OrderBy     []SortKey
	Frame       Frame
}

// Frame is a part of a window's partition. The zero value goes from the first
// row to the last that is ordered alike with the current one.
type Frame struct{ frame rel.Frame }

// Unbounded is the end of a partition in [Rows], and its negative the start.
const Unbounded = 1 << 62

// Rows is the frame between two offsets from the current row, both included.
// Rows(-2, 0) is the last three rows, and Rows(-Unbounded, 0) all so far.
func Rows(from, to int64) Frame {
	within := func(offset int64) int64 { return max(-rel.Unbounded, min(offset, rel.Unbounded)) }
	return Frame{rel.Frame{Rows: true, From: within(from), To: within(to)}}
}

// Over applies an aggregate or a window function to each row's window. It
// belongs in [Table.Select] or [Table.With].
func (e Expr) Over(w Window) Expr {
	w.PartitionBy, w.OrderBy = slices.Clone(w.PartitionBy), slices.Clone(w.OrderBy)
	return e.adjust("Over", func(a *aggregate) { a.over = &w })
}

// RowNumber is the window function that numbers rows from 1.
func RowNumber() Expr { return Call("row_number") }

// Rank is the window function that gives rows which are ordered alike the
// number of the first of them.
func Rank() Expr { return Call("rank") }

// DenseRank is [Rank] without gaps.
func DenseRank() Expr { return Call("dense_rank") }

// Lag is the window function that gives e some rows earlier, or NULL.
func Lag(e Expr, rows int) Expr { return Call("lag", e, rows) }

// Lead is the window function that gives e some rows later, or NULL.
func Lead(e Expr, rows int) Expr { return Call("lead", e, rows) }

// window is the functions that share a partitioning and an order.
type window struct {
	partition, values []output
	keys              []SortKey
	aggs              []rel.WindowAgg
}

func (w *window) like(other *window) bool {
	same := func(a, b output) bool { return rel.Same(a.expr, b.expr) }
	return slices.EqualFunc(w.partition, other.partition, same) && slices.EqualFunc(w.values, other.values, same) &&
		slices.EqualFunc(w.keys, other.keys, func(a, b SortKey) bool { return a.descending == b.descending && a.nullsFirst == b.nullsFirst })
}

// overWindow notes a call over a window, and returns the column that will hold it.
func (s *scope) overWindow(a aggregate) (rel.Expr, error) {
	if s.windows == nil {
		return nil, fmt.Errorf("%s over a window belongs in Select or With, outside any other; make a column of it first", a.name)
	}
	inner := &scope{columns: s.columns, aliases: s.aliases}
	agg, err := a.bind(inner)
	if err != nil {
		return nil, err
	}
	w := &window{keys: a.over.OrderBy}
	if w.partition, err = inner.outputs(a.over.PartitionBy); err != nil {
		return nil, err
	} else if w.values, err = inner.outputs(sortExprs(w.keys)); err != nil {
		return nil, err
	}
	frame := a.over.Frame.frame
	if !frame.Rows {
		frame.From = -rel.Unbounded
	} else if frame.From > frame.To || frame.From == rel.Unbounded || frame.To == -rel.Unbounded {
		return nil, fmt.Errorf("the frame of %s ends before it starts", a.name)
	}
	if i := slices.IndexFunc(*s.windows, w.like); i >= 0 {
		w = (*s.windows)[i]
	} else {
		*s.windows = append(*s.windows, w)
	}
	w.aggs = append(w.aggs, rel.WindowAgg{Agg: agg, Frame: frame})
	return agg.Output, nil
}

// outputsOverWindows is outputs, and adds the windows that they need to the plan.
func (s *scope) outputsOverWindows(exprs []Expr) ([]output, error) {
	s.windows = new([]*window)
	outputs, err := s.outputs(exprs)
	if err != nil {
		return nil, err
	}
	for _, w := range *s.windows {
		partition, terms := s.compute(w.partition), order(w.keys, s.compute(w.values))
		s.plan = &rel.Window{At: s.at, Input: s.plan, PartitionBy: partition, OrderBy: terms, Aggs: w.aggs}
	}
	return outputs, nil
}
