package batch

import (
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

var arrowTypes = map[rel.Kind]arrow.DataType{
	rel.Unknown: arrow.BinaryTypes.String, rel.Text: arrow.BinaryTypes.String, rel.Char: arrow.BinaryTypes.String,
	rel.Bytes: arrow.BinaryTypes.Binary, rel.Bool: arrow.FixedWidthTypes.Boolean,
	rel.Int16: arrow.PrimitiveTypes.Int16, rel.Int32: arrow.PrimitiveTypes.Int32, rel.Int64: arrow.PrimitiveTypes.Int64,
	rel.Float32: arrow.PrimitiveTypes.Float32, rel.Float64: arrow.PrimitiveTypes.Float64,
	rel.Date: arrow.FixedWidthTypes.Date32, rel.Interval: arrow.FixedWidthTypes.MonthDayNanoInterval,
	rel.Timestamp:   &arrow.TimestampType{Unit: arrow.Microsecond},
	rel.TimestampTZ: &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"},
}

// ArrowType returns the type that [ToArrow] gives. A Char becomes a padded
// string. So that no digit is lost, a decimal whose scale is free becomes a
// string too, since Arrow has one scale for a column.
func ArrowType(t rel.Type) arrow.DataType {
	switch {
	case t.Kind != rel.Decimal:
		return arrowTypes[t.Kind]
	case t.Scale == rel.FreeScale:
		return arrow.BinaryTypes.String
	}
	return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
}

// ToArrow returns a vector's values as an array of its [ArrowType], which
// shares their memory where the layouts agree and need not be released.
func ToArrow(v *Vector) (arrow.Array, error) {
	var values []byte
	switch kind := v.Type.Kind; {
	case kind == rel.Char || v.FreeScale():
		text := NewVector(rel.Text.Type(), v.Len)
		for i := range v.Len {
			if text.Data = scalar.Append(text.Data, v.Value(i)); len(text.Data) > math.MaxInt32 {
				return nil, errTooLarge
			}
			text.Offsets = append(text.Offsets, int32(len(text.Data)))
		}
		return makeArray(v, arrow.GetBytes(text.Offsets), text.Data), nil
	case v.Storage() == InData:
		return makeArray(v, arrow.GetBytes(v.Offsets), v.Data), nil
	case kind == rel.Bool:
		values = make([]byte, (v.Len+7)/8)
		for i, n := range v.Ints {
			values[i/8] |= byte(n&1) << (i % 8)
		}
	case kind == rel.Int16:
		values = arrow.GetBytes(convert[int16](v.Ints))
	case kind == rel.Int32 || kind == rel.Date:
		values = arrow.GetBytes(convert[int32](v.Ints))
	case kind == rel.Float32:
		values = arrow.GetBytes(convert[float32](v.Floats))
	case kind == rel.Float64:
		values = arrow.GetBytes(v.Floats)
	case kind == rel.Decimal:
		wide := *v
		wide.widen()
		values = arrow.GetBytes(wide.Wide)
	case kind == rel.Interval:
		spans := make([]arrow.MonthDayNanoInterval, v.Len)
		for i, s := range v.Spans {
			spans[i] = arrow.MonthDayNanoInterval{Months: s.Months, Days: s.Days, Nanoseconds: s.Micros * 1000}
			if spans[i].Nanoseconds/1000 != s.Micros && !v.Null(i) {
				return nil, fmt.Errorf("the interval %s is too long for Arrow", scalar.Append(nil, v.Value(i)))
			}
		}
		values = arrow.GetBytes(spans)
	default:
		values = arrow.GetBytes(v.Ints)
	}
	return makeArray(v, values), nil
}

func makeArray(v *Vector, contents ...[]byte) arrow.Array {
	buffers, nulls := []*memory.Buffer{nil}, 0
	if v.Valid != nil {
		buffers[0], nulls = memory.NewBufferBytes(v.Valid), v.Len-bitutil.CountSetBits(v.Valid, 0, v.Len)
	}
	for _, content := range contents {
		buffers = append(buffers, memory.NewBufferBytes(content))
	}
	return array.MakeFromData(array.NewData(ArrowType(v.Type), v.Len, buffers, nil, nulls, 0))
}

type number interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~float32 | ~float64
}

func convert[To, From number](from []From) []To {
	to := make([]To, len(from))
	for i, x := range from {
		to[i] = To(x)
	}
	return to
}

var errTooLarge = errors.New("a column has more than 2 GiB in one batch")
