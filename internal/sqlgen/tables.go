// Package sqlgen makes random tables of awkward values and random queries over
// them, from seeds, so that a test can compare the engine with PostgreSQL.
//
// SQL leaves some things open, and the queries avoid them: a limit or a numbering
// has a total order, floats are summed only where no order of adding rounds, and a
// result that may be rounded is never compared or grouped. SQL also leaves open
// which rows an expression meets, so one that can fail is put in one of two places:
//
//   - It is a whole output of the outermost query, which has no limit. Every row
//     of the answer needs it, so both sides must fail or neither.
//   - It is anywhere, but reads only one table, and the query has a witness: a
//     statement that evaluates it on each row of that table. One side alone may
//     fail only if a witness does.
//
// PostgreSQL alone may also fail while it plans, on a constant that no row needs.
//
// The package's tests compare 300 queries, from files and through each dialect.
// For more, or to repeat one:
//
//	go test ./internal/sqlgen -v -timeout 0 -queries 20000 -seed 0
//
// It is test support, not offered to users: it may change in any release.
package sqlgen

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Dialect is a make of database.
type Dialect string

// The dialects.
const (
	Postgres Dialect = "postgres"
	MySQL    Dialect = "mysql"
	SQLite   Dialect = "sqlite"
	Spark    Dialect = "spark"
)

// Null stands for NULL in a table's rows.
const Null = `\N`

// class is a type, or a part of one within which arithmetic is exact and cannot fail.
type class string

const (
	small     class = "small"   // integers near 0
	integer   class = "integer" // of any size and width
	money     class = "money"   // short decimals
	numeric   class = "numeric"
	quarter   class = "quarter" // floats whose sums are exact: quarters, NaN and infinities
	float     class = "float"
	text      class = "text"
	char      class = "char"
	boolean   class = "boolean"
	date      class = "date"
	timestamp class = "timestamp"
	zoned     class = "zoned"
	bytes     class = "bytes"
)

var classes = []class{
	small, small, small, integer, integer, money, numeric, quarter, float, text, text, text, char, boolean, date, timestamp, zoned, bytes,
}

// field is a column that every table has.
type field struct {
	name                    string
	class                   class
	postgres, mysql, sqlite string // its type
	values                  []string
}

var (
	smalls = strings.Fields("-2 -1 0 0 1 1 2 2 3 5")
	texts  = []string{
		"", " ", "a", "a", "A", "a ", " a", "b", "B", "ab", "aB", "abc", "a_b", "axb", "a%", `a\b`, "it's", `"q"`, "a,b", "a\t", "a\nb",
		"é", "É", "e", "ß", "ss", "😀", "ｚ", "1", "01", " 2 ", "-3", "1.5", "10", "true", "NULL", "2024-02-29",
	}
	instants = []string{
		"1970-01-01 00:00:01", "2000-01-01 00:00:00", "2023-12-31 20:00:00", "2024-01-01 00:00:00", "2024-01-31 23:59:59.999999",
		"2024-02-29 12:30:45.5", "2024-03-10 02:30:00", "1969-12-31 23:59:59.25", "0001-01-01 00:00:00", "9999-12-31 23:59:59.999999",
	}
)

var fields = []field{
	{"id", small, "integer NOT NULL", "int NOT NULL", "INT4 NOT NULL", nil},
	{"k", small, "integer", "int", "INT4", smalls},
	{"j", small, "bigint", "bigint", "INTEGER", smalls},
	{"h", integer, "smallint", "smallint", "INT2", strings.Fields("-32768 -1 0 1 2 7 200 32767")},
	{"i", integer, "integer", "int", "INT4", strings.Fields("-2147483648 -7 -1 0 1 2 7 32768 16777217 2147483647")},
	{"b", integer, "bigint", "bigint", "BIGINT", strings.Fields(
		"-9223372036854775808 -7 -1 0 1 2 2147483648 9007199254740992 9007199254740993 9223372036854775807")},
	{"m", money, "numeric(6,2)", "decimal(6,2)", "DECIMAL(6,2)", strings.Fields("-2.50 -0.01 0.00 0.07 0.10 0.50 1.00 1.50 2.00 2.50 99.99")},
	{"n", numeric, "numeric(20,4)", "decimal(20,4)", "DECIMAL TEXT(20,4)", strings.Fields(
		"-9999999999999999.9999 -1.5000 0.0000 0.0001 0.0700 1.0000 2.0000 10.0000 9007199254740993.0000 9999999999999999.9999")},
	{"q", quarter, "double precision", "double", "DOUBLE", strings.Fields("-2.5 -1 0 0.25 0.5 1 1 1.5 2 2.5 100 NaN Infinity -Infinity")},
	{"f", float, "double precision", "double", "DOUBLE", strings.Fields(
		"-1.7976931348623157e308 -1.5 -0 0 5e-324 1e-7 0.1 0.30000000000000004 1 2.5 9007199254740992 1e15 1e300 NaN Infinity -Infinity")},
	{"r", float, "real", "float", "FLOAT4", strings.Fields("-1.5 0 0.10000000149011612 1 2.5 16777216 1.7014118346046923e38 NaN Infinity")},
	{"s", text, "text", "varchar(20)", "TEXT", texts},
	{"u", text, "varchar(20)", "text", "VARCHAR(20)", texts[:12]},
	{"c", char, "char(4)", "char(4)", "CHAR(4)", []string{"", "a", "A", "a ", " a", "ab", "abcd", "a\t", "é", "B", "1"}},
	{"p", boolean, "boolean", "boolean", "BOOLEAN", []string{"0", "1"}},
	{"d", date, "date", "date", "DATE", strings.Fields(
		"0001-01-01 1582-10-10 1969-12-31 1970-01-01 2000-01-01 2021-01-03 2023-12-31 2024-01-01 2024-01-31 2024-02-29 9999-12-31")},
	{"ts", timestamp, "timestamp", "datetime(6)", "TIMESTAMP", instants},
	{"tz", zoned, "timestamptz", "timestamp(6) NULL", "TIMESTAMPTZ", instants},
	{"y", bytes, "bytea", "varbinary(8)", "BLOB", []string{`\x`, `\x00`, `\x0000`, `\x41`, `\x61`, `\x6120`, `\x6100`, `\x27`, `\xff`}},
}

var tableNames = []string{"t0", "t1", "t2"}

// Table is a table's rows, with each value as PostgreSQL reads it, or [Null].
type Table struct {
	Name string
	Rows [][]string
}

// Tables returns the tables that every query reads. One may be empty.
func Tables(seed uint64) []Table {
	random := rand.New(rand.NewPCG(seed, 1))
	tables := make([]Table, len(tableNames))
	for i, name := range tableNames {
		tables[i].Name = name
		count := 8 + random.IntN(9)
		if i == len(tables)-1 {
			count = random.IntN(7)
		}
		for _, id := range random.Perm(count) {
			row := []string{fmt.Sprint(id)}
			for _, f := range fields[1:] {
				value := pick(random, f.values)
				if random.IntN(6) == 0 {
					value = Null
				}
				row = append(row, value)
			}
			tables[i].Rows = append(tables[i].Rows, row)
		}
	}
	return tables
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// Within returns the table with NULL for each value that a database cannot store.
func (t Table) Within(d Dialect) Table {
	t.Rows = slices.Clone(t.Rows)
	for i, row := range t.Rows {
		t.Rows[i] = slices.Clone(row)
		for j, value := range row {
			if !stores(d, fields[j].class, value) {
				t.Rows[i][j] = Null
			}
		}
	}
	return t
}

func stores(d Dialect, c class, value string) bool {
	switch {
	case d == Postgres, d == Spark:
		return true
	case c == quarter || c == float:
		return value != "NaN" && value != "-0" && (d == SQLite || !strings.HasSuffix(value, "Infinity"))
	case c == zoned && d == MySQL:
		return value > "1970" && value < "2038"
	}
	return true
}

// Schema returns the columns of every table, as "name type, name type".
func Schema(d Dialect) string {
	columns := make([]string, len(fields))
	for i, f := range fields {
		columns[i] = f.name + " " + map[Dialect]string{Postgres: f.postgres, MySQL: f.mysql, SQLite: f.sqlite, Spark: inSpark.Replace(f.postgres)}[d]
	}
	return strings.Join(columns, ", ")
}

// inSpark respells PostgreSQL's types.
var inSpark = strings.NewReplacer(" NOT NULL", "", " precision", "", "text", "string COLLATE UTF8_LCASE", "bytea", "binary",
	"timestamptz", "timestamp_ltz", "timestamp", "timestamp_ntz")

// Script returns the statements that make the table anew, in a session that is in UTC.
func (t Table) Script(d Dialect) string {
	script := fmt.Sprintf("DROP TABLE IF EXISTS %[1]s; CREATE TABLE %[1]s (%[2]s)", t.Name, Schema(d))
	lead := ";\nINSERT INTO " + t.Name + " VALUES\n"
	for _, row := range t.Rows {
		values := make([]string, len(row))
		for i, value := range row {
			values[i] = literal(d, fields[i].class, value)
		}
		script, lead = script+lead+"("+strings.Join(values, ", ")+")", ",\n"
	}
	return script
}

func literal(d Dialect, c class, value string) string {
	switch {
	case value == Null:
		return "NULL"
	case d == Postgres:
	case c == bytes:
		return "x'" + value[2:] + "'"
	case d == Spark:
		return "'" + strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(value) + "'"
	case c == quarter || c == float:
		return strings.Replace(value, "Infinity", "9e999", 1)
	case d == MySQL:
		value = strings.ReplaceAll(value, `\`, `\\`)
	}
	return "'" + strings.ReplaceAll(value, "'", "''") + "'"
}
