package tablerow

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/columns"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/rdd/parquet"
)

// access moves the values of one Go type to and from vectors.
type access struct {
	typ   rel.Type
	whole bool // the Go type is an integer

	add     func(v *batch.Vector, from unsafe.Pointer) error
	set     func(to unsafe.Pointer, v *batch.Vector, i int) error // value i is not NULL
	setNull func(to unsafe.Pointer)                               // nil if the type cannot hold NULL
	fresh   func() unsafe.Pointer                                 // makes a zero value
	zero    func(to unsafe.Pointer)
}

// typed returns the access to V, and to every type that is laid out as V is.
func typed[V any](t rel.Type, add func(*batch.Vector, V) error, get func(*batch.Vector, int) (V, error)) access {
	return access{
		typ: t,
		add: func(v *batch.Vector, from unsafe.Pointer) error { return add(v, *(*V)(from)) },
		set: func(to unsafe.Pointer, v *batch.Vector, i int) (err error) {
			*(*V)(to), err = get(v, i)
			return err
		},
		fresh: func() unsafe.Pointer { return unsafe.Pointer(new(V)) },
		zero: func(to unsafe.Pointer) {
			var zero V
			*(*V)(to) = zero
		},
	}
}

var byKind = map[reflect.Kind]access{
	reflect.Bool:    typed(rel.Bool.Type(), addBool, func(v *batch.Vector, i int) (bool, error) { return v.Ints[i] != 0, nil }),
	reflect.String:  typed(rel.Text.Type(), addString, func(v *batch.Vector, i int) (string, error) { return v.Text(i), nil }),
	reflect.Int8:    integer[int8](rel.Int16),
	reflect.Int16:   integer[int16](rel.Int16),
	reflect.Int32:   integer[int32](rel.Int32),
	reflect.Int64:   integer[int64](rel.Int64),
	reflect.Int:     integer[int](rel.Int64),
	reflect.Uint8:   integer[uint8](rel.Int16),
	reflect.Uint16:  integer[uint16](rel.Int32),
	reflect.Uint32:  integer[uint32](rel.Int64),
	reflect.Uint64:  unsigned[uint64](),
	reflect.Uint:    unsigned[uint](),
	reflect.Float32: float[float32](rel.Float32),
	reflect.Float64: float[float64](rel.Float64),
}

var byType = map[reflect.Type]access{
	reflect.TypeFor[time.Time]():       typed(rel.TimestampTZ.Type(), addTime, getTime),
	reflect.TypeFor[time.Duration]():   typed(rel.Interval.Type(), addDuration, getDuration),
	reflect.TypeFor[parquet.Decimal](): typed(rel.Decimal.Type(), addDecimal, getDecimal),
}

func accessOf(t reflect.Type) (access, error) {
	switch {
	case t.Kind() == reflect.Pointer:
		inner, err := plainAccess(t.Elem())
		return pointerTo(inner), err
	case t.Kind() == reflect.Struct && (columns.Field{Type: t}).Nullable():
		inner, err := plainAccess(t.Field(0).Type)
		return withValid(inner, t.Field(1).Offset), err
	}
	return plainAccess(t)
}

func plainAccess(t reflect.Type) (access, error) {
	if a, ok := byType[t]; ok {
		return a, nil
	} else if a, ok := byKind[t.Kind()]; ok {
		return a, nil
	} else if t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 {
		a := typed(rel.Bytes.Type(), addBytes, getBytes)
		a.setNull = a.zero
		return a, nil
	}
	return access{}, fmt.Errorf("no column holds a %v", t)
}

func pointerTo(inner access) access {
	a := inner
	a.add = func(v *batch.Vector, from unsafe.Pointer) error {
		if p := *(*unsafe.Pointer)(from); p != nil {
			return inner.add(v, p)
		}
		v.AddNull()
		return nil
	}
	a.set = func(to unsafe.Pointer, v *batch.Vector, i int) error {
		p := inner.fresh()
		*(*unsafe.Pointer)(to) = p
		return inner.set(p, v, i)
	}
	a.setNull = func(to unsafe.Pointer) { *(*unsafe.Pointer)(to) = nil }
	return a
}

// withValid is the access to a type such as sql.NullInt64, which starts with
// its value and has a bool at an offset.
func withValid(inner access, valid uintptr) access {
	a := inner
	a.add = func(v *batch.Vector, from unsafe.Pointer) error {
		if *(*bool)(unsafe.Add(from, valid)) {
			return inner.add(v, from)
		}
		v.AddNull()
		return nil
	}
	a.set = func(to unsafe.Pointer, v *batch.Vector, i int) error {
		*(*bool)(unsafe.Add(to, valid)) = true
		return inner.set(to, v, i)
	}
	a.setNull = func(to unsafe.Pointer) {
		inner.zero(to)
		*(*bool)(unsafe.Add(to, valid)) = false
	}
	return a
}

func addBool(v *batch.Vector, b bool) error {
	v.AddInt(rel.BoolValue(b).Int)
	return nil
}

// maxValue keeps a vector's offsets within 32 bits.
const maxValue = 1 << 29

var errTooLong = errors.New("a value is longer than the limit of 512 MiB")

func addString(v *batch.Vector, s string) error {
	if len(s) > maxValue {
		return errTooLong
	} else if !utf8.ValidString(s) || strings.IndexByte(s, 0) >= 0 {
		return fmt.Errorf("%s is not text, which is UTF-8 without a zero byte; use []byte", columns.Quote(s))
	}
	v.AddText(s)
	return nil
}

func addBytes(v *batch.Vector, b []byte) error {
	switch {
	case len(b) > maxValue:
		return errTooLong
	case b == nil:
		v.AddNull()
	default:
		v.AddText(unsafe.String(unsafe.SliceData(b), len(b))) // AddText copies it
	}
	return nil
}

// getBytes copies, since its caller may change the bytes. Only NULL is nil.
func getBytes(v *batch.Vector, i int) ([]byte, error) { return append([]byte{}, v.Bytes(i)...), nil }
