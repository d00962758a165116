package pushdown

import (
	"math"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/dbcost"
	"github.com/gamelan-dataflow/gamelan/internal/history"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// engineSpeeds is the engine's, on one slot. A Statement is one operator, and a
// Value and a Byte are those of a file.
var engineSpeeds = dbcost.Speeds{
	Statement: 100e-6, Term: 6e-9, Build: 60e-9, Probe: 35e-9, Pair: 15e-9, Group: 45e-9, NewGroup: 100e-9, Fold: 5e-9, Compare: 11e-9,
	Value: 15e-9, Byte: 2e-9,
}

// trust discounts a database's work. Where the prices are close it is the safer
// choice: it may have a plan that the model lacks, and brings back fewer rows.
const trust = 0.8

// worthKeeping is the least seconds for which an operator is kept from a database.
const worthKeeping = 0.003

// price is what a statement should come to.
type price struct {
	rows, bytes float64
	basis       string

	// In seconds, by the dialect's speeds alone:
	work, fetch float64
	lanes       float64 // how many ranges are read at once
	wire        float64 // in bytes

	seconds    float64 // with all that has been measured
	remembered bool    // the same statement has been timed
}

func (at *spot) statementKey(keyed bool) history.Key {
	parts := []string{"statement", string(at.key)}
	for _, c := range at.need {
		parts = append(parts, c.Name)
	}
	if keyed {
		parts = append(parts, string(at.above.key))
	}
	return history.KeyOf(parts...)
}

// statement prices the statement that would end in a spot.
func (v *survey) statement(at *spot, keyed bool) price {
	const rowHead, valueHead = 7, 4 // bytes on the wire
	r, values := v.ratesOf(at.part.db), float64(max(len(at.need), 1))
	p := price{rows: at.rows, basis: at.basis, work: v.work(at, r.Speeds), lanes: 1}
	if at.part.loose {
		p.rows = math.Sqrt(p.rows * max(p.rows, at.inputs[0].rows))
	}
	checked, sending := at.checked, 0.0
	if keyed {
		count := at.keys.count(v.sizes)
		p.work, p.rows = p.work+p.rows*min(r.Probe, 6*r.Term), max(p.rows*at.keys.share(v.sizes), 1)
		if slices.ContainsFunc(at.keys.keys, func(key rel.JoinKey) bool { return at.indexed(key.Left) }) {
			p.work = min(p.work, (count+p.rows/2)*r.Seek)
		}
		checked = max(checked, at.checkedFor(at.keys.keys))
		sending = 10*engineSpeeds.Statement + at.keys.other.rows*engineSpeeds.Group + count*(r.Key+10*r.link.Byte)
	}
	p.bytes = p.rows * v.sizes.Width(at.node, at.need)
	past, remembered := v.recall(at.statementKey(keyed), at)
	if remembered && at.counted().node.Marks().Expected == 0 {
		p.rows, p.bytes, p.basis = past.Rows, past.Bytes, byHistory
	}

	if parts := v.pass.partitions(p.bytes); !keyed && parts > 1 && at.part.divider() != nil {
		// One connection keeps two cores busy, the server's and the engine's.
		p.lanes = max(1, min(float64(parts), float64(v.run.Driver.Slots())/2))
	}
	const parallel = 0.05 // seconds of work, for which a database starts more cores
	cores := max(p.lanes, min(r.Cores, p.work/parallel), 1)
	p.work = (p.work + checked*r.Check) / cores
	p.fetch = (p.rows*(r.Row+values*r.Value) + p.bytes*r.Byte) / p.lanes
	p.wire = p.bytes + p.rows*(rowHead+values*valueHead)
	p.seconds = r.Statement + r.link.Latency + trust*p.work*r.work + p.fetch*r.fetch + p.wire*r.link.Byte
	if p.remembered = remembered && past.Wait > 0; p.remembered {
		p.seconds = past.Wait
	}
	p.seconds += sending
	return p
}

// column returns the table's column that an expression is, unchanged, or nil.
func (at *spot) column(e rel.Expr) (*mention, *dialect.Column) {
	c, _ := e.(rel.Column)
	v := at.part.values[c.ID]
	return v.table, v.column
}

// indexed reports whether an index can find a part's rows by an expression.
func (at *spot) indexed(e rel.Expr) bool {
	_, column := at.column(e)
	return column != nil && column.Indexed && at.part.limit == ""
}

// checkedFor returns the rows whose types would be tested for a filter by keys.
func (at *spot) checkedFor(keys []rel.JoinKey) (rows float64) {
	checker, ok := at.part.db.Dialect.(dbcost.Checker)
	for _, key := range keys {
		if table, column := at.column(key.Left); ok && column != nil && checker.Checks(column) {
			rows = max(rows, table.Table.Rows)
		}
	}
	return rows
}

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

// seeks reports whether a term compares an indexed column with constants.
func (at *spot) seeks(term rel.Expr) bool {
	call, ok := term.(*rel.Call)
	return ok && slices.Contains([]rel.Func{rel.Equal, rel.In, rel.Less, rel.LessOrEqual, rel.Greater, rel.GreaterOrEqual}, call.Func) &&
		at.indexed(call.Args[0]) && len(rel.Reads(call.Args[1:]...)) == 0
}

func joinKeysOf(n *rel.Join) (keys []rel.JoinKey, rest rel.Expr) {
	return rel.SplitJoin(rel.Conjoin(append(rel.Conjuncts(n.On), rel.Conjuncts(n.Test)...)...), n.Left.Columns(), n.Right.Columns())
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

// inEngine prices an operator on the driver's slots, as many as its inputs can fill.
func (v *survey) inEngine(at *spot) float64 {
	const perTask = 4 << 20 // bytes
	work, read := v.own(at, engineSpeeds), 0.0
	if len(at.inputs) == 0 {
		read = at.rows * v.sizes.Width(at.node, at.node.Columns())
		work = at.rows*float64(len(at.node.Columns()))*engineSpeeds.Value + read*engineSpeeds.Byte
	}
	for _, input := range at.inputs {
		read += min(input.rows, input.input) * v.sizes.Width(input.node, input.need)
	}
	// Taking rows in is the engine's work too, so it says how fast this host is.
	pace := 1.0
	if len(v.dbs) > 0 {
		pace = v.ratesOf(v.dbs[0]).fetch
	}
	start := engineSpeeds.Statement
	if at.part != nil {
		start = worthKeeping
	}
	return start + pace*work/min(float64(v.run.Driver.Slots()), 1+read/perTask)
}
