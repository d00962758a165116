package relops

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/eval"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// worker is an operator at work in a task.
type worker struct {
	t  *graph.Task
	op *graph.Operator
}

func (w worker) check(err error) { w.t.Check(w.op, err) }

// memory is the operator's share, in bytes.
func (w worker) memory() int { return int(w.t.Scratch.Memory()) }

// compile returns nil for a nil expression.
func (w worker) compile(e rel.Expr, input []rel.Column) *eval.Expr {
	if e == nil {
		return nil
	}
	compiled, err := eval.Compile(e, input)
	w.check(err)
	return compiled
}

func (w worker) eval(e *eval.Expr, b batch.Batch) *batch.Vector {
	v, err := e.Eval(b)
	w.check(err)
	return v
}

func (w worker) selectRows(e *eval.Expr, b batch.Batch, into []int32) []int32 {
	rows, err := e.Select(b, into)
	w.check(err)
	return rows
}

func (l *lowering) filter(n *rel.Filter, need []rel.Column) flow {
	in := l.lower(n.Input, slices.Concat(need, rel.Reads(n.Cond)))
	f := in.where(n.Cond, need)
	f.Estimate = int64(l.bytesOf(n, f.read))
	return f
}

// where keeps some columns of the rows for which a condition is true.
func (f flow) where(cond rel.Expr, columns []rel.Column) flow {
	out, kept := f.then(fingerprint(cond), columns), places(f.columns, columns)
	out.Rowwise = true
	out.Compute = func(t *graph.Task, p int, emit sink) {
		w := worker{t, out.Operator}
		test := w.compile(cond, f.columns)
		var rows []int32
		f.Each(t, p, func(b batch.Batch) {
			if rows = w.selectRows(test, b, rows); len(rows) > 0 {
				emit(subset(pick(b, kept), rows))
			}
		})
	}
	return out
}

// subset returns the listed rows, which are in order and distinct.
func subset(b batch.Batch, rows []int32) batch.Batch {
	if len(rows) == b.Len {
		return b
	}
	return b.Take(rows)
}

func (l *lowering) project(n *rel.Project, need []rel.Column) flow {
	exprs := make([]rel.Expr, len(need))
	for i, at := range places(n.Output, need) {
		exprs[i] = n.Exprs[at]
	}
	return l.lower(n.Input, rel.Reads(exprs...)).compute(need, exprs)
}

// arrange gives a flow exactly the listed columns.
func (f flow) arrange(columns []rel.Column) flow { return f.compute(columns, rel.AsExprs(columns)) }

func (f flow) apply(p *projection) flow { return f.compute(p.columns, p.exprs) }

// compute gives, for each batch, one batch for each list of expressions.
func (f flow) compute(columns []rel.Column, lists ...[]rel.Expr) flow {
	if len(lists) == 1 && slices.EqualFunc(lists[0], rel.AsExprs(f.columns), rel.Same) {
		f.columns = columns
		return f
	}
	out := f.then(fingerprint(slices.Concat(lists...)...), columns)
	out.Rowwise = true
	out.Compute = func(t *graph.Task, p int, emit sink) {
		w := worker{t, out.Operator}
		compiled := make([][]*eval.Expr, len(lists))
		for i, exprs := range lists {
			for _, e := range exprs {
				compiled[i] = append(compiled[i], w.compile(e, f.columns))
			}
		}
		f.Each(t, p, func(b batch.Batch) {
			for _, exprs := range compiled {
				result := batch.Batch{Len: b.Len, Columns: make([]*batch.Vector, len(exprs))}
				for c, e := range exprs {
					result.Columns[c] = w.eval(e, b)
				}
				emit(result)
			}
		})
	}
	return out
}
