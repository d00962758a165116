// Package tpch is the schema and the queries of TPC-H, and a reader of its
// generator's output, for tests and benchmarks. TPC-H is a trademark of the
// Transaction Processing Performance Council, whose specification defines the
// tables and the queries. Figures taken with them are not official results.
//
// It is test support, not offered to users: it may change in any release.
package tpch

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// Table is one of the eight tables.
type Table struct {
	Name    string
	Key     string // the columns of the primary key, with commas between
	Columns []Column
}

// Column is a column, which holds no NULL.
type Column struct {
	Name string
	SQL  string // its type, as PostgreSQL, MySQL and SQLite all accept it
	Type rel.Type
}

// Tables lists the tables, each after those that it refers to.
var Tables = []Table{
	{"region", "r_regionkey", []Column{integer("r_regionkey"), char("r_name", 25), varchar("r_comment", 152)}},
	{"nation", "n_nationkey", []Column{
		integer("n_nationkey"), char("n_name", 25), integer("n_regionkey"), varchar("n_comment", 152),
	}},
	{"part", "p_partkey", []Column{
		integer("p_partkey"), varchar("p_name", 55), char("p_mfgr", 25), char("p_brand", 10), varchar("p_type", 25),
		integer("p_size"), char("p_container", 10), decimal("p_retailprice"), varchar("p_comment", 23),
	}},
	{"supplier", "s_suppkey", []Column{
		integer("s_suppkey"), char("s_name", 25), varchar("s_address", 40), integer("s_nationkey"),
		char("s_phone", 15), decimal("s_acctbal"), varchar("s_comment", 101),
	}},
	{"partsupp", "ps_partkey, ps_suppkey", []Column{
		integer("ps_partkey"), integer("ps_suppkey"), integer("ps_availqty"), decimal("ps_supplycost"),
		varchar("ps_comment", 199),
	}},
	{"customer", "c_custkey", []Column{
		integer("c_custkey"), varchar("c_name", 25), varchar("c_address", 40), integer("c_nationkey"),
		char("c_phone", 15), decimal("c_acctbal"), char("c_mktsegment", 10), varchar("c_comment", 117),
	}},
	{"orders", "o_orderkey", []Column{
		integer("o_orderkey"), integer("o_custkey"), char("o_orderstatus", 1), decimal("o_totalprice"),
		date("o_orderdate"), char("o_orderpriority", 15), char("o_clerk", 15), integer("o_shippriority"),
		varchar("o_comment", 79),
	}},
	{"lineitem", "l_orderkey, l_linenumber", []Column{
		integer("l_orderkey"), integer("l_partkey"), integer("l_suppkey"), integer("l_linenumber"),
		decimal("l_quantity"), decimal("l_extendedprice"), decimal("l_discount"), decimal("l_tax"),
		char("l_returnflag", 1), char("l_linestatus", 1), date("l_shipdate"), date("l_commitdate"),
		date("l_receiptdate"), char("l_shipinstruct", 25), char("l_shipmode", 10), varchar("l_comment", 44),
	}},
}

func integer(name string) Column { return Column{name, "integer", rel.Int32.Type()} }
func decimal(name string) Column { return Column{name, "decimal(15,2)", rel.DecimalType(15, 2)} }
func date(name string) Column    { return Column{name, "date", rel.Date.Type()} }

func char(name string, n int) Column {
	return Column{name, "char(" + strconv.Itoa(n) + ")", rel.CharType(n)}
}

func varchar(name string, n int) Column {
	return Column{name, "varchar(" + strconv.Itoa(n) + ")", rel.Text.Type()}
}

// Fields returns the table's columns as those of a source.
func (t Table) Fields() []rel.Field {
	fields := make([]rel.Field, len(t.Columns))
	for i, c := range t.Columns {
		fields[i] = rel.Field{Name: c.Name, Type: c.Type, NotNull: true}
	}
	return fields
}

// Schema returns the columns as "name type, name type".
func (t Table) Schema() string { return t.list("") }

// Create returns the statement that makes the table, with its primary key.
func (t Table) Create() string {
	return fmt.Sprintf("create table %s (%s, primary key (%s))", t.Name, t.list(" not null"), t.Key)
}

func (t Table) list(constraint string) string {
	columns := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		columns[i] = c.Name + " " + c.SQL + constraint
	}
	return strings.Join(columns, ", ")
}
