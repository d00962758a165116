package rewrite

import (
	"maps"
	"math"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// lifted is a subquery's plan with all that reads outer columns taken out. For an
// outer row, the plan's rows are those of node for which the terms are true.
type lifted struct {
	node   rel.Node
	terms  []rel.Expr
	values map[rel.ColumnID]rel.Expr // the plan's columns that node does not give
	order  []rel.SortKey             // of the plan's rows
}

func (h *host) lift(n rel.Node) lifted {
	var inputs []lifted
	correlated := slices.ContainsFunc(rel.Exprs(n), h.columns.Touches)
	for _, input := range n.Inputs() {
		l := h.lift(input)
		inputs, correlated = append(inputs, l), correlated || l.node != input || len(l.terms)+len(l.values)+len(l.order) > 0
	}
	if !correlated {
		return lifted{node: n}
	}
	l := inputs[0]
	if l.order == nil {
		l.node, l.order = exposeOrder(l.node)
	}
	switch n := n.(type) {
	case *rel.Filter:
		return h.liftFilter(n.At, l, n.Cond)
	case *rel.Project:
		l.values = merged(l.values, bindings(n.Output, substituteAll(n.Exprs, l.values)))
		if slices.ContainsFunc(n.Output, func(c rel.Column) bool { return calls(l.values[c.ID]) > maxLifted }) {
			return h.group(n, l, n.Output).lifted
		}
	case *rel.Sort:
		l.order = n.Keys
	case *rel.Limit:
		return h.liftLimit(n, l)
	case *rel.Aggregate:
		return h.liftAggregate(n, l)
	case *rel.Window:
		g := h.group(n, l, n.Input.Columns(), rel.Exprs(n)...)
		window := g.over(n).(*rel.Window)
		window.PartitionBy = slices.Concat(g.keys, window.PartitionBy)
		return lifted{node: window, terms: g.terms}
	case *rel.Join:
		return h.liftJoin(n, l, inputs[1])
	case *rel.SetOp:
		return h.liftSetOp(n, inputs)
	}
	return l
}

// maxLifted bounds the calls in a lifted value, which each projection may double.
const maxLifted = 1000

func merged(a, b map[rel.ColumnID]rel.Expr) map[rel.ColumnID]rel.Expr {
	both := make(map[rel.ColumnID]rel.Expr, len(a)+len(b))
	maps.Copy(both, a)
	maps.Copy(both, b)
	return both
}

func (h *host) liftFilter(site rel.At, l lifted, cond rel.Expr) lifted {
	outer, inner := sift(rel.Conjuncts(rel.Substitute(cond, l.values)), func(term rel.Expr) bool {
		return h.columns.Touches(term) || isPartial(term)
	})
	l.node, l.terms = where(site, l.node, inner), slices.Concat(l.terms, outer)
	return l
}

// liftLimit numbers the rows of each outer row, and keeps a range of the numbers.
func (h *host) liftLimit(n *rel.Limit, l lifted) lifted {
	if isOneRow(l.node) && n.Offset == 0 && n.Count != 0 {
		return l
	}
	sorted := &rel.Sort{Keys: l.order}
	keys, _ := sift(rel.Reads(rel.Exprs(sorted)...), func(c rel.Column) bool { return !h.columns[c.ID] })
	g := h.group(n, l, rel.Reads(rel.AsExprs(slices.Concat(n.Columns(), keys))...))
	order := those(l.order, func(k rel.SortKey) bool { return !h.columns[k.Column.ID] })
	number := newColumn(string(rel.RowNumber), rel.Int64.Type())
	window := &rel.Window{At: n.At, Input: g.node, PartitionBy: g.keys, OrderBy: order, Aggs: []rel.WindowAgg{
		{Agg: rel.Agg{Func: rel.RowNumber, Output: number}, Frame: rel.Frame{From: -rel.Unbounded}},
	}}
	var kept []rel.Expr
	if n.Offset > 0 {
		kept = append(kept, test(rel.Greater, number, rel.Const{Value: rel.IntValue(n.Offset)}))
	}
	if n.Count != rel.NoLimit && n.Count <= math.MaxInt64-n.Offset {
		kept = append(kept, test(rel.LessOrEqual, number, rel.Const{Value: rel.IntValue(n.Offset + n.Count)}))
	}
	return lifted{node: where(n.At, window, kept), terms: g.terms, order: order}
}

func (h *host) liftAggregate(n *rel.Aggregate, l lifted) lifted {
	g := h.group(n, l, n.Input.Columns(), rel.Exprs(n)...)
	grouped := g.over(n).(*rel.Aggregate)
	grouped.Keys = slices.Concat(g.keys, grouped.Keys)
	if len(n.Keys) > 0 {
		return lifted{node: grouped, terms: g.terms}
	}

	// Each outer row has one row here, even if no group matches it. So the groups
	// join the host, and what is above reads them as outer columns.
	values := map[rel.ColumnID]rel.Expr{}
	for i, agg := range n.Aggs {
		output := newColumn(agg.Output.Name, agg.Output.Type)
		grouped.Aggs[i].Output, values[agg.Output.ID] = output, output
		if agg.Func == rel.Count {
			values[agg.Output.ID] = &rel.Call{Func: rel.Coalesce, Args: []rel.Expr{output, rel.Const{Value: rel.IntValue(0)}}, Type: output.Type}
		}
	}
	h.attach(&rel.Join{Kind: rel.Left, Right: grouped, On: rel.Conjoin(g.terms...)})
	return lifted{node: oneRow(n.At), values: values}
}

func (h *host) liftJoin(n *rel.Join, l, r lifted) lifted {
	join := *n
	switch n.Kind {
	case rel.Inner:
		both := lifted{node: &rel.Join{At: n.At, Left: l.node, Right: r.node}, terms: slices.Concat(l.terms, r.terms)}
		both.values = merged(l.values, r.values)
		return h.liftFilter(n.At, both, n.On)
	case rel.Full:
		h.refuse(n, "a full join that reads the columns of an outer query")
	case rel.Left, rel.Single:
		if len(r.values) > 0 { // which must be NULL where the join pads
			r = h.group(n, r, n.Right.Columns()).lifted
		}
	}
	values := merged(l.values, r.values)
	join.On = rel.Conjoin(slices.Concat(r.terms, rel.Conjuncts(rel.Substitute(n.On, values)))...)
	join.Test = rel.Substitute(n.Test, values)
	if h.columns.Touches(join.On) || h.columns.Touches(join.Test) {
		g := h.bind(n, l, nil, rel.Exprs(&join))
		l, join.On, join.Test = g.lifted, rel.Substitute(join.On, g.outer), rel.Substitute(join.Test, g.outer)
	}
	join.Left, join.Right = l.node, r.node
	return lifted{node: &join, terms: l.terms, values: l.values}
}

// liftSetOp gives both inputs the same outer columns, as more columns of theirs.
func (h *host) liftSetOp(n *rel.SetOp, inputs []lifted) lifted {
	var reads []rel.Expr
	for i, l := range inputs {
		reads = slices.Concat(reads, l.terms, substituteAll(rel.AsExprs(n.Inputs()[i].Columns()), l.values))
	}
	outer := h.outerColumns(reads)
	sides := make([]rel.Node, len(inputs))
	for i, l := range inputs {
		columns := n.Inputs()[i].Columns()
		g := h.bind(n, l, columns, reads)
		side := g.project(columns)
		for _, c := range outer {
			compute(side, c.Name, g.outer[c.ID])
		}
		sides[i] = side
	}
	result := &rel.SetOp{At: n.At, Kind: n.Kind, All: n.All, Left: sides[0], Right: sides[1], Output: slices.Clone(n.Output)}
	var terms []rel.Expr
	for _, c := range outer {
		key := newColumn(c.Name, c.Type)
		result.Output, terms = append(result.Output, key), append(terms, test(rel.NotDistinct, c, key))
	}
	return lifted{node: result, terms: terms}
}

// project computes some of the plan's columns.
func (l lifted) project(columns []rel.Column) *rel.Project {
	p := keep(l.node, columns)
	p.Exprs = substituteAll(p.Exprs, l.values)
	return p
}
