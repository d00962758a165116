package records

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// MaxColumns is the most fields that a record may have.
const MaxColumns = 1 << 16

// Dialect is the syntax of a file of separated values. A quote opens a quoted
// field only at the field's start, and "" inside it stands for a quote.
type Dialect struct {
	Separator byte // unless the file starts with a line such as "sep=;"
	NoQuotes  bool
	SkipLines int // above the header, or above the first record
	NoHeader  bool
}

// CSV reads the records that start in a piece. The lines may end in "\n" and
// "\r\n" or, if the first does, in "\r".
type CSV struct {
	// Header is the names in the first record that is not blank. It is nil if
	// there is none, or if the piece has nothing to read.
	Header       []string
	HeaderOffset int64
	HeaderErr    error // what is wrong with that record's syntax or bytes
	Spaced       bool  // whether a space follows each of its separators

	// Opening is the first few thousand bytes from where SkipLines starts to count.
	Opening string

	t       *Text
	w       *window
	body    int64 // where the records start
	started bool
	err     error
	cutter
	next int // the length of the record with its line end
}

// CSV reads what precedes the file's records. The caller closes the result.
func (t *Text) CSV(d Dialect) (*CSV, error) {
	c := &CSV{t: t, w: t.window(t.first, headSize-overrun), cutter: cutter{separator: d.Separator, newline: '\n', quotes: !d.NoQuotes}}
	if t.start >= t.end {
		return c, nil
	}
	if err := c.readHead(d); err != nil {
		c.Close()
		return nil, err
	}
	c.body = c.w.at
	return c, nil
}

// Close frees the reader.
func (c *CSV) Close() error { return c.w.close() }

// Separator returns the one in force.
func (c *CSV) Separator() byte { return c.separator }

func (c *CSV) readHead(d Dialect) error {
	t, w := c.t, c.w
	if err := t.refuseWide(); err != nil {
		return err
	}
	if err := w.extend(); err != nil {
		return err
	}
	if c.endsInCR(w.text, w.last) {
		c.newline, t.newline = '\r', '\r'
	}
	line, _, _ := strings.Cut(w.text, string(c.newline))
	// A spreadsheet may have padded the line with separators.
	if hint := strings.TrimRight(line, "\r"); len(hint) >= 5 && strings.EqualFold(hint[:4], "sep=") && ValidSeparator(rune(hint[4])) && strings.Trim(hint[5:], ",;\t") == "" {
		c.separator = hint[4]
		w.take(min(len(line)+1, len(w.text)))
	}
	c.Opening = w.text
	for skipped := 0; skipped < d.SkipLines && (w.text != "" || !w.last); {
		if end := strings.IndexByte(w.text, c.newline); end >= 0 {
			w.take(end + 1)
			skipped++
		} else if w.take(len(w.text)); !w.last {
			if err := w.extend(); err != nil {
				return err
			}
		}
	}
	for !d.NoHeader && c.Header == nil && c.read() {
		if !c.Blank() {
			c.HeaderOffset, c.HeaderErr = w.at, c.Flaw()
			c.Spaced = c.count > 1 && !slices.ContainsFunc(c.fields[1:], func(f Field) bool { return f.Quoted || !strings.HasPrefix(f.Text, " ") })
			for _, f := range c.fields {
				c.Header = append(c.Header, f.Text)
			}
		}
		w.take(c.next)
		c.next = 0
	}
	return c.err
}

// ValidSeparator reports whether a character can separate fields.
func ValidSeparator(r rune) bool { return r > 0 && r < 0x80 && r != '"' && r != '\r' && r != '\n' }

// Next moves to the next record, blank ones too. It returns false at the end of
// the piece, or with an error that leaves unknown where records start.
func (c *CSV) Next() bool {
	if !c.started {
		c.started = true
		c.err = c.seek()
	}
	c.w.take(c.next)
	c.next = 0
	return c.err == nil && c.w.at < c.w.wanted && c.read()
}

// Err returns the error that ended Next.
func (c *CSV) Err() error { return c.err }

// seek moves to the first record that starts in the piece.
func (c *CSV) seek() error {
	t := c.t
	if t.start >= t.end {
		c.w.wanted = 0
		return nil
	} else if t.start <= c.body {
		c.w.wanted = t.end
		return nil
	}
	if err := c.w.close(); err != nil {
		return err
	}
	w, state := t.window(t.start-1, t.end), t.source.Before.Quoting
	c.w = w
	if err := w.extend(); err != nil {
		return err
	}
	found := state != quoted && w.text[0] == c.newline
	for w.take(1); !found && w.at < t.end; {
		if w.text == "" {
			if err := w.extend(); err != nil || w.text == "" {
				return err
			}
		}
		line, _, ended := strings.Cut(w.text, string(c.newline))
		if ended {
			line = w.text[:len(line)+1]
		}
		state = c.advance(state, line)
		found = ended && state != quoted
		w.take(len(line))
	}
	return nil
}

// read cuts the record at the window's start.
func (c *CSV) read() bool {
	for w := c.w; c.err == nil && (w.text != "" || !w.last); {
		c.next = c.cut(w.text, w.last)
		switch {
		case c.next > 0 && len(c.record) <= c.t.limit && c.fault != afterQuote:
			return true
		case c.next > 0 && len(c.record) <= c.t.limit:
			if strings.IndexByte(c.record, c.newline) < 0 {
				return true
			}
			c.err = c.t.Errorf(w.at, "field %d: a quoted field runs over several lines and text follows its closing quote, "+
				"so a quote is missing or stray; fix the row, or use rdd.NoQuotes if quotes mean nothing in this file", c.faultAt+1)
		case c.next == 0 && w.last:
			c.err = c.t.Errorf(w.at, "field %d: the quote never closes; fix the row, or use rdd.NoQuotes if quotes mean nothing in this file", c.count+1)
		case c.next == 0 && len(w.text) <= c.t.limit+len("\r"):
			c.err = w.extend()
		case c.fault == unclosed:
			c.err = w.tooLong(fmt.Sprintf("the quote that opens field %d has not closed: fix the row, or ", c.count+1))
		default:
			c.err = w.tooLong("")
		}
	}
	c.next = 0
	return false
}

// Record returns the record as the file has it, without its line end.
func (c *CSV) Record() string { return c.record }

// Offset returns where the record starts.
func (c *CSV) Offset() int64 { return c.w.at }

// Len returns how many fields the record has.
func (c *CSV) Len() int { return c.count }

// Empty reports whether the record has nothing but separators.
func (c *CSV) Empty() bool { return len(c.record) < c.count }

// Blank reports whether the record has nothing but separators and spaces.
func (c *CSV) Blank() bool { return strings.Trim(c.record, " \t"+string(c.separator)) == "" }

// Sound reports, cheaply, that Flaw would return nil. It may say false in error.
func (c *CSV) Sound() bool { return c.fault == none && c.w.sound }

// Flaw returns what is wrong with the record's syntax or bytes, if anything.
func (c *CSV) Flaw() error {
	switch {
	case !c.w.sound && !c.t.valid(c.record):
		return c.t.whyInvalid(c.record)
	case c.fault == afterQuote:
		return fmt.Errorf(`text follows the closing quote of field %d (a quote inside a quoted field is written "")`, c.faultAt+1)
	case c.fault == strayLineEnd:
		return fmt.Errorf("field %d has a line end of another kind than the file's first, and is not quoted", c.faultAt+1)
	case c.fault == tooWide:
		return errTooWide
	}
	return nil
}

var errTooWide = errors.New("the row has more than 65,536 fields")

// Fields returns the record's fields, in a slice that Next overwrites.
func (c *CSV) Fields() []Field { return c.fields }
