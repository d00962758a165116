package driver

import (
	"fmt"

	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

const (
	// A join that looks smaller than this is not worth a round trip to weigh.
	weighedJoinBytes = 1 << 20

	// A partition is hot if it has hotFactor times the rows of the average other
	// one, and enough for two pieces.
	hotFactor = 4
	pieceRows = 8 << 10
)

// fusedJoin is a join within a stage.
type fusedJoin struct {
	*graph.Operator
	whole bool // what follows it in the stage needs whole partitions
}

// joinSide is a side of a join, as it proved to be.
type joinSide struct {
	graph.Side
	*weight
	input *lineage.Input
	hot   map[int]bool
}

// balance fits a join that shuffles both sides to their real sizes: it picks the
// side to index and, if it may, splits hot partitions. The pick depends on nothing
// but the sides, so that every action gets the rows in one order.
func (b *stageBuilder) balance(j fusedJoin, maySplit bool, from, to int) error {
	sides := j.Sides
	maySplit = maySplit && !j.whole
	if !sides.Swaps && (!maySplit || !sides.Stream.Divides) || !b.worthWeighing(sides) {
		return nil
	}
	build, err := b.side(sides.Build, sides.Segments)
	if err != nil {
		return err
	}
	stream, err := b.side(sides.Stream, sides.Segments)
	if err != nil {
		return err
	}
	if sides.Swaps && betterIndexed(stream, build) {
		build, stream = stream, build
		build.input.Indexed = true
		b.note(j.Operator, "indexed the other side, given the real sizes")
	}
	if !maySplit || !stream.Divides || len(stream.hot) == 0 {
		return nil
	}
	// Every piece indexes the other side's partition again, and must outweigh that.
	rows := max(pieceRows, max(stream.rows, build.rows)/int64(sides.Segments))
	var work []lineage.Work
	split := 0
	for p := from; p < to; p++ {
		pieces := stream.pieces(p, rows)
		work, split = append(work, pieces...), split+min(1, len(pieces)-1)
	}
	if split > 0 {
		b.Work, stream.input.Divided = work, true
		b.note(j.Operator, fmt.Sprintf("%d of %d partitions skewed, and split into %d tasks", split, to-from, len(work)-(to-from-split)))
	}
	return nil
}

// worthWeighing reports whether the stage reads both sides from shuffles, and
// they look large or one has proved too large to broadcast.
func (b *stageBuilder) worthWeighing(sides *graph.Sides) bool {
	for _, side := range []graph.Side{sides.Build, sides.Stream} {
		if _, read := b.index[b.action.table.stored[side.ID]]; !read {
			return false
		}
	}
	route := sides.Build.Exchange
	return route != nil && route.Stream != nil || max(sides.Build.Estimate, sides.Stream.Estimate) >= weighedJoinBytes
}

func (b *stageBuilder) side(of graph.Side, segments int) (*joinSide, error) {
	s := b.action.table.stored[of.ID]
	w, err := b.action.weigh(s)
	if err != nil {
		return nil, err
	}
	// These sums leave out the blocks in which a segment is not among the fullest.
	sums, hot := map[int]int64{}, map[int]bool{}
	for _, block := range w.fullest {
		for _, segment := range block {
			sums[segment.Number] += segment.Rows
		}
	}
	for number, rows := range sums {
		if segments > 1 && rows >= 2*pieceRows && rows*int64(segments-1) >= hotFactor*(w.rows-rows) {
			hot[number] = true
		}
	}
	return &joinSide{Side: of, weight: w, input: &b.Inputs[b.index[s]], hot: hot}, nil
}

// betterIndexed reports whether to index one side in place of the other: if it is
// much smaller, or about as large and spares indexing a hot partition.
func betterIndexed(side, other *joinSide) bool {
	if len(other.hot) > 0 && len(side.hot) == 0 && other.Divides {
		return side.bytes <= 4*other.bytes
	}
	return 2*side.bytes < other.bytes
}

// pieces cuts a hot partition between blocks, about every so many rows.
func (s *joinSide) pieces(partition int, rows int64) []lineage.Work {
	whole := []lineage.Work{{From: partition, To: partition + 1}}
	if !s.hot[partition] {
		return whole
	}
	var pieces []lineage.Work
	var first int
	var gathered int64
	for block, fullest := range s.fullest {
		for _, segment := range fullest {
			if segment.Number == partition {
				gathered += segment.Rows
			}
		}
		if gathered >= rows {
			pieces = append(pieces, lineage.Work{From: partition, To: partition + 1, First: first, End: block + 1})
			first, gathered = block+1, 0
		}
	}
	if gathered >= rows/2 {
		pieces = append(pieces, lineage.Work{From: partition, To: partition + 1, First: first})
	}
	if len(pieces) < 2 {
		return whole
	}
	pieces[len(pieces)-1].End = len(s.fullest)
	return pieces
}
