// Package mysql lets package table use MySQL 8 or MariaDB, at URLs such as
// mysql://user:password@host:3306/database. Import it for its effect:
//
//	import _ "github.com/gamelan-dataflow/gamelan/table/mysql"
package mysql

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

func init() {
	dialect.Register("mysql", mysql{})
	dialect.Register("mariadb", mysql{})
}

// mysql computes with text as its bytes in UTF-8, which no collation folds or
// pads; with a boolean as 0 or 1; and with any integer as a signed BIGINT.
type mysql struct{ dialect.Standard }

func (mysql) Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func (mysql) Column(_ *dialect.Table, c *dialect.Column, ref string) string {
	switch kind := c.Type.Kind; {
	case kind.Textual():
		return binary("CONVERT(" + ref + " USING utf8mb4)")
	case kind == dialect.Bool:
		return "(" + ref + " <> 0)"
	case kind.Float() && c.Native != "double":
		return "(" + ref + " * 1e0)" // FLOAT(7,2) would be compared to two places.
	case kind == dialect.Decimal && strings.Contains(c.Native, "unsigned") && c.Type.Precision > 0:
		return cast(ref, c.Type)
	case kind.Integer() && !strings.Contains(c.Native, "int"), kind.Integer() && strings.Contains(c.Native, "unsigned"):
		return cast(ref, c.Type)
	}
	return ref
}

func binary(sql string) string { return "CAST(" + sql + " AS BINARY)" }

// characters undoes binary, for the functions that count them.
func characters(sql string) string { return "(CONVERT(" + sql + " USING utf8mb4) COLLATE utf8mb4_bin)" }

func cast(sql string, t dialect.Type) string {
	switch kind := t.Kind; {
	case kind == dialect.Bool, kind.Integer():
		return "CAST(" + sql + " AS SIGNED)"
	case kind.Float():
		return "CAST(" + sql + " AS DOUBLE)"
	case kind == dialect.Decimal:
		return fmt.Sprintf("CAST(%s AS DECIMAL(%d,%d))", sql, t.Precision, t.Scale)
	case kind == dialect.Date:
		return "CAST(" + sql + " AS DATE)"
	case kind.Instant():
		return "CAST(" + sql + " AS DATETIME(6))"
	}
	return binary(sql)
}

// The most digits of a decimal, and after its point.
const (
	maxDigits = 65
	maxScale  = 30
)

// has reports whether MySQL has a type. Its decimals have one scale for all rows.
func has(t dialect.Type) bool {
	return t.Kind != dialect.Interval && (t.Kind != dialect.Decimal || t.Precision > 0 && t.Scale <= maxScale)
}

func (mysql) Const(v dialect.Value, bind dialect.Bind) (string, bool) {
	if v.Null {
		return cast("NULL", v.Type), has(v.Type)
	}
	if v.Float == 0 && math.Signbit(v.Float) {
		return "", false // it would come back as 0
	}
	arg, err := parameter(v)
	return cast(bind(arg), v.Type), err == nil && has(v.Type) && (!v.Type.Kind.Textual() || utf8.ValidString(v.Text))
}

// parameter converts a value that is not NULL for the driver.
func parameter(v dialect.Value) (any, error) {
	switch kind := v.Type.Kind; {
	case kind == dialect.Bool, kind.Integer():
		return v.Int, nil
	case kind == dialect.Bytes:
		return []byte(v.Text), nil
	case kind.Float():
		if !math.IsNaN(v.Float) && !math.IsInf(v.Float, 0) {
			return v.Float, nil
		}
	case kind.Instant():
		if text := v.String(); text[4] == '-' && !strings.HasSuffix(text, "BC") {
			return strings.TrimSuffix(text, "+00"), nil
		}
	default:
		return v.Text, nil
	}
	return nil, fmt.Errorf("MySQL has no %v %v", v.Type, v)
}

func (mysql) Aggregate(a dialect.Aggregate) (string, bool) {
	if a.Func == "count" && !a.Distinct {
		return a.Apply("COUNT"), true
	}
	// Distinct floats are told apart by their bits, and so 0 from -0.
	if !has(a.Arg.Type) || a.Distinct && a.Arg.Type.Kind.Float() {
		return "", false
	}
	switch kind := a.Arg.Type.Kind; {
	case a.Func == "count", a.Func == "min", a.Func == "max":
		return a.Apply(strings.ToUpper(a.Func)), true
	case a.Func == "bool_and":
		return a.Apply("MIN"), true
	case a.Func == "bool_or":
		return a.Apply("MAX"), true
	case a.Func == "sum" && a.Type.Kind.Integer():
		return within(a.Apply("SUM"), a.Type.Kind), true
	case a.Func == "sum" && !kind.Float(): // A sum of floats overflows in silence.
		return a.Apply("SUM"), true
	}
	return "", false
}

// Key adds a digest to a long value, since grouping may go by a sort.
func (mysql) Key(x dialect.Expr) (string, bool) {
	if x.Long {
		return x.SQL + ", SHA2(" + x.SQL + ", 256)", true
	}
	return x.SQL, has(x.Type) && !x.Type.Kind.Float()
}

// Order refuses a long value, of which a sort sees only the start.
func (mysql) Order(x dialect.Expr, descending, nullsFirst bool) (string, bool) {
	direction := map[bool]string{false: " ASC", true: " DESC"}
	terms := x.SQL + direction[descending]
	if !x.NotNull && descending == nullsFirst {
		terms = "(" + x.SQL + " IS NULL)" + direction[nullsFirst] + ", " + terms
	}
	return terms, has(x.Type) && !x.Long
}

func (mysql) Combines(operation string, columns []dialect.Type) bool {
	return strings.HasPrefix(operation, "UNION") &&
		!slices.ContainsFunc(columns, func(t dialect.Type) bool { return !has(t) || t.Kind.Float() && operation == "UNION" })
}
