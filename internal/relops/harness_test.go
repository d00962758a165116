package relops_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/relops"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

type row = []rel.Value

// source is rows in memory, which may claim to be far more.
type source struct {
	fields     []rel.Field
	rows       []row
	partitions int
	batchRows  int
	claimed    float64 // rows
	given      atomic.Int64
}

func (s *source) Name() string        { return "rows" }
func (s *source) Fields() []rel.Field { return s.fields }
func (s *source) Stats() rel.Stats    { return rel.Stats{Rows: s.claimed, Bytes: 50 * s.claimed} }

func (s *source) Open(c *rdd.Context, scan *rel.Scan) (rdd.Dataset[batch.Batch], error) {
	n := graph.New[batch.Batch](bridge.Run(c).Graph, graph.Label{}.Describe(s.partitions))
	n.Estimate = int64(s.Stats().Bytes)
	n.Compute = func(_ *graph.Task, p int, emit func(batch.Batch)) {
		emit(batch.Of(batch.Types(scan.Output), nil))
		for rows := range slices.Chunk(s.rows[p*len(s.rows)/s.partitions:(p+1)*len(s.rows)/s.partitions], s.batchRows) {
			s.given.Add(int64(len(rows)))
			all, read := batch.Of(batch.Types(s.scan().Output), rows), batch.Batch{Len: len(rows)}
			for _, field := range scan.Fields {
				read.Columns = append(read.Columns, all.Columns[field])
			}
			emit(read)
		}
	}
	return bridge.Dataset(c, n), nil
}

func (s *source) scan() *rel.Scan {
	scan := &rel.Scan{Source: s}
	for i, f := range s.fields {
		scan.Output, scan.Fields = append(scan.Output, rel.NewColumn(f)), append(scan.Fields, i)
	}
	return scan
}

// outcome is what came of running a plan.
type outcome struct {
	rows    []row
	spilled bool // by an operator of the last stage
}

// current is the plan that the job runs.
var current rel.Node

var job = rdd.Define("relops-test", func(c *rdd.Context, _ rdd.None) (out struct {
	Batches []batch.Batch
	Spilled bool
}, err error,
) {
	d, err := relops.Lower(c, current)
	if err != nil {
		return out, err
	}
	var spilled atomic.Bool
	lowered := bridge.Node(d)
	last := graph.Narrow[batch.Batch](lowered.Operator, graph.Label{})
	last.Compute = func(t *graph.Task, p int, emit func(batch.Batch)) {
		if lowered.Each(t, p, emit); t.Scratch.Spilled() > 0 {
			spilled.Store(true)
		}
	}
	out.Batches, err = bridge.Dataset(c, last).Collect()
	out.Spilled = spilled.Load()
	return out, err
})

// Among six slots, tiny gives each operator the least memory that any gets.
const (
	tiny  = 1 << 20
	ample = 1 << 30
)

func run(t testing.TB, plan rel.Node, memory int64, opts ...rdd.RunOption) (outcome, error) {
	t.Helper()
	current = plan
	result, err := job.Run(t.Context(), rdd.None{}, append(opts, rdd.Cluster(""), rdd.Slots(6), rdd.Memory(memory))...)
	out := outcome{spilled: result.Spilled}
	for _, b := range result.Batches {
		fits := func(v *batch.Vector, t rel.Type) bool { return v.Type == t && v.Len == b.Len }
		if types := batch.Types(plan.Columns()); !slices.EqualFunc(b.Columns, types, fits) {
			t.Fatalf("a batch does not have %d rows of %v in\n%s", b.Len, types, rel.Explain(plan))
		}
		for i := range b.Len {
			out.rows = append(out.rows, b.Row(i))
		}
	}
	return out, err
}

// The columns of a random table. Those before wide can be keys.
const (
	narrow = iota // an integer with few values
	spread        // an integer with many, and extreme ones
	text
	fixed
	free
	float
	interval
	wide // a long text
)

// dice makes random tables.
type dice struct {
	*rand.Rand
	rows int // about how many a table has
}

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// table has values that are equal but spelled otherwise, and types that differ
// from table to table, unless it is like another.
func (d dice) table(like rel.Node) *rel.Scan {
	s := &source{partitions: oneOf(d, 1, 1, 2, 5), batchRows: oneOf(d, 7, 100, batch.Rows)}
	types := []rel.Type{
		oneOf(d, rel.Int16, rel.Int64).Type(), rel.Int64.Type(), rel.Text.Type(), rel.DecimalType(38, oneOf(d, 1, 2)),
		rel.Decimal.Type(), rel.Float64.Type(), rel.Interval.Type(), rel.Text.Type(),
	}
	if like != nil {
		types = batch.Types(like.Columns())
	}
	for i, t := range types {
		s.fields = append(s.fields, rel.Field{Name: fmt.Sprint("c", i), Type: t})
	}
	nulls, extremes := oneOf(d, 0, 0.02, 0.3), oneOf(d, 0, 0.03)
	for range oneOf(d, d.IntN(3), d.rows/2, d.rows, d.rows, d.rows) {
		values := make(row, len(types))
		for c, t := range types {
			if values[c] = d.value(c, t, d.Float64() < extremes); d.Float64() < nulls {
				values[c] = rel.Null(t)
			}
		}
		s.rows = append(s.rows, values)
	}
	s.claimed = oneOf(d, float64(len(s.rows)), 20_000, 500_000)
	return s.scan()
}

func (d dice) value(column int, t rel.Type, extreme bool) rel.Value {
	v, n := rel.Value{Type: t}, d.Int64N(int64(d.rows))-int64(d.rows/2)
	switch column {
	case narrow:
		v.Int = n % 3
	case spread:
		if v.Int = n; extreme {
			v.Int = oneOf[int64](d, math.MinInt64, math.MaxInt64, 1<<40)
		}
	case text:
		v.Text = oneOf(d, "", "\x00", "a", "a\x00", "seven 7", "eight 88") + fmt.Sprint(n % 20)[:d.IntN(2)]
	case fixed, free:
		if v.Scale = t.Scale; column == free {
			v.Scale = int8(1 + d.IntN(3))
		}
		if v.Units = decimal128.FromI64(n / 4).IncreaseScaleBy(int32(v.Scale - 1)); extreme {
			v.Units = decimal128.FromI64(n % 3).IncreaseScaleBy(int32(25 + v.Scale))
		}
	case float:
		v.Float = oneOf(d, float64(n)/4, float64(n), float64(n), oneOf(d, 0, math.Copysign(0, -1), math.NaN(), -math.NaN(), math.Inf(-1), math.Inf(1)))
	case interval:
		v.Span = oneOf(d, rel.Span{Months: int32(n / 4)}, rel.Span{Days: int32(n / 4 * 30)},
			rel.Span{Days: int32(n/4*30) + 1, Micros: -86_400_000_000}, rel.Span{Micros: n})
	case wide:
		v.Text = fmt.Sprint(n) + strings.Repeat("wide", 100)
	}
	return v
}

// exact returns a decimal or an integer as a fraction.
func exact(v rel.Value) *big.Rat {
	if v.Type.Kind != rel.Decimal {
		return big.NewRat(v.Int, 1)
	}
	return new(big.Rat).SetFrac(v.Units.BigInt(), new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(v.Scale)), nil))
}

// spell is the same for rows just when they are not distinct.
func spell(values row) string {
	var out strings.Builder
	for _, v := range values {
		switch {
		case v.Null:
			out.WriteString("null")
		case v.Type.Kind == rel.Decimal:
			out.WriteString(exact(v).RatString())
		case v.Type.Kind == rel.Interval:
			fmt.Fprint(&out, (30*int64(v.Span.Months)+int64(v.Span.Days))*86_400_000_000+v.Span.Micros)
		case v.Type.Kind == rel.Text:
			fmt.Fprintf(&out, "%d:%.12q", len(v.Text), v.Text)
		case v.Float != 0:
			fmt.Fprint(&out, v.Float)
		default:
			fmt.Fprint(&out, v.Int)
		}
		out.WriteByte('|')
	}
	return out.String()
}

func spellAll(rows []row, ordered bool) []string {
	lines := make([]string, len(rows))
	for i, r := range rows {
		lines[i] = spell(r)
	}
	if !ordered {
		slices.Sort(lines)
	}
	return lines
}
