package sqlgen

import (
	"fmt"
	"strings"
)

// aggregate returns a call of an aggregate, over a window if one is given.
func (g *generator) aggregate(s scope, c class, over string) value {
	form := g.word("min|max") + "({" + string(c) + "})"
	if aggregates[c] != nil && (c == boolean || g.chance(70)) {
		form = pick(g.Rand, aggregates[c])
	} else {
		g.merges(c)
	}
	e := g.call(form, s, over)
	switch {
	case e == "" || c == bytes:
		e = fmt.Sprintf("case when count(*)%s > 1 then %s end", over, g.constant(c))
	case strings.HasPrefix(e, "sum") && c == small:
		e = "cast(" + e + " as bigint)"
	}
	return value{sql: e, class: c}
}

// call fills the form of an aggregate, or returns nothing if the scope has no argument.
func (g *generator) call(form string, s scope, over string) string {
	if h := hole.FindString(form); h != "" {
		c := class(h[1 : len(h)-1])
		if c == "T" {
			c = g.class(s)
		}
		arg := g.reading(s, c)
		if arg == "" {
			return ""
		}
		if over == "" && g.chance(20) {
			arg = "distinct " + arg
			g.merges(c)
		}
		form = strings.Replace(form, h, arg, 1)
	}
	if s.closed = true; g.chance(15) {
		form += " filter (where " + g.expr(s.columns(), boolean, 1) + ")"
	}
	return form + over
}

func (g *generator) direction() string {
	return g.word("|| desc") + g.word("||| nulls first| nulls last")
}

// window returns a call of a window function.
func (g *generator) window(s scope) value {
	var partition, order []string
	for range g.IntN(3) {
		partition = append(partition, g.key(s).sql)
	}
	for range g.IntN(3) {
		order = append(order, g.key(s).sql+g.direction())
	}
	over := func(frame string) string {
		return " over (" + strings.TrimSpace(clause("partition by", partition)+clause("order by", order)+frame) + ")"
	}
	if s.identity == nil || g.chance(40) {
		if g.chance(40) {
			return value{sql: g.word("rank()|dense_rank()") + over(""), class: small}
		}
		return g.aggregate(s, g.class(s), over(g.word("||| range between current row and unbounded following")))
	}

	// These tell peers apart, so the order must be total.
	order = append(order, s.identity...)
	frame := " rows between " + g.word("unbounded preceding and current row|2 preceding and 1 following|current row and unbounded following|"+
		"3 preceding and 1 preceding|1 following and 2 following|current row and current row")
	v := g.key(s)
	switch g.IntN(5) {
	case 0:
		return value{sql: g.word("row_number()|row_number()|ntile(3)") + over(""), class: small}
	case 1:
		return value{sql: fmt.Sprintf("%s(%s%s)%s", g.word("lag|lead"), v.sql, pick(g.Rand, []string{"", ", 0", ", 2", ", 1, " + v.sql}), over("")), class: v.class}
	case 2:
		return value{sql: fmt.Sprintf("%s(%s)%s", g.word("first_value|last_value"), v.sql, over(frame)), class: v.class}
	}
	return g.aggregate(s, g.class(s), over(frame))
}

// key returns something to group or order a scope by.
func (g *generator) key(s scope) value {
	c := pick(g.Rand, s.values).class
	sql := g.reading(s, c)
	if c == boolean && (strings.Contains(sql, " or ") || strings.Contains(sql, " and ")) {
		// PostgreSQL merges an AND or an OR with its like around it, and would then not find the key.
		sql = "cast(" + sql + " as boolean)"
	}
	return value{sql: sql, class: c}
}

func clause(words string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return " " + words + " " + strings.Join(items, ", ")
}
