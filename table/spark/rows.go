package spark

import (
	"errors"
	"fmt"
	"strconv"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// deliver passes on a batch of a query's result.
func deliver(b arrow.RecordBatch, q dialect.Query) error {
	columns := b.Columns()
	if len(columns) != len(q.Columns) {
		return fmt.Errorf("the server sent %d columns, and not %d", len(columns), len(q.Columns))
	}
	readers := make([]func(row int), len(columns))
	for i, column := range columns {
		readers[i] = reader(column, q.Columns[i], q.Into)
	}
	for row := range int(b.NumRows()) {
		for i, column := range columns {
			if column.IsNull(row) {
				q.Into.Null()
			} else {
				readers[i](row)
			}
		}
		if err := q.Into.EndRow(); err != nil {
			return err
		}
	}
	return nil
}

var (
	errChanged = errors.New("its type has changed since the table was opened")
	errFarOff  = errors.New("a date or time so far off is not supported")
)

// reader returns what passes on a column's values that are not NULL.
func reader(column arrow.Array, want dialect.Type, into dialect.Rows) func(row int) {
	if read, suits := readerOf(column, want, into); suits {
		return read
	}
	return func(int) { into.Refuse(errChanged) }
}

func readerOf(column arrow.Array, want dialect.Type, into dialect.Rows) (_ func(row int), suits bool) {
	const microsADay = 86400 * 1_000_000
	within := func(n, least, most int64) {
		if n < least || n > most {
			into.Refuse(errFarOff)
		} else {
			into.Int(n)
		}
	}
	switch kind := want.Kind; a := column.(type) {
	case *array.Boolean:
		return func(i int) {
			if a.Value(i) {
				into.Int(1)
			} else {
				into.Int(0)
			}
		}, kind == dialect.Bool
	case *array.Int16:
		return func(i int) { into.Int(int64(a.Value(i))) }, kind.Integer()
	case *array.Int32:
		return func(i int) { into.Int(int64(a.Value(i))) }, kind.Integer()
	case *array.Int64:
		return func(i int) { into.Int(a.Value(i)) }, kind.Integer()
	case *array.Float32:
		return func(i int) { into.Float(float64(a.Value(i))) }, kind == dialect.Float32
	case *array.Float64:
		return func(i int) { into.Float(a.Value(i)) }, kind == dialect.Float64
	case *array.Date32:
		return func(i int) { within(int64(a.Value(i)), firstDay, lastDay) }, kind == dialect.Date
	case *array.Timestamp:
		t := a.DataType().(*arrow.TimestampType)
		return func(i int) { within(int64(a.Value(i)), firstDay*microsADay, 1<<63-1) },
			t.Unit == arrow.Microsecond && (kind == dialect.Timestamp && t.TimeZone == "" || kind == dialect.TimestampTZ && t.TimeZone != "")
	case *array.Binary:
		return func(i int) { into.Text(a.Value(i)) }, kind == dialect.Bytes
	case *array.String:
		return func(i int) {
			text := a.Value(i)
			into.Text(unsafe.Slice(unsafe.StringData(text), len(text))) // it is only read
		}, typeName(want) == "STRING"
	case *array.Decimal128:
		scale := int(a.DataType().(*arrow.Decimal128Type).Scale)
		var text []byte
		return func(i int) {
			if units := a.Value(i); units.HighBits() == int64(units.LowBits())>>63 {
				text = strconv.AppendInt(text[:0], int64(units.LowBits()), 10)
			} else {
				text = units.BigInt().Append(text[:0], 10)
			}
			into.Text(strconv.AppendInt(append(text, 'e'), int64(-scale), 10))
		}, kind == dialect.Decimal && scale == want.Scale
	}
	return nil, false
}
