package records

import (
	"math/bits"
	"strings"
)

// cutter finds the fields of one CSV record.
type cutter struct {
	separator, newline byte
	quotes             bool

	record  string
	spans   []span
	count   int // of fields, which beyond MaxColumns have no span
	fault   fault
	faultAt int // the field that has it
}

// span is where a field's text is in its record.
type span struct {
	start, end int32
	form       form
}

type form uint8

const (
	bare form = iota
	enclosed
	escaped // enclosed, with quotes inside
)

type fault uint8

const (
	none fault = iota
	tooWide
	strayLineEnd
	afterQuote
	unclosed
)

func (c *cutter) blame(f fault, field int) {
	if f > c.fault {
		c.fault, c.faultAt = f, field
	}
}

const (
	lows  = 0x0101010101010101
	highs = 0x8080808080808080
)

// cut returns the length, with its line end, of the record that text starts
// with, or zero if text does not hold its end. last says that nothing follows.
func (c *cutter) cut(text string, last bool) (next int) {
	c.fault = none
	spans, separators := c.spans[:0], uint64(c.separator)*lows
	for i, count := 0, 0; ; i, count = i+1, count+1 {
		s := span{start: int32(i)}
		if i < len(text) && text[i] == '"' && c.quotes {
			if s = closeQuote(text, i); s.end < 0 {
				c.spans, c.count, c.fault = spans, count, unclosed
				return 0
			}
			i = int(s.end) + 1
		}
		// Eight bytes at a time, find the first separator or control character.
		for ; i+8 <= len(text); i += 8 {
			b := text[i : i+8]
			word := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
				uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
			other := word ^ separators
			if hits := ((other-lows)&^other | (word-('\r'+1)*lows)&^word) & highs; hits != 0 {
				i += bits.TrailingZeros64(hits) / 8
				break
			}
		}
		if next = i + 1; i >= len(text) || text[i] != c.separator && text[i] != c.newline {
			i, next = c.fieldEnd(text, i, count)
		}
		if s.form == bare {
			s.end = int32(i)
		} else if i != int(s.end)+1 {
			c.blame(afterQuote, count)
		}
		if count < MaxColumns {
			spans = append(spans, s)
		} else {
			c.blame(tooWide, count)
		}
		if i < len(text) && text[i] == c.separator {
			continue
		}
		c.spans, c.count, c.record = spans, count+1, text[:i]
		if next > len(text) && !last {
			return 0
		}
		return min(next, len(text))
	}
}

// closeQuote returns the span of the quoted field that opens at an index. Its
// end is negative if it does not close.
func closeQuote(text string, open int) span {
	s := span{start: int32(open + 1), end: -1, form: enclosed}
	for i := open + 1; ; i, s.form = i+2, escaped {
		quote := strings.IndexByte(text[i:], '"')
		if quote < 0 {
			return s
		}
		if i += quote; i+1 == len(text) || text[i+1] != '"' {
			s.end = int32(i)
			return s
		}
	}
}

// fieldEnd returns where the separator or the line end after an index starts and
// ends. If the text ends first, it ends just past that.
func (c *cutter) fieldEnd(text string, i, field int) (start, end int) {
	for ; i < len(text); i++ {
		switch text[i] {
		case c.separator, c.newline:
			return i, i + 1
		case '\n':
			c.blame(strayLineEnd, field)
		case '\r':
			// Programs that write "\r\n" to a text stream on Windows end lines in "\r\r\n".
			after := i + 1
			for after < len(text) && text[after] == '\r' {
				after++
			}
			if after == len(text) || text[after] == '\n' {
				return i, after + 1
			}
			c.blame(strayLineEnd, field)
			i = after - 1
		}
	}
	return len(text), len(text) + 1
}

// after returns the state after a byte that is outside quotes, and not one.
func (c *cutter) after(b byte) quoting {
	if b == c.separator || b == c.newline {
		return opening
	}
	return plain
}

// advance returns the state after a text. It agrees with cut on every text,
// well formed or not.
func (c *cutter) advance(state quoting, text string) quoting {
	for text != "" {
		quote := -1
		if c.quotes {
			quote = strings.IndexByte(text, '"')
		}
		switch {
		case quote < 0 && state == quoted:
			return quoted
		case quote < 0:
			return c.after(text[len(text)-1])
		case state == quoted:
			state = opening
		case quote == 0 && state == opening || quote > 0 && c.after(text[quote-1]) == opening:
			state = quoted
		default:
			state = plain
		}
		text = text[quote+1:]
	}
	return state
}

// endsInCR reports whether the first line of a text ends in a lone "\r".
func (c *cutter) endsInCR(text string, last bool) bool {
	for state := opening; ; {
		end := strings.IndexAny(text, "\r\n")
		if end < 0 {
			return false
		}
		if state = c.advance(state, text[:end]); state != quoted {
			rest := strings.TrimLeft(text[end:], "\r")
			return rest == "" && last || rest != "" && rest[0] != '\n'
		}
		text = text[end+1:]
	}
}
