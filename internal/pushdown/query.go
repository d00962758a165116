package pushdown

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/database"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// query is a SELECT that is being built. Copies share their slices and maps, so
// those are replaced and never changed.
type query struct {
	db *database.DB

	from   string
	joined bool // from has a join
	where  []string

	grouped bool // it aggregates, perhaps by no key
	group   []string

	order []sortKey
	limit string

	columns []rel.Column
	values  map[rel.ColumnID]value

	tables  []*mention
	nesting int
}

// value is an exact expression over a query's FROM.
type value struct {
	dialect.Expr
	height int  // of its tree, as a database's parser sees it
	plain  bool // it only reads a column of FROM

	// If it is a table's column, unchanged:
	table  *mention
	column *dialect.Column
}

type sortKey struct {
	value
	descending, nullsFirst bool
}

// mention is one use of a table in a statement.
type mention struct {
	dialect.Use
	alias string
}

// Limits that keep a statement within what every database takes.
const (
	maxTables     = 60
	maxNesting    = 30
	maxColumns    = 1000
	maxHeight     = 300
	maxParameters = 30_000
	maxBytes      = 1 << 20
)

func (q *query) tooLarge() bool {
	if len(q.tables) > maxTables || q.nesting > maxNesting || len(q.columns)+len(q.order) > maxColumns || len(q.where) > maxHeight {
		return true
	}
	sql := q.spell(q.all())
	return len(sql) > maxBytes || strings.Count(sql, mark) > 2*maxParameters
}

// mark stands on both sides of a parameter's index until a statement is
// finished. No name holds one, and no value is ever in the text.
const mark = "\x00"

func (s *splitter) bind(arg any) string {
	s.args = append(s.args, arg)
	return mark + strconv.Itoa(len(s.args)-1) + mark
}

// number puts a dialect's placeholders in the place of the marks.
func (s *splitter) number(sql string, d dialect.Dialect) (string, []any) {
	var args []any
	pieces := strings.Split(sql, mark)
	for i := 1; i < len(pieces); i += 2 {
		index, _ := strconv.Atoi(pieces[i]) // bind wrote it
		args = append(args, s.args[index])
		pieces[i] = d.Placeholder(len(args))
	}
	return strings.Join(pieces, ""), args
}

func (s *splitter) alias() string {
	s.aliases++
	return "t" + strconv.Itoa(s.aliases)
}

// all returns the values of the query's columns.
func (q *query) all() []value {
	values := make([]value, len(q.columns))
	for i, c := range q.columns {
		values[i] = q.values[c.ID]
	}
	return values
}

// give replaces the query's columns.
func (q *query) give(columns []rel.Column, values []value) {
	q.columns, q.values = columns, make(map[rel.ColumnID]value, len(columns))
	for i, c := range columns {
		q.values[c.ID] = values[i]
	}
}

func (q *query) restrict(terms ...string) { q.where = slices.Concat(q.where, terms) }

// spell returns the SELECT of some values, which are named c1, c2 and so on.
func (q *query) spell(outputs []value) string {
	var list []string
	for i, v := range outputs {
		list = append(list, fmt.Sprint(v.SQL, " AS c", i+1))
	}
	if len(list) == 0 && q.grouped {
		list = []string{"COUNT(*) AS c1"} // Without an aggregate there might be no grouping.
	} else if len(list) == 0 {
		list = []string{"1 AS c1"}
	}
	var order []string
	for _, key := range q.order {
		terms, _ := q.db.Dialect.Order(key.Expr, key.descending, key.nullsFirst) // It has agreed before.
		order = append(order, terms)
	}
	return "SELECT " + strings.Join(list, ", ") + " FROM " + q.from + clause(" WHERE ", q.where, " AND ") +
		clause(" GROUP BY ", q.group, ", ") + clause(" ORDER BY ", order, ", ") + strings.TrimSuffix(" "+q.limit, " ")
}

func clause(head string, terms []string, separator string) string {
	if len(terms) == 0 {
		return ""
	}
	return head + strings.Join(terms, separator)
}

// wrap makes the query a subquery of one that gives the same rows in the same order.
func (s *splitter) wrap(q *query) {
	inner, outputs := *q, q.all()
	if inner.limit == "" {
		inner.order = nil
	}
	places := make([]int, len(q.order))
	for i, key := range q.order {
		if places[i] = slices.IndexFunc(outputs, func(v value) bool { return v.SQL == key.SQL }); places[i] < 0 {
			places[i], outputs = len(outputs), append(outputs, key.value)
		}
	}
	outputs = s.derive(q, inner.spell(outputs), outputs)
	q.give(inner.columns, outputs)
	for i, place := range places {
		key := &q.order[i]
		key.value = outputs[place]
	}
}

// derive makes a query read a subquery, and returns the values of its outputs.
func (s *splitter) derive(q *query, sql string, outputs []value) []value {
	alias := s.alias()
	*q = query{db: q.db, from: "(" + sql + ") AS " + alias, order: slices.Clone(q.order), tables: q.tables, nesting: q.nesting + 1}
	values := slices.Clone(outputs)
	for i, v := range outputs {
		values[i].Expr, values[i].plain = dialect.Expr{SQL: fmt.Sprint(alias, ".c", i+1), Type: v.Type, Long: v.Long}, true
	}
	return values
}

// open makes sure that the query's rows are those of its FROM and WHERE.
func (s *splitter) open(q *query) {
	if q.grouped || q.limit != "" {
		s.wrap(q)
	}
}

// unorder is open, for an operator whose rows have no order.
func (s *splitter) unorder(q *query) {
	s.open(q)
	q.order = nil
}
