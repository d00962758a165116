package columns

import (
	"bytes"
	"encoding"
	"math"
	"reflect"
	"strconv"
	"time"
	"unsafe"
)

// A formatFunc appends the value at an address, which holds the type that it
// was made for.
type formatFunc func(dst []byte, from unsafe.Pointer) ([]byte, error)

// Formatter spells one field of rows of type T. It is safe for concurrent use.
type Formatter[T any] struct {
	offset uintptr
	format formatFunc
	value  func(field unsafe.Pointer) unsafe.Pointer // nil for NULL
}

// NewFormatter compiles a formatter for f, which must be a field of T.
func NewFormatter[T any](f Field, style Style) (Formatter[T], error) {
	t, value := f.Type, func(field unsafe.Pointer) unsafe.Pointer { return field }
	switch {
	case t.Kind() == reflect.Pointer:
		t, value = t.Elem(), func(field unsafe.Pointer) unsafe.Pointer { return *(*unsafe.Pointer)(field) }
	case isSQLNull(t):
		valid := t.Field(1).Offset
		t, value = t.Field(0).Type, func(field unsafe.Pointer) unsafe.Pointer {
			if !*(*bool)(unsafe.Add(field, valid)) {
				return nil
			}
			return field
		}
	case isBytes(t):
		value = func(field unsafe.Pointer) unsafe.Pointer {
			if *(*[]byte)(field) == nil {
				return nil
			}
			return field
		}
	}
	format := style.formatter(t)
	if format == nil {
		return Formatter[T]{}, unsupported(f, "encoding.TextMarshaler")
	}
	return Formatter[T]{f.Offset, format, value}, nil
}

// Append appends the field's text to dst, or nothing if it is NULL.
func (f Formatter[T]) Append(dst []byte, row *T) (text []byte, null bool, err error) {
	value := f.value(unsafe.Add(unsafe.Pointer(row), f.offset))
	if value == nil {
		return dst, true, nil
	}
	text, err = f.format(dst, value)
	return text, false, err
}

func (s Style) formatter(t reflect.Type) formatFunc {
	switch {
	case t == timeType:
		return s.appendTime
	case t == durationType:
		return formatAs(func(dst []byte, v time.Duration) []byte { return append(dst, v.String()...) })
	case reflect.PointerTo(t).Implements(marshalerType):
		return func(dst []byte, from unsafe.Pointer) ([]byte, error) {
			text, err := reflect.NewAt(t, from).Interface().(encoding.TextMarshaler).MarshalText()
			return append(dst, text...), err
		}
	case isBytes(t):
		return formatAs(func(dst, v []byte) []byte { return append(dst, v...) })
	}
	switch t.Kind() {
	case reflect.String:
		return formatAs(func(dst []byte, v string) []byte { return append(dst, v...) })
	case reflect.Bool:
		return formatAs(strconv.AppendBool)
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return map[int]formatFunc{8: appendInt[int8], 16: appendInt[int16], 32: appendInt[int32], 64: appendInt[int64]}[t.Bits()]
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64, reflect.Uintptr:
		return map[int]formatFunc{8: appendUint[uint8], 16: appendUint[uint16], 32: appendUint[uint32], 64: appendUint[uint64]}[t.Bits()]
	case reflect.Float32:
		return formatAs(func(dst []byte, v float32) []byte { return s.appendFloat(dst, float64(v), 32) })
	case reflect.Float64:
		return formatAs(func(dst []byte, v float64) []byte { return s.appendFloat(dst, v, 64) })
	case reflect.Complex64, reflect.Complex128:
		return func(dst []byte, from unsafe.Pointer) ([]byte, error) {
			return append(dst, strconv.FormatComplex(reflect.NewAt(t, from).Elem().Complex(), 'g', -1, t.Bits())...), nil
		}
	}
	return nil
}

func formatAs[V any](format func([]byte, V) []byte) formatFunc {
	return func(dst []byte, from unsafe.Pointer) ([]byte, error) { return format(dst, *(*V)(from)), nil }
}

func appendInt[V int8 | int16 | int32 | int64](dst []byte, from unsafe.Pointer) ([]byte, error) {
	return strconv.AppendInt(dst, int64(*(*V)(from)), 10), nil
}

func appendUint[V uint8 | uint16 | uint32 | uint64](dst []byte, from unsafe.Pointer) ([]byte, error) {
	return strconv.AppendUint(dst, uint64(*(*V)(from)), 10), nil
}

// appendFloat writes the fewest digits that read back the same, and an exponent
// only where the number would be long without one.
func (s Style) appendFloat(dst []byte, v float64, bits int) []byte {
	if math.IsInf(v, 1) {
		return append(dst, "Infinity"...)
	} else if math.IsInf(v, -1) {
		return append(dst, "-Infinity"...)
	}
	start, format := len(dst), byte('f')
	if size := math.Abs(v); size != 0 && (size < 1e-6 || size >= 1e21) {
		format = 'e'
	}
	dst = strconv.AppendFloat(dst, v, format, -1, bits)
	if s.Decimal == ',' {
		if point := bytes.IndexByte(dst[start:], '.'); point >= 0 {
			dst[start+point] = ','
		}
	}
	return dst
}
