// Package aligned writes a table's rows in columns, for a person at a terminal.
//
// It is an engine part, not offered to users: it may change in any release.
package aligned

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

const (
	// The first rows are held until there are this many, or this many bytes of
	// them, to find the columns' widths. A later value that is wider sticks out.
	heldRows, heldBytes = 1000, 1 << 20
	// widest keeps one long value from padding every other.
	widest = 120
)

// The locale is not asked, so that the output is the same everywhere.
var terminal = runewidth.Condition{StrictEmojiNeutral: true}

// Writer writes a header, rows, and last their number.
type Writer struct {
	out    *bufio.Writer
	fields []rel.Field
	widths []int // nil while rows are held

	held  [][]string
	bytes int
	rows  int64
}

// NewWriter returns a writer of rows with the given fields.
func NewWriter(out *bufio.Writer, fields []rel.Field) *Writer {
	header := make([]string, len(fields))
	for i, f := range fields {
		header[i] = Escape(f.Name)
	}
	return &Writer{out: out, fields: fields, held: [][]string{header}}
}

// Write adds rows.
func (w *Writer) Write(b batch.Batch) error {
	var text []byte
	for i := range b.Len {
		cells := make([]string, len(b.Columns))
		for c, v := range b.Columns {
			if cells[c] = "NULL"; !v.Null(i) {
				text = scalar.Append(text[:0], v.Value(i))
				cells[c] = Escape(string(text))
			}
			w.bytes += len(cells[c])
		}
		w.held, w.rows = append(w.held, cells), w.rows+1
		if w.widths != nil || w.rows >= heldRows || w.bytes >= heldBytes {
			if err := w.release(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close writes what is held, and the number of rows.
func (w *Writer) Close() error {
	if err := w.release(); err != nil {
		return err
	}
	noun := "rows"
	if w.rows == 1 {
		noun = "row"
	}
	_, err := fmt.Fprintf(w.out, "(%d %s)\n", w.rows, noun)
	return err
}

func (w *Writer) release() error {
	var text []byte
	rows := w.held
	if w.widths == nil {
		w.widths = make([]int, len(w.fields))
		rule := make([]string, len(w.fields))
		for c := range w.widths {
			for _, cells := range rows {
				w.widths[c] = max(w.widths[c], min(width(cells[c]), widest))
			}
			rule[c] = strings.Repeat("-", w.widths[c]+2)
		}
		text, rows = append(w.appendRow(nil, rows[0]), strings.Join(rule, "+")+"\n"...), rows[1:]
	} else {
		text = w.out.AvailableBuffer()
	}
	for _, cells := range rows {
		text = w.appendRow(text, cells)
	}
	w.held = w.held[:0]
	_, err := w.out.Write(text)
	return err
}

// appendRow puts numbers to the right, and all else to the left.
func (w *Writer) appendRow(text []byte, cells []string) []byte {
	for c, cell := range cells {
		if c > 0 {
			text = append(text, " |"...)
		}
		padding := strings.Repeat(" ", max(0, w.widths[c]-width(cell)))
		switch text = append(text, ' '); {
		case w.fields[c].Type.Kind.Number():
			text = append(append(text, padding...), cell...)
		case c == len(cells)-1:
			text = append(text, cell...)
		default:
			text = append(append(text, cell...), padding...)
		}
	}
	return append(text, '\n')
}

func width(cell string) int {
	if !strings.ContainsFunc(cell, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return len(cell)
	}
	return terminal.StringWidth(cell)
}

// Escape spells as Go does whatever a terminal would obey and not show: control
// characters, changes of direction, and bytes that are not UTF-8.
func Escape(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, harmful) {
		return text
	}
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if harmful(r) || r == utf8.RuneError && size == 1 {
			out.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

func harmful(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
