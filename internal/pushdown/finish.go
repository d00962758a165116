package pushdown

import (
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
	if p.multiplier != nil && s.multiplies(p.multiplier, p.node) {
		s.kept[p.multiplier] = true
	}
	at := rel.At{Site: p.node.Where()}
	outputs := slices.DeleteFunc(slices.Clone(p.node.Columns()), func(c rel.Column) bool { return !need[c.ID] })
	exprs, computes := make([]rel.Expr, len(outputs)), false
	for i, c := range outputs {
		if exprs[i] = c; p.later[c.ID] != nil {
			exprs[i], computes = p.later[c.ID], true
		}
	}

	statement := &database.Statement{Stayed: slices.Clone(p.stayed)}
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
	size := s.sizes.Size(p.node)
	share := float64(len(statement.Columns)) / float64(max(1, len(p.node.Columns())))
	statement.Estimate = rel.Stats{Rows: size.Rows, Bytes: size.Bytes * share, From: "an estimate from the database's statistics"}
	s.divide(statement, p.query, values)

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
	const maxPartitions = 256
	bytes, size := statement.Estimate.Bytes, float64(s.splitSize)
	if size == 0 {
		size = min(max(bytes/32, 8<<20), 64<<20)
	}
	n := int(min(max(math.Ceil(bytes/size), 1), maxPartitions))

	var uses []dialect.Use
	for _, table := range q.tables {
		uses = append(uses, table.Use)
	}
	add := func(q query) {
		sql, args := s.number(q.spell(values), q.db.Dialect)
		statement.Queries = append(statement.Queries, dialect.Query{SQL: sql, Args: args, Uses: uses})
	}
	divider, divides := q.db.Dialect.(dialect.Divider)
	table := q.tables[0]
	simple := len(q.tables) == 1 && q.nesting == 0 && !q.grouped && q.order == nil && q.limit == ""
	if !divides || !simple || n == 1 || table.Table.Extent < 2 {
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
