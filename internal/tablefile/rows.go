package tablefile

import (
	"fmt"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/columns"
	"github.com/gamelan-dataflow/gamelan/internal/records"
)

// rows gathers the rows of a text format into batches.
type rows struct {
	parsers []*parser
	vectors []*batch.Vector
	path    string
	text    *records.Text
	emit    func(batch.Batch)

	first, last  int64 // the offsets of the batch's rows
	count, bytes int
	kept         []int32
}

func (s *Source) newRows(path string, text *records.Text, stored []int, style columns.Style, emit func(batch.Batch)) *rows {
	r := &rows{path: path, text: text, emit: emit, last: -1}
	for _, i := range stored {
		c := s.found.Columns[i]
		r.parsers, r.vectors = append(r.parsers, newParser(c, style)), append(r.vectors, batch.NewVector(c.Type, 0))
	}
	return r
}

// place says where the last batch is, for a failure further on.
func (r *rows) place() string {
	if r.last < 0 {
		return ""
	}
	first, err := r.text.Line(r.first)
	if err != nil {
		return ""
	}
	last, err := r.text.Line(r.last)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%s:%d, in a batch from line %d", r.path, last, first)
}

// end ends a row that took some bytes from an offset of its file. Columns that got no value get NULL.
func (r *rows) end(offset int64, bytes int, keep bool) {
	if r.last = offset; r.count == 0 {
		r.first = offset
	}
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
