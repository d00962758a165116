package scalar

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/big"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// Append spells a value as psql does, without quotes. NULL adds nothing.
func Append(dst []byte, v rel.Value) []byte {
	if v.Null {
		return dst
	}
	switch kind := v.Type.Kind; kind {
	case rel.Bool:
		return append(dst, "ft"[v.Int&1])
	case rel.Int16, rel.Int32, rel.Int64:
		return strconv.AppendInt(dst, v.Int, 10)
	case rel.Float32, rel.Float64:
		return AppendFloat(dst, v.Float, kind)
	case rel.Decimal:
		return AppendDecimal(dst, DecimalOf(v))
	case rel.Char:
		return AppendPadded(dst, v.Text, v.Type)
	case rel.Bytes:
		return hex.AppendEncode(append(dst, `\x`...), []byte(v.Text))
	case rel.Date:
		return AppendDate(dst, v.Int)
	case rel.Timestamp, rel.TimestampTZ:
		return AppendTimestamp(dst, v.Int, kind)
	case rel.Interval:
		return appendSpan(dst, v.Span)
	}
	return append(dst, v.Text...)
}

// AppendPadded spells a Char of type t.
func AppendPadded(dst []byte, text string, t rel.Type) []byte {
	dst = append(dst, text...)
	for range int(t.Length) - utf8.RuneCountInString(text) {
		dst = append(dst, ' ')
	}
	return dst
}

// AppendDecimal spells a decimal with all its places.
func AppendDecimal(dst []byte, d Decimal) []byte {
	if d.negative() {
		dst = append(dst, '-')
	}
	scale := int(d.Scale)
	if high, low := d.size().divide(powers[wordDigits].low); high.low == 0 {
		dst = appendDigits(dst, low, scale+1)
	} else {
		dst = appendDigits(appendDigits(dst, high.low, scale+1-wordDigits), low, wordDigits)
	}
	if scale > 0 {
		dst = slices.Insert(dst, len(dst)-scale, '.')
	}
	return dst
}

// appendDigits spells n, after enough zeros to fill a width.
func appendDigits(dst []byte, n uint64, width int) []byte {
	for range width - max(uint128{0, n}.digits(), 1) {
		dst = append(dst, '0')
	}
	return strconv.AppendUint(dst, n, 10)
}

// AppendFloat spells a Float32 or a Float64 with the fewest digits that
// identify it.
func AppendFloat(dst []byte, f float64, kind rel.Kind) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	}
	width, size, least := floatWidth(kind), math.Abs(f), 1e-4
	if kind == rel.Float32 {
		least = float64(float32(least))
	}
	if size == 0 || size >= least && size < math.Pow10(floatDigits(kind)) {
		return strconv.AppendFloat(dst, f, 'f', -1, width)
	}
	out := strconv.AppendFloat(dst, f, 'e', -1, width)
	for halfway(out[len(dst):], size, kind) {
		digits, _ := cutSign(out[len(dst):])
		out = strconv.AppendFloat(dst, f, 'e', max(bytes.IndexByte(digits, 'e')-1, 1), width)
	}
	return out
}

// halfway reports whether a spelling of a float lies just between it and a
// neighbour. Go uses such a spelling when it rounds the right way, as 1e23 does,
// and PostgreSQL never. Only large integers below 1e41 have one.
func halfway(spelling []byte, size float64, kind rel.Kind) bool {
	mantissa := 53
	if kind == rel.Float32 {
		mantissa = 24
	}
	if size < math.Ldexp(1, mantissa) || size > 1e41 {
		return false
	}
	exact, _, err := big.ParseFloat(string(spelling), 10, 256, big.ToZero)
	return err == nil && exact.MinPrec() == uint(mantissa+1)
}
