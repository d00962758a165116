// Package sqlite lets package table use SQLite files, at URLs such as
// sqlite:data/shop.db. The file must exist, unless ?mode=rwc follows its path.
// SQLite itself is linked in, without cgo. Import the package for its effect:
//
//	import _ "github.com/gamelan-dataflow/gamelan/table/sqlite"
package sqlite

import (
	"math"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

func init() { dialect.Register("sqlite", sqlite{}) }

// sqlite computes with booleans, dates and timestamps as the integers of a
// [dialect.Value], and with a Char unpadded. Decimals and intervals it only returns.
// Functions named gamelan_… are this package's.
type sqlite struct{ dialect.Standard }

func (sqlite) Traits() dialect.Traits { return dialect.Traits{SlowExists: true} }

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func (sqlite) Column(t *dialect.Table, c *dialect.Column, ref string) string {
	if reader := readers[c.Type.Kind]; reader != "" {
		return reader + "(" + ref + ", " + literal(t.Name) + ", " + literal(c.Name) + ")"
	}
	if c.Note == anyValue {
		ref = "CAST(" + ref + " AS " + map[bool]string{false: "TEXT", true: "BLOB"}[c.Type.Kind == dialect.Bytes] + ")"
	}
	switch c.Type.Kind {
	case dialect.Text:
		return "(" + ref + " COLLATE BINARY)"
	case dialect.Char:
		return "rtrim(" + ref + ", ' ')"
	case dialect.Float64:
		if c.Untyped { // A plain CAST would make a number of any text.
			return "iif(typeof(" + ref + ") = 'integer', CAST(" + ref + " AS REAL), " + ref + ")"
		}
	}
	return ref
}

// computes reports whether SQLite's equality and order are exact for a type.
func computes(t dialect.Type) bool { return t.Kind != dialect.Decimal && t.Kind != dialect.Interval }

// total is the type of a sum of bigints. That is text, which a collation orders.
var total = dialect.DecimalOf(38, 0)

func numerically(x dialect.Expr) dialect.Expr {
	x.SQL = "(" + x.SQL + " COLLATE gamelan_number)"
	return x
}

func (sqlite) Const(v dialect.Value, bind dialect.Bind) (string, bool) {
	switch kind := v.Type.Kind; {
	case v.Null:
		return "NULL", true
	case kind.Float():
		return bind(v.Float), !math.IsNaN(v.Float)
	case kind == dialect.Bytes:
		return bind([]byte(v.Text)), true
	case kind.Textual(), !computes(v.Type):
		return bind(v.Text), !strings.ContainsRune(v.Text, 0)
	}
	return bind(v.Int), true
}

func (sqlite) Aggregate(a dialect.Aggregate) (string, bool) {
	if a.Func == "count" && !a.Distinct {
		return a.Apply("count"), true
	}
	switch t := a.Arg.Type; {
	case !computes(t):
	case a.Func == "count", a.Func == "min", a.Func == "max":
		return a.Apply(a.Func), true
	case a.Func == "bool_and":
		return a.Apply("min"), true
	case a.Func == "bool_or":
		return a.Apply("max"), true
	case a.Func == "sum" && a.Type.Kind.Integer():
		return a.Apply("sum"), true
	case a.Func == "sum" && (t.Kind == dialect.Int64 || t.Kind == dialect.Float64):
		return a.Apply("gamelan_sum"), true
	}
	return "", false
}

func (sqlite) Key(x dialect.Expr) (string, bool) { return x.SQL, computes(x.Type) }

func (s sqlite) Order(x dialect.Expr, descending, nullsFirst bool) (string, bool) {
	if x.Type == total {
		x = numerically(x)
	}
	terms, _ := s.Standard.Order(x, descending, nullsFirst)
	return terms, computes(x.Type) || x.Type == total
}

func (sqlite) Combines(operation string, columns []dialect.Type) bool {
	return operation == "UNION ALL" ||
		!strings.HasSuffix(operation, " ALL") && !slices.ContainsFunc(columns, func(t dialect.Type) bool { return !computes(t) })
}
