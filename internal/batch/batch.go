// Package batch holds a table's rows, some thousands at a time, by column.
// Buffers have Arrow's layout, so that they pass to and from Arrow without a
// copy, but are plain slices that the collector frees. A batch never changes
// once it is handed on, and so may share its vectors with others.
//
// It is an engine part, not offered to users: it may change in any release.
package batch

import "github.com/gamelan-dataflow/gamelan/internal/rel"

const (
	// Rows is how many rows an operator aims to put in a batch.
	Rows = 4096
	// Bytes is the size at which it ends a batch of wide rows early.
	Bytes = 1 << 20
)

// Batch is some rows. It may have no columns, as when rows are only counted.
type Batch struct {
	Len     int
	Columns []*Vector
}

// Of returns the batch of the given rows.
func Of(types []rel.Type, rows [][]rel.Value) Batch {
	b := NewBuilder(types)
	for _, row := range rows {
		b.AddValues(row)
	}
	return b.Finish()
}

// Row returns one row's values.
func (b Batch) Row(i int) []rel.Value {
	row := make([]rel.Value, len(b.Columns))
	for c, v := range b.Columns {
		row[c] = v.Value(i)
	}
	return row
}

// Take returns the listed rows. See [Vector.Take].
func (b Batch) Take(rows []int32) Batch {
	out := Batch{Len: len(rows), Columns: make([]*Vector, len(b.Columns))}
	for c, v := range b.Columns {
		out.Columns[c] = v.Take(rows)
	}
	return out
}

// Slice returns the rows in [from, to), sharing their memory.
func (b Batch) Slice(from, to int) Batch {
	out := Batch{Len: to - from, Columns: make([]*Vector, len(b.Columns))}
	for c, v := range b.Columns {
		out.Columns[c] = v.Slice(from, to)
	}
	return out
}

// Size returns about how many bytes the rows take.
func (b Batch) Size() (bytes int) {
	for _, v := range b.Columns {
		bytes += v.Size()
	}
	return bytes
}

// Types returns the types of a plan's columns.
func Types(columns []rel.Column) []rel.Type {
	types := make([]rel.Type, len(columns))
	for i, c := range columns {
		types[i] = c.Type
	}
	return types
}

// Builder gathers rows into batches.
type Builder struct{ Batch }

// NewBuilder returns a builder of rows with the given types.
func NewBuilder(types []rel.Type) *Builder {
	b := &Builder{Batch{Columns: make([]*Vector, len(types))}}
	for c, t := range types {
		b.Columns[c] = NewVector(t, 0)
	}
	return b
}

// AddValues adds one row.
func (b *Builder) AddValues(row []rel.Value) {
	for c, v := range b.Columns {
		v.Add(row[c])
	}
	b.Len++
}

// AddRows adds the listed rows of another batch. See [Vector.Take].
func (b *Builder) AddRows(from Batch, rows []int32) {
	for c, v := range b.Columns {
		v.AddRows(from.Columns[c], rows)
	}
	b.Len += len(rows)
}

// AddAll adds the rows of another batch.
func (b *Builder) AddAll(from Batch) {
	for c, v := range b.Columns {
		v.AddAll(from.Columns[c])
	}
	b.Len += from.Len
}

// Full reports whether it is time to call Finish.
func (b *Builder) Full() bool { return b.Len >= Rows || b.Size() >= Bytes }

// Finish returns the rows so far, and starts afresh.
func (b *Builder) Finish() Batch {
	out := b.Batch
	b.Batch = Batch{Columns: make([]*Vector, len(out.Columns))}
	for c, v := range out.Columns {
		b.Columns[c] = NewVector(v.Type, 0)
	}
	return out
}
