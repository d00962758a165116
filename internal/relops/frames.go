package relops

import (
	"github.com/gamelan-dataflow/gamelan/internal/accum"
	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// windowFunc returns a function's values for each of a sheet's chunks in turn.
type windowFunc func(chunk) *batch.Vector

// each returns f of every row's place in the chunk and number in the sheet.
func (c chunk) each(f func(i int, row int64) int64) []int64 {
	values := make([]int64, c.rows.Len)
	for i := range values {
		values[i] = f(i, c.first+int64(i))
	}
	return values
}

// frame returns the first and last row of a row's frame, or -1 twice if it is empty.
func (c chunk) frame(f rel.Frame, i int) (first, last int64) {
	first, last = c.peersStart[i], c.peersEnd[i]-1
	if f.Rows {
		first = c.first + int64(i)
		last = first
	}
	first, last = max(first+bounded(f.From), c.start[i]), min(last+bounded(f.To), c.end[i]-1)
	if first > last {
		return -1, -1
	}
	return first, last
}

// bounded keeps an offset from overflowing a row's number.
func bounded(offset int64) int64 { return max(-rel.Unbounded, min(offset, rel.Unbounded)) }

func (s *sheet) function(call windowCall) windowFunc {
	if call.n.Null {
		return func(c chunk) *batch.Vector { return batch.Repeat(rel.Null(call.Output.Type), c.rows.Len) }
	}
	switch call.Func {
	case rel.RowNumber, rel.Rank, rel.DenseRank, rel.Ntile:
		return func(c chunk) *batch.Vector { return intVector(call.Output.Type.Kind, c.ranks(call)) }
	case rel.Lag:
		return s.neighbour(call, -bounded(call.n.Int))
	case rel.Lead:
		return s.neighbour(call, bounded(call.n.Int))
	case rel.FirstValue, rel.LastValue:
		values := &cursor{firsts: s.firsts, tape: s.rows, columns: call.args}
		return func(c chunk) *batch.Vector {
			return values.gather(c.each(func(i int, _ int64) int64 {
				first, last := c.frame(call.Frame, i)
				if call.Func == rel.FirstValue {
					return first
				}
				return last
			})).Columns[0]
		}
	}
	return s.aggregate(call)
}

func (c chunk) ranks(call windowCall) []int64 {
	switch call.Func {
	case rel.RowNumber:
		return c.each(func(i int, row int64) int64 { return row - c.start[i] + 1 })
	case rel.Rank:
		return c.each(func(i int, _ int64) int64 { return c.peersStart[i] - c.start[i] + 1 })
	case rel.DenseRank:
		return c.denseRank
	}
	return c.each(func(i int, row int64) int64 {
		// The first tiles have a row more than the others.
		rows, at := c.end[i]-c.start[i], row-c.start[i]
		size, larger := rows/call.n.Int, rows%call.n.Int
		if at < larger*(size+1) {
			return at/(size+1) + 1
		}
		return (at-larger)/size + 1
	})
}

func (s *sheet) neighbour(call windowCall, offset int64) windowFunc {
	values := &cursor{firsts: s.firsts, tape: s.rows, columns: call.args[:1]}
	return func(c chunk) *batch.Vector {
		choices := span(nil, 0, c.rows.Len)
		found := values.gather(c.each(func(i int, row int64) int64 {
			if row += offset; row >= c.start[i] && row < c.end[i] {
				return row
			}
			choices[i] += int32(c.rows.Len)
			return -1
		})).Columns[0]
		if len(call.args) == 1 {
			return found
		}
		found.AddAll(c.rows.Columns[call.args[1]])
		return found.Take(choices)
	}
}

// blockOf returns the first and last row of a row's block. Blocks divide the rows
// so that any frame is the tail of one block, the head of the next, or both.
func (c chunk) blockOf(f rel.Frame, i int, row int64) (first, last int64) {
	switch from, to := bounded(f.From), bounded(f.To); {
	case from == -rel.Unbounded || to == rel.Unbounded:
		return c.start[i], c.end[i] - 1
	case !f.Rows:
		return c.peersStart[i], c.peersEnd[i] - 1
	default:
		width := max(1, min(to-from+1, c.end[i]-c.start[i]))
		first = row - (row-c.start[i])%width
		return first, min(first+width, c.end[i]) - 1
	}
}

// aggregate merges at most two states for each row, however wide its frame, and
// never subtracts one (the method of van Herk, Gil and Werman).
func (s *sheet) aggregate(call windowCall) windowFunc {
	f, acc := call.Frame, s.accumulator(call.measure)
	var heads, tails *cursor
	toEnd := f.To >= rel.Unbounded && f.From > -rel.Unbounded
	if !toEnd {
		heads = s.scan(call, 1)
	}
	if toEnd || f.Rows && f.From > -rel.Unbounded {
		tails = s.scan(call, -1)
	}
	return func(c chunk) *batch.Vector {
		headRows, tailRows := make([]int64, c.rows.Len), make([]int64, c.rows.Len)
		for i := range headRows {
			first, last := c.frame(f, i)
			if headRows[i], tailRows[i] = last, first; first < 0 || heads == nil || tails == nil {
				continue
			}
			if start, end := c.blockOf(f, i, first); first == start {
				tailRows[i] = -1
			} else if last <= end {
				headRows[i] = -1
			}
		}
		acc.Reset()
		acc.Grow(c.rows.Len)
		s.mergeRows(acc, tails, tailRows)
		s.mergeRows(acc, heads, headRows)
		results, err := acc.Results(0, c.rows.Len)
		s.check(err)
		return results
	}
}

// mergeRows merges into each group the state at its row, unless that is negative.
func (s *sheet) mergeRows(acc accum.Accumulator, states *cursor, rows []int64) {
	if states == nil {
		return
	}
	var groups []int32
	for i, row := range rows {
		if row >= 0 {
			rows[len(groups)], groups = row, append(groups, int32(i))
		}
	}
	s.check(acc.Merge(groups, states.gather(rows[:len(groups)]).Columns))
}

// scan gives each row the state of its block up to that row, going forwards if
// step is 1, and backwards if it is -1.
func (s *sheet) scan(call windowCall, step int) *cursor {
	acc := s.accumulator(call.measure)
	states := s.newTape(acc.StateTypes())
	var carried []*batch.Vector
	var into, from []int32
	for k := range s.rows.slots {
		if step < 0 {
			k = len(s.rows.slots) - 1 - k
		}
		// Each row is a group. One more has what is carried over from the last chunk.
		c := s.chunk(k)
		n, i := c.rows.Len, 0
		acc.Reset()
		acc.Grow(n + 1)
		s.check(acc.Add(span(into, 0, n), c.rows.Columns[call.args[0]]))
		if carried != nil {
			s.check(acc.Merge([]int32{int32(n)}, carried))
		}
		if step < 0 {
			i = n - 1
		}
		into, from = into[:0], from[:0]
		previous := n
		for ; i >= 0 && i < n; previous, i = i, i+step {
			row := c.first + int64(i)
			if first, last := c.blockOf(call.Frame, i, row); step > 0 && row > first || step < 0 && row < last {
				into, from = append(into, int32(i)), append(from, int32(previous))
			}
		}
		s.check(acc.Absorb(into, from))
		carried = acc.States(previous, previous+1)
		states.set(k, batch.Batch{Len: n, Columns: acc.States(0, n)})
	}
	return &cursor{firsts: s.firsts, tape: states, columns: leading(len(states.types))}
}
