package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/columns"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/resolve"
)

// scope is the columns that one transformation's expressions can name.
type scope struct {
	at      rel.At
	plan    rel.Node // which may have more columns, computed on the way
	columns []rel.Column
	aliases []string // one a column

	group   *group     // in Agg, outside an aggregate
	windows *[]*window // in Select and With, outside a window function
}

func (t Table) scope() *scope {
	s := &scope{at: here(), plan: t.plan, columns: t.plan.Columns(), aliases: t.aliases}
	if s.aliases == nil {
		s.aliases = make([]string, len(s.columns))
	}
	return s
}

// matches returns the positions of the columns that a name may mean.
func (s *scope) matches(name string) []int {
	var plain, qualified []int
	for i, c := range s.columns {
		if c.Name == name {
			plain = append(plain, i)
		} else if s.aliases[i] != "" && s.aliases[i]+"."+c.Name == name {
			qualified = append(qualified, i)
		}
	}
	if plain == nil {
		return qualified
	}
	return plain
}

// find returns the position of the one column that a name means.
func (s *scope) find(name string) (int, error) {
	switch found := s.matches(name); {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return 0, fmt.Errorf("%d columns are named %q; give their tables aliases with As, and write %q", len(found), name, "alias."+name)
	case s.group != nil && s.group.input.matches(name) != nil:
		return 0, fmt.Errorf("the column %q is neither a key of GroupBy nor inside an aggregate", name)
	case s.group != nil:
		return s.group.input.find(name)
	}
	const most = 20
	var names []string
	for i, c := range s.columns[:min(len(s.columns), most)] {
		if s.aliases[i] != "" {
			c.Name = s.aliases[i] + "." + c.Name
		}
		names = append(names, columns.Quote(c.Name))
	}
	if len(s.columns) > most {
		names = append(names, fmt.Sprintf("and %d more", len(s.columns)-most))
	}
	return 0, fmt.Errorf("there is no column %s, only %s", columns.Quote(name), strings.Join(names, ", "))
}

func (s *scope) column(name string) (rel.Expr, error) {
	i, err := s.find(name)
	if err != nil {
		return nil, err
	}
	return s.columns[i], nil
}

func (s *scope) bind(e Expr) (rel.Expr, error) {
	if e.bind == nil {
		return nil, errors.New("an Expr is the zero value; make one with Col, Lit or Call")
	}
	return e.bind(s)
}

func (s *scope) bindAll(exprs []Expr) (bound []rel.Expr, err error) {
	bound = make([]rel.Expr, len(exprs))
	for i, e := range exprs {
		if bound[i], err = s.bind(e); err != nil {
			return nil, err
		}
	}
	return bound, nil
}

func (s *scope) condition(clause string, e Expr) (rel.Expr, error) {
	bound, err := s.bind(e)
	if err != nil {
		return nil, err
	}
	return resolve.Condition(clause, bound)
}

// output is a column that a transformation makes.
type output struct {
	expr        rel.Expr
	name, alias string
}

const unnamed = "?column?"

// outputs binds expressions, and names them.
func (s *scope) outputs(exprs []Expr) ([]output, error) {
	bound, err := s.bindAll(exprs)
	if err != nil {
		return nil, err
	}
	outputs := make([]output, len(exprs))
	for i, e := range exprs {
		o := output{expr: resolve.Settle(bound[i]), name: cmp.Or(e.name, unnamed)}
		if found := s.matches(e.column); e.name == "" && e.column != "" {
			o.name, o.alias = s.columns[found[0]].Name, s.aliases[found[0]]
		}
		outputs[i] = o
	}
	return outputs, nil
}

// all returns the columns as they are.
func (s *scope) all() []output {
	outputs := make([]output, len(s.columns))
	for i, c := range s.columns {
		outputs[i] = output{c, c.Name, s.aliases[i]}
	}
	return outputs
}

// project returns the plan that has exactly the outputs.
func (s *scope) project(outputs []output) (rel.Node, []string, error) {
	if len(outputs) == 0 {
		return nil, nil, errors.New("no column would be left")
	}
	p := &rel.Project{At: s.at, Input: s.plan}
	aliases := make([]string, len(outputs))
	for i, o := range outputs {
		c, _ := o.expr.(rel.Column)
		p.Output = append(p.Output, rel.NewColumn(rel.Field{Name: o.name, Type: o.expr.ResultType(), NotNull: c.NotNull}))
		p.Exprs, aliases[i] = append(p.Exprs, o.expr), o.alias
	}
	return p, aliases, nil
}

// compute adds a column to the plan for each output, and returns those.
func (s *scope) compute(outputs []output) []rel.Column {
	if len(outputs) == 0 {
		return nil
	}
	p := &rel.Project{At: s.at, Input: s.plan, Output: slices.Clone(s.plan.Columns())}
	for _, c := range p.Output {
		p.Exprs = append(p.Exprs, c)
	}
	for _, o := range outputs {
		c, _ := o.expr.(rel.Column)
		p.Output = append(p.Output, rel.NewColumn(rel.Field{Name: o.name, Type: o.expr.ResultType(), NotNull: c.NotNull}))
		p.Exprs = append(p.Exprs, o.expr)
	}
	s.plan = p
	return slices.Clip(p.Output[len(p.Output)-len(outputs):])
}

func sortExprs(keys []SortKey) []Expr {
	exprs := make([]Expr, len(keys))
	for i, k := range keys {
		exprs[i] = k.by
	}
	return exprs
}

// order returns the keys, given the columns that hold their values.
func order(keys []SortKey, values []rel.Column) []rel.SortKey {
	terms := make([]rel.SortKey, len(keys))
	for i, k := range keys {
		terms[i] = rel.SortKey{Column: values[i], Descending: k.descending, NullsFirst: k.nullsFirst}
	}
	return terms
}
