package database

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// collector is the [dialect.Rows] that makes batches.
type collector struct {
	builder *batch.Builder
	columns []Column
	emit    func(batch.Batch) error

	next  int // the column that the next value is for
	bytes int
	err   error

	// So far:
	rows, total int64         // in bytes
	lately      time.Time     // when one of the last few rows came
	emitting    time.Duration // which is not the database's
}

func newCollector(columns []Column, emit func(batch.Batch) error) *collector {
	types := make([]rel.Type, len(columns))
	for i, c := range columns {
		types[i] = c.Type
	}
	return &collector{builder: batch.NewBuilder(types), columns: columns, emit: emit}
}

var errShape = errors.New("the database's rows do not have the statement's columns")

// take returns the vector that the next value is for.
func (c *collector) take() *batch.Vector {
	if c.next == len(c.columns) {
		c.next, c.err = 0, errShape
	}
	c.next++
	return c.builder.Columns[c.next-1]
}

// check notes a fault in the value that was last taken.
func (c *collector) check(err error) {
	if err != nil && c.err == nil {
		column := c.columns[c.next-1]
		place := column.Origin
		if place == "" {
			place = fmt.Sprintf("the result's column %q", column.Name)
		}
		c.err = fmt.Errorf("%s: %w", place, err)
	}
}

func (c *collector) Refuse(reason error) {
	c.take()
	c.check(reason)
}

func (c *collector) Null() {
	if c.take().AddNull(); c.columns[c.next-1].NotNull {
		c.check(errors.New("it holds a NULL, though it was declared NOT NULL"))
	}
}

func (c *collector) Int(n int64) {
	v := c.take()
	switch kind := v.Type.Kind; {
	case kind == rel.Int64, kind == rel.Int32 && n == int64(int32(n)), kind == rel.Int16 && n == int64(int16(n)),
		kind == rel.Bool && n&^1 == 0, kind.Instant():
		v.AddInt(n)
	default:
		var buf [20]byte
		c.check(c.parse(v, strconv.AppendInt(buf[:0], n, 10)))
	}
}

func (c *collector) Float(f float64) {
	switch v := c.take(); v.Type.Kind {
	case rel.Float64:
		v.AddFloat(f)
	case rel.Float32:
		v.AddFloat(float64(float32(f)))
	default:
		var buf [32]byte
		c.check(c.parse(v, strconv.AppendFloat(buf[:0], f, 'f', -1, 64)))
	}
}

func (c *collector) Text(text []byte) { c.check(c.parse(c.take(), text)) }

func (c *collector) parse(v *batch.Vector, text []byte) (err error) {
	var n int64
	switch kind := v.Type.Kind; {
	case v.Storage() == batch.InData:
		return c.addText(v, text)
	case kind == rel.Decimal:
		d, err := scalar.ParseDecimal(text, v.Type)
		if err != nil && v.FreeScale() {
			d, err = parseLong(text, c.columns[c.next-1].Origin == "", err)
		}
		v.AddDecimal(d.Units, d.Scale)
		return err
	case kind.Integer():
		n, err = scalar.ParseInt(text, kind)
	case kind == rel.Date:
		n, err = scalar.ParseDate(text)
	case kind.Instant():
		n, err = scalar.ParseTimestamp(text, kind)
	default:
		value, err := scalar.Parse(string(text), v.Type)
		v.Add(value)
		return err
	}
	if v.AddInt(n); errors.Is(err, scalar.ErrRange) {
		return fmt.Errorf("%.40q is %w for type %v", string(text), err, v.Type)
	}
	return err
}

// parseLong cuts a fraction to the digits that a decimal has room for. A computed
// one is rounded, as the engine's own are. A stored one may only lose zeros.
func parseLong(text []byte, computed bool, tooLong error) (scalar.Decimal, error) {
	whole, fraction, _ := bytes.Cut(bytes.TrimLeft(text, "-0"), []byte("."))
	room := rel.MaxPrecision - len(whole)
	if room < 0 || len(fraction) <= room || !computed && len(bytes.TrimRight(fraction, "0")) > room {
		return scalar.Decimal{}, tooLong
	}
	return scalar.ParseDecimal(text, rel.DecimalType(rel.MaxPrecision, room))
}

func (c *collector) addText(v *batch.Vector, text []byte) error {
	if v.Type.Kind == rel.Char {
		text = bytes.TrimRight(text, " ")
		if limit := int(v.Type.Length); limit > 0 && len(text) > limit && utf8.RuneCount(text) > limit {
			return fmt.Errorf("%.40q is too long for type %v", string(text), v.Type)
		}
	}
	if v.Type.Kind != rel.Bytes && !utf8.Valid(text) {
		return fmt.Errorf("%.40q is not valid UTF-8", string(text))
	}
	v.Data = append(v.Data, text...)
	v.AddText("") // which ends the value
	c.bytes += len(text)
	return nil
}

func (c *collector) EndRow() error {
	if c.err == nil && c.next != len(c.columns) {
		c.err = errShape
	}
	if c.err != nil {
		return c.err
	}
	const between = 64 // rows, as reading the clock costs a tenth of one
	if c.next, c.rows = 0, c.rows+1; c.rows < between || c.rows%between == 0 {
		c.lately = time.Now()
	}
	if c.builder.Len++; c.builder.Len >= batch.Rows || c.bytes >= batch.Bytes {
		return c.flush()
	}
	return nil
}

func (c *collector) flush() error {
	if c.bytes = 0; c.err != nil || c.builder.Len == 0 {
		return c.err
	}
	b, began := c.builder.Finish(), time.Now()
	c.total += int64(b.Size())
	err := c.emit(b)
	c.emitting += time.Since(began)
	return err
}
