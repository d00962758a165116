package parquetfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// Scan reads chosen columns of a row group side by side, holding a page of
// each. Its first failure sticks: callers check Err once a row, and discard
// what they have read of it.
type Scan struct {
	file    *File
	cursors []*Cursor
	group   Group
	err     error
}

// Scan returns a scan of no columns yet.
func (f *File) Scan() *Scan { return &Scan{file: f} }

// Cursor adds a Leaf to the scan, unless it is there already, and returns its cursor.
func (s *Scan) Cursor(leaf *Node) *Cursor {
	for _, c := range s.cursors {
		if c.Leaf == leaf {
			return c
		}
	}
	c := &Cursor{Leaf: leaf, scan: s}
	s.cursors = append(s.cursors, c)
	return c
}

// Start puts every cursor at the first row of a group.
func (s *Scan) Start(g Group) {
	s.group = g
	s.file.ahead = readAheadOf(len(s.cursors))
	for _, c := range s.cursors {
		c.fail(guard(func() error { return c.open(s.file.reader.RowGroup(g.Index)) }))
	}
}

func readAheadOf(columns int) int64 {
	return int64(min(max(readAhead/max(columns, 1), minReadAhead), maxReadAhead))
}

// SkipRow moves every cursor past a row.
func (s *Scan) SkipRow() {
	for _, c := range s.cursors {
		c.Skip()
		for c.Leaf.Rep > 0 && c.Rep() > 0 {
			c.Skip()
		}
	}
}

// Finish checks that the group's last row has used up every column.
func (s *Scan) Finish() {
	for _, c := range s.cursors {
		if c.at < c.end || c.left > 0 {
			c.fail(errors.New("it has more values than its row group has rows"))
		}
	}
}

// Err returns the first failure.
func (s *Scan) Err() error { return s.err }

// cursorBatch is the most entries that a cursor decodes at once.
const cursorBatch = 1024

// Cursor walks a column's entries. Each has a repetition and a definition
// level, and a value if the latter is the leaf's own.
type Cursor struct {
	Leaf *Node
	values

	scan     *Scan
	decode   func(n int64) (entries int64, values int, err error)
	left     int64 // entries not yet decoded
	def, rep []int16
	at, end  int
}

func (c *Cursor) open(group *file.RowGroupReader) error {
	c.at, c.end, c.left = 0, 0, 0
	chunk, err := group.MetaData().ColumnChunk(c.Leaf.Column)
	if err != nil {
		return err
	} else if chunk.FilePath() != "" {
		return errors.New("its values are kept in another file")
	}
	reader, err := c.scan.file.column(group, chunk, c.Leaf)
	if err != nil {
		return err
	}
	c.left, c.typ = chunk.NumValues(), c.Leaf.Type
	room := int(min(max(c.left, 1), cursorBatch))
	c.def, c.rep = make([]int16, room), make([]int16, room)
	c.decode = c.decoder(reader, c.def, c.rep)
	return nil
}

// column opens a chunk. DuckDB takes the differences of an INT32 column in 64
// bits, which the decoder for 32 refuses, so those are decoded as INT64.
func (f *File) column(group *file.RowGroupReader, chunk *metadata.ColumnChunkMetaData, leaf *Node) (file.ColumnChunkReader, error) {
	pages, err := f.openPages(group, chunk, leaf)
	if err != nil {
		return nil, err
	}
	meta := f.reader.MetaData()
	column := meta.Schema.Column(leaf.Column)
	if leaf.Type.stored == parquet.Types.Int32 && strings.HasPrefix(meta.GetCreatedBy(), "DuckDB") &&
		slices.Equal(chunk.Encodings(), []parquet.Encoding{parquet.Encodings.DeltaBinaryPacked}) {
		column = schema.NewColumn(schema.NewInt64Node(leaf.Name, parquet.Repetitions.Optional, -1), leaf.Def, leaf.Rep)
	}
	return file.NewColumnReader(column, pages, f.props.Allocator(), f.reader.BufferPool()), nil //nolint:staticcheck // nothing else decodes pages that it is given
}

func (c *Cursor) fail(err error) {
	if s := c.scan; err != nil && s.err == nil {
		s.err = s.file.damaged(c.Leaf, s.group, err)
	}
}

func (f *File) damaged(leaf *Node, g Group, err error) error {
	return cmp.Or(f.source.err, fmt.Errorf("column %q of row group %d, rows %d to %d, is damaged (%w); write or copy the file again",
		leaf.Path, g.Index, g.First+1, g.First+g.Rows, err))
}

// refill decodes more entries. After a failure it makes up one, which starts
// a row and is as empty as it can be, so that callers' loops end.
func (c *Cursor) refill() {
	c.at, c.end, c.value = 0, 0, 0
	if c.scan.err == nil {
		c.fail(guard(c.decodeBatch))
	}
	if c.scan.err != nil {
		c.end, c.def, c.rep = 1, []int16{-1}, []int16{0}
	}
}

func (c *Cursor) decodeBatch() error {
	if c.left <= 0 {
		return errors.New("it has fewer values than its row group has rows")
	}
	entries, values, err := c.decode(min(c.left, int64(len(c.def))))
	if err != nil {
		return err
	}
	for i, def := range c.def[:entries] {
		if def == c.Leaf.Def {
			values--
		} else if def > c.Leaf.Def {
			return errors.New("a definition level is out of range")
		}
		if c.rep[i] > c.Leaf.Rep {
			return errors.New("a repetition level is out of range")
		}
	}
	if entries == 0 || values != 0 {
		return errShortPage
	}
	c.end, c.left = int(entries), c.left-entries
	return nil
}

// Def returns the current entry's definition level.
func (c *Cursor) Def() int16 {
	if c.at == c.end {
		c.refill()
	}
	return c.def[c.at]
}

// Rep returns the current entry's repetition level, or 0 after the last.
func (c *Cursor) Rep() int16 {
	if c.at == c.end {
		if c.left == 0 {
			return 0
		}
		c.refill()
	}
	return c.rep[c.at]
}

// Skip moves to the next entry.
func (c *Cursor) Skip() {
	if c.Def() == c.Leaf.Def {
		c.value++
	}
	c.at++
}

// Take moves past an entry that Def has shown to have a value.
func (c *Cursor) Take() {
	c.value++
	c.at++
}

// Disagree fails the scan, because the entry's levels contradict another column's.
func (c *Cursor) Disagree() { c.fail(errors.New("its nesting disagrees with its neighbours'")) }
