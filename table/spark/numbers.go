package spark

import (
	"strconv"

	"github.com/gamelan-dataflow/gamelan/internal/sqlspell"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

const (
	infinity  = "double('Infinity')"
	overflow  = "'value out of range: overflow'"
	underflow = "'value out of range: underflow'"
)

func number[N int | int64](n N) string { return strconv.FormatInt(int64(n), 10) }

func arithmetic(c dialect.Call) string {
	switch x := c.Args[0]; {
	case x.Type.Kind == dialect.Date && c.Func == "-":
		return c.Apply("datediff")
	case c.Func == "negate":
		return "(- " + x.SQL + ")"
	case c.Func == "abs":
		return c.Apply("abs")
	case c.Type.Kind.Integer():
		return integers(c)
	case c.Type.Kind == dialect.Decimal:
		return decimals(c)
	case c.Type.Kind == dialect.Float64:
		return doubles(c)
	}
	return ""
}

// integers leaves overflow and division by zero to ANSI mode.
func integers(c dialect.Call) string {
	switch c.Func {
	case "+", "-", "*", "%":
		return c.Standard()
	case "/":
		return cast(cast(c.Args[0].SQL, dialect.Type{Kind: dialect.Int64})+" DIV "+c.Args[1].SQL, c.Type)
	}
	return ""
}

// decimals have PostgreSQL's scales, since Spark is told to fail rather than lose digits.
func decimals(c dialect.Call) string {
	x := c.Args[0]
	switch c.Func {
	case "+", "-", "*", "%":
		return cast(c.Standard(), c.Type)
	case "floor", "ceil":
		return cast(c.Apply(c.Func), c.Type)
	case "sign":
		return cast("int(signum("+x.SQL+"))", c.Type)
	case "round", "trunc":
		var places int64
		if len(c.Args) > 1 {
			v := sqlspell.Constant(c, 1)
			if v == nil || v.Int < 0 {
				return ""
			}
			places = v.Int
		}
		if places >= int64(x.Type.Scale) {
			return cast(x.SQL, c.Type)
		}
		args := "(" + x.SQL + ", " + number(places) + ")"
		if c.Func == "round" {
			return cast("round"+args, c.Type)
		} else if repeatable(x) {
			return cast("CASE WHEN "+x.SQL+" < 0 THEN ceil"+args+" ELSE floor"+args+" END", c.Type)
		}
	}
	return ""
}

// doubles adds PostgreSQL's errors, where Spark would give an infinity, 0 or NaN.
func doubles(c dialect.Call) string {
	x, y := c.Args[0], c.Args[len(c.Args)-1]
	if !repeatable(x, y) {
		return ""
	}
	switch result := c.Standard(); c.Func {
	case "round":
		return c.Apply("rint")
	case "sqrt":
		return unless(x.SQL+" < 0", "'cannot take square root of a negative number'", c.Apply("sqrt"))
	case "+", "-", "*", "/":
		// NaN is greater than infinity.
		finite := " AND abs(" + x.SQL + ") < " + infinity + " AND abs(" + y.SQL + ") < " + infinity
		sql := "(CASE WHEN abs(" + result + ") = " + infinity + finite + " THEN raise_error(" + overflow + ")"
		if c.Func == "*" || c.Func == "/" {
			sql += " WHEN " + result + " = 0 AND " + x.SQL + " <> 0 AND " + y.SQL + " <> 0 AND abs(" + y.SQL + ") < " + infinity +
				" THEN raise_error(" + underflow + ")"
		}
		if sql += " ELSE " + result + " END)"; c.Func == "/" {
			// NaN divided by zero is no error.
			return "(CASE WHEN isnan(" + x.SQL + ") THEN " + x.SQL + " + " + y.SQL + " ELSE " + sql + " END)"
		}
		return sql
	}
	return ""
}
