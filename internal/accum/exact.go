package accum

import (
	"errors"
	"math/big"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

var errBigint = errors.New("bigint out of range")

// total is what a sum's rule gives: the sum, or the mean.
type total struct {
	output rel.Type
	mean   bool
}

func (t total) resultType() rel.Type { return t.output }

// addSmall adds the result for a sum of up to 38 digits.
func (t total) addSmall(out *batch.Vector, sum scalar.Decimal, count int64) (err error) {
	if t.mean {
		if sum, err = sum.Divide(scalar.IntDecimal(count)); err != nil {
			return err
		}
	}
	return t.addDecimal(out, sum)
}

// addBig adds the result for a sum of any size.
func (t total) addBig(out *batch.Vector, sum *big.Int, scale int8, count int64) error {
	if sum.CmpAbs(tens[rel.MaxPrecision]) < 0 {
		return t.addSmall(out, scalar.Decimal{Units: decimal128.FromBigInt(sum), Scale: scale}, count)
	}
	// The mean of so long a sum has enough digits at the scale of its terms.
	divisor, places := big.NewInt(1), scale
	if t.mean {
		divisor.SetInt64(count)
	}
	for ; places == scale || places >= 0 && out.FreeScale(); places-- {
		half := new(big.Int).Rsh(divisor, 1)
		if sum.Sign() < 0 {
			half.Neg(half)
		}
		if q := half.Quo(half.Add(half, sum), divisor); q.CmpAbs(tens[rel.MaxPrecision]) < 0 {
			return t.addDecimal(out, scalar.Decimal{Units: decimal128.FromBigInt(q), Scale: places})
		}
		divisor.Mul(divisor, tens[1])
	}
	return scalar.ErrDecimalOverflow
}

func (t total) addDecimal(out *batch.Vector, d scalar.Decimal) (err error) {
	if t.output.Kind != rel.Decimal {
		n, ok := d.Int64()
		if !ok {
			return errBigint
		}
		out.AddInt(n)
		return nil
	}
	if !out.FreeScale() && (d.Scale != t.output.Scale || t.output.Precision < rel.MaxPrecision) {
		d, err = d.Fit(t.output)
	}
	out.AddDecimal(d.Units, d.Scale)
	return err
}

// tens has a power of ten for every scale.
var tens = func() (powers [1 << 7]*big.Int) {
	powers[0] = big.NewInt(1)
	for i := 1; i < len(powers); i++ {
		powers[i] = new(big.Int).Mul(powers[i-1], big.NewInt(10))
	}
	return powers
}()

// exactSum adds integers, or decimals of one scale.
type exactSum struct {
	total
	scale int8
}

// exactState has a sum of 192 bits, which no number of rows overflows. Whether
// a sum is out of range therefore does not depend on their order.
type exactState struct {
	lo, hi, top uint64
	count       int64
}

func (s *exactState) add(lo, hi, top uint64, count int64) {
	lo, carry := bits.Add64(s.lo, lo, 0)
	hi, carry = bits.Add64(s.hi, hi, carry)
	top, _ = bits.Add64(s.top, top, carry)
	s.lo, s.hi, s.top = lo, hi, top
	s.count += count
}

func (exactSum) add(states []exactState, groups []int32, values *batch.Vector) error {
	if values.Wide != nil {
		for i, n := range values.Wide[:len(groups)] {
			states[groups[i]].add(n.LowBits(), uint64(n.HighBits()), uint64(n.HighBits()>>63), 1)
		}
		return nil
	}
	for i, n := range values.Ints[:len(groups)] {
		states[groups[i]].add(uint64(n), uint64(n>>63), uint64(n>>63), 1)
	}
	return nil
}

func (exactSum) merge(into, from *exactState) error {
	into.add(from.lo, from.hi, from.top, from.count)
	return nil
}

func (exactSum) save(states []exactState) []*batch.Vector {
	out := columns(len(states), 4, 0)
	for i, s := range states {
		out[0].Ints[i], out[1].Ints[i], out[2].Ints[i], out[3].Ints[i] = int64(s.lo), int64(s.hi), int64(s.top), s.count
	}
	return out
}

func (exactSum) load(states []exactState, in []*batch.Vector) {
	for i := range states {
		states[i] = exactState{uint64(in[0].Ints[i]), uint64(in[1].Ints[i]), uint64(in[2].Ints[i]), in[3].Ints[i]}
	}
}

func (r exactSum) result(out *batch.Vector, s *exactState) error {
	if s.count == 0 {
		out.AddNull()
		return nil
	}
	// Any number of 126 bits has no more than 38 digits.
	if sign := uint64(int64(s.hi) >> 62); sign == s.top && sign+1 <= 1 {
		return r.addSmall(out, scalar.Decimal{Units: decimal128.New(int64(s.hi), s.lo), Scale: r.scale}, s.count)
	}
	sum := big.NewInt(int64(s.top))
	for _, word := range []uint64{s.hi, s.lo} {
		sum.Add(sum.Lsh(sum, 64), new(big.Int).SetUint64(word))
	}
	return r.addBig(out, sum, r.scale, s.count)
}

// freeSum adds decimals that each have their own scale, exactly.
type freeSum struct {
	total
	heap
	term   freeState
	scaled big.Int
}

type freeState struct {
	sum   big.Int
	scale int8
	count int64
}

func (r *freeSum) add(states []freeState, groups []int32, values *batch.Vector) error {
	r.term.count = 1
	for i, group := range groups {
		units, scale := values.Decimal(i)
		size := units.Abs()
		r.term.sum.SetBits(append(r.term.sum.Bits()[:0], big.Word(size.LowBits()), big.Word(size.HighBits())))
		if r.term.scale = scale; units.Sign() < 0 {
			r.term.sum.Neg(&r.term.sum)
		}
		r.combine(&states[group], &r.term)
	}
	return nil
}

func (r *freeSum) merge(into, from *freeState) error {
	r.combine(into, from)
	return nil
}

func (r *freeSum) combine(into, from *freeState) {
	const digitsSize = 64
	if into.count == 0 {
		r.bytes += digitsSize
	}
	term := &from.sum
	if into.scale < from.scale {
		into.sum.Set(r.scaled.Mul(&into.sum, tens[from.scale-into.scale]))
		into.scale = from.scale
	} else if into.scale > from.scale {
		term = r.scaled.Mul(term, tens[into.scale-from.scale])
	}
	into.sum.Add(&into.sum, term)
	into.count += from.count
}

func (*freeSum) save(states []freeState) []*batch.Vector {
	out, sizes := columns(len(states), 3, 0), batch.NewVector(rel.Bytes.Type(), len(states))
	for i := range states {
		s := &states[i]
		out[0].Ints[i], out[1].Ints[i], out[2].Ints[i] = s.count, int64(s.scale), int64(s.sum.Sign())
		sizes.AddText(string(s.sum.Bytes()))
	}
	return append(out, sizes)
}

func (*freeSum) load(states []freeState, in []*batch.Vector) {
	for i := range states {
		s := &states[i]
		s.count, s.scale = in[0].Ints[i], int8(in[1].Ints[i])
		if s.sum.SetBytes(in[3].Bytes(i)); in[2].Ints[i] < 0 {
			s.sum.Neg(&s.sum)
		}
	}
}

func (r *freeSum) result(out *batch.Vector, s *freeState) error {
	if s.count == 0 {
		out.AddNull()
		return nil
	}
	return r.addBig(out, &s.sum, s.scale, s.count)
}

// spanSum adds intervals.
type spanSum struct{ total }

type spanState struct {
	sum   rel.Span
	count int64
}

func (r spanSum) add(states []spanState, groups []int32, values *batch.Vector) error {
	for i, group := range groups {
		if err := r.merge(&states[group], &spanState{values.Spans[i], 1}); err != nil {
			return err
		}
	}
	return nil
}

func (spanSum) merge(into, from *spanState) (err error) {
	into.sum, err = scalar.AddSpans(into.sum, from.sum)
	into.count += from.count
	return err
}

func (spanSum) save(states []spanState) []*batch.Vector {
	out, sums := columns(len(states), 1, 0), make([]rel.Span, len(states))
	for i, s := range states {
		out[0].Ints[i], sums[i] = s.count, s.sum
	}
	return append(out, &batch.Vector{Type: rel.Interval.Type(), Len: len(sums), Spans: sums})
}

func (spanSum) load(states []spanState, in []*batch.Vector) {
	for i := range states {
		states[i] = spanState{in[1].Spans[i], in[0].Ints[i]}
	}
}

func (r spanSum) result(out *batch.Vector, s *spanState) (err error) {
	value := rel.Value{Type: r.output, Null: s.count == 0, Span: s.sum}
	if r.mean && !value.Null {
		value.Span, err = scalar.DivideSpan(s.sum, float64(s.count))
	}
	out.Add(value)
	return err
}
