package parquet

import (
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/parquetfile"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Read returns the rows of the Parquet files at a path, which it finds as
// [rdd.ReadFiles] does. T is a struct, and only its columns are read. [Where]
// chooses rows. Files are split between row groups.
//
// A file without one of the columns, or with one of a type that its field can
// never hold, fails the job. A single value that does not fit, such as NULL in
// a plain int, is a bad row.
func Read[T any](c *rdd.Context, path string, opts ...rdd.ReadOption) rdd.Dataset[T] {
	d := &decoder[T]{filters: rdd.DecoderOptions[filter](opts)}
	d.shape, d.err = rowShape[T]()
	return rdd.ReadFiles(c, path, d, opts...)
}

type decoder[T any] struct {
	shape   *shape
	err     error
	filters []filter
}

func (d *decoder[T]) Check() error {
	if i := slices.IndexFunc(d.filters, func(f filter) bool { return f.err != nil }); i >= 0 {
		return d.filters[i].err
	}
	return d.err
}

func (d *decoder[T]) Decode(piece *rdd.Piece, emit func(T)) error {
	r, err := d.open(piece)
	if err != nil {
		return fmt.Errorf("%s: %w", piece.Path, err)
	}
	defer bridge.Task(piece.Task()).Locate(r.place)
	for _, group := range r.file.Groups(piece.Start, piece.End, r.tests) {
		if err := r.read(group, emit); err != nil {
			return err
		}
	}
	return nil
}

// reader reads one piece of a file.
type reader[T any] struct {
	assembler
	piece *rdd.Piece
	file  *parquetfile.File
	fill  filler
	last  int64 // the number of the last row passed on, from 1

	tests  []*parquetfile.Test
	tested []*parquetfile.Cursor // the cursor of each test
	spare  []*parquetfile.Cursor // those of them that fill does not move
}

func (d *decoder[T]) open(piece *rdd.Piece) (*reader[T], error) {
	file, err := parquetfile.Open(piece, piece.Size)
	if err != nil {
		return nil, err
	}
	r := &reader[T]{assembler: assembler{scan: file.Scan()}, piece: piece, file: file}
	if r.fill, err = r.structure(d.shape, file.Schema); err != nil {
		return nil, err
	}
	for _, f := range d.filters {
		tests, err := f.tests(file.Schema)
		if err != nil {
			return nil, fmt.Errorf("parquet.Where: %w", err)
		}
		r.tests = append(r.tests, tests...)
	}
	for _, test := range r.tests {
		c := r.scan.Cursor(test.Column)
		if !slices.Contains(r.cursors, c) && !slices.Contains(r.spare, c) {
			r.spare = append(r.spare, c)
		}
		r.tested = append(r.tested, c)
	}
	return r, nil
}

// cancelEvery is how many rows may fail the conditions before a cancellation is noticed.
const cancelEvery = 1 << 12

func (r *reader[T]) read(group parquetfile.Group, emit func(T)) error {
	var row, zero T
	r.scan.Start(group)
	for i := int64(0); i < group.Rows && r.scan.Err() == nil; i++ {
		if i%cancelEvery == 0 {
			if err := r.piece.Task().Context().Err(); err != nil {
				return err
			}
		}
		if !r.passes() {
			r.scan.SkipRow()
			continue
		}
		row, r.room, r.bad = zero, maxRow, nil
		r.fill(address(&row))
		for _, c := range r.spare {
			c.Skip()
		}
		if r.scan.Err() != nil {
			break
		} else if r.bad == nil {
			r.last = group.First + i + 1
			emit(row)
			continue
		}
		reason := fmt.Sprintf("row %d: %v", group.First+i+1, r.bad)
		if err := r.piece.Reject(rdd.BadRow{Column: r.badColumn, Reason: reason}); err != nil {
			return err
		}
	}
	if r.scan.Finish(); r.scan.Err() != nil {
		return fmt.Errorf("%s: %w", r.piece.Path, r.scan.Err())
	}
	return nil
}

func (r *reader[T]) place() string {
	if r.last == 0 {
		return ""
	}
	return fmt.Sprintf("row %d of %s", r.last, r.piece.Path)
}

func (r *reader[T]) passes() bool {
	for i, test := range r.tests {
		if !test.Passes(r.tested[i]) {
			return false
		}
	}
	return true
}
