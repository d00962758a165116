package sqltext

import (
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// name is an identifier.
type name struct {
	place
	text    string // in lower case, unless it was quoted
	written string // its spelling if it was not quoted, or else empty
}

// resembles reports whether the name may stand for s when nothing has exactly
// its text.
func (n name) resembles(s string) bool { return n.written != "" && strings.EqualFold(n.text, s) }

func texts(names []name) []string {
	parts := make([]string, len(names))
	for i, n := range names {
		parts[i] = n.text
	}
	return parts
}

func dotted(names []name) string { return strings.Join(texts(names), ".") }

// expr is an expression as written: a pointer to one of the types that follow.
// A part may be shared, as x is by the two halves of x BETWEEN a AND b.
type expr interface{ at() place }

type (
	literal struct {
		place
		value rel.Value
	}

	parameter struct {
		place
		number int
	}

	// reference is a column or, with star, all of a table's or of the query's.
	reference struct {
		place
		table  []name
		column name
		star   bool
	}

	cast struct {
		place
		arg expr
		to  typeName
	}

	// operation is an operator or a scalar function, by its name in resolve.
	operation struct {
		place
		name  string
		args  []expr
		title string // what it names a column, if anything
	}

	// aggregation calls an aggregate or a window function.
	aggregation struct {
		place
		name     string
		args     []expr
		distinct bool
		filter   expr
		over     *window
	}

	// clock is the current time.
	clock struct {
		place
		title string
		kind  rel.Kind
	}

	subquery struct {
		place
		kind  rel.SubqueryKind
		query *query

		// For AnyRow, left is compared with each row. With negated, the test is
		// that the comparison is false, of which ALL is the opposite.
		left     []expr
		operator string
		negated  bool
	}
)

// query is a body, with the clauses that any kind of body may have.
type query struct {
	place
	with          []*definition
	body          expr // *selection, *valuesList or *setOperation
	order         []ordering
	offset, limit expr
}

// definition is one query of a WITH.
type definition struct {
	alias
	query *query
}

type (
	selection struct {
		place
		distinct      bool
		distinctOn    []expr
		targets       []target
		from          []source
		where, having expr
		groupBy       []expr
		windows       []*window
	}

	valuesList struct {
		place
		rows [][]expr
	}

	setOperation struct {
		place
		kind        rel.SetKind
		all         bool
		left, right *query
	}
)

type target struct {
	expr  expr
	label string
}

type ordering struct {
	expr                   expr
	descending, nullsFirst bool
}

// window is what follows OVER, or an entry of the WINDOW clause.
type window struct {
	place
	name        string // in the WINDOW clause
	base        string // the window that it builds on
	whole       bool   // it is just OVER base, so takes its frame too
	partitionBy []expr
	order       []ordering
	frame       *frame
}

type frame struct {
	rows     bool
	from, to bound
}

// bound is an end of a frame: before (-1), at (0) or after (1) the current row,
// by an offset or else without limit.
type bound struct {
	direction int64
	offset    expr
}

// source is an item of FROM: a pointer to one of the types that follow.
type source interface{ at() place }

type (
	tableSource struct {
		place
		path  []name
		alias *alias
	}

	querySource struct {
		place
		query *query
		alias *alias
	}

	joinSource struct {
		place
		kind        rel.JoinKind
		turned      bool // it is a right join
		natural     bool
		left, right source
		using       []name
		usingAlias  *alias
		on          expr
		alias       *alias
	}
)

type alias struct {
	name
	columns []name
}
