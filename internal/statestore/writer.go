package statestore

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/gamelan-dataflow/gamelan/shuffle"
)

const (
	header    = "gamelan state segment 1\n"
	blockSize = 4 << 10
	indexSize = prefixSize + 8 + 4 // of one block's entry
)

func checksum(data []byte) uint32 { return uint32(xxh3.Hash(data)) }

// Draft is a segment's file while it is written. End it with Finish or Discard.
type Draft interface {
	io.Writer
	// Finish makes the file last, and returns a segment with its name, size and ETag.
	Finish() (Segment, error)
	Discard()
}

// Writer writes one segment. It makes no file unless it is given an entry.
type Writer struct {
	create func() (Draft, error)
	timers *shuffle.Sorter

	draft               Draft
	out                 *bufio.Writer
	at                  int64
	block, index, timer []byte
	hashes              Range
	err                 error
}

// NewWriter returns a writer. It needs the sorter only for entries that fall due.
func NewWriter(create func() (Draft, error), timers *shuffle.Sorter) *Writer {
	return &Writer{create: create, timers: timers}
}

// Add adds an encoded [Entry], whose key follows all earlier ones.
func (w *Writer) Add(key, value []byte) {
	if w.draft == nil && w.err == nil {
		if w.draft, w.err = w.create(); w.err == nil {
			w.out, w.hashes.Low = bufio.NewWriterSize(w.draft, 64<<10), prefix(key)
			w.write([]byte(header))
		}
	}
	if w.hashes.High = prefix(key); value[0] == timed {
		w.timer = append(append(w.timer[:0], value[1:1+prefixSize]...), key...)
		w.timers.Add(w.timer, nil)
	}
	w.add(key, value)
}

func (w *Writer) add(key, value []byte) {
	if len(w.block) == 0 {
		w.index = append(w.index, key[:prefixSize]...)
	}
	if w.block = AppendRecord(w.block, key, value); len(w.block) >= blockSize {
		w.endBlock()
	}
}

func (w *Writer) endBlock() {
	if len(w.block) > 0 {
		w.write(w.block)
		w.index = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(w.index, uint64(w.at)), checksum(w.block))
		w.block = w.block[:0]
	}
}

func (w *Writer) write(data []byte) {
	if w.at += int64(len(data)); w.err == nil {
		_, w.err = w.out.Write(data)
	}
}

func (w *Writer) endSection(start int64) Section {
	w.endBlock()
	s := Section{Start: start, Index: w.at, End: w.at + int64(len(w.index)), Sum: checksum(w.index)}
	w.write(w.index)
	w.index = w.index[:0]
	return s
}

// Finish returns a run of the segment, or an empty one if there was no entry.
func (w *Writer) Finish() (Run, error) {
	if w.draft == nil || w.err != nil {
		return nil, w.err
	}
	entries, timers, first, last := w.endSection(int64(len(header))), Section{}, int64(Never), int64(0)
	if w.timer != nil {
		sorted, err := w.timers.Sorted()
		if err != nil {
			return nil, err
		}
		for key, _, ok := sorted.Next(); ok; key, _, ok = sorted.Next() {
			last = timeOf(key)
			first = min(first, last)
			w.add(key, nil)
		}
		timers, w.err = w.endSection(entries.End), cmp.Or(w.err, sorted.Err())
	}
	if err := cmp.Or(w.err, w.out.Flush()); err != nil {
		return nil, err
	}
	s, err := w.draft.Finish()
	if err != nil {
		return nil, err
	}
	w.draft, s.Range, s.Entries = nil, w.hashes, entries
	if w.timer != nil {
		s.Timers, s.FirstDue, s.LastDue = timers, first, last
	}
	return Run{s}, nil
}

// Close removes a file that was not finished.
func (w *Writer) Close() {
	if w.draft != nil {
		w.draft.Discard()
	}
}
