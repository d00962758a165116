package tablefile

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/parquetfile"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

func freeScale(f rel.Field) bool { return f.Type.Kind == rel.Decimal && f.Type.Scale == rel.FreeScale }

// fixScales gives each decimal of free scale the greatest scale among its values.
// Parquet has one for a column, and other readers round all parts to the first's.
func fixScales(rows rdd.Dataset[batch.Batch], fields []rel.Field) ([]rel.Field, error) {
	scales, err := rdd.Aggregate(rows, func() []int8 { return make([]int8, len(fields)) },
		func(scales []int8, b batch.Batch) []int8 {
			for i, v := range b.Columns {
				for row, scale := range v.Scales {
					if scale > scales[i] && !v.Null(row) {
						scales[i] = scale
					}
				}
			}
			return scales
		},
		func(a, b []int8) []int8 {
			for i := range a {
				a[i] = max(a[i], b[i])
			}
			return a
		})
	fields = slices.Clone(fields)
	for i := 0; i < len(fields) && err == nil; i++ {
		if freeScale(fields[i]) {
			fields[i].Type.Scale = scales[i]
		}
	}
	return fields, err
}

// groupRows is about the most rows in a row group, which one task will read.
const groupRows = 1 << 18

var parquetTypes = map[rel.Kind]parquetfile.Type{
	rel.Bool:        {Kind: parquetfile.Bool},
	rel.Int16:       {Kind: parquetfile.Int, Bits: 16},
	rel.Int32:       {Kind: parquetfile.Int, Bits: 32},
	rel.Int64:       {Kind: parquetfile.Int, Bits: 64},
	rel.Float32:     {Kind: parquetfile.Float, Bits: 32},
	rel.Float64:     {Kind: parquetfile.Float, Bits: 64},
	rel.Decimal:     {Kind: parquetfile.Decimal},
	rel.Unknown:     {Kind: parquetfile.Text},
	rel.Text:        {Kind: parquetfile.Text},
	rel.Char:        {Kind: parquetfile.Text},
	rel.Bytes:       {Kind: parquetfile.Bytes},
	rel.Date:        {Kind: parquetfile.Date},
	rel.Timestamp:   {Kind: parquetfile.Timestamp, Unit: time.Microsecond, Local: true},
	rel.TimestampTZ: {Kind: parquetfile.Timestamp, Unit: time.Microsecond},
	rel.Interval:    {Kind: parquetfile.Bytes, Length: 12, Interval: true},
}

type parquetWriter struct{ *parquetfile.Writer }

func newParquetWriter(out *bufio.Writer, fields []rel.Field) (Writer, error) {
	root := &parquetfile.Node{Name: "schema", Form: parquetfile.Struct}
	for _, f := range fields {
		t := parquetTypes[f.Type.Kind]
		t.Precision, t.Scale = int(max(f.Type.Precision, f.Type.Scale)), int(f.Type.Scale)
		root.Children = append(root.Children, &parquetfile.Node{Name: f.Name, Optional: true, Type: t})
	}
	w, err := parquetfile.NewWriter(out, root, parquetfile.Layout{Codec: parquetfile.Zstd, GroupRows: groupRows})
	return parquetWriter{w}, err
}

func (w parquetWriter) Write(b batch.Batch) error {
	if b.Len == 0 {
		return nil
	}
	for i, v := range b.Columns {
		to, storage := w.Columns[i], v.Storage()
		for row := range v.Len {
			var err error
			switch {
			case v.Null(row):
				to.Missing(0, 0)
			case v.Type.Kind == rel.Decimal:
				err = addDecimal(to, v, row)
			case storage == batch.InInts:
				to.Int(0, v.Ints[row])
			case storage == batch.InFloats:
				to.Float(0, v.Floats[row])
			case storage == batch.InData:
				parquetfile.AddBytes(to, 0, v.Bytes(row))
			default:
				err = addSpan(to, v.Spans[row])
			}
			if err != nil {
				return fmt.Errorf("column %q: %s %w", to.Leaf.Name, spell(nil, v, row), err)
			}
		}
	}
	return w.EndRows(b.Len)
}

func addDecimal(to *parquetfile.Buffer, v *batch.Vector, row int) error {
	units, scale := v.Decimal(row)
	if t := &to.Leaf.Type; int(scale) != t.Scale {
		d, err := scalar.Decimal{Units: units, Scale: scale}.Rescale(int8(t.Scale))
		if units = d.Units; err != nil {
			return fmt.Errorf("does not fit in %v, whose scale other values need; round the column, or cast it to text", *t)
		}
	}
	to.Decimal(0, units)
	return nil
}

func addSpan(to *parquetfile.Buffer, s rel.Span) error {
	if s.Months < 0 || s.Days < 0 || s.Micros < 0 || s.Micros%1000 != 0 || s.Micros/1000 > math.MaxUint32 {
		return misfit("does not fit in Parquet's interval, which has no sign and counts milliseconds in 32 bits; cast the column to text")
	}
	var b [12]byte
	for i, n := range [...]uint32{uint32(s.Months), uint32(s.Days), uint32(s.Micros / 1000)} {
		binary.LittleEndian.PutUint32(b[4*i:], n)
	}
	parquetfile.AddBytes(to, 0, b[:])
	return nil
}
