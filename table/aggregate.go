package table

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/resolve"
)

// CountRows is the aggregate count(*).
func CountRows() Expr { return Call("count") }

// Count is the aggregate that counts values. Like the others, it passes over NULLs.
func Count(e Expr) Expr { return Call("count", e) }

// Sum is the aggregate that adds values. Like all but the counts, it is NULL if
// there are none. A sum of bigints is a numeric, so that it cannot overflow.
func Sum(e Expr) Expr { return Call("sum", e) }

// Avg is the aggregate that gives the mean. That of integers is a numeric.
func Avg(e Expr) Expr { return Call("avg", e) }

// Min is the aggregate that gives the smallest value.
func Min(e Expr) Expr { return Call("min", e) }

// Max is the aggregate that gives the largest value.
func Max(e Expr) Expr { return Call("max", e) }

// Distinct makes an aggregate take each different value once.
func (e Expr) Distinct() Expr {
	return e.adjust("Distinct", func(a *aggregate) { a.distinct = true })
}

// Filter makes an aggregate take only the rows for which a condition is true.
func (e Expr) Filter(condition Expr) Expr {
	return e.adjust("Filter", func(a *aggregate) { a.filters = append(slices.Clip(a.filters), condition) })
}

func (e Expr) adjust(method string, change func(*aggregate)) Expr {
	if e.aggregate == nil {
		return failed(fmt.Errorf("the method %s of an Expr follows only an aggregate, such as Sum", method))
	}
	a := *e.aggregate
	change(&a)
	return a.expr().As(e.name)
}

// aggregate is a call of an aggregate or a window function.
type aggregate struct {
	name          string
	args, filters []Expr
	distinct      bool
	over          *Window
}

func (a aggregate) expr() Expr {
	parts := slices.Concat(a.args, a.filters)
	if a.over != nil {
		parts = slices.Concat(parts, a.over.PartitionBy, sortExprs(a.over.OrderBy))
	}
	e := composite(a.name, parts, func(s *scope) (rel.Expr, error) {
		switch {
		case a.over != nil:
			return s.overWindow(a)
		case resolve.IsWindow(a.name):
			return nil, fmt.Errorf("the window function %s needs Over", a.name)
		case s.group == nil:
			return nil, fmt.Errorf("the aggregate %s belongs in Agg, outside any other, or needs Over", a.name)
		}
		agg, err := a.bind(s.group.input)
		s.group.aggs = append(s.group.aggs, agg)
		return agg.Output, err
	})
	e.aggregate = &a
	return e
}

func (a aggregate) bind(s *scope) (agg rel.Agg, err error) {
	args, err := s.bindAll(a.args)
	if err != nil {
		return agg, err
	}
	if agg, err = resolve.Agg(a.name, args...); err != nil {
		return agg, err
	}
	switch agg.Distinct = a.distinct; {
	case resolve.IsWindow(a.name) && (a.distinct || a.filters != nil):
		err = fmt.Errorf("%s is no aggregate, and takes neither Distinct nor Filter", a.name)
	case a.distinct && a.over != nil:
		err = errors.New("an aggregate over a window cannot be Distinct")
	case a.distinct && len(args) == 0:
		err = errors.New("CountRows cannot be Distinct; count the rows of Table.Distinct")
	case a.filters != nil:
		agg.Filter, err = s.condition("Filter", And(a.filters...))
	}
	return agg, err
}

// group gathers the aggregates of one call of Agg.
type group struct {
	input *scope
	aggs  []rel.Agg
}

// Grouped is a table whose rows are in groups, waiting for [Grouped.Agg].
type Grouped struct {
	t    Table
	keys []Expr
}

// GroupBy puts rows with equal keys in one group. NULL equals NULL for it.
func (t Table) GroupBy(keys ...Expr) Grouped {
	// A mistake in a key belongs to this line, not to Agg's.
	checked := t.then(func(s *scope) (rel.Node, []string, error) {
		_, err := s.outputs(keys)
		return s.plan, s.aliases, err
	})
	return Grouped{checked, slices.Clone(keys)}
}

// Agg returns a row for each group: its keys, then a column for each expression.
// Those are made of aggregates, and of the keys by their names.
func (g Grouped) Agg(exprs ...Expr) Table {
	return g.t.then(func(input *scope) (rel.Node, []string, error) {
		keys, err := input.outputs(g.keys)
		if err != nil {
			return nil, nil, err
		}
		s := &scope{at: input.at, columns: input.compute(keys), group: &group{input: input}}
		for _, key := range keys {
			s.aliases = append(s.aliases, key.alias)
		}
		outputs, err := s.outputs(exprs)
		if err != nil {
			return nil, nil, err
		}
		s.plan = &rel.Aggregate{At: s.at, Input: input.plan, Keys: s.columns, Aggs: s.group.aggs}
		return s.project(append(s.all(), outputs...))
	})
}

// Agg aggregates all the rows into one, which it returns even if there are none.
func (t Table) Agg(exprs ...Expr) Table { return Grouped{t: t}.Agg(exprs...) }
