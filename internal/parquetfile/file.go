// Package parquetfile is Parquet below the level of rows: a file's schema, its
// row groups, the pruning of those by statistics, and streams of one column's
// levels and values in both directions. It knows nothing of users' types or of
// where files are kept. It is an engine part, not offered to users.
//
// [Vectors] decodes the usual encodings itself. arrow-go does the rest, and may
// panic on bytes that are not what they claim to be. Every call that hands it a
// file's bytes is guarded here.
package parquetfile

import (
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
)

const (
	// maxPage bounds one page, before and after decompression.
	maxPage = 256 << 20

	// The columns of a scan share readAhead bytes, within these limits for each.
	readAhead    = 16 << 20
	minReadAhead = 64 << 10
	maxReadAhead = 4 << 20
)

// File is an open Parquet file, for one goroutine.
type File struct {
	// Schema is a Struct of the top-level columns.
	Schema *Node

	source *source
	reader *file.Reader
	props  *parquet.ReaderProperties
	groups []Group
	size   int64
	ahead  int64 // the bytes to read at a time, for each column
}

// Footer is what [Open] has read of a file. It is safe for concurrent use.
type Footer struct {
	meta   *metadata.FileMetaData
	schema *Node
	groups []Group
	size   int64
}

// Footer returns the file's footer.
func (f *File) Footer() *Footer {
	meta := f.reader.MetaData()
	meta.WriterVersion() // which it would otherwise work out on first use, without a lock
	return &Footer{meta, f.Schema, f.groups, f.size}
}

// Open opens the file again, and reads nothing.
func (t *Footer) Open(r io.ReaderAt) (f *File, err error) {
	f = &File{Schema: t.schema, source: &source{ReaderAt: r}, props: properties(nil), groups: t.groups, size: t.size}
	f.reader, err = file.NewParquetReader(io.NewSectionReader(f.source, 0, t.size), file.WithReadProps(f.props), file.WithMetadata(t.meta))
	return f, err
}

func properties(allocator memory.Allocator) *parquet.ReaderProperties {
	props := parquet.NewReaderProperties(allocator)
	props.BufferedStreamEnabled, props.BufferSize = true, 0 // openPages replaces these streams
	props.MaxCompressedPageSize, props.MaxUncompressedPageSize = maxPage, maxPage
	return props
}

// Group is a row group.
type Group struct {
	Index       int
	First, Rows int64 // First counts the rows before the group
	middle      int64 // the offset that decides which split has the group
}

// source remembers a failure to read, which says nothing of the file's content
// and has to reach the caller as it is.
type source struct {
	io.ReaderAt
	err error
}

func (s *source) ReadAt(p []byte, offset int64) (int, error) {
	n, err := s.ReaderAt.ReadAt(p, offset)
	if n == len(p) {
		return n, nil
	}
	if s.err == nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
	return n, err
}

// Open reads a file's footer. Errors of this package leave it to the caller to name the file.
func Open(r io.ReaderAt, size int64) (*File, error) {
	f := &File{source: &source{ReaderAt: r}, props: properties(nil), size: size}
	err := guard(func() (err error) {
		if f.reader, err = file.NewParquetReader(io.NewSectionReader(f.source, 0, size), file.WithReadProps(f.props)); err != nil {
			return err
		}
		if f.Schema, err = treeOf(f.reader.MetaData().Schema); err != nil {
			return err
		}
		return f.findGroups(size)
	})
	if f.source.err != nil {
		return nil, f.source.err
	} else if err != nil {
		return nil, fmt.Errorf("not a whole, unencrypted Parquet file (%w); write or copy it again, or leave it out of the path", err)
	}
	return f, nil
}

// findGroups lays the groups end to end instead of trusting their offsets, so
// that each falls in exactly one split, and in order.
func (f *File) findGroups(size int64) error {
	meta := f.reader.MetaData()
	var rows, offset int64
	for i, group := range meta.RowGroups {
		if group.NumRows < 0 || len(group.Columns) != meta.Schema.NumColumns() {
			return fmt.Errorf("row group %d claims %d rows in %d columns", i, group.NumRows, len(group.Columns))
		}
		start := offset
		for _, chunk := range group.Columns {
			if chunk.MetaData != nil {
				offset += min(max(chunk.MetaData.TotalCompressedSize, 0), size)
			}
		}
		if group.NumRows > 0 {
			f.groups = append(f.groups, Group{i, rows, group.NumRows, min((start+offset)/2, size-1)})
		}
		rows += group.NumRows
	}
	// Some writers leave the total at zero.
	if meta.NumRows != 0 && meta.NumRows != rows {
		return fmt.Errorf("its footer counts %d rows and its row groups %d", meta.NumRows, rows)
	}
	return nil
}

// Groups returns the row groups that belong to the bytes from start up to end,
// and whose statistics leave it possible that a row passes every test.
func (f *File) Groups(start, end int64, tests []*Test) []Group {
	var groups []Group
	for _, g := range f.groups {
		wanted := start <= g.middle && g.middle < end
		for _, test := range tests {
			wanted = wanted && test.mayPass(f.statistics(g, test.Column))
		}
		if wanted {
			groups = append(groups, g)
		}
	}
	return groups
}

// guard turns a panic into an error.
func guard(fn func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%v", r)
		}
	}()
	return fn()
}
