package mysql

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gamelan-dataflow/gamelan/internal/sqlspell"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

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
	case c.Func == "substring" && sqlspell.AtLeast(c, 1, 1) && sqlspell.AtLeast(c, 2, 0), (c.Func == "left" || c.Func == "right") && sqlspell.AtLeast(c, 1, 0):
		c.Args = slices.Clone(c.Args)
		c.Args[0].SQL = characters(x.SQL)
		return binary(c.Apply(strings.ToUpper(c.Func)))
	}
	return ""
}

// patterns escape with "!", whose meaning no SQL mode changes.
var patterns = sqlspell.Patterns{Run: "%", One: "_", Special: "!%_", Before: "!"}

func like(c dialect.Call) string {
	pattern, ok := patterns.Of(c)
	if !ok {
		return ""
	}
	x := c.Args[0]
	text := characters(x.SQL)
	if x.Type.Length > 0 {
		text = fmt.Sprintf("RPAD(%s, %d, ' ')", text, x.Type.Length)
	}
	return "(" + text + " LIKE " + characters(c.Bind(pattern)) + " ESCAPE '!')"
}
