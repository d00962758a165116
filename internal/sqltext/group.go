package sqltext

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/resolve"
)

// call binds the arguments and the filter of an aggregate or a window function.
func (b *block) call(a *aggregation) rel.Agg {
	agg, err := resolve.Agg(a.name, b.exprs(a.args)...)
	a.check(err)
	agg.Distinct = a.distinct
	if a.filter != nil {
		agg.Filter = b.condition("FILTER", a.filter)
	}
	return agg
}

func sameAgg(a, b rel.Agg) bool {
	return a.Func == b.Func && a.Distinct == b.Distinct && slices.EqualFunc(a.Args, b.Args, rel.Same) && rel.Same(a.Filter, b.Filter)
}

// aggregate returns the column that stands for a call. The call belongs to the
// innermost query whose columns it reads.
func (b *block) aggregate(a *aggregation) rel.Column {
	allow := b.forbid("an aggregate's argument")
	agg := b.call(a)
	allow()
	reads := rel.Reads(append(slices.Clip(agg.Args), agg.Filter)...)
	owner := b
	for around := b; around != nil; around = around.outer {
		if slices.ContainsFunc(reads, func(c rel.Column) bool { return around.input[c.ID] }) {
			owner = around
			break
		}
	}
	if owner.noAggregates != "" {
		a.failf("the aggregate %s is not allowed in %s", a.name, owner.noAggregates)
	}
	if i := slices.IndexFunc(owner.aggs, func(other rel.Agg) bool { return sameAgg(agg, other) }); i >= 0 {
		return owner.aggs[i].Output
	}
	owner.aggs = append(owner.aggs, agg)
	checkWidth(a.place, len(owner.aggs))
	return agg.Output
}

// grouping is the keys of a GROUP BY.
type grouping struct {
	*block
	exprs []rel.Expr
	keys  []rel.Column
}

func (b *block) group(s *selection, list *selectList, plan rel.Node) (rel.Node, *grouping) {
	g := &grouping{block: b}
	var computed extension
	for _, written := range s.groupBy {
		o := b.groupKey(list, written)
		if g.index(o.expr) < 0 {
			g.exprs, g.keys = append(g.exprs, o.expr), append(g.keys, computed.column(o.name, o.expr, b.input))
		}
	}
	at := s.place
	if len(s.groupBy) > 0 {
		at = s.groupBy[0].at()
	}
	if len(g.keys) == 0 && len(b.aggs) == 0 {
		return oneRow(at), g // HAVING alone makes one group, of which nothing is read
	}
	return &rel.Aggregate{At: at.site(), Input: computed.over(at, plan), Keys: g.keys, Aggs: b.aggs}, g
}

func (b *block) groupKey(list *selectList, written expr) output {
	i, ok := b.find("GROUP BY", list, written, true)
	if !ok {
		e := resolve.Settle(b.exprIn("GROUP BY", written))
		title, _ := b.title(written)
		return output{written.at(), title, e}
	}
	later := rel.ColumnSet{}
	for _, agg := range b.aggs {
		later.Add(agg.Output)
	}
	for _, w := range b.windows {
		for _, agg := range w.aggs {
			later.Add(agg.Output)
		}
	}
	if later.Touches(list.outputs[i].expr) {
		written.at().failf("GROUP BY names the column %q, which has an aggregate or a window function", list.outputs[i].name)
	}
	return list.outputs[i]
}

func (g *grouping) index(e rel.Expr) int {
	return slices.IndexFunc(g.exprs, func(key rel.Expr) bool { return rel.Same(e, key) })
}

// lift makes an expression over the rows of FROM into one over their groups.
func (g *grouping) lift(at place, e rel.Expr) rel.Expr {
	if _, constant := e.(rel.Const); constant || e == nil {
		return e
	}
	if i := g.index(e); i >= 0 {
		return g.keys[i]
	}
	switch e := e.(type) {
	case rel.Column:
		if g.input[e.ID] {
			name := e.Name
			if ref := g.uses[e.ID]; ref != nil {
				at, name = ref.place, dotted(append(slices.Clip(ref.table), ref.column))
			}
			at.failf("the column %q must be in GROUP BY, or inside an aggregate", name)
		}
	case *rel.Call:
		args := make([]rel.Expr, len(e.Args))
		for i, arg := range e.Args {
			args[i] = g.lift(at, arg)
		}
		return &rel.Call{Func: e.Func, Args: args, Type: e.Type}
	case *rel.Subquery:
		// A key that is a column keeps its ID, so the plan needs only checking.
		for _, c := range rel.Outer(e.Plan) {
			g.lift(at, c)
		}
		return &rel.Subquery{Kind: e.Kind, Plan: e.Plan, Test: g.lift(at, e.Test)}
	}
	return e
}
