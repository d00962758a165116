package sqlgen

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Query is a SELECT over [Tables], in PostgreSQL's dialect.
type Query struct {
	SQL string
	// Ordered says that the rows have one right order.
	Ordered bool
	// Blurred says that the query may give any of several equal numbers, such as
	// 1.0 and 1.00, or 0 and -0.
	Blurred bool
	// Witnesses are statements for PostgreSQL. Unless one fails, nothing in the
	// query can fail in one order of evaluation and not in another.
	Witnesses []string
}

// NewQuery returns the query of a seed.
func NewQuery(seed uint64) Query {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 2))}
	g.selects, g.daring = 1+g.IntN(5), g.chance(6)
	g.palette, g.nesting = classes, pick(g.Rand, []int{5, 10, 25})
	g.forms = total
	switch g.IntN(4) {
	case 0:
		g.query.SQL = g.single()
		return g.query
	case 1: // with few classes, more values match
		g.palette = append(g.classes(1), small, small, small)
	case 2: // a database can run most of this, however it is put together
		g.palette, g.forms = []class{small, small, small, text}, plain
	}
	var with []string
	if g.selects > 2 && g.chance(25) {
		columns := g.classes(2 + g.IntN(3))
		with = append(with, "w as ("+g.bounded(nil, columns)+")")
		g.shared = append(g.shared, relation{"w", columns})
	}
	columns := g.classes(1 + g.IntN(4))
	var body string
	switch {
	case g.chance(15): // a subquery's value for every row, matched or not
		f := g.table()
		g.selects++
		body = fmt.Sprintf("select %s, %s from %s", f.identity[0], g.subquery(f.scope, pick(g.Rand, []class{boolean, small, columns[0]})), f.sql)
	case g.chance(20):
		body = g.simple(nil, columns, true)
	case g.chance(40):
		body, g.query.Ordered = g.compound(nil, columns)+g.order(columns), true
		if g.chance(60) {
			body += g.limit()
		}
	default:
		body = g.compound(nil, columns)
	}
	g.query.SQL = strings.TrimSpace(clause("with", with) + " " + body)
	return g.query
}

// single returns a query with one expression, so that a dialect gets each form that
// it takes, with nothing beside it that it does not.
func (g *generator) single() string {
	g.selects = 0
	f, c := g.table(), pick(g.Rand, append([]class{boolean, boolean, boolean, boolean}, classes...))
	e := g.compose(f.scope, c, 0)
	id, rows := f.identity[0], fmt.Sprintf("(select %s, %s as e from %s) as y", f.identity[0], e, f.sql)
	derived := scope{values: []value{{sql: "y.e", class: c}}}
	switch g.IntN(6) {
	case 0:
		g.merges(c)
		return "select e, count(*) from " + rows + " group by e"
	case 1:
		g.query.Ordered = true
		return "select id from " + rows + " order by e" + g.direction() + ", id limit 6"
	case 2:
		return "select " + g.aggregate(derived, c, "").sql + " from " + rows
	case 3:
		return fmt.Sprintf("select %s from %s where (%s %s %s) is not false", id, f.sql, e, pick(g.Rand, lists["compare"]), g.leaf(f.scope, c))
	case 4:
		return fmt.Sprintf("select %s, %s from %s", id, g.output(scope{values: f.values, closed: true}), f.sql)
	}
	return "select * from " + rows + " order by 1 limit 20"
}

// relation is a WITH query.
type relation struct {
	name    string
	columns []class
}

// from is a FROM clause, perhaps with what follows it.
type from struct {
	sql string
	scope
}

func (g *generator) classes(count int) []class {
	columns := make([]class, count)
	for i := range columns {
		columns[i] = pick(g.Rand, g.palette)
	}
	return columns
}

// order orders by every column, which leaves ties only between equal rows.
func (g *generator) order(columns []class) string {
	var keys []string
	for _, i := range g.Perm(len(columns)) {
		keys = append(keys, fmt.Sprint(i+1, g.direction()))
	}
	g.merges(columns...)
	return clause("order by", keys)
}

func (g *generator) limit() string {
	if g.chance(2) {
		return " limit 0"
	}
	return g.word(" limit 1| limit 3| limit 5| limit 8| limit 20| limit 2 offset 1| limit 4 offset 3| offset 1")
}

// bounded is compound with, now and then, an order and a limit.
func (g *generator) bounded(outer []value, columns []class) string {
	query := g.compound(outer, columns)
	if g.chance(25) {
		query += g.order(columns)
		if g.chance(85) {
			query += g.limit()
		}
	}
	return query
}

// compound returns a SELECT or a set operation.
func (g *generator) compound(outer []value, columns []class) string {
	if g.selects < 2 || g.chance(80) {
		return g.simple(outer, columns, false)
	}
	g.selects--
	g.merges(columns...)
	operator := g.word("union|union|union all|union all|union all|intersect|intersect all|except|except all")
	return fmt.Sprintf("(%s) %s (%s)", g.bounded(outer, columns), operator, g.bounded(outer, columns))
}

// simple returns a SELECT. If it is the last step, it has one more output, which
// may fail or be rounded.
func (g *generator) simple(outer []value, columns []class, last bool) string {
	g.selects--
	f := g.source(outer)
	rows := f.scope
	grouped := g.chance(30)
	if grouped {
		f = g.group(f, columns)
	}
	var outputs []string
	plain := f.scope
	if g.chance(15) {
		for range 1 + g.IntN(2) {
			f.scope = f.with(g.window(plain))
		}
	}
	computed := f.values[len(plain.values):]
	for i, c := range columns {
		e := g.typed(f.with(g.few(outer)...), c)
		if own := (scope{values: computed}).of(c); len(own) > 0 && g.chance(70) {
			e = pick(g.Rand, own).sql
		}
		outputs = append(outputs, fmt.Sprintf("%s as c%d", e, i))
	}
	if last {
		for _, v := range computed {
			outputs = append(outputs, v.sql)
		}
		e := g.output(f.scope)
		if call := g.call(pick(g.Rand, finalAggregates), rows, ""); grouped && call != "" && g.chance(50) {
			e = call
		}
		outputs = append(outputs, e)
	} else if g.chance(12) {
		outputs[0] = "distinct " + outputs[0]
		g.merges(columns...)
	}
	return "select " + strings.Join(outputs, ", ") + " from " + f.sql
}

// group adds GROUP BY and HAVING, with aggregates of the classes that are wanted.
func (g *generator) group(f from, wanted []class) from {
	groups := scope{outer: f.outer}
	var keys []string
	for range g.IntN(3) {
		key := g.key(f.scope)
		groups, keys = groups.with(key), append(keys, key.sql)
		g.merges(key.class)
	}
	groups.identity = keys
	for _, c := range append(g.classes(1), wanted...) {
		groups = groups.with(g.aggregate(f.scope, c, ""))
	}
	f.sql += clause("group by", keys)
	if g.chance(30) {
		f.sql += " having " + g.condition(groups)
	} else if keys == nil {
		f.sql += " having count(*) >= 0" // so that it is grouped, whatever its outputs
	}
	return from{f.sql, groups}
}

// source returns FROM and WHERE.
func (g *generator) source(outer []value) from {
	f, terms := g.item(outer), []string(nil)
	joins := pick(g.Rand, []int{0, 0, 0, 0, 1, 1, 1, 2})
	for range joins {
		f = g.join(f, g.item(nil), outer == nil, &terms)
	}
	f.outer = outer
	if outer != nil {
		around := scope{values: outer}
		for range pick(g.Rand, []int{0, 1, 1, 1, 1, 2}) {
			terms = append(terms, g.equality(f.scope, around))
		}
		if a, b := g.reading(f.scope, small), g.reading(around, small); a != "" && b != "" && g.chance(25) {
			terms = append(terms, a+g.word(" <> | < | >= | is not distinct from ")+b)
		}
		if g.chance(15) {
			terms = append(terms, g.condition(f.with(exactly(outer)...)))
		}
	}
	for range pick(g.Rand, []int{0, 0, 0, 1, 1, 1, 1, 2}) {
		terms = append(terms, g.condition(f.scope))
	}
	if len(terms) > 0 {
		f.sql += " where " + strings.Join(terms, " and ")
	}
	return f
}

// join joins two items, and may leave its condition to WHERE.
func (g *generator) join(left, right from, full bool, where *[]string) from {
	both := left.with(right.values...)
	if both.identity = slices.Concat(left.identity, right.identity); left.identity == nil || right.identity == nil {
		both.identity = nil
	}
	on := g.equality(left.scope, right.scope)
	kind := g.word("join|join|left join|left join|right join|full join|cross join")
	switch {
	case kind == "cross join":
		if g.chance(80) {
			*where = append(*where, on)
		}
		return from{left.sql + " cross join " + right.sql, both}
	case kind == "full join" && full:
		// PostgreSQL needs an equality here that no simplifying removes.
		on = "true"
		if a, b := left.stored(), right.stored(); a != nil && b != nil {
			on = pick(g.Rand, a).sql + " = " + pick(g.Rand, b).sql
		}
	case kind == "full join":
		kind = "left join"
	case g.chance(15):
		on = g.expr(scope{values: both.values, closed: kind != "join"}, boolean, 2)
	}
	if on != "true" && g.chance(35) {
		on += " and " + g.condition(pick(g.Rand, []scope{left.scope, right.scope, {values: both.values, closed: true}}))
	}
	return from{fmt.Sprintf("%s %s %s on %s", left.sql, kind, right.sql, on), both}
}

// stored returns the small integers that are columns of tables.
func (s scope) stored() []value {
	if values := slices.DeleteFunc(s.of(small), func(v value) bool { return v.table == "" }); len(values) > 0 {
		return values
	}
	return nil
}

func (g *generator) alias() string {
	g.names++
	return fmt.Sprint("x", g.names)
}

func (g *generator) table() from {
	alias := g.alias()
	f := from{sql: g.word("t0|t0|t0|t0|t0|t1|t1|t1|t1|t1|t2") + " as " + alias, scope: scope{identity: []string{alias + ".id"}}}
	for _, field := range fields {
		f.values = append(f.values, value{alias + "." + field.name, field.class, f.sql})
	}
	return f
}

// item returns a table, a WITH query or a subquery.
func (g *generator) item(outer []value) from {
	var r relation
	switch {
	case g.shared != nil && g.chance(50):
		r = pick(g.Rand, g.shared)
	case g.selects > 0 && g.chance(35):
		if g.chance(70) {
			outer = nil
		}
		r.columns = append(g.classes(1+g.IntN(4)), small)
		r.name = "(" + g.bounded(outer, r.columns) + ")"
	default:
		return g.table()
	}
	alias := g.alias()
	f := from{sql: r.name + " as " + alias}
	for i, c := range r.columns {
		f.values = append(f.values, value{sql: fmt.Sprintf("%s.c%d", alias, i), class: c})
	}
	return f
}
