package table

import (
	"errors"

	"github.com/gamelan-dataflow/gamelan/internal/database"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Database is a handle on a database's tables. It is cheap to copy, needs no
// closing, and belongs to the run that opened it.
type Database struct {
	c      *rdd.Context
	db     *database.DB
	schema string
	err    error
}

// Open names a database by its URL: sqlite:PATH, postgres://…, mysql://… or, for
// Spark, sc://…. The program must import the kind's package, such as table/postgres.
// Once Spark is open, the run may have it read and write files too. Open connects
// to nothing yet, and a mistake is reported by the first action that uses a table.
//
// Only the driver's URL counts, and it is kept out of the journal, so a job may
// take it from its environment. No message or report shows its password.
func Open(c *rdd.Context, url string) Database {
	db, err := database.Open(c, url)
	return Database{c: c, db: db, err: err}
}

// In returns the same database, with its tables taken from the given schema.
// MySQL calls that a database.
func (d Database) In(schema string) Database {
	d.schema = schema
	return d
}

// Table returns a table or a view, whose name is taken as it is, without quotes.
// Its columns are looked up now, and its rows are read by each action.
func (d Database) Table(name string) Table {
	if err := d.check(); err != nil {
		return newTable(d.c, nil, err)
	}
	source, err := d.db.Table(d.schema, name)
	if err != nil {
		return newTable(d.c, nil, err)
	}
	return scanOf(d.c, source)
}

func (d Database) check() error {
	if d.c == nil {
		panic("table.Database is the zero value; make one with table.Open")
	}
	return d.err
}

func (d Database) lookup(name []string) Table {
	switch len(name) {
	case 1:
		return d.Table(name[0])
	case 2:
		return d.In(name[0]).Table(name[1])
	}
	return Table{c: d.c, err: errors.New("a database's tables are named DATABASE.table or DATABASE.schema.table")}
}
