package parquet

import (
	"bufio"
	"cmp"
	"fmt"

	"github.com/gamelan-dataflow/gamelan/internal/parquetfile"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Write writes structs into a new folder of part-*.parquet files, which appears
// whole or not at all, as with [rdd.WriteText].
func Write[T any](d rdd.Dataset[T], dir string, opts ...rdd.WriteOption) error {
	return rdd.WriteAll(Output(d, dir, opts...))
}

// Output describes what [Write] would write, for [rdd.WriteAll].
func Output[T any](d rdd.Dataset[T], dir string, opts ...rdd.WriteOption) rdd.Output {
	return rdd.FileOutput(d, dir, Encoder[T]{}, opts...)
}

// Compression is how the pages of a file are compressed.
type Compression string

// The compressions. Zstd and Gzip give each page a checksum, and the others do not.
const (
	Zstd         Compression = "zstd"
	Snappy       Compression = "snappy"
	Gzip         Compression = "gzip"
	Uncompressed Compression = "uncompressed"
)

var codecs = map[Compression]parquetfile.Codec{
	Zstd: parquetfile.Zstd, Snappy: parquetfile.Snappy, Gzip: parquetfile.Gzip, Uncompressed: parquetfile.Uncompressed,
}

// Encoder is Parquet as an [rdd.Encoder]. [Write] uses the zero value; give
// another to [rdd.FileOutput].
type Encoder[T any] struct {
	// Compression is Zstd if empty.
	Compression Compression
	// GroupRows is the most rows in a row group, a million if zero. Smaller
	// groups are pruned more finely. A group also ends at 32 MiB of values.
	GroupRows int
}

// Check implements [rdd.Encoder].
func (e Encoder[T]) Check() error {
	if _, ok := codecs[cmp.Or(e.Compression, Zstd)]; !ok {
		return fmt.Errorf("there is no compression %q; use parquet.Zstd, Snappy, Gzip or Uncompressed", e.Compression)
	} else if e.GroupRows < 0 {
		return fmt.Errorf("a row group cannot have %d rows; leave GroupRows zero for the default", e.GroupRows)
	}
	_, _, err := schemaOf[T]()
	return err
}

func schemaOf[T any]() (*shape, *parquetfile.Node, error) {
	s, err := rowShape[T]()
	if err != nil {
		return nil, nil, err
	}
	root, err := s.node("schema")
	return s, root, err
}

// Extension implements [rdd.Encoder].
func (Encoder[T]) Extension() string { return ".parquet" }

// Begin implements [rdd.Encoder].
func (e Encoder[T]) Begin(to *bufio.Writer) (rdd.RowWriter[T], error) {
	s, root, err := schemaOf[T]()
	if err != nil {
		return nil, err
	}
	layout := parquetfile.Layout{Codec: codecs[cmp.Or(e.Compression, Zstd)], GroupRows: cmp.Or(e.GroupRows, 1e6)}
	file, err := parquetfile.NewWriter(to, root, layout)
	if err != nil {
		return nil, err
	}
	w := &writer[T]{file: file, shredder: shredder{columns: file.Columns}}
	w.add = w.structure(s, root)
	return w, nil
}

type writer[T any] struct {
	shredder
	file *parquetfile.Writer
	add  adder
	row  T // lends the row an address without an allocation
}

func (w *writer[T]) Write(row T) error {
	w.row = row
	if w.add(address(&w.row), 0); w.err != nil {
		return w.err
	}
	return w.file.EndRow()
}

func (w *writer[T]) Close() error {
	if w.err != nil {
		return w.err
	}
	return w.file.Close()
}
