package sqltext

import (
	"slices"
	"strings"

	"github.com/pgplex/pgparser/nodes"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

func (r *reader) query(n nodes.Node) *query {
	defer r.descend()()
	s, ok := n.(*nodes.SelectStmt)
	if !ok {
		t := r.find(func(t token) bool { return t.written != "" && !t.is("as", "not", "materialized") })
		if t.is("with") {
			t = r.find(func(t token) bool { return t.is("insert", "update", "delete", "merge") })
		}
		t.failf("%s is not supported: a query must be a SELECT", strings.ToUpper(t.Str))
	}
	q := &query{with: r.with(s.WithClause)}
	switch {
	case s.Op != nodes.SETOP_NONE:
		q.body = r.setOperation(s)
	case s.ValuesLists != nil:
		values := &valuesList{place: r.seek("values")}
		for _, row := range s.ValuesLists.Items {
			values.rows = append(values.rows, r.exprs(items(row.(*nodes.List))))
		}
		q.body = values
	default:
		q.body = r.selection(s)
	}
	q.place = q.body.at()
	q.order = r.orderings(s.SortClause)
	if s.LimitOption == nodes.LIMIT_OPTION_WITH_TIES {
		r.refuse("FETCH WITH TIES", "fetch")
	}
	if s.LockingClause != nil {
		r.refuse("locking rows with FOR UPDATE or FOR SHARE", "for")
	}
	if s.LimitCount != nil || s.LimitOffset != nil {
		counts := r.unordered(r.seek("limit", "offset", "fetch"), s.LimitCount, s.LimitOffset)
		if q.limit = counts[0]; q.limit != nil {
			r.clauses["limit"]++
		}
		if q.offset = counts[1]; q.offset != nil {
			r.clauses["offset"]++
		}
	}
	return q
}

func (r *reader) with(clause *nodes.WithClause) []*definition {
	if clause == nil {
		return nil
	}
	r.seek("with")
	r.clauses["with"]++
	if clause.Recursive {
		r.refuse("WITH RECURSIVE", "recursive")
	}
	if clause.Ctes.Len() > maxRelations {
		r.here().failf("WITH has more than %d queries", maxRelations)
	}
	var definitions []*definition
	for _, item := range clause.Ctes.Items {
		// MATERIALIZED is a hint, which changes no answer.
		cte := item.(*nodes.CommonTableExpr)
		d := &definition{alias{r.name(cte.Ctename), r.names(strs(cte.Aliascolnames))}, r.query(cte.Ctequery)}
		if cte.SearchClause != nil || cte.CycleClause != nil {
			r.refuse("SEARCH or CYCLE", "search", "cycle")
		}
		if slices.ContainsFunc(definitions, func(other *definition) bool { return other.text == d.text }) {
			d.failf("WITH has two queries named %q", d.text)
		}
		definitions = append(definitions, d)
	}
	return definitions
}

func (r *reader) setOperation(s *nodes.SelectStmt) *setOperation {
	kinds := map[nodes.SetOperation]rel.SetKind{nodes.SETOP_UNION: rel.Union, nodes.SETOP_INTERSECT: rel.Intersect, nodes.SETOP_EXCEPT: rel.Except}
	op := &setOperation{kind: kinds[s.Op], all: s.All, left: r.query(s.Larg)}
	op.place = r.seek(op.kind.String())
	op.right = r.query(s.Rarg)
	return op
}

func (r *reader) selection(s *nodes.SelectStmt) *selection {
	first := r.find(func(t token) bool { return t.is("select", "table") })
	sel := &selection{place: first.place}
	if on := items(s.DistinctClause); len(on) == 1 && on[0] == nil {
		sel.distinct = true
	} else {
		sel.distinctOn = r.exprs(on)
	}
	if first.is("table") && isStar(s.TargetList) {
		sel.targets = []target{{expr: &reference{place: sel.place, star: true}}}
	} else {
		sel.targets = r.targets(sel.place, s.TargetList)
	}
	if s.IntoClause != nil {
		r.refuse("SELECT INTO", "into")
	}
	for _, item := range items(s.FromClause) {
		sel.from = append(sel.from, r.source(item))
	}
	sel.where = r.clause("where", s.WhereClause)
	// GROUP BY DISTINCT only drops repeated grouping sets, and there is one set.
	for _, item := range items(s.GroupClause) {
		sel.groupBy = append(sel.groupBy, r.row(item)...)
	}
	sel.having = r.clause("having", s.HavingClause)
	for _, item := range items(s.WindowClause) {
		def := item.(*nodes.WindowDef)
		w := r.window(r.name(def.Name).place, def)
		w.name = def.Name
		sel.windows = append(sel.windows, w)
	}
	checkWidth(sel.place, max(len(sel.groupBy), len(sel.distinctOn), len(sel.windows)))
	return sel
}

// isStar reports whether a SELECT list is just *, as the parser gives TABLE.
func isStar(list *nodes.List) bool {
	if list.Len() != 1 {
		return false
	}
	ref, ok := list.Items[0].(*nodes.ResTarget).Val.(*nodes.ColumnRef)
	return ok && len(strs(ref.Fields)) == 0
}

func checkWidth(at place, n int) {
	if n > maxColumns {
		at.failf("a list has more than %d columns", maxColumns)
	}
}

func (r *reader) targets(at place, list *nodes.List) []target {
	if list.Len() == 0 {
		at.refuse("a SELECT of no columns")
	}
	var targets []target
	for _, item := range list.Items {
		t := item.(*nodes.ResTarget)
		targets = append(targets, target{r.expr(t.Val), t.Name})
		if t.Name != "" {
			r.name(t.Name)
		}
	}
	return targets
}

// clause reads the expression after a keyword, if there is one.
func (r *reader) clause(keyword string, n nodes.Node) expr {
	if n == nil {
		return nil
	}
	r.seek(keyword)
	return r.expr(n)
}

func (r *reader) orderings(list *nodes.List) []ordering {
	if list.Len() == 0 {
		return nil
	}
	checkWidth(r.seek("order"), list.Len())
	r.clauses["order"]++
	var order []ordering
	for _, item := range list.Items {
		by := item.(*nodes.SortBy)
		o := ordering{expr: r.expr(by.Node), descending: by.SortbyDir == nodes.SORTBY_DESC}
		if by.SortbyDir == nodes.SORTBY_USING {
			r.refuse("ORDER BY with USING", "using")
		}
		o.nullsFirst = by.SortbyNulls == nodes.SORTBY_NULLS_FIRST || by.SortbyNulls == nodes.SORTBY_NULLS_DEFAULT && o.descending
		order = append(order, o)
	}
	return order
}

func (r *reader) window(at place, def *nodes.WindowDef) *window {
	w := &window{place: at, base: def.Refname}
	w.partitionBy = r.exprs(items(def.PartitionClause))
	w.order = r.orderings(def.OrderClause)
	options := def.FrameOptions
	if options&nodes.FRAMEOPTION_NONDEFAULT == 0 {
		return w
	}
	at = r.seek("rows", "range", "groups")
	// Each flag of the end is the next bit after that of the start.
	from, to := r.bound(options, def.StartOffset), r.bound(options>>1, def.EndOffset)
	w.frame = &frame{options&nodes.FRAMEOPTION_ROWS != 0, from, to}
	switch {
	case options&nodes.FRAMEOPTION_GROUPS != 0:
		at.refuse("a frame of GROUPS")
	case options&(nodes.FRAMEOPTION_EXCLUDE_CURRENT_ROW|nodes.FRAMEOPTION_EXCLUDE_GROUP|nodes.FRAMEOPTION_EXCLUDE_TIES) != 0:
		r.refuse("a frame with EXCLUDE", "exclude")
	case !w.frame.rows && (from.offset != nil || to.offset != nil):
		at.refuse("a frame of RANGE with an offset")
	case from.direction > to.direction, from.direction > 0 && from.offset == nil, to.direction < 0 && to.offset == nil:
		at.failf("the frame starts after it ends")
	}
	return w
}

func (r *reader) bound(options int, offset nodes.Node) bound {
	var b bound
	switch {
	case options&(nodes.FRAMEOPTION_START_UNBOUNDED_PRECEDING|nodes.FRAMEOPTION_START_OFFSET_PRECEDING) != 0:
		b.direction = -1
	case options&(nodes.FRAMEOPTION_START_UNBOUNDED_FOLLOWING|nodes.FRAMEOPTION_START_OFFSET_FOLLOWING) != 0:
		b.direction = 1
	}
	if offset != nil {
		b.offset = r.expr(offset)
	}
	return b
}

func (r *reader) source(n nodes.Node) source {
	defer r.descend()()
	switch n := n.(type) {
	case *nodes.RangeVar:
		if !n.Inh {
			r.refuse("ONLY", "only")
		}
		path := r.names(slices.DeleteFunc(append([]string{n.Catalogname, n.Schemaname}, strings.Split(n.Relname, joint)...), func(s string) bool { return s == "" }))
		return &tableSource{path[0].place, path, r.alias(n.Alias)}
	case *nodes.RangeSubselect:
		if n.Lateral {
			r.refuse("LATERAL", "lateral")
		}
		q := r.query(n.Subquery)
		return &querySource{q.place, q, r.alias(n.Alias)}
	case *nodes.JoinExpr:
		return r.join(n)
	case *nodes.RangeTableSample:
		r.refuse("TABLESAMPLE", "tablesample")
	}
	t := r.nextCall()
	panic(t.errorf("the function %s in FROM is not supported", t.Str))
}

// nextCall moves past the next name that a bracket follows.
func (r *reader) nextCall() token {
	for r.next < len(r.tokens)-1 {
		if t := r.find(token.isName); t.Type == 0 || r.tokens[r.next].is("(") && !t.is("from", "join", "lateral", "select") {
			return t
		}
	}
	return token{place: r.here()}
}

func (r *reader) join(n *nodes.JoinExpr) source {
	j := &joinSource{left: r.source(n.Larg), natural: n.IsNatural, turned: n.Jointype == nodes.JOIN_RIGHT}
	j.place = r.seek("join")
	j.right = r.source(n.Rarg)
	switch n.Jointype {
	case nodes.JOIN_LEFT, nodes.JOIN_RIGHT:
		j.kind = rel.Left
	case nodes.JOIN_FULL:
		j.kind = rel.Full
	}
	j.using = r.names(strs(n.UsingClause))
	j.usingAlias = r.alias(n.JoinUsing)
	j.on = r.clause("on", n.Quals)
	j.alias = r.alias(n.Alias)
	return j
}

func (r *reader) alias(a *nodes.Alias) *alias {
	if a == nil {
		return nil
	}
	return &alias{r.name(a.Aliasname), r.names(strs(a.Colnames))}
}
