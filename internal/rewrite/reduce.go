package rewrite

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// groupCost is that of aggregating a row and joining its group, against probing.
const groupCost = 4

// reduceAggregates returns the members' plans. Where one is an aggregate whose key
// is joined to few values of another member, it takes in only the rows of those.
func (r *region) reduceAggregates() []rel.Node {
	// A row of the result has one value in all the columns of a class.
	var equal classes
	for _, class := range r.equal.members {
		for _, c := range class {
			equal.unite(class[0], c)
		}
	}
	for _, m := range r.members {
		if m.join != nil && m.join.Kind == rel.Semi {
			for _, term := range rel.Conjuncts(m.join.On) {
				if a, b, ok := equated(term); ok {
					equal.unite(a, b)
				}
			}
		}
	}

	// Two members may not each be reduced by the other's reduction, so all read the old.
	nodes := make([]rel.Node, len(r.members))
	for i, m := range r.members {
		partners := equal.of
		if m.join != nil {
			partners = func(c rel.Column) []rel.Column { return partnersIn(m.join.On, c, &equal) }
		}
		nodes[i] = r.reduce(m.node, func(c rel.Column) []rel.Column {
			return those(partners(c), func(c rel.Column) bool { return r.owner[c.ID] != i && r.sourceOf(c) != nil })
		})
	}
	return nodes
}

// partnersIn returns the columns that a condition makes equal to c.
func partnersIn(cond rel.Expr, c rel.Column, equal *classes) []rel.Column {
	return gather(rel.Conjuncts(cond), func(term rel.Expr) []rel.Column {
		switch a, b, ok := equated(term); {
		case ok && a.ID == c.ID:
			return equal.of(b)
		case ok && b.ID == c.ID:
			return equal.of(a)
		}
		return nil
	})
}

// sourceOf returns the member that gives a column, if it is a filtered table. Others
// would cost too much to run twice, or might give other rows.
func (r *region) sourceOf(c rel.Column) rel.Node {
	i, ok := r.owner[c.ID]
	if !ok {
		return nil
	}
	m := r.members[i]
	if m.join != nil && m.join.Kind != rel.Semi || scanUnder(m.node) == nil {
		return nil
	}
	return m.node
}

func scanUnder(n rel.Node) *rel.Scan {
	switch n := n.(type) {
	case *rel.Filter, *rel.Project:
		return scanUnder(n.Inputs()[0])
	case *rel.Scan:
		if _, isView := n.Source.(*rel.View); !isView {
			return n
		}
	}
	return nil
}

// reduce looks for an aggregate at the top of a member. A row of the member is of
// use only if each of its columns has a value that the column's partners have.
func (r *region) reduce(n rel.Node, partners func(rel.Column) []rel.Column) rel.Node {
	switch n := n.(type) {
	case *rel.Filter:
		return rel.WithInputs(n, r.reduce(n.Input, partners))
	case *rel.Project:
		return rel.WithInputs(n, r.reduce(n.Input, func(c rel.Column) []rel.Column {
			if i := slices.IndexFunc(n.Exprs, func(e rel.Expr) bool { return rel.Same(c, e) }); i >= 0 {
				return partners(n.Output[i])
			}
			return nil
		}))
	case *rel.Aggregate:
		best, rows := n.Input, r.profile(n.Input).rows
		least := groupCost * rows
		for _, key := range n.Keys {
			for _, partner := range partners(key) {
				source := r.sourceOf(partner)
				if databaseOf(n) != "" && databaseOf(n) != databaseOf(source) {
					continue // the aggregate would have to leave its database
				}
				values := rel.Copy(keep(source, []rel.Column{partner}))
				semi := &rel.Join{At: n.At, Kind: rel.Semi, Left: n.Input, Right: values, On: test(rel.Equal, key, values.Columns()[0])}
				cost := r.profile(scanUnder(source)).rows + buildCost*r.profile(source).rows + rows + groupCost*r.profile(semi).rows
				if cheaper(cost, least) {
					best, least = semi, cost
				}
			}
		}
		if best != n.Input {
			return rel.WithInputs(n, raiseProjects(best))
		}
	}
	return n
}
