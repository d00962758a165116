package dbtest

import (
	"context"
	"database/sql"
	"net/url"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
	_ "modernc.org/sqlite" // The driver "sqlite".
)

func connect(t testing.TB, kind Kind, address string) *DB {
	t.Helper()
	s, err := dial(kind, address)
	if err != nil {
		t.Fatalf("%s: %v", kind, err)
	}
	return &DB{Kind: kind, URL: address, session: s}
}

func dial(kind Kind, address string) (session, error) {
	if path, ok := strings.CutPrefix(address, "sqlite:"); ok {
		return openSQL("sqlite", path+"?_pragma=busy_timeout(60000)")
	}
	if kind == Spark {
		return dialSpark(address)
	}
	if kind == Postgres {
		config, err := pgconn.ParseConfig(address)
		if err != nil {
			return nil, err
		}
		config.RuntimeParams = map[string]string{
			"timezone": "UTC", "datestyle": "ISO, MDY", "intervalstyle": "postgres", "extra_float_digits": "1",
			"bytea_output": "hex", "standard_conforming_strings": "on", "client_encoding": "UTF8",
		}
		conn, err := pgconn.ConnectConfig(context.Background(), config)
		return pgSession{conn}, err
	}
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	config := mysql.NewConfig()
	config.User, config.Net, config.Addr, config.DBName = u.User.Username(), "tcp", u.Host, strings.TrimPrefix(u.Path, "/")
	config.Passwd, _ = u.User.Password()
	config.MultiStatements, config.Params = true, map[string]string{"time_zone": "'+00:00'"}
	return openSQL("mysql", config.FormatDSN())
}

type pgSession struct{ conn *pgconn.PgConn }

func (s pgSession) exec(statements string) error {
	return s.conn.Exec(context.Background(), statements).Close()
}

func (s pgSession) query(statement string) (result Result, err error) {
	rows := s.conn.ExecParams(context.Background(), statement, nil, nil, nil, nil)
	for _, field := range rows.FieldDescriptions() {
		result.Columns = append(result.Columns, field.Name)
	}
	for rows.NextRow() {
		row := make([]sql.NullString, len(result.Columns))
		for i, value := range rows.Values() {
			row[i] = sql.NullString{String: string(value), Valid: value != nil}
		}
		result.Rows = append(result.Rows, row)
	}
	_, err = rows.Close()
	return result, err
}

func (s pgSession) close() { _ = s.conn.Close(context.Background()) }

type sqlSession struct{ db *sql.DB }

func openSQL(driver, source string) (session, error) {
	db, err := sql.Open(driver, source)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	if err := db.PingContext(context.Background()); err != nil {
		_ = db.Close()
		return nil, err
	}
	return sqlSession{db}, nil
}

func (s sqlSession) exec(statements string) error {
	_, err := s.db.ExecContext(context.Background(), statements)
	return err
}

func (s sqlSession) query(statement string) (result Result, err error) {
	rows, err := s.db.QueryContext(context.Background(), statement)
	if err != nil {
		return result, err
	}
	defer func() { _ = rows.Close() }()
	if result.Columns, err = rows.Columns(); err != nil {
		return result, err
	}
	for rows.Next() {
		row, into := make([]sql.NullString, len(result.Columns)), make([]any, len(result.Columns))
		for i := range row {
			into[i] = &row[i]
		}
		if err := rows.Scan(into...); err != nil {
			return result, err
		}
		result.Rows = append(result.Rows, row)
	}
	return result, rows.Err()
}

func (s sqlSession) close() { _ = s.db.Close() }
