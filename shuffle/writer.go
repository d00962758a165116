package shuffle

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"os"
	"path/filepath"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// ErrRowTooLarge marks a row of more than [MaxRow] bytes.
var ErrRowTooLarge = errors.New("a row takes more than the limit of 1 GiB")

// WriteOptions say how a block is written.
type WriteOptions struct {
	Compression Compression
	Memory      int64 // for rows that wait for their frame to fill
	Raw         bool  // compress only what goes to disk
	Reread      bool  // it is read many times, so compress only where that saves half
	Digest      bool  // hash each row, so that a recomputation can be checked
	Inline      int64 // a block of up to this size is returned, not stored
	Durable     bool  // on disk before Close returns
	Fullest     bool  // say which segments have the most rows
}

// Writer writes one block. Its first error sticks, and Close returns it.
type Writer struct {
	opts  WriteOptions
	pool  *Pool
	path  string // where the block goes if it leaves memory
	store *Store
	id    lineage.BlockID

	open    []openFrame // by segment
	pending int64       // the capacity of open frames
	framer  framer
	block   block
	file    *os.File
	out     *bufio.Writer

	stored, raw int64
	digest      lineage.Digest
	rows        []int64 // by segment, if the fullest are wanted
	err         error
}

type openFrame struct {
	data []byte // spare room for the header, then rows
	rows int
}

// Add appends an encoded row to a segment.
func (w *Writer) Add(segment int, row []byte) {
	f := w.frame(segment, len(row))
	f.data = append(f.data, row...)
	w.added(segment, f, row)
}

// AddRecord appends a keyed row to a segment.
func (w *Writer) AddRecord(segment int, key, value []byte) {
	f := w.frame(segment, recordOverhead+len(key)+len(value))
	start := len(f.data)
	f.data = appendRecord(f.data, key, value)
	w.added(segment, f, f.data[start:])
}

// Digests reports whether the block's rows are hashed.
func (w *Writer) Digests() bool { return w.opts.Digest }

// AddPiece appends many rows to a segment, as the value of one record. If the
// writer [Writer.Digests], hashes has one for each row: the digest then does not
// depend on how rows were cut into pieces.
func (w *Writer) AddPiece(segment int, piece []byte, rows int, hashes []uint64) {
	f := w.frame(segment, recordOverhead+len(piece))
	f.data = appendRecord(f.data, nil, piece)
	for _, h := range hashes {
		w.fold(segment, h)
	}
	w.digest.Rows += int64(rows)
	w.tally(segment, rows-1) // its frame counts it as one
	if f.rows++; len(f.data) >= frameSize/2 {
		w.cut(segment, f)
	}
}

// frame returns a segment's open frame, with room for n more bytes.
func (w *Writer) frame(segment, n int) *openFrame {
	if segment < len(w.open) {
		if f := &w.open[segment]; cap(f.data)-len(f.data) > n {
			return f
		}
	}
	return w.grow(segment, n)
}

func (w *Writer) grow(segment, n int) *openFrame {
	if n > MaxRow {
		w.fail(ErrRowTooLarge)
	}
	if w.pending > max(w.opts.Memory, 4*bufferSize) {
		w.cutAll()
	}
	for segment >= len(w.open) {
		w.open = append(w.open, openFrame{})
	}
	f := &w.open[segment]
	w.pending -= int64(cap(f.data))
	if f.data == nil {
		f.data = make([]byte, frameHeader, frameHeader+n+64)
	} else {
		f.data = append(make([]byte, 0, max(len(f.data)+n+1, min(4*cap(f.data), bufferSize))), f.data...)
	}
	w.pending += int64(cap(f.data))
	return f
}

func (w *Writer) added(segment int, f *openFrame, row []byte) {
	if w.opts.Digest {
		w.hash(segment, row)
	}
	w.digest.Rows++
	if f.rows++; len(f.data) >= frameSize || f.rows >= frameSize {
		w.cut(segment, f)
	}
}

func (w *Writer) hash(segment int, row []byte) { w.fold(segment, xxh3.Hash(row)) }

func (w *Writer) fold(segment int, rowHash uint64) {
	h := mix(rowHash, 2*uint64(segment)+golden)
	w.digest.Set += h
	w.digest.Order = bits.RotateLeft64(w.digest.Order^h, 27) * golden
}

// cut closes an open frame and adds it to the block.
func (w *Writer) cut(segment int, f *openFrame) {
	if f.rows > 0 && w.err == nil {
		how := w.opts.Compression
		if w.opts.Raw && w.pool != nil && w.file == nil {
			how = Uncompressed
		}
		w.raw += int64(len(f.data))
		w.tally(segment, f.rows)
		w.keep(segment, f.rows, w.framer.seal(f.data, f.rows, how, w.opts.Reread))
	}
	if f.data != nil {
		f.data, f.rows = f.data[:frameHeader], 0
	}
}

func (w *Writer) cutAll() {
	for segment := range w.open {
		w.cut(segment, &w.open[segment])
	}
	clear(w.open)
	w.pending = 0
}

// entryCost is what a frame takes in memory beyond its bytes.
const entryCost = 64

func (w *Writer) keep(segment, rows int, frame []byte) {
	e := entry{segment: uint32(segment), size: uint32(len(frame)), rows: uint32(rows), offset: w.stored}
	w.stored += int64(len(frame))
	// The allocator rounds a frame's size up, by an eighth at most.
	cost := int64(len(frame)+len(frame)/8) + entryCost
	switch {
	case w.file == nil && w.stored <= w.opts.Inline:
		e.frame = bytes.Clone(frame)
	case w.file == nil && w.pool.take(cost):
		w.block.held += cost
		e.frame = bytes.Clone(frame)
	case w.toDisk():
		_, err := w.out.Write(frame)
		w.fail(err)
	}
	w.block.entries = append(w.block.entries, e)
}

// toDisk moves the block to its file, if it is not there yet.
func (w *Writer) toDisk() bool {
	if w.file == nil && w.err == nil {
		if w.file, w.err = create(w.path); w.err != nil {
			return false
		}
		w.out = bufio.NewWriterSize(w.file, frameSize/4)
		for i := range w.block.entries {
			_, err := w.out.Write(w.block.entries[i].frame)
			w.fail(err)
			w.block.entries[i].frame = nil
		}
		w.pool.give(w.block.held)
		w.block.held, w.block.path = 0, w.path
	}
	return w.err == nil
}

// create makes a new file, and its folders if need be. Rows are private.
func create(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
}

func (w *Writer) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// finish completes the block, or discards it and says why.
func (w *Writer) finish() (*block, error) {
	w.cutAll()
	if w.pool == nil && !w.inline() {
		w.toDisk()
	}
	slices.SortStableFunc(w.block.entries, func(a, b entry) int { return cmp.Compare(a.segment, b.segment) })
	if w.file != nil {
		_, err := w.out.Write(encodeIndex(w.block.entries))
		w.fail(err)
		w.fail(w.out.Flush())
		if w.opts.Durable {
			w.fail(w.file.Sync())
		}
		w.fail(w.file.Close())
	}
	// A task remembers the writer of each of its spills, and may have thousands.
	w.open, w.out, w.framer = nil, nil, framer{}
	if w.err != nil {
		w.Discard()
		return nil, fmt.Errorf("writing a block: %w", w.err)
	}
	return new(w.block), nil
}

func (w *Writer) inline() bool { return w.opts.Inline > 0 && w.stored <= w.opts.Inline }

// Close completes the block and describes it, leaving out its worker.
func (w *Writer) Close() (lineage.Block, error) {
	b, err := w.finish()
	if err != nil {
		return lineage.Block{}, err
	}
	info := lineage.Block{ID: w.id, Bytes: w.stored, RawBytes: w.raw, Digest: w.digest, Fullest: w.fullest()}
	if w.inline() {
		var stream bytes.Buffer
		err = b.send(&stream, 0, AllSegments)
		info.Inline = stream.Bytes()
	} else if b.path == "" {
		w.store.hold(w.id, b)
	}
	return info, err
}

// Spilled is how many bytes went to disk because the pool was full.
func (w *Writer) Spilled() int64 {
	if w.pool == nil || w.file == nil {
		return 0
	}
	return w.stored
}

// Discard frees what the writer holds, in place of Close.
func (w *Writer) Discard() {
	if w.file != nil {
		w.file.Close()
	}
	w.block.free(w.pool)
}

// free gives back a block's memory, or deletes its file.
func (b *block) free(pool *Pool) {
	pool.give(b.held)
	b.held = 0
	if b.path != "" {
		os.Remove(b.path)
	}
}
