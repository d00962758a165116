// Package keyed treats some columns of a batch as a key: it hashes, groups,
// indexes and orders them. Values that SQL holds equal are one key, however
// they are stored: 0 and -0, any two NaNs, 1.0 and 1.00, a month and 30 days.
//
// It is an engine part, not offered to users: it may change in any release.
package keyed

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// Hasher hashes rows, alike in every process. Its zero value is ready.
type Hasher struct {
	Seed uint64 // rows that collide under one seed are unlikely to under another

	hashes []uint64
	words  []int64
}

const (
	golden   = 0x9e3779b97f4a7c15
	salt     = 0x2d358dccaa6c78a5
	nullWord = 0x4b33a62ed433d4a3
)

func mix(h, word uint64) uint64 {
	hi, lo := bits.Mul64(h^word^salt, golden)
	return hi ^ lo
}

// Hash returns a hash of each row, which lasts until the next call.
func (h *Hasher) Hash(keys batch.Batch) []uint64 {
	h.hashes = sized(h.hashes, keys.Len)
	hashes, start := h.hashes, mix(h.Seed, 0)
	for i := range hashes {
		hashes[i] = start
	}
	for _, v := range keys.Columns {
		for i, word := range h.wordsOf(v)[:len(hashes)] {
			hashes[i] = mix(hashes[i], uint64(word))
		}
	}
	return hashes
}

// Part says which of n parts a hash belongs to. It uses other bits than a
// [Table] does.
func Part(hash uint64, n int) int { return int((hash >> 32) * uint64(n) >> 32) }

// wordsOf returns a word for each value, the same for equal values.
func (h *Hasher) wordsOf(v *batch.Vector) []int64 {
	if plainInts(v) && v.Valid == nil {
		return v.Ints
	}
	h.words = sized(h.words, v.Len)
	words := h.words
	switch storage := v.Storage(); {
	case v.Type.Kind == rel.Decimal:
		for i := range words {
			d := canonicalDecimal(v.Decimal(i))
			words[i] = int64(mix(mix(mix(h.Seed, d.lo), d.hi), uint64(2*d.scale+d.sign)))
		}
	case storage == batch.InFloats:
		for i := range words {
			words[i] = int64(floatRank(v.Floats[i]))
		}
	case storage == batch.InSpans:
		for i := range words {
			days, micros := scalar.SpanLength(v.Spans[i])
			words[i] = int64(mix(mix(h.Seed, uint64(days)), uint64(micros)))
		}
	case storage == batch.InData:
		h.textWords(v, words)
	default:
		copy(words, v.Ints)
	}
	for i := 0; v.Valid != nil && i < v.Len; i++ {
		if v.Null(i) {
			words[i] = nullWord
		}
	}
	return words
}

func (h *Hasher) textWords(v *batch.Vector, words []int64) {
	data, from := v.Data, int(v.Offsets[0])
	for i, end := range v.Offsets[1 : len(words)+1] {
		switch n := int(end) - from; {
		case n >= 8:
			words[i] = int64(xxh3.HashSeed(data[from:end], h.Seed))
		case from+8 <= len(data):
			words[i] = int64(binary.LittleEndian.Uint64(data[from:])&(1<<(8*n&63)-1)) | int64(n)<<56
		default:
			var padded [8]byte
			copy(padded[:], data[from:end])
			words[i] = int64(binary.LittleEndian.Uint64(padded[:])) | int64(n)<<56
		}
		from = int(end)
	}
}

// plainInts reports whether a vector's values are equal just when its Ints are,
// whatever they are compared with.
func plainInts(v *batch.Vector) bool {
	return v.Type.Kind != rel.Decimal && v.Storage() == batch.InInts
}

// sized returns n elements of no particular content, in s if they fit.
func sized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
