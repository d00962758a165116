package pushdown

import (
	"cmp"
	"math"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/database"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// finish returns the plan that reads a part's needed columns. next is the
// operator that stayed behind, and why.
func (s *splitter) finish(p *part, need rel.ColumnSet, next string) rel.Node {
	if s.spots != nil {
		return p.node // A first pass needs no statements.
	}
	choice := cmp.Or(s.choices[p.node], &placed{})
	if choice.keys != nil {
		s.open(&p.query)
	}
	at := rel.At{Site: p.node.Where()}
	outputs := slices.DeleteFunc(slices.Clone(p.node.Columns()), func(c rel.Column) bool { return !need[c.ID] })
	exprs, computes := make([]rel.Expr, len(outputs)), false
	for i, c := range outputs {
		if exprs[i] = c; p.later[c.ID] != nil {
			exprs[i], computes = p.later[c.ID], true
		}
	}

	statement := &database.Statement{Stayed: slices.Clone(p.stayed), Forecast: choice.Forecast}
	if next != "" {
		statement.Stayed = append(statement.Stayed, next)
	}
	scan := &rel.Scan{At: at, Source: statement, Output: rel.Reads(exprs...)}
	var values []value
	for i, c := range scan.Output {
		v, column := p.values[c.ID], database.Column{Field: c.Field}
		if v.column != nil {
			column.Origin = origin(v.table.Table, v.column)
		}
		scan.Fields, values, statement.Columns = append(scan.Fields, i), append(values, v), append(statement.Columns, column)
	}
	if len(values) == 0 {
		statement.Columns = []database.Column{{Field: rel.Field{Name: "filler", Type: rel.Int64.Type()}}}
	}
	statement.Estimate = s.sizes.Stats(p.node, scan.Output)
	statement.Estimate.From = "an estimate from the database's statistics"
	if choice.keys != nil {
		share := choice.keys.share(s.sizes)
		statement.Estimate.Rows, statement.Estimate.Bytes = statement.Estimate.Rows*share, statement.Estimate.Bytes*share
		statement.Keys = s.keyFilter(choice.keys, p.query, values)
		s.filters[p.node] = statement.Keys
	}
	s.divide(statement, p.query, values)
	if s.witness != nil {
		statement.Measured = s.witness.ofStatement(p.node, statement.Partitions)
	}

	if s.readings[p.db.ID] == nil {
		s.readings[p.db.ID] = p.db.NewReading()
	}
	s.readings[p.db.ID].Add(statement)
	if computes || len(scan.Output) != len(outputs) {
		return &rel.Project{At: at, Input: scan, Output: outputs, Exprs: exprs}
	}
	return scan
}

// divide gives a statement its partitions and its queries: one for each range,
// if it only filters and projects a large table that has ranges.
func (s *splitter) divide(statement *database.Statement, q query, values []value) {
	n, table := s.partitions(statement.Estimate.Bytes), q.tables[0]
	add := func(q query) { statement.Queries = append(statement.Queries, s.spelled(q, values)) }
	divider := q.divider()
	if divider == nil || n == 1 || statement.Keys != nil {
		statement.Partitions = int(min(float64(n), 1+statement.Estimate.Rows/batch.Rows))
		add(q)
		return
	}
	statement.Partitions = int(min(int64(n), table.Table.Extent))
	for i := range statement.Partitions {
		ranged := q
		ranged.restrict(divider.Range(table.Table, table.alias, i, statement.Partitions, s.bind))
		add(ranged)
	}
}

func (s *splitter) partitions(bytes float64) int {
	const most = 256
	size := float64(s.splitSize)
	if size == 0 {
		size = min(max(bytes/32, 8<<20), 64<<20)
	}
	return int(min(max(math.Ceil(bytes/size), 1), most))
}

// simple reports whether a query only filters and projects one table.
func (q *query) simple() bool {
	return len(q.tables) == 1 && q.nesting == 0 && !q.grouped && q.order == nil && q.limit == ""
}

// divider returns nil unless the query can be read in ranges.
func (q *query) divider() dialect.Divider {
	if divider, ok := q.db.Dialect.(dialect.Divider); ok && q.simple() && q.tables[0].Table.Extent >= 2 {
		return divider
	}
	return nil
}

func (s *splitter) spelled(q query, values []value) (out dialect.Query) {
	for _, table := range q.tables {
		out.Uses = append(out.Uses, table.Use)
	}
	out.SQL, out.Args = s.number(q.spell(values), q.db.Dialect)
	return out
}
