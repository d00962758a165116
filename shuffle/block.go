package shuffle

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/zeebo/xxh3"
)

const (
	entrySize    = 20
	footerSize   = 16
	streamHeader = 16
	magic        = "GBL"
	version      = 1
)

// entry locates one frame.
type entry struct {
	segment, size, rows uint32
	offset              int64 // in the file
	frame               []byte
}

// block is a finished block: in the file at path, or else in its entries.
type block struct {
	entries []entry // by segment, then in the order written
	path    string
	held    int64 // bytes taken from a pool
}

// span returns the entries of the segments in [from, to).
func (b *block) span(from, to int) []entry {
	first := func(segment int) int {
		i, _ := slices.BinarySearchFunc(b.entries, segment, func(e entry, s int) int { return cmp.Compare(int(e.segment), s) })
		return i
	}
	return b.entries[first(from):first(max(from, to))]
}

// send writes the stream of the segments in [from, to).
func (b *block) send(w io.Writer, from, to int) error {
	entries := b.span(from, to)
	var size, rows uint64
	for _, e := range entries {
		size += uint64(e.size)
		rows += uint64(e.rows)
	}
	header := binary.LittleEndian.AppendUint64(make([]byte, 0, streamHeader), size)
	if _, err := w.Write(binary.LittleEndian.AppendUint64(header, rows)); err != nil {
		return err
	}
	return b.copyFrames(w, entries)
}

func (b *block) copyFrames(w io.Writer, entries []entry) error {
	buf := buffers.Get().(*[]byte)
	defer buffers.Put(buf)
	for unread := (frameQueue{block: b, entries: entries}); len(unread.entries) > 0; {
		frame, err := unread.pop(*buf)
		if err != nil {
			return err
		}
		if _, err := w.Write(frame); err != nil {
			return err
		}
	}
	return nil
}

// export writes the block as a file.
func (b *block) export(w io.Writer) error {
	moved := slices.Clone(b.entries)
	var offset int64
	for i := range moved {
		moved[i].offset = offset
		offset += int64(moved[i].size)
	}
	if err := b.copyFrames(w, b.entries); err != nil {
		return err
	}
	_, err := w.Write(encodeIndex(moved))
	return err
}

// encodeIndex returns what follows the frames in a file.
func encodeIndex(entries []entry) []byte {
	out := make([]byte, 0, len(entries)*entrySize+footerSize)
	for _, e := range entries {
		out = binary.LittleEndian.AppendUint32(out, e.segment)
		out = binary.LittleEndian.AppendUint32(out, e.size)
		out = binary.LittleEndian.AppendUint32(out, e.rows)
		out = binary.LittleEndian.AppendUint64(out, uint64(e.offset))
	}
	out = binary.LittleEndian.AppendUint64(out, xxh3.Hash(out))
	out = binary.LittleEndian.AppendUint32(out, uint32(len(entries)))
	return append(append(out, magic...), version)
}

// openBlock reads a file's index.
func openBlock(path string) (*block, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	end, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	var footer [footerSize]byte
	if _, err := f.ReadAt(footer[:], end-footerSize); err != nil || string(footer[12:15]) != magic {
		return nil, fmt.Errorf("%w: its file has no footer", ErrDamaged)
	}
	if footer[15] != version {
		return nil, fmt.Errorf("the block has format version %d, and this release reads version %d", footer[15], version)
	}
	size := int64(binary.LittleEndian.Uint32(footer[8:])) * entrySize
	index := make([]byte, min(size, end))
	if _, err := f.ReadAt(index, end-footerSize-size); err != nil || xxh3.Hash(index) != binary.LittleEndian.Uint64(footer[:]) {
		return nil, fmt.Errorf("%w: its index fails its checksum", ErrDamaged)
	}
	b := &block{path: path, entries: make([]entry, 0, size/entrySize)}
	for e := range slices.Chunk(index, entrySize) {
		b.entries = append(b.entries, entry{
			segment: binary.LittleEndian.Uint32(e),
			size:    binary.LittleEndian.Uint32(e[4:]),
			rows:    binary.LittleEndian.Uint32(e[8:]),
			offset:  int64(binary.LittleEndian.Uint64(e[12:])),
		})
	}
	return b, nil
}
