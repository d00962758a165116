package cases

import (
	"bufio"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
)

// A File is an input whose lines follow from their numbers. Files are kept by name, so a new formula needs a new name.
type File struct {
	name   string
	rows   int64
	header string
	line   func(b []byte, i int64) []byte
}

// Path is where the file is kept.
func (f File) Path(a Args) string {
	return filepath.Join(a.Data, fmt.Sprintf("%d-%s", a.scaled(f.rows), f.name))
}

// Generate writes the file's content. It leaves errors to w's Flush.
func (f File) Generate(w *bufio.Writer, a Args) {
	_, _ = w.WriteString(f.header)
	for i := range a.scaled(f.rows) {
		_, _ = w.Write(append(f.line(w.AvailableBuffer(), i), '\n'))
	}
}

const (
	lineBytes  = 100
	users      = 100_003
	errorEvery = 100_000
)

var log1KB, log1MB, log100MB, log1GB = logOf(10), logOf(1e4), logOf(1e6), logOf(1e7)

func userOf(i int64) int64 { return i * 7919 % users }
func isError(i int64) bool { return i%errorEvery == 7 }

// logOf has the lines "NUMBER USER LEVEL message".
func logOf(lines int64) File {
	message := strings.Repeat("the request was served from the cache ", 3)
	return File{name: "log.txt", rows: lines, line: func(b []byte, i int64) []byte {
		level := " INFO "
		if isError(i) {
			level = " ERROR "
		}
		b = append(strconv.AppendInt(append(strconv.AppendInt(b, i, 10), ' '), userOf(i), 10), level...)
		return append(b, message[:lineBytes-1-len(b)]...)
	}}
}

// parseLine returns a line's user and number.
func parseLine(line string) (pair, error) {
	first, rest, _ := strings.Cut(line, " ")
	second, _, _ := strings.Cut(rest, " ")
	number, err := strconv.ParseInt(first, 10, 64)
	if err != nil {
		return pair{}, err
	}
	user, err := strconv.ParseInt(second, 10, 64)
	return pair{Key: user, Value: number}, err
}

// wantedOf lists every step'th customer.
func wantedOf(rows, step int64) File {
	return File{name: fmt.Sprintf("wanted-every-%d.csv", step), rows: rows, header: "customer\n", line: func(b []byte, i int64) []byte {
		return strconv.AppendInt(b, i*step, 10)
	}}
}

// A Table is a database's table, whose columns are integers that follow from the row's number i.
type Table struct {
	name    string
	rows    int64
	columns string // a select list
	stale   string // if not empty, the select list as of the last ANALYZE
	indexed string // a column
}

// Name is the table's name.
func (t Table) Name() string { return t.name }

// Statements returns those that make the table in a database. In Spark it has no index, and is never stale.
func (t Table) Statements(db Database, a Args) []string {
	last := a.scaled(t.rows) - 1
	if db == Spark {
		return []string{
			fmt.Sprintf("create table %s using parquet as select %s from range(%d) as numbers(i)", t.name, t.columns, last+1),
			"analyze table " + t.name + " compute statistics for all columns",
		}
	}
	from := fmt.Sprintf("generate_series(0::bigint, %d) i", last)
	if db == SQLite {
		from = fmt.Sprintf("(with recursive s(i) as (select 0 union all select i + 1 from s where i < %d) select i from s)", last)
	}
	var names []string
	for column := range strings.SplitSeq(t.columns, ",") {
		_, name, _ := strings.Cut(column, " as ")
		names = append(names, name+" integer not null")
	}
	fill := func(columns string) string {
		return fmt.Sprintf("insert into %s select %s from %s", t.name, columns, from)
	}
	create := fmt.Sprintf("create table %s (%s)", t.name, strings.Join(names, ", "))
	empty := "delete from " + t.name
	if db != SQLite {
		create, empty = create+" with (autovacuum_enabled = false)", "truncate "+t.name
	}

	statements := []string{create, fill(t.columns)}
	if t.stale != "" {
		statements = []string{create, fill(t.stale)}
	}
	if t.indexed != "" {
		statements = append(statements, fmt.Sprintf("create index %[1]s_%[2]s on %[1]s (%[2]s)", t.name, t.indexed))
	}
	statements = append(statements, "analyze "+t.name)
	if t.stale != "" {
		statements = append(statements, empty, fill(t.columns))
	}
	if db != SQLite {
		statements = append(statements, "vacuum "+t.name)
	}
	return statements
}

const customerCount, tagCount = 100_000, 100

func customerOf(order int64) int64 { return order * 7919 % customerCount }
func centsOf(order int64) int64    { return order * 37 % 10007 }

func ordersOf(name string, rows int64) Table {
	return Table{name: name, rows: rows, columns: "i as id, i * 7919 % 100000 as customer, i * 37 % 10007 as cents", indexed: "customer"}
}

var (
	orders    = ordersOf("orders", 2e6)
	fewOrders = ordersOf("few_orders", 3e5)
	customers = Table{name: "customers", rows: customerCount, columns: "i as id, i % 997 as segment", indexed: "id"}

	// Each post shares its tag with a hundredth of the others.
	posts      = Table{name: "posts", rows: 16_000, columns: "i as id, i % 100 as tag"}
	fewPosts   = Table{name: "few_posts", rows: 5000, columns: posts.columns}
	stalePosts = Table{name: "stale_posts", rows: posts.rows, columns: posts.columns, stale: "i as id, i as tag"}

	// By its statistics every visit has one of ten tags. In truth no two have the same.
	staleVisits = Table{name: "stale_visits", rows: 1e6, columns: "i as id, i as tag", stale: "i as id, i % 10 as tag"}
)
