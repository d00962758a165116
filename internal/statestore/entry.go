package statestore

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"
)

// Never is when an entry without a timer is due.
const Never = math.MaxInt64

const prefixSize = 8

// AppendKey appends the key under which a canonical key is stored.
func AppendKey(dst, canonical []byte) []byte {
	return append(binary.BigEndian.AppendUint64(dst, xxh3.Hash(canonical)), canonical...)
}

// Canonical undoes [AppendKey].
func Canonical(key []byte) []byte { return key[prefixSize:] }

func prefix(key []byte) uint64 { return binary.BigEndian.Uint64(key) }

// Range is the hashes from Low to High, both included.
type Range struct {
	Low  uint64 `json:"low"`
	High uint64 `json:"high"`
}

// Everything holds every key.
var Everything = Range{0, math.MaxUint64}

// RangeOf returns the hashes that a shuffle to n partitions sends to one.
func RangeOf(partition, n int) Range {
	start := func(p int) uint64 {
		quotient, remainder := bits.Div64(uint64(p), 0, uint64(n))
		return quotient + min(remainder, 1)
	}
	if partition == n-1 {
		return Range{start(partition), math.MaxUint64}
	}
	return Range{start(partition), start(partition+1) - 1}
}

// Holds reports whether a stored key is in the range.
func (r Range) Holds(key []byte) bool { return r.Low <= prefix(key) && prefix(key) <= r.High }

func (r Range) overlaps(other Range) bool { return r.Low <= other.High && other.Low <= r.High }

// Entry is what is stored for a key. The zero value stands for a deleted one.
type Entry struct {
	Live bool
	Due  int64
	Row  []byte
}

const (
	deleted = iota
	untimed
	timed
)

// Append appends the entry's encoding.
func (e Entry) Append(dst []byte) []byte {
	switch {
	case !e.Live:
		return append(dst, deleted)
	case e.Due == Never:
		return append(append(dst, untimed), e.Row...)
	}
	return append(appendTime(append(dst, timed), e.Due), e.Row...)
}

// ParseEntry undoes [Entry.Append]. The row aliases value.
func ParseEntry(value []byte) Entry {
	switch value[0] {
	case deleted:
		return Entry{}
	case untimed:
		return Entry{true, Never, value[1:]}
	}
	return Entry{true, timeOf(value[1:]), value[1+prefixSize:]}
}

func appendTime(dst []byte, t int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(t)^1<<63)
}

func timeOf(src []byte) int64 { return int64(prefix(src) ^ 1<<63) }

// AppendRecord appends a key and its value.
func AppendRecord(dst, key, value []byte) []byte {
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(len(key))), uint64(len(value)))
	return append(append(dst, key...), value...)
}

// CutRecord splits off the first record of data, which has been verified.
func CutRecord(data []byte) (key, value, rest []byte) {
	keyLen, valueLen, start := uint64(data[0]), uint64(data[1]), 2
	if keyLen|valueLen >= 0x80 {
		var n int
		keyLen, start = binary.Uvarint(data)
		valueLen, n = binary.Uvarint(data[start:])
		start += n
	}
	data = data[start:]
	return data[:keyLen], data[keyLen : keyLen+valueLen], data[keyLen+valueLen:]
}
