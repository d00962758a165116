package tablefile

import (
	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/columns"
)

// rows gathers the rows of a text format into batches.
type rows struct {
	parsers []*parser
	vectors []*batch.Vector
	emit    func(batch.Batch)

	count, bytes int
	kept         []int32
}

func (s *Source) newRows(stored []int, style columns.Style, emit func(batch.Batch)) *rows {
	r := &rows{emit: emit}
	for _, i := range stored {
		c := s.found.Columns[i]
		r.parsers, r.vectors = append(r.parsers, newParser(c, style)), append(r.vectors, batch.NewVector(c.Type, 0))
	}
	return r
}

// end ends a row that took some bytes of its file. Columns that got no value get NULL.
func (r *rows) end(bytes int, keep bool) {
	if keep {
		r.kept = append(r.kept, int32(r.count))
	}
	r.count, r.bytes = r.count+1, r.bytes+max(bytes, 8*len(r.vectors))
	for _, v := range r.vectors {
		if v.Len < r.count {
			v.AddNull()
		}
	}
	if r.count >= batch.Rows || r.bytes >= batch.Bytes {
		r.flush()
	}
}

func (r *rows) flush() {
	b := batch.Batch{Len: r.count, Columns: r.vectors}
	r.vectors = make([]*batch.Vector, len(b.Columns))
	for i, full := range b.Columns {
		r.vectors[i] = batch.NewVector(full.Type, full.Len)
		if full.Data != nil {
			r.vectors[i].Data = make([]byte, 0, min(len(full.Data)+len(full.Data)/8, batch.Bytes))
		}
	}
	if len(r.kept) < r.count {
		b = b.Take(r.kept)
	}
	r.count, r.bytes, r.kept = 0, 0, r.kept[:0]
	r.emit(b)
}
