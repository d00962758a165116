package shuffle

import (
	"fmt"
	"os"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// Scratch is where one task spills. It is not safe for concurrent use.
type Scratch struct {
	prefix      string
	memory      int64
	compression Compression
	writers     []*Writer // that have files
	files       int
	spilled     int64
	shelves     shelfBuffers
}

// Scratch returns the spill space of an attempt, each of whose operators may
// hold the given number of bytes.
func (s *Store) Scratch(id lineage.BlockID, memory int64, compression Compression) *Scratch {
	return &Scratch{prefix: s.path(id), memory: memory, compression: compression}
}

// Memory is the number of bytes that one operator may hold.
func (s *Scratch) Memory() int64 { return s.memory }

// Spilled is the number of bytes that have gone to disk.
func (s *Scratch) Spilled() int64 { return s.spilled }

// create starts a file of one segment.
func (s *Scratch) create() *Writer {
	s.files++
	w := &Writer{opts: WriteOptions{Compression: s.compression}, path: fmt.Sprintf("%s.spill%d", s.prefix, s.files)}
	s.writers = append(s.writers, w)
	return w
}

func (s *Scratch) finish(w *Writer) (*block, error) {
	b, err := w.finish()
	s.spilled += w.stored
	return b, err
}

// write spills records as one file.
func (s *Scratch) write(records Records) (*block, error) {
	w := s.create()
	for key, value, ok := records.Next(); ok && w.err == nil; key, value, ok = records.Next() {
		w.AddRecord(0, key, value)
	}
	if err := records.Err(); err != nil {
		return nil, err
	}
	return s.finish(w)
}

// Close deletes what was spilled.
func (s *Scratch) Close() {
	for _, w := range s.writers {
		if w.file != nil {
			w.file.Close()
			os.Remove(w.path)
		}
	}
	s.writers = nil
}

func (b *block) reader() *Reader {
	return &Reader{frameQueue: frameQueue{block: b, entries: b.entries}}
}

// Spool is a list of encoded rows that can be read many times. It moves to
// disk when it outgrows its memory.
type Spool struct {
	scratch *Scratch
	memory  int
	data    []byte
	w       *Writer
	file    *block
}

// Spool returns an empty spool that holds up to memory bytes.
func (s *Scratch) Spool(memory int64) *Spool { return &Spool{scratch: s, memory: int(memory)} }

// Add appends a row. It may not follow Each without a Reset between.
func (s *Spool) Add(row []byte) {
	if s.w == nil && len(s.data)+len(row) < s.memory {
		s.data = appendRecord(s.data, nil, row)
		return
	}
	if s.w == nil {
		s.w = s.scratch.create()
	}
	s.w.AddRecord(0, nil, row)
}

// Each calls fn with every row, in order. A row lasts until fn returns.
func (s *Spool) Each(fn func(row []byte)) error {
	for data := s.data; len(data) > 0; {
		var row []byte
		_, row, data = cutRecord(data)
		fn(row)
	}
	if s.w == nil {
		return nil
	}
	if s.file == nil {
		var err error
		if s.file, err = s.scratch.finish(s.w); err != nil {
			return err
		}
	}
	rest := ReadRecords(s.file.reader())
	for _, row, ok := rest.Next(); ok; _, row, ok = rest.Next() {
		fn(row)
	}
	return rest.Err()
}

// Reset empties the spool.
func (s *Spool) Reset() {
	if s.w != nil {
		s.w.Discard()
	}
	s.data, s.w, s.file = s.data[:0], nil, nil
}
