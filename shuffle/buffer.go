package shuffle

import (
	"encoding/binary"
	"math/bits"
	"sync"
)

const (
	chunkBits = 18
	chunkSize = 1 << chunkBits
	// maxChunks is what a ref's 32-bit place can address.
	maxChunks = 1 << (32 - chunkBits)
	// refCost is a record's ref and its twin in the radix sort's spare list.
	refCost = 32
)

// ref stands for a record while it is sorted.
type ref struct {
	prefix uint64 // eight bytes of the key, padded with zeros
	place  uint32 // chunk and offset
	keyLen uint32
}

// buffer holds records in memory and sorts them by key, stably.
type buffer struct {
	chunks      [][]byte
	refs, spare []ref
	bytes       int64 // of the records
	free        [][]byte
}

// sortBuffers keeps buffers' memory from one task to the next.
var sortBuffers = sync.Pool{New: func() any { return &buffer{} }}

func (b *buffer) add(key, value []byte) {
	last := len(b.chunks) - 1
	if need := recordOverhead + len(key) + len(value); last < 0 || chunkSize-len(b.chunks[last]) < need {
		b.chunks = append(b.chunks, b.newChunk(need))
		last++
	}
	start := len(b.chunks[last])
	b.chunks[last] = appendRecord(b.chunks[last], key, value)
	b.bytes += int64(len(b.chunks[last]) - start)
	if len(b.refs) == cap(b.refs) {
		b.refs = append(make([]ref, 0, max(2*len(b.refs), 64)), b.refs...)
	}
	b.refs = append(b.refs, ref{prefix: prefixOf(key), place: uint32(last<<chunkBits | start), keyLen: uint32(len(key))})
}

func (b *buffer) newChunk(need int) []byte {
	if n := len(b.free); n > 0 && need <= chunkSize {
		chunk := b.free[n-1]
		b.free = b.free[:n-1]
		return chunk
	}
	return make([]byte, 0, max(need, chunkSize))
}

// exceeds reports whether the buffer has outgrown the given memory.
func (b *buffer) exceeds(memory int64) bool {
	return b.bytes+int64(len(b.refs))*refCost > memory || len(b.chunks) == maxChunks
}

func (b *buffer) reset() {
	for _, chunk := range b.chunks {
		if cap(chunk) == chunkSize {
			b.free = append(b.free, chunk[:0])
		}
	}
	clear(b.chunks)
	b.chunks, b.refs, b.bytes = b.chunks[:0], b.refs[:0], 0
}

func (b *buffer) release() {
	b.reset()
	sortBuffers.Put(b)
}

func (b *buffer) at(r ref) []byte { return b.chunks[r.place>>chunkBits][r.place&(chunkSize-1):] }

// prefixOf returns a key's first eight bytes as a number that orders like them.
func prefixOf(key []byte) uint64 {
	if len(key) >= 8 {
		return binary.BigEndian.Uint64(key)
	}
	var prefix uint64
	for i, c := range key {
		prefix |= uint64(c) << (56 - 8*i)
	}
	return prefix
}

// sorted sorts the records and returns them.
func (b *buffer) sorted() *bufferRecords {
	if cap(b.spare) < len(b.refs) {
		b.spare = make([]ref, cap(b.refs))
	}
	b.sortFrom(b.refs, 0)
	return &bufferRecords{buffer: b}
}

// sortFrom sorts refs whose keys agree on their first depth bytes, and whose
// prefixes hold the eight after those.
func (b *buffer) sortFrom(refs []ref, depth uint32) {
	for len(refs) > 1 {
		radixSort(refs, b.spare[:len(refs)])
		depth += 8
		// The last tie is left to the loop, so that long equal keys need no stack.
		var tie []ref
		for start, end := 0, 1; start < len(refs); start, end = end, end+1 {
			for end < len(refs) && refs[end].prefix == refs[start].prefix {
				end++
			}
			if end-start > 1 {
				b.sortFrom(tie, depth)
				tie = b.deepen(refs[start:end], depth)
			}
		}
		refs = tie
	}
}

// deepen takes refs that tie up to depth. Those whose keys end there differ
// only in length, and go first. It returns the others, with their next prefix.
func (b *buffer) deepen(refs []ref, depth uint32) []ref {
	longer := 0
	for i := range refs {
		refs[i].prefix = uint64(min(refs[i].keyLen, depth+1))
		if refs[i].keyLen > depth {
			longer++
		}
	}
	radixSort(refs, b.spare[:len(refs)])
	refs = refs[len(refs)-longer:]
	for i := range refs {
		key, _, _ := cutRecord(b.at(refs[i]))
		refs[i].prefix = prefixOf(key[depth:])
	}
	return refs
}

// radixSort sorts refs by prefix, stably, starting from the highest bit in
// which any two differ.
func radixSort(refs, spare []ref) {
	if len(refs) <= 24 {
		insertionSort(refs)
		return
	}
	var differ uint64
	ordered := true
	for i := 1; i < len(refs); i++ {
		differ |= refs[i].prefix ^ refs[0].prefix
		ordered = ordered && refs[i-1].prefix <= refs[i].prefix
	}
	if ordered {
		return
	}
	const maxWidth = 10
	width := min(maxWidth, bits.Len(uint(len(refs))), bits.Len64(differ))
	shift, mask := uint(bits.Len64(differ)-width)&63, uint64(1)<<width-1
	var table [1 << maxWidth]uint32
	ends := table[:mask+1]
	for _, r := range refs {
		ends[r.prefix>>shift&mask]++
	}
	var start uint32
	for digit, n := range ends {
		ends[digit] = start
		start += n
	}
	for _, r := range refs {
		digit := r.prefix >> shift & mask
		spare[ends[digit]] = r
		ends[digit]++
	}
	copy(refs, spare)
	start = 0
	for _, end := range ends {
		if end-start > 1 && shift > 0 {
			radixSort(refs[start:end], spare[start:end])
		}
		start = end
	}
}

func insertionSort(refs []ref) {
	for i := 1; i < len(refs); i++ {
		r, j := refs[i], i
		for ; j > 0 && refs[j-1].prefix > r.prefix; j-- {
			refs[j] = refs[j-1]
		}
		refs[j] = r
	}
}

// bufferRecords reads a sorted buffer.
type bufferRecords struct {
	buffer  *buffer
	next    int
	touched byte
}

func (r *bufferRecords) Next() (key, value []byte, ok bool) {
	refs := r.buffer.refs
	if r.next == len(refs) {
		return nil, nil, false
	}
	// Touching several records in a row lets their cache misses overlap.
	const ahead = 32
	if r.next%ahead == 0 {
		for _, next := range refs[r.next:min(r.next+ahead, len(refs))] {
			record := r.buffer.at(next)
			r.touched += record[0] + record[min(64, len(record)-1)]
		}
	}
	key, value, _ = cutRecord(r.buffer.at(refs[r.next]))
	r.next++
	return key, value, true
}

func (r *bufferRecords) Err() error { return nil }
