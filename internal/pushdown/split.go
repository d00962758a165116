// Package pushdown gives databases the parts of a plan that they can run exactly,
// each as one statement. It decides what a statement looks like, and a dialect
// how each piece is spelled. It does no I/O.
//
// It is an engine part, not offered to users: it may change in any release.
package pushdown

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/database"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/rewrite"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Split replaces each largest subtree of an optimized plan that one database
// can run by the scan of a statement. Nothing is sent until a task wants rows.
func Split(c *rdd.Context, root rel.Node) (rel.Node, error) {
	run := bridge.Run(c)
	sizes, kept := &rewrite.Estimator{}, map[*rel.Join]bool{}
	for {
		s := &splitter{mode: run.Pushdown, splitSize: run.SplitSize, sizes: sizes, kept: kept, readings: map[int]*database.Reading{}}
		before, need := len(kept), rel.SetOf(root.Columns())
		plan, p := s.visit(root, need)
		if p != nil {
			plan = s.finish(p, need, "")
		}
		if s.err != nil || len(kept) == before {
			return plan, s.err
		}
	}
}

// Explain spells the statements of a plan that [Split] returned.
func Explain(plan rel.Node) string {
	var text strings.Builder
	rel.Walk(plan, func(n rel.Node) bool {
		if scan, ok := n.(*rel.Scan); ok {
			if s, ok := scan.Source.(*database.Statement); ok {
				r := s.Report()
				fmt.Fprintf(&text, "to send to %s:\n%s", r.Database, r.Details())
			}
		}
		return true
	})
	return text.String()
}

// splitter is one pass over a plan.
type splitter struct {
	mode      string
	splitSize int64
	sizes     *rewrite.Estimator
	kept      map[*rel.Join]bool // joins that an earlier pass found to multiply rows

	readings map[int]*database.Reading // by database
	args     []any                     // all that has been bound
	aliases  int
	err      error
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

	multiplier *rel.Join // the last join that gives many more rows than it takes
}

// visit returns either a plan for the engine, which has at least the columns that
// are needed, or a part that has yet to be finished.
func (s *splitter) visit(n rel.Node, need rel.ColumnSet) (rel.Node, *part) {
	if scan, ok := n.(*rel.Scan); ok {
		if table, ok := scan.Source.(*database.Table); ok {
			return nil, s.scan(scan, table)
		}
	}
	below := needs(n, need)
	inputs := slices.Clone(n.Inputs())
	parts := make([]*part, len(inputs))
	for i, input := range inputs {
		inputs[i], parts[i] = s.visit(input, below)
	}
	if !slices.ContainsFunc(parts, func(p *part) bool { return p != nil }) {
		return rel.WithInputs(n, inputs...), nil
	}

	p, rest, why := s.push(n, parts)
	switch {
	case p != nil && rest == nil:
		return nil, p
	case p != nil:
		at, need := rel.At{Site: n.Where()}, maps.Clone(need)
		need.Add(rel.Reads(rest)...)
		filter := &rel.Filter{At: at, Input: n, Cond: rest}
		filter.Input = s.finish(p, need, stayed(filter, why))
		return filter, nil
	}
	for i, p := range parts {
		if p != nil {
			inputs[i] = s.finish(p, below, stayed(n, why))
		}
	}
	return rel.WithInputs(n, inputs...), nil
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

func stayed(n rel.Node, why error) string { return fmt.Sprintf("%s: %v", brief(rel.Describe(n)), why) }

func brief(text string) string {
	const most = 120
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return text
}

var errTooLarge = errors.New("the statement would be too large")

// push returns the part that ends in n, or why there is none. A part may give
// too many rows: rest is then the condition that remains, with why it does.
func (s *splitter) push(n rel.Node, inputs []*part) (_ *part, rest rel.Expr, why error) {
	switch {
	case s.mode == "never":
		return nil, nil, errors.New("pushdown is set to never")
	case slices.ContainsFunc(inputs, func(p *part) bool { return p == nil }):
		return nil, nil, errors.New("its other input is not computed in this database")
	case inputs[0].db.ID != inputs[len(inputs)-1].db.ID:
		return nil, nil, errors.New("its inputs are in different databases")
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
		s.limit(&p, n)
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
