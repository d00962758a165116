package shuffle

import (
	"encoding/binary"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/gamelan-dataflow/gamelan/internal/codec"
)

// BatchSize is how many keys a table looks up at once.
const BatchSize = 128

const (
	maxShortKey = 15
	longTag     = 0xff << 56
)

// slotKey is a canonical key as a table holds it. A short key is its own
// bytes, with its length plus one in the top byte. A long one is its hash, and
// longTag over its place in a list of long keys. Zero marks an empty slot.
type slotKey struct{ lo, hi uint64 }

func (k slotKey) long() bool { return k.hi >= longTag }

// bytes returns the canonical key, in buf if it is short.
func (k slotKey) bytes(buf *[16]byte, long []byte) []byte {
	if k.long() {
		key, _, _ := cutRecord(long[k.hi&^longTag:])
		return key
	}
	binary.LittleEndian.PutUint64(buf[:], k.lo)
	binary.LittleEndian.PutUint64(buf[8:], k.hi)
	return buf[:k.hi>>56-1]
}

// keyBatch is keys that wait to be looked up together, so that the cache
// misses of their slots overlap.
type keyBatch struct {
	n    int
	keys [BatchSize]slotKey
	long []byte

	// A lookup leaves here each key's slot, and whether the key was in it.
	slots [BatchSize]uint32
	found [BatchSize]bool

	touched uint64 // keeps the compiler from dropping the loads that warm the cache
}

// add appends a canonical key.
func (b *keyBatch) add(key []byte) {
	k := &b.keys[b.n%BatchSize]
	b.n++
	// Overlapping loads cover every length without a loop or a copy.
	switch n := uint(len(key)); {
	case n > maxShortKey:
		*k = b.addLong(key, xxh3.Hash(key))
	case n >= 8:
		k.lo = binary.LittleEndian.Uint64(key)
		k.hi = binary.LittleEndian.Uint64(key[n-8:])>>8>>(8*(15-n)&63) | uint64(n+1)<<56
	case n >= 4:
		k.lo = uint64(binary.LittleEndian.Uint32(key)) | uint64(binary.LittleEndian.Uint32(key[n-4:]))<<(8*(n-4)&63)
		k.hi = uint64(n+1) << 56
	case n > 0:
		k.lo = uint64(key[0]) | uint64(key[n/2])<<(8*(n/2)) | uint64(key[n-1])<<(8*(n-1)&63)
		k.hi = uint64(n+1) << 56
	default:
		*k = slotKey{hi: 1 << 56}
	}
}

func (b *keyBatch) addLong(key []byte, hash uint64) slotKey {
	place := uint64(len(b.long))
	b.long = appendRecord(b.long, key, nil)
	return slotKey{lo: hash, hi: longTag | place}
}

func (b *keyBatch) reset() { b.n, b.long = 0, b.long[:0] }

// KeyEncoder gives keys their canonical form, and skips the codec for strings
// and 64-bit integers. It serves one task.
type KeyEncoder[K any] struct {
	codec *codec.Key[K]
	shape codec.Shape
	key   K
	buf   []byte
	word  [8]byte
}

// NewKeyEncoder returns an encoder of keys.
func NewKeyEncoder[K any](c *codec.Key[K]) *KeyEncoder[K] {
	return &KeyEncoder[K]{codec: c, shape: c.Shape()}
}

// Encode returns a key's canonical form, to be read before the next call.
func (e *KeyEncoder[K]) Encode(key K) []byte {
	// The shape proves what K is underneath, which generic code cannot ask.
	if e.shape == codec.Text {
		s := *(*string)(unsafe.Pointer(&key))
		return unsafe.Slice(unsafe.StringData(s), len(s))
	}
	return e.encode(key)
}

func (e *KeyEncoder[K]) encode(key K) []byte {
	switch e.shape {
	case codec.Signed64:
		binary.BigEndian.PutUint64(e.word[:], *(*uint64)(unsafe.Pointer(&key))^1<<63)
		return e.word[:]
	case codec.Unsigned64:
		binary.BigEndian.PutUint64(e.word[:], *(*uint64)(unsafe.Pointer(&key)))
		return e.word[:]
	}
	e.key = key
	e.buf = e.codec.Append(e.buf[:0], &e.key)
	return e.buf
}
