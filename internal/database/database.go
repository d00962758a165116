// Package database moves rows between a job and its databases. It writes no SQL
// of its own: package pushdown and the dialects do.
//
// The driver owns the connections, snapshots and kept rows, none of which is in
// the journal. Executors ask it for what they need when a task runs.
//
// It is an engine part, not offered to users: it may change in any release.
package database

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// DB is a database as one run sees it.
type DB struct {
	Identity
	Dialect dialect.Dialect

	c *rdd.Context

	// On the driver:
	service  *service
	endpoint *endpoint
	lookup   time.Duration // the quickest
}

// Identity is what the journal holds of a database.
type Identity struct {
	ID     int // the same for each opening of a URL in a run
	Scheme string
	Name   string // the URL, without its password and options
}

// Open checks a URL, and connects to nothing. Only the driver's URL counts.
func Open(c *rdd.Context, url string) (*DB, error) {
	db := &DB{c: c}
	var err error
	// A restarted driver does not run Once's function, but needs the endpoint.
	if run := bridge.Run(c); run.Driver != nil {
		db.service = serviceOf(run)
		db.endpoint, err = db.service.endpoint(url)
	}
	db.Identity, err = rdd.Once(c, func(context.Context) (Identity, error) {
		if err != nil {
			return Identity{}, err
		}
		return db.endpoint.Identity, nil
	})
	if err == nil && db.service != nil && db.endpoint == nil {
		err = fmt.Errorf("the URL of %s is no longer valid", db.Name)
	}
	if db.Dialect = dialect.Lookup(db.Scheme); err == nil && db.Dialect.Traits().SeesFiles {
		db.register()
	}
	return db, err
}

// Context returns the run that opened the database.
func (db *DB) Context() *rdd.Context { return db.c }

// Table is a database's table, as the source of a scan. It has to be made into
// a [Statement] before it can be read.
type Table struct {
	DB          *DB
	Description *dialect.Table
}

// Table looks up a table.
func (db *DB) Table(schema, name string) (*Table, error) {
	description, err := rdd.Once(db.c, func(ctx context.Context) (*dialect.Table, error) {
		began := time.Now()
		t, err := db.endpoint.describe(ctx, schema, name)
		if took := time.Since(began); db.lookup == 0 || took < db.lookup {
			db.lookup = took
		}
		if t == nil && err == nil {
			err = fmt.Errorf("%s has no table %s", db.Name, qualified(schema, name))
		}
		return t, err
	})
	return &Table{db, description}, err
}

func qualified(schema, name string) string {
	if schema == "" {
		return fmt.Sprintf("%q", name)
	}
	return fmt.Sprintf("%q.%q", schema, name)
}

// Name implements [rel.Source].
func (t *Table) Name() string { return t.Description.Name }

// Database is equal for tables that one statement may read, so that the join
// order can keep them together.
func (t *Table) Database() string {
	if bridge.Run(t.DB.c).Pushdown == "never" {
		return ""
	}
	return fmt.Sprint(t.DB.Scheme, t.DB.ID)
}

// Fields implements [rel.Source]. A column that cannot be read poses as text, so
// that it is an error only if a plan keeps it.
func (t *Table) Fields() []rel.Field {
	fields := make([]rel.Field, len(t.Description.Columns))
	for i, c := range t.Description.Columns {
		fields[i] = rel.Field{Name: c.Name, Type: EngineType(c.Type), NotNull: c.NotNull}
	}
	return fields
}

// Stats implements [rel.Source].
func (t *Table) Stats() rel.Stats {
	const (
		guessedRows  = 100_000
		guessedWidth = 24
	)
	stats := rel.Stats{Rows: t.Description.Rows, From: "the database's statistics"}
	if stats.Rows == 0 {
		stats.Rows, stats.From = guessedRows, "a guess"
	}
	for _, c := range t.Description.Columns {
		field := rel.FieldStats{Distinct: c.Distinct, NullShare: c.NullShare, Width: 8}
		if slices.Contains([]dialect.Kind{dialect.Text, dialect.Char, dialect.Bytes}, c.Type.Kind) {
			if field.Width = c.Width; c.Width == 0 {
				field.Width = guessedWidth
			}
		}
		stats.Fields, stats.Bytes = append(stats.Fields, field), stats.Bytes+stats.Rows*field.Width
	}
	return stats
}
