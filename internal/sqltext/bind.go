package sqltext

import (
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/resolve"
)

// block is one level of a query while it is planned: a SELECT, or the condition
// of a join. Its expressions are bound to the columns of its FROM, with a new
// column standing for each aggregate and window function.
type block struct {
	*planner
	surroundings
	scope scope
	input rel.ColumnSet

	// noAggregates and noWindows name the clause or the call that is being bound,
	// if it may have none.
	noAggregates, noWindows string

	aggs         []rel.Agg
	namedWindows []*window
	windows      []*windowing
	uses         map[rel.ColumnID]*reference // the first of each input, where aggregates may be
}

// boundExpr is a column of a subquery, which its test compares.
type boundExpr struct {
	place
	expr rel.Expr
}

func (p *planner) newBlock(around surroundings) *block {
	return &block{planner: p, surroundings: around, uses: map[rel.ColumnID]*reference{}}
}

// forbid keeps aggregates and window functions out of a clause, until its
// result is called.
func (b *block) forbid(clause string) func() {
	aggregates, windows := b.noAggregates, b.noWindows
	b.noAggregates, b.noWindows = clause, clause
	return func() { b.noAggregates, b.noWindows = aggregates, windows }
}

// forbidWindows is forbid for a clause that may have aggregates.
func (b *block) forbidWindows(clause string) func() {
	windows := b.noWindows
	b.noWindows = clause
	return func() { b.noWindows = windows }
}

// exprIn binds an expression of a clause that sees one row at a time.
func (b *block) exprIn(clause string, e expr) rel.Expr {
	defer b.forbid(clause)()
	return b.expr(e)
}

func (b *block) condition(clause string, e expr) rel.Expr {
	return e.at().must(resolve.Condition(clause, b.exprIn(clause, e)))
}

func (b *block) exprs(list []expr) []rel.Expr {
	exprs := make([]rel.Expr, len(list))
	for i, e := range list {
		exprs[i] = b.expr(e)
	}
	return exprs
}

func (b *block) expr(e expr) rel.Expr {
	defer b.descend(e.at())()
	b.countTerms(e.at(), 1)
	switch e := e.(type) {
	case *literal:
		return resolve.Constant(e.value)
	case *boundExpr:
		return e.expr
	case *parameter:
		if e.number < 1 || e.number > len(b.Params) {
			e.failf("there is no parameter $%d: the query was given %d", e.number, len(b.Params))
		}
		b.lastParam = max(b.lastParam, e.number)
		return resolve.Constant(b.Params[e.number-1])
	case *reference:
		return b.column(e)
	case *cast:
		converted := e.must(resolve.Cast(b.expr(e.arg), e.to.Type))
		if e.to.longest > 0 {
			return e.must(resolve.Call("left", converted, rel.Const{Value: integerValue(e.to.longest)}))
		}
		return converted
	case *operation:
		return e.must(resolve.Call(e.name, b.exprs(e.args)...))
	case *aggregation:
		if e.over != nil {
			return b.windowFunction(e)
		}
		return b.aggregate(e)
	case *clock:
		return b.clock(e)
	}
	return b.subquery(e.(*subquery))
}

func (b *block) column(ref *reference) rel.Column {
	if ref.star {
		ref.failf("* is allowed only by itself in a SELECT list, and in count(*)")
	}
	v, owner := b.lookUp(ref)
	b.titles[ref] = v.name
	owner.noteUse(v.column, ref)
	return v.column
}

func (b *block) noteUse(c rel.Column, ref *reference) {
	if b.noAggregates == "" && b.uses[c.ID] == nil {
		b.uses[c.ID] = ref
	}
}

func (p *planner) clock(c *clock) rel.Expr {
	if p.Now == nil {
		c.failf("%s is not supported here; pass the time as a parameter", c.title)
	}
	if p.now == nil {
		now, err := p.Now()
		c.check(err)
		p.now = &now
	}
	now := rel.Const{Value: rel.Value{Type: rel.TimestampTZ.Type(), Int: p.now.UnixMicro()}}
	return c.must(resolve.Cast(now, c.kind.Type()))
}

func (b *block) subquery(s *subquery) rel.Expr {
	sub := &rel.Subquery{Kind: s.kind, Plan: b.query(s.query, surroundings{b, b.with}).plan}
	columns := sub.Plan.Columns()
	switch s.kind {
	case rel.Scalar:
		if len(columns) != 1 {
			s.failf("a subquery that is used as a value must have one column, not %d", len(columns))
		}
		b.titles[s] = columns[0].Name
	case rel.AnyRow:
		right := make([]expr, len(columns))
		for i, c := range columns {
			right[i] = &boundExpr{s.place, c}
		}
		test := compareRows(s.place, s.operator, s.left, right)
		if s.negated {
			test = operate(s.place, "not", test)
		}
		sub.Test = s.must(resolve.Condition("ANY or ALL", b.expr(test)))
	}
	return sub
}

// title returns PostgreSQL's name for the column of an expression that has been
// bound. A name that is not firm gives way to that of a cast or a CASE around it.
func (p *planner) title(e expr) (title string, firm bool) {
	switch e := e.(type) {
	case *reference:
		return p.titles[e], true
	case *aggregation:
		return e.name, true
	case *clock:
		return e.title, true
	case *subquery:
		if e.kind == rel.Exists {
			return "exists", true
		}
		if e.kind == rel.Scalar {
			return p.titles[e], true
		}
	case *cast:
		if title, firm := p.title(e.arg); firm {
			return title, true
		}
		return e.to.title, false
	case *operation:
		if e.title != "" {
			return e.title, true
		}
		if e.name == "case" {
			if title, firm := p.title(e.args[len(e.args)-1]); firm && len(e.args)%2 == 1 {
				return title, true
			}
			return "case", false
		}
	}
	return "?column?", false
}
