package relops

import (
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

func indexOf(columns []rel.Column, c rel.Column) int {
	return slices.IndexFunc(columns, func(other rel.Column) bool { return other.ID == c.ID })
}

// among returns the columns that are wanted, in their own order and once each.
func among(columns []rel.Column, wanted ...[]rel.Column) (found []rel.Column) {
	set := rel.SetOf(slices.Concat(wanted...))
	for _, c := range columns {
		if set[c.ID] {
			found = append(found, c)
			delete(set, c.ID)
		}
	}
	return found
}

// places returns where each wanted column is.
func places(columns, wanted []rel.Column) []int {
	at := make([]int, len(wanted))
	for i, c := range wanted {
		if at[i] = indexOf(columns, c); at[i] < 0 {
			panic(refusal{fmt.Errorf("the plan reads column %q where there is none", c.Name)})
		}
	}
	return at
}

// leading returns the places of the first n columns.
func leading(n int) []int {
	at := make([]int, n)
	for i := range at {
		at[i] = i
	}
	return at
}

func newColumn(name string, t rel.Type) rel.Column {
	return rel.NewColumn(rel.Field{Name: name, Type: t})
}

func boolean(f rel.Func, args ...rel.Expr) rel.Expr {
	return &rel.Call{Func: f, Args: args, Type: rel.Bool.Type()}
}

func constant(b bool) rel.Expr { return rel.Const{Value: rel.BoolValue(b)} }

func null(t rel.Type) rel.Expr { return rel.Const{Value: rel.Null(t)} }

// onlyIf returns e where a condition, which may be nil, is true, and otherwise NULL.
func onlyIf(cond, e rel.Expr) rel.Expr {
	if cond == nil {
		return e
	}
	return &rel.Call{Func: rel.Case, Args: []rel.Expr{cond, e, null(e.ResultType())}, Type: e.ResultType()}
}

// projection gathers the expressions that an operator wants as columns.
type projection struct {
	columns []rel.Column
	exprs   []rel.Expr
}

func passing(columns []rel.Column) *projection {
	return &projection{slices.Clip(columns), rel.AsExprs(columns)}
}

// column returns the column that has an expression, adding it if none does.
func (p *projection) column(e rel.Expr) rel.Column {
	if i := slices.IndexFunc(p.exprs, func(other rel.Expr) bool { return rel.Same(e, other) }); i >= 0 {
		return p.columns[i]
	}
	c, ok := e.(rel.Column)
	if !ok {
		c = newColumn("value", e.ResultType())
	}
	p.columns, p.exprs = append(p.columns, c), append(p.exprs, e)
	return c
}

// pick returns some of a batch's columns.
func pick(b batch.Batch, at []int) batch.Batch {
	out := batch.Batch{Len: b.Len, Columns: make([]*batch.Vector, len(at))}
	for i, c := range at {
		out.Columns[i] = b.Columns[c]
	}
	return out
}

// beside returns a batch with more columns.
func beside(b batch.Batch, more ...*batch.Vector) batch.Batch {
	return batch.Batch{Len: b.Len, Columns: slices.Concat(b.Columns, more)}
}

func intVector(kind rel.Kind, values []int64) *batch.Vector {
	return &batch.Vector{Type: kind.Type(), Len: len(values), Ints: values}
}

// span returns the numbers in [from, to), in the memory of rows.
func span(rows []int32, from, to int) []int32 {
	rows = slices.Grow(rows[:0], to-from)[:to-from]
	for i := range rows {
		rows[i] = int32(from + i)
	}
	return rows
}

// copyRows is [batch.Batch.Slice], but does not keep the other rows in memory.
func copyRows(b batch.Batch, from, to int) batch.Batch {
	b = b.Slice(from, to)
	for c, v := range b.Columns {
		b.Columns[c] = batch.NewVector(v.Type, v.Len)
		b.Columns[c].AddAll(v)
	}
	return b
}

func inPieces(b batch.Batch, emit sink) {
	for from := 0; from < b.Len; from += batch.Rows {
		emit(copyRows(b, from, min(from+batch.Rows, b.Len)))
	}
}

// widest bounds the bytes of text in any one row.
func widest(b batch.Batch) (bytes int) {
	for _, v := range b.Columns {
		var most int32
		for i := 1; i < len(v.Offsets); i++ {
			most = max(most, v.Offsets[i]-v.Offsets[i-1])
		}
		bytes += int(most)
	}
	return bytes
}

// rowsThatFit is how many rows to put in a batch that may repeat the widest.
func rowsThatFit(widest int) int { return max(1, min(batch.Rows, 4*batch.Bytes/(widest+1))) }

// gatherer passes on small batches as fewer and larger ones.
type gatherer struct {
	rows *batch.Builder
	emit sink
}

func (g *gatherer) add(b batch.Batch) {
	if b.Len >= batch.Rows/4 {
		g.flush()
		g.emit(b)
	} else if g.rows.AddAll(b); g.rows.Len >= batch.Rows*3/4 || g.rows.Full() {
		g.flush()
	}
}

func (g *gatherer) flush() {
	if g.rows.Len > 0 {
		g.emit(g.rows.Finish())
	}
}
