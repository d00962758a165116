package sqltext

import (
	"slices"
	"strings"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/eval"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/resolve"
)

// planner holds what is common to all parts of a query.
type planner struct {
	Query
	tables    map[string]rel.Node // the catalog's answers
	titles    map[expr]string     // the names of the columns that references and subqueries found
	now       *time.Time
	lastParam int

	depth, relations, terms int
}

// surroundings is what a query sees besides its own FROM.
type surroundings struct {
	outer *block
	with  *withQuery // the innermost
}

// withQuery is a query of a WITH. It is planned anew for each use.
type withQuery struct {
	*definition
	around surroundings
	used   bool
}

// result is a planned query.
type result struct {
	plan rel.Node
	// untyped has, for a column that is just a quoted literal or a NULL, that
	// constant. The column is text, unless a set operation gives it a type.
	untyped map[int]rel.Expr
}

func (p *planner) descend(at place) func() {
	p.depth++
	checkDepth(at, p.depth)
	return func() { p.depth-- }
}

func (p *planner) countTerms(at place, n int) {
	if p.terms += n; p.terms > maxTerms {
		at.failf("the query has more than %d terms when written out in full", maxTerms)
	}
}

func (p *planner) countRelation(at place) {
	if p.relations++; p.relations > maxRelations {
		at.failf("the query has more than %d tables and subqueries, counting each use of a WITH query", maxRelations)
	}
}

func (p *planner) query(q *query, around surroundings) result {
	defer p.descend(q.place)()
	var defined []*withQuery
	for _, d := range q.with {
		around.with = &withQuery{definition: d, around: around}
		defined = append(defined, around.with)
	}
	b := p.newBlock(around)
	var r result
	switch body := q.body.(type) {
	case *selection:
		r = b.selection(body, q.order)
	case *valuesList:
		r = b.sorted(b.values(body), q)
	case *setOperation:
		r = b.sorted(p.setOperation(body, around), q)
	}
	if q.limit != nil || q.offset != nil {
		limit := &rel.Limit{At: q.site(), Input: r.plan, Count: rel.NoLimit}
		if n, ok := p.count("OFFSET", q.offset, around); ok {
			limit.At, limit.Offset = q.offset.at().site(), n
		}
		if n, ok := p.count("LIMIT", q.limit, around); ok {
			limit.At, limit.Count = q.limit.at().site(), n
		}
		if limit.Offset > 0 || limit.Count != rel.NoLimit {
			r.plan = limit
		}
	}
	for _, w := range slices.Backward(defined) {
		if !w.used {
			p.use(w) // for its mistakes
		}
	}
	return r
}

func (p *planner) use(w *withQuery) (rel.Node, []visible) {
	w.used = true
	plan := p.query(w.query, w.around).plan
	return plan, aliased(visibleOf(plan.Columns()), &w.alias).columns
}

// count evaluates a number of rows, unless it is absent or NULL.
func (p *planner) count(clause string, written expr, around surroundings) (int64, bool) {
	if written == nil {
		return 0, false
	}
	at := written.at()
	e := p.newBlock(around).exprIn(clause, written)
	if k := e.ResultType().Kind; k != rel.Unknown && !k.Number() {
		at.failf("the argument of %s must be a number, not %s", clause, k)
	}
	v, ok := constant(at, at.must(resolve.Cast(e, rel.Int64.Type())))
	if !ok {
		at.refuse(clause + " with a column or a subquery")
	}
	if v.Int < 0 {
		at.failf("%s must not be negative", clause)
	}
	return v.Int, !v.Null
}

// constant evaluates an expression, if it has no column and no subquery.
func constant(at place, e rel.Expr) (rel.Value, bool) {
	if c, ok := e.(rel.Const); ok {
		return c.Value, true
	}
	fixed := true
	rel.WalkExpr(e, func(e rel.Expr) bool {
		switch e.(type) {
		case rel.Column, *rel.Subquery:
			fixed = false
		}
		return fixed
	})
	if !fixed {
		return rel.Value{}, false
	}
	v, err := eval.Constant(e)
	at.check(err)
	return v, true
}

func (p *planner) setOperation(op *setOperation, around surroundings) result {
	keyword := strings.ToUpper(op.kind.String())
	left, right := p.query(op.left, around), p.query(op.right, around)
	lefts, rights := left.exprs(), right.exprs()
	if len(lefts) != len(rights) {
		op.failf("the queries of %s have %d and %d columns", keyword, len(lefts), len(rights))
	}
	output := make([]rel.Column, len(lefts))
	for i, c := range left.plan.Columns() {
		pair, err := resolve.Common(keyword, lefts[i], rights[i])
		if err != nil {
			op.failf("column %q: %w", c.Name, err)
		}
		lefts[i], rights[i] = pair[0], pair[1]
		output[i] = rel.NewColumn(rel.Field{Name: c.Name, Type: pair[0].ResultType()})
	}
	return result{plan: &rel.SetOp{
		At: op.site(), Kind: op.kind, All: op.all, Output: output,
		Left: converted(op.place, left.plan, lefts), Right: converted(op.place, right.plan, rights),
	}}
}

// exprs returns the result's columns, with the untyped ones as constants.
func (r result) exprs() []rel.Expr {
	exprs := rel.AsExprs(r.plan.Columns())
	for i, e := range r.untyped {
		exprs[i] = e
	}
	return exprs
}

// converted puts an expression in the place of each of a plan's columns.
func converted(at place, plan rel.Node, exprs []rel.Expr) rel.Node {
	columns := plan.Columns()
	if slices.EqualFunc(rel.AsExprs(columns), exprs, rel.Same) {
		return plan
	}
	project := &rel.Project{At: at.site(), Input: plan, Exprs: exprs}
	for i, e := range exprs {
		project.Output = append(project.Output, columnFor(columns[i].Name, e))
	}
	return project
}

// columnFor returns a new column to hold an expression.
func columnFor(name string, e rel.Expr) rel.Column {
	source, _ := e.(rel.Column)
	return rel.NewColumn(rel.Field{Name: name, Type: e.ResultType(), NotNull: source.NotNull})
}

// oneRow is the input of a query without FROM.
func oneRow(at place) rel.Node { return &rel.Values{At: at.site(), Rows: [][]rel.Value{{}}} }

// extension adds computed columns to a plan, for an operator that takes only columns.
type extension struct {
	columns []rel.Column
	exprs   []rel.Expr
}

// column returns the column that holds an expression. One that is not among
// the input's, being of a query around, is computed too.
func (x *extension) column(name string, e rel.Expr, input rel.ColumnSet) rel.Column {
	if c, ok := e.(rel.Column); ok && input[c.ID] {
		return c
	}
	if i := slices.IndexFunc(x.exprs, func(other rel.Expr) bool { return rel.Same(e, other) }); i >= 0 {
		return x.columns[i]
	}
	c := columnFor(name, e)
	x.columns, x.exprs = append(x.columns, c), append(x.exprs, e)
	return c
}

func (x *extension) over(at place, plan rel.Node) rel.Node {
	if len(x.columns) == 0 {
		return plan
	}
	kept := plan.Columns()
	return &rel.Project{At: at.site(), Input: plan, Output: slices.Concat(kept, x.columns), Exprs: append(rel.AsExprs(kept), x.exprs...)}
}
