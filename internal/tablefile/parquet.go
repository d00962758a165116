package tablefile

import (
	"fmt"
	"io"
	"sync"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/inside"
	"github.com/gamelan-dataflow/gamelan/internal/parquetfile"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/s3"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// footers keeps the footers of the files last opened, since each piece of a
// large file would otherwise parse the same one.
type footers struct {
	mu     sync.Mutex
	recent [4]struct {
		path   string
		footer *parquetfile.Footer
	}
	next int
}

func (c *footers) open(f storage.File, r io.ReaderAt) (*parquetfile.File, error) {
	if f.Compressed() {
		return nil, fmt.Errorf("%s: a Parquet file cannot be read while it is compressed as a whole; decompress it", f.Path)
	}
	c.mu.Lock()
	recent := c.recent
	c.mu.Unlock()
	for _, entry := range recent {
		if entry.path == f.Path {
			return entry.footer.Open(r)
		}
	}
	file, err := parquetfile.Open(r, f.Size)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent[c.next].path, c.recent[c.next].footer = f.Path, file.Footer()
	c.next = (c.next + 1) % len(c.recent)
	return file, nil
}

// parquetPiece reads some columns of one piece.
type parquetPiece struct {
	piece      *rdd.Piece
	types      []rel.Type
	converters []*converter // nil where the file lacks the column

	first, last int64 // the rows of the last batch, from 1
}

// place says where the last batch is, for a failure further on.
func (p *parquetPiece) place() string {
	if p.last == 0 {
		return ""
	}
	return fmt.Sprintf("row %d of %s, in a batch from row %d", p.last, p.piece.Path, p.first)
}

func (d *decoder) readParquet(piece *rdd.Piece, stored []int, mayMatch func(func(int) bounds) bool, emit func(batch.Batch)) error {
	file, err := d.footers.open(inside.FileOf(piece), piece)
	if err != nil {
		return err
	}
	named := func(err error) error { return fmt.Errorf("%s: %w", piece.Path, err) }
	places, err := d.place(file.Schema.Names())
	if err != nil {
		return named(err)
	}
	p := parquetPiece{piece: piece, converters: make([]*converter, len(stored))}
	var leaves []*parquetfile.Node
	for place, i := range stored {
		if p.types = append(p.types, d.found.Columns[i].Type); places[i] >= 0 {
			leaf := file.Schema.Children[places[i]]
			if p.converters[place], err = newConverter(leaf, d.found.Columns[i]); err != nil {
				return named(err)
			}
			leaves = append(leaves, leaf)
		}
	}
	vectors, err := file.Vectors(leaves, s3.IsURL(piece.Path) || d.files.Driver() != nil)
	if err != nil {
		return named(err)
	}
	defer vectors.Close()
	defer bridge.Task(piece.Task()).Locate(p.place)
	for _, group := range file.Groups(piece.Start, piece.End, nil) {
		if !mayMatch(func(place int) bounds {
			if c := p.converters[place]; c != nil {
				return c.bounds(file.Chunk(group, c.leaf))
			}
			return bounds{nulls: true}
		}) {
			continue
		}
		if err := vectors.Start(group); err != nil {
			return named(err)
		}
		for row := group.First; row < group.First+group.Rows; {
			raw, err := vectors.Next()
			if err != nil {
				return named(err)
			}
			b, err := p.convert(raw, row)
			if err != nil {
				return err
			}
			p.first, p.last = row+1, row+int64(raw.Len)
			emit(b)
			row = p.last
		}
	}
	return nil
}

// convert gives stored values their types, and rejects the rows where one does
// not fit. first counts the file's rows before the batch.
func (p *parquetPiece) convert(raw batch.Batch, first int64) (batch.Batch, error) {
	b := batch.Batch{Len: raw.Len, Columns: make([]*batch.Vector, len(p.converters))}
	var bad []rdd.BadRow // one for each row, if any is
	for i, c := range p.converters {
		if c == nil {
			b.Columns[i] = batch.Repeat(rel.Null(p.types[i]), b.Len)
			continue
		}
		b.Columns[i] = c.convert(raw.Columns[0], func(row int, err error) {
			if bad == nil {
				bad = make([]rdd.BadRow, b.Len)
			}
			if bad[row].Reason == "" {
				bad[row] = rdd.BadRow{Column: c.Name, Reason: fmt.Sprintf("row %d: %v", first+int64(row)+1, err)}
			}
		})
		if raw.Columns = raw.Columns[1:]; c.NotNull && b.Columns[i].Valid != nil {
			return b, fmt.Errorf("%s: column %q has a NULL, though the footer counts none; write the file again", p.piece.Path, c.Name)
		}
	}
	if bad == nil {
		return b, nil
	}
	var kept []int32
	for row, flaw := range bad {
		if flaw.Reason == "" {
			kept = append(kept, int32(row))
		} else if err := p.piece.Reject(flaw); err != nil {
			return b, err
		}
	}
	return b.Take(kept), nil
}
