// Package pushdown gives databases the parts of a plan that they run exactly and
// for less than the engine would, each as one statement. It decides what a statement
// looks like, and a dialect how each piece is spelled.
//
// The driver makes the choices, from estimates, samples and the history, and puts
// them in the journal. Every process then splits the plan by them, with no I/O.
//
// It is an engine part, not offered to users: it may change in any release.
package pushdown

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/database"
	"github.com/gamelan-dataflow/gamelan/internal/inside"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/rewrite"
	"github.com/gamelan-dataflow/gamelan/internal/secret"
)

// splitter is one pass over a plan.
type splitter struct {
	mode      string
	splitSize int64
	secrets   secret.Set
	sizes     *rewrite.Estimator // by statistics alone, as they cut partitions

	// A first pass has no choices. It pushes all that it can, and notes that in spots.
	choices map[rel.Node]*placed
	spots   map[rel.Node]*spot
	witness *witness // on the driver

	readings map[int]*database.Reading // by database
	filters  map[rel.Node]*database.KeyFilter
	origins  map[rel.Node]rel.Node // of the operators that are left to the engine
	args     []any                 // all that has been bound
	aliases  int
	err      error
}

func newSplitter(run inside.Run, sizes *rewrite.Estimator) *splitter {
	return &splitter{
		mode: run.Pushdown, splitSize: run.SplitSize, secrets: *run.Secrets, sizes: sizes,
		readings: map[int]*database.Reading{}, filters: map[rel.Node]*database.KeyFilter{}, origins: map[rel.Node]rel.Node{},
	}
}

// split returns a plan for the engine.
func (s *splitter) split(root rel.Node) (rel.Node, error) {
	need := rel.SetOf(root.Columns())
	plan, p := s.visit(root, need)
	if p != nil {
		plan = s.finish(p, need, "")
	}
	return plan, s.err
}

// part is a subtree that a database can run, though for some of its columns it
// may give only what they are made from. Pushing an operator changes a copy.
type part struct {
	query
	node rel.Node

	// later holds the columns that the engine is to compute from the query's.
	// Leaving them lets the database go on to sort and limit by others.
	later   map[rel.ColumnID]rel.Expr
	canFail bool     // one of them can, so no row may be dropped before it
	stayed  []string // why they are left

	loose bool // it gives more rows than its node does
}

// visit returns either a plan for the engine, which has at least the columns that
// are needed, or a part that has yet to be finished.
func (s *splitter) visit(n rel.Node, need rel.ColumnSet) (rel.Node, *part) {
	if table := tableOf(n); table != nil {
		p := s.scan(n.(*rel.Scan), table)
		s.note(n, need, p, false)
		return nil, p
	}
	below := needs(n, need)
	inputs := slices.Clone(n.Inputs())
	parts := make([]*part, len(inputs))
	for i, input := range inputs {
		inputs[i], parts[i] = s.visit(input, below)
	}
	if !slices.ContainsFunc(parts, func(p *part) bool { return p != nil }) {
		s.note(n, need, nil, false)
		s.refusePin(n, errors.New("its rows do not come from a database"))
		return s.keep(n, inputs), nil
	}

	p, rest, why := s.push(n, parts)
	s.note(n, need, p, rest != nil)
	if p != nil && rest == nil {
		if _, computes := n.(*rel.Project); computes && len(p.stayed) > len(parts[0].stayed) {
			s.refusePin(n, errors.New(p.stayed[len(p.stayed)-1]))
		}
		return nil, p
	}
	s.refusePin(n, why)
	if p != nil {
		at, need := rel.At{Site: n.Where()}, maps.Clone(need)
		need.Add(rel.Reads(rest)...)
		filter := &rel.Filter{At: at, Input: n, Cond: rest}
		p.loose = true
		filter.Input = s.finish(p, need, s.stayed(filter, why))
		return filter, nil
	}
	for i, p := range parts {
		if p != nil {
			inputs[i] = s.finish(p, below, s.stayed(n, why))
		}
	}
	return s.keep(n, inputs), nil
}

// tableOf returns the database's table that a node scans, if it does.
func tableOf(n rel.Node) *database.Table {
	if scan, ok := n.(*rel.Scan); ok {
		table, _ := scan.Source.(*database.Table)
		return table
	}
	return nil
}

// keep leaves an operator to the engine, with the given inputs.
func (s *splitter) keep(n rel.Node, inputs []rel.Node) rel.Node {
	for i, input := range n.Inputs() {
		if filter := s.filters[input]; filter != nil {
			filter.Feed = feedOf(s.choices[input].keys, inputs[1-i])
		}
	}
	kept := rel.WithInputs(n, inputs...)
	s.origins[kept] = n
	return kept
}

// refusePin fails the plan if an operator that stays behind is pinned to its database.
func (s *splitter) refusePin(n rel.Node, why error) {
	if n.Marks().Pin == "sql" && s.err == nil {
		s.err = fmt.Errorf("%s: %s is pinned to sql, but %w", n.Where(), s.brief(rel.Describe(n)), why)
	}
}

// needs returns what an operator needs of its inputs.
func needs(n rel.Node, above rel.ColumnSet) rel.ColumnSet {
	below := rel.SetOf(rel.Reads(rel.Exprs(n)...))
	switch n := n.(type) {
	case *rel.Project, *rel.Aggregate:
	case *rel.SetOp:
		below.Add(slices.Concat(n.Left.Columns(), n.Right.Columns())...)
	default:
		maps.Copy(below, above)
	}
	return below
}

func (s *splitter) stayed(n rel.Node, why error) string {
	return fmt.Sprintf("%s: %v", s.brief(rel.Describe(n)), why)
}

func (s *splitter) brief(text string) string { return s.secrets.Brief(text, 120) }

var errTooLarge = errors.New("the statement would be too large")

// push returns the part that ends in n, or why there is none. A part may give
// too many rows: rest is then the condition that remains, with why it does.
func (s *splitter) push(n rel.Node, inputs []*part) (_ *part, rest rel.Expr, why error) {
	switch choice, pin := s.choices[n], n.Marks().Pin; {
	case rel.InEngine(pin):
		return nil, nil, errors.New("it is pinned to " + pin)
	case s.mode == "never":
		return nil, nil, errors.New("pushdown is set to never")
	case slices.ContainsFunc(inputs, func(p *part) bool { return p == nil }):
		return nil, nil, errors.New("its other input is not computed in this database")
	case inputs[0].db.ID != inputs[len(inputs)-1].db.ID:
		return nil, nil, errors.New("its inputs are in different databases")
	case choice != nil && choice.Kept != "":
		return nil, nil, errors.New(choice.Kept)
	}
	for _, p := range inputs {
		if len(p.later) > 0 && !passes(n, p) {
			return nil, nil, errors.New("it comes after a column that the engine computes")
		}
	}
	p, last := *inputs[0], *inputs[len(inputs)-1]
	switch n := n.(type) {
	case *rel.Filter:
		rest, why = s.filter(&p, n)
	case *rel.Project:
		why = s.project(&p, n)
	case *rel.Aggregate:
		why = s.aggregate(&p, n)
	case *rel.Sort:
		why = s.sort(&p, n)
	case *rel.Limit:
		why = s.limit(&p, n)
	case *rel.Join:
		rest, why = s.join(&p, &last, n)
	case *rel.SetOp:
		why = s.combine(&p.query, last.query, n)
	default:
		why = errors.New("windows are not pushed down")
	}
	if why != nil && rest == nil {
		return nil, nil, why
	} else if p.tooLarge() {
		return nil, nil, errTooLarge
	}
	p.node = n
	return &p, rest, why
}

// passes reports whether an operator can go below a part's later columns.
func passes(n rel.Node, p *part) bool {
	readsLater := slices.ContainsFunc(rel.Reads(rel.Exprs(n)...), func(c rel.Column) bool { return p.later[c.ID] != nil })
	switch n.(type) {
	case *rel.Project:
		return true
	case *rel.Sort:
		return !readsLater
	case *rel.Filter, *rel.Limit:
		return !p.canFail
	}
	return false
}
