package tablerow

import (
	"fmt"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
	"github.com/gamelan-dataflow/gamelan/rdd/parquet"
)

func float[V float32 | float64](kind rel.Kind) access {
	add := func(v *batch.Vector, f V) error {
		v.AddFloat(float64(f))
		return nil
	}
	return typed(kind.Type(), add, func(v *batch.Vector, i int) (V, error) { return V(v.Floats[i]), nil })
}

type anyInteger interface {
	int8 | int16 | int32 | int64 | int | uint8 | uint16 | uint32 | uint64 | uint
}

func integer[V anyInteger](kind rel.Kind) access {
	a := typed(kind.Type(), func(v *batch.Vector, n V) error {
		v.AddInt(int64(n))
		return nil
	}, getInteger[V])
	a.whole = true
	return a
}

// unsigned is for the integers that a bigint cannot hold.
func unsigned[V uint64 | uint]() access {
	a := typed(rel.DecimalType(20, 0), func(v *batch.Vector, n V) error {
		v.AddDecimal(decimal128.FromU64(uint64(n)), 0)
		return nil
	}, getInteger[V])
	a.whole = true
	return a
}

// getInteger also reads decimals that are whole, such as a sum of bigints.
func getInteger[V anyInteger](v *batch.Vector, i int) (V, error) {
	var high, low int64
	if v.Type.Kind == rel.Decimal {
		units, scale := v.Decimal(i)
		if scale > 0 {
			var fraction rel.Int128
			if units, fraction = units.Div(decimal128.GetScaleMultiplier(int(scale))); fraction.Sign() != 0 {
				return 0, fmt.Errorf("%s is not a whole number; round it, or use a table.Decimal", spell(v, i))
			}
		}
		high, low = units.HighBits(), int64(units.LowBits())
	} else {
		high, low = v.Ints[i]>>63, v.Ints[i]
	}
	n := V(low)
	if int64(n) != low || n < 0 && high != -1 || n >= 0 && high != 0 {
		return 0, fmt.Errorf("%s does not fit in %T", spell(v, i), n)
	}
	return n, nil
}

func spell(v *batch.Vector, i int) []byte { return scalar.Append(nil, v.Value(i)) }

// decimal is laid out as a [parquet.Decimal] is, whose own methods would take a
// big.Int for each row. A test holds the two alike.
type decimal struct {
	hi    int64
	lo    uint64
	scale uint8
}

func addDecimal(v *batch.Vector, value parquet.Decimal) error {
	d := *(*decimal)(unsafe.Pointer(&value))
	v.AddDecimal(decimal128.New(d.hi, d.lo), int8(d.scale))
	return nil
}

func getDecimal(v *batch.Vector, i int) (parquet.Decimal, error) {
	units, scale := v.Decimal(i)
	d := decimal{units.HighBits(), units.LowBits(), uint8(scale)}
	return *(*parquet.Decimal)(unsafe.Pointer(&d)), nil
}
