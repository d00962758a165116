package sqltext

import (
	"slices"
	"strings"

	"github.com/pgplex/pgparser/nodes"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// row reads the fields of a row, or else an expression as a row of one.
func (r *reader) row(n nodes.Node) []expr {
	if row, ok := n.(*nodes.RowExpr); ok && row.Args.Len() > 0 {
		return r.exprs(row.Args.Items)
	}
	return []expr{r.expr(n)}
}

// symbol returns an operator's name.
func (r *reader) symbol(list *nodes.List) string {
	parts := strs(list)
	if len(parts) > 1 {
		r.refuse("OPERATOR with a schema", "operator")
	}
	return parts[0]
}

// likeOperators are the keywords that the parser spells as signs.
var likeOperators = map[string]string{"~~": "like", "!~~": "not like", "~~*": "ilike", "!~~*": "not ilike"}

func (r *reader) operator(n *nodes.A_Expr) expr {
	symbol := r.symbol(n.Name)
	switch {
	case n.Kind == nodes.AEXPR_NULLIF:
		return r.keywordCall("nullif", []nodes.Node{n.Lexpr, n.Rexpr})
	case n.Lexpr == nil:
		return operate(r.seek(symbol), symbol, r.expr(n.Rexpr))
	}
	left := r.row(n.Lexpr)
	switch n.Kind {
	case nodes.AEXPR_OP:
		at := r.find(func(t token) bool { return t.is(symbol) || symbol == "<>" && t.is("!=") }).place
		return compareRows(at, symbol, left, r.row(n.Rexpr))
	case nodes.AEXPR_DISTINCT:
		return compareRows(r.seek("is"), "is distinct from", left, r.row(n.Rexpr))
	case nodes.AEXPR_NOT_DISTINCT:
		return compareRows(r.seek("is"), "is not distinct from", left, r.row(n.Rexpr))
	case nodes.AEXPR_IN:
		return r.inList(left, items(n.Rexpr.(*nodes.List)), symbol == "<>")
	case nodes.AEXPR_LIKE, nodes.AEXPR_ILIKE:
		at, right := r.seek("like", "ilike"), []nodes.Node{n.Rexpr}
		if escaped, ok := n.Rexpr.(*nodes.FuncCall); ok && slices.Equal(strs(escaped.Funcname), []string{"pg_catalog", "like_escape"}) {
			right = items(escaped.Args)
		}
		if len(left) > 1 {
			at.refuse("LIKE on a row")
		}
		return operate(at, likeOperators[symbol], append(left, r.exprs(right)...)...)
	case nodes.AEXPR_BETWEEN, nodes.AEXPR_NOT_BETWEEN, nodes.AEXPR_BETWEEN_SYM, nodes.AEXPR_NOT_BETWEEN_SYM:
		return r.between(left, items(n.Rexpr.(*nodes.List)), symbol)
	case nodes.AEXPR_SIMILAR:
		r.refuse("SIMILAR TO", "similar")
	}
	panic(r.seek("any", "some", "all").errorf("ANY or ALL over an array is not supported; use IN or a subquery"))
}

func (r *reader) between(x []expr, bounds []nodes.Node, keywords string) expr {
	at := r.seek("between")
	low := r.row(bounds[0])
	r.seek("and")
	high := r.row(bounds[1])
	within := func(low, high []expr) expr {
		return operate(at, "and", compareRows(at, ">=", x, low), compareRows(at, "<=", x, high))
	}
	e := within(low, high)
	if strings.HasSuffix(keywords, "SYMMETRIC") {
		e = operate(at, "or", e, within(high, low))
	}
	if strings.HasPrefix(keywords, "NOT") {
		e = operate(at, "not", e)
	}
	return e
}

func (r *reader) inList(x []expr, candidates []nodes.Node, negated bool) expr {
	op := operate(r.seek("in"), "or")
	if len(x) == 1 {
		op.name, op.args = "in", slices.Concat(x, r.exprs(candidates))
	} else {
		for _, candidate := range candidates {
			op.args = append(op.args, compareRows(op.place, "=", x, r.row(candidate)))
		}
	}
	if negated {
		return operate(op.place, "not", op)
	}
	return op
}

// compareRows applies an operator to two rows, which mostly have one field.
func compareRows(at place, operator string, left, right []expr) expr {
	if len(left) != len(right) {
		at.failf("cannot compare %d columns with %d", len(left), len(right))
	}
	if len(left) == 1 {
		if keywords, ok := likeOperators[operator]; ok {
			operator = keywords
		}
		return operate(at, operator, left[0], right[0])
	}
	all := operate(at, "and")
	switch operator {
	case "=", "is not distinct from":
	case "<>", "is distinct from":
		all.name = "or"
	case "<", "<=", ">", ">=":
		checkDepth(at, len(left))
		return operate(at, "or", operate(at, operator[:1], left[0], right[0]),
			operate(at, "and", operate(at, "=", left[0], right[0]), compareRows(at, operator, left[1:], right[1:])))
	default:
		at.refuse("the operator " + operator + " on rows")
	}
	for i := range left {
		all.args = append(all.args, operate(at, operator, left[i], right[i]))
	}
	return all
}

func (r *reader) subquery(n *nodes.SubLink) expr {
	switch nodes.SubLinkType(n.SubLinkType) {
	case nodes.EXISTS_SUBLINK:
		return &subquery{place: r.seek("exists"), kind: rel.Exists, query: r.query(n.Subselect)}
	case nodes.EXPR_SUBLINK:
		q := r.query(n.Subselect)
		return &subquery{place: q.place, kind: rel.Scalar, query: q}
	case nodes.ARRAY_SUBLINK:
		r.refuse("ARRAY", "array")
	}
	s := &subquery{kind: rel.AnyRow, left: r.row(n.Testexpr), operator: "=", negated: n.SubLinkType == int(nodes.ALL_SUBLINK)}
	if n.OperName != nil {
		s.operator = r.symbol(n.OperName)
	}
	s.place = r.seek("in", "any", "some", "all")
	s.query = r.query(n.Subselect)
	if !s.negated {
		return s
	}
	if s.operator == "<>" { // NOT IN, which can then be a join on equality
		s.operator, s.negated = "=", false
	}
	return operate(s.place, "not", s)
}
