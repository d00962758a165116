package piece

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// AppendRow appends one row of a batch: for each value its flags and, unless it
// is NULL, the value. The bytes do not depend on how the batch stores it.
func AppendRow(dst []byte, b batch.Batch, row int) []byte {
	for _, v := range b.Columns {
		switch storage := v.Storage(); {
		case v.Null(row):
			dst = append(dst, hasNulls)
		case v.Type.Kind == rel.Decimal:
			units, scale := v.Decimal(row)
			if low := int64(units.LowBits()); units.HighBits() == low>>63 {
				dst = binary.AppendVarint(append(dst, 0, byte(scale)), low)
			} else {
				dst = appendWide(append(dst, isWide, byte(scale)), units)
			}
		case storage == batch.InFloats:
			dst = order.AppendUint64(append(dst, 0), math.Float64bits(v.Floats[row]))
		case storage == batch.InSpans:
			dst = appendSpan(append(dst, 0), v.Spans[row])
		case storage == batch.InData:
			text := v.Bytes(row)
			dst = append(binary.AppendUvarint(append(dst, 0), uint64(len(text))), text...)
		default:
			dst = binary.AppendVarint(append(dst, 0), v.Ints[row])
		}
	}
	return dst
}

// AddRow adds a row that [AppendRow] wrote to a builder.
func AddRow(b *batch.Builder, src []byte) {
	for _, v := range b.Columns {
		flags := src[0]
		src = src[1:]
		switch storage := v.Storage(); {
		case flags == hasNulls:
			v.AddNull()
		case flags == isWide:
			units, rest := cutWide(src[1:])
			v.AddDecimal(units, int8(src[0]))
			src = rest
		case v.Type.Kind == rel.Decimal:
			units, n := binary.Varint(src[1:])
			v.AddDecimal(decimal128.FromI64(units), int8(src[0]))
			src = src[1+n:]
		case storage == batch.InFloats:
			v.AddFloat(math.Float64frombits(order.Uint64(src)))
			src = src[8:]
		case storage == batch.InSpans:
			value := rel.Value{Type: v.Type}
			value.Span, src = cutSpan(src)
			v.Add(value)
		case storage == batch.InData:
			size, n := binary.Uvarint(src)
			v.AddText(unsafe.String(unsafe.SliceData(src[n:]), size)) // AddText copies it at once
			src = src[n+int(size):]
		default:
			value, n := binary.Varint(src)
			v.AddInt(value)
			src = src[n:]
		}
	}
	b.Len++
}
