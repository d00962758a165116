package scalar

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// Errors of arithmetic.
var (
	ErrDivisionByZero  = errors.New("division by zero")
	ErrDecimalOverflow = errors.New("numeric value out of range: it needs more than 38 digits")
)

// leastDigits is how many significant digits a rounded result must keep.
const leastDigits = 16

// Decimal is Units × 10^-Scale, with at most 38 digits and a scale of 0 to 38.
//
// Arithmetic gives PostgreSQL's result and scale. If that has more than 38
// digits, its fraction is rounded to fit; if that is not enough, or leaves fewer
// than 16 significant digits, the error is [ErrDecimalOverflow]. [Decimal.Fit]
// refuses to bring a rounded result back to its scale, so a result whose type
// has a fixed scale is exact.
type Decimal struct {
	Units rel.Int128
	Scale int8
}

// DecimalOf returns the decimal that a value holds.
func DecimalOf(v rel.Value) Decimal { return Decimal{v.Units, v.Scale} }

// IntDecimal returns an integer as a decimal.
func IntDecimal(n int64) Decimal { return Decimal{Units: decimal128.FromI64(n)} }

// Value returns d as a value of a type that it fits.
func (d Decimal) Value(t rel.Type) rel.Value {
	return rel.Value{Type: t, Units: d.Units, Scale: d.Scale}
}

// Sign returns -1, 0 or 1.
func (d Decimal) Sign() int { return d.Units.Sign() }

// Negate returns -d.
func (d Decimal) Negate() Decimal { return Decimal{d.Units.Negate(), d.Scale} }

// Abs returns d without its sign.
func (d Decimal) Abs() Decimal { return Decimal{d.Units.Abs(), d.Scale} }

func (d Decimal) String() string { return string(AppendDecimal(nil, d)) }

func (d Decimal) negative() bool { return d.Units.HighBits() < 0 }

func (d Decimal) size() uint128 {
	units := d.Units
	if d.negative() {
		units = units.Negate()
	}
	return uint128{uint64(units.HighBits()), units.LowBits()}
}

// Compare orders decimals by value, whatever their scales.
func (d Decimal) Compare(e Decimal) int {
	if d.Scale < e.Scale {
		return -e.Compare(d)
	}
	scaled, ok := e.extend(d.Scale)
	if !ok {
		return -e.Sign()
	}
	return cmp.Or(cmp.Compare(d.Units.HighBits(), scaled.Units.HighBits()), cmp.Compare(d.Units.LowBits(), scaled.Units.LowBits()))
}

// extend raises the scale, and reports whether the result fits.
func (d Decimal) extend(scale int8) (Decimal, bool) {
	if scale == d.Scale {
		return d, true
	}
	size, ok := d.size().times(powers[scale-d.Scale])
	return size.decimal(d.negative(), int(scale)), ok && size.fits()
}

// Add returns d + e, at the larger of their scales.
func (d Decimal) Add(e Decimal) (Decimal, error) {
	scale := max(d.Scale, e.Scale)
	a, aFits := d.extend(scale)
	b, bFits := e.extend(scale)
	// A sum that wraps around 2^127 still has more than 38 digits.
	if sum := (Decimal{a.Units.Add(b.Units), scale}); aFits && bFits && sum.size().fits() {
		return sum, nil
	}
	sum := d.big(int(scale))
	return quotient(sum.Add(sum, e.big(int(scale))), bigPower(0), int(scale))
}

// Subtract returns d - e, at the larger of their scales.
func (d Decimal) Subtract(e Decimal) (Decimal, error) { return d.Add(e.Negate()) }

// Multiply returns d × e, at the sum of their scales.
func (d Decimal) Multiply(e Decimal) (Decimal, error) {
	scale := int(d.Scale) + int(e.Scale)
	if size, ok := d.size().times(e.size()); ok && size.fits() && scale <= rel.MaxPrecision {
		return size.decimal(d.negative() != e.negative(), scale), nil
	}
	product := d.Units.BigInt()
	return quotient(product.Mul(product, e.Units.BigInt()), bigPower(0), scale)
}

// Divide returns d / e, with about 16 significant digits and no smaller a scale
// than either has.
func (d Decimal) Divide(e Decimal) (Decimal, error) {
	if e.Sign() == 0 {
		return Decimal{}, ErrDivisionByZero
	}
	dWeight, dGroup := d.leadingGroup()
	eWeight, eGroup := e.leadingGroup()
	weight := dWeight - eWeight
	if dGroup <= eGroup {
		weight--
	}
	scale := max(leastDigits-4*weight, int(d.Scale), int(e.Scale))
	shift := scale + int(e.Scale) - int(d.Scale)
	if divisor := e.size(); divisor.high == 0 && max(scale, shift) <= rel.MaxPrecision {
		if dividend, ok := d.size().times(powers[shift]); ok && dividend.fits() {
			size, rest := dividend.divide(divisor.low)
			if rest >= divisor.low-rest {
				size = size.plus(1)
			}
			return size.decimal(d.negative() != e.negative(), scale), nil
		}
	}
	return quotient(d.big(int(d.Scale)+shift), e.Units.BigInt(), scale)
}

// leadingGroup returns the place and the value of the first digit in base
// 10,000, from which PostgreSQL chooses a quotient's scale.
func (d Decimal) leadingGroup() (weight int, group uint64) {
	size := d.size()
	if size == (uint128{}) {
		return 0, 0
	}
	weight = (size.digits() - 1 - int(d.Scale)) >> 2
	below := 4*weight + int(d.Scale)
	if below < 0 {
		return weight, size.low * powers[-below].low
	}
	return weight, size.drop(below).low
}

// Modulo returns the remainder of d / e, which has the sign of d.
func (d Decimal) Modulo(e Decimal) (Decimal, error) {
	if e.Sign() == 0 {
		return Decimal{}, ErrDivisionByZero
	}
	scale := max(d.Scale, e.Scale)
	a, aFits := d.extend(scale)
	b, bFits := e.extend(scale)
	if divisor := b.size(); aFits && bFits && divisor.high == 0 {
		_, rest := a.size().divide(divisor.low)
		return uint128{0, rest}.decimal(d.negative(), int(scale)), nil
	}
	rest := d.big(int(scale))
	return quotient(rest.Rem(rest, e.big(int(scale))), bigPower(0), int(scale))
}

// Round rounds to some places, halves away from zero. Negative places are to
// the left of the point. The result has that many places, if they fit.
func (d Decimal) Round(places int) (Decimal, error) { return d.cut(places, 5) }

// Trunc is like Round, but rounds toward zero.
func (d Decimal) Trunc(places int) (Decimal, error) { return d.cut(places, 10) }

// cut rounds away from zero if the first digit dropped is at least up.
func (d Decimal) cut(places int, up uint64) (Decimal, error) {
	places = min(max(places, -rel.MaxPrecision-1), rel.MaxPrecision)
	if places >= int(d.Scale) {
		d, _ = d.extend(int8(min(places, int(d.Scale)+rel.MaxPrecision-d.size().digits())))
		return d, nil
	}
	size, digit := d.size().drop(int(d.Scale) - places - 1).divide(10)
	if digit >= up {
		size = size.plus(1)
	}
	if places < 0 && size != (uint128{}) {
		if size.digits()-places > rel.MaxPrecision {
			return Decimal{}, ErrDecimalOverflow
		}
		size, _ = size.times(powers[-places])
	}
	return size.decimal(d.negative(), max(places, 0)), nil
}

// Rescale returns d at exactly the given scale, rounded if that is smaller.
func (d Decimal) Rescale(scale int8) (Decimal, error) {
	if scale < d.Scale {
		return d.Round(int(scale))
	}
	d, ok := d.extend(scale)
	if !ok {
		return Decimal{}, ErrDecimalOverflow
	}
	return d, nil
}

// Fit casts d to a decimal type.
func (d Decimal) Fit(t rel.Type) (Decimal, error) {
	if t.Scale == rel.FreeScale {
		return d, nil
	}
	d, err := d.Rescale(t.Scale)
	if err != nil || !d.size().less(powers[t.Precision]) {
		return Decimal{}, fieldOverflow(t)
	}
	return d, nil
}

func fieldOverflow(t rel.Type) error {
	return fmt.Errorf("numeric field overflow: a value of %s must be less than 10^%d", t, t.Precision-t.Scale)
}

// Reduce drops the zeros that end the fraction, so that equal decimals become
// identical.
func (d Decimal) Reduce() Decimal {
	size, scale := d.size(), int(d.Scale)
	for ; scale > 0; scale-- {
		tenth, digit := size.divide(10)
		if digit != 0 {
			break
		}
		size = tenth
	}
	return size.decimal(d.negative(), scale)
}

// Int64 rounds d to an integer, and reports whether that fits.
func (d Decimal) Int64() (int64, bool) {
	d, err := d.Round(0)
	n := int64(d.Units.LowBits())
	return n, err == nil && d.Units.HighBits() == n>>63
}

// Float returns the nearest float of 32 or 64 bits.
func (d Decimal) Float(width int) float64 {
	if size := d.size(); width == 64 && size.high == 0 && size.low < 1<<53 && d.Scale <= 19 {
		return float64(int64(d.Units.LowBits())) / float64(powers[d.Scale].low) // both are exact
	}
	var text [48]byte
	f, _ := strconv.ParseFloat(string(AppendDecimal(text[:0], d)), width) // 38 digits are in range
	return f
}

// big returns the units at a scale that is no smaller than d's.
func (d Decimal) big(scale int) *big.Int {
	units := d.Units.BigInt()
	return units.Mul(units, bigPower(scale-int(d.Scale)))
}

func bigPower(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// quotient returns the decimal whose units at a scale are a / b, with fewer
// places if it must. It overwrites a and b.
func quotient(a, b *big.Int, scale int) (Decimal, error) {
	negative, limit := a.Sign()*b.Sign() < 0, bigPower(rel.MaxPrecision)
	a, b = a.Abs(a), b.Abs(b)
	var units, rest big.Int
	for places := scale; places >= 0; places-- {
		units.QuoRem(a, b, &rest)
		if rest.Lsh(&rest, 1).Cmp(b) >= 0 {
			units.Add(&units, big.NewInt(1))
		}
		if places <= rel.MaxPrecision && units.Cmp(limit) < 0 {
			size := Decimal{Units: decimal128.FromBigInt(&units)}.size()
			if places < scale && rest.Sign() != 0 && size.digits() < leastDigits {
				break
			}
			return size.decimal(negative, places), nil
		}
		b.Mul(b, big.NewInt(10))
	}
	return Decimal{}, ErrDecimalOverflow
}
