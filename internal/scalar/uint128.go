package scalar

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// uint128 is a decimal's units without their sign. Arrow's own arithmetic
// either wraps around or allocates.
type uint128 struct{ high, low uint64 }

// wordDigits is the most digits that always fit in a uint64.
const wordDigits = 19

// powers holds the powers of ten.
var powers = func() (p [rel.MaxPrecision + 1]uint128) {
	p[0].low = 1
	for i := range rel.MaxPrecision {
		p[i+1], _ = p[i].times(uint128{0, 10})
	}
	return p
}()

func (u uint128) less(v uint128) bool { return u.high < v.high || u.high == v.high && u.low < v.low }

func (u uint128) fits() bool { return u.less(powers[rel.MaxPrecision]) }

func (u uint128) plus(n uint64) uint128 {
	low, carry := bits.Add64(u.low, n, 0)
	return uint128{u.high + carry, low}
}

// times returns u × v, and whether that fits in 128 bits.
func (u uint128) times(v uint128) (uint128, bool) {
	if v.high != 0 {
		u, v = v, u
	}
	high, low := bits.Mul64(u.low, v.low)
	over, middle := bits.Mul64(u.high, v.low)
	high, carry := bits.Add64(high, middle, 0)
	return uint128{high, low}, v.high|over|carry == 0
}

func (u uint128) divide(n uint64) (q uint128, rest uint64) {
	if u.high != 0 {
		q.high, rest = u.high/n, u.high%n
	}
	q.low, rest = bits.Div64(rest, u.low, n)
	return q, rest
}

// drop removes the last n digits.
func (u uint128) drop(n int) uint128 {
	for ; n > 0; n -= wordDigits {
		u, _ = u.divide(powers[min(n, wordDigits)].low)
	}
	return u
}

// digits counts the digits of a number that fits. Zero has none.
func (u uint128) digits() int {
	length := bits.Len64(u.low)
	if u.high != 0 {
		length = 64 + bits.Len64(u.high)
	}
	n := length * 1233 >> 12 // log10(2), nearly
	if !u.less(powers[n]) {
		n++
	}
	return n
}

func (u uint128) decimal(negative bool, scale int) Decimal {
	units := decimal128.New(int64(u.high), u.low)
	if negative {
		units = units.Negate()
	}
	return Decimal{units, int8(scale)}
}
