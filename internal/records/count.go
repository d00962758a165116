package records

import (
	"bytes"
	"cmp"
	"sync"
)

// quoting is where an offset of a CSV file stands with regard to quotes.
type quoting uint8

const (
	// opening is where a quote opens a quoted stretch: at a field's start, or
	// just after one has closed, which is how "" stands for a quote.
	opening quoting = iota
	// plain is inside an unquoted field, where a quote is a character like any other.
	plain
	quoted
)

// transition gives the state after some bytes for each state before them.
type transition [3]quoting

var unchanged = transition{opening, plain, quoted}

// Position is what a reader cannot tell from its own piece.
type Position struct {
	Quoting quoting
	Lines   int64 // the line ends before the piece
	Counted bool  // whether Lines is known
}

// Summary is what the counting pass finds in one piece, whatever precedes it.
type Summary struct {
	First   bool // of its file
	Quoting transition
	Lines   int64
	Counted bool
}

// After returns the position after a piece that starts at p.
func (p Position) After(s Summary) Position {
	if s.First {
		p = Position{Counted: true}
	}
	return Position{s.Quoting[p.Quoting], p.Lines + s.Lines, p.Counted && s.Counted}
}

var scanBuffers = sync.Pool{New: func() any { return new([blockSize]byte) }}

// scan passes the text between two offsets to use, in a buffer that is reused.
func (t *Text) scan(from, to int64, use func([]byte)) error {
	if from >= to {
		return nil
	}
	r, err := t.open(from, to)
	if err != nil {
		return err
	}
	buf := scanBuffers.Get().(*[blockSize]byte)
	defer scanBuffers.Put(buf)
	for n := blockSize; n == blockSize && err == nil; {
		n, err = fill(r, buf[:])
		use(buf[:n])
	}
	return cmp.Or(err, r.Close())
}

// Count is the counting pass over a piece whose records have no quoting.
func (t *Text) Count() (Summary, error) {
	s := Summary{First: t.start == 0, Counted: true}
	if t.decode != nil {
		return s, nil // the first piece reads it all
	}
	err := t.scan(t.start, t.end, func(text []byte) { s.Lines += int64(bytes.Count(text, []byte{t.newline})) })
	return s, err
}
