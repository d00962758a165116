package relops

import (
	"cmp"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/keyed"
	"github.com/gamelan-dataflow/gamelan/internal/piece"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// exchange stores a flow's rows in segments, by the hash of some columns.
type exchange struct {
	*graph.Operator
	types []rel.Type
}

func newExchange(f flow, keys []rel.Column, segments int) exchange {
	x := exchange{graph.NewShuffle(f.Node, segments), batch.Types(f.columns)}
	x.fill(places(f.columns, keys), segments, f.Each)
	return x
}

// fill says where the rows come from.
func (x exchange) fill(keys []int, segments int, source graph.Compute[batch.Batch]) {
	x.Write = func(t *graph.Task, p int, w *shuffle.Writer) {
		var buf []byte
		var digests keyed.Hasher
		s := newScatter(x.types, keys, segments, int(t.Scratch.Memory()/4), func(segment int, b batch.Batch) {
			var hashes []uint64
			if w.Digests() {
				hashes = digests.Hash(b)
			}
			buf = piece.Append(buf[:0], b)
			w.AddPiece(segment, buf, b.Len, hashes)
		})
		source(t, p, s.add)
		s.flush()
	}
}

// bySegment promises that no reader asks which partition a row came from.
func (x exchange) bySegment() exchange {
	x.Pooled, x.Rowwise = true, true
	return x
}

func (x exchange) edge() graph.Edge { return graph.Edge{From: x.Operator, All: true} }

// read pushes the segments in [from, to) of some blocks.
func (x exchange) read(t *graph.Task, blocks []lineage.Block, from, to int, emit sink) {
	g := gatherer{batch.NewBuilder(x.types), emit}
	t.EachRecord(x.Operator, blocks, from, to, func(_, data []byte) { g.add(piece.Decode(data, x.types)) })
	g.flush()
}

// segment pushes one segment of every block.
func (x exchange) segment(t *graph.Task, segment int, emit sink) {
	blocks, _ := t.Input(x.Operator)
	x.read(t, blocks, segment, segment+1, emit)
}

// block pushes what one partition stored in a single segment.
func (x exchange) block(t *graph.Task, partition int, emit sink) {
	blocks, _ := t.Input(x.Operator)
	i, _ := slices.BinarySearchFunc(blocks, partition, func(b lineage.Block, p int) int { return cmp.Compare(b.ID.Partition, p) })
	x.read(t, blocks[i:i+1], 0, 1, emit)
}

// together reports whether rows with equal keys share a partition.
func (f flow) together(keys []rel.Column) bool {
	return f.Partitions == 1 || len(f.hashed) > 0 && len(among(f.hashed, keys)) == len(f.hashed)
}

// shuffled moves rows to n partitions by their keys. They keep their order.
func (f flow) shuffled(keys []rel.Column, n int) flow {
	f = f.from(newExchange(f, keys, n).bySegment(), n)
	f.hashed = keys
	return f
}

// from has a partition for each of the n segments of an exchange of f.
func (f flow) from(x exchange, n int) flow {
	f.Node, f.hashed = graph.New[batch.Batch](f.Graph, graph.Label{}.Describe(n, x.edge())), nil
	f.Compute, f.Merges = x.segment, true
	return f
}

// single moves the rows to one partition, in order.
func (f flow) single() flow {
	if f.Partitions == 1 {
		return f
	}
	return f.shuffled(nil, 1)
}

// stored returns a flow that is computed once, however many read it.
func (f flow) stored() flow {
	x := newExchange(f, nil, 1)
	f.Node = graph.Narrow[batch.Batch](x.Operator, graph.Label{})
	f.Compute, f.Cheap = x.block, true
	return f
}

// scatter deals rows out by the hash of their keys, and gathers each part's into
// batches. A batch lasts only until put returns.
type scatter struct {
	hasher keyed.Hasher
	types  []rel.Type
	keys   []int
	put    func(part int, b batch.Batch)

	parts        []*batch.Builder
	rows         [][]int32
	peaks        []int // the most that each builder has held, and so still has room for
	held, memory int
}

// smallestPiece is the bytes below which a part waits for more, while memory lasts.
const smallestPiece = 4 << 10

func newScatter(types []rel.Type, keys []int, parts, memory int, put func(part int, b batch.Batch)) *scatter {
	return &scatter{
		types: types, keys: keys, put: put, memory: memory,
		parts: make([]*batch.Builder, parts), rows: make([][]int32, parts), peaks: make([]int, parts),
	}
}

func (s *scatter) add(b batch.Batch) {
	if len(s.parts) == 1 {
		s.put(0, b)
		return
	}
	for row, hash := range s.hasher.Hash(pick(b, s.keys)) {
		part := keyed.Part(hash, len(s.parts))
		s.rows[part] = append(s.rows[part], int32(row))
	}
	for part, rows := range s.rows {
		if len(rows) == 0 {
			continue
		}
		if s.parts[part] == nil {
			s.parts[part] = batch.NewBuilder(s.types)
		}
		to := s.parts[part]
		to.AddRows(b, rows)
		size := to.Size()
		s.rows[part], s.held, s.peaks[part] = rows[:0], s.held+max(0, size-s.peaks[part]), max(size, s.peaks[part])
		if to.Len >= batch.Rows*3/4 || size >= min(batch.Bytes, max(smallestPiece, s.memory/3/len(s.parts))) {
			s.send(part)
		}
	}
	// A builder may have room for twice what it has held.
	if 2*s.held > s.memory {
		s.flush()
	}
}

func (s *scatter) send(part int) {
	to := s.parts[part]
	s.put(part, to.Batch)
	to.Len = 0
	for _, v := range to.Columns {
		*v = batch.Vector{
			Type: v.Type, Ints: v.Ints[:0], Floats: v.Floats[:0], Spans: v.Spans[:0], Scales: v.Scales[:0],
			Offsets: v.Offsets[:min(1, len(v.Offsets))], Data: v.Data[:0],
		}
	}
}

func (s *scatter) flush() {
	for part, to := range s.parts {
		if to != nil && to.Len > 0 {
			s.send(part)
		}
	}
	clear(s.parts)
	clear(s.peaks)
	s.held = 0
}
