// Package dbtest gives tests fresh databases on real servers.
//
// A test binary starts at most one PostgreSQL, one MariaDB and one Spark, when a
// test first asks, on free loopback ports. They stop, and their files go, when the
// binary ends in any way, so no TestMain is needed. GAMELAN_TEST_POSTGRES,
// GAMELAN_TEST_MYSQL and GAMELAN_TEST_SPARK may hold the URL of a superuser on a
// server to use instead.
//
// It is an engine part, not offered to users: it may change in any release.
package dbtest

import (
	"crypto/rand"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// Kind is a make of database.
type Kind string

// The kinds.
const (
	Postgres Kind = "postgres"
	MySQL    Kind = "mysql"
	SQLite   Kind = "sqlite"
	Spark    Kind = "spark"
)

// Kinds lists all but Spark, which is too slow for every test to have.
var Kinds = []Kind{Postgres, MySQL, SQLite}

// Password is that of the user on the servers that this package starts.
const Password = "hush-7Qx2pw"

// DB is a database, with one session on it. Goroutines may share it.
type DB struct {
	Kind Kind
	URL  string // as --db takes it

	mu      sync.Mutex
	session session
}

type session interface {
	exec(statements string) error
	query(statement string) (Result, error)
	close()
}

// Result is a query's answer. PostgreSQL's values are spelled as psql spells
// them in UTC, and other databases' as they do themselves.
type Result struct {
	Columns []string
	Rows    [][]sql.NullString
}

// Lines returns a line a row, with "|" between fields and NULL as NULL.
func (r Result) Lines() []string {
	var lines []string
	for _, row := range r.Rows {
		fields := make([]string, len(row))
		for i, field := range row {
			if fields[i] = field.String; !field.Valid {
				fields[i] = "NULL"
			}
		}
		lines = append(lines, strings.Join(fields, "|"))
	}
	return lines
}

// New returns an empty database that lasts as long as the test, which is skipped
// if the server is not installed. PostgreSQL's has the C collation, and so is the
// reference for answers. MariaDB's ignores case and trailing spaces. Spark's is
// in Los Angeles, and not in ANSI mode.
func New(t testing.TB, kind Kind) *DB {
	t.Helper()
	return create(t, kind, "", t.Cleanup)
}

// Lasting is [New] for a database that the rest of the package's tests share.
func Lasting(t testing.TB, kind Kind) *DB {
	t.Helper()
	return create(t, kind, "", func(func()) {})
}

// Foreign is [New] with settings that are unlike the engine's: PostgreSQL's has
// a language's collation, and gives new sessions another zone and other formats.
func Foreign(t testing.TB, kind Kind) *DB {
	t.Helper()
	if kind != Postgres {
		return New(t, kind)
	}
	db := create(t, kind, " TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'", t.Cleanup)
	name := db.Rows(t, "SELECT current_database()")[0]
	for _, setting := range []string{
		"timezone = 'America/Los_Angeles'", "datestyle = 'SQL, DMY'", "intervalstyle = iso_8601",
		"extra_float_digits = -5", "bytea_output = escape", "standard_conforming_strings = off", "transform_null_equals = on",
	} {
		db.Exec(t, "ALTER DATABASE "+name+" SET "+setting)
	}
	return db
}

func create(t testing.TB, kind Kind, options string, cleanup func(func())) *DB {
	t.Helper()
	name := "test_" + strings.ToLower(rand.Text()[:12])
	if kind == SQLite {
		dir, err := scratch()
		if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(dir, name+".db")
		db := connect(t, kind, "sqlite:"+path)
		db.Exec(t, "PRAGMA synchronous = OFF; PRAGMA user_version = 1")
		cleanup(func() { db.session.close(); _ = os.Remove(path) })
		return db
	}
	address := serverURL(t, kind)
	admin := connect(t, kind, address.String())
	admin.Exec(t, "CREATE DATABASE "+name+options)
	if address.Path = "/" + name; kind == Spark {
		address.Path = "/;schema=" + name
	}
	db := connect(t, kind, address.String())
	cleanup(func() {
		db.session.close()
		admin.Exec(t, "DROP DATABASE "+name+map[Kind]string{Postgres: " WITH (FORCE)", Spark: " CASCADE"}[kind])
		admin.session.close()
	})
	return db
}

// Session returns another session on the same database, until the test ends.
func (db *DB) Session(t testing.TB) *DB {
	t.Helper()
	other := connect(t, db.Kind, db.URL)
	t.Cleanup(other.session.close)
	return other
}

// Exec runs statements, separated by semicolons, or fails the test.
func (db *DB) Exec(t testing.TB, statements string) {
	t.Helper()
	db.mu.Lock()
	defer db.mu.Unlock()
	if err := db.session.exec(statements); err != nil {
		t.Fatalf("%s: %v\nin: %.2000s", db.Kind, err, statements)
	}
}

// Query runs one statement. PostgreSQL's errors are *pgconn.PgError.
func (db *DB) Query(statement string) (Result, error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.session.query(statement)
}

// Rows returns a query's [Result.Lines], or fails the test.
func (db *DB) Rows(t testing.TB, statement string) []string {
	t.Helper()
	result, err := db.Query(statement)
	if err != nil {
		t.Fatalf("%s: %v\nin: %.2000s", db.Kind, err, statement)
	}
	return result.Lines()
}

// Literal spells a string for this session.
func (db *DB) Literal(s string) string {
	if db.Kind == MySQL || db.Kind == Spark {
		s = strings.ReplaceAll(s, `\`, `\\`)
	}
	if db.Kind == Spark {
		return "'" + strings.ReplaceAll(s, "'", `\'`) + "'"
	}
	return "'" + strings.ReplaceAll(s, "'", "''") + "'"
}

// Null stands for NULL in the rows given to [DB.Insert].
const Null = "\x00NULL"

// Insert adds rows to a table, each value as a string literal for the database
// to convert. The table's name is SQL.
func (db *DB) Insert(t testing.TB, table string, rows [][]string) {
	t.Helper()
	const atOnce = 2000
	for ; len(rows) > 0; rows = rows[min(len(rows), atOnce):] {
		var tuples []string
		for _, row := range rows[:min(len(rows), atOnce)] {
			values := make([]string, len(row))
			for i, value := range row {
				if values[i] = db.Literal(value); value == Null {
					values[i] = "NULL"
				}
			}
			tuples = append(tuples, "("+strings.Join(values, ",")+")")
		}
		db.Exec(t, "INSERT INTO "+table+" VALUES "+strings.Join(tuples, ","))
	}
}
