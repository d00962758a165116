package dialect

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"strconv"
	"time"
	"unsafe"
)

// Query is a statement to run, and where its rows go.
type Query struct {
	SQL     string
	Args    []any // what was bound, by placeholder
	Columns []Type
	Into    Rows
	Ranged  bool // it reads one of a [Divider]'s parts, whose order must not vary

	// Uses has an entry for each mention of a table in the statement.
	Uses []Use
}

// Use is a table, and those of its columns that a statement computes with and
// does not just return. A database that does not enforce types can check them.
type Use struct {
	Table   *Table
	Columns []*Column
}

// Rows takes a query's values, row by row and from left to right. A value that
// does not suit its column's type is an error, which EndRow returns.
type Rows interface {
	Null()
	// Int takes a number, or what [Value] holds in its Int.
	Int(n int64)
	// Float takes a float or a decimal.
	Float(f float64)
	// Text takes Bytes as they are, and any other value in PostgreSQL's input
	// syntax. It does not keep the slice.
	Text(text []byte)
	// Refuse stands for a value that cannot be read.
	Refuse(reason error)
	// EndRow's error ends the query, and is for Read to return.
	EndRow() error
}

// Scan passes on the result of a query that database/sql ran, and closes it.
func (q Query) Scan(rows *sql.Rows) error {
	defer func() { _ = rows.Close() }() // Err has reported what matters
	cells := make([]any, len(q.Columns))
	for i, t := range q.Columns {
		cells[i] = &cell{q.Into, t.Kind}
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

type cell struct {
	into Rows
	kind Kind
}

func (c *cell) Scan(value any) error {
	switch v := value.(type) {
	case nil:
		c.into.Null()
	case int64:
		c.into.Int(v)
	case uint64:
		c.into.Text(strconv.AppendUint(nil, v, 10))
	case float64:
		c.into.Float(v)
	case float32:
		c.into.Float(float64(v))
	case bool:
		c.into.Text(strconv.AppendBool(nil, v))
	case []byte:
		c.into.Text(v)
	case string:
		c.into.Text(unsafe.Slice(unsafe.StringData(v), len(v))) // it is only read
	case time.Time:
		if c.kind == TimestampTZ {
			c.into.Int(v.UnixMicro())
		} else {
			c.into.Text(v.AppendFormat(nil, "2006-01-02 15:04:05.999999"))
		}
	default:
		c.into.Refuse(fmt.Errorf("the driver gave a %T", value))
	}
	return nil
}

// Writer is a [Conn] that can write tables.
type Writer interface {
	// Write does all of a write or none of it. Its error is [Transient] only
	// if it is known that nothing was done.
	Write(ctx context.Context, w Write) error
}

// Mode says what a write does with a table that exists.
type Mode uint8

// The modes.
const (
	Create  Mode = iota // fails
	Append              // adds to its rows
	Replace             // deletes its rows first
	Upsert              // updates the rows that have a new row's key, and adds the others
)

// Write is rows for a table, which is made if it does not exist.
type Write struct {
	Schema, Name string
	Mode         Mode
	Columns      []Column // as Describe gave them; if new or Untyped, their names and the rows' types
	Key          []int    // of an Upsert: no row has a NULL in them, and two that are equal are an error

	// Rows may be ranged over more than once. It reuses the slice that it yields.
	Rows iter.Seq2[[]Value, error]
	// From, if not nil, stands for Rows, which then never leave the database. Its
	// outputs are named c1, c2 and so on. See [Traits].
	From *Query

	// ID, if not empty, says that this write may have been done before. The
	// database must remember it with the rows, and do nothing a second time. It
	// is at most 100 letters and digits.
	ID string

	// Log adds a statement to the run's report.
	Log func(sql string)
}
