package statestore

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sort"

	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// A read takes one block. It doubles while the blocks that are wanted lie no
// further apart than a request is worth, so dense look-ups become a scan.
type pace struct{ gap, most int64 }

var (
	localPace  = pace{gap: blockSize, most: 128 << 10}
	remotePace = pace{gap: 1 << 20, most: 2 << 20}
)

// cursor moves forward through one section of each of a run's segments. It has
// one file open at a time.
type cursor struct {
	ctx    context.Context
	files  *storage.Files
	rest   Run // those that have not been opened
	timers bool

	segment *Segment
	section Section
	file    storage.Reader
	pace    pace
	index   []byte
	block   int

	window   []byte
	windowAt int64

	data       []byte // what follows the current record in its block
	key, value []byte // nil before the first record, and after the last
	done       bool
	err        error
}

func (c *cursor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
	c.key, c.done = nil, true
}

func (c *cursor) close() {
	if c.file != nil {
		if err := c.file.Close(); err != nil {
			c.fail(err)
		}
		c.file = nil
	}
}

func (c *cursor) read(into []byte, at int64) bool {
	if n, err := c.file.ReadAt(into, at); n < len(into) {
		if errors.Is(err, io.EOF) {
			err = damaged(c.segment.File.Path)
		}
		c.fail(err)
	}
	return !c.done
}

// open goes to before the first block of the next segment, or to the end.
func (c *cursor) open() {
	if c.close(); len(c.rest) == 0 || c.done {
		c.fail(nil)
		return
	}
	c.segment, c.rest = &c.rest[0], c.rest[1:]
	if c.section = c.segment.Entries; c.timers {
		c.section = c.segment.Timers
	}
	var err error
	if c.file, err = c.files.Open(c.ctx, c.segment.File); err != nil {
		c.file = nil
		c.fail(err)
		return
	}
	if c.pace = localPace; storage.IsRemote(c.file) {
		c.pace = remotePace
	}
	size := int(c.section.End - c.section.Index)
	c.index, c.block, c.data, c.key, c.window = slices.Grow(c.index[:0], size)[:size], -1, nil, nil, c.window[:0]
	if c.read(c.index, c.section.Index) && checksum(c.index) != c.section.Sum {
		c.fail(damaged(c.segment.File.Path))
	}
}

func (c *cursor) blocks() int { return len(c.index) / indexSize }

func (c *cursor) end(block int) int64 {
	if block < 0 {
		return c.section.Start
	}
	return int64(binary.BigEndian.Uint64(c.index[block*indexSize+prefixSize:]))
}

func (c *cursor) load(block int) {
	from, to, held := c.end(block-1), c.end(block), int64(len(c.window))
	if held == 0 || to > c.windowAt+held {
		size := to - from
		if held > 0 && from-(c.windowAt+held) <= c.pace.gap {
			size = max(size, min(2*held, c.pace.most, c.section.Index-from))
		}
		c.window, c.windowAt = slices.Grow(c.window[:0], int(size))[:size], from
		if !c.read(c.window, from) {
			return
		}
	}
	c.block, c.data = block, c.window[from-c.windowAt:to-c.windowAt]
	if checksum(c.data) != binary.BigEndian.Uint32(c.index[(block+1)*indexSize-4:]) {
		c.fail(damaged(c.segment.File.Path))
	}
}

func (c *cursor) next() {
	for len(c.data) == 0 && !c.done {
		if c.file != nil && c.block+1 < c.blocks() {
			c.load(c.block + 1)
		} else {
			c.open()
		}
	}
	if !c.done {
		c.key, c.value, c.data = CutRecord(c.data)
	}
}

// seek goes to the first record at or after key, unless it is there or beyond.
func (c *cursor) seek(key []byte) {
	if c.done || c.key != nil && bytes.Compare(c.key, key) >= 0 {
		return
	}
	wanted := prefix(key)
	if c.file == nil || !c.timers && c.segment.High < wanted {
		for !c.timers && len(c.rest) > 0 && c.rest[0].High < wanted {
			c.rest = c.rest[1:]
		}
		if c.open(); c.done {
			return
		}
	}
	// The key cannot lie before the last block that starts with a lesser prefix.
	startsAfter := func(block int) bool { return prefix(c.index[block*indexSize:]) >= wanted }
	if ahead := c.block + 1; ahead < c.blocks() && !startsAfter(ahead) {
		c.load(ahead + sort.Search(c.blocks()-ahead, func(i int) bool { return startsAfter(ahead + i) }) - 1)
	}
	for c.next(); !c.done && (prefix(c.key) < wanted || bytes.Compare(c.key, key) < 0); {
		c.next()
	}
}
