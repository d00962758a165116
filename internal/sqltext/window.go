package sqltext

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/resolve"
)

var defaultFrame = rel.Frame{From: -rel.Unbounded}

// windowing is the functions over one partitioning and order.
type windowing struct {
	place
	partitionBy []rel.Expr
	order       []windowOrder
	aggs        []rel.WindowAgg
}

type windowOrder struct {
	expr                   rel.Expr
	descending, nullsFirst bool
}

// defineWindows takes in a WINDOW clause, and finds the mistakes of each entry
// even if it is not used.
func (b *block) defineWindows(windows []*window) {
	defer b.forbidWindows("a window's definition")()
	for _, w := range windows {
		if slices.ContainsFunc(b.namedWindows, func(other *window) bool { return other.name == w.name }) {
			w.failf("there are two windows named %q", w.name)
		}
		w = b.inherit(w)
		b.windowing(w)
		b.frame(w)
		b.namedWindows = append(b.namedWindows, w)
	}
}

// inherit returns a window with what it takes from the one it builds on.
func (b *block) inherit(w *window) *window {
	if w.base == "" {
		return w
	}
	i := slices.IndexFunc(b.namedWindows, func(named *window) bool { return named.name == w.base })
	if i < 0 {
		w.failf("the window %q does not exist", w.base)
	}
	base, full := b.namedWindows[i], *w
	switch {
	case w.whole:
		return base
	case len(w.partitionBy) > 0:
		w.failf("a window cannot change the PARTITION BY of %q", w.base)
	case len(w.order) > 0 && len(base.order) > 0:
		w.failf("a window cannot change the ORDER BY of %q", w.base)
	case base.frame != nil:
		w.failf("a window cannot build on %q, which has a frame; write OVER %s", w.base, w.base)
	}
	full.partitionBy, full.order = base.partitionBy, slices.Concat(base.order, w.order)
	return &full
}

func (b *block) windowing(w *window) *windowing {
	bound := &windowing{place: w.place}
	for _, e := range w.partitionBy {
		bound.partitionBy = append(bound.partitionBy, resolve.Settle(b.expr(e)))
	}
	for _, o := range w.order {
		bound.order = append(bound.order, windowOrder{resolve.Settle(b.expr(o.expr)), o.descending, o.nullsFirst})
	}
	return bound
}

func (b *block) frame(w *window) rel.Frame {
	if w.frame == nil {
		return defaultFrame
	}
	offset := func(end bound) int64 {
		if end.offset == nil {
			return end.direction * rel.Unbounded
		}
		n, ok := b.count("a frame's offset", end.offset, b.surroundings)
		if !ok {
			end.offset.at().failf("a frame's offset must not be NULL")
		}
		// No partition is so long, and the far end of a frame is never unbounded.
		return end.direction * min(n, rel.Unbounded/2)
	}
	return rel.Frame{Rows: w.frame.rows, From: offset(w.frame.from), To: offset(w.frame.to)}
}

// windowFunction returns the column that stands for a call.
func (b *block) windowFunction(a *aggregation) rel.Column {
	if b.noWindows != "" {
		a.failf("the window function %s is not allowed in %s", a.name, b.noWindows)
	}
	defer b.forbidWindows("another window function")()
	written := b.inherit(a.over)
	agg := rel.WindowAgg{Agg: b.call(a), Frame: b.frame(written)}
	w := b.windowing(written)
	if i := slices.IndexFunc(b.windows, w.same); i >= 0 {
		w = b.windows[i]
	} else {
		b.countRelation(a.place)
		b.windows = append(b.windows, w)
	}
	for _, other := range w.aggs {
		if other.Frame == agg.Frame && sameAgg(other.Agg, agg.Agg) {
			return other.Output
		}
	}
	w.aggs = append(w.aggs, agg)
	checkWidth(a.place, len(w.aggs))
	return agg.Output
}

func (w *windowing) same(other *windowing) bool {
	return slices.EqualFunc(w.partitionBy, other.partitionBy, rel.Same) && slices.EqualFunc(w.order, other.order, func(a, b windowOrder) bool {
		return a.descending == b.descending && a.nullsFirst == b.nullsFirst && rel.Same(a.expr, b.expr)
	})
}

// mapExprs replaces each expression, and each absent filter, with what f makes of it.
func (w *windowing) mapExprs(f func(rel.Expr) rel.Expr) {
	for i, e := range w.partitionBy {
		w.partitionBy[i] = f(e)
	}
	for i, o := range w.order {
		w.order[i].expr = f(o.expr)
	}
	for i, agg := range w.aggs {
		for j, arg := range agg.Args {
			agg.Args[j] = f(arg)
		}
		w.aggs[i].Filter = f(agg.Filter)
	}
}

func (w *windowing) over(plan rel.Node) rel.Node {
	node := &rel.Window{At: w.site(), Aggs: w.aggs}
	input := rel.SetOf(plan.Columns())
	var computed extension
	for _, e := range w.partitionBy {
		node.PartitionBy = append(node.PartitionBy, computed.column("partition", e, input))
	}
	for _, o := range w.order {
		key := computed.column("order", o.expr, input)
		node.OrderBy = append(node.OrderBy, rel.SortKey{Column: key, Descending: o.descending, NullsFirst: o.nullsFirst})
	}
	node.Input = computed.over(w.place, plan)
	return node
}
