// This program is built as a module of its own. It has a whole dialect, for a
// database whose equality ignores case, and uses it on a SQLite file.
package main

import (
	"context"
	"database/sql"
	"os"
	"strings"

	_ "modernc.org/sqlite"

	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

func init() { dialect.Register("blind", blind{}) }

type blind struct{ dialect.Standard }

func (b blind) Call(c dialect.Call) (string, dialect.Rating) {
	if c.Func == "=" && c.Args[0].Type.Kind == dialect.Text {
		return c.Standard(), dialect.Superset
	}
	return b.Standard.Call(c)
}

func (blind) Connect(_ context.Context, url, _ string) (dialect.Conn, error) {
	db, err := sql.Open("sqlite", strings.TrimPrefix(url, "blind:"))
	return conn{db}, err
}

type conn struct{ *sql.DB }

func (c conn) Describe(ctx context.Context, _, name string) (*dialect.Table, error) {
	rows, err := c.QueryContext(ctx, "SELECT name, type FROM pragma_table_info(?)", name)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	t := &dialect.Table{Name: name}
	for rows.Next() {
		var column dialect.Column
		if err := rows.Scan(&column.Name, &column.Native); err != nil {
			return nil, err
		}
		column.Type.Kind = map[string]dialect.Kind{"INT": dialect.Int64, "TEXT": dialect.Text}[column.Native]
		t.Columns = append(t.Columns, column)
	}
	if len(t.Columns) == 0 {
		return nil, dialect.ErrNoTable
	}
	return t, rows.Err()
}

func (c conn) Read(ctx context.Context, _ string, queries []dialect.Query) error {
	tx, err := c.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	for _, q := range queries {
		rows, err := tx.QueryContext(ctx, q.SQL, q.Args...)
		if err != nil {
			return err
		}
		if err := q.Scan(rows); err != nil {
			return err
		}
	}
	return nil
}

type args struct{ URL, Query string }

var job = rdd.Define("outside", func(c *rdd.Context, a args) (rdd.None, error) {
	return rdd.None{}, table.SQL(c, a.Query, table.Tables{"d": table.Open(c, a.URL)}).Print(os.Stdout, table.CSV)
})

func main() { rdd.Main(job) }
