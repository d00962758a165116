package shuffle

import (
	"cmp"
	"slices"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// A block's description travels to every reader, so it names only a few segments,
// and none so slight that it could not make a partition hot.
const (
	fullestSegments = 8
	fullestRows     = 64
)

func (w *Writer) tally(segment, rows int) {
	if !w.opts.Fullest {
		return
	}
	for segment >= len(w.rows) {
		w.rows = append(w.rows, 0)
	}
	w.rows[segment] += int64(rows)
}

// fullest lists the segments with the most rows, fullest first.
func (w *Writer) fullest() []lineage.Segment {
	var segments []lineage.Segment
	for number, rows := range w.rows {
		if rows >= fullestRows {
			segments = append(segments, lineage.Segment{Number: number, Rows: rows})
		}
	}
	slices.SortStableFunc(segments, func(a, b lineage.Segment) int { return cmp.Compare(b.Rows, a.Rows) })
	return slices.Clone(segments[:min(len(segments), fullestSegments)])
}
