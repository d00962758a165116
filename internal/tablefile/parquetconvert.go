package tablefile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/columns"
	"github.com/gamelan-dataflow/gamelan/internal/parquetfile"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// converter turns what a file stores for a column into the table's values.
type converter struct {
	column
	leaf *parquetfile.Node
	own  rel.Type // the file's
}

// rejecter is told of a row whose value does not fit.
type rejecter func(row int, err error)

func newConverter(leaf *parquetfile.Node, c column) (*converter, error) {
	own, err := typeOf(leaf)
	if both, ok := widest(own, c.Type); err == nil && !c.Given && (!ok || both != c.Type) {
		err = fmt.Errorf("column %q is %v here, and %v in other files; give it a type for all with table.WithTypes", c.Name, own, c.Type)
	}
	return &converter{c, leaf, own}, err
}

// convert may change the vector, and return it.
func (c *converter) convert(v *batch.Vector, reject rejecter) *batch.Vector {
	if c.own.Kind == rel.Unknown {
		return batch.Repeat(rel.Null(c.Type), v.Len)
	}
	v.Type = c.own
	from, to := c.own.Kind, c.Type.Kind
	if from == rel.Bytes && to.Textual() || from == rel.Text && to == rel.Bytes && c.leaf.Type.Kind == parquetfile.Text {
		// Some writers do not mark text as such.
		if from = rel.Text; to == rel.Bytes {
			from = rel.Bytes
		}
		v.Type = from.Type()
	}
	v = c.interpret(v, reject)
	if v.Type == c.Type || from < to && (from.Integer() && to.Integer() || from.Float() && to.Float()) {
		v.Type = c.Type
		return v
	}
	given := c.column
	given.Given = true
	p, out := newParser(given, columns.Style{}), batch.NewVector(c.Type, v.Len)
	var text []byte
	for row := range v.Len {
		if !v.Null(row) {
			text = scalar.Append(text[:0], v.Value(row))
			if err := p.add(out, string(text)); err != nil {
				reject(row, p.explain(string(text), err))
			}
		}
		if out.Len == row {
			out.AddNull()
		}
	}
	return out
}

// interpret turns what is stored into values of v.Type.
func (c *converter) interpret(v *batch.Vector, reject rejecter) *batch.Vector {
	switch t := c.leaf.Type; {
	case t.Kind == parquetfile.UUID:
		return remake(v, reject, func(out *batch.Vector, row int) error {
			b := v.Bytes(row)
			out.AddText(fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]))
			return nil
		})
	case v.Type.Kind == rel.Text && !ascii(v.Data):
		for row := range v.Len {
			if !utf8.Valid(v.Bytes(row)) {
				reject(row, errors.New("the text is not UTF-8 (give the column the type bytea with table.WithTypes)"))
			}
		}
	case t.Kind == parquetfile.Uint && t.Bits == 64 && slices.Min(v.Ints) < 0:
		return remake(v, reject, func(out *batch.Vector, row int) error {
			out.AddDecimal(decimal128.FromU64(uint64(v.Ints[row])), 0)
			return nil
		})
	case t.Kind == parquetfile.Decimal && v.Ints == nil:
		return remake(v, reject, func(out *batch.Vector, row int) error {
			units, ok := parquetfile.BigEndian(v.Bytes(row))
			if !ok || !units.FitsInPrecision(rel.MaxPrecision) {
				return fmt.Errorf("the value has over %d digits", rel.MaxPrecision)
			}
			out.AddDecimal(units, v.Type.Scale)
			return nil
		})
	case t.Kind == parquetfile.Date && !within(v.Ints, scalar.MinDate, scalar.MaxDate):
		return remake(v, reject, func(out *batch.Vector, row int) error {
			if !within(v.Ints[row:row+1], scalar.MinDate, scalar.MaxDate) {
				return scalar.ErrDateRange
			}
			out.AddInt(v.Ints[row])
			return nil
		})
	case t.Kind == parquetfile.Timestamp && (t.Unit != time.Microsecond || !within(v.Ints, scalar.MinTimestamp, scalar.MaxTimestamp)):
		return remake(v, reject, func(out *batch.Vector, row int) error {
			micros, err := c.timestamp(v, row)
			if err == nil {
				out.AddInt(micros)
			}
			return err
		})
	case v.Type.Kind == rel.Interval:
		return remake(v, reject, func(out *batch.Vector, row int) error {
			span, err := c.span(v, row)
			if err == nil {
				out.Add(rel.Value{Type: v.Type, Span: span})
			}
			return err
		})
	}
	return v
}

// remake returns a vector of what add adds for each row that is not NULL.
func remake(v *batch.Vector, reject rejecter, add func(out *batch.Vector, row int) error) *batch.Vector {
	out := batch.NewVector(v.Type, v.Len)
	for row := range v.Len {
		if v.Null(row) {
			out.AddNull()
		} else if err := add(out, row); err != nil {
			reject(row, err)
			out.Add(rel.Value{Type: v.Type})
		}
	}
	return out
}

func ascii(b []byte) bool {
	le, all := binary.LittleEndian, uint64(0)
	for ; len(b) >= 32; b = b[32:] {
		all |= le.Uint64(b) | le.Uint64(b[8:]) | le.Uint64(b[16:]) | le.Uint64(b[24:])
	}
	for _, c := range b {
		all |= uint64(c)
	}
	return all&0x8080808080808080 == 0
}

func within(values []int64, low, high int64) bool {
	for _, n := range values {
		if uint64(n-low) > uint64(high-low) {
			return false
		}
	}
	return true
}

func (c *converter) timestamp(v *batch.Vector, row int) (int64, error) {
	const julianEpoch = 2440588 // the Julian day of 1970-01-01
	var days, count int64
	if c.leaf.Type.Int96() {
		b := v.Bytes(row)
		days, count = int64(int32(binary.LittleEndian.Uint32(b[8:])))-julianEpoch, int64(binary.LittleEndian.Uint64(b))
	} else {
		count = v.Ints[row]
	}
	micros, err := c.micros(count)
	if err != nil {
		return 0, err
	}
	return scalar.JoinDay(days, micros)
}

// micros converts a count of the column's units.
func (c *converter) micros(count int64) (int64, error) {
	switch c.leaf.Type.Unit {
	case time.Microsecond:
		return count, nil
	case time.Millisecond:
		if count > math.MaxInt64/1000 || count < math.MinInt64/1000 {
			return 0, scalar.ErrTimestampRange
		}
		return count * 1000, nil
	}
	micros, rest := count/1000, count%1000
	if rest != 0 && !c.Given {
		return 0, fmt.Errorf("the value has nanoseconds, and tables keep microseconds (to round it, give the column the type %v with table.WithTypes)", c.own)
	}
	return micros + int64(math.RoundToEven(float64(micros&1)+float64(rest)/1000)) - micros&1, nil
}

func (c *converter) span(v *batch.Vector, row int) (rel.Span, error) {
	if c.leaf.Type.Kind == parquetfile.TimeOfDay {
		micros, err := c.micros(v.Ints[row])
		return rel.Span{Micros: micros}, err
	}
	le, b := binary.LittleEndian, v.Bytes(row)
	span := rel.Span{Months: int32(le.Uint32(b)), Days: int32(le.Uint32(b[4:])), Micros: 1000 * int64(le.Uint32(b[8:]))}
	if span.Months < 0 || span.Days < 0 {
		return span, scalar.ErrIntervalRange
	}
	return span, nil
}

// bounds says what a footer tells of the column's values.
func (c *converter) bounds(chunk parquetfile.Chunk) bounds {
	b := bounds{nulls: chunk.MayHaveNull, other: chunk.MayHaveValue}
	// Another type may be in another order, and a UUID's bound may be cut short.
	both, ok := widest(c.own, c.Type)
	if kind := c.leaf.Type.Kind; !ok || both != c.Type || kind == parquetfile.UUID || c.leaf.Type.Interval {
		return b
	}
	bound := func(v *batch.Vector) *rel.Value {
		if v == nil {
			return nil
		}
		fits := true
		if value := c.convert(v, func(int, error) { fits = false }).Value(0); fits && !value.Null {
			return &value
		}
		return nil
	}
	// Footers leave out NaN, which is the greatest float.
	if b.low, b.high = bound(chunk.Min), bound(chunk.Max); c.own.Kind.Float() {
		b.high = nil
	}
	return b
}
