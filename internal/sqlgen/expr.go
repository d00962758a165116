package sqlgen

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// value is an expression.
type value struct {
	sql   string
	class class
	table string // for a column of a table, "t0 as x1"
}

// scope is what an expression may read.
type scope struct {
	values   []value
	identity []string // columns that together tell the rows apart, if known
	outer    []value  // of the queries around
	closed   bool     // it may have no subquery
}

func (s scope) with(values ...value) scope {
	s.values = slices.Concat(s.values, values)
	return s
}

func (s scope) of(c class) []value {
	return slices.DeleteFunc(slices.Clone(s.values), func(v value) bool { return v.class != c })
}

// columns leaves out what is computed, such as aggregates and windows, which a
// subquery or a FILTER may not read.
func (s scope) columns() scope {
	s.values = slices.DeleteFunc(slices.Clone(s.values), func(v value) bool { return strings.ContainsAny(v.sql, "( ") })
	return s
}

type generator struct {
	*rand.Rand
	query   Query
	names   int                // the aliases so far
	selects int                // how many more it may nest
	daring  bool               // it may put what can fail anywhere
	forms   map[class][]string // total or plain
	palette []class            // those that it chooses from
	nesting int                // the percentage of expressions that are subqueries
	shared  []relation
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

// word picks one of some words, between bars.
func (g *generator) word(words string) string { return pick(g.Rand, strings.Split(words, "|")) }

// class mostly picks one that the scope has.
func (g *generator) class(s scope) class {
	c := pick(g.Rand, g.palette)
	if len(s.of(c)) == 0 && len(s.values) > 0 && g.chance(90) {
		return pick(g.Rand, s.values).class
	}
	return c
}

func (g *generator) expr(s scope, c class, depth int) string {
	switch {
	case depth <= 0 || g.forms[c] == nil || g.chance(25) && c != boolean:
		return g.leaf(s, c)
	case !s.closed && g.selects > 0 && (g.chance(g.nesting) || c == boolean && g.chance(2*g.nesting)):
		return g.subquery(s, c)
	case g.daring && fallible[c] != nil && g.chance(25):
		return g.witnessed(s, c)
	}
	return g.compose(s, c, depth-1)
}

// compose fills a form of a class with expressions of a depth.
func (g *generator) compose(s scope, c class, depth int) string {
	if g.chance(25) && (c != boolean || g.chance(20)) {
		return g.fill(pick(g.Rand, common), s, c, depth)
	}
	form := pick(g.Rand, g.forms[c])
	if c == boolean {
		c = g.class(s)
	}
	return g.fill(form, s, c, depth)
}

// condition returns a boolean that is often true, since an empty answer tests little.
func (g *generator) condition(s scope) string {
	e := g.expr(s, boolean, 1+g.IntN(2))
	switch g.IntN(5) {
	case 0, 1:
		return "(" + e + " is not true)"
	case 2:
		return "(" + e + " or " + g.fill("{.small} {<>|>=|<=} {1|2}", s, small, 0) + ")"
	}
	return e
}

func (g *generator) leaf(s scope, c class) string {
	if values := s.of(c); len(values) > 0 && g.chance(80) {
		return pick(g.Rand, values).sql
	}
	return g.constant(c)
}

func (g *generator) constant(c class) string {
	f := pick(g.Rand, slices.DeleteFunc(slices.Clone(fields[1:]), func(f field) bool { return f.class != c }))
	v := pick(g.Rand, f.values)
	switch {
	case g.chance(6):
		v = Null
	case c == small || c == integer || c == money || c == numeric:
		return "(" + v + ")"
	case c == text:
		return literal(Postgres, c, v)
	}
	return fmt.Sprintf("cast(%s as %s)", literal(Postgres, c, v), f.postgres)
}

var hole = regexp.MustCompile(`\{[^{}]*\}`)

// fill fills a form's holes, with t for T.
func (g *generator) fill(form string, s scope, t class, depth int) string {
	var last string
	return hole.ReplaceAllStringFunc(form, func(h string) string {
		h = h[1 : len(h)-1]
		if strings.Contains(h, "|") {
			return g.word(h)
		}
		if h[0] == '@' {
			return pick(g.Rand, lists[h[1:]])
		}
		c := class(strings.TrimPrefix(h, "."))
		if c == "T" {
			c = t
		}
		if h[0] != '.' {
			return g.expr(s, c, depth)
		}
		if c != "" {
			last = g.leaf(s, c)
		}
		return last
	})
}

// reading returns an expression that reads the scope, as a key or an aggregate's
// argument must, or nothing if the scope has no value of the class.
func (g *generator) reading(s scope, c class) string {
	values := s.of(c)
	if len(values) == 0 {
		return ""
	}
	s.closed = true
	if g.chance(35) {
		e := g.expr(s, c, 1+g.IntN(2))
		if slices.ContainsFunc(s.values, func(v value) bool { return strings.Contains(e, v.sql) }) {
			return e
		}
	}
	return pick(g.Rand, values).sql
}

// witnessed returns an expression of one table that may fail, and records its witness.
func (g *generator) witnessed(s scope, c class) string {
	if len(s.values) == 0 {
		return g.constant(c)
	}
	table := pick(g.Rand, s.values).table
	if table == "" {
		return g.leaf(s, c)
	}
	own := scope{values: slices.DeleteFunc(slices.Clone(s.values), func(v value) bool { return v.table != table })}
	e := g.fill(pick(g.Rand, fallible[c]), own, c, 0)
	// An outer join may add a row of NULLs.
	g.query.Witnesses = append(g.query.Witnesses, fmt.Sprintf("select %s from %s full join (select 1) as nulls on false", e, table))
	return e
}

// output returns an expression for the outermost query, which may fail or be rounded.
func (g *generator) output(s scope) string {
	if !s.closed && g.chance(10) {
		from := g.table()
		return fmt.Sprintf("(select %s from %s where %s)", pick(g.Rand, from.values).sql, from.sql, g.equality(from.scope, s.columns()))
	}
	forms := final
	if g.chance(60) {
		forms = fallible[pick(g.Rand, slices.Sorted(maps.Keys(fallible)))]
	}
	return g.fill(pick(g.Rand, forms), s, "", g.IntN(2))
}

// equality returns a term that could join two scopes.
func (g *generator) equality(a, b scope) string {
	c := small
	if g.chance(25) {
		c = g.class(a)
	}
	for range 5 {
		other := c
		if c == small && g.chance(20) {
			other = pick(g.Rand, []class{integer, money, quarter})
		}
		if left, right := g.reading(a, c), g.reading(b, other); left != "" && right != "" {
			return left + " = " + right
		}
		c = g.class(b)
	}
	return "true"
}

// subquery returns an expression that is a subquery, which may read the scope.
func (g *generator) subquery(s scope, c class) string {
	outer := slices.Concat(s.columns().values, s.outer)
	if g.chance(25) {
		outer = nil
	}
	if c != boolean || g.chance(10) {
		return "(" + g.scalar(outer, c) + ")"
	}
	if g.chance(45) {
		return fmt.Sprintf("(%s (%s))", g.word("exists|not exists"), g.compound(outer, g.classes(1)))
	}
	t := g.class(s)
	operator := g.word("in|in|in|not in|not in|= any|<> all|< any|>= all")
	return fmt.Sprintf("(%s %s (%s))", g.expr(s, t, g.IntN(2)), operator, g.compound(outer, []class{t}))
}

// scalar returns a query of one column and at most one row.
func (g *generator) scalar(outer []value, c class) string {
	switch g.IntN(4) {
	case 0:
		return g.compound(outer, []class{c}) + " order by 1" + g.direction() + " limit 1" + g.word("|| offset 1")
	case 1:
		g.selects--
		from := g.table()
		key := g.leaf(scope{values: outer}, small)
		e := g.typed(from.with(g.few(outer)...), c)
		if g.chance(30) {
			e = fmt.Sprintf("coalesce(%s, %s)", e, g.constant(c)) // which is NULL only if there is no row
		}
		return fmt.Sprintf("select %s from %s where %s = %s", e, from.sql, from.identity[0], key)
	}
	g.selects--
	from := g.source(outer)
	result := scope{closed: true}.with(g.aggregate(from.scope, c, "")).with(g.few(outer)...)
	e := result.values[0].sql
	if g.chance(30) {
		e = fmt.Sprintf("coalesce(%s, %s)", e, g.expr(result, c, 1))
	}
	if g.chance(15) {
		from.sql += " having " + g.condition(result)
	}
	return fmt.Sprintf("select %s from %s", e, from.sql)
}

// few now and then returns some outer columns, for use outside WHERE.
func (g *generator) few(outer []value) []value {
	if len(outer) == 0 || g.chance(75) {
		return nil
	}
	return exactly(outer)
}

// exactly keeps the columns whose equal values are alike in every way.
func exactly(values []value) []value {
	return slices.DeleteFunc(slices.Clone(values), func(v value) bool { return v.class.blurred() })
}

// blurred reports whether equal values may be spelled differently, as 0 and -0 are.
func (c class) blurred() bool { return c == money || c == numeric || c == quarter || c == float }

// merges notes that the query picks one of several equal values.
func (g *generator) merges(classes ...class) {
	g.query.Blurred = g.query.Blurred || slices.ContainsFunc(classes, class.blurred)
}

// typed returns an expression for a list of outputs, where nothing gives a quoted
// constant its type.
func (g *generator) typed(s scope, c class) string {
	e := g.expr(s, c, g.IntN(3))
	if e[0] == '\'' {
		return "cast(" + e + " as text)"
	}
	return e
}
