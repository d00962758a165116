package shuffle

import (
	"os"
)

// Shelf is a spill file of byte strings that can be read in any order, even
// while more are added.
type Shelf struct {
	scratch *Scratch
	w       *Writer // has the file, so that the scratch space deletes it
	size    int64
}

// Place is where a string is on its shelf.
type Place struct {
	offset int64
	size   int
}

// shelfBuffers is shared by a task's shelves, of which there may be dozens.
type shelfBuffers struct {
	framer      framer
	raw, packed []byte
}

// Shelf returns an empty shelf. It has no file until something is put on it.
func (s *Scratch) Shelf() *Shelf { return &Shelf{scratch: s} }

// Put writes a string.
func (s *Shelf) Put(data []byte) (Place, error) {
	if len(data) > MaxRow {
		return Place{}, ErrRowTooLarge
	}
	if s.w == nil {
		s.w = s.scratch.create()
		s.w.file, s.w.err = create(s.w.path)
	}
	if s.w.err != nil {
		return Place{}, s.w.err
	}
	b := &s.scratch.shelves
	b.raw = append(sized(b.raw, frameHeader), data...)
	frame := b.framer.seal(b.raw, 1, s.scratch.compression, false)
	place := Place{s.size, len(frame)}
	s.size += int64(len(frame))
	s.scratch.spilled += int64(len(frame))
	_, err := s.w.file.Write(frame)
	return place, err
}

// Get reads a string, which lasts until any of the task's shelves is next used.
func (s *Shelf) Get(place Place) (data []byte, err error) {
	b := &s.scratch.shelves
	b.packed = sized(b.packed, place.size)
	if _, err := s.w.file.ReadAt(b.packed, place.offset); err != nil {
		return nil, cutShort(err)
	}
	if err := verify(b.packed); err != nil || !compressed(b.packed) {
		return b.packed[frameHeader:], err
	}
	b.raw, err = decompress(b.raw, b.packed)
	return b.raw, err
}

// Close deletes the shelf's file.
func (s *Shelf) Close() {
	if s.w != nil && s.w.file != nil {
		s.w.file.Close()
		os.Remove(s.w.path)
		s.w.file = nil
	}
}
