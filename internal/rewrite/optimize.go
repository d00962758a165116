// Package rewrite turns a relational plan into one that gives the same rows for
// less work, and estimates the sizes of plans. It does no I/O, and its results
// depend on nothing but the plan and its sources' statistics.
//
// Moving an expression changes the rows that it meets, and so whether it fails.
// One that can only overflow moves as it does in PostgreSQL. One that is
// undefined for some values, such as a division or a cast of text, stays behind
// the conditions and joins that were written before it, unless it is a join's key.
//
// It is an engine part, not offered to users: it may change in any release.
package rewrite

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// Optimize returns a plan that has no subquery, and the rows of root: in its
// order if it has one, under the same names and types. The root may use a
// subtree more than once.
func Optimize(root rel.Node) (rel.Node, error) {
	if err := checkSize(root); err != nil {
		return nil, err
	}
	n := rel.Copy(root)
	n, err := decorrelate(settle(keep(n, n.Columns())))
	if err != nil {
		return nil, err
	}
	n = trimOrder(settle(n), true)
	n = pruner{}.root(n)
	n = pushFilters(n)
	n = raiseProjects(pruner{}.root(n))
	n = orderJoins(n, &Estimator{})
	n = pruner{narrow: true}.root(trimOrder(n, true))
	return expand(finish(settle(n)))
}

// maxParts bounds the operators and the parts of expressions in a plan. Sharing
// lets a few lines describe more of them than any machine holds.
const maxParts = 1_000_000

func checkSize(root rel.Node) error {
	if (partCounts{}).node(root) > maxParts {
		return fmt.Errorf("%sthe query has over %d operators and terms, counting each use of a table; cache or write a part of it",
			place(root), maxParts)
	}
	return nil
}

// partCounts remembers the size of each node and call, up to just over maxParts.
type partCounts map[any]int

func (p partCounts) node(n rel.Node) int {
	if p[n] == 0 {
		count := 1
		for _, input := range n.Inputs() {
			count += p.node(input)
		}
		if scan, ok := n.(*rel.Scan); ok {
			if view, ok := scan.Source.(*rel.View); ok {
				count += p.node(view.Plan)
			}
		}
		p[n] = p.add(count, rel.Exprs(n)...)
	}
	return p[n]
}

func (p partCounts) add(count int, exprs ...rel.Expr) int {
	for _, e := range exprs {
		switch e := e.(type) {
		case *rel.Call:
			if p[e] == 0 {
				p[e] = p.add(1+len(e.Args)/4, e.Args...)
			}
			count += p[e]
		case *rel.Subquery:
			count += p.add(p.node(e.Plan), e.Test)
		}
		count = min(count, maxParts+1)
	}
	return min(count, maxParts+1)
}

// place starts a message about a node.
func place(n rel.Node) string {
	if n.Where() == "" {
		return ""
	}
	return n.Where() + ": "
}

// settle makes each reference to a column agree with the input that gives it, in
// name and in whether it may be NULL, since moving operators changes both.
func settle(n rel.Node) rel.Node {
	n, _ = settled(n)
	return n
}

func settled(n rel.Node) (rel.Node, map[rel.ColumnID]rel.Expr) {
	var given map[rel.ColumnID]rel.Expr
	n = rel.MapInputs(n, func(input rel.Node) rel.Node {
		input, columns := settled(input)
		if given == nil {
			given = columns
		} else {
			maps.Copy(given, columns)
		}
		return input
	})
	n = rel.MapExprs(n, func(e rel.Expr) rel.Expr { return rel.Substitute(e, given) })
	switch n := n.(type) {
	case *rel.Filter, *rel.Sort, *rel.Limit:
		return n, given
	case *rel.Project:
		n.Output = slices.Clone(n.Output)
		for i, e := range n.Exprs {
			n.Output[i].NotNull = neverNull(e)
		}
	}
	columns := n.Columns()
	return n, bindings(columns, rel.AsExprs(columns))
}

// finish drops the projections that do nothing, and tells scans of their filters.
func finish(n rel.Node) rel.Node {
	switch n := rel.MapInputs(n, finish).(type) {
	case *rel.Project:
		if columns := n.Input.Columns(); slices.Equal(columns, n.Output) && slices.EqualFunc(rel.AsExprs(columns), n.Exprs, rel.Same) {
			return n.Input
		}
		return n
	case *rel.Filter:
		if scan, ok := n.Input.(*rel.Scan); ok {
			hinted := *scan
			hinted.Hint = rel.Conjoin(those(rel.Conjuncts(n.Cond), isSafe)...)
			return rel.WithInputs(n, &hinted)
		}
		return n
	default:
		return n
	}
}
