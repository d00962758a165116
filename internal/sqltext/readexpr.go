package sqltext

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgplex/pgparser/nodes"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

func (r *reader) exprs(list []nodes.Node) []expr {
	var exprs []expr
	for _, n := range list {
		exprs = append(exprs, r.expr(n))
	}
	return exprs
}

// unordered reads expressions, any of which may be nil, that the tree does not
// keep in the text's order. The parser may have made up a number among them.
func (r *reader) unordered(at place, list ...nodes.Node) []expr {
	exprs := make([]expr, len(list))
	first, last := r.next, r.next
	for i, n := range list {
		r.next = first
		if whole, ok := integerOf(n); ok {
			exprs[i] = &literal{at, integerValue(whole)}
		} else if n != nil {
			exprs[i] = r.expr(n)
		}
		last = max(last, r.next)
	}
	r.next = last
	return exprs
}

func operate(at place, name string, args ...expr) *operation {
	return &operation{place: at, name: name, args: args}
}

func (r *reader) expr(n nodes.Node) expr {
	defer r.descend()()
	switch n := n.(type) {
	case *nodes.A_Const:
		return r.constant(n)
	case *nodes.ColumnRef:
		return r.reference(n)
	case *nodes.TypeCast:
		return r.cast(n)
	case *nodes.A_Expr:
		return r.operator(n)
	case *nodes.BoolExpr:
		return r.logic(n)
	case *nodes.NullTest:
		arg := r.expr(n.Arg)
		return operate(r.seek("is", "isnull", "notnull"), [...]string{nodes.IS_NULL: "is null", nodes.IS_NOT_NULL: "is not null"}[n.Nulltesttype], arg)
	case *nodes.BooleanTest:
		return r.truthTest(n)
	case *nodes.CaseExpr:
		return r.choice(n)
	case *nodes.CoalesceExpr:
		return r.keywordCall("coalesce", n.Args.Items)
	case *nodes.MinMaxExpr:
		return r.keywordCall([...]string{nodes.IS_GREATEST: "greatest", nodes.IS_LEAST: "least"}[n.Op], n.Args.Items)
	case *nodes.FuncCall:
		return r.function(n)
	case *nodes.SQLValueFunction:
		return r.keywordValue(n)
	case *nodes.SubLink:
		return r.subquery(n)
	}
	panic(r.unsupported(n))
}

// unsupported names an expression that the reader does not take.
func (r *reader) unsupported(n nodes.Node) *Error {
	var what string
	var at place
	switch n := n.(type) {
	case *nodes.RowExpr:
		what, at = "a row as a value", r.seek("row", "(")
	case *nodes.A_ArrayExpr:
		what, at = "ARRAY", r.seek("array")
	case *nodes.A_Indirection:
		r.expr(n.Arg)
		what, at = "a subscript or a field of a value", r.seek("[", ".")
	case *nodes.CollateClause:
		what, at = "COLLATE", r.seek("collate")
	case *nodes.NamedArgExpr:
		what, at = "a named argument", r.seek("=>", ":=")
	case *nodes.GroupingFunc:
		what, at = "GROUPING", r.seek("grouping")
	default:
		t := r.find(func(t token) bool {
			return t.is(t.Str) && (strings.HasPrefix(t.Str, "xml") || strings.HasPrefix(t.Str, "json") || t.Str == "document")
		})
		if what, at = strings.ToUpper(t.Str), t.place; what == "" {
			what = fmt.Sprintf("this expression (%T)", n)
		}
	}
	return at.errorf("%s is not supported", what)
}

func (r *reader) reference(n *nodes.ColumnRef) expr {
	path := r.names(strs(n.Fields))
	if len(path) == n.Fields.Len() {
		return &reference{place: path[0].place, table: path[:len(path)-1], column: path[len(path)-1]}
	}
	ref := &reference{place: r.seek("*"), table: path, star: true}
	if _, last := n.Fields.Items[len(path)].(*nodes.A_Star); !last || len(path)+1 != n.Fields.Len() {
		ref.failf("syntax error: * must be the last part of a name")
	}
	if len(path) > 0 {
		ref.place = path[0].place
	}
	return ref
}

// logic reads NOT, or a whole chain of ANDs or of ORs as one level.
func (r *reader) logic(n *nodes.BoolExpr) expr {
	if n.Boolop == nodes.NOT_EXPR {
		arg := n.Args.Items[0]
		if _, infix := arg.(*nodes.SubLink); infix { // NOT may follow the first operand
			e := r.expr(arg)
			return operate(e.at(), "not", e)
		}
		return operate(r.seek("not"), "not", r.expr(arg))
	}
	var later []nodes.Node
	var first nodes.Node = n
	for link := n; link != nil && link.Boolop == n.Boolop; link, _ = first.(*nodes.BoolExpr) {
		first, later = link.Args.Items[0], append(later, link.Args.Items[1])
	}
	op := &operation{name: [...]string{nodes.AND_EXPR: "and", nodes.OR_EXPR: "or"}[n.Boolop], args: []expr{r.expr(first)}}
	for i, arg := range slices.Backward(later) {
		if at := r.seek(op.name); i == len(later)-1 {
			op.place = at
		}
		op.args = append(op.args, r.expr(arg))
	}
	return op
}

func (r *reader) truthTest(n *nodes.BooleanTest) expr {
	arg := r.expr(n.Arg)
	return operate(r.seek("is"), [...]string{
		nodes.IS_TRUE: "is true", nodes.IS_NOT_TRUE: "is not true", nodes.IS_FALSE: "is false",
		nodes.IS_NOT_FALSE: "is not false", nodes.IS_UNKNOWN: "is unknown", nodes.IS_NOT_UNKNOWN: "is not unknown",
	}[n.Booltesttype], arg)
}

func (r *reader) choice(n *nodes.CaseExpr) expr {
	op := operate(r.seek("case"), "case")
	var subject expr
	if n.Arg != nil {
		subject = r.expr(n.Arg)
	}
	for _, item := range n.Args.Items {
		when := item.(*nodes.CaseWhen)
		test := r.clause("when", when.Expr)
		if subject != nil {
			test = operate(test.at(), "=", subject, test)
		}
		op.args = append(op.args, test, r.clause("then", when.Result))
	}
	if n.Defresult != nil {
		op.args = append(op.args, r.clause("else", n.Defresult))
	}
	return op
}

func (r *reader) keywordCall(keyword string, args []nodes.Node) expr {
	return &operation{r.seek(keyword), keyword, r.exprs(args), keyword}
}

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
		op.name, op.args = "in", append(x, r.exprs(candidates)...)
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
