package statestore

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// Reader goes forward through a range of a table: by Find, or else by Before.
// What it returns lasts until its next call. After a fault it finds nothing
// more, so what Before has emitted counts only if Close returns nil.
type Reader struct {
	cursors []*cursor // newest first
	within  Range
	started bool
}

// Read returns a reader of the table, whose segments have been located.
func (t Table) Read(ctx context.Context, files *storage.Files, within Range) *Reader {
	r := &Reader{within: within}
	for _, run := range slices.Backward(t) {
		if run = slices.DeleteFunc(slices.Clone(run), func(s Segment) bool { return !s.overlaps(within) }); len(run) > 0 {
			r.cursors = append(r.cursors, &cursor{ctx: ctx, files: files, rest: run})
		}
	}
	return r
}

// Find returns the entry of a key that follows all those asked for before.
func (r *Reader) Find(key []byte) (Entry, error) {
	for _, c := range r.cursors {
		if c.seek(key); c.err != nil {
			return Entry{}, c.err
		} else if bytes.Equal(c.key, key) {
			return ParseEntry(c.value), nil
		}
	}
	return Entry{}, nil
}

// Before emits the encoded entries, deleted ones included, that precede a key,
// and passes over that key's own. With a nil key it emits all that are left.
func (r *Reader) Before(key []byte, emit func(key, value []byte)) {
	if !r.started {
		r.started = true
		for _, c := range r.cursors {
			c.seek(binary.BigEndian.AppendUint64(nil, r.within.Low))
		}
	}
	for {
		var least *cursor
		for _, c := range r.cursors {
			if c.done {
				continue
			}
			if least == nil || prefix(c.key) <= prefix(least.key) && bytes.Compare(c.key, least.key) < 0 {
				least = c
			} else if prefix(c.key) == prefix(least.key) && bytes.Equal(c.key, least.key) {
				c.next() // a newer run has the key, and will emit it
			}
		}
		if least == nil || !r.within.Holds(least.key) {
			return
		}
		order := -1
		if key != nil {
			order = bytes.Compare(least.key, key)
		}
		if order < 0 {
			emit(least.key, least.value)
		}
		if order <= 0 {
			least.next()
		}
		if order >= 0 {
			return
		}
	}
}

// Close closes the files, and returns the faults that were met.
func (r *Reader) Close() (err error) {
	for _, c := range r.cursors {
		c.close()
		err = errors.Join(err, c.err)
	}
	return err
}

// Due emits the keys in a range that some run has as due after one time and no
// later than another. A newer run may say otherwise, and a key may come twice.
func (t Table) Due(ctx context.Context, files *storage.Files, within Range, after, until int64, emit func(key []byte)) error {
	for s := range t.Segments() {
		if s.Timers == (Section{}) || !s.overlaps(within) || after >= until || s.FirstDue > until || s.LastDue <= after {
			continue
		}
		c := &cursor{ctx: ctx, files: files, rest: Run{*s}, timers: true}
		for c.seek(appendTime(nil, after+1)); !c.done && timeOf(c.key) <= until; c.next() {
			if key := c.key[prefixSize:]; within.Holds(key) {
				emit(key)
			}
		}
		if c.close(); c.err != nil {
			return c.err
		}
	}
	return nil
}
