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

// The least seconds for which a projection, or another operator, is kept from a database.
const worthProjecting, worthKeeping = 0.001, 0.005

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
	working := trust * p.work * r.work
	if heavy := at.heavy(); len(heavy) > 0 && !keyed {
		// The database may have a bad plan, which any statement with the same joins would get.
		if past, ok := v.recall(heavy[0].workKey(), heavy[0]); ok && past.Wait > 2*working {
			working = past.Wait
		}
	}
	p.seconds = r.Statement + r.link.Latency + working + p.fetch*r.fetch + p.wire*r.link.Byte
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

// inEngine prices an operator on the driver's slots, as many as its inputs can fill.
func (v *survey) inEngine(at *spot) float64 {
	const perTask = 4 << 20 // bytes
	work, read := v.own(at, engineSpeeds)*at.wanted(), 0.0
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
	if _, projects := at.node.(*rel.Project); at.part != nil && projects {
		start = worthProjecting
	} else if at.part != nil {
		start = worthKeeping
	}
	return start + pace*work/min(float64(v.run.Driver.Slots()), 1+read/perTask)
}
