package spark

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// maxRepeated bounds an expression that a check spells more than once, so that
// checks within checks do not grow without end.
const maxRepeated = 8 << 10

func (spark) Call(c dialect.Call) (string, dialect.Rating) {
	c.Args = slices.Clone(c.Args)
	sql := ""
	switch {
	case c.Func == "is null":
		sql = c.Standard()
	case c.Type.Kind.Instant() && (c.Func == "+" || c.Func == "-"):
		sql = shift(c)
	case has(c.Type) && !slices.ContainsFunc(c.Args, func(x dialect.Expr) bool { return !has(x.Type) }):
		sql = spell(c)
	}
	if sql == "" {
		return "", dialect.NotPushable
	}
	return sql, dialect.Exact
}

// spell returns "" for what would not be exact, as do the functions that it calls.
func spell(c dialect.Call) string {
	switch c.Func {
	case "and", "or", "not", "case", "coalesce":
		return c.Standard()
	case "=", "<>", "<", "<=", ">", ">=", "in", "is not distinct from":
		return compare(c)
	case "nullif":
		x := c.Args[0]
		c.Func = "="
		if equal := compare(c); equal != "" && repeatable(x) {
			return "(CASE WHEN " + equal + " THEN NULL ELSE " + cast(x.SQL, c.Type) + " END)"
		}
		return ""
	case "greatest", "least":
		if len(c.Args) == 1 {
			return c.Args[0].SQL
		}
		return c.Apply(c.Func)
	case "cast":
		return convert(c.Args[0], c.Type)
	case "+", "-", "*", "/", "%", "negate", "abs", "sign", "floor", "ceil", "round", "trunc", "sqrt":
		return arithmetic(c)
	case "extract":
		return extract(c)
	case "date_trunc":
		return truncate(c)
	}
	return textual(c)
}

func repeatable(args ...dialect.Expr) bool {
	return !slices.ContainsFunc(args, func(x dialect.Expr) bool { return len(x.SQL) > maxRepeated })
}

// unsigned makes 0 of a float's -0, which Spark's sets and sorts tell apart. It also keeps
// a comparison from reaching Parquet's filters, which know nothing of -0 or NaN.
func unsigned(x dialect.Expr) dialect.Expr {
	if x.Type.Kind.Float() && x.Const == nil {
		x.SQL = "(" + x.SQL + " + " + cast("0", x.Type) + ")"
	}
	return x
}

// compare first gives decimals one type. Spark would round to find one.
func compare(c dialect.Call) string {
	if len(c.Args) == 2 {
		c.Args[0] = clipped(c.Args[0], c.Args[1].Type)
		c.Args[1] = clipped(c.Args[1], c.Args[0].Type)
	}
	whole, scale := 0, 0
	for _, x := range c.Args {
		whole, scale = max(whole, x.Type.Precision-x.Type.Scale), max(scale, x.Type.Scale)
	}
	common := dialect.DecimalOf(whole+scale, scale)
	for i, x := range c.Args {
		if x.Type.Kind == dialect.Decimal && !has(common) {
			return ""
		} else if x.Type.Kind == dialect.Decimal && x.Type != common {
			x.SQL = cast(x.SQL, common)
		}
		c.Args[i] = unsigned(x)
	}
	return c.Standard()
}

// clipped makes room in a decimal for the fraction of another that it is compared
// with, where there is none, by holding it just beyond the other's range.
func clipped(x dialect.Expr, other dialect.Type) dialect.Expr {
	whole := other.Precision - other.Scale
	narrow := dialect.DecimalOf(whole+1+other.Scale, other.Scale)
	if x.Type.Kind != dialect.Decimal || x.Type.Precision-x.Type.Scale+other.Scale <= 38 || !has(narrow) || !repeatable(x) {
		return x
	}
	bound := cast("'1"+strings.Repeat("0", whole)+"'", x.Type)
	sql := fmt.Sprintf("CASE WHEN %s > %s THEN %[2]s WHEN %[1]s < (- %[2]s) THEN (- %[2]s) ELSE %[1]s END", x.SQL, bound)
	return dialect.Expr{SQL: cast(sql, narrow), Type: narrow}
}

func convert(x dialect.Expr, to dialect.Type) string {
	switch from := x.Type.Kind; {
	case from.Textual() && to.Kind == dialect.Text:
		return x.SQL
	case from.Textual() && to.Kind == dialect.Char && to.Length == 0:
		return "rtrim(" + x.SQL + ")"
	case from.Textual() && to.Kind == dialect.Char:
		return "rtrim(left(" + x.SQL + ", " + number(to.Length) + "))"
	case from.Textual() && to.Kind.Integer() && repeatable(x):
		// Spark would pass over control characters too.
		return unless("NOT "+x.SQL+" RLIKE "+literal(`\A\s*[+-]?\d+\s*\z`), literal("invalid input syntax for type "+to.String()), cast(x.SQL, to))
	case from == dialect.Decimal && to.Kind.Integer():
		return cast("round("+x.SQL+")", to)
	case from.Float() && to.Kind.Integer() && repeatable(x):
		// Spark would take 2^63 for the greatest bigint.
		return unless(x.SQL+" >= 9223372036854775808D", literal(to.String()+" out of range"), cast("rint("+x.SQL+")", to))
	case from.Integer() && (to.Kind.Integer() || to.Kind.Float() || to.Kind == dialect.Decimal || to.Kind == dialect.Bool),
		from == dialect.Decimal && (to.Kind == dialect.Decimal || to.Kind == dialect.Float64),
		from == dialect.Float32 && to.Kind == dialect.Float64,
		from == dialect.Bool && to.Kind.Integer(),
		from.Instant() && to.Kind.Instant(),
		(from.Integer() || from == dialect.Bool || from == dialect.Decimal) && to.Kind == dialect.Text:
		return cast(x.SQL, to)
	}
	return ""
}
