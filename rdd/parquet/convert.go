package parquet

import (
	"encoding"
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/columns"
	"github.com/gamelan-dataflow/gamelan/internal/parquetfile"
)

// converter returns a filler that stores a cursor's value exactly or rejects
// the row, or nil if s can never hold what the column has.
func (a *assembler) converter(s *shape, c *parquetfile.Cursor) filler {
	from, zero := c.Leaf.Type, reflect.Zero(s.typ)
	switch {
	case from.Kind == parquetfile.Null:
		return func(address) { c.Disagree(); c.Take() }
	case s.form != single:
		return nil
	case from.Kind == parquetfile.Text && s.typ != timeType && s.typ.Kind() != reflect.String && reflect.PointerTo(s.typ).Implements(unmarshalerType):
		return a.unmarshaler(s, c)
	case s.typ == timeType && (from.Kind == parquetfile.Date || from.Kind == parquetfile.Timestamp):
		return func(to address) { *(*time.Time)(to) = c.Time(); c.Take() }
	case s.typ == durationType && from.Kind == parquetfile.TimeOfDay:
		return a.timeOfDay(c)
	case s.typ == decimalType && isNumber(from) && from.Precision <= parquetfile.MaxPrecision:
		return a.decimal(c)
	case s.typ.Kind() == reflect.Bool && from.Kind == parquetfile.Bool:
		return func(to address) { *(*bool)(to) = c.Int() != 0; c.Take() }
	case (zero.CanInt() || zero.CanUint()) && isNumber(from) && from.Scale == s.column.Scale:
		return a.integer(s, c)
	case zero.CanFloat() && (from.Kind == parquetfile.Float || from.Kind == parquetfile.Int || from.Kind == parquetfile.Uint):
		return a.float(s, c)
	case s.typ.Kind() == reflect.String:
		return a.text(c)
	case from.Kind != parquetfile.Bytes && from.Kind != parquetfile.Text && from.Kind != parquetfile.UUID:
		return nil
	case s.typ.Kind() == reflect.Slice:
		return func(to address) {
			b := a.bytes(c)
			*(*[]byte)(to) = append(make([]byte, 0, len(b)), b...)
			c.Take()
		}
	case s.typ.Kind() == reflect.Array && (from.Length == 0 || from.Length == s.typ.Len()):
		return a.array(s, c)
	}
	return nil
}

func isNumber(t parquetfile.Type) bool {
	return t.Kind == parquetfile.Int || t.Kind == parquetfile.Uint || t.Kind == parquetfile.Decimal
}

// suitableType names the Go type to read a node into.
func suitableType(n *parquetfile.Node) string {
	switch t := n.Type; {
	case n.Form == parquetfile.List:
		return "a slice"
	case n.Form == parquetfile.Map:
		return "a map"
	case n.Form == parquetfile.Struct:
		return "a struct"
	case t.Kind == parquetfile.Bytes:
		return "[]byte or string"
	case t.Kind == parquetfile.UUID:
		return "[16]byte or string"
	case t.Kind == parquetfile.Date, t.Kind == parquetfile.Timestamp:
		return "time.Time"
	case t.Kind == parquetfile.TimeOfDay:
		return "time.Duration"
	case t.Precision > parquetfile.MaxPrecision:
		return "string"
	case t.Kind == parquetfile.Decimal:
		return fmt.Sprintf("parquet.Decimal, string, or int64 with %v in its tag", t)
	case t.Kind == parquetfile.Float:
		return fmt.Sprint("float", max(t.Bits, 32))
	}
	return n.Type.String()
}

// misfit rejects the row because the cursor's number does not fit in s.
func (a *assembler) misfit(s *shape, c *parquetfile.Cursor) {
	var number string
	switch t := c.Leaf.Type; t.Kind {
	case parquetfile.Float:
		number = fmt.Sprint(c.Float())
	case parquetfile.Uint:
		number = fmt.Sprint(uint64(c.Int()))
	default:
		number = spellDecimal(c.Big(), t.Scale)
	}
	a.reject(c.Leaf, fmt.Errorf("%s does not fit exactly in the field %s, of type %v (use %s)", number, s.name, s.typ, suitableType(c.Leaf)))
}

func (a *assembler) integer(s *shape, c *parquetfile.Cursor) filler {
	byBits := map[int]converterOf{8: integerOf[int8], 16: integerOf[int16], 32: integerOf[int32], 64: integerOf[int64]}
	if s.column.Kind == parquetfile.Uint {
		byBits = map[int]converterOf{8: integerOf[uint8], 16: integerOf[uint16], 32: integerOf[uint32], 64: integerOf[uint64]}
	}
	return byBits[s.typ.Bits()](a, s, c)
}

type converterOf func(*assembler, *shape, *parquetfile.Cursor) filler

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

func integerOf[V integer](a *assembler, s *shape, c *parquetfile.Cursor) filler {
	if c.Leaf.Type.Kind == parquetfile.Int {
		return func(to address) {
			n := c.Int()
			v := V(n)
			if *(*V)(to) = v; int64(v) != n || (v < 0) != (n < 0) {
				a.misfit(s, c)
			}
			c.Take()
		}
	}
	return func(to address) {
		n, ok := c.Whole()
		v, sign := V(n.LowBits()), int64(0)
		if v < 0 {
			sign = -1
		}
		if *(*V)(to) = v; !ok || uint64(v) != n.LowBits() || n.HighBits() != sign {
			a.misfit(s, c)
		}
		c.Take()
	}
}

func (a *assembler) float(s *shape, c *parquetfile.Cursor) filler {
	if s.typ.Kind() == reflect.Float32 {
		return floatOf[float32](a, s, c, 24)
	}
	return floatOf[float64](a, s, c, 53)
}

// floatOf converts to V, whose significand has the given number of bits.
func floatOf[V float32 | float64](a *assembler, s *shape, c *parquetfile.Cursor, significand int) filler {
	if c.Leaf.Type.Kind == parquetfile.Float {
		return func(to address) {
			f := c.Float()
			if *(*V)(to) = V(f); float64(V(f)) != f && !math.IsNaN(f) {
				a.misfit(s, c)
			}
			c.Take()
		}
	}
	return func(to address) {
		size, sign := uint64(c.Int()), V(1)
		if c.Int() < 0 && c.Leaf.Type.Kind == parquetfile.Int {
			size, sign = -size, -1
		}
		if *(*V)(to) = sign * V(size); bits.Len64(size)-bits.TrailingZeros64(size) > significand {
			a.misfit(s, c)
		}
		c.Take()
	}
}

func (a *assembler) decimal(c *parquetfile.Cursor) filler {
	scale, most := c.Leaf.Type.Scale, tenTo(parquetfile.MaxPrecision)
	return func(to address) {
		digits, ok := c.Whole()
		if *(*Decimal)(to) = decimalOf(digits, scale); !ok || !digits.Less(most) || !most.Negate().Less(digits) {
			a.reject(c.Leaf, fmt.Errorf("the value has over %d digits (use string)", parquetfile.MaxPrecision))
		}
		c.Take()
	}
}

func (a *assembler) timeOfDay(c *parquetfile.Cursor) filler {
	unit := c.Leaf.Type.Unit
	return func(to address) {
		n := time.Duration(c.Int())
		if *(*time.Duration)(to) = n * unit; n < 0 || n > parquetfile.Day/unit {
			a.reject(c.Leaf, fmt.Errorf("%d times %v is not a time of day", c.Int(), unit))
		}
		c.Take()
	}
}

// bytes returns the cursor's bytes, and counts them against the row's room.
func (a *assembler) bytes(c *parquetfile.Cursor) []byte {
	b := c.Bytes()
	a.room -= len(b)
	return b
}

func (a *assembler) text(c *parquetfile.Cursor) filler {
	switch t := c.Leaf.Type; t.Kind {
	case parquetfile.Text, parquetfile.Bytes:
		var texts textSlab
		return func(to address) { *(*string)(to) = texts.copyOf(a.bytes(c)); c.Take() }
	case parquetfile.UUID:
		return func(to address) { *(*string)(to) = spellUUID(c.Bytes()); c.Take() }
	case parquetfile.Decimal:
		return func(to address) { *(*string)(to) = spellDecimal(c.Big(), t.Scale); c.Take() }
	}
	return nil
}

func spellUUID(b []byte) string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func (a *assembler) array(s *shape, c *parquetfile.Cursor) filler {
	length := s.typ.Len()
	return func(to address) {
		if copy(bytesAt(to, length), c.Bytes()); len(c.Bytes()) != length {
			a.reject(c.Leaf, fmt.Errorf("%d bytes do not fill the field %s, of type %v (use []byte)", len(c.Bytes()), s.name, s.typ))
		}
		c.Take()
	}
}

func (a *assembler) unmarshaler(s *shape, c *parquetfile.Cursor) filler {
	return func(to address) {
		if err := reflect.NewAt(s.typ, to).Interface().(encoding.TextUnmarshaler).UnmarshalText(a.bytes(c)); err != nil {
			a.reject(c.Leaf, fmt.Errorf("%s is not a valid %v: %.200s", columns.Quote(string(c.Bytes())), s.typ, err.Error()))
		}
		c.Take()
	}
}
