package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"time"

	client "github.com/go-sql-driver/mysql"

	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// sortLength is how many bytes of a value a sort sees. A column that may hold
// more is long.
const sortLength = 1 << 16

// settings undo whatever the server's would change in an answer. MariaDB's cache
// of subqueries goes by a collation, and it joins by hashing only if it is told to.
// It would then build a hash table again for each row that a split derived table meets.
// And it would hash a long list of keys, and read a whole table rather than its index.
// A test of bytes that is moved into a view splits the view's case-blind groups.
var settings = fmt.Sprintf(`SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION,NO_AUTO_VALUE_ON_ZERO',
	sql_select_limit = 18446744073709551615, sql_auto_is_null = 0, sql_safe_updates = 0, autocommit = 1, completion_type = 0,
	max_sort_length = %d, sort_buffer_size = GREATEST(@@sort_buffer_size, 16777216)
	/*!80022 , optimizer_switch = 'derived_condition_pushdown=off' */
	/*M! , optimizer_switch = 'condition_pushdown_for_derived=off,subquery_cache=off,split_materialized=off', join_cache_level = 4 */
	/*M!100318 , in_predicate_conversion_threshold = 0 */`, sortLength+16)

type conn struct {
	pool    *sql.DB // for a second connection, which can stop the first
	session *sql.Conn
	id      int64
	mariaDB bool
}

func configOf(address string) (*client.Config, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("the URL is not valid")
	}
	options := u.Query()
	socket, password := options.Get("socket"), options.Get("password")
	options.Del("socket")
	options.Del("password")
	options.Set("tls", cmp.Or(options.Get("tls"), "preferred"))
	config, err := client.ParseDSN("tcp(" + net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), "3306")) + ")/?" + options.Encode())
	if err != nil {
		return nil, fmt.Errorf("the URL's options are not valid: %w", err)
	}
	if socket != "" {
		config.Net, config.Addr = "unix", socket
	}
	config.Passwd, _ = u.User.Password()
	config.User, config.Passwd, config.DBName = u.User.Username(), cmp.Or(config.Passwd, password), strings.TrimPrefix(u.Path, "/")
	config.ParseTime, config.InterpolateParams, config.MultiStatements, config.Logger = false, false, false, &client.NopLogger{}
	return config, nil
}

func (mysql) Connect(ctx context.Context, address, _ string) (dialect.Conn, error) {
	config, err := configOf(address)
	if err != nil {
		return nil, err
	}
	connector, err := client.NewConnector(config)
	if err != nil {
		return nil, err
	}
	c := &conn{pool: sql.OpenDB(connector)}
	c.pool.SetMaxIdleConns(0)
	if c.session, err = c.pool.Conn(ctx); err != nil {
		_ = c.pool.Close() // It has no connection.
		if refusal, ok := errors.AsType[*client.MySQLError](err); ok {
			if err = errors.New(refusal.Message); refusal.Number == 1040 || refusal.Number == 1203 { // full
				err = dialect.Transient(err)
			}
		}
		return nil, err
	}
	for _, sql := range []string{settings, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"} {
		if err == nil {
			_, err = c.session.ExecContext(ctx, sql)
		}
	}
	if err == nil {
		err = c.session.QueryRowContext(ctx, "SELECT CONNECTION_ID(), VERSION() LIKE '%MariaDB%'").Scan(&c.id, &c.mariaDB)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *conn) Close() error {
	_ = c.session.Close() // It may have closed itself.
	return c.pool.Close()
}

// aside runs a statement on another connection, as well as it can, even after a
// cancellation.
func (c *conn) aside(sql string) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_, _ = c.pool.ExecContext(ctx, sql) // The first fault is the one to report.
}

// fault words an error of the driver's, and marks one that may pass. The driver
// meets a cancellation by hanging up, which a busy server does not notice.
func (c *conn) fault(ctx context.Context, err error) error {
	if err == nil {
		return nil
	} else if ctx.Err() != nil {
		c.aside(fmt.Sprint("KILL ", c.id))
		return context.Cause(ctx)
	}
	_, lost := errors.AsType[*net.OpError](err)
	lost = lost || errors.Is(err, client.ErrInvalidConn) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, sql.ErrConnDone)
	if refusal, ok := errors.AsType[*client.MySQLError](err); ok {
		switch err = errors.New(refusal.Message); refusal.Number {
		case 1053, 1927: // a shutdown, or a kill
			lost = true
		case 1213, 1412: // a deadlock, or a table that changed under the snapshot
			return dialect.Transient(err)
		case 1690: // whose message quotes the checks that were added
			if strings.HasPrefix(refusal.Message, "BIGINT") {
				return errors.New("integer out of range")
			}
			return errors.New("value out of range: overflow")
		}
	}
	if lost {
		return dialect.Transient(fmt.Errorf("the connection was lost: %w", err))
	}
	return err
}

func (c *conn) Exec(ctx context.Context, sql string) (int64, error) {
	result, err := c.session.ExecContext(ctx, sql)
	if err != nil {
		return 0, c.fault(ctx, err)
	}
	return result.RowsAffected()
}

func (c *conn) Read(ctx context.Context, _ string, queries []dialect.Query) error {
	if _, err := c.Exec(ctx, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"); err != nil {
		return err
	}
	for _, q := range queries {
		if err := c.query(ctx, q); err != nil {
			return err
		}
	}
	_, err := c.Exec(ctx, "COMMIT")
	return err
}

// query prepares even a statement without parameters, for the binary protocol.
func (c *conn) query(ctx context.Context, q dialect.Query) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	q.Into = impatient{q.Into, cancel}
	statement, err := c.session.PrepareContext(ctx, q.SQL)
	if err != nil {
		return c.fault(ctx, err)
	}
	defer func() { _ = statement.Close() }() // The next statement reports a fault.
	rows, err := statement.QueryContext(ctx, q.Args...)
	if err == nil {
		err = q.Scan(rows)
	}
	return c.fault(ctx, err)
}

// impatient cancels a query at a bad row. Closing its rows would read the rest.
type impatient struct {
	dialect.Rows
	cancel context.CancelCauseFunc
}

func (i impatient) EndRow() error {
	err := i.Rows.EndRow()
	if err != nil {
		i.cancel(err)
	}
	return err
}
