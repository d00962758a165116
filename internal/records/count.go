package records

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unsafe"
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

// scan passes the text between two offsets to use, in parts that last only for the call.
func (t *Text) scan(from, to int64, use func(string)) error {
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
		// use keeps nothing, so the buffer can be a string until it is filled again.
		use(unsafe.String(&buf[0], n))
	}
	return cmp.Or(err, r.Close())
}

// Count is the counting pass over a piece whose records have no quoting.
func (t *Text) Count() (Summary, error) {
	s := Summary{First: t.start == 0, Counted: true}
	if t.decode != nil {
		return s, nil // the first piece reads it all
	}
	err := t.scan(t.start, t.end, func(text string) { s.Lines += int64(strings.Count(text, string(t.newline))) })
	return s, err
}

// probeSize is how much of a piece's end is tried before the whole of it.
const probeSize = 16 << 10

// Count is the counting pass over a piece, in place of reading its records. It
// counts lines only if asked to.
//
// Wherever a piece starts, one quoted field is as a rule enough to settle the
// state after it. So a file that has them costs only a look at each piece's end.
func (c *CSV) Count(lines bool) (s Summary, err error) {
	t := c.t
	if s.First = t.start == 0; t.decode != nil {
		return s, nil // the first piece reads it all
	}
	if lines {
		if s, err = t.Count(); err != nil {
			return s, err
		}
	}
	from := max(t.start, c.body)
	probe := max(from, t.end-probeSize)
	if s.Quoting, err = c.transition(probe, t.end); err == nil && probe > from && slices.Min(s.Quoting[:]) != slices.Max(s.Quoting[:]) {
		s.Quoting, err = c.transition(from, t.end)
	}
	if t.start <= c.body {
		s.Quoting = transition{s.Quoting[opening], s.Quoting[opening], s.Quoting[opening]}
	}
	return s, err
}

func (c *CSV) transition(from, to int64) (transition, error) {
	states := unchanged
	err := c.t.scan(from, to, func(text string) {
		before := states
		for i, state := range before {
			if same := slices.Index(before[:i], state); same >= 0 {
				states[i] = states[same]
			} else {
				states[i] = c.advance(state, text)
			}
		}
	})
	return states, err
}
