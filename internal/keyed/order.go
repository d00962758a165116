package keyed

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// Term is one column of an order.
type Term struct {
	Column                 int
	Descending, NullsFirst bool
}

// AppendRank appends bytes that compare as rows do in an order, and are equal
// for rows that tie. No rank is the start of another.
func AppendRank(dst []byte, order []Term, b batch.Batch, row int) []byte {
	for _, term := range order {
		// The first byte of a value is never 0 or 0xff.
		switch v := b.Columns[term.Column]; {
		case !v.Null(row):
			start := len(dst)
			if dst = appendValue(dst, v, row); term.Descending {
				invert(dst[start:])
			}
		case term.NullsFirst:
			dst = append(dst, 0)
		default:
			dst = append(dst, 0xff)
		}
	}
	return dst
}

func invert(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}

func appendValue(dst []byte, v *batch.Vector, row int) []byte {
	switch storage := v.Storage(); {
	case v.FreeScale():
		return appendDecimal(dst, canonicalDecimal(v.Decimal(row)))
	case storage == batch.InWide:
		return appendWide(dst, v.Wide[row])
	case storage == batch.InFloats:
		return binary.BigEndian.AppendUint64(append(dst, 1), floatRank(v.Floats[row]))
	case storage == batch.InData:
		return appendText(append(dst, 1), v.Bytes(row))
	case storage == batch.InSpans:
		days, micros := scalar.SpanLength(v.Spans[row])
		return AppendInt(AppendInt(dst, days), micros)
	}
	return AppendInt(dst, v.Ints[row])
}

// AppendInt appends an integer's rank: a byte for its sign and length, and then
// as few bytes as hold it.
func AppendInt(dst []byte, n int64) []byte {
	size := (bits.Len64(uint64(n^n>>63)) + 7) / 8
	dst = append(dst, byte(0x80+size)^byte(n>>63))
	return binary.BigEndian.AppendUint64(dst, uint64(n)<<(64-8*size))[:len(dst)+size]
}

func appendWide(dst []byte, n rel.Int128) []byte {
	hi, lo := n.HighBits(), n.LowBits()
	if hi == int64(lo)>>63 {
		return AppendInt(dst, int64(lo))
	}
	dst = append(dst, (0x80+16)^byte(hi>>63))
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(hi)), lo)
}

// appendDecimal appends a sign, the place of the first digit, and the digits.
func appendDecimal(dst []byte, d decimal) []byte {
	if dst = append(dst, byte(2+d.sign)); d.sign == 0 {
		return dst
	}
	start := len(dst)
	if dst = append(dst, 0, 0); d.hi == 0 {
		dst = strconv.AppendUint(dst, d.lo, 10)
	} else {
		dst = decimal128.New(int64(d.hi), d.lo).BigInt().Append(dst, 10)
	}
	binary.BigEndian.PutUint16(dst[start:], uint16(1<<15+len(dst)-start-d.scale))
	if dst = append(dst, 0); d.sign < 0 {
		invert(dst[start:])
	}
	return dst
}

func appendText(dst, text []byte) []byte {
	for {
		zero := bytes.IndexByte(text, 0)
		if zero < 0 {
			return append(append(dst, text...), 0, 1)
		}
		dst, text = append(append(dst, text[:zero]...), 0, 0xff), text[zero+1:]
	}
}
