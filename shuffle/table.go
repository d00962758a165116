package shuffle

import (
	"bytes"
	"math/bits"
	"sync"
	"unsafe"
)

const minSlots = 2 * BatchSize

type slot[V any] struct {
	key   slotKey
	value V
}

// Slots keeps one operator's tables from one task to the next. The zero value
// is ready, and it is safe for concurrent use.
type Slots[V any] struct {
	bySize [33]sync.Pool
}

func (s *Slots[V]) get(n int) []slot[V] {
	if kept, ok := s.bySize[bits.Len(uint(n))].Get().(*[]slot[V]); ok {
		return *kept
	}
	slots := make([]slot[V], n)
	preferHugePages(slots)
	return slots
}

func (s *Slots[V]) put(slots []slot[V]) {
	clear(slots)
	s.bySize[bits.Len(uint(len(slots)))].Put(&slots)
}

// table is a hash table with open addressing that keeps short keys in their
// slots, so that a lookup touches one cache line. The order of its slots
// depends only on the seed and on what was inserted.
type table[V any] struct {
	slots []slot[V]
	long  []byte
	count int
	seed  uint64
	spare *Slots[V]
}

// newTable returns an empty table. Tables that feed one another need
// different seeds, or keys in the slot order of one would pile up in the next.
func newTable[V any](spare *Slots[V], seed uint64) table[V] {
	return table[V]{slots: spare.get(minSlots), seed: mix(seed+1, golden), spare: spare}
}

func (k slotKey) hash(seed uint64) uint32 {
	return uint32(mix(mix(k.lo^seed, min(k.hi, longTag)^golden), golden))
}

// crowded reports whether another batch could fill over five slots in eight.
func (t *table[V]) crowded() bool { return 8*(t.count+BatchSize) > 5*len(t.slots) }

// size is the memory that the table will hold with room for another batch.
func (t *table[V]) size() int64 {
	size := int64(len(t.slots)) * int64(unsafe.Sizeof(slot[V]{}))
	if t.crowded() {
		size *= 2
	}
	return size + int64(len(t.long))
}

func (t *table[V]) grow() {
	old := t.slots
	t.slots = t.spare.get(2 * len(old))
	slots, mask := t.slots, uint32(len(t.slots)-1)
	for i := range old {
		if old[i].key.hi == 0 {
			continue
		}
		at := old[i].key.hash(t.seed) & mask
		for slots[at].key.hi != 0 {
			at = (at + 1) & mask
		}
		slots[at] = old[i]
	}
	t.spare.put(old)
}

// lookUp finds the slot of each key in the batch. If insert is set, a missing
// key is given one, with a zero value.
func (t *table[V]) lookUp(b *keyBatch, insert bool) {
	if insert && b.n > 0 && t.crowded() {
		t.grow()
	}
	slots, mask, seed := t.slots, uint32(len(t.slots)-1), t.seed
	keys := b.keys[:b.n]
	for i, key := range keys {
		b.slots[i] = key.hash(seed) & mask
	}
	var touched uint64
	for _, at := range b.slots[:len(keys)] {
		touched += slots[at].key.hi
	}
	b.touched = touched
	for i, key := range keys {
		at := b.slots[i]
		for {
			held := &slots[at].key
			if held.lo == key.lo && (held.hi == key.hi && !key.long() || t.sameLong(*held, key, b)) {
				b.found[i] = true
				break
			}
			if held.hi == 0 {
				b.found[i] = false
				if insert {
					*held = t.admit(key, b)
				}
				break
			}
			at = (at + 1) & mask
		}
		b.slots[i] = at
	}
}

func (t *table[V]) sameLong(held, key slotKey, b *keyBatch) bool {
	return held.long() && key.long() && bytes.Equal(held.bytes(nil, t.long), key.bytes(nil, b.long))
}

func (t *table[V]) admit(key slotKey, b *keyBatch) slotKey {
	t.count++
	if key.long() {
		place := uint64(len(t.long))
		t.long = appendRecord(t.long, key.bytes(nil, b.long), nil)
		key.hi = longTag | place
	}
	return key
}

// each calls fn with every entry. The key lasts until fn returns.
func (t *table[V]) each(fn func(key []byte, value *V)) {
	var buf [16]byte
	for i := range t.slots {
		if s := &t.slots[i]; s.key.hi != 0 {
			fn(s.key.bytes(&buf, t.long), &s.value)
		}
	}
}

// empty removes every entry. It keeps the slots unless few were in use: they
// would then take the room of the entries, and make each emptying dear.
func (t *table[V]) empty() {
	if len(t.slots) > max(16*t.count, minSlots) {
		t.spare.put(t.slots)
		t.slots = t.spare.get(minSlots)
	} else {
		clear(t.slots)
	}
	t.long, t.count = t.long[:0], 0
}

func (t *table[V]) release() {
	t.spare.put(t.slots)
	t.slots = nil
}
