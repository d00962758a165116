package pushdown

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/database"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/rewrite"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// inexact is why something is not pushed.
func inexact(q *query, format string, args ...any) error {
	return fmt.Errorf("%s has no exact %s", q.db.Scheme, fmt.Sprintf(format, args...))
}

// operand returns a column that the database is to compute with.
func (q *query) operand(c rel.Column) (value, error) {
	v, ok := q.values[c.ID]
	switch {
	case !ok:
		return v, fmt.Errorf("the engine computes %s", c.Name)
	case v.column != nil && v.column.Opaque:
		return v, inexact(q, "operation on %s", c.Name)
	case v.column != nil && !slices.Contains(v.table.Columns, v.column):
		v.table.Columns = append(v.table.Columns, v.column)
	}
	v.NotNull = c.NotNull
	return v, nil
}

// exact spells an expression, or says why the database cannot compute it.
func (s *splitter) exact(q *query, e rel.Expr) (value, error) {
	switch e := e.(type) {
	case rel.Column:
		return q.operand(e)
	case rel.Const:
		constant := database.DialectValue(e.Value)
		sql, ok := q.db.Dialect.Const(constant, s.bind)
		if !ok {
			return value{}, inexact(q, "%v %s", e.Type, s.brief(rel.Format(e)))
		}
		return value{Expr: dialect.Expr{SQL: sql, Type: constant.Type, Const: &constant, NotNull: !e.Null}}, nil
	case *rel.Call:
		if e.Func == rel.In && len(e.Args) == 1 && !rewrite.CanFail(e) {
			return s.exact(q, rel.Const{Value: rel.BoolValue(false)})
		}
		v, rating, err := s.call(q, e)
		if err == nil && rating != dialect.Exact {
			err = inexactCall(q, e)
		}
		return v, err
	}
	return value{}, inexact(q, "subquery")
}

func inexactCall(q *query, c *rel.Call) error {
	var types []string
	for _, arg := range c.Args {
		if name := arg.ResultType().String(); !slices.Contains(types, name) {
			types = append(types, name)
		}
	}
	if c.Func == rel.Cast {
		return inexact(q, "cast of %s to %v", types[0], c.Type)
	}
	return inexact(q, "%q on %s", string(c.Func), strings.Join(types, " and "))
}

// call has the dialect rate a call, if its arguments are exact.
func (s *splitter) call(q *query, c *rel.Call) (v value, rating dialect.Rating, err error) {
	if c.Func == rel.In && len(c.Args) == 1 {
		return v, rating, nil
	}
	call := dialect.Call{Func: string(c.Func), Type: database.DialectType(c.Type), Bind: s.bind}
	bytes := 0
	for _, e := range c.Args {
		arg, err := s.exact(q, e)
		if err != nil {
			return v, rating, err
		}
		if bytes += len(arg.SQL); bytes > maxBytes {
			return v, rating, errTooLarge
		}
		arg.CanFail = rewrite.CanFail(e)
		call.Args, v.height, v.Long = append(call.Args, arg.Expr), max(v.height, arg.height), v.Long || arg.Long
	}
	if v.height += 3; c.Func == rel.And || c.Func == rel.Or {
		v.height += len(c.Args)
	}
	if v.height > maxHeight {
		return v, rating, errTooLarge
	}
	stringy := c.Type.Kind.Textual() || c.Type.Kind == rel.Bytes
	v.Type, v.Long = call.Type, stringy && (v.Long || c.Func == rel.Append || c.Func == rel.Concat)
	v.SQL, rating = q.db.Dialect.Call(call)
	return v, rating, nil
}

// superset spells a condition that is true wherever the given one is, or returns
// "". It stands only at the top of a WHERE or an ON, where no NOT is above it.
func (s *splitter) superset(q *query, cond rel.Expr, depth int) string {
	const maxDepth = 8 // each level may spell all that is below it
	if v, err := s.exact(q, cond); err == nil && !rewrite.CanFail(cond) {
		return v.SQL
	}
	call, ok := cond.(*rel.Call)
	if !ok || depth > maxDepth || len(call.Args) > maxHeight/maxDepth {
		return ""
	}
	if call.Func != rel.And && call.Func != rel.Or {
		if v, rating, err := s.call(q, call); err == nil && rating == dialect.Superset && !rewrite.CanFail(cond) {
			return v.SQL
		}
		return ""
	}
	var terms []string
	for _, arg := range call.Args {
		if term := s.superset(q, arg, depth+1); term != "" {
			terms = append(terms, term)
		} else if call.Func == rel.Or {
			return ""
		}
	}
	if len(terms) < 2 {
		return strings.Join(terms, "")
	}
	return "(" + strings.Join(terms, " "+strings.ToUpper(string(call.Func))+" ") + ")"
}

// condition divides a condition into terms for the database and the rest, which
// the engine must check for the given reason.
func (s *splitter) condition(q *query, cond rel.Expr) (terms []string, rest []rel.Expr, why error) {
	for _, term := range rel.Conjuncts(cond) {
		v, err := s.exact(q, term)
		// A term that stays behind may be what keeps a later one from failing.
		if err == nil && (rest == nil || !rewrite.CanFail(term)) {
			terms = append(terms, v.SQL)
			continue
		}
		if wider := s.superset(q, term, 0); wider != "" {
			terms = append(terms, wider)
			if err != nil {
				err = fmt.Errorf("%w, so it was given a looser condition", err)
			}
		}
		if rest = append(rest, term); why == nil {
			why = err
		}
	}
	return terms, rest, why
}
