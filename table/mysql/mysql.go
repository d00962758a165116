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

func (mysql) Call(c dialect.Call) (string, dialect.Rating) {
	sql := ""
	if has(c.Type) && !slices.ContainsFunc(c.Args, func(x dialect.Expr) bool { return !has(x.Type) }) {
		sql = spell(c)
	}
	if sql == "" {
		return "", dialect.NotPushable
	}
	return sql, dialect.Exact
}

// spell returns "" for what would not be exact.
func spell(c dialect.Call) string {
	x := c.Args[0]
	switch c.Func {
	case "and", "or", "not", "is null", "<>", "<", "<=", ">", ">=", "case", "coalesce", "nullif":
		return c.Standard()
	case "=", "in":
		return indexed(c)
	case "is not distinct from":
		return "(" + x.SQL + " <=> " + c.Args[1].SQL + ")"
	case "+", "-", "*", "/", "%", "negate", "abs":
		return arithmetic(c)
	case "cast":
		return convert(x, c.Type)
	case "extract":
		if field := x.Const; field != nil && slices.Contains([]string{"year", "quarter", "month", "day"}, field.Text) {
			return cast(strings.ToUpper(field.Text)+"("+c.Args[1].SQL+")", c.Type)
		}
		return ""
	}
	return textual(c)
}

// indexed adds to an equality of texts the column's own, which is true wherever
// that is, and which an index can answer. Characters that the column's set
// lacks would be an error.
func indexed(c dialect.Call) string {
	own := c
	own.Args = slices.Clone(c.Args)
	collation := ""
	for _, x := range c.Args {
		if x.Column != nil && collation == "" {
			collation = x.Column.Note
		}
	}
	for i, x := range c.Args {
		switch {
		case collation == "":
			return c.Standard()
		case x.Column != nil && x.Column.Note == collation:
			own.Args[i].SQL = x.Ref
		case x.Const != nil && !x.Const.Null && (strings.HasPrefix(collation, "utf8mb4") || utf8.RuneCountInString(x.Const.Text) == len(x.Const.Text)):
			own.Args[i].SQL = c.Bind(x.Const.Text)
		default:
			return c.Standard()
		}
	}
	return "(" + own.Standard() + " AND " + c.Standard() + ")"
}

// within makes it an error for a whole number to be outside an integer type.
// BIGINT's own checks have gaps, but those of DIV on a decimal have none.
func within(decimal string, kind dialect.Kind) string {
	factor := map[dialect.Kind]int64{dialect.Int16: 1 << 48, dialect.Int32: 1 << 32}[kind]
	if factor == 0 {
		return "(" + decimal + " DIV 1)"
	}
	return fmt.Sprintf("(((%s * %d) DIV 1) DIV %[2]d)", decimal, factor)
}

func wide(x dialect.Expr) string { return "CAST(" + x.SQL + " AS DECIMAL(19,0))" }

func arithmetic(c dialect.Call) string {
	x, y, kind := c.Args[0], c.Args[len(c.Args)-1], c.Type.Kind
	switch {
	case x.Type.Kind.Instant() || y.Type.Kind.Instant():
		return ""
	case c.Func == "/" || c.Func == "%":
		// Dividing by zero gives NULL, and a quotient of decimals has another scale.
		if !kind.Integer() || y.Const == nil || y.Const.Int == 0 || y.Const.Int == -1 {
			return ""
		} else if c.Func == "%" {
			return within("("+wide(x)+" % "+y.SQL+")", dialect.Int64)
		}
		return "(" + wide(x) + " DIV " + y.SQL + ")"
	case kind.Integer():
		c.Args = slices.Clone(c.Args)
		c.Args[0].SQL, c.Type = wide(x), dialect.DecimalOf(38, 0)
		return within(arithmetic(c), kind)
	case c.Func == "abs":
		return c.Apply("ABS")
	case c.Func == "negate" && kind == dialect.Decimal:
		return "(0 - " + x.SQL + ")"
	case kind == dialect.Decimal && x.Type.Precision+y.Type.Precision <= maxDigits, kind == dialect.Decimal && c.Func != "*":
		return c.Standard()
	case kind == dialect.Float64 && c.Func != "*": // whose underflow is no error here
		return c.Standard()
	}
	return ""
}

func convert(x dialect.Expr, to dialect.Type) string {
	from := x.Type
	switch {
	case from.Kind.Integer() && to.Kind.Integer() && from.Kind <= to.Kind, from.Kind == dialect.Bool && to.Kind.Integer(),
		from.Kind.Textual() && to.Kind == dialect.Text, from.Kind == dialect.Float32 && to.Kind == dialect.Float64,
		from.Kind == dialect.Char && to.Kind == dialect.Char && from.Length > 0 && from.Length == to.Length:
		return x.SQL
	case from.Kind.Integer() && to.Kind.Integer():
		return within(wide(x), to.Kind)
	case from.Kind == dialect.Decimal && to.Kind.Integer():
		return within("ROUND("+x.SQL+")", to.Kind)
	case from.Kind.Integer() && to.Kind == dialect.Bool:
		return "(" + x.SQL + " <> 0)"
	case from.Kind.Integer() && to.Kind == dialect.Decimal:
		from = dialect.DecimalOf([...]int{5, 10, 19}[from.Kind-dialect.Int16], 0)
	case from.Kind.Integer() && (to.Kind == dialect.Float64 || to.Kind == dialect.Text), from.Kind.Instant() && to.Kind.Instant():
		return cast(x.SQL, to)
	}
	// A decimal that is too large would be clipped.
	if from.Kind == dialect.Decimal && to.Kind == dialect.Decimal && to.Scale >= from.Scale && to.Precision-to.Scale >= from.Precision-from.Scale {
		return cast(x.SQL, to)
	}
	return ""
}

func textual(c dialect.Call) string {
	x := c.Args[0]
	atLeast := func(i int, least int64) bool {
		return i >= len(c.Args) || c.Args[i].Const != nil && !c.Args[i].Const.Null && c.Args[i].Const.Int >= least
	}
	switch {
	case c.Func == "like":
		return like(c)
	case x.Type.Kind != dialect.Text && x.Type.Kind != dialect.Bytes:
		return ""
	case c.Func == "octet_length", c.Func == "length" && x.Type.Kind == dialect.Bytes:
		return c.Apply("LENGTH")
	case c.Func == "length":
		return "CHAR_LENGTH(" + characters(x.SQL) + ")"
	case c.Func == "starts_with":
		return "(LEFT(" + x.SQL + ", LENGTH(" + c.Args[1].SQL + ")) = " + c.Args[1].SQL + ")"
	case c.Func == "||" && !x.Long && !c.Args[1].Long: // Past a packet's size it gives NULL.
		return c.Apply("CONCAT")
	case c.Func == "substring" && atLeast(1, 1) && atLeast(2, 0), (c.Func == "left" || c.Func == "right") && atLeast(1, 0):
		c.Args = slices.Clone(c.Args)
		c.Args[0].SQL = characters(x.SQL)
		return binary(c.Apply(strings.ToUpper(c.Func)))
	}
	return ""
}

// like spells the escapes with "!", whose meaning no SQL mode changes.
func like(c dialect.Call) string {
	x, pattern := c.Args[0], c.Args[1].Const
	if pattern == nil || pattern.Null {
		return ""
	}
	var respelled strings.Builder
	escaped := false
	for _, r := range pattern.Text {
		if r == '\\' && !escaped {
			escaped = true
			continue
		}
		if r == '!' || escaped && (r == '%' || r == '_') {
			respelled.WriteByte('!')
		}
		respelled.WriteRune(r)
		escaped = false
	}
	if escaped {
		return ""
	}
	text := characters(x.SQL)
	if x.Type.Length > 0 {
		text = fmt.Sprintf("RPAD(%s, %d, ' ')", text, x.Type.Length)
	}
	return "(" + text + " LIKE " + characters(c.Bind(respelled.String())) + " ESCAPE '!')"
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
