package sqlite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	client "modernc.org/sqlite"

	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

type conn struct {
	pool    *sql.DB
	session *sql.Conn
}

// connector is a file's URI.
type connector string

var ownDriver = sync.OnceValue(newDriver)

func (c connector) Connect(context.Context) (driver.Conn, error) { return ownDriver().Open(string(c)) }

func (connector) Driver() driver.Driver { return ownDriver() }

func (sqlite) Connect(ctx context.Context, address, dir string) (dialect.Conn, error) {
	path, mode := strings.TrimPrefix(strings.TrimPrefix(address, "sqlite:"), "//"), "rw"
	for _, m := range []string{"ro", "rw", "rwc"} {
		if before, found := strings.CutSuffix(path, "?mode="+m); found {
			path, mode = before, m
		}
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist) && mode != "rwc":
		return nil, fmt.Errorf("there is no file %s; to make one, end the URL with ?mode=rwc", path)
	case err == nil && !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file", path)
	}
	uri := url.URL{Scheme: "file", Path: path, RawQuery: "mode=" + mode + "&_pragma=busy_timeout(30000)"}
	c := &conn{pool: sql.OpenDB(connector(uri.String()))}
	var err error
	if c.session, err = c.pool.Conn(ctx); err != nil {
		return nil, errors.Join(fault(err), c.pool.Close())
	}
	return c, nil
}

func (c *conn) Close() error { return errors.Join(c.session.Close(), c.pool.Close()) }

var codes = regexp.MustCompile(`^SQL logic error: | \(\d+\)( \(SQLITE_\w+\))?$`)

// fault takes SQLite's codes out of its message.
func fault(err error) error {
	if _, ok := errors.AsType[*client.Error](err); ok {
		return errors.New(codes.ReplaceAllString(err.Error(), ""))
	}
	return err
}

func (c *conn) Exec(ctx context.Context, sql string) (int64, error) {
	result, err := c.session.ExecContext(ctx, sql)
	if err != nil {
		return 0, fault(err)
	}
	return result.RowsAffected()
}

func (c *conn) Count(ctx context.Context, sql string) (n int64, err error) {
	err = c.session.QueryRowContext(ctx, sql).Scan(&n)
	return n, fault(err)
}

func (c *conn) Read(ctx context.Context, _ string, queries []dialect.Query) error {
	if _, err := c.Exec(ctx, "BEGIN"); err != nil {
		return err
	}
	checked := map[[2]string]bool{}
	for _, q := range queries {
		for _, use := range q.Uses {
			if err := c.check(ctx, use, checked); err != nil {
				return err
			}
		}
		if err := c.query(ctx, q); err != nil {
			return fault(err)
		}
	}
	_, err := c.Exec(ctx, "COMMIT")
	return err
}

func (c *conn) query(ctx context.Context, q dialect.Query) error {
	// The driver interrupts only the search for a first row, and the gaps between
	// the rows of a join or a view have no bound.
	if len(q.Uses) > 1 || len(q.Uses) == 1 && q.Uses[0].Table.Rows == 0 {
		q.SQL = "WITH result AS MATERIALIZED (" + q.SQL + ") SELECT * FROM result"
	}
	rows, err := c.session.QueryContext(ctx, q.SQL, q.Args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }() // Err reports a fault.
	cells := make([]any, len(q.Columns))
	for i, t := range q.Columns {
		cells[i] = &cell{into: q.Into, want: t}
	}
	for rows.Next() {
		if err := rows.Scan(cells...); err != nil {
			return err
		}
		if err := q.Into.EndRow(); err != nil {
			return err
		}
	}
	return rows.Err()
}

// cell passes on a column's values, and refuses what check would.
type cell struct {
	into dialect.Rows
	want dialect.Type
	text []byte
}

func (c *cell) Scan(value any) error {
	kind := c.want.Kind
	switch v := value.(type) {
	case nil:
		c.into.Null()
		return nil
	case int64:
		c.into.Int(v)
		return nil
	case float64:
		if !kind.Integer() {
			c.into.Float(v)
			return nil
		}
	case string:
		if !kind.Integer() && (!kind.Float() || v == "NaN") {
			c.text = append(c.text[:0], v...)
			c.into.Text(c.text)
			return nil
		}
	case []byte:
		if kind == dialect.Bytes {
			c.into.Text(v)
			return nil
		}
	}
	c.into.Refuse(mismatch(value, c.want.String()))
	return nil
}
