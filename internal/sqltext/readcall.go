package sqltext

import (
	"slices"
	"strings"

	"github.com/pgplex/pgparser/nodes"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/resolve"
)

// keywordForms are what the parser turns into calls of functions with other names.
var keywordForms = map[string]struct{ what, keyword string }{
	"timezone":         {"AT TIME ZONE", "at"},
	"is_normalized":    {"IS NORMALIZED", "normalized"},
	"overlaps":         {"OVERLAPS", "overlaps"},
	"pg_collation_for": {"COLLATION FOR", "collation"},
}

// clockFunctions all give one time, as a query is its own transaction.
var clockFunctions = []string{"now", "transaction_timestamp", "statement_timestamp"}

func (r *reader) function(n *nodes.FuncCall) expr {
	path := strs(n.Funcname)
	called := path[len(path)-1]
	keywords := n.FuncFormat == int(nodes.COERCE_SQL_SYNTAX)
	if form, ok := keywordForms[called]; ok && keywords {
		r.refuse(form.what, form.keyword)
	}
	written := called
	if keywords && strings.HasSuffix(called, "trim") {
		written = "trim"
	}
	at := r.name(written).place
	if len(path) > 2 || len(path) == 2 && path[0] != "pg_catalog" || len(path) != n.Funcname.Len() {
		at.refuse("the function " + strings.Join(path, "."))
	}
	isClock := slices.Contains(clockFunctions, called)
	switch {
	case n.FuncVariadic:
		r.refuse("VARIADIC", "variadic")
	case resolve.IsAggregate(called), resolve.IsWindow(called):
		return r.aggregation(at, called, n)
	case !isClock && !slices.Contains(functionNames(), called):
		at.failf("the function %s is not supported%s", called, suggest(called, functionNames()))
	case n.AggStar, n.AggDistinct, n.AggOrder != nil, n.AggFilter != nil, n.Over != nil:
		at.failf("%s is not an aggregate, so takes no *, DISTINCT, ORDER BY, FILTER or OVER", called)
	case isClock && n.Args.Len() > 0:
		at.failf("%s takes no arguments", called)
	case isClock:
		return &clock{at, called, rel.TimestampTZ}
	}
	op := &operation{place: at, name: called, title: called}
	switch args := items(n.Args); {
	case keywords && called == "extract":
		field := args[0].(*nodes.A_Const).Val.(*nodes.String).Str
		op.args = []expr{&literal{at, rel.TextValue(field)}, r.clause("from", args[1])}
	case written == "trim":
		op.args = r.unordered(at, trimArguments(args)...)
	case keywords:
		op.args = r.unordered(at, args...)
	default:
		op.args = r.exprs(args)
	}
	return op
}

func (r *reader) aggregation(at place, called string, n *nodes.FuncCall) expr {
	a := &aggregation{place: at, name: called, distinct: n.AggDistinct}
	if n.AggStar {
		r.seek("*")
	}
	a.args = r.exprs(items(n.Args))
	switch {
	case n.AggWithinGroup:
		r.refuse("WITHIN GROUP", "within")
	case n.AggOrder != nil:
		r.refuse("ORDER BY in an aggregate", "order")
	case n.AggStar && called != "count":
		at.failf("%s(*) does not exist", called)
	case called == "count" && !n.AggStar && len(a.args) == 0:
		at.failf("count needs an argument; count(*) counts rows")
	}
	a.filter = r.clause("where", n.AggFilter)
	if def, ok := n.Over.(*nodes.WindowDef); ok {
		a.over = r.window(r.seek("over"), def)
		if def.Name != "" {
			a.over.base, a.over.whole = r.name(def.Name).text, true
		}
	}
	switch {
	case a.over != nil && a.distinct:
		at.refuse("DISTINCT in a window function")
	case resolve.IsWindow(called) && a.over == nil:
		at.failf("the window function %s needs an OVER clause", called)
	case resolve.IsWindow(called) && a.filter != nil:
		at.failf("%s is not an aggregate, so takes no FILTER", called)
	}
	return a
}

// keywordValue reads a function that is written without brackets.
func (r *reader) keywordValue(n *nodes.SQLValueFunction) expr {
	t := r.find(func(t token) bool {
		return t.is("current_date", "current_time", "current_timestamp", "localtime", "localtimestamp",
			"current_role", "current_user", "user", "session_user", "current_catalog", "current_schema")
	})
	kind, ok := map[nodes.SVFOp]rel.Kind{
		nodes.SVFOP_CURRENT_DATE: rel.Date, nodes.SVFOP_CURRENT_TIMESTAMP: rel.TimestampTZ, nodes.SVFOP_LOCALTIMESTAMP: rel.Timestamp,
	}[n.Op]
	switch {
	case n.Typmod >= 0:
		t.refuse(strings.ToUpper(t.Str) + " with a precision")
	case !ok:
		t.failf("%s is not supported; a column of that name needs double quotes", strings.ToUpper(t.Str))
	}
	return &clock{t.place, t.Str, kind}
}
