package pushdown

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/database"
	"github.com/gamelan-dataflow/gamelan/internal/dbcost"
	"github.com/gamelan-dataflow/gamelan/internal/history"
	"github.com/gamelan-dataflow/gamelan/internal/inside"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/rewrite"
)

// survey is a plan's operators, and where each could run.
type survey struct {
	run   inside.Run
	pass  *splitter // which has spelled the parts
	spots []*spot   // inputs first
	dbs   []*database.DB

	// On the driver:
	sizes *rewrite.Estimator // with all that is known
	rates map[int]*rates     // by database
}

// spot is an operator that is to be placed.
type spot struct {
	node   rel.Node
	index  int
	inputs []*spot
	above  *spot
	need   []rel.Column

	part    *part   // the statement that would end in it, if one can
	checked float64 // the rows whose types that would test first
	keys    *joinKeys

	// On the driver:
	key   history.Key // the same wherever it has the same meaning
	input float64     // the rows of its sources
	found finding     // by asking its database
	rows  float64
	work  float64 // in its database, with all below it, once that is worked out
	basis string

	known  bool // its rows are the user's, or those of an earlier run
	hedged bool // it is kept from its database, in case it multiplies rows
}

func newSurvey(run inside.Run, root rel.Node, sizes *rewrite.Estimator) (*survey, error) {
	v := &survey{run: run, pass: newSplitter(run, sizes), rates: map[int]*rates{}}
	v.pass.spots = map[rel.Node]*spot{}
	if _, err := v.pass.split(root); err != nil {
		return nil, err
	}
	for i, n := range inputsFirst(root) {
		at := v.pass.spots[n]
		at.index, v.spots = i, append(v.spots, at)
		for _, input := range n.Inputs() {
			at.inputs = append(at.inputs, v.pass.spots[input])
			v.pass.spots[input].above = at
		}
		if t := tableOf(n); t != nil && v.platform(t.DB) == engine {
			v.dbs = append(v.dbs, t.DB)
		}
		if run.Driver != nil {
			at.identify()
		}
		if join, ok := n.(*rel.Join); ok && run.Pushdown == "auto" {
			v.offerKeys(at, join)
		}
	}
	return v, nil
}

// engine is the first platform of a search. The databases follow.
const engine = 0

func (v *survey) platform(db *database.DB) int {
	return 1 + slices.IndexFunc(v.dbs, func(other *database.DB) bool { return other.ID == db.ID })
}

// note records, in a first pass, the part that would end in an operator.
func (s *splitter) note(n rel.Node, need rel.ColumnSet, p *part, loose bool) {
	if s.spots == nil {
		return
	}
	at := &spot{node: n, need: slices.DeleteFunc(slices.Clone(n.Columns()), func(c rel.Column) bool { return !need[c.ID] })}
	if s.spots[n] = at; p == nil {
		return
	}
	own := *p
	own.loose, own.values = loose, maps.Clone(p.values)
	at.part = &own
	if checker, ok := p.db.Dialect.(dbcost.Checker); ok {
		for _, table := range p.tables {
			if slices.ContainsFunc(table.Columns, checker.Checks) {
				at.checked += table.Table.Rows
			}
		}
	}
}

// identify needs the inputs to have been identified.
func (at *spot) identify() {
	parts := []string{rel.Describe(at.node)}
	if scan, ok := at.node.(*rel.Scan); ok {
		at.input = scan.Source.Stats().Rows
	}
	if t := tableOf(at.node); t != nil {
		parts = append(parts, t.DB.Name, t.Description.Schema)
	}
	for _, input := range at.inputs {
		parts, at.input = append(parts, string(input.key)), at.input+input.input
	}
	// Names alone do not tell apart the columns of a table that is joined to itself.
	if reads := rel.Exprs(at.node); len(at.inputs) > 0 {
		places := map[rel.ColumnID]int{}
		for _, input := range at.inputs {
			for _, c := range input.node.Columns() {
				places[c.ID] = len(places)
			}
		}
		for _, c := range rel.Reads(reads...) {
			parts = append(parts, fmt.Sprint(places[c.ID]))
		}
	}
	at.key = history.KeyOf(parts...)
}

// counted returns the operator at or below this one that decides how many rows it has.
func (at *spot) counted() *spot {
	for rel.KeepsCount(at.node) {
		at = at.inputs[0]
	}
	return at
}

// table returns the scan under a spot that only filters and projects a database's table.
func (at *spot) table() *spot {
	for {
		switch at.node.(type) {
		case *rel.Filter, *rel.Project:
			at = at.inputs[0]
		default:
			if tableOf(at.node) == nil {
				return nil
			}
			return at
		}
	}
}

// heavy returns the joins, aggregates and sorts at and below a spot, the last first.
func (at *spot) heavy() (spots []*spot) {
	switch at.node.(type) {
	case *rel.Join, *rel.Aggregate, *rel.Sort:
		spots = append(spots, at)
	}
	for _, input := range at.inputs {
		spots = append(spots, input.heavy()...)
	}
	return spots
}

// workKey is that of the seconds that a database has taken, up to and with an operator.
func (at *spot) workKey() history.Key { return history.KeyOf("work", string(at.key)) }

// databases adds to a set those that a spot reads.
func (at *spot) databases(into map[int]bool) map[int]bool {
	if t := tableOf(at.node); t != nil {
		into[t.DB.ID] = true
	}
	for _, input := range at.inputs {
		input.databases(into)
	}
	return into
}
