package rewrite

import (
	"maps"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// Width returns the likely bytes of some of a plan's columns in one row.
func (e *Estimator) Width(n rel.Node, columns []rel.Column) float64 {
	return e.profile(n).width(columns)
}

// Distinct returns how many values an expression likely has in a plan's rows. If
// that is guessed, it is only an upper bound.
func (e *Estimator) Distinct(n rel.Node, of rel.Expr) (count float64, guessed bool) {
	p := e.profile(n)
	s := p.of(of)
	return p.distinct(s), s.guessed
}

// Stats describes some of a plan's columns as a source of them would.
func (e *Estimator) Stats(n rel.Node, columns []rel.Column) rel.Stats {
	p := e.profile(n)
	stats := rel.Stats{Rows: p.rows, Bytes: p.rows * p.width(columns), From: "an estimate from its sources' statistics"}
	for _, c := range columns {
		s := p.of(c)
		field := rel.FieldStats{NullShare: s.nulls, Width: max(s.width-8, 1)}
		if !s.guessed {
			field.Distinct = s.domain
		}
		stats.Fields = append(stats.Fields, field)
	}
	return stats
}

// Correct replaces the estimates of a node's rows, and of the distinct values in
// some of its columns. It must come before any question about a node above.
func (e *Estimator) Correct(n rel.Node, rows float64, distinct map[rel.ColumnID]float64) {
	old := e.profile(n)
	p := profile{min(max(rows, 1), maxRows), map[rel.ColumnID]spread{}}
	if scan, ok := n.(*rel.Scan); ok {
		old = scanProfile(scan, p.rows)
	}
	maps.Copy(p.columns, old.columns)
	for _, c := range n.Columns() {
		if count, ok := distinct[c.ID]; ok {
			s := p.of(c)
			s.domain, s.guessed = max(count, 1), false
			p.columns[c.ID] = s
		}
	}
	e.known[n] = p
}
