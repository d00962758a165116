package parquet

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/gamelan-dataflow/gamelan/internal/columns"
	"github.com/gamelan-dataflow/gamelan/internal/parquetfile"
)

// Decimal is an exact number of up to 38 digits, Scale of which follow the
// point. The zero value is 0.
//
// A decimal keeps the scale of its column, so 1.5 and 1.50 differ under == and
// as keys. [Decimal.Cmp] compares their values. Within one scale, keys sort by value.
type Decimal struct {
	hi    int64
	lo    uint64
	scale uint8
}

func decimalOf(digits parquetfile.Int128, scale int) Decimal {
	return Decimal{digits.HighBits(), digits.LowBits(), uint8(scale)}
}

func (d Decimal) digits() parquetfile.Int128 { return decimal128.New(d.hi, d.lo) }

// NewDecimal returns unscaled / 10^scale. It panics unless scale is from 0 to 38.
func NewDecimal(unscaled int64, scale int) Decimal {
	if scale < 0 || scale > parquetfile.MaxPrecision {
		panic(fmt.Sprintf("parquet.NewDecimal: the scale %d is outside 0 to %d", scale, parquetfile.MaxPrecision))
	}
	return decimalOf(decimal128.FromI64(unscaled), scale)
}

// ParseDecimal reads digits with an optional sign and point, such as "-12.50".
func ParseDecimal(text string) (Decimal, error) {
	whole, fraction, _ := strings.Cut(text, ".")
	n, ok := new(big.Int).SetString(whole+fraction, 10)
	if !ok || strings.ContainsAny(fraction, "+-") {
		return Decimal{}, fmt.Errorf("%s is not a decimal such as -12.50", columns.Quote(text))
	}
	if len(fraction) > parquetfile.MaxPrecision || n.CmpAbs(tenTo(parquetfile.MaxPrecision).BigInt()) >= 0 {
		return Decimal{}, fmt.Errorf("%s has more than %d digits", columns.Quote(text), parquetfile.MaxPrecision)
	}
	return decimalOf(decimal128.FromBigInt(n), len(fraction)), nil
}

func tenTo(power int) parquetfile.Int128 { return decimal128.GetScaleMultiplier(power) }

// Scale returns the number of digits after the point.
func (d Decimal) Scale() int { return int(d.scale) }

// Unscaled returns the digits without the point: 1250 for 12.50.
func (d Decimal) Unscaled() *big.Int { return d.digits().BigInt() }

// Rat returns the exact value, for arithmetic.
func (d Decimal) Rat() *big.Rat { return new(big.Rat).SetFrac(d.Unscaled(), tenTo(d.Scale()).BigInt()) }

// Float64 returns the nearest float.
func (d Decimal) Float64() float64 {
	f, _ := d.Rat().Float64()
	return f
}

// Cmp returns -1, 0 or 1 as d is less than, equal to or greater than other.
func (d Decimal) Cmp(other Decimal) int {
	if d.scale == other.scale {
		return d.digits().Cmp(other.digits())
	}
	return d.Rat().Cmp(other.Rat())
}

// String returns every digit of the scale, as in "12.50".
func (d Decimal) String() string { return spellDecimal(d.Unscaled(), d.Scale()) }

// MarshalText implements [encoding.TextMarshaler], so that CSV and JSON keep every digit.
func (d Decimal) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler] with [ParseDecimal].
func (d *Decimal) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDecimal(string(text))
	return err
}

func spellDecimal(unscaled *big.Int, scale int) string {
	digits, negative := strings.CutPrefix(unscaled.String(), "-")
	if scale > 0 {
		digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
		digits = digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
	}
	if negative {
		return "-" + digits
	}
	return digits
}

// fit returns the digits that a column of type t stores for d.
func (d Decimal) fit(t parquetfile.Type) (parquetfile.Int128, error) {
	digits, added := d.digits(), t.Scale-d.Scale()
	if added < 0 {
		var dropped parquetfile.Int128
		if digits, dropped = digits.Div(tenTo(-added)); dropped.Sign() != 0 {
			return digits, fmt.Errorf("%v has more places than %v; round it, or change the field's tag", d, t)
		}
		added = 0
	}
	if !digits.Abs().Less(tenTo(t.Precision - added)) {
		return digits, fmt.Errorf("%v does not fit in %v; change the field's tag", d, t)
	}
	return digits.Mul(tenTo(added)), nil
}
