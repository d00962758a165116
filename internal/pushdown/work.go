package pushdown

import (
	"math"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/dbcost"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// work returns the seconds of one of a database's cores, up to and with an operator.
func (v *survey) work(at *spot, speeds dbcost.Speeds) float64 {
	if at.work > 0 {
		return at.work
	}
	work := v.own(at, speeds)
	for _, input := range at.inputs {
		work += v.work(input, speeds)
	}
	switch n := at.node.(type) {
	case *rel.Scan:
		work = at.rows * speeds.Scan
	case *rel.Filter:
		if input := at.inputs[0]; input.table() != nil && slices.ContainsFunc(rel.Conjuncts(n.Cond), input.seeks) {
			work = min(work, at.rows*speeds.Seek)
		}
	case *rel.Limit:
		before := v.beforeFirstRow(at.inputs[0], speeds)
		work = before + max(0, work-before)*at.inputs[0].wanted()
	case *rel.Join:
		keys, _ := joinKeysOf(n)
		for _, key := range keys {
			for i, e := range []rel.Expr{key.Left, key.Right} {
				if inner, outer := at.inputs[i], at.inputs[1-i]; inner.table() != nil && inner.indexed(e) && (i == 1 || n.Kind == rel.Inner || n.Kind == rel.Semi) {
					work = min(work, v.work(outer, speeds)+outer.rows*speeds.Seek+at.rows*(speeds.Pair+speeds.Scan))
				}
			}
		}
	}
	at.work = work
	return work
}

// streams reports whether an operator gives rows as it takes those of its larger input.
func streams(n rel.Node) bool {
	switch n.(type) {
	case *rel.Scan, *rel.Filter, *rel.Project, *rel.Join:
		return true
	}
	return false
}

// wanted returns the share of an operator's work that is done before a limit stops it.
func (at *spot) wanted() float64 {
	for ; at.above != nil && streams(at.node); at = at.above {
		if limit, ok := at.above.node.(*rel.Limit); ok && limit.Count != rel.NoLimit {
			return min(1, (float64(limit.Offset)+float64(limit.Count))/at.rows)
		}
	}
	return 1
}

// beforeFirstRow returns the part of a database's work that no limit spares.
func (v *survey) beforeFirstRow(at *spot, speeds dbcost.Speeds) float64 {
	switch {
	case !streams(at.node):
		return v.work(at, speeds)
	case len(at.inputs) == 0:
		return 0
	case len(at.inputs) == 1:
		return v.beforeFirstRow(at.inputs[0], speeds)
	}
	small, large := at.inputs[0], at.inputs[1]
	if small.rows > large.rows {
		small, large = large, small
	}
	return min(v.work(at, speeds), v.work(small, speeds)+small.rows*speeds.Build+v.beforeFirstRow(large, speeds))
}

// seeks reports whether a term compares an indexed column with constants.
func (at *spot) seeks(term rel.Expr) bool {
	call, ok := term.(*rel.Call)
	return ok && slices.Contains([]rel.Func{rel.Equal, rel.In, rel.Less, rel.LessOrEqual, rel.Greater, rel.GreaterOrEqual}, call.Func) &&
		at.indexed(call.Args[0]) && len(rel.Reads(call.Args[1:]...)) == 0
}

func joinKeysOf(n *rel.Join) (keys []rel.JoinKey, rest rel.Expr) {
	return rel.SplitJoin(n.Matching(), n.Left.Columns(), n.Right.Columns())
}

// own returns the seconds of one core for an operator alone, on either platform.
func (v *survey) own(at *spot, speeds dbcost.Speeds) float64 {
	if len(at.inputs) == 0 {
		return 0
	}
	in, last := at.inputs[0].rows, at.inputs[len(at.inputs)-1].rows
	computing := in * terms(speeds, rel.Exprs(at.node)...)
	switch n := at.node.(type) {
	case *rel.Join:
		keys, rest := joinKeysOf(n)
		pairs := in * last
		for _, key := range keys {
			left, _ := v.sizes.Distinct(n.Left, key.Left)
			right, _ := v.sizes.Distinct(n.Right, key.Right)
			pairs /= max(left, right)
		}
		if rest == nil {
			pairs = 0
		}
		return min(in, last)*speeds.Build + max(in, last)*speeds.Probe + max(pairs, at.rows)*speeds.Pair + pairs*terms(speeds, rest)
	case *rel.Aggregate:
		each := float64(len(n.Aggs)) * speeds.Fold
		if len(n.Keys) > 0 {
			each += speeds.Group
		}
		for _, agg := range n.Aggs {
			if agg.Distinct {
				each += speeds.Group + speeds.NewGroup/2
			}
		}
		return computing + in*each + at.rows*speeds.NewGroup
	case *rel.Sort, *rel.Window:
		held := in
		if at.above != nil {
			if limit, ok := at.above.node.(*rel.Limit); ok && limit.Count != rel.NoLimit {
				held = min(held, math.Sqrt(float64(limit.Offset)+float64(limit.Count)))
			}
		}
		return computing + in*math.Log2(2+held)*speeds.Compare
	case *rel.SetOp:
		if n.Kind != rel.Union || !n.All {
			return (in+last)*speeds.Group + at.rows*speeds.NewGroup
		}
	}
	return computing
}

// terms returns the seconds that some expressions take for a row.
func terms(speeds dbcost.Speeds, exprs ...rel.Expr) (seconds float64) {
	for _, e := range exprs {
		rel.WalkExpr(e, func(e rel.Expr) bool {
			if call, ok := e.(*rel.Call); ok {
				if seconds += speeds.Term; slices.Contains([]rel.Func{rel.Add, rel.Subtract, rel.Multiply, rel.Divide, rel.Modulo}, call.Func) {
					seconds += speeds.Arithmetic
				}
			}
			return true
		})
	}
	return seconds
}
