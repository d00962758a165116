package rewrite

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// grouped is a lifted plan in which each outer row matches the rows that have one
// value of the keys. So an operator can run on all groups at once.
type grouped struct {
	lifted
	keys  []rel.Column
	outer map[rel.ColumnID]rel.Expr // the keys that stand for outer columns
}

// over returns a node like n that reads the groups.
func (g grouped) over(n rel.Node) rel.Node {
	return rel.MapExprs(rel.WithInputs(n, g.node), func(e rel.Expr) rel.Expr { return rel.Substitute(e, g.outer) })
}

// group makes a lifted plan give some of its columns itself, in groups, for an
// operator n that also evaluates reads.
func (h *host) group(n rel.Node, l lifted, columns []rel.Column, reads ...rel.Expr) grouped {
	columns = those(columns, func(c rel.Column) bool { return !h.columns[c.ID] })
	inner := rel.SetOf(l.node.Columns())
	local, terms := sift(l.terms, func(term rel.Expr) bool { return !h.columns.Touches(term) })
	needed := slices.Concat(reads, substituteAll(rel.AsExprs(columns), l.values))
	byEquality := !slices.ContainsFunc(needed, h.columns.Touches) &&
		every(terms, func(term rel.Expr) bool { return !inner.Touches(term) || h.innerOperand(term, inner) >= 0 })

	// What may fail should not meet the groups that no outer row asks for.
	if byEquality && slices.ContainsFunc(slices.Concat(needed, local), isPartial) {
		_, obstacle := h.domain(terms)
		byEquality = obstacle != "" || len(terms) == 0
	}
	if !byEquality {
		g := h.bind(n, l, columns, reads)
		p := g.project(slices.Concat(columns, g.keys))
		g.node, g.values = p, nil
		return g
	}

	l.node = where(at(n), l.node, local)
	p := l.project(columns)
	g := grouped{lifted: lifted{node: p}}
	for _, term := range terms {
		if inner.Touches(term) {
			call, i := term.(*rel.Call), h.innerOperand(term, inner)
			name := "key"
			if c, ok := call.Args[i].(rel.Column); ok {
				name = c.Name
			}
			key := compute(p, name, call.Args[i])
			g.keys, term = append(g.keys, key), test(call.Func, call.Args[1-i], key)
		}
		g.terms = append(g.terms, term)
	}
	return g
}

// innerOperand returns which operand of an equality between inner and outer
// columns is the inner, or -1 for any other term.
func (h *host) innerOperand(term rel.Expr, inner rel.ColumnSet) int {
	args := slices.Concat(argsOf(term, rel.Equal), argsOf(term, rel.NotDistinct))
	for i, arg := range args {
		if !h.columns.Touches(arg) && !inner.Touches(args[1-i]) {
			return i
		}
	}
	return -1
}

func (h *host) outerColumns(exprs []rel.Expr) []rel.Column {
	return those(rel.Reads(exprs...), func(c rel.Column) bool { return h.columns[c.ID] })
}

// bind joins a lifted plan to the distinct values of the outer columns that its
// terms, some of its columns (all, if nil) and other expressions read. Those
// values are then the keys. It serves any correlation, at the price of reading
// the outer query's tables again.
func (h *host) bind(n rel.Node, l lifted, columns []rel.Column, reads []rel.Expr) grouped {
	if columns == nil {
		columns = n.Inputs()[0].Columns()
	}
	values := substituteAll(rel.AsExprs(columns), l.values)
	reads = slices.Concat(reads, l.terms, values)
	domain, obstacle := h.domain(reads)
	if obstacle != "" {
		h.refuse(n, "a subquery that is correlated other than by equality "+obstacle)
	}
	outer := h.outerColumns(reads)
	g := grouped{keys: domain.Keys, outer: bindings(outer, rel.AsExprs(domain.Keys))}
	g.node = where(at(n), &rel.Join{At: at(n), Left: l.node, Right: domain}, substituteAll(l.terms, g.outer))
	g.values = bindings(columns, substituteAll(values, g.outer))
	for i, c := range outer {
		g.terms = append(g.terms, test(rel.NotDistinct, c, domain.Keys[i]))
	}
	return g
}

// domain returns the distinct values of the outer columns that expressions read,
// and perhaps more. If they cannot stand for those columns, it says why.
func (h *host) domain(reads []rel.Expr) (domain *rel.Aggregate, obstacle string) {
	outer := h.outerColumns(reads)
	source := origin(h.node, outer)
	if !repeatable(source) {
		obstacle = "with the result of a limit, a window or a sum of floats"
	}
	for _, c := range outer {
		if slices.ContainsFunc(reads, func(e rel.Expr) bool { return tellsEqualsApart(e, c) }) {
			obstacle = "and computes with the outer " + c.Type.String() + " column " + c.Name
		}
	}
	if (partCounts{}).node(source) > maxParts/100 { // each subquery may double it
		source, obstacle = &rel.Values{Output: outer}, "in a query of this size"
	}
	copied := rel.Copy(keep(source, outer))
	return &rel.Aggregate{At: h.site, Input: copied, Keys: copied.Columns()}, obstacle
}

// tellsEqualsApart reports whether e may differ for two values of a column that
// are equal, as 1.0 and 1.00 are, or 0 and -0, or a month and 30 days.
func tellsEqualsApart(e rel.Expr, c rel.Column) bool {
	if t := c.Type; !t.Kind.Float() && t.Kind != rel.Interval && (t.Kind != rel.Decimal || t.Scale != rel.FreeScale) {
		return false
	}
	reads := rel.ColumnSet{c.ID: true}.Touches
	return reads(e) && e.ResultType().Kind != rel.Bool || contains(e, func(e rel.Expr) bool {
		kind := e.ResultType().Kind
		return (kind.Textual() || kind.Instant()) && reads(e)
	})
}

// origin returns a plan that gives every combination of some columns that n does,
// and perhaps others, from as little of n as it can.
func origin(n rel.Node, columns []rel.Column) rel.Node {
	gives := func(input rel.Node) bool { return every(rel.AsExprs(columns), rel.SetOf(input.Columns()).Covers) }
	switch n := n.(type) {
	case *rel.Filter:
		input := origin(n.Input, columns)
		given := rel.SetOf(input.Columns())
		return where(n.At, input, those(rel.Conjuncts(n.Cond), func(e rel.Expr) bool { return given.Covers(e) && isSafe(e) }))
	case *rel.Project:
		exprs := substituteAll(rel.AsExprs(columns), bindings(n.Output, n.Exprs))
		if every(exprs, isSafe) {
			return &rel.Project{At: n.At, Input: origin(n.Input, within(rel.Reads(exprs...), n.Input)), Output: columns, Exprs: exprs}
		}
	case *rel.Sort, *rel.Limit, *rel.Window:
		if input := n.Inputs()[0]; gives(input) {
			return origin(input, columns)
		}
	case *rel.Join:
		if n.Kind != rel.Full && gives(n.Left) {
			return origin(n.Left, columns)
		}
		if n.Kind == rel.Inner && gives(n.Right) {
			return origin(n.Right, columns)
		}
	}
	return n
}

// within returns those of some columns that a node gives.
func within(columns []rel.Column, n rel.Node) []rel.Column {
	given := rel.SetOf(n.Columns())
	return those(columns, func(c rel.Column) bool { return given[c.ID] })
}

// repeatable reports whether a plan gives the same rows however it is run.
func repeatable(n rel.Node) bool {
	sure := true
	rel.Walk(n, func(n rel.Node) bool {
		switch n := n.(type) {
		case *rel.Limit, *rel.Window:
			sure = false
		case *rel.Aggregate:
			sure = sure && every(n.Aggs, func(a rel.Agg) bool {
				return !a.Output.Type.Kind.Float() || a.Func == rel.Min || a.Func == rel.Max
			})
		}
		return sure
	})
	return sure
}
