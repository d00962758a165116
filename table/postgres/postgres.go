// Package postgres lets package table use PostgreSQL 14 or later, at URLs such as
// postgres://user:password@host:5432/database. Import it for its effect:
//
//	import _ "github.com/gamelan-dataflow/gamelan/table/postgres"
package postgres

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

func init() {
	dialect.Register("postgres", postgres{})
	dialect.Register("postgresql", postgres{})
}

// postgres has the engine's meaning already, once each transaction has set its
// zone and formats, and text is put in the C collation wherever that matters.
type postgres struct{ dialect.Standard }

func (postgres) Traits() dialect.Traits { return dialect.Traits{FullJoin: true} }

func (postgres) Placeholder(n int) string { return "$" + strconv.Itoa(n) }

// What a column's Note says of reading it.
const (
	castToText = "cast"
	collated   = "collated" // it has a collation of its own, which may ignore case
)

func (postgres) Column(_ *dialect.Table, c *dialect.Column, ref string) string {
	switch c.Note {
	case castToText:
		return `(CAST(` + ref + ` AS text) COLLATE "C")`
	case collated:
		return `(` + ref + ` COLLATE "C")`
	}
	return ref
}

func typeName(t dialect.Type) string {
	if t.Kind == dialect.Char && t.Length == 0 {
		return "bpchar" // A plain "character" holds one.
	}
	return t.String()
}

func (postgres) Const(v dialect.Value, bind dialect.Bind) (string, bool) {
	if v.Null {
		return "CAST(NULL AS " + typeName(v.Type) + ")", true
	}
	storable := !v.Type.Kind.Textual() || utf8.ValidString(v.Text) && !strings.ContainsRune(v.Text, 0)
	return "CAST(" + bind(v.String()) + " AS " + typeName(v.Type) + ")", storable
}

// bytewise puts text in the C collation. Equality needs none of it, since a
// database's own collation tells all bytes apart, and so indexes serve.
func bytewise(x dialect.Expr) dialect.Expr {
	if x.Type.Kind.Textual() {
		x.SQL = "(" + x.SQL + ` COLLATE "C")`
	}
	return x
}

// functions are called by their names in the engine.
var functions = strings.Fields(`greatest least abs sign floor ceil round trunc sqrt power exp ln log10 concat length octet_length
	lower upper substring left right btrim ltrim rtrim lpad rpad replace strpos starts_with split_part reverse repeat md5
	date_trunc make_date to_timestamp to_char`)

func (postgres) Call(c dialect.Call) (string, dialect.Rating) {
	const maxArgs = 100
	c.Args = slices.Clone(c.Args)
	switch c.Func {
	case "<", "<=", ">", ">=", "greatest", "least", "lower", "upper", "ilike", "~":
		c.Args[0] = bytewise(c.Args[0])
	case "=":
		if a, b := uuid(c.Args[0], c.Bind), uuid(c.Args[1], c.Bind); a != "" && b != "" {
			return "(" + a + " = " + b + ")", dialect.Exact
		}
	}
	switch {
	case c.Func == "cast":
		return "CAST(" + c.Args[0].SQL + " AS " + typeName(c.Type) + ")", dialect.Exact
	case c.Func == "negate":
		return "(- " + c.Args[0].SQL + ")", dialect.Exact
	case c.Func == "like", c.Func == "ilike", c.Func == "~":
		return "(" + c.Args[0].SQL + " " + strings.ToUpper(c.Func) + " " + c.Args[1].SQL + ")", dialect.Exact
	case c.Func == "extract":
		return c.Apply("pg_catalog.extract"), dialect.Exact
	case c.Standard() != "":
		return c.Standard(), dialect.Exact
	case slices.Contains(functions, c.Func) && len(c.Args) <= maxArgs:
		return c.Apply(c.Func), dialect.Exact
	}
	return "", dialect.NotPushable
}

var uuidText = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// uuid spells as a UUID, which an index can find, a text that is sure to be one.
func uuid(x dialect.Expr, bind dialect.Bind) string {
	if x.Column != nil && x.Column.Native == "uuid" {
		return x.Ref
	} else if x.Const != nil && x.Type.Kind == dialect.Text && uuidText.MatchString(x.Const.Text) {
		return "CAST(" + bind(x.Const.Text) + " AS uuid)"
	}
	return ""
}

func (postgres) Aggregate(a dialect.Aggregate) (string, bool) {
	switch a.Func {
	case "min", "max":
		arg := bytewise(*a.Arg)
		a.Arg = &arg
		return a.Apply(a.Func), arg.Type.Kind != dialect.Bytes
	case "count", "sum", "avg", "bool_and", "bool_or", "var_samp", "var_pop", "stddev_samp", "stddev_pop":
		return a.Apply(a.Func), true
	}
	return "", false
}

func (postgres) Key(x dialect.Expr) (string, bool) { return x.SQL, true }

func (p postgres) Order(x dialect.Expr, descending, nullsFirst bool) (string, bool) {
	terms, _ := p.Standard.Order(bytewise(x), descending, nullsFirst)
	return terms, true
}

func (postgres) Combines(string, []dialect.Type) bool { return true }

// Range cuts a table by its pages. The last part has no end, as the table may
// have grown before the snapshot was taken.
func (postgres) Range(t *dialect.Table, alias string, i, n int, bind dialect.Bind) string {
	start := func(i int) string {
		return "CAST(" + bind(fmt.Sprintf("(%d,0)", t.Extent*int64(i)/int64(n))) + " AS tid)"
	}
	if i == n-1 {
		return "(" + alias + ".ctid >= " + start(i) + ")"
	}
	return "(" + alias + ".ctid >= " + start(i) + " AND " + alias + ".ctid < " + start(i+1) + ")"
}
