package keyed

import (
	"math"
	"math/bits"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// Index finds the rows that have a key. Goroutines may share it.
type Index struct {
	// Keys are numbered by one of these.
	table *Table
	dense *bitmap

	rows   []int32 // by their keys' numbers, and then in order
	starts []int32 // where each key's rows start; nil if each has one
}

// IndexRowCost is about the most bytes that an index takes for a row, beyond a
// copy of its key.
const IndexRowCost = 36

// NewIndex indexes rows. A NULL matches nothing, except in the columns for which
// nullsMatch is set. Without columns, every row matches. The index may take some
// spare bytes more than its rows' cost.
func NewIndex(keys batch.Batch, nullsMatch []bool, spare int) *Index {
	x, ids, count := &Index{}, make([]int32, 0, keys.Len), 0
	if len(keys.Columns) == 1 && plainInts(keys.Columns[0]) && !nullsMatch[0] {
		x.dense = newBitmap(keys.Columns[0], spare)
	}
	if x.dense != nil {
		ids, count = x.dense.find(ids, keys.Columns[0]), x.dense.count
	} else {
		ids = x.fillTable(ids, keys)
		count = x.table.Len()
	}
	for c, v := range keys.Columns {
		if !nullsMatch[c] {
			dropNulls(ids, v)
		}
	}
	x.arrange(ids, count)
	return x
}

func (x *Index) fillTable(ids []int32, keys batch.Batch) []int32 {
	types := make([]rel.Type, len(keys.Columns))
	for c, v := range keys.Columns {
		types[c] = v.Type
	}
	x.table = NewTable(types)
	var l Lookup
	for from := 0; from < keys.Len; from += batch.Rows {
		ids = append(ids, x.table.Insert(&l, keys.Slice(from, min(from+batch.Rows, keys.Len)))...)
	}
	return ids
}

func dropNulls(ids []int32, v *batch.Vector) {
	for i := 0; v.Valid != nil && i < len(ids); i++ {
		if v.Null(i) {
			ids[i] = -1
		}
	}
}

// arrange sorts rows by their keys' numbers, by counting.
func (x *Index) arrange(ids []int32, count int) {
	starts, unique := make([]int32, count+2), true
	for _, id := range ids {
		if id >= 0 {
			starts[id+2]++
		}
	}
	for id := range count {
		unique = unique && starts[id+2] == 1
		starts[id+2] += starts[id+1]
	}
	x.rows = make([]int32, starts[count+1])
	for row, id := range ids {
		if id >= 0 {
			x.rows[starts[id+1]] = int32(row)
			starts[id+1]++
		}
	}
	if !unique {
		x.starts = starts
	}
}

// Find returns a number for each row's key, for Rows, or -1 if it has no match.
func (x *Index) Find(l *Lookup, keys batch.Batch) []int32 {
	if x.dense == nil {
		return x.table.Find(l, keys)
	}
	l.ids = x.dense.find(l.ids, keys.Columns[0])
	return l.ids
}

// Rows returns the rows whose key has a number. There may be none.
func (x *Index) Rows(id int32) []int32 {
	if x.starts == nil {
		return x.rows[id : id+1]
	}
	return x.rows[x.starts[id]:x.starts[id+1]]
}

// Unique returns the row of each number, or nil unless each has just one.
func (x *Index) Unique() []int32 {
	if x.starts != nil {
		return nil
	}
	return x.rows
}

// bitmap numbers integers that lie close together by their rank. It is far
// smaller than a table, and keys that come in order read it in order.
type bitmap struct {
	least int64
	words []word
	count int
}

type word struct {
	bits   uint64
	before int32 // how many bits are set in earlier words
}

// newBitmap returns nil if the values are too far apart.
func newBitmap(v *batch.Vector, spare int) *bitmap {
	least, most := int64(math.MaxInt64), int64(math.MinInt64)
	for i, n := range v.Ints {
		if !v.Null(i) {
			least, most = min(least, n), max(most, n)
		}
	}
	const wordSize = 16
	words := uint64(most-least)/64 + 1
	if least > most || words > uint64(max(2*v.Len, min(256*v.Len, spare/wordSize))) {
		return nil
	}
	b := &bitmap{least: least, words: make([]word, words)}
	for i, n := range v.Ints {
		if at := uint64(n - least); !v.Null(i) {
			b.words[at/64].bits |= 1 << (at % 64)
		}
	}
	for i := range b.words {
		b.words[i].before = int32(b.count)
		b.count += bits.OnesCount64(b.words[i].bits)
	}
	return b
}

func (b *bitmap) find(ids []int32, v *batch.Vector) []int32 {
	ids = sized(ids, v.Len)
	words, least := b.words, b.least
	for i, n := range v.Ints[:len(ids)] {
		id, at := int32(-1), uint64(n-least)
		if at/64 < uint64(len(words)) {
			// A clear bit makes every bit of the number 1, without a branch.
			w := words[at/64]
			id = (w.before + int32(bits.OnesCount64(w.bits&(1<<(at%64)-1)))) | (int32(w.bits>>(at%64)&1) - 1)
		}
		ids[i] = id
	}
	dropNulls(ids, v)
	return ids
}
