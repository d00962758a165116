package tablefile

import (
	"bufio"
	"bytes"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/csvstruct"
	"github.com/gamelan-dataflow/gamelan/internal/records"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// spell appends a value that is not NULL as psql would print it.
func spell(dst []byte, v *batch.Vector, row int) []byte {
	switch kind := v.Type.Kind; {
	case kind == rel.Text:
		return append(dst, v.Bytes(row)...)
	case kind.Integer():
		return strconv.AppendInt(dst, v.Ints[row], 10)
	case kind.Float():
		return scalar.AppendFloat(dst, v.Floats[row], kind)
	case kind == rel.Date:
		return scalar.AppendDate(dst, v.Ints[row])
	case kind == rel.Decimal:
		units, scale := v.Decimal(row)
		return scalar.AppendDecimal(dst, scalar.Decimal{Units: units, Scale: scale})
	}
	return scalar.Append(dst, v.Value(row))
}

type csvWriter struct {
	out        *bufio.Writer
	format     csvstruct.Format
	quoter     *csvstruct.Quoter
	line, cell []byte
}

// NewPsqlWriter starts a stream of CSV that, as psql's, has nothing for the empty text.
func NewPsqlWriter(out *bufio.Writer, fields []rel.Field) (Writer, error) {
	w, err := newCSVWriter(out, fields, csvstruct.Format{Dialect: records.Dialect{Separator: ','}})
	w.quoter.BareEmpty = true
	return w, err
}

func newCSVWriter(out *bufio.Writer, fields []rel.Field, format csvstruct.Format) (*csvWriter, error) {
	w := &csvWriter{out: out, format: format, quoter: csvstruct.NewQuoter(format)}
	_, err := out.Write(w.quoter.Head(namesIn(fields)))
	w.quoter.BareSpaces = true
	return w, err
}

func (w *csvWriter) Write(b batch.Batch) error {
	for row := 0; row < b.Len && len(b.Columns) > 0; row++ {
		line := w.line[:0]
		for _, v := range b.Columns {
			if v.Null(row) {
				line = append(line, w.format.Null...)
			} else {
				line = w.quoter.AppendField(line, w.spell(v, row), v.Type.Kind.Number())
			}
			line = append(line, w.format.Separator)
		}
		w.line = w.quoter.EndLine(line)
		if _, err := w.out.Write(w.line); err != nil {
			return err
		}
	}
	return nil
}

func (w *csvWriter) spell(v *batch.Vector, row int) []byte {
	kind, style := v.Type.Kind, &w.format.Style
	if kind.Instant() && len(style.Layouts) > 0 {
		t := time.UnixMicro(v.Ints[row])
		if kind == rel.Date {
			t = time.Unix(v.Ints[row]*(scalar.Day/scalar.Second), 0)
		}
		w.cell = t.UTC().AppendFormat(w.cell[:0], style.Layouts[0])
		return w.cell
	}
	if w.cell = spell(w.cell[:0], v, row); kind.Number() && style.Decimal == ',' {
		if point := bytes.IndexByte(w.cell, '.'); point >= 0 {
			w.cell[point] = ','
		}
	}
	return w.cell
}

func (*csvWriter) Close() error { return nil }

// jsonWriter spells values as PostgreSQL's to_json does.
type jsonWriter struct {
	out        *bufio.Writer
	fields     []rel.Field
	prefixes   [][]byte // each member's name, with what precedes and follows it
	line, cell []byte
}

func newJSONWriter(out *bufio.Writer, fields []rel.Field) (Writer, error) {
	w := &jsonWriter{out: out, fields: fields}
	for i, f := range fields {
		prefix, err := jsontext.AppendQuote([]byte(",")[:min(i, 1)], f.Name)
		if err != nil {
			return nil, fmt.Errorf("the name of column %q is not UTF-8", f.Name)
		}
		w.prefixes = append(w.prefixes, append(prefix, ':'))
	}
	return w, nil
}

func (w *jsonWriter) Write(b batch.Batch) (err error) {
	for row := range b.Len {
		w.line = append(w.line[:0], '{')
		for i, v := range b.Columns {
			if w.line, err = w.append(append(w.line, w.prefixes[i]...), v, row); err != nil {
				return fmt.Errorf("column %q has text that is not UTF-8, which JSON cannot hold", w.fields[i].Name)
			}
		}
		w.line = append(w.line, '}', '\n')
		if _, err := w.out.Write(w.line); err != nil {
			return err
		}
	}
	return nil
}

func (w *jsonWriter) append(dst []byte, v *batch.Vector, row int) ([]byte, error) {
	kind := v.Type.Kind
	switch {
	case v.Null(row):
		return append(dst, "null"...), nil
	case kind == rel.Bool:
		return strconv.AppendBool(dst, v.Ints[row] != 0), nil
	case kind.Number() && (!kind.Float() || !math.IsNaN(v.Floats[row]) && !math.IsInf(v.Floats[row], 0)):
		return spell(dst, v, row), nil
	}
	if w.cell = spell(w.cell[:0], v, row); kind == rel.Timestamp || kind == rel.TimestampTZ {
		w.cell[bytes.IndexByte(w.cell, ' ')] = 'T'
		if before, era, zoned := bytes.Cut(w.cell, []byte("+00")); zoned {
			w.cell = append(w.cell[:len(before)], "+00:00"+string(era)...)
		}
	}
	return jsontext.AppendQuote(dst, w.cell)
}

func (*jsonWriter) Close() error { return nil }
