package parquetfile

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
)

// Int128 is a decimal's digits as a whole number.
type Int128 = decimal128.Num

// values holds a batch of a column's values, widened to one of three forms,
// and points at one of them. The accessor to call follows from the type's Kind.
type values struct {
	typ    Type
	value  int
	ints   []int64
	floats []float64
	bytes  []parquet.ByteArray
}

// Int returns a Bool as 0 or 1, an Int, the bits of a Uint, or the Units of a TimeOfDay.
func (v *values) Int() int64 { return v.ints[v.value] }

// Float returns a Float.
func (v *values) Float() float64 { return v.floats[v.value] }

// Bytes returns Bytes, Text or a UUID, valid until the cursor moves.
func (v *values) Bytes() []byte { return v.bytes[v.value] }

const (
	secondsPerDay = 24 * 60 * 60
	julianEpoch   = 2440588 // the Julian day of 1970-01-01
)

// Time returns a Date or a Timestamp, in UTC.
func (v *values) Time() time.Time {
	if v.typ.stored == parquet.Types.Int96 {
		b := v.Bytes()
		day := int64(int32(binary.LittleEndian.Uint32(b[8:])))
		return time.Unix((day-julianEpoch)*secondsPerDay, int64(binary.LittleEndian.Uint64(b))).UTC()
	}
	switch n := v.Int(); v.typ.Unit {
	case Day:
		return time.Unix(n*secondsPerDay, 0).UTC()
	case time.Millisecond:
		return time.UnixMilli(n).UTC()
	case time.Microsecond:
		return time.UnixMicro(n).UTC()
	default:
		return time.Unix(0, n).UTC()
	}
}

// Whole returns what is stored for any kind that is a count of something: all
// but Float, Bytes, Text and UUID. It reports false if that needs over 128 bits.
func (v *values) Whole() (Int128, bool) {
	switch {
	case v.typ.Kind == Uint:
		return decimal128.FromU64(uint64(v.Int())), true
	case !v.typ.binary():
		return decimal128.FromI64(v.Int()), true
	case v.typ.Kind == Timestamp:
		t := v.Time()
		return decimal128.FromI64(t.Unix()).Mul(decimal128.FromI64(1e9)).Add(decimal128.FromI64(int64(t.Nanosecond()))), true
	}
	return BigEndian(v.Bytes())
}

// BigEndian reads the bytes of a Decimal. It reports false if they need over 128 bits.
func BigEndian(b []byte) (Int128, bool) {
	var hi int64
	if len(b) > 0 {
		hi = int64(int8(b[0])) >> 7
	}
	sign, lo := hi, uint64(hi)
	for _, digit := range b {
		if hi>>55 != sign {
			return Int128{}, false
		}
		hi, lo = hi<<8|int64(lo>>56), lo<<8|uint64(digit)
	}
	return decimal128.New(hi, lo), true
}

// Big returns the digits of a Decimal of any precision.
func (v *values) Big() *big.Int {
	if !v.typ.binary() {
		return big.NewInt(v.Int())
	}
	b := v.Bytes()
	n := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	return n
}

// decoder returns a function that fills def, rep and v from r. It stops at the
// end of a page, since bytes point into that.
func (v *values) decoder(r file.ColumnChunkReader, def, rep []int16) func(int64) (int64, int, error) {
	n := len(def)
	switch {
	case v.typ.Kind == Float:
		v.floats = make([]float64, n)
	case v.typ.binary():
		v.bytes = make([]parquet.ByteArray, n)
	default:
		v.ints = make([]int64, n)
	}
	switch r := r.(type) {
	case *file.Int64ColumnChunkReader:
		if v.typ.stored == parquet.Types.Int32 {
			return decodeInto(r, v.ints, def, rep, func(from []int64) { widen32(v, from) })
		}
		return decodeInto(r, v.ints, def, rep, nil)
	case *file.Float64ColumnChunkReader:
		return decodeInto(r, v.floats, def, rep, nil)
	case *file.ByteArrayColumnChunkReader:
		return decodeInto(r, v.bytes, def, rep, nil)
	case *file.BooleanColumnChunkReader:
		return decodeInto(r, make([]bool, n), def, rep, func(from []bool) {
			for i, b := range from {
				if v.ints[i] = 0; b {
					v.ints[i] = 1
				}
			}
		})
	case *file.Int32ColumnChunkReader:
		return decodeInto(r, make([]int32, n), def, rep, func(from []int32) { widen32(v, from) })
	case *file.Float32ColumnChunkReader:
		return decodeInto(r, make([]float32, n), def, rep, func(from []float32) {
			for i, x := range from {
				v.floats[i] = float64(x)
			}
		})
	case *file.Int96ColumnChunkReader:
		return decodeInto(r, make([]parquet.Int96, n), def, rep, func(from []parquet.Int96) {
			for i := range from {
				v.bytes[i] = from[i][:]
			}
		})
	}
	return decodeInto(r.(*file.FixedLenByteArrayColumnChunkReader), make([]parquet.FixedLenByteArray, n), def, rep, func(from []parquet.FixedLenByteArray) {
		for i, b := range from {
			if v.typ.Kind == Float {
				v.floats[i] = halfFloat(binary.LittleEndian.Uint16(b))
			} else {
				v.bytes[i] = parquet.ByteArray(b)
			}
		}
	})
}

type pageDecoder[P any] interface {
	ReadBatchInPage(n int64, values []P, def, rep []int16) (int64, int, error)
	Err() error
}

func decodeInto[P any](r pageDecoder[P], into []P, def, rep []int16, widen func([]P)) func(int64) (int64, int, error) {
	return func(n int64) (entries int64, values int, err error) {
		// A page may be empty, and then reads as the end does. Two in a row are taken for that.
		for range 2 {
			if entries, values, err = r.ReadBatchInPage(n, into, def, rep); entries > 0 || err != nil {
				break
			}
		}
		if err == nil && widen != nil {
			widen(into[:values])
		}
		return entries, values, cmp.Or(err, r.Err())
	}
}

func widen32[P int32 | int64](v *values, from []P) {
	mask := v.typ.mask32()
	for i, x := range from {
		v.ints[i] = int64(int32(x)) & mask
	}
}

// mask32 undoes the extension of an INT32's sign, if the type has none.
func (t *Type) mask32() int64 {
	if t.Kind == Uint {
		return math.MaxUint32
	}
	return -1
}

// halfFloat widens an IEEE 754 number of 16 bits.
func halfFloat(bits uint16) float64 {
	exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff)
	var f float64
	switch {
	case exponent == 0:
		f = math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		f = math.Ldexp(fraction+0x400, exponent-25)
	case fraction == 0:
		f = math.Inf(1)
	default:
		return math.NaN()
	}
	return math.Copysign(f, float64(int16(bits)))
}
