package spark

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/gamelan-dataflow/gamelan/internal/sparkconnect"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// storable returns a write's columns with types that Spark has. A decimal of no
// fixed scale gets the greatest among its values.
func storable(w dialect.Write) ([]dialect.Column, error) {
	columns := slices.Clone(w.Columns)
	for i, c := range columns {
		if c.Type.Kind == dialect.Interval || c.Type.Kind == dialect.Decimal && !has(c.Type) && w.From != nil {
			return nil, fmt.Errorf("column %q: Spark has no type %v; cast it", c.Name, c.Type)
		} else if c.Type.Kind != dialect.Decimal || has(c.Type) {
			continue
		}
		scale := 0
		for row, err := range w.Rows {
			if err != nil {
				return nil, err
			}
			_, fraction, _ := strings.Cut(row[i].Text, ".")
			scale = max(scale, len(fraction))
		}
		if columns[i].Type = dialect.DecimalOf(38, scale); !has(columns[i].Type) {
			return nil, fmt.Errorf("column %q has over 38 digits after the point", c.Name)
		}
	}
	return columns, nil
}

// upload sends the engine's rows in requests of some megabytes, as bytes that SQL
// then gives their types. Each stays in the session until take returns.
func (w *writer) upload(ctx context.Context, take func(rows *sparkconnect.Relation, last bool) error) error {
	const (
		view     = "`gamelan#upload`"
		maxBytes = 8 << 20
	)
	var fields []arrow.Field
	var values []string
	for i, c := range w.Columns {
		name := fmt.Sprint("c", i+1)
		fields = append(fields, arrow.Field{Name: name, Type: arrow.BinaryTypes.Binary, Nullable: true})
		values = append(values, typed(name, c.Type)+" AS "+name)
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	send := func(last bool) error {
		rows, err := sparkconnect.Local(builder.NewRecordBatch(), w.list("c%[3]d BINARY"))
		if err == nil {
			err = w.conn.session.View(ctx, view, rows)
		}
		if err != nil {
			return fault(err)
		}
		return take(sparkconnect.SQL("SELECT "+strings.Join(values, ", ")+" FROM "+view), last)
	}
	var field []byte
	size := 0
	for row, err := range w.Rows {
		if err == nil && size >= maxBytes {
			size, err = 0, send(false)
		}
		if err != nil {
			return err
		}
		for i, v := range row {
			column := builder.Field(i).(*array.BinaryBuilder)
			if field = spelled(field[:0], v); v.Null {
				column.AppendNull()
			} else {
				column.Append(field)
			}
			size += 8 + len(field)
		}
	}
	return send(true)
}

// spelled appends a value as [typed] reads it.
func spelled(dst []byte, v dialect.Value) []byte {
	if v.Type.Kind == dialect.Bytes {
		return append(dst, v.Text...)
	} else if v.Type.Kind.Instant() {
		return strconv.AppendInt(dst, v.Int, 10)
	}
	return v.Append(dst)
}

func typed(bytes string, t dialect.Type) string {
	switch text := "string(" + bytes + ")"; t.Kind {
	case dialect.Bytes:
		return bytes
	case dialect.Date:
		return "date_from_unix_date(int(" + text + "))"
	case dialect.Timestamp, dialect.TimestampTZ:
		return cast("timestamp_micros(bigint("+text+"))", t)
	default:
		return cast(text, t)
	}
}
