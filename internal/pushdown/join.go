package pushdown

import (
	"errors"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// join makes left the join of the two.
func (s *splitter) join(left, right *part, n *rel.Join) (rest rel.Expr, why error) {
	if n.Kind == rel.Mark && left.db.Dialect.Traits().NoMarks {
		return nil, inexact(&left.query, "value for a subquery's test")
	}
	l, r := &left.query, &right.query
	s.unorder(l)
	s.unorder(r)
	switch n.Kind {
	case rel.Inner:
		return s.inner(l, r, n)
	case rel.Left, rel.Full:
		return nil, s.outer(l, r, n)
	case rel.Single:
		return nil, errors.New("no join in SQL fails on a second match, as a subquery must")
	}
	return nil, s.semi(l, r, n)
}

// both returns a query that has the columns of two, for spelling a condition.
func both(l, r *query) *query {
	q := &query{db: l.db}
	q.give(slices.Concat(l.columns, r.columns), slices.Concat(l.all(), r.all()))
	return q
}

// attach joins r's FROM to l's.
func attach(l, r *query, join string, on []string) {
	from := r.from
	if r.joined {
		from = "(" + from + ")"
	}
	if len(on) == 0 {
		on = []string{"(1 = 1)"}
	}
	all := both(l, r)
	l.from, l.joined, l.columns, l.values = l.from+" "+join+" "+from+" ON "+strings.Join(on, " AND "), true, all.columns, all.values
	l.absorb(r)
}

func (s *splitter) inner(l, r *query, n *rel.Join) (rest rel.Expr, why error) {
	terms, held, why := s.condition(both(l, r), n.On)
	if held != nil {
		// Without its keys the database would give every pair.
		keys, _ := rel.SplitJoin(n.On, l.columns, r.columns)
		heldKeys, _ := rel.SplitJoin(rel.Conjoin(held...), l.columns, r.columns)
		if len(keys) == 0 || len(heldKeys) > 0 {
			return nil, why
		}
	}
	attach(l, r, "JOIN", terms)
	l.restrict(r.where...)
	return rel.Conjoin(held...), why
}

func (s *splitter) outer(l, r *query, n *rel.Join) error {
	join, padded := "LEFT JOIN", []*query{r}
	if n.Kind == rel.Full {
		join, padded = "FULL JOIN", []*query{l, r}
		// PostgreSQL refuses one that does not equate two columns.
		keys, _ := rel.SplitJoin(n.On, l.columns, r.columns)
		hashable := func(k rel.JoinKey) bool {
			left, _ := k.Left.(rel.Column)
			right, _ := k.Right.(rel.Column)
			return l.values[left.ID].column != nil && r.values[right.ID].column != nil && !k.NullsMatch
		}
		if !l.db.Dialect.Traits().FullJoin || !slices.ContainsFunc(keys, hashable) {
			return inexact(l, "full join of this form")
		}
	}
	// A side's filter and expressions must come before its padding with NULL.
	for _, side := range padded {
		if len(side.where) > 0 || slices.ContainsFunc(side.all(), func(v value) bool { return !v.plain }) {
			s.wrap(side)
		}
	}
	on, err := s.terms(both(l, r), n.On)
	if err == nil {
		attach(l, r, join, on)
	}
	return err
}

// terms spells all of a condition.
func (s *splitter) terms(q *query, cond rel.Expr) ([]string, error) {
	terms, held, why := s.condition(q, cond)
	if held == nil {
		return terms, nil
	}
	if _, err := s.exact(q, held[0]); err != nil {
		why = err // without word of a looser condition
	}
	return nil, why
}

// semi turns a semi, anti or mark join into a subquery.
func (s *splitter) semi(l, r *query, n *rel.Join) error {
	mark, err := s.mark(l, *r, n)
	if err != nil {
		return err
	}
	switch n.Kind {
	case rel.Semi:
		l.restrict(mark)
	case rel.Anti:
		l.restrict("(NOT " + mark + ")")
	default:
		v := value{Expr: dialect.Expr{SQL: mark, Type: dialect.Type{Kind: dialect.Bool}}, height: maxHeight / 2}
		l.give(append(slices.Clip(l.columns), n.Mark), append(l.all(), v))
	}
	r.nesting++
	l.absorb(r)
	return nil
}

// mark spells a left row's mark.
func (s *splitter) mark(l *query, r query, n *rel.Join) (string, error) {
	scope, on := both(l, &r), n.On
	keys, other := rel.SplitJoin(n.Test, l.columns, r.columns)
	if n.Test == nil && l.db.Dialect.Traits().SlowExists {
		if keys, other = rel.SplitJoin(on, l.columns, r.columns); other == nil {
			on = nil
		}
	}
	if lefts, rights := s.members(scope, keys); other == nil && len(lefts) > 0 {
		terms, err := s.terms(scope, on)
		r.restrict(terms...)
		row := strings.Join(lefts, ", ")
		if len(lefts) > 1 {
			row = "(" + row + ")"
		}
		in := "(" + row + " IN (" + r.spell(rights) + "))"
		if n.Test == nil && n.Kind != rel.Semi {
			in = "(CASE WHEN " + in + " THEN 1 ELSE 0 END = 1)" // which is never NULL
		}
		return in, err
	}

	terms, err := s.terms(scope, n.On)
	if err != nil {
		return "", err
	}
	r.restrict(terms...)
	if n.Test != nil {
		test, err := s.exact(scope, n.Test)
		switch {
		case err != nil:
			return "", err
		case n.Kind == rel.Mark:
			return "", inexact(l, "value for a comparison with a subquery's rows, other than IN")
		case n.Kind == rel.Anti:
			test.SQL = "(" + test.SQL + " OR (" + test.SQL + " IS NULL))"
		}
		r.restrict(test.SQL)
	}
	return "(EXISTS (" + r.spell(nil) + "))", nil
}

// members spells the two sides of IN, or returns none if that would not be exact.
func (s *splitter) members(scope *query, keys []rel.JoinKey) (lefts []string, rights []value) {
	for _, key := range keys {
		var sides [2]value
		for i, e := range []rel.Expr{key.Left, key.Right} {
			var err error
			if sides[i], err = s.exact(scope, e); err != nil || key.NullsMatch {
				return nil, nil
			}
			if _, ok := scope.db.Dialect.Key(sides[i].Expr); !ok {
				return nil, nil
			}
		}
		lefts, rights = append(lefts, sides[0].SQL), append(rights, sides[1])
	}
	return lefts, rights
}
