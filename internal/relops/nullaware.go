package relops

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// nullAware lowers a mark or anti join whose test is equalities, as those of IN
// and NOT IN are. Testing every pair would be quadratic. Instead one hash join
// finds the rows whose test is true, and others those for which it can be NULL.
func (l *lowering) nullAware(n *rel.Join, tests []rel.JoinKey, need []rel.Column) flow {
	var leftNulls, rightNulls []rel.Expr
	for _, test := range tests {
		if !test.NullsMatch {
			leftNulls, rightNulls = append(leftNulls, boolean(rel.IsNull, test.Left)), append(rightNulls, boolean(rel.IsNull, test.Right))
		}
	}
	if len(leftNulls) == 0 {
		return l.join(&rel.Join{At: n.At, Kind: n.Kind, Left: n.Left, Right: n.Right, On: n.Matching(), Mark: n.Mark}, need)
	}
	l.lowered[n.Right] = l.lower(n.Right, rel.Reads(n.On, n.Test)).stored()
	defer delete(l.lowered, n.Right)

	plan := n.Left
	mark := func(right rel.Node, on rel.Expr) rel.Expr {
		join := &rel.Join{At: n.At, Kind: rel.Mark, Left: plan, Right: right, On: on, Mark: newColumn("found", rel.Bool.Type())}
		plan = join
		return join.Mark
	}
	found, leftNull, rightNull := mark(n.Right, n.Matching()), either(leftNulls...), either(rightNulls...)
	var unsure rel.Expr
	if keys, rest := rel.SplitJoin(n.On, n.Left.Columns(), n.Right.Columns()); rest == nil && len(tests) == 1 {
		// It is enough to know, for each key, whether there is a NULL and whether a value.
		var p projection
		on := either(leftNull, p.column(rightNull))
		for _, key := range keys {
			f := rel.Equal
			if key.NullsMatch {
				f = rel.NotDistinct
			}
			on = both(boolean(f, key.Left, p.column(key.Right)), on)
		}
		unsure = mark(&rel.Aggregate{At: n.At, Keys: p.columns, Input: p.over(n.At, n.Right)}, on)
	} else {
		// Only rows with a NULL meet all the other side's. A left row's being one
		// is made a key, so that the others meet none.
		on, p := both(n.On, boolean(rel.IsNull, n.Test)), passing(among(n.Right.Columns(), rel.Reads(n.On, n.Test)))
		hasNull := boolean(rel.Equal, leftNull, p.column(constant(true)))
		unsure = either(mark(&rel.Filter{At: n.At, Input: n.Right, Cond: rightNull}, on), mark(p.over(n.At, n.Right), both(hasNull, on)))
	}

	if n.Kind == rel.Anti {
		return l.lower(&rel.Filter{At: n.At, Input: plan, Cond: boolean(rel.Not, either(found, unsure))}, need)
	}
	p := passing(among(n.Left.Columns(), need))
	p.columns = append(p.columns, n.Mark)
	p.exprs = append(p.exprs, either(found, boolean(rel.And, unsure, null(rel.Bool.Type()))))
	return l.lower(p.over(n.At, plan), need)
}

func either(terms ...rel.Expr) rel.Expr {
	if len(terms) == 1 {
		return terms[0]
	}
	return boolean(rel.Or, terms...)
}

func (p *projection) over(at rel.At, input rel.Node) rel.Node {
	return &rel.Project{At: at, Input: input, Output: slices.Clone(p.columns), Exprs: slices.Clone(p.exprs)}
}
