package shuffle

import (
	"encoding/binary"
	"errors"
	"io"
	"math/bits"

	"github.com/zeebo/xxh3"
)

// recordOverhead is the most that a record's two lengths take.
const recordOverhead = 2 * binary.MaxVarintLen32

func appendRecord(dst, key, value []byte) []byte {
	if len(key)|len(value) < 0x80 {
		dst = append(dst, byte(len(key)), byte(len(value)))
	} else {
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(len(key))), uint64(len(value)))
	}
	return append(append(dst, key...), value...)
}

// cutRecord splits off the first record of data, which has been verified.
func cutRecord(data []byte) (key, value, rest []byte) {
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

// Frames is a sequence of frames; see [Reader.Next].
type Frames interface {
	Next(keep bool) (data []byte, rows int, err error)
}

// Records is a sequence of keyed rows. A key and its value last until the
// next call. When Next reports no more, Err says whether that was the end.
type Records interface {
	Next() (key, value []byte, ok bool)
	Err() error
}

// RecordReader reads the records in a sequence of frames.
type RecordReader struct {
	frames Frames
	data   []byte
	err    error
}

// ReadRecords returns a reader of the records in frames.
func ReadRecords(frames Frames) *RecordReader { return &RecordReader{frames: frames} }

// Next implements [Records].
func (r *RecordReader) Next() (key, value []byte, ok bool) {
	for len(r.data) == 0 {
		if r.err != nil {
			return nil, nil, false
		}
		r.data, _, r.err = r.frames.Next(false)
	}
	key, value, r.data = cutRecord(r.data)
	return key, value, true
}

// Err implements [Records].
func (r *RecordReader) Err() error {
	if errors.Is(r.err, io.EOF) {
		return nil
	}
	return r.err
}

// Partition says which of n partitions a canonical key belongs to. It is the
// same in every process.
func Partition(key []byte, n int) int {
	p, _ := bits.Mul64(xxh3.Hash(key), uint64(n))
	return int(p)
}

// golden is 2^64 over the golden ratio: odd, with well-spread bits.
const golden = 0x9e3779b97f4a7c15

func mix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}

// Keeper makes lasting copies of bytes that are about to be overwritten, many
// to an allocation, for decoded strings to point into.
type Keeper struct {
	chunk []byte
}

// Keep returns a copy of b that never changes.
func (k *Keeper) Keep(b []byte) []byte {
	if cap(k.chunk)-len(k.chunk) < len(b) {
		k.chunk = make([]byte, 0, max(len(b), min(2*cap(k.chunk), 8<<10), 256))
	}
	start := len(k.chunk)
	k.chunk = append(k.chunk, b...)
	return k.chunk[start:len(k.chunk):len(k.chunk)]
}
