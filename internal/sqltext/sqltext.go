// Package sqltext turns a query in PostgreSQL's dialect into a plan, in two
// steps. A reader turns the parser's tree into a smaller one that has places in
// the text, and refuses by name whatever is not supported. A planner then binds
// names and builds the operators; package resolve gives the types.
//
// Both stop at the first mistake by panicking with an [*Error], which never
// leaves the package as a panic.
//
// It is an engine part, not offered to users: it may change in any release.
package sqltext

import (
	"fmt"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// The limits of a query. The last three count each use of a WITH query anew.
const (
	maxBytes       = 1 << 20
	maxOperatorRun = 4096 // signs in a row, even in a string or a comment
	maxColumns     = 10_000
	maxDepth       = 500
	maxRelations   = 1000
	maxTerms       = 500_000
)

// Catalog returns the table of a name, which has one to three parts. It is asked
// for an unquoted name in lower case and, if that fails, as it was written.
type Catalog func(name []string) (rel.Node, error)

// Query is a SELECT and what it may refer to.
type Query struct {
	Text    string
	Catalog Catalog
	// Params are $1 and on. One of kind Unknown takes its type from its context.
	Params []rel.Value
	// Now gives the time for now() and its kin, which are refused if it is nil.
	// It is called at most once, and must answer alike when a job is replayed.
	Now func() (time.Time, error)
}

// Plan returns the plan of a query that does not ask for the time.
func Plan(query string, catalog Catalog, params []rel.Value) (rel.Node, error) {
	return Query{Text: query, Catalog: catalog, Params: params}.Plan()
}

// Plan returns the query's plan, which may hold subqueries. An error is an [*Error].
func (q Query) Plan() (plan rel.Node, err error) {
	p := &planner{Query: q, tables: map[string]rel.Node{}, titles: map[expr]string{}}
	defer p.explainMismatch(&err)
	defer catch(&err)
	tree := read(q.Text)
	result := p.query(tree, surroundings{})
	if p.lastParam < len(q.Params) {
		tree.failf("the query takes %d parameters, but was given %d", p.lastParam, len(q.Params))
	}
	return result.plan, nil
}

// Error is a mistake at a place in a query.
type Error struct {
	Line, Column int // from 1; a column counts characters
	Err          error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d, column %d: %v", e.Line, e.Column, e.Err) }

func (e *Error) Unwrap() error { return e.Err }

func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case *Error:
		*err = r
	default:
		panic(r)
	}
}

// place is where something is in the text.
type place struct{ line, column int }

func (p place) at() place { return p }

func (p place) site() rel.At {
	return rel.At{Site: fmt.Sprintf("SQL line %d, column %d", p.line, p.column)}
}

func (p place) errorf(format string, args ...any) *Error {
	return &Error{Line: p.line, Column: p.column, Err: fmt.Errorf(format, args...)}
}

func (p place) failf(format string, args ...any) { panic(p.errorf(format, args...)) }

func (p place) refuse(what string) { p.failf("%s is not supported", what) }

func (p place) check(err error) {
	if err != nil {
		p.failf("%w", err)
	}
}

// must returns an expression, or fails here with the error of making it.
func (p place) must(e rel.Expr, err error) rel.Expr {
	p.check(err)
	return e
}
