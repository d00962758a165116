package sqlite

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/sqlspell"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

func (sqlite) Call(c dialect.Call) (string, dialect.Rating) {
	if c.Func == "is null" {
		return c.Standard(), dialect.Exact
	}
	if slices.Contains([]string{"=", "<>", "<", "<=", ">", ">="}, c.Func) && c.Args[0].Type.Kind == dialect.Decimal &&
		!slices.ContainsFunc(c.Args, func(x dialect.Expr) bool { return x.Type != total && x.Const == nil }) {
		c.Args = []dialect.Expr{numerically(c.Args[0]), c.Args[1]}
		return c.Standard(), dialect.Exact
	}
	sql, rating := "", dialect.Exact
	if slices.ContainsFunc(c.Args, func(x dialect.Expr) bool { return !computes(x.Type) }) {
		sql, rating = roughly(c), dialect.Superset
	} else if computes(c.Type) {
		sql = spell(c)
	}
	if sql == "" {
		return "", dialect.NotPushable
	}
	return sql, rating
}

// roughly compares a column of decimals, which are stored as floats, with a
// constant. It leaves room for their rounding, and for that to the column's scale.
func roughly(c dialect.Call) string {
	if len(c.Args) != 2 || c.Args[0].Type.Kind != dialect.Decimal {
		return ""
	}
	x, y := c.Args[0], c.Args[1]
	below, above := slices.Contains([]string{"<", "<=", "="}, c.Func), slices.Contains([]string{">", ">=", "="}, c.Func)
	if x.Const != nil {
		x, y, below, above = y, x, above, below
	}
	if x.Column == nil || x.Column.Note == anyValue || y.Const == nil || !below && !above {
		return ""
	}
	bound, err := strconv.ParseFloat(y.Const.Text, 64)
	if err != nil {
		return ""
	}
	room := math.Abs(bound) * 1e-12
	if x.Type.Precision > 0 {
		room += math.Pow10(-x.Type.Scale)
	}
	var terms []string
	if above {
		terms = append(terms, x.Ref+" >= "+c.Bind(bound-room))
	}
	if below {
		terms = append(terms, x.Ref+" <= "+c.Bind(bound+room))
	}
	return "(" + strings.Join(terms, " AND ") + ")"
}

// spell returns "" for what would not be exact.
func spell(c dialect.Call) string {
	const maxArgs = 100
	x, y := c.Args[0], c.Args[len(c.Args)-1]
	switch c.Func {
	case "and", "or":
		return logic(c)
	case "not", "=", "<>", "<", "<=", ">", ">=", "in", "case", "nullif":
		return c.Standard()
	case "coalesce":
		if len(c.Args) <= maxArgs {
			return c.Standard()
		}
	case "is not distinct from":
		return "(" + x.SQL + " IS " + y.SQL + ")"
	case "cast":
		return convert(x, c.Type)
	case "+", "-", "*", "/", "%", "negate", "abs":
		if x.Type.Kind.Integer() && y.Type.Kind.Integer() {
			return within(arithmetic(c), c.Type.Kind)
		}
	default:
		return textual(c)
	}
	return ""
}

// logic stops at the first arm that decides, if a later one can fail. SQLite
// computes them all when it wants a value.
func logic(c dialect.Call) string {
	test, decided := " WHEN NOT ", " THEN 0"
	if c.Func == "or" {
		test, decided = " WHEN ", " THEN 1"
	}
	var guards strings.Builder
	for i, arm := range c.Args {
		if slices.ContainsFunc(c.Args[i+1:], func(x dialect.Expr) bool { return x.CanFail }) {
			guards.WriteString(test + arm.SQL + decided)
		}
	}
	if guards.Len() == 0 {
		return c.Standard()
	}
	return "(CASE" + guards.String() + " ELSE " + c.Standard() + " END)"
}

// arithmetic gives a float where it overflows.
func arithmetic(c dialect.Call) string {
	x := c.Args[0].SQL
	switch c.Func {
	case "negate":
		return "(0 - " + x + ")"
	case "abs":
		return c.Apply("abs")
	case "/", "%":
		return "(" + x + " " + c.Func + " gamelan_divisor(" + c.Args[1].SQL + ", " + x + "))"
	}
	return c.Standard()
}

// within makes it an error for a number to be outside an integer type.
func within(sql string, kind dialect.Kind) string {
	return fmt.Sprintf("gamelan_%v(%s)", dialect.Type{Kind: kind}, sql)
}

func convert(x dialect.Expr, to dialect.Type) string {
	switch from := x.Type.Kind; {
	case from.Integer() && to.Kind.Integer() && from <= to.Kind, from == dialect.Bool && to.Kind.Integer(),
		from.Textual() && to.Kind == dialect.Text, from == dialect.Float32 && to.Kind == dialect.Float64,
		from.Instant() && from != dialect.Date && to.Kind.Instant() && to.Kind != dialect.Date:
		return x.SQL
	case from.Textual() && to.Kind == dialect.Char && to.Length == 0:
		return "rtrim(" + x.SQL + ", ' ')"
	case from.Integer() && to.Kind.Integer():
		return within(x.SQL, to.Kind)
	case from.Integer() && to.Kind == dialect.Bool:
		return "(" + x.SQL + " <> 0)"
	case from.Integer() && to.Kind == dialect.Float64:
		return "CAST(" + x.SQL + " AS REAL)"
	case from.Integer() && to.Kind == dialect.Text:
		return "CAST(" + x.SQL + " AS TEXT)"
	case from == dialect.Date && to.Kind.Instant() && to.Kind != dialect.Date:
		return within("("+x.SQL+" * 86400000000)", dialect.Int64)
	}
	return ""
}

// namesakes are the functions of text that SQLite has too. Its case is ASCII's.
var namesakes = map[string]string{
	"length": "length", "octet_length": "octet_length", "lower": "lower", "upper": "upper", "strpos": "instr",
	"btrim": "trim", "ltrim": "ltrim", "rtrim": "rtrim",
}

func textual(c dialect.Call) string {
	x := c.Args[0]
	switch {
	case c.Func == "like", c.Func == "ilike":
		return like(c)
	case x.Type.Kind != dialect.Text:
		return ""
	case namesakes[c.Func] != "":
		return c.Apply(namesakes[c.Func])
	case c.Func == "||":
		return c.Standard()
	case c.Func == "starts_with":
		return "(instr(" + x.SQL + ", " + c.Args[1].SQL + ") = 1)"
	case c.Func == "substring" && sqlspell.AtLeast(c, 1, 1) && sqlspell.AtLeast(c, 2, 0):
		return c.Apply("substr")
	case c.Func == "left" && sqlspell.AtLeast(c, 1, 0):
		return "substr(" + x.SQL + ", 1, " + c.Args[1].SQL + ")"
	}
	return ""
}

// globs are patterns for GLOB, which tells the cases apart.
var globs = sqlspell.Patterns{Run: "*", One: "?", Special: "*?[", Before: "[", After: "]"}

func like(c dialect.Call) string {
	const maxPattern = 30_000
	glob, ok := globs.Of(c)
	if !ok || len(glob) > maxPattern {
		return ""
	}
	x := c.Args[0]
	text, against := x.SQL, c.Bind(glob)
	if x.Type.Length > 0 {
		text = fmt.Sprintf("substr(%s || printf('%%%ds', ''), 1, %[2]d)", text, x.Type.Length)
	}
	if c.Func == "ilike" {
		text, against = "lower("+text+")", "lower("+against+")"
	}
	return "(" + text + " GLOB " + against + ")"
}
