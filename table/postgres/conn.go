package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// settings follow each BEGIN. They are local, so that they pass a pooler.
const settings = `; SET LOCAL timezone = 'UTC'; SET LOCAL datestyle = 'ISO, MDY'; SET LOCAL intervalstyle = postgres` +
	`; SET LOCAL extra_float_digits = 1; SET LOCAL bytea_output = hex; SET LOCAL transform_null_equals = off`

// grace is how long a server has to answer a cancellation, or a goodbye.
const grace = 3 * time.Second

type conn struct {
	pg        *pgconn.PgConn
	exporting bool
}

func (postgres) Connect(ctx context.Context, url, _ string) (dialect.Conn, error) {
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		// The reason follows a copy of the URL.
		return nil, errors.New("the URL's options are not valid" + err.Error()[strings.LastIndex(err.Error(), "`")+1:])
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "gamelan"
	}
	config.BuildContextWatcherHandler = func(pg *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: pg, DeadlineDelay: grace}
	}
	pg, err := pgconn.ConnectConfig(ctx, config)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		if err = errors.New(refusal.Message); refusal.Code == "53300" || refusal.Code == "57P03" { // full, or starting
			err = dialect.Transient(err)
		}
	}
	if err != nil {
		// Each address is tried with TLS and without, and has a line.
		if lines := strings.Split(err.Error(), "\n"); len(lines) > 1 {
			err = errors.New(strings.TrimSpace(lines[len(lines)-1]))
		}
		return nil, err
	}
	// This stops the statements of a process that is killed. Not every server has it.
	_ = pg.Exec(ctx, "SET client_connection_check_interval = 1000").Close()
	return &conn{pg: pg}, nil
}

func (c *conn) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	return c.pg.Close(ctx)
}

// fault words an error of the driver's, and marks one that may pass.
func (c *conn) fault(err error) error {
	if err == nil {
		return nil
	}
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if ok {
		if err = errors.New(refusal.Message); refusal.Detail != "" {
			err = fmt.Errorf("%w: %s", err, refusal.Detail)
		}
	}
	switch {
	case c.pg.IsClosed():
		return dialect.Transient(fmt.Errorf("the connection was lost: %w", err))
	case ok && (refusal.Code == "40001" || refusal.Code == "40P01"): // a conflict, or a deadlock
		return dialect.Transient(err)
	}
	return err
}

func (c *conn) Exec(ctx context.Context, sql string) (int64, error) {
	results, err := c.pg.Exec(ctx, sql).ReadAll()
	if err != nil {
		return 0, c.fault(err)
	}
	return results[len(results)-1].CommandTag.RowsAffected(), nil
}

// texts returns all of a small result, with NULL as "".
func (c *conn) texts(ctx context.Context, sql string, args ...[]byte) ([][]string, error) {
	result := c.pg.ExecParams(ctx, sql, args, nil, nil, nil).Read()
	rows := make([][]string, len(result.Rows))
	for i, row := range result.Rows {
		for _, field := range row {
			rows[i] = append(rows[i], string(field))
		}
	}
	return rows, c.fault(result.Err)
}

// Export gives a new snapshot each time, since its transaction reads what is committed.
func (c *conn) Export(ctx context.Context) (string, error) {
	if !c.exporting {
		if _, err := c.Exec(ctx, "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY; SET LOCAL idle_in_transaction_session_timeout = 0"); err != nil {
			return "", err
		}
		c.exporting = true
	}
	rows, err := c.texts(ctx, "SELECT pg_catalog.pg_export_snapshot()")
	if err != nil {
		return "", err
	}
	return rows[0][0], nil
}

// rewritten finds a table that has been read, whose pages are not those that it
// had in the snapshot. No snapshot hides TRUNCATE, VACUUM FULL or a new table.
const rewritten = `SELECT l.relation::regclass FROM pg_catalog.pg_locks l LEFT JOIN pg_catalog.pg_class c ON c.oid = l.relation
WHERE l.pid = pg_backend_pid() AND l.locktype = 'relation'
AND (pg_identify_object('pg_class'::regclass, l.relation, 0)).type IN ('table', 'materialized view')
AND (c.oid IS NULL OR c.relfilenode NOT IN (0, pg_relation_filenode(c.oid)))`

func (c *conn) Read(ctx context.Context, snapshot string, queries []dialect.Query) error {
	begin := "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" + settings
	if snapshot != "" {
		begin += "; SET TRANSACTION SNAPSHOT '" + strings.Trim(snapshot, "'") + "'"
	}
	if len(queries) > 0 && queries[0].Ranged {
		begin += "; SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL synchronize_seqscans = off"
	}
	if _, err := c.Exec(ctx, begin); err != nil {
		if snapshot != "" && !errors.Is(err, dialect.ErrTransient) {
			err = fmt.Errorf("the snapshot of the read is gone, with the connection that held it: %w", err)
		}
		return err
	}
	for _, q := range queries {
		if err := c.query(ctx, q); err != nil {
			return err
		}
	}
	if snapshot != "" {
		if tables, err := c.texts(ctx, rewritten); err != nil {
			return err
		} else if len(tables) > 0 {
			return fmt.Errorf("table %s was truncated, rewritten or replaced while it was being read", tables[0][0])
		}
	}
	_, err := c.Exec(ctx, "COMMIT")
	return err
}

func (c *conn) query(ctx context.Context, q dialect.Query) error {
	args := make([][]byte, len(q.Args))
	for i, arg := range q.Args {
		args[i] = append([]byte{}, arg.(string)...)
	}
	formats := make([]int16, len(q.Columns))
	for i, t := range q.Columns {
		if k := t.Kind; !k.Textual() && k != dialect.Decimal && k != dialect.Interval {
			formats[i] = 1 // binary
		}
	}
	result := c.pg.ExecParams(ctx, q.SQL, args, nil, nil, formats)
	for result.NextRow() {
		fields := result.FieldDescriptions()
		for i, value := range result.Values() {
			switch {
			case value == nil:
				q.Into.Null()
			case formats[i] == 0:
				q.Into.Text(value)
			default:
				decode(q.Into, value, kinds[min(fields[i].DataTypeOID, lastOID)], q.Columns[i].Kind)
			}
		}
		if err := q.Into.EndRow(); err != nil {
			return err
		}
	}
	_, err := result.Close()
	return c.fault(err)
}

// PostgreSQL counts from 2000.
const (
	epochDays   = 10957
	epochMicros = epochDays * 86400 * 1_000_000
)

var errInfinite = errors.New("an infinite date or time, or one so far off, is not supported")

// decode passes on a value in the binary format.
func decode(into dialect.Rows, value []byte, kind, want dialect.Kind) {
	if kind != want && (!kind.Integer() || !want.Integer()) {
		into.Refuse(errors.New("its type has changed since the table was opened"))
		return
	}
	switch kind {
	case dialect.Bool:
		into.Int(int64(value[0]))
	case dialect.Int16:
		into.Int(int64(int16(binary.BigEndian.Uint16(value))))
	case dialect.Int32:
		into.Int(int64(int32(binary.BigEndian.Uint32(value))))
	case dialect.Int64:
		into.Int(int64(binary.BigEndian.Uint64(value)))
	case dialect.Float32:
		into.Float(float64(math.Float32frombits(binary.BigEndian.Uint32(value))))
	case dialect.Float64:
		into.Float(math.Float64frombits(binary.BigEndian.Uint64(value)))
	case dialect.Date:
		if days := int32(binary.BigEndian.Uint32(value)); days == math.MaxInt32 || days == math.MinInt32 {
			into.Refuse(errInfinite)
		} else {
			into.Int(int64(days) + epochDays)
		}
	case dialect.Timestamp, dialect.TimestampTZ:
		if micros := int64(binary.BigEndian.Uint64(value)); micros > math.MaxInt64-epochMicros || micros == math.MinInt64 {
			into.Refuse(errInfinite)
		} else {
			into.Int(micros + epochMicros)
		}
	default:
		into.Text(value)
	}
}
