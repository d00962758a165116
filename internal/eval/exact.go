package eval

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// Integers and decimals first try a loop over int64s that has no branch and
// pays no heed to NULLs. It notes how many bits its inputs have, and if an
// overflow was possible, the batch is done again value by value.

// fastLoop computes all of out from arguments with the given scales. It returns
// the results' scale, and whether they can be trusted.
type fastLoop func(out []int64, a, b operand, aScale, bScale int) (scale int, ok bool)

// wordDigits is the most digits that always fit in an int64.
const wordDigits = 18

func tenTo(n int) int64 { return int64(math.Pow10(n)) }

// size has at least as many bits as x, less its sign: |x| <= 2^Len64(size(x)).
func size(x int64) uint64 { return uint64(x ^ x>>63) }

// fitsProduct reports whether the product of two sizes is at most 2^61, so that
// two such can be added.
func fitsProduct(a, b uint64) bool { return bits.Len64(a)+bits.Len64(b) <= 61 }

// affine sets each of out to x × factor + offset.
func affine(out, values []int64, factor, offset int64) bool {
	var seen uint64
	out = out[:len(values)]
	for i, x := range values {
		out[i] = x*factor + offset
		seen |= size(x)
	}
	return fitsProduct(seen, size(factor))
}

// sumFast adds b, times a sign, to a.
func sumFast(sign int64) fastLoop {
	return func(out []int64, a, b operand, aScale, bScale int) (int, bool) {
		scale := max(aScale, bScale)
		if scale-min(aScale, bScale) > wordDigits {
			return 0, false
		}
		aFactor, bFactor := tenTo(scale-aScale), sign*tenTo(scale-bScale)
		if a.single() {
			a, b, aFactor, bFactor = b, a, bFactor, aFactor
		}
		if b.single() {
			return scale, fitsProduct(size(b.Ints[0]), size(bFactor)) && affine(out, a.Ints, aFactor, b.Ints[0]*bFactor)
		}
		var aSeen, bSeen uint64
		xs, ys := a.Ints[:len(out)], b.Ints[:len(out)]
		for i, x := range xs {
			y := ys[i]
			out[i] = x*aFactor + y*bFactor
			aSeen, bSeen = aSeen|size(x), bSeen|size(y)
		}
		return scale, fitsProduct(aSeen, size(aFactor)) && fitsProduct(bSeen, size(bFactor))
	}
}

func productFast(out []int64, a, b operand, aScale, bScale int) (int, bool) {
	if a.single() {
		a, b = b, a
	}
	if b.single() {
		return aScale + bScale, affine(out, a.Ints, b.Ints[0], 0)
	}
	var aSeen, bSeen uint64
	xs, ys := a.Ints[:len(out)], b.Ints[:len(out)]
	for i, x := range xs {
		y := ys[i]
		out[i] = x * y
		aSeen, bSeen = aSeen|size(x), bSeen|size(y)
	}
	return aScale + bScale, fitsProduct(aSeen, bSeen)
}

// try reports whether the loop, which may be nil, has computed out.
func (loop fastLoop) try(out *batch.Vector, a, b operand) bool {
	if loop == nil || a.single() && b.single() {
		return false
	}
	aScale, aPlain := a.plain()
	bScale, bPlain := b.plain()
	if !aPlain || !bPlain {
		return false
	}
	out.Ints = sized(out.Ints, out.Len)
	scale, ok := loop(out.Ints, a, b, aScale, bScale)
	return ok && settle(out, scale)
}

// settle brings the Ints of out from a scale to that of its type, and reports
// whether all of them fit the type with no rounding.
func settle(out *batch.Vector, scale int) bool {
	if out.FreeScale() {
		out.Scales = slices.Repeat([]int8{int8(scale)}, out.Len)
		return scale <= rel.MaxPrecision
	}
	if more := int(out.Type.Scale) - scale; more != 0 && (more < 0 || more > wordDigits || !affine(out.Ints, out.Ints, tenTo(more), 0)) {
		return false
	}
	least, greatest := rangeOf(out.Type)
	if greatest == math.MaxInt64 {
		return true
	}
	outside := 0
	for _, x := range out.Ints {
		outside |= one(uint64(x-least) > uint64(greatest-least))
	}
	return outside == 0
}

// rangeOf returns the bounds of a type's values that are held in int64s.
func rangeOf(t rel.Type) (least, greatest int64) {
	switch {
	case t.Kind == rel.Date:
		return scalar.MinDate, scalar.MaxDate
	case t.Kind == rel.Decimal && t.Precision <= wordDigits:
		return 1 - tenTo(int(t.Precision)), tenTo(int(t.Precision)) - 1
	}
	return scalar.IntRange(t.Kind)
}

// fillChecked is like fillInts, with a function that says whether it overflowed.
// It also checks each result against the range of the type.
func fillChecked(out *batch.Vector, f func(i int) (int64, bool, error)) error {
	least, greatest := rangeOf(out.Type)
	return fillInts(out, func(i int) (int64, error) {
		n, ok, err := f(i)
		if err == nil && (!ok || n < least || n > greatest) {
			err = fmt.Errorf("%s out of range", out.Type)
		}
		return n, err
	})
}

func integers(loop fastLoop, f func(x, y int64) (int64, bool, error)) kernel {
	return func(out *batch.Vector, args []operand) error {
		a, b := args[0], args[1]
		if loop.try(out, a, b) {
			return nil
		}
		return fillChecked(out, func(i int) (int64, bool, error) { return f(a.int(i), b.int(i)) })
	}
}

func addInts(x, y int64) (int64, bool, error) { return x + y, (x+y > x) == (y > 0), nil }

func subtractInts(x, y int64) (int64, bool, error) { return x - y, (x-y < x) == (y > 0), nil }

func multiplyInts(x, y int64) (int64, bool, error) {
	high, low := bits.Mul64(uint64(x), uint64(y))
	return int64(low), int64(high)-x>>63&y-y>>63&x == int64(low)>>63, nil
}

func divideInts(x, y int64) (int64, bool, error) {
	if y == 0 {
		return 0, false, scalar.ErrDivisionByZero
	}
	return x / y, x != math.MinInt64 || y != -1, nil
}

func moduloInts(x, y int64) (int64, bool, error) {
	if y == 0 {
		return 0, false, scalar.ErrDivisionByZero
	}
	return x % y, true, nil
}

// signInts negates integers, or only the negative ones.
func signInts(abs bool) kernel {
	return func(out *batch.Vector, args []operand) error {
		return fillChecked(out, func(i int) (int64, bool, error) {
			x := args[0].int(i)
			if abs && x >= 0 {
				return x, true, nil
			}
			return subtractInts(0, x)
		})
	}
}

func decimals(loop fastLoop, f func(x, y scalar.Decimal) (scalar.Decimal, error)) kernel {
	return func(out *batch.Vector, args []operand) error {
		a, b := args[0], args[1]
		if loop.try(out, a, b) {
			return nil
		}
		return fillDecimals(out, func(i int) (scalar.Decimal, error) { return f(a.decimal(i), b.decimal(i)) })
	}
}

func ofDecimal(f func(scalar.Decimal) (scalar.Decimal, error)) kernel {
	return func(out *batch.Vector, args []operand) error {
		return fillDecimals(out, func(i int) (scalar.Decimal, error) { return f(args[0].decimal(i)) })
	}
}

func decimalSign(d scalar.Decimal) scalar.Decimal { return scalar.IntDecimal(int64(d.Sign())) }

// toward rounds to an integer in the direction of a sign.
func toward(sign int) func(scalar.Decimal) (scalar.Decimal, error) {
	return func(d scalar.Decimal) (scalar.Decimal, error) {
		whole, err := d.Trunc(0)
		if err != nil || d.Compare(whole) != sign {
			return whole, err
		}
		return whole.Add(scalar.IntDecimal(int64(sign)))
	}
}

func toPlaces(f func(scalar.Decimal, int) (scalar.Decimal, error)) kernel {
	return func(out *batch.Vector, args []operand) error {
		return fillDecimals(out, func(i int) (scalar.Decimal, error) {
			if len(args) == 1 {
				return f(args[0].decimal(i), 0)
			}
			return f(args[0].decimal(i), int(args[1].int(i)))
		})
	}
}
