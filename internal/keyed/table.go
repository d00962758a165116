package keyed

import (
	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// Table numbers distinct keys from 0. NULL is a key like any other.
//
// It looks a batch up in two passes. The first trusts 32 bits of hash, and the
// second checks the keys a column at a time. The few that fail are done again.
type Table struct {
	keys  *batch.Builder
	slots []uint64 // 32 bits of hash, then the key's number plus 1; 0 if empty
}

// Lookup is one goroutine's working space for tables and indexes. The numbers
// that a call returns are in it, and last until the next.
type Lookup struct {
	hasher            Hasher
	ids, fresh, wrong []int32
}

// NewTable returns an empty table.
func NewTable(types []rel.Type) *Table {
	return &Table{keys: batch.NewBuilder(types), slots: make([]uint64, 16)}
}

// Len is the number of keys.
func (t *Table) Len() int { return t.keys.Len }

// Keys returns the keys by their numbers, each as it was first seen.
func (t *Table) Keys() batch.Batch { return t.keys.Batch }

// Size is about how many bytes the table holds, with its room to grow.
func (t *Table) Size() int { return t.keys.Size()*3/2 + 8*len(t.slots) }

// Insert returns the number of each row's key, adding those that are new.
func (t *Table) Insert(l *Lookup, keys batch.Batch) []int32 {
	t.reserve(t.Len() + keys.Len)
	hashes := l.hasher.Hash(keys)
	l.ids = sized(l.ids, keys.Len)
	ids, fresh, slots, next := l.ids, l.fresh[:0], t.slots, uint64(t.Len())
	mask := uint64(len(slots) - 1)
	for i, hash := range hashes {
		at := hash & mask
		for slots[at] != 0 && slots[at]>>32 != hash&0xffffffff {
			at = (at + 1) & mask
		}
		if slots[at] == 0 {
			next++
			slots[at], fresh = hash<<32|next, append(fresh, int32(i))
		}
		ids[i] = int32(slots[at]) - 1
	}
	t.keys.AddRows(keys, fresh)
	l.fresh = fresh
	for _, row := range t.mistaken(l, keys) {
		at := t.seek(keys, int(row), hashes[row])
		if slots[at] == 0 {
			t.keys.AddRows(keys, []int32{row})
			slots[at] = hashes[row]<<32 | uint64(t.Len())
		}
		ids[row] = int32(slots[at]) - 1
	}
	return ids
}

// Find returns the number of each row's key, or -1. Goroutines may call it at once.
func (t *Table) Find(l *Lookup, keys batch.Batch) []int32 {
	hashes := l.hasher.Hash(keys)
	l.ids = sized(l.ids, keys.Len)
	ids, slots := l.ids, t.slots
	mask := uint64(len(slots) - 1)
	for i, hash := range hashes {
		at := hash & mask
		for slots[at] != 0 && slots[at]>>32 != hash&0xffffffff {
			at = (at + 1) & mask
		}
		ids[i] = int32(slots[at]) - 1
	}
	for _, row := range t.mistaken(l, keys) {
		ids[row] = int32(slots[t.seek(keys, int(row), hashes[row])]) - 1
	}
	return ids
}

// mistaken lists the rows that were given another key's number, some repeatedly.
func (t *Table) mistaken(l *Lookup, keys batch.Batch) []int32 {
	l.wrong = l.wrong[:0]
	for c, v := range keys.Columns {
		l.wrong = differing(l.wrong, v, t.keys.Columns[c], l.ids)
	}
	return l.wrong
}

// seek returns the slot that has a row's key, or the empty one where it belongs.
func (t *Table) seek(keys batch.Batch, row int, hash uint64) uint64 {
	mask := uint64(len(t.slots) - 1)
	for at := hash & mask; ; at = (at + 1) & mask {
		slot := t.slots[at]
		if slot == 0 || slot>>32 == hash&0xffffffff && sameRow(keys, row, t.keys.Batch, int(int32(slot))-1) {
			return at
		}
	}
}

// reserve keeps the slots no more than half full with n keys.
func (t *Table) reserve(n int) {
	size := len(t.slots)
	for size < 2*n {
		size *= 2
	}
	if size == len(t.slots) {
		return
	}
	slots, mask := make([]uint64, size), uint64(size-1)
	for _, slot := range t.slots {
		if slot != 0 {
			at := slot >> 32 & mask
			for slots[at] != 0 {
				at = (at + 1) & mask
			}
			slots[at] = slot
		}
	}
	t.slots = slots
}
