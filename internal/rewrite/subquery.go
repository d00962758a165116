package rewrite

import (
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// decorrelate simplifies every expression, and turns each subquery into a join.
//
// From here on a node may give more columns than it did, in any order. So the
// root and the inputs of set operations, where places matter, are projections.
func decorrelate(n rel.Node) (rel.Node, error) {
	var d decorrelator
	n = d.node(n)
	return n, d.err
}

type decorrelator struct{ err error } // the first refusal

func (d *decorrelator) refuse(n rel.Node, what string) {
	if d.err == nil {
		d.err = fmt.Errorf("%s%s is not supported; write it as a join", place(n), what)
	}
}

func hasSubquery(e rel.Expr) bool {
	return contains(e, func(e rel.Expr) bool {
		_, ok := e.(*rel.Subquery)
		return ok
	})
}

func (d *decorrelator) node(n rel.Node) rel.Node {
	if _, ok := n.(*rel.SetOp); ok {
		n = rel.MapInputs(n, func(input rel.Node) rel.Node { return keep(input, input.Columns()) })
	}
	n = rel.MapExprs(rel.MapInputs(n, d.node), simplify)
	if d.err != nil || !slices.ContainsFunc(rel.Exprs(n), hasSubquery) {
		return n
	}
	if join, ok := n.(*rel.Join); ok {
		return d.join(join)
	}

	// A join loses the order of its input, which a filter or a projection must keep.
	input, order := exposeOrder(n.Inputs()[0])
	ordered := func(input rel.Node) rel.Node {
		if order == nil {
			return input
		}
		return &rel.Sort{At: at(n), Input: input, Keys: order}
	}
	if filter, ok := n.(*rel.Filter); ok {
		return ordered(d.filter(filter.At, input, filter.Cond))
	}
	h := d.host(at(n), input)
	n = rel.MapExprs(n, func(e rel.Expr) rel.Expr { return h.expr(e, nil) })
	return rel.WithInputs(n, ordered(h.node))
}

func (d *decorrelator) filter(site rel.At, input rel.Node, cond rel.Expr) rel.Node {
	first, later := sift(rel.Conjuncts(cond), func(e rel.Expr) bool { return !hasSubquery(e) && !isPartial(e) })
	h := d.host(site, where(site, input, first))
	for _, term := range later {
		kind, inner := rel.Semi, term
		if negated := argsOf(term, rel.Not); negated != nil {
			kind, inner = rel.Anti, negated[0]
		}
		if sub, ok := inner.(*rel.Subquery); ok && sub.Kind != rel.Scalar {
			term = h.mark(sub, kind)
		} else {
			term = h.expr(term, nil)
		}
		h.node = where(site, h.node, rel.Conjuncts(term))
	}
	return h.node
}

func (d *decorrelator) join(n *rel.Join) rel.Node {
	if n.Kind == rel.Inner {
		return d.filter(n.At, &rel.Join{At: n.At, Left: n.Left, Right: n.Right}, n.On)
	}
	left, right := d.host(n.At, n.Left), d.host(n.At, n.Right)
	replace := func(e rel.Expr) rel.Expr {
		switch _, ok := e.(*rel.Subquery); {
		case !ok:
			return e
		case !left.columns.Touches(e):
			return right.expr(e, nil)
		case right.columns.Touches(e):
			d.refuse(n, "a subquery that reads both sides of a "+n.Kind.String()+" join, in its condition,")
		}
		return left.expr(e, nil)
	}
	join := rel.MapExprs(n, func(e rel.Expr) rel.Expr { return rel.MapExpr(e, replace) })
	return rel.WithInputs(join, left.node, right.node)
}

// host is the input of an operator that has subqueries, which are joined to it
// one by one.
type host struct {
	*decorrelator
	site    rel.At
	node    rel.Node
	columns rel.ColumnSet // the node's, which are the outer columns of a subquery
}

func (d *decorrelator) host(site rel.At, n rel.Node) *host {
	return &host{d, site, n, rel.SetOf(n.Columns())}
}

func (h *host) attach(join *rel.Join) {
	join.At, join.Left = h.site, h.node
	h.node = join
	switch join.Kind {
	case rel.Semi, rel.Anti:
	case rel.Mark:
		h.columns.Add(join.Mark)
	default:
		h.columns.Add(join.Right.Columns()...)
	}
}

// expr replaces the subqueries in e, whose value is needed only where all the
// guards are true.
func (h *host) expr(e rel.Expr, guards []rel.Expr) rel.Expr {
	switch e := e.(type) {
	case *rel.Subquery:
		if e.Kind == rel.Scalar {
			return h.scalar(e, guards)
		}
		return h.mark(e, rel.Mark)
	case *rel.Call:
		args := slices.Clone(e.Args)
		for i, arg := range args {
			if hasSubquery(arg) {
				args[i] = h.expr(arg, slices.Concat(guards, reached(e.Func, args[:i], len(args))))
			}
		}
		return &rel.Call{Func: e.Func, Args: args, Type: e.Type}
	}
	return e
}

// reached returns the conditions under which a call goes on to its next argument.
func reached(f rel.Func, before []rel.Expr, count int) []rel.Expr {
	var guards []rel.Expr
	for i, arg := range before {
		switch {
		case f == rel.Coalesce:
			guards = append(guards, test(rel.IsNull, arg))
		case f == rel.And:
			guards = append(guards, test(rel.Coalesce, arg, truth(true)))
		case f == rel.Case && i%2 == 0 && i == len(before)-1 && i < count-1:
			guards = append(guards, arg)
		case f == rel.Or, f == rel.Case && i%2 == 0:
			guards = append(guards, test(rel.Not, test(rel.Coalesce, arg, truth(false))))
		}
	}
	return guards
}

// scalar joins a subquery of one value, and returns that.
func (h *host) scalar(sub *rel.Subquery, guards []rel.Expr) rel.Expr {
	column := sub.Plan.Columns()[0]
	l := h.lift(h.decorrelator.node(sub.Plan))
	value := rel.Substitute(column, l.values)
	if isOneRow(l.node) {
		return when(rel.Conjoin(l.terms...), value, null(column.Type))
	}
	join := &rel.Join{Kind: rel.Single, Right: l.node, On: rel.Conjoin(l.terms...)}
	switch {
	case join.On == nil && hasOneRow(l.node):
		join.Kind = rel.Inner
	case matchesOnce(join):
		join.Kind = rel.Left
	default:
		join.On = rel.Conjoin(slices.Concat(guards, l.terms)...)
	}
	if join.Kind != rel.Inner && (!isColumn(value) || !rel.SetOf(l.node.Columns()).Covers(value)) {
		marked := keep(l.node, l.node.Columns())
		value = when(compute(marked, "found", truth(true)), value, null(column.Type))
		join.Right = marked
	}
	h.attach(join)
	return value
}

// mark joins a subquery of EXISTS, IN or ANY. For a Mark join it returns the
// subquery's value, and for the others what is left to filter by, or nil.
func (h *host) mark(sub *rel.Subquery, kind rel.JoinKind) rel.Expr {
	plan, check := sub.Plan, h.expr(sub.Test, nil)
	if sub.Kind == rel.Exists {
		plan = anyRowOf(plan)
	}
	l := h.lift(h.decorrelator.node(plan))
	on, check := rel.Conjoin(l.terms...), rel.Substitute(check, l.values)
	if isOneRow(l.node) {
		if check == nil {
			check = truth(true)
		}
		if kind == rel.Anti {
			return test(rel.Not, when(on, check, truth(false)))
		}
		return when(on, check, truth(false))
	}
	join := &rel.Join{Kind: kind, Right: l.node, On: on, Test: check}
	if on == nil && check == nil {
		join.Right = &rel.Limit{At: h.site, Input: l.node, Count: 1}
	}
	if kind != rel.Mark {
		h.attach(join)
		return nil
	}
	join.Mark = newColumn("mark", rel.Bool.Type())
	h.attach(join)
	return join.Mark
}

// anyRowOf strips a plan of what cannot change whether it has a row.
func anyRowOf(n rel.Node) rel.Node {
	switch n := n.(type) {
	case *rel.Project, *rel.Sort:
		return anyRowOf(n.Inputs()[0])
	case *rel.Limit:
		if n.Offset == 0 && n.Count != 0 {
			return anyRowOf(n.Input)
		}
	}
	return n
}

// hasOneRow reports whether a plan is sure to give exactly one row.
func hasOneRow(n rel.Node) bool {
	switch n := n.(type) {
	case *rel.Project:
		return hasOneRow(n.Input)
	case *rel.Aggregate:
		return len(n.Keys) == 0
	case *rel.Values:
		return len(n.Rows) == 1
	}
	return false
}

// matchesOnce reports whether no left row can have two matches.
func matchesOnce(join *rel.Join) bool {
	right, fixed := rel.SetOf(join.Right.Columns()), rel.ColumnSet{}
	for _, term := range rel.Conjuncts(join.On) {
		args := slices.Concat(argsOf(term, rel.Equal), argsOf(term, rel.NotDistinct))
		for i, arg := range args {
			if c, ok := arg.(rel.Column); ok && !right.Touches(args[1-i]) {
				fixed.Add(c)
			}
		}
	}
	for n := join.Right; ; n = n.Inputs()[0] {
		switch n := n.(type) {
		case *rel.Project, *rel.Filter, *rel.Sort:
		case *rel.Limit:
			return n.Count == 0 || n.Count == 1
		case *rel.Aggregate:
			return every(n.Keys, func(key rel.Column) bool { return fixed[key.ID] })
		default:
			return hasOneRow(n)
		}
	}
}
