package sqltext

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgplex/pgparser/nodes"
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
	if len(path) >= n.Fields.Len() {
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
