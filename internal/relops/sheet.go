package relops

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/keyed"
	"github.com/gamelan-dataflow/gamelan/internal/piece"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// sheet is a task's rows in a window's order, numbered from 0 and cut into
// chunks. Its tapes all have the same chunks. No partition has to fit in memory,
// and none is too small to be computed by column.
type sheet struct {
	room
	firsts       []int64 // the number of each chunk's first row, and then of all rows
	rows         *tape
	starts, ends *tape // see chunk
	tapes        []*tape
}

// chunk is some rows of a sheet, and where each one's partition and peers are.
type chunk struct {
	rows                         batch.Batch
	first                        int64
	start, peersStart, denseRank []int64
	end, peersEnd                []int64
}

// newSheet sorts rows, of which it keeps the leading columns that have types.
func newSheet(w worker, types []rel.Type, source func(sink), partition, order []keyed.Term) *sheet {
	sorter := w.t.Scratch.Sorter(int64(w.memory() / 2))
	defer sorter.Close()
	var rank, data []byte
	most := 0
	source(func(b batch.Batch) {
		rows := pick(b, leading(len(types)))
		for row := range b.Len {
			// A value starts with how much of the rank is the partition's.
			rank = keyed.AppendRank(rank[:0], partition, b, row)
			data = piece.AppendRow(binary.AppendUvarint(data[:0], uint64(len(rank))), rows, row)
			rank = keyed.AppendRank(rank, order, b, row)
			sorter.Add(rank, data)
			most = max(most, len(data))
		}
	})
	s := &sheet{room: room{worker: w, free: w.memory() / 2}, firsts: []int64{0}}
	bigint := rel.Int64.Type()
	s.rows, s.starts, s.ends = s.newTape(types), s.newTape([]rel.Type{bigint, bigint, bigint}), s.newTape([]rel.Type{bigint, bigint})
	s.fill(w.sorted(sorter), rowsThatFit(most))
	s.findEnds()
	return s
}

func (s *sheet) newTape(types []rel.Type) *tape {
	s.tapes = append(s.tapes, s.tape(types))
	return s.tapes[len(s.tapes)-1]
}

func (s *sheet) close() {
	for _, t := range s.tapes {
		t.close()
	}
}

func (s *sheet) fill(records shuffle.Records, chunkRows int) {
	rows, starts := batch.NewBuilder(s.rows.types), batch.NewBuilder(s.starts.types)
	var previous []byte
	var row, start, peersStart, denseRank int64
	cut := func() {
		starts.Len = rows.Len
		s.rows.add(rows.Finish())
		s.starts.add(starts.Finish())
		s.firsts = append(s.firsts, row)
	}
	for rank, data, ok := records.Next(); ok; rank, data, ok = records.Next() {
		partition, n := binary.Uvarint(data)
		if row == 0 || !bytes.Equal(rank, previous) {
			if !bytes.HasPrefix(previous, rank[:partition]) {
				start, denseRank = row, 0
			}
			previous, peersStart, denseRank = append(previous[:0], rank...), row, denseRank+1
		}
		starts.Columns[0].AddInt(start)
		starts.Columns[1].AddInt(peersStart)
		starts.Columns[2].AddInt(denseRank)
		piece.AddRow(rows, data[n:])
		if row++; rows.Len == chunkRows {
			cut()
		}
	}
	if s.t.CheckIO(s.op, records.Err()); rows.Len > 0 {
		cut()
	}
}

// findEnds goes through the starts backwards.
func (s *sheet) findEnds() {
	total := int64(s.rows.rows)
	next := [2]int64{total, total}
	for i := range slices.Backward(s.rows.slots) {
		starts := s.starts.get(i)
		ends := batch.Batch{Len: starts.Len}
		for c := range next {
			values := make([]int64, starts.Len)
			for row, start := range slices.Backward(starts.Columns[c].Ints) {
				if values[row] = next[c]; start == s.firsts[i]+int64(row) {
					next[c] = start
				}
			}
			ends.Columns = append(ends.Columns, intVector(rel.Int64, values))
		}
		s.ends.set(i, ends)
	}
}

func (s *sheet) chunk(i int) chunk {
	starts, ends := s.starts.get(i).Columns, s.ends.get(i).Columns
	return chunk{s.rows.get(i), s.firsts[i], starts[0].Ints, starts[1].Ints, starts[2].Ints, ends[0].Ints, ends[1].Ints}
}

// cursor reads some columns of one of a sheet's tapes, at rows that never go back.
type cursor struct {
	firsts  []int64
	tape    *tape
	columns []int

	next   int // the chunk after the one that is loaded
	loaded batch.Batch
	rows   []int32
}

// gather returns the listed rows. A negative one gives NULLs.
func (c *cursor) gather(rows []int64) batch.Batch {
	types := make([]rel.Type, len(c.columns))
	for i, at := range c.columns {
		types[i] = c.tape.types[at]
	}
	out := batch.NewBuilder(types)
	if c.next == 0 {
		c.loaded, c.next = pick(c.tape.get(0), c.columns), 1
	}
	c.rows = c.rows[:0]
	for _, row := range rows {
		if row >= c.firsts[c.next] {
			out.AddRows(c.loaded, c.rows)
			c.next, _ = slices.BinarySearch(c.firsts, row+1)
			c.loaded, c.rows = pick(c.tape.get(c.next-1), c.columns), c.rows[:0]
		}
		c.rows = append(c.rows, int32(max(row-c.firsts[c.next-1], -1)))
	}
	out.AddRows(c.loaded, c.rows)
	return out.Batch
}
