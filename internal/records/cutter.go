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
	fields  []Field
	count   int // of fields, which beyond MaxColumns are not kept
	fault   fault
	faultAt int // the field that has it

	unescaped strings.Builder
}

// Field is a field without its quotes. Its text never changes, and is as a rule
// a substring of a large block.
type Field struct {
	Text   string
	Quoted bool
}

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

// word returns the first eight bytes of a text. The compiler makes it one load.
func word(b string) uint64 {
	_ = b[7]
	return uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
		uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
}

// stops has a bit for each byte of a word that is the separator, or "\r" or below,
// and may have others after one of those. separators is eight of the separator.
func stops(w, separators uint64) uint64 {
	const gather = 0x0002040810204081 // multiplies each byte's high bit into the top byte
	borrowed := ((w ^ separators) - lows) | (w - ('\r'+1)*lows)
	return (borrowed &^ w & highs) * gather >> 56
}

// cut returns the length, with its line end, of the record that text starts
// with, or zero if text does not hold its end. last says that nothing follows.
//
// It finds the ends of unquoted fields 32 bytes at a time, which spares a loop,
// and a mispredicted branch, for each. All else it leaves to cutFrom.
func (c *cutter) cut(text string, last bool) (next int) {
	c.fault = none
	fields, start, separators := c.fields[:0], 0, uint64(c.separator)*lows
	for base := 0; base+32 < len(text) && len(fields) < MaxColumns-32; base += 32 {
		b := text[base : base+32]
		found := stops(word(b), separators) | stops(word(b[8:]), separators)<<8 |
			stops(word(b[16:]), separators)<<16 | stops(word(b[24:]), separators)<<24
		for ; found != 0; found &= found - 1 {
			i := base + bits.TrailingZeros64(found)
			if text[start] == '"' {
				return c.cutFrom(text, last, fields, start)
			}
			switch stop := text[i]; {
			case stop == c.separator:
				fields, start = append(fields, Field{Text: text[start:i]}), i+1
			case stop == c.newline || stop == '\r' && text[i+1] == '\n':
				fields = append(fields, Field{Text: text[start:i]})
				c.fields, c.count, c.record = fields, len(fields), text[:i]
				if stop != c.newline {
					i++
				}
				return i + 1
			case stop == '\r' || stop == '\n':
				return c.cutFrom(text, last, fields, start)
			}
		}
	}
	return c.cutFrom(text, last, fields, start)
}

// cutFrom goes on with cut from the start of a field, after the given ones.
func (c *cutter) cutFrom(text string, last bool, fields []Field, start int) (next int) {
	for count := len(fields); ; count++ {
		f, i := Field{}, start
		if f.Quoted = i < len(text) && text[i] == '"' && c.quotes; f.Quoted {
			if f.Text, i = c.unquote(text, i); i < 0 {
				c.fields, c.count, c.fault = fields, count, unclosed
				return 0
			}
		}
		end := i
		if next = i + 1; i >= len(text) || text[i] != c.separator && text[i] != c.newline {
			end, next = c.fieldEnd(text, i, count)
		}
		if !f.Quoted {
			f.Text = text[start:end]
		} else if end != i {
			c.blame(afterQuote, count)
		}
		if count < MaxColumns {
			fields = append(fields, f)
		} else {
			c.blame(tooWide, count)
		}
		if start = next; end < len(text) && text[end] == c.separator {
			continue
		}
		c.fields, c.count, c.record = fields, count+1, text[:end]
		if next > len(text) && !last {
			return 0
		}
		return min(next, len(text))
	}
}

// unquote returns the text of the quoted field that opens at an index, and the
// index after its closing quote, which is negative if there is none.
func (c *cutter) unquote(text string, open int) (field string, after int) {
	for i, escaped := open+1, false; ; i, escaped = i+2, true {
		quote := strings.IndexByte(text[i:], '"')
		if quote < 0 {
			return "", -1
		}
		if i += quote; i+1 < len(text) && text[i+1] == '"' {
			continue
		}
		if field = text[open+1 : i]; escaped {
			field = c.unescape(field)
		}
		return field, i + 1
	}
}

// unescape halves each pair of quotes. It writes many fields into one allocation.
func (c *cutter) unescape(text string) string {
	b := &c.unescaped
	if b.Cap()-b.Len() < len(text) {
		size := max(len(text), min(2*b.Cap(), 32<<10))
		b.Reset()
		b.Grow(size)
	}
	start := b.Len()
	for {
		quote := strings.IndexByte(text, '"')
		if quote < 0 {
			b.WriteString(text)
			return b.String()[start:]
		}
		b.WriteString(text[:quote+1])
		text = text[quote+2:]
	}
}

// fieldEnd returns where the separator or the line end after an index starts and
// ends. If the text ends first, it ends just past that.
func (c *cutter) fieldEnd(text string, i, field int) (start, end int) {
	for separators := uint64(c.separator) * lows; i+8 <= len(text); i += 8 {
		if found := stops(word(text[i:]), separators); found != 0 {
			i += bits.TrailingZeros64(found)
			break
		}
	}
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
