package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// Select returns a column for each expression, which may hold window functions.
func (t Table) Select(exprs ...Expr) Table {
	return t.then(func(s *scope) (rel.Node, []string, error) {
		outputs, err := s.outputsOverWindows(exprs)
		if err != nil {
			return nil, nil, err
		}
		return s.project(outputs)
	})
}

// With is like [Table.Select], but keeps the table's columns. Each expression
// replaces the column of its name, or is added at the end. All of them see the
// columns as they were.
func (t Table) With(exprs ...Expr) Table {
	return t.then(func(s *scope) (rel.Node, []string, error) {
		added, err := s.outputsOverWindows(exprs)
		if err != nil {
			return nil, nil, err
		}
		outputs := s.all()
		for i, o := range added {
			switch {
			case exprs[i].name == "" && exprs[i].column == "":
				return nil, nil, fmt.Errorf("expression %d has no name; give it one with As", i+1)
			case slices.ContainsFunc(added[:i], func(p output) bool { return p.name == o.name && p.alias == o.alias }):
				return nil, nil, fmt.Errorf("two expressions are named %q", o.name)
			case s.matches(o.name) == nil:
				outputs = append(outputs, o)
				continue
			}
			at, err := s.find(cmp.Or(exprs[i].name, exprs[i].column))
			if err != nil {
				return nil, nil, err
			}
			outputs[at].expr = o.expr
		}
		return s.project(outputs)
	})
}

// Drop returns the table without the named columns.
func (t Table) Drop(names ...string) Table {
	return t.then(func(s *scope) (rel.Node, []string, error) {
		outputs := s.all()
		for _, name := range names {
			at, err := s.find(name)
			if err != nil {
				return nil, nil, err
			}
			outputs[at].expr = nil
		}
		return s.project(slices.DeleteFunc(outputs, func(o output) bool { return o.expr == nil }))
	})
}

// Rename gives a column another name.
func (t Table) Rename(from, to string) Table {
	return t.then(func(s *scope) (rel.Node, []string, error) {
		at, err := s.find(from)
		if err != nil {
			return nil, nil, err
		} else if to == "" {
			return nil, nil, errEmptyName
		}
		outputs := s.all()
		outputs[at].name = to
		return s.project(outputs)
	})
}

var errEmptyName = errors.New("a name cannot be empty")

// As gives the table an alias, so that after a join Col("alias.name") tells its
// columns from others of the same name. It replaces any earlier aliases.
func (t Table) As(alias string) Table {
	return t.then(func(s *scope) (rel.Node, []string, error) {
		if alias == "" {
			return nil, nil, errEmptyName
		}
		return s.plan, slices.Repeat([]string{alias}, len(s.columns)), nil
	})
}

// Filter returns the rows for which a condition is true, and so not NULL.
func (t Table) Filter(condition Expr) Table {
	return t.then(func(s *scope) (rel.Node, []string, error) {
		cond, err := s.condition("Filter", condition)
		return &rel.Filter{At: s.at, Input: s.plan, Cond: cond}, s.aliases, err
	})
}

// Sort orders the rows. Those with equal keys come in no promised order.
//
// The order reaches an action through Filter, Limit, Offset, and changes of
// columns that use no window. Every other transformation loses it.
func (t Table) Sort(keys ...SortKey) Table {
	return t.then(func(s *scope) (rel.Node, []string, error) {
		values, err := s.outputs(sortExprs(keys))
		if err != nil {
			return nil, nil, err
		} else if len(keys) == 0 {
			return nil, nil, errors.New("there is no key to sort by")
		}
		terms := order(keys, s.compute(values))
		s.plan = &rel.Sort{At: s.at, Input: s.plan, Keys: terms}
		return s.project(s.all())
	})
}

// Limit returns the first n rows. Without a [Table.Sort], they may be any.
func (t Table) Limit(n int64) Table { return t.slice(n, rel.Limit{Count: n}) }

// Offset returns all but the first n rows.
func (t Table) Offset(n int64) Table { return t.slice(n, rel.Limit{Offset: n, Count: rel.NoLimit}) }

func (t Table) slice(n int64, limit rel.Limit) Table {
	return t.then(func(s *scope) (rel.Node, []string, error) {
		if n < 0 {
			return nil, nil, fmt.Errorf("%d rows is fewer than none", n)
		}
		limit.At, limit.Input = s.at, s.plan
		return &limit, s.aliases, nil
	})
}

// Distinct returns each different row once. NULL equals NULL for it.
func (t Table) Distinct() Table {
	return t.then(func(s *scope) (rel.Node, []string, error) {
		return &rel.Aggregate{At: s.at, Input: s.plan, Keys: s.columns}, s.aliases, nil
	})
}
