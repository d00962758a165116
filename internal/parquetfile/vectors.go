package parquetfile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
)

// Vectors reads top-level leaves of a row group, many rows at a time.
//
// Its vectors have no Type, and hold what is stored. A Float is in Floats. Bytes,
// Text, a UUID, an INT96 and a Decimal of varying length or of over 8 bytes are
// in Data. All else is in Ints, a Uint as its bits. A NULL is zero or empty.
type Vectors struct {
	file    *File
	pages   *file.Reader // whose buffers are lent
	columns []*flatColumn
	group   Group
	left    int64
	rows    int // in a batch
	scratch []uint32
}

// flatColumn reads one chunk. It decodes the usual encodings itself, and leaves
// the others to a cursor.
type flatColumn struct {
	leaf   *Node
	cursor *Cursor

	pages      file.PageReader
	dictionary *dictionary
	left       int // entries in the page
	levels     hybrid
	indexed    bool // whether the page's values are indexes, and not plain
	indexes    hybrid
	plain      plainValues
}

// Vectors starts to read some leaves. It reads far ahead only if the file is
// remote. The caller closes the result.
func (f *File) Vectors(leaves []*Node, remote bool) (v *Vectors, err error) {
	if f.ahead = 16 << 10; remote {
		f.ahead = readAheadOf(len(leaves))
	}
	v = &Vectors{file: f, scratch: make([]uint32, batch.Rows)}
	for _, leaf := range leaves {
		v.columns = append(v.columns, &flatColumn{leaf: leaf})
	}
	v.pages, err = file.NewParquetReader(io.NewSectionReader(f.source, 0, f.size), file.WithReadProps(properties(pagePool{})), file.WithMetadata(f.reader.MetaData()))
	return v, err
}

// Close gives back the buffers of the current row group.
func (v *Vectors) Close() {
	for _, c := range v.columns {
		if c.pages != nil {
			_ = c.pages.Close() // it only frees memory
		}
		*c = flatColumn{leaf: c.leaf}
	}
}

// Start moves to the first row of a group.
func (v *Vectors) Start(g Group) error {
	v.Close()
	v.group, v.left = g, g.Rows
	width := int64(1)
	for _, c := range v.columns {
		err := guard(func() error {
			group := v.pages.RowGroup(g.Index)
			chunk, err := group.MetaData().ColumnChunk(c.leaf.Column)
			if err != nil {
				return err
			} else if chunk.NumValues() != g.Rows {
				return fmt.Errorf("it has %d values for %d rows", chunk.NumValues(), g.Rows)
			}
			if chunk.FilePath() != "" || !usualEncodings(chunk, c.leaf) {
				scan := &Scan{file: v.file, group: g}
				c.cursor = scan.Cursor(c.leaf)
				err = c.cursor.open(v.file.reader.RowGroup(g.Index))
			} else if c.pages, err = v.file.openPages(group, chunk, c.leaf); err == nil {
				err = c.nextPage()
			}
			width += c.width(min(max(chunk.TotalUncompressedSize()/g.Rows, 0), maxPage))
			return err
		})
		if err != nil {
			return v.file.damaged(c.leaf, g, err)
		}
	}
	v.rows = int(min(max(batch.Bytes/width, 1), batch.Rows))
	return nil
}

// width estimates a value's bytes in a vector. A dictionary's longest value
// counts for enough that a batch of nothing else would still be of a fair size.
func (c *flatColumn) width(stored int64) int64 {
	if d := c.dictionary; d != nil && d.Len > 0 {
		stored = max(stored, int64(len(d.Data)/d.Len), int64(d.longest/16))
	}
	return max(stored, 8)
}

func usualEncodings(chunk *metadata.ColumnChunkMetaData, leaf *Node) bool {
	e, listed := parquet.Encodings, chunk.Encodings()
	for _, encoding := range listed {
		switch encoding {
		case e.Plain, e.PlainDict, e.RLEDict, e.RLE:
		case e.BitPacked: // which is listed for levels that a column does not have
			if leaf.Optional && !slices.Contains(listed, e.RLE) {
				return false
			}
		default:
			return false
		}
	}
	return len(listed) > 0
}

// Next returns the group's next rows, or a batch of none after the last.
func (v *Vectors) Next() (batch.Batch, error) {
	b := batch.Batch{Len: int(min(v.left, int64(v.rows))), Columns: make([]*batch.Vector, len(v.columns))}
	v.left -= int64(b.Len)
	for i := 0; i < len(v.columns) && b.Len > 0; i++ {
		c := v.columns[i]
		to := c.leaf.Type.newVector(b.Len)
		err := guard(func() (err error) {
			if c.cursor != nil {
				err = c.step(to, b.Len)
			} else if err = c.read(to, v.scratch[:b.Len]); err == nil && v.left == 0 && c.left > 0 {
				err = errors.New("it has more values than its row group has rows")
			}
			return err
		})
		if c.cursor != nil && c.cursor.scan.err != nil {
			return b, c.cursor.scan.err
		} else if err != nil {
			return b, v.file.damaged(c.leaf, v.group, err)
		}
		spread(to, b.Len)
		b.Columns[i] = to
	}
	return b, nil
}

// step is read, by way of the cursor.
func (c *flatColumn) step(to *batch.Vector, rows int) error {
	var valid []byte
	for row := 0; row < rows && c.cursor.scan.err == nil; row++ {
		if c.cursor.Def() == c.leaf.Def {
			c.cursor.addTo(to)
		} else {
			valid = clearBit(valid, row, rows)
		}
		if c.cursor.Skip(); len(to.Data) > maxVector {
			return errHugeValues
		}
	}
	to.Valid = valid
	return nil
}

func clearBit(valid []byte, row, rows int) []byte {
	if valid == nil {
		valid = slices.Repeat([]byte{0xff}, (rows+7)/8)
	}
	bitutil.ClearBit(valid, row)
	return valid
}

// read adds the values of as many rows as scratch is long, with no places for
// the NULLs that it marks.
func (c *flatColumn) read(to *batch.Vector, scratch []uint32) (err error) {
	for row, rows := 0, len(scratch); row < rows && err == nil; {
		if err := c.nextPage(); err != nil {
			return err
		}
		entries := min(c.left, rows-row)
		values := entries
		if c.leaf.Optional && !c.levels.skipRun(1, entries) {
			if err := c.levels.read(scratch[:entries]); err != nil {
				return err
			}
			for i, level := range scratch[:entries] {
				if level == 0 {
					to.Valid, values = clearBit(to.Valid, row+i, rows), values-1
				} else if level > 1 {
					return errors.New("a definition level is out of range")
				}
			}
		}
		row, c.left = row+entries, c.left-entries
		if !c.indexed {
			err = c.plain.read(&c.leaf.Type, to, values)
		} else if err = c.indexes.read(scratch[:values]); err == nil {
			err = c.dictionary.gather(to, scratch[:values])
		}
	}
	return err
}

// nextPage moves on to a page with entries left, unless this is one.
func (c *flatColumn) nextPage() (err error) {
	for c.left == 0 && err == nil {
		if !c.pages.Next() {
			return cmp.Or(c.pages.Err(), errors.New("it has fewer values than its row group has rows"))
		}
		page := c.pages.Page()
		data, encoding, n := page.Data(), parquet.Encoding(page.Encoding()), int(page.NumValues())
		var levels []byte
		switch page := page.(type) {
		case *file.DictionaryPage:
			if c.dictionary != nil || encoding != parquet.Encodings.Plain && encoding != parquet.Encodings.PlainDict {
				return errors.New("it has two dictionaries, or one in an unknown encoding")
			}
			c.dictionary, err = newDictionary(&c.leaf.Type, data, n)
			continue
		case *file.DataPageV2:
			data = data[page.RepetitionLevelByteLen():]
			levels, data = data[:page.DefinitionLevelByteLen()], data[page.DefinitionLevelByteLen():]
		case *file.DataPageV1:
			if c.leaf.Optional && page.DefinitionLevelEncoding() != parquet.Encodings.RLE {
				return errors.New("its levels are in an encoding that the footer does not list")
			} else if c.leaf.Optional {
				levels, data, err = cutPrefixed(data)
			}
		}
		c.left, c.levels = n, hybrid{data: levels, width: 1}
		err = cmp.Or(err, c.startValues(encoding, data))
	}
	return err
}

// cutPrefixed cuts off bytes that their length precedes.
func cutPrefixed(data []byte) (first, rest []byte, err error) {
	if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4 {
		return nil, nil, errShortPage
	}
	end := 4 + binary.LittleEndian.Uint32(data)
	return data[4:end], data[end:], nil
}

var booleans = &dictionary{Vector: &batch.Vector{Len: 2, Ints: []int64{0, 1}}}

func (c *flatColumn) startValues(encoding parquet.Encoding, data []byte) error {
	c.indexed, c.indexes, c.plain = encoding != parquet.Encodings.Plain, hybrid{}, plainValues{data: data}
	switch e := parquet.Encodings; {
	case encoding == e.Plain:
	case encoding == e.RLE && c.leaf.Type.Kind == Bool:
		runs, _, _ := cutPrefixed(data) // a page of only NULLs need have none
		c.dictionary, c.indexes = booleans, hybrid{data: runs, width: 1}
	case encoding != e.PlainDict && encoding != e.RLEDict:
		return fmt.Errorf("a page is in the encoding %v, which the footer does not list", encoding)
	case c.dictionary == nil || len(data) > 0 && data[0] > 32:
		return errBadIndex
	case len(data) > 0:
		c.indexes = hybrid{data: data[1:], width: uint(data[0])}
	}
	return nil
}

// spread moves a vector's values to their rows, to make places for the NULLs.
func spread(v *batch.Vector, rows int) {
	switch {
	case v.Valid == nil:
	case v.Floats != nil:
		v.Floats = spreadValues(v.Floats, v.Valid, rows)
	case v.Ints != nil:
		v.Ints = spreadValues(v.Ints, v.Valid, rows)
	default:
		v.Offsets = v.Offsets[:rows+1]
		for row, from := rows, v.Len; row > 0; row-- {
			if v.Offsets[row] = v.Offsets[from]; bitutil.BitIsSet(v.Valid, row-1) {
				from--
			}
		}
	}
	v.Len = rows
}

func spreadValues[T int64 | float64](values []T, valid []byte, rows int) []T {
	out := values[:rows]
	for row, from := rows-1, len(values); row >= 0; row-- {
		var value T
		if bitutil.BitIsSet(valid, row) {
			from--
			value = values[from]
		}
		out[row] = value
	}
	return out
}
