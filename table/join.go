package table

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/resolve"
)

// Using is the condition of a join on equal values in columns that both tables
// have. The result has each of those columns once, before the others. To tell
// which side a row lacks, join on Eq, which keeps both.
func Using(names ...string) Expr {
	if len(names) == 0 {
		return failed(errors.New("there is no column in Using"))
	}
	e := failed(errors.New("only a join takes Using, and as its whole condition"))
	e.using = slices.Clone(names)
	return e
}

// Join returns each pair of rows for which a condition is true: t's columns,
// then other's. The planner picks the order of inner joins, and how each is done.
func (t Table) Join(other Table, on Expr) Table { return t.join(other, on, rel.Inner, false) }

// LeftJoin is [Table.Join], and also t's rows without a match, padded with NULLs.
func (t Table) LeftJoin(other Table, on Expr) Table { return t.join(other, on, rel.Left, false) }

// RightJoin is [Table.Join], and also other's rows without a match.
func (t Table) RightJoin(other Table, on Expr) Table { return t.join(other, on, rel.Left, true) }

// FullJoin is [Table.Join], and also both tables' rows without a match.
func (t Table) FullJoin(other Table, on Expr) Table { return t.join(other, on, rel.Full, false) }

// SemiJoin returns t's rows that have a match in other, as EXISTS does.
func (t Table) SemiJoin(other Table, on Expr) Table { return t.join(other, on, rel.Semi, false) }

// AntiJoin returns t's rows that have no match in other, as NOT EXISTS does.
func (t Table) AntiJoin(other Table, on Expr) Table { return t.join(other, on, rel.Anti, false) }

// CrossJoin returns every pair of rows.
func (t Table) CrossJoin(other Table) Table { return t.join(other, Lit(true), rel.Inner, false) }

// join makes a right join of a left join that is turned.
func (t Table) join(other Table, on Expr, kind rel.JoinKind, turned bool) Table {
	return t.thenWith(other, func(left, right *scope) (rel.Node, []string, error) {
		s := &scope{at: left.at, columns: slices.Concat(left.columns, right.columns), aliases: slices.Concat(left.aliases, right.aliases)}
		shared, cond, err := sharedColumns(left, right, on.using)
		if on.using == nil {
			cond, err = s.condition("a join", on)
		}
		if err != nil {
			return nil, nil, err
		}
		join := &rel.Join{At: s.at, Kind: kind, Left: left.plan, Right: right.plan, On: cond}
		if kind == rel.Semi || kind == rel.Anti {
			return join, left.aliases, nil
		} else if turned {
			join.Left, join.Right = join.Right, join.Left
		}
		// The join knows which columns may now hold NULL.
		s.plan, s.columns = join, join.Columns()
		if n := len(right.columns); turned {
			s.columns = slices.Concat(s.columns[n:], s.columns[:n])
		}
		var merged []output
		rest := s.all()
		for _, pair := range shared {
			// An alias stays only with the side whose values the column has.
			o := rest[pair[0]]
			if kind == rel.Full {
				o.alias = ""
			} else if turned {
				o.alias = rest[pair[1]].alias
			}
			if o.expr, err = mergeColumns(s.columns[pair[0]], s.columns[pair[1]], kind, turned); err != nil {
				return nil, nil, err
			}
			merged, rest[pair[0]].expr, rest[pair[1]].expr = append(merged, o), nil, nil
		}
		return s.project(append(merged, slices.DeleteFunc(rest, func(o output) bool { return o.expr == nil })...))
	})
}

// sharedColumns returns the positions, among the columns of both sides, of each
// pair that Using names, and the condition that they are equal.
func sharedColumns(left, right *scope, names []string) (pairs [][2]int, cond rel.Expr, err error) {
	var terms []rel.Expr
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return nil, nil, fmt.Errorf("the column %q is twice in Using", name)
		}
		l, err := left.find(name)
		if err != nil {
			return nil, nil, fmt.Errorf("on the left, %w", err)
		}
		r, err := right.find(name)
		if err != nil {
			return nil, nil, fmt.Errorf("on the right, %w", err)
		}
		equal, err := resolve.Call("=", left.columns[l], right.columns[r])
		if err != nil {
			return nil, nil, fmt.Errorf("column %q: %w", name, err)
		}
		pairs, terms = append(pairs, [2]int{l, len(left.columns) + r}), append(terms, equal)
	}
	return pairs, rel.Conjoin(terms...), nil
}

func mergeColumns(left, right rel.Column, kind rel.JoinKind, turned bool) (rel.Expr, error) {
	alike, err := resolve.Common("Using", left, right)
	switch {
	case err != nil:
		return nil, err
	case kind == rel.Full:
		return resolve.Call("coalesce", alike...)
	case turned:
		return alike[1], nil
	}
	return alike[0], nil
}
