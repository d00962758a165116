// Package eval computes expressions over batches, a vector at a time, with
// PostgreSQL's results and errors.
//
// An expression compiles to a tree of nodes. Each works on a selection of a
// batch's rows, so that an arm of a CASE or a later term of an AND never sees a
// row that is already decided. A node gives one value for each selected row; a
// condition can instead narrow the selection, which makes no vector at all.
//
// Beyond the limits of package scalar, it departs from PostgreSQL in three ways:
// regular expressions have no back references or look-arounds, a LIKE pattern
// that ends with its escape is always an error, and an expression may make only
// 256 MiB of text for a batch.
//
// It is an engine part, not offered to users: it may change in any release.
package eval

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// Expr is a compiled expression. It keeps scratch space, so only one goroutine
// may use it at a time.
type Expr struct {
	root node
	typ  rel.Type
}

// Compile prepares an expression for batches with the given columns.
func Compile(e rel.Expr, input []rel.Column) (*Expr, error) {
	root, err := compile(e, input)
	if err != nil {
		return nil, err
	}
	return &Expr{root, e.ResultType()}, nil
}

// Eval returns the expression's value for each row. The result may share memory
// with the batch, and stays valid after later calls.
func (e *Expr) Eval(b batch.Batch) (*batch.Vector, error) {
	if b.Len == 0 {
		return batch.NewVector(e.typ, 0), nil
	}
	result, err := e.root.eval(b, firstRows(b.Len))
	if err != nil {
		return nil, err
	}
	return result.expand(b.Len)
}

// Select returns the rows for which a condition is true, in order. It
// overwrites into, and uses its memory if there is enough.
func (e *Expr) Select(b batch.Batch, into []int32) ([]int32, error) {
	return keep(e.root, b, append(into[:0], firstRows(b.Len)...), true)
}

// Constant returns the value of an expression that reads no column.
func Constant(e rel.Expr) (rel.Value, error) {
	root, err := compile(e, nil)
	if err != nil {
		return rel.Value{}, err
	}
	result, err := root.eval(batch.Batch{Len: 1}, firstRows(1))
	if err != nil {
		return rel.Value{}, err
	}
	return result.Value(0), nil
}

// node is a compiled expression. The rows that it is given ascend, and there is
// at least one.
type node interface {
	// eval returns a value for each of the rows.
	eval(b batch.Batch, rows []int32) (operand, error)
}

// condition is a node that can select rows without making a vector.
type condition interface {
	node
	// keep narrows rows, in place, to those whose value is want, and so not NULL.
	keep(b batch.Batch, rows []int32, want bool) ([]int32, error)
}

// keep is [condition.keep] for any boolean node and any number of rows.
func keep(n node, b batch.Batch, rows []int32, want bool) ([]int32, error) {
	if len(rows) == 0 {
		return rows, nil
	}
	if c, ok := n.(condition); ok {
		return c.keep(b, rows, want)
	}
	values, err := n.eval(b, rows)
	if err != nil {
		return nil, err
	}
	kept := 0
	for i, row := range rows {
		rows[kept] = row
		kept += one(values.int(i) == int64(one(want)) && !values.null(i))
	}
	return rows[:kept], nil
}

// one compiles to no branch.
func one(b bool) int {
	if b {
		return 1
	}
	return 0
}

var commonRows = countRows(2 * batch.Rows)

// firstRows returns 0 to n-1, which must not be changed.
func firstRows(n int) []int32 {
	if n <= len(commonRows) {
		return commonRows[:n:n]
	}
	return countRows(n)
}

func countRows(n int) []int32 {
	rows := make([]int32, n)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

// without removes from rows, in place, some of them. Both lists ascend.
func without(rows, some []int32) []int32 {
	kept, next := 0, 0
	for i, row := range rows {
		if next == len(some) {
			return slices.Delete(rows, kept, i)
		}
		found := one(row == some[next])
		rows[kept] = row
		kept, next = kept+1-found, next+found
	}
	return rows[:kept]
}
