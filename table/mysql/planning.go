package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/gamelan-dataflow/gamelan/internal/dbcost"
	"github.com/gamelan-dataflow/gamelan/internal/sqlspell"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// Speeds is MariaDB's, which gives a statement one core and groups in temporary tables.
func (mysql) Speeds() dbcost.Speeds {
	return dbcost.Speeds{
		Statement: 500e-6, Scan: 110e-9, Term: 25e-9, Arithmetic: 450e-9, Build: 300e-9, Probe: 900e-9, Seek: 1000e-9, Pair: 80e-9,
		Group: 200e-9, NewGroup: 500e-9, Fold: 50e-9, Compare: 27e-9,
		Row: 60e-9, Value: 170e-9, Byte: 2e-9, Key: 3e-6, Cores: 1,
	}
}

func (mysql) Padding(bytes int) string {
	return fmt.Sprintf("SELECT REPEAT(REPEAT('x', %d), %d)", min(bytes, 1024), max(bytes/1024, 1))
}

const primaryKey = `SELECT MIN(column_name) FROM information_schema.statistics
WHERE table_schema = ? AND table_name = ? AND index_name = 'PRIMARY' HAVING COUNT(*) = 1`

// Sample picks values of a primary key that is an integer. Without one it draws
// lots for every row of a small table, and gives up on a large one.
func (c *conn) Sample(ctx context.Context, t *dialect.Table, alias string, n int) (sample dbcost.Sample, err error) {
	const small = 30_000
	if t.Rows <= small {
		sample.Where = fmt.Sprintf("(RAND(1) < %g)", float64(n)/t.Rows)
	}
	var name string
	if err := c.session.QueryRowContext(ctx, primaryKey, t.Schema, t.Name).Scan(&name); errors.Is(err, sql.ErrNoRows) {
		return sample, nil
	} else if err != nil {
		return sample, c.fault(ctx, err)
	}
	if !slices.ContainsFunc(t.Columns, func(c dialect.Column) bool { return c.Name == name && c.Type.Kind.Integer() }) {
		return sample, nil
	}
	var low, high sql.NullInt64
	quote := mysql{}.Quote
	from := sqlspell.Table(mysql{}, t.Schema, t.Name)
	ends := "SELECT MIN(" + quote(name) + "), MAX(" + quote(name) + ") FROM " + from
	if err := c.session.QueryRowContext(ctx, ends).Scan(&low, &high); err != nil {
		return sample, c.fault(ctx, err)
	}
	among := func(rows float64, n int) string {
		keys := dbcost.Scatter(low.Int64, high.Int64, rows, n, func(i int64) string { return strconv.FormatInt(i, 10) })
		if keys == "" {
			return ""
		}
		return "(" + alias + "." + quote(name) + " IN (" + keys + "))"
	}
	// Either the keys have gaps, or the table has grown since its rows were counted.
	const tries, enough = 200, 20
	sample.Rows = t.Rows
	if span := float64(high.Int64) - float64(low.Int64) + 1; span > max(2*t.Rows, 10*tries) && among(span, tries) != "" {
		hits, err := c.Count(ctx, "SELECT COUNT(*) FROM "+from+" AS "+alias+" WHERE "+among(span, tries))
		if err != nil {
			return sample, err
		} else if hits >= enough {
			sample.Rows = span * float64(hits) / tries
		}
	}
	sample.Where = cmp.Or(among(sample.Rows, n), sample.Where)
	return sample, nil
}
