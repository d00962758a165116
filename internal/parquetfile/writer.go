package parquetfile

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// Codec is a compression of pages.
type Codec = compress.Compression

// The codecs that files are written with.
var (
	Zstd         = compress.Codecs.Zstd
	Snappy       = compress.Codecs.Snappy
	Gzip         = compress.Codecs.Gzip
	Uncompressed = compress.Codecs.Uncompressed
)

// Rows go to the encoders in batches of about batchBytes, and a row group ends
// at groupBytes. Both count values before encoding, so they bound memory.
const (
	batchBytes = 256 << 10
	groupBytes = 32 << 20
)

// Layout is what can be chosen about a file.
type Layout struct {
	Codec     Codec
	GroupRows int // the most rows in a row group
}

// Writer writes a file, holding one row group in memory. A row is added to each of the Columns and then ended.
type Writer struct {
	Columns []*Buffer

	file       *file.Writer
	group      file.BufferedRowGroupWriter
	layout     Layout
	rows, size int // of the group, without the batch's size
	batchSize  int
}

// NewWriter starts a file whose columns are the children of root. It fills in the nodes' paths and levels.
func NewWriter(to io.Writer, root *Node, layout Layout) (*Writer, error) {
	w := &Writer{layout: layout}
	for _, leaf := range root.number(nil) {
		_, stored, _ := leaf.Type.layout()
		w.Columns = append(w.Columns, &Buffer{Leaf: leaf, stored: stored, size: &w.batchSize})
	}
	standard, err := root.standard()
	if err != nil {
		return nil, err
	}
	options := []parquet.WriterProperty{parquet.WithCompression(layout.Codec), parquet.WithDataPageSize(256 << 10)}
	if layout.Codec == Zstd {
		options = append(options, parquet.WithCompressionLevel(1))
	}
	// The wrapper hides any Close method, which arrow-go would call.
	w.file, err = file.NewParquetWriterWithError(struct{ io.Writer }{to}, standard.(*schema.GroupNode), file.WithWriterProps(parquet.NewWriterProperties(options...)))
	return w, err
}

// EndRow counts a row, and writes a row group if that is full.
func (w *Writer) EndRow() error { return w.EndRows(1) }

// EndRows is EndRow for several rows, which go into one row group.
func (w *Writer) EndRows(n int) error {
	w.rows += n
	full := w.rows >= w.layout.GroupRows || w.size+w.batchSize >= groupBytes
	if !full && w.batchSize < batchBytes {
		return nil
	}
	return guard(func() error {
		if err := w.flush(); err != nil || !full {
			return err
		}
		group := w.group
		w.group, w.rows, w.size = nil, 0, 0
		return group.Close()
	})
}

// Close writes the last row group and the footer.
func (w *Writer) Close() error {
	return guard(func() error {
		if w.batchSize > 0 {
			if err := w.flush(); err != nil {
				return err
			}
		}
		return w.file.Close()
	})
}

func (w *Writer) flush() (err error) {
	if w.group == nil {
		if w.group, err = w.file.AppendBufferedRowGroupChecked(); err != nil {
			return err
		}
	}
	for i, b := range w.Columns {
		column, err := w.group.Column(i)
		if err != nil {
			return err
		}
		if err := b.flush(column); err != nil {
			return err
		}
	}
	w.size, w.batchSize = w.size+w.batchSize, 0
	return nil
}

// Buffer gathers a column's entries. Each method adds one, at repetition level rep.
type Buffer struct {
	Leaf *Node

	stored   parquet.Type
	size     *int
	def, rep []int16
	bools    []bool
	int32s   []int32
	int64s   []int64
	float32s []float32
	float64s []float64
	data     []byte // the values of bytes, end to end
	ends     []int
	varying  []parquet.ByteArray
	fixed    []parquet.FixedLenByteArray
}

func (b *Buffer) entry(rep, def int16, size int) {
	b.rep, b.def = append(b.rep, rep), append(b.def, def)
	*b.size += size
}

// Missing adds an entry without a value: a NULL or an empty list, as def says.
func (b *Buffer) Missing(rep, def int16) { b.entry(rep, def, 4) }

// Int adds what [Cursor.Int] returns, or the Units of a Date or Timestamp. It must fit the type.
func (b *Buffer) Int(rep int16, n int64) {
	b.entry(rep, b.Leaf.Def, 8)
	switch b.stored {
	case parquet.Types.Int64:
		b.int64s = append(b.int64s, n)
	case parquet.Types.Int32:
		b.int32s = append(b.int32s, int32(n))
	default:
		b.bools = append(b.bools, n != 0)
	}
}

// Float adds a Float.
func (b *Buffer) Float(rep int16, f float64) {
	b.entry(rep, b.Leaf.Def, 8)
	if b.stored == parquet.Types.Float {
		b.float32s = append(b.float32s, float32(f))
	} else {
		b.float64s = append(b.float64s, f)
	}
}

// Decimal adds a Decimal's digits, which must fit its precision.
func (b *Buffer) Decimal(rep int16, n Int128) {
	if b.stored != parquet.Types.FixedLenByteArray {
		b.Int(rep, int64(n.LowBits()))
		return
	}
	b.entry(rep, b.Leaf.Def, 16)
	b.data = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b.data, uint64(n.HighBits())), n.LowBits())
	b.ends = append(b.ends, len(b.data))
}

// AddBytes adds a copy of Bytes, Text or a UUID to b.
func AddBytes[S string | []byte](b *Buffer, rep int16, s S) {
	b.entry(rep, b.Leaf.Def, 4+len(s))
	b.data = append(b.data, s...)
	b.ends = append(b.ends, len(b.data))
}

func (b *Buffer) flush(column file.ColumnChunkWriter) (err error) {
	switch c := column.(type) {
	case *file.BooleanColumnChunkWriter:
		_, err = c.WriteBatch(drain(&b.bools), b.def, b.rep)
	case *file.Int32ColumnChunkWriter:
		_, err = c.WriteBatch(drain(&b.int32s), b.def, b.rep)
	case *file.Int64ColumnChunkWriter:
		_, err = c.WriteBatch(drain(&b.int64s), b.def, b.rep)
	case *file.Float32ColumnChunkWriter:
		_, err = c.WriteBatch(drain(&b.float32s), b.def, b.rep)
	case *file.Float64ColumnChunkWriter:
		_, err = c.WriteBatch(drain(&b.float64s), b.def, b.rep)
	case *file.ByteArrayColumnChunkWriter:
		b.varying = cut(b.varying[:0], drain(&b.data), drain(&b.ends))
		_, err = c.WriteBatch(b.varying, b.def, b.rep)
	case *file.FixedLenByteArrayColumnChunkWriter:
		b.fixed = cut(b.fixed[:0], drain(&b.data), drain(&b.ends))
		_, err = c.WriteBatch(b.fixed, b.def, b.rep)
	}
	b.def, b.rep = b.def[:0], b.rep[:0]
	return err
}

// drain empties a slice for reuse, and returns what it held.
func drain[V any](s *[]V) []V {
	held := *s
	*s = held[:0]
	return held
}

func cut[V ~[]byte](into []V, data []byte, ends []int) []V {
	// arrow-go's statistics pass over a nil value, but not over an empty one.
	data, start := slices.Grow(data, 1), 0
	for _, end := range ends {
		into, start = append(into, data[start:end:end]), end
	}
	return into
}
