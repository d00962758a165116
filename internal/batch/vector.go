package batch

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// Storage says which of a vector's slices holds its values.
type Storage uint8

// The storages.
const (
	InInts   Storage = iota // booleans as 0 or 1, integers, dates, timestamps, and decimals that fit
	InFloats                // a Float32 too, exactly
	InWide                  // other decimals
	InData                  // Text, Bytes, and Char without its padding
	InSpans                 // intervals
)

// Vector is one column of a batch. Values mean what those of a [rel.Value] do.
// A NULL takes a place like any other value, and what is there means nothing.
type Vector struct {
	Type rel.Type
	Len  int

	// Valid has a bit set for each value that is not NULL, the first value's
	// lowest. It may be nil if there is no NULL.
	Valid []byte

	Ints   []int64
	Floats []float64
	Spans  []rel.Span

	// Decimals are in Wide if that is not nil, and otherwise in Ints, whatever
	// their precision. If their type's scale is free, each has one in Scales.
	Wide   []rel.Int128
	Scales []int8

	// Value i is Data[Offsets[i]:Offsets[i+1]]. The first offset need not be 0.
	Offsets []int32
	Data    []byte
}

// NewVector returns an empty vector with room for some values.
func NewVector(t rel.Type, room int) *Vector {
	v := &Vector{Type: t}
	switch v.Storage() {
	case InFloats:
		v.Floats = make([]float64, 0, room)
	case InData:
		v.Offsets = make([]int32, 1, room+1)
	case InSpans:
		v.Spans = make([]rel.Span, 0, room)
	default:
		v.Ints = make([]int64, 0, room)
	}
	return v
}

// Repeat returns a vector that holds a value n times.
func Repeat(value rel.Value, n int) *Vector {
	one := NewVector(value.Type, 1)
	one.Add(value)
	return one.Take(make([]int32, n))
}

// Storage says where the values are.
func (v *Vector) Storage() Storage {
	switch kind := v.Type.Kind; {
	case kind.Float():
		return InFloats
	case kind.Textual() || kind == rel.Bytes || kind == rel.Unknown:
		return InData
	case kind == rel.Interval:
		return InSpans
	case v.Wide != nil:
		return InWide
	}
	return InInts
}

// FreeScale reports whether the vector has Scales.
func (v *Vector) FreeScale() bool { return v.Type.Kind == rel.Decimal && v.Type.Scale == rel.FreeScale }

// Null reports whether value i is NULL.
func (v *Vector) Null(i int) bool { return v.Valid != nil && bitutil.BitIsNotSet(v.Valid, i) }

// Bytes returns value i of a vector that is [InData].
func (v *Vector) Bytes(i int) []byte { return v.Data[v.Offsets[i]:v.Offsets[i+1]] }

// Text is Bytes as a string, which keeps the whole vector in memory.
func (v *Vector) Text(i int) string {
	b := v.Bytes(i)
	return unsafe.String(unsafe.SliceData(b), len(b)) // values never change, so no copy is needed
}

// Decimal returns value i of a vector of decimals.
func (v *Vector) Decimal(i int) (units rel.Int128, scale int8) {
	if scale = v.Type.Scale; scale == rel.FreeScale {
		scale = v.Scales[i]
	}
	if v.Wide != nil {
		return v.Wide[i], scale
	}
	return decimal128.FromI64(v.Ints[i]), scale
}

// Value returns value i. Its text is as [Vector.Text] gives it.
func (v *Vector) Value(i int) rel.Value {
	out := rel.Value{Type: v.Type, Null: v.Null(i)}
	switch storage := v.Storage(); {
	case out.Null:
	case v.Type.Kind == rel.Decimal:
		out.Units, out.Scale = v.Decimal(i)
	case storage == InFloats:
		out.Float = v.Floats[i]
	case storage == InData:
		out.Text = v.Text(i)
	case storage == InSpans:
		out.Span = v.Spans[i]
	default:
		out.Int = v.Ints[i]
	}
	return out
}

// Size returns about how many bytes the values take.
func (v *Vector) Size() int {
	size := len(v.Valid) + len(v.Scales) + 8*(len(v.Ints)+len(v.Floats)) + 16*(len(v.Wide)+len(v.Spans))
	if len(v.Offsets) > 0 {
		size += 4*v.Len + int(v.Offsets[v.Len]-v.Offsets[0])
	}
	return size
}

// Slice returns the values in [from, to), sharing their memory.
func (v *Vector) Slice(from, to int) *Vector {
	out := &Vector{
		Type: v.Type, Len: to - from, Data: v.Data, Offsets: part(v.Offsets, from, to+1),
		Ints: part(v.Ints, from, to), Floats: part(v.Floats, from, to), Spans: part(v.Spans, from, to),
		Wide: part(v.Wide, from, to), Scales: part(v.Scales, from, to),
	}
	if v.Valid != nil {
		out.Valid = make([]byte, (out.Len+7)/8)
		bitutil.CopyBitmap(v.Valid, from, out.Len, out.Valid, 0)
	}
	return out
}

func part[T any](values []T, from, to int) []T {
	if values == nil {
		return nil
	}
	return values[from:to:to]
}

// Take returns a copy of the listed values. A negative row gives a NULL.
func (v *Vector) Take(rows []int32) *Vector {
	out := NewVector(v.Type, len(rows))
	out.AddRows(v, rows)
	return out
}
