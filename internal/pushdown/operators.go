package pushdown

import (
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/database"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/resolve"
	"github.com/gamelan-dataflow/gamelan/internal/rewrite"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

func (s *splitter) scan(n *rel.Scan, source *database.Table) *part {
	d, t := source.DB.Dialect, source.Description
	table := &mention{Use: dialect.Use{Table: t}, alias: s.alias()}
	q := query{db: source.DB, from: d.Quote(t.Name) + " AS " + table.alias, tables: []*mention{table}}
	if t.Schema != "" {
		q.from = d.Quote(t.Schema) + "." + q.from
	}
	values := make([]value, len(n.Fields))
	for i, field := range n.Fields {
		c := &t.Columns[field]
		if c.Type.Kind == dialect.Unmapped && s.err == nil {
			s.err = fmt.Errorf("%s: %s has type %s, which has no mapping; leave the column out, or cast it in a view",
				source.DB.Name, origin(t, c), c.Native)
		}
		ref := table.alias + "." + d.Quote(c.Name)
		values[i] = value{
			Expr:  dialect.Expr{SQL: d.Column(t, c, ref), Type: database.DialectType(n.Output[i].Type), Long: c.Long, Column: c, Ref: ref},
			plain: true, table: table, column: c,
		}
	}
	q.give(n.Output, values)
	return &part{query: q, node: n}
}

func origin(t *dialect.Table, c *dialect.Column) string {
	return fmt.Sprintf("table %q, column %q", t.Name, c.Name)
}

func (s *splitter) filter(p *part, n *rel.Filter) (rest rel.Expr, why error) {
	s.open(&p.query)
	terms, held, why := s.condition(&p.query, n.Cond)
	if len(terms) == 0 {
		return nil, why
	}
	// SQLite moves separate terms into a subquery in reverse, so a term that can
	// fail goes as one with those before it, which may be its guards.
	if written := rel.Conjuncts(n.Cond); slices.ContainsFunc(written[1:], rewrite.CanFail) && overGroups(n.Input) {
		pushed := slices.DeleteFunc(written, func(term rel.Expr) bool {
			return slices.ContainsFunc(held, func(e rel.Expr) bool { return rel.Same(e, term) })
		})
		if len(pushed) > 1 {
			whole, err := s.exact(&p.query, rel.Conjoin(pushed...))
			if err != nil {
				return n.Cond, err
			}
			terms = []string{whole.SQL}
		}
	}
	p.restrict(terms...)
	return rel.Conjoin(held...), why
}

// overGroups reports whether a plan has an aggregate.
func overGroups(n rel.Node) (found bool) {
	rel.Walk(n, func(n rel.Node) bool {
		_, ok := n.(*rel.Aggregate)
		found = found || ok
		return !found
	})
	return found
}

func (s *splitter) project(p *part, n *rel.Project) error {
	const maxLater = 500 // parts of an expression, which substitution can multiply
	if slices.ContainsFunc(n.Exprs, func(e rel.Expr) bool { _, plain := e.(rel.Column); return !plain }) {
		s.open(&p.query)
	}
	var columns []rel.Column
	var values []value
	given := rel.ColumnSet{}
	give := func(c rel.Column, v value) {
		if !given[c.ID] {
			given[c.ID], columns, values = true, append(columns, c), append(values, v)
		}
	}
	later := map[rel.ColumnID]rel.Expr{}
	for i, e := range n.Exprs {
		out := n.Output[i]
		if c, ok := e.(rel.Column); ok && p.later[c.ID] == nil {
			give(out, p.values[c.ID])
			continue
		}
		v, err := s.exact(&p.query, e)
		if err == nil {
			give(out, v)
			continue
		}
		if _, passing := e.(rel.Column); !passing {
			p.stayed = append(slices.Clip(p.stayed), fmt.Sprintf("compute %s: %v", s.brief(rel.Format(e)), err))
		}
		p.canFail, later[out.ID] = p.canFail || rewrite.CanFail(e), rel.Substitute(e, p.later)
		parts := 0
		rel.WalkExpr(later[out.ID], func(rel.Expr) bool { parts++; return parts <= maxLater })
		if parts > maxLater {
			return err
		}
		for _, c := range rel.Reads(later[out.ID]) {
			give(c, p.values[c.ID])
		}
	}
	p.give(columns, values)
	p.later = later
	return nil
}

func (s *splitter) aggregate(p *part, n *rel.Aggregate) error {
	q := &p.query
	s.unorder(q)
	// A database does not see that two spellings with parameters are one key.
	if slices.ContainsFunc(n.Keys, func(c rel.Column) bool { return !q.values[c.ID].plain }) {
		s.wrap(q)
	}
	columns, values := slices.Clone(n.Keys), []value{}
	for _, c := range n.Keys {
		key, err := q.operand(c)
		if err != nil {
			return err
		}
		terms, ok := q.db.Dialect.Key(key.Expr)
		if !ok {
			return inexact(q, "grouping by %v", c.Type)
		}
		q.group, values = append(slices.Clip(q.group), terms), append(values, key)
	}
	p.later = map[rel.ColumnID]rel.Expr{}
	for _, agg := range n.Aggs {
		v, why := s.agg(q, agg)
		if why == nil {
			columns, values = append(columns, agg.Output), append(values, v)
			continue
		}
		pieces, quotient := average(agg)
		if quotient == nil {
			return why
		}
		for _, piece := range pieces {
			if v, err := s.agg(q, piece); err == nil {
				columns, values = append(columns, piece.Output), append(values, v)
			} else {
				return why
			}
		}
		p.later[agg.Output.ID] = quotient
		p.stayed = append(slices.Clip(p.stayed), fmt.Sprintf("dividing a sum by a count for %s: %v", agg.Output.Name, why))
	}
	q.give(columns, values)
	q.grouped = true
	return nil
}

func (s *splitter) agg(q *query, agg rel.Agg) (value, error) {
	call := dialect.Aggregate{Func: string(agg.Func), Distinct: agg.Distinct, Type: database.DialectType(agg.Output.Type)}
	var arg rel.Expr
	if len(agg.Args) > 0 {
		arg = agg.Args[0]
	}
	if agg.Filter != nil {
		if arg == nil {
			arg = rel.Const{Value: rel.IntValue(1)}
		}
		t := arg.ResultType()
		arg = &rel.Call{Func: rel.Case, Args: []rel.Expr{agg.Filter, arg, rel.Const{Value: rel.Null(t)}}, Type: t}
	}
	out, of := value{Expr: dialect.Expr{Type: call.Type}}, "rows"
	if arg != nil {
		v, err := s.exact(q, arg)
		if err != nil {
			return v, err
		}
		call.Arg, of, out.Long = &v.Expr, arg.ResultType().String(), v.Long && agg.Func != rel.Count
	}
	var ok bool
	if out.SQL, ok = q.db.Dialect.Aggregate(call); !ok {
		return out, inexact(q, "%s of %s", agg.Func, of)
	}
	return out, nil
}

// average returns a sum and a count, and the avg of numbers in terms of them. Of
// any other aggregate it returns nothing.
func average(avg rel.Agg) (pieces []rel.Agg, quotient rel.Expr) {
	if avg.Func != rel.Avg || !avg.Output.Type.Kind.Number() {
		return nil, nil
	}
	var operands []rel.Expr
	for _, name := range []string{"sum", "count"} {
		piece, err := resolve.Agg(name, avg.Args...)
		if err != nil {
			return nil, nil
		}
		piece.Distinct, piece.Filter = avg.Distinct, avg.Filter
		operand, err := resolve.Cast(piece.Output, avg.Output.Type)
		if err != nil {
			return nil, nil
		}
		pieces, operands = append(pieces, piece), append(operands, operand)
	}
	// Where the count is 0 the sum is NULL, so this cannot fail.
	return pieces, &rel.Call{Func: rel.Divide, Args: operands, Type: avg.Output.Type}
}

func (s *splitter) sort(p *part, n *rel.Sort) error {
	q := &p.query
	s.unorder(q)
	for _, key := range n.Keys {
		v, err := q.operand(key.Column)
		if err != nil {
			return err
		} else if v.Const != nil {
			continue // which some would take for a column's number
		}
		if _, ok := q.db.Dialect.Order(v.Expr, key.Descending, key.NullsFirst); !ok {
			return inexact(q, "order of %v such as %s", key.Column.Type, key.Column.Name)
		}
		q.order = append(q.order, sortKey{v, key.Descending, key.NullsFirst})
	}
	return nil
}

func (s *splitter) limit(p *part, n *rel.Limit) error {
	if most := p.db.Dialect.Traits().MaxLimit; most > 0 && (n.Offset > most || n.Count > most-n.Offset) {
		return inexact(&p.query, "limit beyond %d rows", most)
	}
	if p.limit != "" {
		s.wrap(&p.query)
	}
	p.limit = p.db.Dialect.Limit(n.Offset, n.Count)
	return nil
}

func (s *splitter) combine(q *query, right query, n *rel.SetOp) error {
	operation := [...]string{"UNION", "INTERSECT", "EXCEPT"}[n.Kind]
	if n.All {
		operation += " ALL"
	}
	types, outputs := make([]dialect.Type, len(n.Output)), make([]value, len(n.Output))
	for i, c := range n.Output {
		types[i] = database.DialectType(c.Type)
		outputs[i].Type = types[i]
	}
	if !q.db.Dialect.Combines(operation, types) {
		return inexact(q, "%s of such columns", operation)
	}
	var selects [2]string
	for i, side := range []*query{q, &right} {
		s.unorder(side)
		values := make([]value, len(outputs))
		for j, c := range n.Inputs()[i].Columns() {
			var err error
			if values[j], err = side.operand(c); err != nil {
				return err
			}
			outputs[j].Long, outputs[j].height = outputs[j].Long || values[j].Long, max(outputs[j].height, values[j].height)
		}
		selects[i] = side.spell(values)
	}
	q.absorb(&right)
	values := s.derive(q, selects[0]+" "+operation+" "+selects[1], outputs)
	q.give(n.Output, values)
	return nil
}

// absorb notes that a query now holds another.
func (q *query) absorb(other *query) {
	q.tables, q.nesting = slices.Concat(q.tables, other.tables), max(q.nesting, other.nesting)
}
