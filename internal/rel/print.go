package rel

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Format spells an expression for people, by its columns' names. The text is the
// same in every process. It is not SQL.
func Format(e Expr) string {
	switch e := e.(type) {
	case Column:
		return e.Name
	case Const:
		return formatValue(e.Value)
	case *Call:
		return formatCall(e)
	case *Subquery:
		plan := strings.Join(strings.Fields(strings.ReplaceAll(strings.TrimSpace(Explain(e.Plan)), "\n", "; ")), " ")
		if e.Kind == AnyRow {
			return fmt.Sprintf("any(%s in %s)", Format(e.Test), plan)
		}
		return fmt.Sprintf("%s(%s)", [...]string{Scalar: "scalar", Exists: "exists"}[e.Kind], plan)
	}
	return "true"
}

func infix(f Func) bool {
	switch f {
	case And, Or, Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual, NotDistinct,
		Add, Subtract, Multiply, Divide, Modulo, Like, ILike, Match, Append:
		return true
	}
	return false
}

func formatCall(c *Call) string {
	operand := func(e Expr) string {
		arg, ok := e.(*Call)
		logic := c.Func == And || c.Func == Or
		if ok && (arg.Func == And || arg.Func == Or || !logic && (infix(arg.Func) || arg.Func == IsNull || arg.Func == In)) {
			return "(" + Format(e) + ")"
		}
		return Format(e)
	}
	switch {
	case infix(c.Func):
		return list(c.Args, " "+string(c.Func)+" ", operand)
	case c.Func == IsNull:
		return operand(c.Args[0]) + " is null"
	case c.Func == In:
		return operand(c.Args[0]) + " in (" + list(c.Args[1:], ", ", Format) + ")"
	case c.Func == Cast:
		return operand(c.Args[0]) + "::" + c.Type.String()
	}
	return string(c.Func) + "(" + list(c.Args, ", ", Format) + ")"
}

func formatValue(v Value) string {
	switch k := v.Type.Kind; {
	case v.Null:
		return "null"
	case k == Bool:
		return strconv.FormatBool(v.Int != 0)
	case k.Integer():
		return strconv.FormatInt(v.Int, 10)
	case k.Float():
		return strconv.FormatFloat(v.Float, 'g', -1, 64)
	case k == Decimal:
		return v.Units.ToString(int32(v.Scale))
	case k == Bytes:
		return fmt.Sprintf(`'\x%x'`, v.Text)
	case k == Date:
		return time.Unix(v.Int*24*60*60, 0).UTC().Format("'2006-01-02'")
	case k.Instant():
		return time.UnixMicro(v.Int).UTC().Format("'2006-01-02 15:04:05.999999'")
	case k == Interval:
		return fmt.Sprintf("'%d months %d days %d microseconds'", v.Span.Months, v.Span.Days, v.Span.Micros)
	}
	return "'" + strings.ReplaceAll(v.Text, "'", "''") + "'"
}

// Explain spells a plan, a node a line, with each input indented under its reader.
func Explain(n Node) string {
	var text strings.Builder
	var write func(n Node, depth int)
	write = func(n Node, depth int) {
		text.WriteString(strings.Repeat("  ", depth) + Describe(n) + "\n")
		for _, input := range n.Inputs() {
			write(input, depth+1)
		}
	}
	write(n, 0)
	return text.String()
}

// Describe spells one node, without its inputs.
func Describe(n Node) string {
	name := func(c Column) string { return c.Name }
	switch n := n.(type) {
	case *Scan:
		return fmt.Sprintf("scan %s (%s)", n.Source.Name(), list(n.Output, ", ", name))
	case *Values:
		return fmt.Sprintf("values (%s), rows: %d", list(n.Output, ", ", name), len(n.Rows))
	case *Filter:
		return "filter " + Format(n.Cond)
	case *Project:
		terms := make([]string, len(n.Exprs))
		for i, e := range n.Exprs {
			terms[i] = named(Format(e), n.Output[i])
		}
		return "project" + clause("", strings.Join(terms, ", "))
	case *Join:
		return describeJoin(n)
	case *Aggregate:
		return "aggregate" + clause("", list(n.Aggs, ", ", formatAgg)) + clause("by ", list(n.Keys, ", ", name))
	case *Sort:
		return "sort " + list(n.Keys, ", ", formatKey)
	case *Limit:
		text := "limit all"
		if n.Count != NoLimit {
			text = fmt.Sprint("limit ", n.Count)
		}
		if n.Offset > 0 {
			text += fmt.Sprint(" offset ", n.Offset)
		}
		return text
	case *SetOp:
		if n.All {
			return n.Kind.String() + " all"
		}
		return n.Kind.String()
	case *Window:
		return "window " + list(n.Aggs, ", ", formatWindowAgg) +
			clause("partition by ", list(n.PartitionBy, ", ", name)) + clause("order by ", list(n.OrderBy, ", ", formatKey))
	}
	return fmt.Sprintf("%T", n)
}

func (k JoinKind) String() string {
	return [...]string{"inner", "left", "full", "single", "semi", "anti", "mark"}[k]
}

func (k SetKind) String() string { return [...]string{"union", "intersect", "except"}[k] }

func describeJoin(n *Join) string {
	text := n.Kind.String() + " join"
	if n.On != nil {
		text += " on " + Format(n.On)
	}
	if n.Test != nil {
		text += " testing " + Format(n.Test)
	}
	if n.Kind == Mark {
		text = named(text, n.Mark)
	}
	return text
}

func formatAgg(a Agg) string {
	args := list(a.Args, ", ", Format)
	if a.Distinct {
		args = "distinct " + args
	}
	if a.Filter != nil {
		args = strings.TrimSpace(args + " where " + Format(a.Filter))
	}
	text := string(a.Func) + "(" + args + ")"
	if a.Output.Name == string(a.Func) {
		return text
	}
	return named(text, a.Output)
}

func formatWindowAgg(a WindowAgg) string {
	bound := func(offset int64) string {
		if offset == Unbounded || offset == -Unbounded {
			return ""
		}
		return strconv.FormatInt(offset, 10)
	}
	unit := "range"
	if a.Frame.Rows {
		unit = "rows"
	}
	return fmt.Sprintf("%s %s[%s:%s]", formatAgg(a.Agg), unit, bound(a.Frame.From), bound(a.Frame.To))
}

func formatKey(k SortKey) string {
	text := k.Column.Name
	if k.Descending {
		text += " desc"
	}
	switch {
	case k.NullsFirst && !k.Descending:
		text += " nulls first"
	case !k.NullsFirst && k.Descending:
		text += " nulls last"
	}
	return text
}

func named(text string, c Column) string {
	if text == c.Name {
		return text
	}
	return text + " as " + c.Name
}

func clause(words, text string) string {
	if text == "" {
		return ""
	}
	return " " + words + text
}

func list[T any](items []T, separator string, spell func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = spell(item)
	}
	return strings.Join(texts, separator)
}
