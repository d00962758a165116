package csvstruct

import (
	"bufio"
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gamelan-dataflow/gamelan/internal/columns"
)

// Encoder starts files of rows of type T. It is safe for concurrent use.
type Encoder[T any] struct {
	*Quoter
	columns []column[T]
}

// Quoter spells fields. It is safe for concurrent use.
type Quoter struct {
	// BareSpaces leaves unquoted a text that starts or ends with a space, as psql does.
	BareSpaces bool
	// BareEmpty does so for the empty text, which then looks like NULL.
	BareEmpty bool

	format  Format
	special [256]bool // the bytes that make a field need quotes
	newline string
}

// NewQuoter returns the quoter of a format.
func NewQuoter(format Format) *Quoter {
	q := &Quoter{format: format, newline: "\n"}
	special := []byte{format.Separator, '"', '\r', '\n'}
	if format.Spreadsheet {
		// A spreadsheet splits at its own country's separator, and could find a formula after it.
		q.newline, special = "\r\n", append(special, ',', ';', '\t')
	}
	for _, b := range special {
		q.special[b] = true
	}
	return q
}

// Head returns what precedes a file's rows.
func (q *Quoter) Head(names []string) (line []byte) {
	if q.format.Spreadsheet {
		line = append(line, "\ufeff"...)
	}
	if q.format.NoHeader || len(names) == 0 {
		return line
	}
	for _, name := range names {
		line = append(q.AppendField(line, []byte(name), false), q.format.Separator)
	}
	return q.EndLine(line)
}

// EndLine replaces the separator after a line's last field.
func (q *Quoter) EndLine(line []byte) []byte { return append(line[:len(line)-1], q.newline...) }

type column[T any] struct {
	name      string
	formatter columns.Formatter[T]
	numeric   bool
}

// NewEncoder checks that every column of T can be written as text.
func NewEncoder[T any](format Format) (*Encoder[T], error) {
	fields, err := fieldsOf[T]()
	if err != nil {
		return nil, err
	}
	e := &Encoder[T]{Quoter: NewQuoter(format)}
	for _, f := range fields {
		formatter, err := columns.NewFormatter[T](f, format.Style)
		if err != nil {
			return nil, err
		}
		e.columns = append(e.columns, column[T]{f.Name, formatter, f.Numeric()})
	}
	return e, nil
}

// Writer writes the rows of one file.
type Writer[T any] struct {
	*Encoder[T]
	w          *bufio.Writer
	row        T
	line, cell []byte
}

// Begin writes what precedes a file's rows.
func (e *Encoder[T]) Begin(w *bufio.Writer) (*Writer[T], error) {
	names := make([]string, len(e.columns))
	for i, c := range e.columns {
		names[i] = c.name
	}
	_, err := w.Write(e.Head(names))
	return &Writer[T]{Encoder: e, w: w}, err
}

// Write writes a row.
func (w *Writer[T]) Write(row T) (err error) {
	w.row = row
	line := w.line[:0]
	for i := range w.columns {
		c, null := &w.columns[i], false
		if w.cell, null, err = c.formatter.Append(w.cell[:0], &w.row); err != nil {
			return fmt.Errorf("column %q: %w", c.name, err)
		}
		if null {
			line = append(line, w.format.Null...)
		} else {
			line = w.AppendField(line, w.cell, c.numeric)
		}
		line = append(line, w.format.Separator)
	}
	w.line = w.EndLine(line)
	_, err = w.w.Write(w.line)
	return err
}

// Close does nothing: a file ends with its last row.
func (w *Writer[T]) Close() error { return nil }

// AppendField appends a field that is not NULL, in quotes if it needs them.
func (q *Quoter) AppendField(line, text []byte, numeric bool) []byte {
	formula := q.format.Spreadsheet && !numeric && isFormula(text)
	if !formula && !q.needsQuotes(text) {
		return append(line, text...)
	}
	if line = append(line, '"'); formula {
		line = append(line, '\'')
	}
	for {
		quote := bytes.IndexByte(text, '"')
		if quote < 0 {
			return append(append(line, text...), '"')
		}
		line, text = append(append(line, text[:quote+1]...), '"'), text[quote+1:]
	}
}

// needsQuotes reports whether a reader could take the bare text for anything
// else: NULL, padding, the end of PostgreSQL's COPY, a byte order mark or a line
// that names the separator.
func (q *Quoter) needsQuotes(text []byte) bool {
	if len(text) == 0 {
		return !q.BareEmpty
	}
	if string(text) == q.format.Null || !q.BareSpaces && (text[0] <= ' ' || text[len(text)-1] <= ' ') || string(text) == `\.` {
		return true
	}
	for _, b := range text {
		if q.special[b] {
			return true
		}
	}
	return bytes.HasPrefix(text, []byte("\ufeff")) || len(text) >= 4 && text[3] == '=' && bytes.EqualFold(text[:3], []byte("sep"))
}

// isFormula reports whether a spreadsheet might compute a cell.
func isFormula(text []byte) bool {
	first, _ := utf8.DecodeRune(bytes.TrimLeftFunc(text, unicode.IsSpace))
	return strings.ContainsRune("=+-@＝＋－＠", first) || len(text) > 0 && (text[0] == '\t' || text[0] == '\r')
}
