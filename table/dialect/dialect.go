// Package dialect is the interface between tables and a kind of database. A
// dialect connects, describes tables, runs queries, and says which expressions
// its database computes exactly as PostgreSQL does in the C collation and UTC.
// The engine builds the statements, and does the rest of a query itself.
//
// A dialect embeds [Standard], adds Connect, and calls [Register] from an init
// function. Nothing here needs database/sql, though [Scan] serves those that use it.
package dialect

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// Dialect is one kind of database. Its methods are called concurrently, and in
// every process of a job: all but Connect must depend on their arguments alone.
//
// Whatever SQL it gives for a value must be whole, so that it needs no further
// brackets, and mean what PostgreSQL's value does, errors included.
type Dialect interface {
	// Connect opens a connection. A relative path in the URL starts at dir. No
	// error may repeat the URL, which can hold a password.
	Connect(ctx context.Context, url, dir string) (Conn, error)

	// Traits says what shapes of statement suit the database.
	Traits() Traits
	// Quote spells a name.
	Quote(name string) string
	// Placeholder spells a statement's n'th parameter, from 1.
	Placeholder(n int) string
	// Column reads a table's column, whose qualified name is ref.
	Column(t *Table, c *Column, ref string) string
	// Const spells a constant, if the database has such a value.
	Const(v Value, bind Bind) (sql string, ok bool)
	// Call spells a function or an operator, and says how faithfully.
	Call(c Call) (string, Rating)
	// Aggregate spells an aggregate, if it is exact. Where avg is not, the
	// engine asks for sum and count.
	Aggregate(a Aggregate) (sql string, ok bool)
	// Key spells the terms of GROUP BY for a value. If ok, the database's own
	// equality must be exact for x.SQL, since IN and set operations rely on it too.
	Key(x Expr) (sql string, ok bool)
	// Order spells the terms of ORDER BY for a value, if they are exact.
	Order(x Expr, descending, nullsFirst bool) (sql string, ok bool)
	// Limit spells the clause that skips offset rows and keeps count, or all
	// the rest if count is negative.
	Limit(offset, count int64) string
	// Combines reports whether a set operation, such as "UNION ALL" or "EXCEPT",
	// is exact on columns of the given types.
	Combines(operation string, columns []Type) bool

	// standard lets methods be added, with defaults, without breaking a dialect.
	standard()
}

// Traits says what shapes of statement suit a database.
type Traits struct {
	FullJoin   bool // it has FULL JOIN on an equality
	SlowExists bool // it runs a correlated subquery once a row, and so should get IN

	// NoMarks says that IN and EXISTS over a subquery are exact only as whole terms
	// of WHERE, so that the engine must compute those that are used as values.
	NoMarks bool
	// MaxLimit, unless it is 0, is the most that a limit and its offset may add up to.
	MaxLimit int64

	// Platform is what reports call the database. If it is empty, that is "sql".
	Platform string

	SeesFiles bool // its connections are [Mounter]s
	Copies    bool // they are [Writer]s that take a write's From
}

// Namer is a [Dialect] whose URLs keep secrets elsewhere than in a password and a query.
type Namer interface {
	// Name checks a URL. It returns what messages may show of it, and the parts
	// that they must not. Its error repeats nothing of the URL.
	Name(url string) (name string, secrets []string, err error)
}

// Conn is one connection, which one goroutine uses at a time. When a context
// ends, a method stops its statement on the server before it returns. After an
// error other than [ErrNoTable], the engine only closes the connection.
type Conn interface {
	// Describe looks up a table or a view. An empty schema is the default one.
	Describe(ctx context.Context, schema, name string) (*Table, error)
	// Read runs queries in turn, all on one snapshot of the database: the given
	// one, which is from [Exporter.Export], or a new one if that is empty.
	Read(ctx context.Context, snapshot string, queries []Query) error
	Close() error
}

// Exporter is a [Conn] whose snapshots other connections can read.
type Exporter interface {
	// Export takes a snapshot that lasts until the connection closes. The
	// connection is used for nothing but further calls of Export.
	Export(ctx context.Context) (snapshot string, err error)
}

// Divider is a [Dialect] whose large tables are read in parallel. Its
// connections must be [Exporter]s.
type Divider interface {
	// Range spells the condition for part i of n of a table that has an Extent.
	// In any one snapshot each row is in one part, in an order that does not vary.
	Range(t *Table, alias string, i, n int, bind Bind) string
}

var (
	// ErrNoTable is what Describe's error matches if there is no such table.
	ErrNoTable = errors.New("no such table")
	// ErrTransient is what the errors of [Transient] match.
	ErrTransient = errors.New("the fault may pass")
)

// Transient marks an error that left no effect and that another attempt may be
// spared, such as a lost connection.
func Transient(err error) error { return transient{err} }

type transient struct{ error }

func (t transient) Unwrap() []error { return []error{t.error, ErrTransient} }

var dialects sync.Map

// Register makes a dialect serve the URLs of a scheme, such as "postgres". It
// panics if one does already.
func Register(scheme string, d Dialect) {
	if _, taken := dialects.LoadOrStore(scheme, d); taken {
		panic(fmt.Sprintf("dialect: the scheme %q is registered twice", scheme))
	}
}

// Lookup returns the dialect of a scheme, or nil.
func Lookup(scheme string) Dialect {
	found, _ := dialects.Load(scheme)
	d, _ := found.(Dialect)
	return d
}
