package rewrite

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// raiseProjects merges projections, and moves them above joins, so that the joins
// on either side of one can be ordered together.
func raiseProjects(n rel.Node) rel.Node {
	switch n := rel.MapInputs(n, raiseProjects).(type) {
	case *rel.Project:
		return mergeProjects(n)
	case *rel.Filter:
		if p, ok := n.Input.(*rel.Project); ok && inlines(p, n.Cond) {
			cond := rel.Substitute(n.Cond, bindings(p.Output, p.Exprs))
			return rel.WithInputs(p, &rel.Filter{At: n.At, Input: p.Input, Cond: cond})
		}
		return n
	case *rel.Join:
		return raiseOverJoin(n)
	default:
		return n
	}
}

// mergeProjects makes one projection of two, unless that would repeat work.
func mergeProjects(n *rel.Project) *rel.Project {
	inner, ok := n.Input.(*rel.Project)
	if !ok || !inlines(inner, n.Exprs...) {
		return n
	}
	site := n.At
	if every(n.Exprs, isSafe) {
		site = inner.At // for its errors
	}
	exprs := substituteAll(n.Exprs, bindings(inner.Output, inner.Exprs))
	return &rel.Project{At: site, Input: inner.Input, Output: n.Output, Exprs: exprs}
}

// inlines reports whether expressions can take in what a projection computes: each
// value that they read is small and is read once.
func inlines(p *rel.Project, exprs ...rel.Expr) bool {
	uses := map[rel.ColumnID]int{}
	for _, e := range exprs {
		rel.WalkExpr(e, func(e rel.Expr) bool {
			if c, ok := e.(rel.Column); ok {
				uses[c.ID]++
			}
			return true
		})
	}
	for i, c := range p.Output {
		if size := calls(p.Exprs[i]); size > 0 && uses[c.ID] > 1 || size > maxInlined && uses[c.ID] > 0 {
			return false
		}
	}
	return true
}

func raiseOverJoin(n *rel.Join) rel.Node {
	var values map[rel.ColumnID]rel.Expr
	site := n.At
	raise := func(side rel.Node, padded bool) rel.Node {
		p, ok := side.(*rel.Project)
		if !ok || !inlines(p, n.On, n.Test) {
			return side
		}
		// Other projections are as well done early, where they may narrow the rows.
		if !every(p.Exprs, isColumn) && (padded || !isJoin(p.Input) && !slices.ContainsFunc(p.Exprs, isPartial)) {
			return side
		}
		own := bindings(p.Output, p.Exprs)
		if slices.ContainsFunc(substituteAll(rel.AsExprs(within(rel.Reads(n.On, n.Test), p)), own), isPartial) {
			return side // as a key, it could move from behind its guard
		}
		if !every(p.Exprs, isSafe) {
			site = p.At
		}
		values = merged(values, own)
		return p.Input
	}
	left, right := raise(n.Left, n.Kind == rel.Full), raise(n.Right, n.Kind != rel.Inner)
	if values == nil {
		return n
	}
	join := rel.MapExprs(rel.WithInputs(n, left, right), func(e rel.Expr) rel.Expr { return rel.Substitute(e, values) })
	columns := n.Columns()
	return &rel.Project{At: site, Input: join, Output: columns, Exprs: substituteAll(rel.AsExprs(columns), values)}
}

// isJoin reports whether a node is a join, perhaps under filters.
func isJoin(n rel.Node) bool {
	if filter, ok := n.(*rel.Filter); ok {
		return isJoin(filter.Input)
	}
	_, ok := n.(*rel.Join)
	return ok
}
