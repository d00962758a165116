package batch

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// Only the maker of a vector adds to it, and only until it hands it on.

// Add adds a value of the vector's type.
func (v *Vector) Add(value rel.Value) {
	switch storage := v.Storage(); {
	case v.Type.Kind == rel.Decimal:
		v.AddDecimal(value.Units, value.Scale)
	case storage == InFloats:
		v.AddFloat(value.Float)
	case storage == InData:
		v.AddText(value.Text)
	case storage == InSpans:
		v.Spans = append(v.Spans, value.Span)
		v.grow(1)
	default:
		v.AddInt(value.Int)
	}
	if value.Null {
		v.SetNull(v.Len - 1)
	}
}

// AddNull adds a NULL.
func (v *Vector) AddNull() { v.Add(rel.Null(v.Type)) }

// AddInt adds a boolean, an integer, a date or a timestamp.
func (v *Vector) AddInt(n int64) {
	v.Ints = append(v.Ints, n)
	v.grow(1)
}

// AddFloat adds a float.
func (v *Vector) AddFloat(f float64) {
	v.Floats = append(v.Floats, f)
	v.grow(1)
}

// AddText adds to a vector that is [InData].
func (v *Vector) AddText(s string) {
	v.checkRoom(len(s))
	v.Data = append(v.Data, s...)
	v.Offsets = append(v.Offsets, int32(len(v.Data)))
	v.grow(1)
}

// AddDecimal adds a decimal whose scale is the type's, unless that is free.
func (v *Vector) AddDecimal(units rel.Int128, scale int8) {
	if low := int64(units.LowBits()); v.Wide == nil && units.HighBits() == low>>63 {
		v.Ints = append(v.Ints, low)
	} else {
		v.widen()
		v.Wide = append(v.Wide, units)
	}
	if v.FreeScale() {
		v.Scales = append(v.Scales, scale)
	}
	v.grow(1)
}

// SetNull makes value i NULL.
func (v *Vector) SetNull(i int) {
	if v.Valid == nil {
		v.Valid = slices.Repeat([]byte{0xff}, (v.Len+7)/8)
	}
	bitutil.ClearBit(v.Valid, i)
}

// AddRows adds the listed values of a vector of the same type. A negative row
// gives a NULL.
func (v *Vector) AddRows(from *Vector, rows []int32) {
	if len(rows) == 0 {
		return
	}
	from = v.match(from)
	var gaps bool
	switch v.Storage() {
	case InInts:
		v.Ints, gaps = gather(v.Ints, from.Ints, rows)
	case InFloats:
		v.Floats, gaps = gather(v.Floats, from.Floats, rows)
	case InWide:
		v.Wide, gaps = gather(v.Wide, from.Wide, rows)
	case InSpans:
		v.Spans, gaps = gather(v.Spans, from.Spans, rows)
	case InData:
		gaps = v.gatherData(from, rows)
	}
	if v.FreeScale() {
		v.Scales, _ = gather(v.Scales, from.Scales, rows)
	}
	first := v.Len
	v.grow(len(rows))
	if from.Valid != nil || gaps {
		for i, row := range rows {
			if row < 0 || from.Null(int(row)) {
				v.SetNull(first + i)
			}
		}
	}
}

// AddAll adds the values of a vector of the same type.
func (v *Vector) AddAll(from *Vector) {
	from = v.match(from)
	v.Ints, v.Floats = append(v.Ints, from.Ints...), append(v.Floats, from.Floats...)
	v.Wide, v.Scales = append(v.Wide, from.Wide...), append(v.Scales, from.Scales...)
	v.Spans = append(v.Spans, from.Spans...)
	if v.Storage() == InData {
		v.checkRoom(int(from.Offsets[from.Len] - from.Offsets[0]))
		shift := int32(len(v.Data)) - from.Offsets[0]
		v.Data = append(v.Data, from.Data[from.Offsets[0]:from.Offsets[from.Len]]...)
		for _, end := range from.Offsets[1 : from.Len+1] {
			v.Offsets = append(v.Offsets, end+shift)
		}
	}
	first := v.Len
	v.grow(from.Len)
	for i := 0; from.Valid != nil && i < from.Len; i++ {
		if from.Null(i) {
			v.SetNull(first + i)
		}
	}
}

// roomFor is [slices.Grow], but doubles. Growing by a quarter, a long vector would
// be copied five times over.
func roomFor[T any](s []T, n int) []T {
	if cap(s)-len(s) >= n {
		return s
	}
	return append(make([]T, 0, len(s)+max(n, len(s))), s...)
}

// gather also reports whether any row is missing.
func gather[T any](to, from []T, rows []int32) (_ []T, gaps bool) {
	to = roomFor(to, len(rows))
	added := to[len(to):][:len(rows)]
	for i, row := range rows {
		if uint(row) < uint(len(from)) {
			added[i] = from[row]
		} else {
			gaps = true
		}
	}
	return to[:len(to)+len(rows)], gaps
}

func (v *Vector) gatherData(from *Vector, rows []int32) (gaps bool) {
	offsets, starts, end := roomFor(v.Offsets, len(rows)), from.Offsets, len(v.Data)
	ends := offsets[len(offsets):][:len(rows)]
	for i, row := range rows {
		if row >= 0 {
			end += int(starts[row+1] - starts[row])
		}
		ends[i] = int32(end)
	}
	v.checkRoom(end - len(v.Data))
	// A short value moves as one block, whose excess the next overwrites.
	const block = 16
	at, source := len(v.Data), from.Data
	data := roomFor(v.Data, end-at+block)[:end+block]
	for i, row := range rows {
		if row < 0 {
			gaps = true
			continue
		}
		if start, size := int(starts[row]), int(ends[i])-at; size <= block && start+block <= len(source) {
			moved := [block]byte(source[start:])
			*(*[block]byte)(data[at:]) = moved
		} else {
			copy(data[at:], source[start:start+size])
		}
		at = int(ends[i])
	}
	v.Data, v.Offsets = data[:end], offsets[:len(offsets)+len(rows)]
	return gaps
}

// checkRoom panics rather than let offsets wrap around. Operators end a batch
// long before, at [Bytes].
func (v *Vector) checkRoom(bytes int) {
	if len(v.Data)+bytes > math.MaxInt32 {
		panic(errTooLarge)
	}
}

// grow counts values that have been appended, as not NULL. The bits past the
// last value are kept set for it.
func (v *Vector) grow(n int) {
	v.Len += n
	for v.Valid != nil && 8*len(v.Valid) < v.Len {
		v.Valid = append(v.Valid, 0xff)
	}
}

// match returns from with the same storage as v, widening either if it must.
func (v *Vector) match(from *Vector) *Vector {
	if from.Wide != nil {
		v.widen()
	} else if v.Wide != nil {
		wide := *from
		wide.widen()
		return &wide
	}
	return from
}

func (v *Vector) widen() {
	if v.Wide != nil {
		return
	}
	v.Wide = make([]rel.Int128, v.Len, cap(v.Ints))
	for i, n := range v.Ints {
		v.Wide[i] = decimal128.FromI64(n)
	}
	v.Ints = nil
}
