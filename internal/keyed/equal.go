package keyed

import (
	"math"
	"math/bits"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// floatRank returns a number that orders as PostgreSQL orders floats.
func floatRank(f float64) uint64 {
	switch {
	case math.IsNaN(f):
		return math.MaxUint64
	case f < 0:
		return ^math.Float64bits(f)
	}
	return math.Float64bits(f) | 1<<63
}

// decimal is sign × (hi, lo) × 10^-scale, with no trailing zero.
type decimal struct {
	hi, lo      uint64
	scale, sign int
}

func canonicalDecimal(units rel.Int128, scale int8) decimal {
	sign := units.Sign()
	if sign == 0 {
		return decimal{}
	}
	units = units.Abs()
	d := decimal{uint64(units.HighBits()), units.LowBits(), int(scale), sign}
	for d.hi != 0 {
		lo, rest := bits.Div64(d.hi%10, d.lo, 10)
		if rest != 0 {
			return d
		}
		d.hi, d.lo, d.scale = d.hi/10, lo, d.scale-1
	}
	for d.lo%10 == 0 {
		d.lo, d.scale = d.lo/10, d.scale-1
	}
	return d
}

// same reports whether two values are not distinct.
func same(a *batch.Vector, i int, b *batch.Vector, j int) bool {
	switch storage := a.Storage(); {
	case a.Null(i) || b.Null(j):
		return a.Null(i) == b.Null(j)
	case a.Type.Kind == rel.Decimal:
		x, xScale := a.Decimal(i)
		y, yScale := b.Decimal(j)
		if xScale == yScale {
			return x == y
		}
		return canonicalDecimal(x, xScale) == canonicalDecimal(y, yScale)
	case storage == batch.InFloats:
		return floatRank(a.Floats[i]) == floatRank(b.Floats[j])
	case storage == batch.InData:
		return a.Text(i) == b.Text(j)
	case storage == batch.InSpans:
		xDays, xMicros := scalar.SpanLength(a.Spans[i])
		yDays, yMicros := scalar.SpanLength(b.Spans[j])
		return xDays == yDays && xMicros == yMicros
	}
	return a.Ints[i] == b.Ints[j]
}

func sameRow(a batch.Batch, i int, b batch.Batch, j int) bool {
	for c, v := range a.Columns {
		if !same(v, i, b.Columns[c], j) {
			return false
		}
	}
	return true
}

// differing appends each i for which v[i] is distinct from known[ids[i]]. It
// passes over negative ids.
func differing(rows []int32, v, known *batch.Vector, ids []int32) []int32 {
	switch whole := v.Valid == nil && known.Valid == nil; {
	case whole && plainInts(v):
		values, others := v.Ints[:len(ids)], known.Ints
		for i, id := range ids {
			if id >= 0 && values[i] != others[id] {
				rows = append(rows, int32(i))
			}
		}
	case whole && v.Storage() == batch.InData:
		for i, id := range ids {
			if id < 0 {
				continue
			}
			// Codes and flags of one byte are common keys, and not worth a call.
			a, b := v.Bytes(i), known.Bytes(int(id))
			if len(a) != len(b) || len(a) == 1 && a[0] != b[0] || len(a) > 1 && string(a) != string(b) {
				rows = append(rows, int32(i))
			}
		}
	default:
		for i, id := range ids {
			if id >= 0 && !same(v, i, known, int(id)) {
				rows = append(rows, int32(i))
			}
		}
	}
	return rows
}
