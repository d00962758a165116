// Package spark lets package table use a Spark 4 cluster through Spark Connect, at
// URLs such as sc://host:15002/;token=secret. Import it for its effect:
//
//	import _ "github.com/gamelan-dataflow/gamelan/table/spark"
package spark

import (
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gamelan-dataflow/gamelan/internal/dbcost"
	"github.com/gamelan-dataflow/gamelan/internal/sparkconnect"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

func init() { dialect.Register("sc", spark{}) }

// spark gives each value exactly the type that [typeName] has for it, so that
// Spark's own rules of coercion never apply. Text is in the binary collation, and
// a Char has no padding. It relies on [settings].
type spark struct{ dialect.Standard }

// Traits keeps IN from being a value, since Spark's is then false where it should be NULL.
func (spark) Traits() dialect.Traits {
	return dialect.Traits{FullJoin: true, NoMarks: true, MaxLimit: math.MaxInt32 - 16, Platform: "spark", SeesFiles: true, Copies: true}
}

// Speeds are those of a small cluster, which is slow to start and to hand rows over.
func (spark) Speeds() dbcost.Speeds {
	return dbcost.Speeds{
		Statement: 0.5, Scan: 60e-9, Term: 15e-9, Build: 400e-9, Probe: 150e-9, Seek: 1, Pair: 30e-9,
		Group: 80e-9, NewGroup: 800e-9, Fold: 30e-9, Compare: 30e-9,
		Row: 400e-9, Value: 120e-9, Byte: 5e-9, Key: 200e-6, Cores: 4,
	}
}

func (spark) Name(url string) (name string, secrets []string, err error) {
	a, err := sparkconnect.Parse(url)
	return "sc://" + a.Host, a.Secrets, err
}

func quote(name string) string { return sparkconnect.Quote(name) }

func (spark) Quote(name string) string { return quote(name) }

func (spark) Placeholder(n int) string { return ":p" + strconv.Itoa(n) }

// What a column's Note says of reading it.
const (
	collated = "collated"
	checked  = "checked" // it is text in a file, which may not spell a value of its type
)

func (spark) Column(_ *dialect.Table, c *dialect.Column, ref string) string {
	if c.Note == collated {
		ref = "(" + ref + " COLLATE UTF8_BINARY)"
	}
	switch {
	case c.Note == checked:
		complaint := "concat(" + literal(fmt.Sprintf(`column %q: invalid input syntax for type %v: "`, c.Name, c.Type)) + ", " + ref + `, '"')`
		return unless("NOT "+ref+" RLIKE "+literal(`\A(?:`+spelling(c.Type)+`)\z`), complaint, cast(ref, c.Type))
	case c.Type.Kind == dialect.Char:
		return "rtrim(" + ref + ")"
	case has(c.Type) && c.Type.Kind != dialect.Text && !strings.EqualFold(c.Native, typeName(c.Type)):
		return cast(ref, c.Type)
	}
	return ref
}

// has reports whether Spark computes with a type. Its decimals have one scale for
// all rows. A value of any other type is carried as its text.
func has(t dialect.Type) bool {
	return t.Kind != dialect.Unmapped && t.Kind != dialect.Interval && (t.Kind != dialect.Decimal || t.Precision > 0)
}

var typeNames = map[dialect.Kind]string{
	dialect.Bool: "BOOLEAN", dialect.Int16: "SMALLINT", dialect.Int32: "INT", dialect.Int64: "BIGINT",
	dialect.Float32: "FLOAT", dialect.Float64: "DOUBLE", dialect.Bytes: "BINARY",
	dialect.Date: "DATE", dialect.Timestamp: "TIMESTAMP_NTZ", dialect.TimestampTZ: "TIMESTAMP",
}

func typeName(t dialect.Type) string {
	if t.Kind == dialect.Decimal && has(t) {
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	} else if name, ok := typeNames[t.Kind]; ok {
		return name
	}
	return "STRING"
}

func cast(sql string, t dialect.Type) string { return "CAST(" + sql + " AS " + typeName(t) + ")" }

// literal spells text where no parameter can be bound.
func literal(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'"
}

// unless spells a value that is an error where a condition is true.
func unless(condition, message, value string) string {
	return "(CASE WHEN " + condition + " THEN raise_error(" + message + ") ELSE " + value + " END)"
}

// Const binds every value as text.
func (spark) Const(v dialect.Value, bind dialect.Bind) (string, bool) {
	text := v.String()
	switch kind := v.Type.Kind; {
	case v.Null:
		return cast("NULL", v.Type), true
	case kind == dialect.Bytes:
		return "unhex(" + bind(hex.EncodeToString([]byte(v.Text))) + ")", true
	case typeName(v.Type) == "STRING":
		return cast(bind(text), v.Type), utf8.ValidString(text)
	case kind.Float() && text == "-0":
		return "", false // Spark's planner takes it for the same constant as 0.
	case kind.Instant() && (text[4] != '-' || strings.HasSuffix(text, "BC")):
		return "", false
	}
	return cast(bind(text), v.Type), true
}

func (spark) Aggregate(a dialect.Aggregate) (string, bool) {
	if a.Func == "count" && !a.Distinct {
		return a.Apply("COUNT"), true
	} else if !has(a.Arg.Type) {
		return "", false
	}
	switch kind := a.Arg.Type.Kind; {
	case slices.Contains([]string{"count", "min", "max", "bool_and", "bool_or"}, a.Func):
		return a.Apply(strings.ToUpper(a.Func)), true
	case a.Func == "sum" && a.Type.Kind == dialect.Decimal:
		a.Arg = &dialect.Expr{SQL: cast(a.Arg.SQL, a.Type)}
		return a.Apply("SUM"), true
	case a.Func == "sum" && kind.Integer():
		return a.Apply("SUM"), true
	case a.Func == "sum" && kind == dialect.Float64:
		return floatSum(a), true
	case a.Func == "avg" && kind == dialect.Float64:
		return "try_divide(" + floatSum(a) + ", " + a.Apply("COUNT") + ")", true
	}
	return "", false
}

// floatSum is an error if finite values add up to one that is not. NaN is greater than infinity.
func floatSum(a dialect.Aggregate) string {
	sum := a.Apply("SUM")
	return unless("abs("+sum+") >= "+infinity+" AND MAX(abs("+a.Arg.SQL+")) < "+infinity, overflow, sum)
}

func (spark) Key(x dialect.Expr) (string, bool) { return x.SQL, has(x.Type) }

func (s spark) Order(x dialect.Expr, descending, nullsFirst bool) (string, bool) {
	terms, _ := s.Standard.Order(unsigned(x), descending, nullsFirst)
	return terms, has(x.Type)
}

func (s spark) Limit(offset, count int64) string {
	if count < 0 {
		return fmt.Sprint("OFFSET ", offset)
	}
	return s.Standard.Limit(offset, count)
}

func (spark) Combines(_ string, columns []dialect.Type) bool {
	return !slices.ContainsFunc(columns, func(t dialect.Type) bool { return !has(t) })
}
