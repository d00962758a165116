package dialect

import (
	"fmt"
	"strings"
)

// Rating says how faithful some SQL is.
type Rating uint8

const (
	// NotPushable leaves an expression to the engine.
	NotPushable Rating = iota
	// Superset is a condition that is true wherever PostgreSQL's is, and maybe
	// elsewhere. The engine checks the rows again.
	Superset
	// Exact gives PostgreSQL's value, or fails where it does.
	Exact
)

// Bind makes a parameter of a value that the dialect's [Conn] understands, and
// returns the SQL that stands for it, which may be used any number of times.
type Bind func(value any) string

// Expr is an exact expression that has been spelled.
type Expr struct {
	SQL     string
	Type    Type
	NotNull bool // it is known to have a value
	CanFail bool // it is an error for some rows, which an earlier AND or OR may keep from it

	// Long says that it is text or bytes made from a column that was marked so,
	// or by joining texts. It is for a database that sorts by a prefix alone.
	Long bool

	Const  *Value  // if it is a constant
	Column *Column // if it is a table's column,
	Ref    string  // which has this qualified name
}

// Call applies a function to arguments that have been cast to the kinds it takes.
//
// Func is PostgreSQL's name in lower case, such as "+", "<>", "and", "is null",
// "is not distinct from", "coalesce", "strpos" or "extract". Beside those:
//
//	"cast"     converts its argument to the call's type
//	"negate"   is the minus sign
//	"in"       has a value, and then one or more candidates
//	"case"     has a condition, a value, and so on, and last the value otherwise
//	"like"     has a pattern that escapes with a backslash, and sees a Char's padding
//
// Later releases may add functions, so a dialect must refuse those it does not know.
type Call struct {
	Func string
	Args []Expr
	Type Type
	Bind Bind
}

// Standard spells logic, comparisons, "in", "case", "coalesce", "nullif" and the
// arithmetic operators as standard SQL does, whether or not that is exact. For
// any other function it returns "".
func (c Call) Standard() string {
	args := make([]string, len(c.Args))
	for i, arg := range c.Args {
		args[i] = arg.SQL
	}
	switch name := strings.ToUpper(c.Func); c.Func {
	case "and", "or", "=", "<>", "<", "<=", ">", ">=", "is not distinct from", "+", "-", "*", "/", "%", "||":
		return "(" + strings.Join(args, " "+name+" ") + ")"
	case "not":
		return "(NOT " + args[0] + ")"
	case "is null":
		return "(" + args[0] + " IS NULL)"
	case "in":
		return "(" + args[0] + " IN (" + strings.Join(args[1:], ", ") + "))"
	case "coalesce", "nullif":
		if len(args) == 1 {
			return args[0]
		}
		return c.Apply(name)
	case "case":
		var arms strings.Builder
		for ; len(args) > 1; args = args[2:] {
			arms.WriteString(" WHEN " + args[0] + " THEN " + args[1])
		}
		if arms.Len() == 0 {
			return args[0]
		}
		return "(CASE" + arms.String() + " ELSE " + args[0] + " END)"
	}
	return ""
}

// Apply spells the call of a function of the given name on the arguments.
func (c Call) Apply(name string) string {
	args := make([]string, len(c.Args))
	for i, arg := range c.Args {
		args[i] = arg.SQL
	}
	return name + "(" + strings.Join(args, ", ") + ")"
}

// Aggregate is a call of "count", "sum", "avg", "min", "max", "bool_and",
// "bool_or", "var_samp", "var_pop", "stddev_samp" or "stddev_pop".
type Aggregate struct {
	Func     string
	Arg      *Expr // nil for count(*)
	Distinct bool
	Type     Type
}

// Apply spells the call of an aggregate of the given name.
func (a Aggregate) Apply(name string) string {
	switch {
	case a.Arg == nil:
		return name + "(*)"
	case a.Distinct:
		return name + "(DISTINCT " + a.Arg.SQL + ")"
	}
	return name + "(" + a.Arg.SQL + ")"
}

// Standard is what every dialect embeds. It spells standard SQL, and rates as
// exact only what hardly a database gets wrong: logic, tests for NULL, counting,
// and comparing, grouping and ordering integers.
type Standard struct{}

func (Standard) standard() {} //nolint:unused // it makes every dialect embed Standard

// Traits implements [Dialect].
func (Standard) Traits() Traits { return Traits{} }

// Quote implements [Dialect].
func (Standard) Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Placeholder implements [Dialect].
func (Standard) Placeholder(int) string { return "?" }

// Column implements [Dialect].
func (Standard) Column(_ *Table, _ *Column, ref string) string { return ref }

// Const implements [Dialect]. It binds an integer as an int64, and text as a string.
func (Standard) Const(v Value, bind Bind) (string, bool) {
	switch {
	case v.Null:
	case v.Type.Kind.Integer():
		return bind(v.Int), true
	case v.Type.Kind == Text:
		return bind(v.Text), true
	}
	return "", false
}

// Call implements [Dialect].
func (Standard) Call(c Call) (string, Rating) {
	switch c.Func {
	case "and", "or", "not", "is null":
		return c.Standard(), Exact
	case "=", "<>", "<", "<=", ">", ">=", "in":
		if c.Args[0].Type.Kind.Integer() {
			return c.Standard(), Exact
		}
	case "cast":
		if from := c.Args[0].Type.Kind; from.Integer() && c.Type.Kind.Integer() && from <= c.Type.Kind {
			return c.Args[0].SQL, Exact
		}
	}
	return "", NotPushable
}

// Aggregate implements [Dialect].
func (Standard) Aggregate(a Aggregate) (string, bool) {
	sql := a.Apply(strings.ToUpper(a.Func))
	if a.Func == "count" && !a.Distinct {
		return sql, true
	}
	return sql, (a.Func == "count" || a.Func == "min" || a.Func == "max") && a.Arg.Type.Kind.Integer()
}

// Key implements [Dialect].
func (Standard) Key(x Expr) (string, bool) { return x.SQL, x.Type.Kind.Integer() }

// Order implements [Dialect]. It spells the terms for a value of any type.
func (Standard) Order(x Expr, descending, nullsFirst bool) (string, bool) {
	direction, nulls := " ASC", " NULLS LAST"
	if descending {
		direction = " DESC"
	}
	if nullsFirst {
		nulls = " NULLS FIRST"
	}
	return x.SQL + direction + nulls, x.Type.Kind.Integer()
}

// Limit implements [Dialect], with LIMIT and OFFSET.
func (Standard) Limit(offset, count int64) string {
	if count < 0 {
		count = 1<<63 - 1 - offset
	}
	if offset == 0 {
		return fmt.Sprint("LIMIT ", count)
	}
	return fmt.Sprint("LIMIT ", count, " OFFSET ", offset)
}

// Combines implements [Dialect].
func (Standard) Combines(string, []Type) bool { return false }
