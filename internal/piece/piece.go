// Package piece turns batches into bytes and back, for shuffles and spills: by
// column, or a row at a time for sorting. The bytes carry no types, are private
// to one binary, and are trusted, since blocks have checksums.
//
//	piece  = rows:uvarint column*
//	column = flags:1 [validity] [scales] values
//	ints   = least:8 width:1 (value-least):width*
//	text   = ints, of the offsets, and then the bytes
//
// It is an engine part, not offered to users: it may change in any release.
package piece

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

const (
	hasNulls = 1 << iota
	isWide
)

var order = binary.LittleEndian

// Append appends a batch.
func Append(dst []byte, b batch.Batch) []byte {
	dst = binary.AppendUvarint(dst, uint64(b.Len))
	for _, v := range b.Columns {
		dst = appendVector(dst, v)
	}
	return dst
}

func appendVector(dst []byte, v *batch.Vector) []byte {
	flags := len(dst)
	if dst = append(dst, 0); v.Valid != nil {
		dst[flags] |= hasNulls
		dst = append(dst, v.Valid[:(v.Len+7)/8]...)
	}
	if v.FreeScale() {
		dst = appendInts(dst, v.Scales)
	}
	switch v.Storage() {
	case batch.InInts:
		dst = appendInts(dst, v.Ints)
	case batch.InFloats:
		for _, f := range v.Floats {
			dst = order.AppendUint64(dst, math.Float64bits(f))
		}
	case batch.InWide:
		dst[flags] |= isWide
		for _, n := range v.Wide {
			dst = appendWide(dst, n)
		}
	case batch.InSpans:
		for _, s := range v.Spans {
			dst = appendSpan(dst, s)
		}
	case batch.InData:
		dst = append(appendInts(dst, v.Offsets[:v.Len+1]), v.Data[v.Offsets[0]:v.Offsets[v.Len]]...)
	}
	return dst
}

// Decode returns the batch in a piece. It shares no memory with it.
func Decode(src []byte, types []rel.Type) batch.Batch {
	rows, n := binary.Uvarint(src)
	src = src[n:]
	b := batch.Batch{Len: int(rows), Columns: make([]*batch.Vector, len(types))}
	for c, t := range types {
		b.Columns[c] = &batch.Vector{Type: t, Len: b.Len}
		src = cutVector(src, b.Columns[c])
	}
	return b
}

func cutVector(src []byte, v *batch.Vector) []byte {
	flags, src := src[0], src[1:]
	if size := (v.Len + 7) / 8; flags&hasNulls != 0 {
		v.Valid, src = bytes.Clone(src[:size]), src[size:]
	}
	if v.FreeScale() {
		v.Scales, src = cutInts[int8](src, v.Len)
	}
	switch storage := v.Storage(); {
	case flags&isWide != 0:
		v.Wide = make([]rel.Int128, v.Len)
		for i := range v.Wide {
			v.Wide[i], src = cutWide(src)
		}
	case storage == batch.InFloats:
		v.Floats = make([]float64, v.Len)
		for i := range v.Floats {
			v.Floats[i], src = math.Float64frombits(order.Uint64(src)), src[8:]
		}
	case storage == batch.InSpans:
		v.Spans = make([]rel.Span, v.Len)
		for i := range v.Spans {
			v.Spans[i], src = cutSpan(src)
		}
	case storage == batch.InData:
		v.Offsets, src = cutInts[int32](src, v.Len+1)
		if first := v.Offsets[0]; first != 0 {
			for i := range v.Offsets {
				v.Offsets[i] -= first
			}
		}
		v.Data, src = bytes.Clone(src[:v.Offsets[v.Len]]), src[v.Offsets[v.Len]:]
	default:
		v.Ints, src = cutInts[int64](src, v.Len)
	}
	return src
}

type integer interface{ int8 | int32 | int64 }

func appendInts[T integer](dst []byte, values []T) []byte {
	least, most := int64(math.MaxInt64), int64(math.MinInt64)
	for _, n := range values {
		least, most = min(least, int64(n)), max(most, int64(n))
	}
	width := 0
	for spread := uint64(most - least); width < 8 && spread>>(8*width) != 0; {
		width++
	}
	dst = append(order.AppendUint64(dst, uint64(least)), byte(width))
	if width == 0 {
		return dst
	}
	// Each value is written as a whole word, whose excess the next overwrites.
	// The padding stays, so that each can be read as one too.
	size := width*len(values) + 8
	dst = slices.Grow(dst, size)
	out := dst[len(dst):][:size]
	clear(out[size-8:])
	for i, n := range values {
		order.PutUint64(out[i*width:], uint64(int64(n)-least))
	}
	return dst[:len(dst)+size]
}

func cutInts[T integer](src []byte, n int) ([]T, []byte) {
	least, width, src := order.Uint64(src), int(src[8]), src[9:]
	values := make([]T, n)
	if width == 0 {
		for i := 0; least != 0 && i < n; i++ {
			values[i] = T(least)
		}
		return values, src
	}
	mask := uint64(math.MaxUint64) >> (64 - 8*width)
	for i := range values {
		values[i] = T(least + order.Uint64(src[i*width:])&mask)
	}
	return values, src[n*width+8:]
}

func appendWide(dst []byte, n rel.Int128) []byte {
	return order.AppendUint64(order.AppendUint64(dst, n.LowBits()), uint64(n.HighBits()))
}

func cutWide(src []byte) (rel.Int128, []byte) {
	return decimal128.New(int64(order.Uint64(src[8:])), order.Uint64(src)), src[16:]
}

func appendSpan(dst []byte, s rel.Span) []byte {
	return order.AppendUint64(order.AppendUint32(order.AppendUint32(dst, uint32(s.Months)), uint32(s.Days)), uint64(s.Micros))
}

func cutSpan(src []byte) (rel.Span, []byte) {
	return rel.Span{Months: int32(order.Uint32(src)), Days: int32(order.Uint32(src[4:])), Micros: int64(order.Uint64(src[8:]))}, src[16:]
}
