package sqltext

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/resolve"
)

// output is a column that a SELECT computes.
type output struct {
	place
	name string
	expr rel.Expr
}

// selectList is the columns of a SELECT, and after them those that it computes
// only to order rows by.
type selectList struct {
	outputs []output
	shown   int
}

// sortTerm orders by an output.
type sortTerm struct {
	ordering
	output int
}

func (b *block) selection(s *selection, order []ordering) result {
	plan := b.from(s.place, s.from)
	if s.where != nil {
		plan = &rel.Filter{At: s.where.at().site(), Input: plan, Cond: b.condition("WHERE", s.where)}
	}
	b.defineWindows(s.windows)
	list := b.selectList(s.targets)
	r := result{untyped: map[int]rel.Expr{}}
	for i, o := range list.outputs {
		if o.expr.ResultType().Kind == rel.Unknown {
			r.untyped[i], list.outputs[i].expr = o.expr, resolve.Settle(o.expr)
		}
	}
	var having rel.Expr
	if s.having != nil {
		allow := b.forbidWindows("HAVING")
		having = s.having.at().must(resolve.Condition("HAVING", b.expr(s.having)))
		allow()
	}
	terms := b.sortTerms(list, order)
	var distinctOn []int
	for _, e := range s.distinctOn {
		distinctOn = append(distinctOn, b.outputFor("DISTINCT ON", list, e))
	}

	if len(s.groupBy) > 0 || len(b.aggs) > 0 || having != nil {
		var g *grouping
		plan, g = b.group(s, list, plan)
		for i, o := range list.outputs {
			list.outputs[i].expr = g.lift(o.place, o.expr)
		}
		for _, w := range b.windows {
			w.mapExprs(func(e rel.Expr) rel.Expr { return g.lift(w.place, e) })
		}
		if having != nil {
			plan = &rel.Filter{At: s.having.at().site(), Input: plan, Cond: g.lift(s.having.at(), having)}
		}
	}
	for _, w := range b.windows {
		plan = w.over(plan)
	}

	plan = list.project(s.place, plan)
	columns := plan.Columns()
	switch {
	case s.distinct && len(list.outputs) > list.shown:
		list.outputs[list.shown].failf("with SELECT DISTINCT, what ORDER BY sorts by must be in the SELECT list")
	case s.distinct:
		plan = &rel.Aggregate{At: s.site(), Input: plan, Keys: columns}
	case len(distinctOn) > 0:
		plan = firstOfEach(s.distinctOn[0].at(), plan, distinctOn, terms)
	}
	r.plan = list.finish(s.place, plan, terms)
	return r
}

// sorted applies ORDER BY to VALUES or to a set operation.
func (b *block) sorted(r result, q *query) result {
	if len(q.order) == 0 {
		return r
	}
	defer b.forbid("the ORDER BY of VALUES or a set operation")()
	b.enter(r.plan, scope{columns: visibleOf(r.plan.Columns())})
	list := b.selectList([]target{{expr: &reference{place: q.place, star: true}}})
	terms := b.sortTerms(list, q.order)
	return result{plan: list.finish(q.place, list.project(q.place, r.plan), terms)}
}

func (b *block) selectList(targets []target) *selectList {
	list := &selectList{}
	for _, t := range targets {
		if ref, ok := t.expr.(*reference); ok && ref.star {
			list.outputs = append(list.outputs, b.star(ref)...)
		} else {
			o := output{t.expr.at(), t.label, b.expr(t.expr)}
			if o.name == "" {
				o.name, _ = b.title(t.expr)
			}
			list.outputs = append(list.outputs, o)
		}
		checkWidth(t.expr.at(), len(list.outputs))
	}
	list.shown = len(list.outputs)
	return list
}

func (b *block) star(ref *reference) []output {
	columns, owner := b.scope.columns, b
	if len(ref.table) > 0 {
		var r relation
		r, owner = b.relation(ref.table)
		columns = r.columns
	}
	if len(columns) == 0 {
		ref.failf("* finds no columns; it needs a table in FROM, and an empty file has none")
	}
	b.countTerms(ref.place, len(columns))
	outputs := make([]output, len(columns))
	for i, v := range columns {
		outputs[i] = output{ref.place, v.name, v.column}
		owner.noteUse(v.column, &reference{place: ref.place, table: ref.table, column: name{text: v.name}})
	}
	return outputs
}

// find returns the index of the shown column that a number or a bare name
// stands for. If inputFirst, a name that FROM also has does not count.
func (b *block) find(clause string, list *selectList, e expr, inputFirst bool) (int, bool) {
	switch e := e.(type) {
	case *literal:
		if !e.value.Type.Kind.Integer() {
			e.failf("a constant in %s must be the number of a column", clause)
		}
		if e.value.Int < 1 || e.value.Int > int64(list.shown) {
			e.failf("%s position %d is not in the SELECT list", clause, e.value.Int)
		}
		return int(e.value.Int) - 1, true
	case *reference:
		if len(e.table) > 0 || e.star {
			return 0, false
		}
		indexes := make([]int, list.shown)
		for i := range indexes {
			indexes[i] = i
		}
		found, exact := matching(e.column, indexes, func(i int) string { return list.outputs[i].name })
		inputs, exactInput := columnsNamed(e.column, b.scope.columns)
		if len(found) == 0 || inputFirst && len(inputs) > 0 || exactInput && !exact {
			return 0, false
		}
		for _, i := range found {
			if !rel.Same(list.outputs[i].expr, list.outputs[found[0]].expr) {
				e.failf("%s %q is ambiguous: the SELECT list has several columns of that name", clause, e.column.text)
			}
		}
		return found[0], true
	}
	return 0, false
}

// outputFor returns the index of the output that a term of ORDER BY or DISTINCT
// ON means, which it adds if need be.
func (b *block) outputFor(clause string, list *selectList, written expr) int {
	var e rel.Expr
	if i, ok := b.find(clause, list, written, false); ok {
		e = list.outputs[i].expr
	} else {
		e = resolve.Settle(b.expr(written))
	}
	if i := slices.IndexFunc(list.outputs, func(o output) bool { return rel.Same(o.expr, e) }); i >= 0 {
		return i
	}
	title, _ := b.title(written)
	list.outputs = append(list.outputs, output{written.at(), title, e})
	return len(list.outputs) - 1
}

func (b *block) sortTerms(list *selectList, order []ordering) []sortTerm {
	var terms []sortTerm
	for _, o := range order {
		i := b.outputFor("ORDER BY", list, o.expr)
		if !slices.ContainsFunc(terms, func(t sortTerm) bool { return t.output == i }) {
			terms = append(terms, sortTerm{o, i})
		}
	}
	return terms
}

func sortKeys(terms []sortTerm, columns []rel.Column) []rel.SortKey {
	var keys []rel.SortKey
	for _, t := range terms {
		keys = append(keys, rel.SortKey{Column: columns[t.output], Descending: t.descending, NullsFirst: t.nullsFirst})
	}
	return keys
}

func (list *selectList) project(at place, plan rel.Node) rel.Node {
	project := &rel.Project{At: at.site(), Input: plan}
	for _, o := range list.outputs {
		project.Output, project.Exprs = append(project.Output, columnFor(o.name, o.expr)), append(project.Exprs, o.expr)
	}
	return project
}

// finish sorts a plan whose first columns are the outputs, and keeps the shown.
func (list *selectList) finish(at place, plan rel.Node, terms []sortTerm) rel.Node {
	columns := plan.Columns()
	if len(terms) > 0 {
		plan = &rel.Sort{At: terms[0].expr.at().site(), Input: plan, Keys: sortKeys(terms, columns)}
	}
	if shown := slices.Clip(columns[:list.shown]); len(shown) < len(columns) {
		return &rel.Project{At: at.site(), Input: plan, Output: shown, Exprs: rel.AsExprs(shown)}
	}
	return plan
}

// firstOfEach is DISTINCT ON: it numbers the rows of each group, and keeps the first.
func firstOfEach(at place, plan rel.Node, on []int, terms []sortTerm) rel.Node {
	slices.Sort(on)
	on = slices.Compact(on)
	leading := min(len(on), len(terms))
	if slices.ContainsFunc(terms[:leading], func(t sortTerm) bool { return !slices.Contains(on, t.output) }) {
		at.failf("ORDER BY must begin with the expressions of DISTINCT ON")
	}
	columns := plan.Columns()
	number, err := resolve.Agg("row_number")
	at.check(err)
	numbered := &rel.Window{
		At: at.site(), Input: plan, OrderBy: sortKeys(terms[leading:], columns),
		Aggs: []rel.WindowAgg{{Agg: number, Frame: defaultFrame}},
	}
	for _, i := range on {
		numbered.PartitionBy = append(numbered.PartitionBy, columns[i])
	}
	return &rel.Filter{At: at.site(), Input: numbered, Cond: at.must(resolve.Call("=", number.Output, rel.Const{Value: rel.IntValue(1)}))}
}
