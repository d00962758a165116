package sqltext

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/resolve"
)

// from plans the items of a FROM, and makes their names the block's.
func (b *block) from(at place, sources []source) rel.Node {
	if len(sources) == 0 {
		b.countRelation(at)
		return oneRow(at)
	}
	plan, names := b.source(sources[0])
	for _, s := range sources[1:] {
		right, more := b.source(s)
		plan, names = &rel.Join{At: s.at().site(), Left: plan, Right: right}, names.beside(more)
	}
	b.enter(plan, names)
	return plan
}

// enter makes the block's expressions read a plan's columns, by some names.
func (b *block) enter(plan rel.Node, names scope) {
	b.input, b.scope = rel.SetOf(plan.Columns()), names
}

func (b *block) source(s source) (rel.Node, scope) {
	defer b.descend(s.at())()
	var plan rel.Node
	var names scope
	var as *alias
	switch s := s.(type) {
	case *tableSource:
		var columns []visible
		plan, columns = b.table(s)
		names, as = scope{[]relation{{s.place, texts(s.path), columns}}, columns}, s.alias
	case *querySource:
		plan = b.query(s.query, b.surroundings).plan
		names, as = scope{columns: visibleOf(plan.Columns())}, s.alias
	case *joinSource:
		plan, names = b.join(s)
		as = s.alias
	}
	if as != nil {
		names = aliased(names.columns, as)
	}
	b.countTerms(s.at(), len(names.columns))
	return plan, names
}

func (b *block) table(s *tableSource) (rel.Node, []visible) {
	b.countRelation(s.place)
	if len(s.path) == 1 {
		var defined []*withQuery
		for w := b.with; w != nil; w = w.around.with {
			defined = append(defined, w)
		}
		if found, _ := matching(s.path[0], defined, func(w *withQuery) string { return w.text }); len(found) > 0 {
			return b.use(found[0])
		}
	}
	written := make([]string, len(s.path))
	for i, part := range s.path {
		written[i] = cmp.Or(part.written, part.text)
	}
	table, err := b.fromCatalog(texts(s.path))
	if err != nil && !slices.Equal(written, texts(s.path)) {
		if asWritten, otherErr := b.fromCatalog(written); otherErr == nil {
			table, err = asWritten, nil
		}
	}
	s.check(err)
	table = rel.Copy(table)
	return table, visibleOf(table.Columns())
}

func (p *planner) fromCatalog(path []string) (rel.Node, error) {
	key := strings.Join(path, "\x00")
	if table, ok := p.tables[key]; ok {
		return table, nil
	}
	if p.Catalog == nil {
		return nil, fmt.Errorf("the table %q does not exist", strings.Join(path, "."))
	}
	table, err := p.Catalog(path)
	if err == nil {
		p.tables[key] = table
	}
	return table, err
}

func (b *block) join(j *joinSource) (rel.Node, scope) {
	left, lefts := b.source(j.left)
	right, rights := b.source(j.right)
	join := &rel.Join{At: j.site(), Kind: j.kind, Left: left, Right: right}
	if j.turned {
		join.Left, join.Right = right, left
	}
	if j.on != nil {
		on := b.newBlock(b.surroundings)
		on.enter(join, lefts.beside(rights))
		join.On = on.condition("JOIN ON", j.on)
	}
	pairs := sharedColumns(j, lefts.columns, rights.columns)
	for _, pair := range pairs {
		equal := pair.must(resolve.Call("=", lefts.columns[pair.left].column, rights.columns[pair.right].column))
		join.On = rel.Conjoin(append(rel.Conjuncts(join.On), equal)...)
	}
	if j.kind == rel.Full || j.turned {
		lefts = lefts.padded()
	}
	if j.kind != rel.Inner && !j.turned {
		rights = rights.padded()
	}
	names := lefts.beside(rights)
	if len(pairs) == 0 {
		return join, names
	}

	// Each pair becomes one column, and these come first.
	var computed extension
	var merged []visible
	input, paired := rel.SetOf(join.Columns()), rel.ColumnSet{}
	for _, pair := range pairs {
		l, r := lefts.columns[pair.left], rights.columns[pair.right]
		merged = append(merged, visible{l.name, computed.column(l.name, merge(j, pair.place, l.column, r.column), input)})
		paired.Add(l.column, r.column)
	}
	names.columns = slices.Concat(merged, slices.DeleteFunc(names.columns, func(v visible) bool { return paired[v.column.ID] }))
	if j.usingAlias != nil {
		names = names.beside(scope{relations: aliased(merged, j.usingAlias).relations})
	}
	return computed.over(j.place, join), names
}

// columnPair is a column of USING, by its index on each side.
type columnPair struct {
	place
	left, right int
}

func sharedColumns(j *joinSource, lefts, rights []visible) []columnPair {
	using := j.using
	if j.natural {
		for _, v := range lefts {
			if slices.ContainsFunc(rights, func(other visible) bool { return other.name == v.name }) {
				using = append(using, name{place: j.place, text: v.name})
			}
		}
	}
	var pairs []columnPair
	for _, n := range using {
		find := func(side string, columns []visible) int {
			found, _ := columnsNamed(n, columns)
			if len(found) != 1 {
				n.failf("the join needs one column %q on its %s, which has %d", n.text, side, len(found))
			}
			return slices.Index(columns, found[0])
		}
		pair := columnPair{n.place, find("left", lefts), find("right", rights)}
		if slices.ContainsFunc(pairs, func(other columnPair) bool { return other.left == pair.left }) {
			n.failf("USING names the column %q twice", n.text)
		}
		pairs = append(pairs, pair)
	}
	return pairs
}

// merge returns the value of a column of USING.
func merge(j *joinSource, at place, left, right rel.Column) rel.Expr {
	both, err := resolve.Common("USING", left, right)
	at.check(err)
	switch {
	case j.kind == rel.Full:
		return at.must(resolve.Call("coalesce", both...))
	case j.turned, j.kind == rel.Inner && !rel.Same(left, both[0]) && rel.Same(right, both[1]):
		return both[1]
	}
	return both[0]
}

func (b *block) values(list *valuesList) result {
	b.countRelation(list.place)
	width := len(list.rows[0])
	checkWidth(list.place, width)
	columns := make([][]rel.Expr, width)
	for _, row := range list.rows {
		if len(row) != width {
			row[0].at().failf("the rows of VALUES have %d and %d columns", width, len(row))
		}
		for i, e := range row {
			columns[i] = append(columns[i], b.exprIn("VALUES", e))
		}
	}
	values := &rel.Values{At: list.site(), Rows: make([][]rel.Value, len(list.rows))}
	fixed := true
	for i, column := range columns {
		t, err := resolve.CommonType("VALUES", column...)
		list.check(err)
		values.Output = append(values.Output, rel.NewColumn(rel.Field{Name: fmt.Sprint("column", i+1), Type: t}))
		for row, e := range column {
			at := list.rows[row][i].at()
			column[row] = at.must(resolve.Convert(e, t))
			v, ok := constant(at, column[row])
			values.Rows[row], fixed = append(values.Rows[row], v), fixed && ok
		}
	}
	if fixed {
		return result{plan: values}
	}
	return result{plan: b.computedRows(list, values.Output, columns)}
}

// computedRows is a VALUES that reads columns or subqueries, as a UNION ALL.
func (b *block) computedRows(list *valuesList, like []rel.Column, columns [][]rel.Expr) rel.Node {
	fresh := func() (output []rel.Column) {
		for _, c := range like {
			output = append(output, rel.NewColumn(c.Field))
		}
		return output
	}
	var plan rel.Node
	for row := range list.rows {
		b.countRelation(list.place)
		project := &rel.Project{At: list.site(), Input: oneRow(list.place), Output: fresh()}
		for _, column := range columns {
			project.Exprs = append(project.Exprs, column[row])
		}
		if plan == nil {
			plan = project
		} else {
			plan = &rel.SetOp{At: list.site(), Kind: rel.Union, All: true, Left: plan, Right: project, Output: fresh()}
		}
	}
	return plan
}
