package rel

import "slices"

// Node is a relational operator. Its expressions read its inputs' columns, and
// no two of those have one ID.
//
// Rows have an order only above a [Sort], through any [Project], [Filter] and
// [Limit].
type Node interface {
	Columns() []Column
	Inputs() []Node
	// Where is the user's line or the place in a query that made the operator.
	Where() string
	Marks() At
}

// At is embedded in each node, and holds what the user says of it.
type At struct {
	Site string

	// Rewriting keeps these two only on a scan. Other nodes get them from a [View].
	Pin      string  // "sql", "local" or "cluster", if the operator must run there
	Expected float64 // its rows, if not 0
}

// Marks implements [Node].
func (a At) Marks() At { return a }

// InEngine reports whether a pin keeps an operator out of databases.
func InEngine(pin string) bool { return pin == "local" || pin == "cluster" }

// Where implements [Node].
func (a At) Where() string { return a.Site }

// Source is a table's origin: files, a dataset, a database's table or statement.
type Source interface {
	Name() string // for people; it holds no secret
	Fields() []Field
	Stats() Stats
}

// Stats is what is known of a source before it is read.
type Stats struct {
	Rows, Bytes float64
	Fields      []FieldStats // one a field, or none
	From        string       // where the figures came from, for people
}

// FieldStats describes a field's values. A zero figure is unknown.
type FieldStats struct {
	Distinct, NullShare, Width float64
	Min, Max                   *Value
}

// Scan reads some of a source's fields, which may be none.
type Scan struct {
	At
	Source Source
	Output []Column
	Fields []int // the index in the source of each output

	// Hint, if not nil, lets the source pass over rows for which it is not true.
	// A Filter above still checks it.
	Hint Expr
}

// Values is rows that are written out.
type Values struct {
	At
	Output []Column
	Rows   [][]Value
}

// Filter keeps the rows for which a condition is true.
type Filter struct {
	At
	Input Node
	Cond  Expr
}

// Project computes one expression for each output. An input's column that
// passes through may keep its ID.
type Project struct {
	At
	Input  Node
	Output []Column
	Exprs  []Expr
}

// JoinKind says which rows a join gives. A right join is a left join, turned.
type JoinKind uint8

// The kinds of join.
const (
	Inner JoinKind = iota
	Left
	Full
	Single // a left join in which a second match is an error
	Semi   // the left rows whose mark is true
	Anti   // the left rows whose mark is false
	Mark   // every left row, with its mark
)

// Join pairs the rows for which On is true, or all if it is nil.
//
// A left row's mark is whether it has a match or, if there is a Test, the
// three-valued OR of that over its matches, as IN and NOT IN need.
type Join struct {
	At
	Kind        JoinKind
	Left, Right Node
	On, Test    Expr
	Mark        Column
}

// Agg is one call of an aggregate or a window function.
type Agg struct {
	Func     AggFunc
	Args     []Expr
	Distinct bool
	Filter   Expr // if not nil, the rows to take
	Output   Column
}

// Aggregate gives a row for each group: its keys, then its aggregates. Without
// keys it gives one row, even of no input. Without aggregates it is DISTINCT.
type Aggregate struct {
	At
	Input Node
	Keys  []Column
	Aggs  []Agg
}

// SortKey is one term of an order.
type SortKey struct {
	Column                 Column
	Descending, NullsFirst bool
}

// Sort orders rows.
type Sort struct {
	At
	Input Node
	Keys  []SortKey
}

// NoLimit is the Count of a [Limit] that only skips.
const NoLimit = -1

// Limit skips Offset rows, and keeps the next Count. Over a Sort it is a top-n.
type Limit struct {
	At
	Input         Node
	Offset, Count int64
}

// SetKind is a set operation.
type SetKind uint8

// The set operations.
const (
	Union SetKind = iota
	Intersect
	Except
)

// SetOp combines two inputs whose columns have the output's types, in order.
type SetOp struct {
	At
	Kind        SetKind
	All         bool
	Left, Right Node
	Output      []Column
}

// Frame is the rows of a partition that a window function sees, as offsets from
// the current row. Unless Rows is set, they are only unbounded or 0, which takes
// in the row's peers.
type Frame struct {
	Rows     bool
	From, To int64
}

// Unbounded is the end of a partition, and its negative the start.
const Unbounded = 1 << 62

// WindowAgg is a function over a frame.
type WindowAgg struct {
	Agg
	Frame Frame
}

// Window adds a column for each function to its input's.
type Window struct {
	At
	Input       Node
	PartitionBy []Column
	OrderBy     []SortKey
	Aggs        []WindowAgg
}

// Columns implements [Node].
func (n *Scan) Columns() []Column { return n.Output }

// Columns implements [Node].
func (n *Values) Columns() []Column { return n.Output }

// Columns implements [Node].
func (n *Filter) Columns() []Column { return n.Input.Columns() }

// Columns implements [Node].
func (n *Project) Columns() []Column { return n.Output }

// Columns implements [Node].
func (n *Join) Columns() []Column { return appendColumns(nil, n) }

// appendColumns fills one slice for a tree of joins, where each would copy the last's.
func appendColumns(columns []Column, n Node) []Column {
	switch n := n.(type) {
	case *Filter:
		return appendColumns(columns, n.Input)
	case *Join:
		left := len(columns)
		columns = appendColumns(columns, n.Left)
		padded := len(columns)
		switch n.Kind {
		case Semi, Anti:
			return columns
		case Mark:
			return append(columns, n.Mark)
		case Inner:
			return appendColumns(columns, n.Right)
		case Full:
			padded = left
		}
		columns = appendColumns(columns, n.Right)
		for i := padded; i < len(columns); i++ {
			columns[i].NotNull = false
		}
		return columns
	}
	return append(columns, n.Columns()...)
}

// Columns implements [Node].
func (n *Aggregate) Columns() []Column {
	columns := slices.Clip(n.Keys)
	for _, agg := range n.Aggs {
		columns = append(columns, agg.Output)
	}
	return columns
}

// Columns implements [Node].
func (n *Sort) Columns() []Column { return n.Input.Columns() }

// Columns implements [Node].
func (n *Limit) Columns() []Column { return n.Input.Columns() }

// Columns implements [Node].
func (n *SetOp) Columns() []Column { return n.Output }

// Columns implements [Node].
func (n *Window) Columns() []Column {
	columns := slices.Clip(n.Input.Columns())
	for _, agg := range n.Aggs {
		columns = append(columns, agg.Output)
	}
	return columns
}

// Inputs implements [Node].
func (*Scan) Inputs() []Node { return nil }

// Inputs implements [Node].
func (*Values) Inputs() []Node { return nil }

// Inputs implements [Node].
func (n *Filter) Inputs() []Node { return []Node{n.Input} }

// Inputs implements [Node].
func (n *Project) Inputs() []Node { return []Node{n.Input} }

// Inputs implements [Node].
func (n *Join) Inputs() []Node { return []Node{n.Left, n.Right} }

// Inputs implements [Node].
func (n *Aggregate) Inputs() []Node { return []Node{n.Input} }

// Inputs implements [Node].
func (n *Sort) Inputs() []Node { return []Node{n.Input} }

// Inputs implements [Node].
func (n *Limit) Inputs() []Node { return []Node{n.Input} }

// Inputs implements [Node].
func (n *SetOp) Inputs() []Node { return []Node{n.Left, n.Right} }

// Inputs implements [Node].
func (n *Window) Inputs() []Node { return []Node{n.Input} }
