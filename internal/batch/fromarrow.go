package batch

import (
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// TypeOfArrow returns the type that holds every value of an Arrow type, if
// there is one. Time is kept to the microsecond.
func TypeOfArrow(t arrow.DataType) (rel.Type, bool) {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return TypeOfArrow(t.ValueType)
	case *arrow.Decimal128Type:
		return rel.DecimalType(int(t.Precision), int(t.Scale)), t.Scale >= 0 && t.Scale <= t.Precision && t.Precision <= rel.MaxPrecision
	case *arrow.Uint64Type:
		return rel.DecimalType(20, 0), true
	case *arrow.TimestampType:
		if t.TimeZone != "" {
			return rel.TimestampTZ.Type(), true
		}
		return rel.Timestamp.Type(), true
	}
	kind, ok := arrowKinds[t.ID()]
	return kind.Type(), ok
}

var arrowKinds = map[arrow.Type]rel.Kind{
	arrow.BOOL: rel.Bool, arrow.INT8: rel.Int16, arrow.UINT8: rel.Int16, arrow.INT16: rel.Int16,
	arrow.UINT16: rel.Int32, arrow.INT32: rel.Int32, arrow.UINT32: rel.Int64, arrow.INT64: rel.Int64,
	arrow.FLOAT32: rel.Float32, arrow.FLOAT64: rel.Float64, arrow.DATE32: rel.Date,
	arrow.STRING: rel.Text, arrow.LARGE_STRING: rel.Text, arrow.STRING_VIEW: rel.Text, arrow.NULL: rel.Text,
	arrow.BINARY: rel.Bytes, arrow.LARGE_BINARY: rel.Bytes, arrow.BINARY_VIEW: rel.Bytes, arrow.FIXED_SIZE_BINARY: rel.Bytes,
	arrow.INTERVAL_MONTH_DAY_NANO: rel.Interval,
}

// FromArrow returns an array's values as a vector of type t, which must be its
// [TypeOfArrow] unless it holds strings: those are parsed. The vector may share
// the array's memory, which must therefore be Go's and never be reused.
func FromArrow(a arrow.Array, t rel.Type) (*Vector, error) {
	own, ok := TypeOfArrow(a.DataType())
	if !ok || own != t && own.Kind != rel.Text {
		return nil, fmt.Errorf("cannot read Arrow's %s as %s", a.DataType(), t)
	}
	v := NewVector(own, 0)
	if a.Len() == 0 || a.DataType().ID() == arrow.NULL {
		return Repeat(rel.Null(t), a.Len()), nil
	}
	if v.Len = a.Len(); a.NullN() > 0 {
		v.Valid = slices.Repeat([]byte{0xff}, (v.Len+7)/8)
		bitutil.CopyBitmap(a.NullBitmapBytes(), a.Data().Offset(), v.Len, v.Valid, 0)
	}
	if err := v.read(a); err != nil {
		return nil, err
	}
	if own == t {
		return v, nil
	}
	return v.parse(t)
}

func (v *Vector) parse(t rel.Type) (*Vector, error) {
	parsed := NewVector(t, v.Len)
	for i := range v.Len {
		if v.Null(i) {
			parsed.AddNull()
			continue
		}
		value, err := scalar.Parse(v.Text(i), t)
		if err != nil {
			return nil, err
		}
		parsed.Add(value)
	}
	return parsed, nil
}

// read sets the values of a vector that has the array's type, length and NULLs.
func (v *Vector) read(a arrow.Array) error {
	switch a := a.(type) {
	case *array.Boolean:
		v.Ints = make([]int64, v.Len)
		for i := range v.Ints {
			if a.Value(i) {
				v.Ints[i] = 1
			}
		}
	case *array.Int8:
		v.Ints = convert[int64](a.Values())
	case *array.Uint8:
		v.Ints = convert[int64](a.Values())
	case *array.Int16:
		v.Ints = convert[int64](a.Values())
	case *array.Uint16:
		v.Ints = convert[int64](a.Values())
	case *array.Int32:
		v.Ints = convert[int64](a.Values())
	case *array.Uint32:
		v.Ints = convert[int64](a.Values())
	case *array.Int64:
		v.Ints = a.Values()
	case *array.Uint64:
		v.Ints, v.Wide = nil, make([]rel.Int128, v.Len)
		for i, n := range a.Values() {
			v.Wide[i] = decimal128.FromU64(n)
		}
	case *array.Float32:
		v.Floats = convert[float64](a.Values())
	case *array.Float64:
		v.Floats = a.Values()
	case *array.Decimal128:
		return v.readDecimals(a.Values())
	case *array.Date32:
		v.Ints = convert[int64](a.Values())
		return v.within(scalar.MinDate, scalar.MaxDate, scalar.ErrDateRange)
	case *array.Timestamp:
		return v.readTimestamps(a)
	case *array.MonthDayNanoInterval:
		for _, s := range a.MonthDayNanoIntervalValues() {
			v.Spans = append(v.Spans, rel.Span{Months: s.Months, Days: s.Days, Micros: s.Nanoseconds / 1000})
		}
	case *array.String:
		v.Offsets, v.Data = a.ValueOffsets(), dataOf(a)
	case *array.Binary:
		v.Offsets, v.Data = a.ValueOffsets(), dataOf(a)
	case *array.Dictionary:
		return v.readDictionary(a)
	case interface{ Value(int) string }:
		return copyData(v, a.Value)
	case interface{ Value(int) []byte }:
		return copyData(v, a.Value)
	}
	return nil
}

func dataOf(a arrow.Array) []byte {
	if data := a.Data().Buffers()[2]; data != nil {
		return data.Bytes()
	}
	return nil
}

func copyData[S scalar.Chars](v *Vector, value func(int) S) error {
	for i := range v.Len {
		if !v.Null(i) {
			if len(v.Data)+len(value(i)) > math.MaxInt32 {
				return errTooLarge
			}
			v.Data = append(v.Data, value(i)...)
		}
		v.Offsets = append(v.Offsets, int32(len(v.Data)))
	}
	return nil
}

func (v *Vector) within(least, greatest int64, otherwise error) error {
	for i, n := range v.Ints {
		if (n < least || n > greatest) && !v.Null(i) {
			return otherwise
		}
	}
	return nil
}

// readDecimals narrows the values if it can, since arithmetic is quicker so.
func (v *Vector) readDecimals(units []rel.Int128) error {
	v.Ints = make([]int64, v.Len)
	for i, n := range units {
		if v.Null(i) {
			continue
		}
		if _, err := (scalar.Decimal{Units: n, Scale: v.Type.Scale}).Fit(v.Type); err != nil {
			return err
		}
		if v.Ints[i] = int64(n.LowBits()); n.HighBits() != v.Ints[i]>>63 {
			v.Wide = units
		}
	}
	if v.Wide != nil {
		v.Ints = nil
	}
	return nil
}

func (v *Vector) readTimestamps(a *array.Timestamp) error {
	v.Ints = arrow.GetData[int64](arrow.GetBytes(a.Values()))
	nanos := int64(a.DataType().(*arrow.TimestampType).Unit.Multiplier())
	if nanos == 1 {
		v.Ints = slices.Clone(v.Ints)
		for i, n := range v.Ints {
			v.Ints[i] = n/1000 + n%1000>>63 // toward the past
		}
		return nil
	}
	micros := nanos / 1000
	err := v.within(scalar.MinTimestamp/micros, scalar.MaxTimestamp/micros, scalar.ErrTimestampRange)
	if micros > 1 {
		v.Ints = slices.Clone(v.Ints)
		for i := range v.Ints {
			v.Ints[i] *= micros
		}
	}
	return err
}

func (v *Vector) readDictionary(a *array.Dictionary) error {
	values, err := FromArrow(a.Dictionary(), v.Type)
	if err != nil {
		return err
	}
	rows, size := make([]int32, v.Len), 0
	for i := range rows {
		if rows[i] = -1; v.Null(i) {
			continue
		}
		at := a.GetValueIndex(i)
		if at < 0 || at >= values.Len {
			return fmt.Errorf("index %d is outside an Arrow dictionary of %d values", at, values.Len)
		}
		if rows[i] = int32(at); values.Storage() == InData {
			size += len(values.Bytes(at))
		}
	}
	if size > math.MaxInt32 {
		return errTooLarge
	}
	*v = *values.Take(rows)
	return nil
}
