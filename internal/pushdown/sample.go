package pushdown

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/database"
	"github.com/gamelan-dataflow/gamelan/internal/history"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// sample is some rows of a table, as a spot that filters and projects it has them.
// Each starts with whether it passes the filters, and goes on with the columns.
type sample struct {
	inquiry
	joined rel.ColumnSet

	rows      float64 // of the table
	scattered bool    // they are from all over it, and not just its first
}

// samples asks for rows of the tables whose statistics are stale, or have no EXPLAIN
// to speak for them, if they are filtered or their keys are not known to be unique.
func (v *survey) samples(db *database.DB) (inquiries []*inquiry) {
	joined, grouped := v.keyColumns()
	leaf := func(at *spot) bool { return at != nil && at.in(db) && at.table() != nil && at.part.simple() }
	for _, at := range v.spots {
		if !leaf(at) || leaf(at.above) || at.part.explained() {
			continue
		}
		// A view may have to be computed in full for its first row.
		table := at.part.tables[0]
		s := &sample{inquiry: inquiry{at: at, basis: bySample}, joined: joined, rows: table.Table.Rows}
		if table.Table.Stale {
			s.basis += ", for want of fresh statistics"
		}
		parts := []string{s.basis, string(at.key)}
		for i, c := range at.part.columns {
			column := at.part.values[c.ID].column
			unique := column != nil && !table.Table.Stale && column.Distinct >= s.rows
			if (joined[c.ID] || grouped[c.ID]) && !unique {
				s.columns, parts = append(s.columns, c), append(parts, fmt.Sprint(i, c.Name, joined[c.ID]))
			}
		}
		if s.rows == 0 || len(s.columns) == 0 && len(at.part.where) == 0 {
			continue
		}
		s.pose = func(ctx context.Context) (*database.Question, error) { return v.question(ctx, s) }
		s.key, s.read = history.KeyOf(parts...), s.answer
		inquiries = append(inquiries, &s.inquiry)
	}
	return inquiries
}

// keyColumns returns the columns from which the keys of joins and of groups are made.
func (v *survey) keyColumns() (joined, grouped rel.ColumnSet) {
	joined, grouped = rel.ColumnSet{}, rel.ColumnSet{}
	for _, at := range slices.Backward(v.spots) {
		switch n := at.node.(type) {
		case *rel.Join:
			joined.Add(rel.Reads(keysOf(n)...)...)
		case *rel.Aggregate:
			grouped.Add(n.Keys...)
		case *rel.Project:
			for _, set := range []rel.ColumnSet{joined, grouped} {
				for i, c := range n.Output {
					if set[c.ID] {
						set.Add(rel.Reads(n.Exprs[i])...)
					}
				}
			}
		}
	}
	return joined, grouped
}

// mostSampled is how many rows a sample is meant to have at most.
const mostSampled = 2000

// question picks the rows. Twice the root of a table's rows have twice as many pairs
// as it has rows, and so show a key that each value of has more than a row or two.
func (v *survey) question(ctx context.Context, s *sample) (*database.Question, error) {
	const least = 500
	q, n := s.at.part.query, int(min(max(2*math.Sqrt(s.rows), least), mostSampled))
	table, passes := q.tables[0], "1"
	if len(q.where) > 0 {
		passes = "CASE WHEN " + strings.Join(q.where, " AND ") + " THEN 1 ELSE 0 END"
	}
	q.where = nil
	if s.rows > mostSampled || table.Table.Stale {
		picked, err := q.db.Sample(ctx, table.Table, table.alias, n)
		if err != nil {
			return nil, err
		}
		s.rows = cmp.Or(picked.Rows, s.rows)
		if s.scattered = picked.Where != "" && s.rows > mostSampled; s.scattered {
			q.restrict(picked.Where)
		}
	}
	if q.limit = q.db.Dialect.Limit(0, mostSampled); s.scattered {
		q.limit = q.db.Dialect.Limit(0, 10*mostSampled)
	}
	values, types := []value{{Expr: dialect.Expr{SQL: passes}}}, []rel.Type{rel.Int64.Type()}
	for _, c := range s.columns {
		values, types = append(values, q.values[c.ID]), append(types, c.Type)
	}
	spelled := v.pass.spelled(q, values)
	question := &database.Question{SQL: spelled.SQL, Args: spelled.Args, Types: types}
	if table.Table.Files != nil {
		question.Files = table.Table
	}
	return question, nil
}

func (s *sample) answer(rows [][]rel.Value) answer {
	const enough = 30 // rows to go by
	a, scan := s.blank(), s.at.table()
	if len(rows) == 0 {
		return a
	}
	// Rows that stop short of their limit are all that there are, whatever the statistics say.
	whole := !s.scattered && len(rows) < mostSampled
	if s.rows = max(s.rows, float64(len(rows))); whole {
		s.rows = float64(len(rows))
	}
	a[ofTable] = s.rows

	passing := slices.DeleteFunc(slices.Clone(rows), func(row []rel.Value) bool { return row[0].Int == 0 })
	share, tested := max(float64(len(passing)), 0.5)/float64(len(rows)), rel.ColumnSet{}
	if filter := s.at.counted(); filter != scan && (s.scattered || whole || len(passing) > 0 && len(passing) < len(rows)) {
		// A table's first rows say nothing of a condition that all or none of them meet.
		if a[ofRows] = s.rows * share; len(passing) == 0 { // There may be far fewer.
			a[ofRows] = s.rows * min(share, filter.rows/scan.rows)
		}
		tested.Add(rel.Reads(rel.Exprs(filter.node)...)...)
	}

	for i, c := range s.columns {
		of, all := rows, s.rows
		if tested[c.ID] && len(passing) >= enough {
			of, all = passing, s.rows*share
		} else if tested[c.ID] {
			continue
		}
		if s.joined[c.ID] {
			a[ofColumns+i] = matching(of, i+1, all, s.scattered || whole)
		} else {
			a[ofColumns+i] = groups(of, i+1, all)
		}
	}
	return a
}

// matching returns the number of equally common values that would match each other
// as often as a column's do, so that a few very common ones count for what they cost.
// Neighbours in a table are often alike, so its first rows are compared by halves.
func matching(rows [][]rel.Value, column int, all float64, fair bool) float64 {
	seen, half := map[rel.Value]float64{}, len(rows)/2
	var equal, pairs, before float64
	for i, row := range rows {
		if row[column].Null {
			continue
		}
		if fair || i >= half {
			equal, pairs = equal+seen[row[column]], pairs+before
		}
		if fair || i < half {
			seen[row[column]]++
			before++
		}
	}
	return all / (1 + (all-1)*equal/max(pairs, 1))
}

// groups estimates how many values a column has, from how many were seen only once.
func groups(rows [][]rel.Value, column int, all float64) float64 {
	seen, once, n := map[rel.Value]int{}, 0.0, float64(len(rows))
	for _, row := range rows {
		seen[row[column]]++
	}
	for _, times := range seen {
		if times == 1 {
			once++
		}
	}
	return n * float64(len(seen)) / (n - once + once*n/all)
}
