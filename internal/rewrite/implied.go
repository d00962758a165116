package rewrite

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// maxFacts bounds what is remembered of a node.
const maxFacts = 100

// facts returns some equalities and restrictions that hold in all of a node's rows.
func (p pusher) facts(n rel.Node) []rel.Expr {
	facts, ok := p[n]
	if ok {
		return facts
	}
	switch n := n.(type) {
	case *rel.Filter:
		facts = slices.Concat(those(rel.Conjuncts(n.Cond), isFact), p.facts(n.Input))
	case *rel.Sort, *rel.Limit, *rel.Window:
		facts = p.facts(n.Inputs()[0])
	case *rel.Aggregate:
		facts = those(p.facts(n.Input), rel.SetOf(n.Keys).Covers)
	case *rel.Project:
		renamed, passed := map[rel.ColumnID]rel.Expr{}, rel.ColumnSet{}
		for i, e := range n.Exprs {
			if c, ok := e.(rel.Column); ok {
				renamed[c.ID], passed[c.ID] = n.Output[i], true
			}
		}
		facts = substituteAll(those(p.facts(n.Input), passed.Covers), renamed)
	case *rel.Join:
		if n.Kind == rel.Inner {
			facts = slices.Concat(those(rel.Conjuncts(n.On), isFact), p.facts(n.Left), p.facts(n.Right))
		} else if n.Kind != rel.Full {
			facts = p.facts(n.Left)
		}
	}
	p[n] = facts[:min(len(facts), maxFacts)]
	return p[n]
}

func isFact(e rel.Expr) bool {
	_, _, equality := equated(e)
	_, _, restricts := restriction(e)
	return equality || restricts
}

// implications returns new terms, each of one side of a join, that follow from
// its terms and from what is known of its inputs.
func implications(terms, known []rel.Expr, left, right rel.ColumnSet) []rel.Expr {
	all := slices.Concat(terms, known)
	var equal classes
	for _, e := range all {
		if a, b, ok := equated(e); ok {
			equal.unite(a, b)
		}
	}
	var implied []rel.Expr
	for _, e := range all {
		column, call, ok := restriction(e)
		if !ok {
			continue
		}
		for _, other := range equal.of(column) {
			if left[other.ID] != left[column.ID] {
				implied = append(implied, test(call.Func, append([]rel.Expr{other}, call.Args[1:]...)...))
			}
		}
	}
	implied = slices.Concat(implied, weakenings(terms, left), weakenings(terms, right))
	if len(implied) == 0 {
		return nil
	}
	return those(implied, setOfTerms(all).add)
}

// weakenings returns what each OR that reads more than one side says of that side
// alone: (a1 AND b1) OR (a2 AND b2) gives a1 OR a2.
func weakenings(terms []rel.Expr, side rel.ColumnSet) []rel.Expr {
	var weaken func(e rel.Expr) rel.Expr
	weaken = func(e rel.Expr) rel.Expr {
		if side.Covers(e) && isSafe(e) {
			return e
		}
		if call, ok := e.(*rel.Call); ok && (call.Func == rel.And || call.Func == rel.Or) {
			return connect(call.Func, gather(call.Args, func(arg rel.Expr) []rel.Expr { return []rel.Expr{weaken(arg)} }))
		}
		return truth(true)
	}
	return gather(terms, func(e rel.Expr) []rel.Expr {
		if argsOf(e, rel.Or) == nil || side.Covers(e) {
			return nil
		}
		return []rel.Expr{weaken(e)}
	})
}

// classes sorts columns into sets whose members are equal, in the order met.
type classes struct {
	members [][]rel.Column // some are empty, having joined another
	index   map[rel.ColumnID]int
}

func (c *classes) unite(a, b rel.Column) {
	i, j := c.place(a), c.place(b)
	if i == j {
		return
	}
	i, j = min(i, j), max(i, j)
	for _, member := range c.members[j] {
		c.index[member.ID] = i
	}
	c.members[i], c.members[j] = append(c.members[i], c.members[j]...), nil
}

func (c *classes) place(column rel.Column) int {
	i, ok := c.index[column.ID]
	if !ok {
		if c.index == nil {
			c.index = map[rel.ColumnID]int{}
		}
		i = len(c.members)
		c.members, c.index[column.ID] = append(c.members, []rel.Column{column}), i
	}
	return i
}

// of returns the columns that equal one, itself among them.
func (c *classes) of(column rel.Column) []rel.Column {
	if i, ok := c.index[column.ID]; ok {
		return c.members[i]
	}
	return []rel.Column{column}
}
