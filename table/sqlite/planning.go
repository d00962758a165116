package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gamelan-dataflow/gamelan/internal/dbcost"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// Speeds is that of one of the driver's cores. SQLite groups by sorting, and joins
// through B-trees.
func (sqlite) Speeds() dbcost.Speeds {
	return dbcost.Speeds{
		Statement: 100e-6, Scan: 100e-9, Check: 250e-9, Term: 40e-9, Arithmetic: 200e-9, Build: 900e-9, Probe: 400e-9, Seek: 450e-9, Pair: 80e-9,
		Group: 600e-9, NewGroup: 100e-9, Fold: 100e-9, Compare: 35e-9,
		Row: 100e-9, Value: 250e-9, Byte: 2e-9, Key: 1.5e-6, Cores: 1, Embedded: true,
	}
}

func (sqlite) Checks(c *dialect.Column) bool { return misfit(c, "") != "" }

// Sample picks rows by their numbers.
func (c *conn) Sample(ctx context.Context, t *dialect.Table, alias string, n int) (sample dbcost.Sample, err error) {
	var low, high sql.NullInt64
	ends := "SELECT (SELECT min(_rowid_) FROM " + qualified(t) + "), (SELECT max(_rowid_) FROM " + qualified(t) + ")"
	if c.session.QueryRowContext(ctx, ends).Scan(&low, &high) != nil {
		return sample, ctx.Err() // A table WITHOUT ROWID has no numbers.
	}
	if ids := dbcost.Scatter(low.Int64, high.Int64, t.Rows, n, func(i int64) string { return strconv.FormatInt(i, 10) }); ids != "" {
		sample.Where = "(" + alias + "._rowid_ IN (" + ids + "))"
	}
	return sample, nil
}

// Among gives one JSON array, since the driver takes quadratic time to bind many values.
func (sqlite) Among(x dialect.Expr, values []dialect.Value, bind dialect.Bind) string {
	kind, list := x.Type.Kind, make([]any, len(values))
	for i, v := range values {
		switch {
		case kind.Integer(), kind.Instant():
			list[i] = v.Int
		case kind.Textual() && utf8.ValidString(v.Text) && !strings.ContainsRune(v.Text, 0):
			list[i] = v.Text
		default:
			return ""
		}
	}
	array, err := json.Marshal(list)
	if err != nil {
		return ""
	}
	return "(" + x.SQL + " IN (SELECT value FROM json_each(" + bind(string(array)) + ")))"
}
