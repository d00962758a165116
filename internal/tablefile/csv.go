package tablefile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/columns"
	"github.com/gamelan-dataflow/gamelan/internal/csvstruct"
	"github.com/gamelan-dataflow/gamelan/internal/inside"
	"github.com/gamelan-dataflow/gamelan/internal/records"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// csvFile is an open piece of a CSV file. Inference and reading both go through it.
type csvFile struct {
	*records.CSV
	format csvstruct.Format
	names  []string
	padded bool // whether unquoted fields have spaces to lose
}

// openCSV returns a file whose names are nil if it has no header.
func (s *Source) openCSV(text *records.Text) (*csvFile, error) {
	csv, err := text.CSV(s.CSV.Dialect)
	if err != nil {
		return nil, err
	}
	f := &csvFile{CSV: csv, format: s.CSV, names: s.found.Header, padded: csv.Spaced || s.CSV.TrimSpace}
	f.format.Style = s.CSV.StyleOf(csv)
	for i, name := range csv.Header {
		f.names = append(f.names, cmp.Or(strings.TrimSpace(name), unnamed(i)))
	}
	if csv.HeaderErr != nil {
		csv.Close()
		return nil, text.Errorf(csv.HeaderOffset, "in the header, %w", csv.HeaderErr)
	}
	return f, nil
}

func unnamed(i int) string { return "column" + strconv.Itoa(i+1) }

// shape says whether the record is a row, and else what is wrong with it, if anything.
func (f *csvFile) shape() (row bool, column string, err error) {
	n, want := f.Len(), len(f.names)
	if !f.Sound() {
		if err := f.Flaw(); err != nil {
			return false, "", err
		}
	}
	switch {
	case n == want:
		return f.format.Null == "" || !f.Empty(), "", nil
	case f.Blank():
		return false, "", nil
	case n < want:
		column = f.names[n] // the first that is missing
	}
	fields := "fields"
	if n == 1 {
		fields = "field"
	}
	return false, column, fmt.Errorf("the row has %d %s where the table has %d%s", n, fields, want, csvstruct.WidthAdvice(f.CSV, want))
}

// repeatsHeader reports whether a row has the header's fields.
func (f *csvFile) repeatsHeader() bool {
	for i, field := range f.Fields()[:len(f.Header)] {
		if strings.TrimPrefix(field.Text, "\ufeff") != f.Header[i] {
			return false
		}
	}
	return f.Header != nil
}

// cell returns the text of a field, and whether it is NULL whatever its type.
func (f *csvFile) cell(at int) (text string, null bool, err error) {
	field := &f.Fields()[at]
	if text = field.Text; field.Quoted {
		return text, false, nil
	}
	if f.padded {
		if f.format.TrimSpace {
			text = strings.TrimSpace(text)
		} else if at > 0 {
			text = strings.TrimPrefix(text, " ")
		}
		if strings.HasPrefix(text, `"`) && !f.format.NoQuotes {
			return "", false, csvstruct.ErrSpaceBeforeQuote
		}
	}
	return text, text == f.format.Null, nil
}

// vacant reports whether a text is NULL in a column that is not of text.
func (f *csvFile) vacant(text string) bool {
	text = strings.TrimSpace(text)
	return text == "" || text == f.format.Null
}

func (d *decoder) readCSV(piece *rdd.Piece, stored []int, emit func(batch.Batch)) error {
	return inside.WithText(piece, d.Text, func(text *records.Text, reject func(records.Flaw) error) error {
		f, err := d.openCSV(text)
		if err != nil {
			return err
		}
		defer f.Close()
		if f.names == nil {
			return nil
		}
		all, err := d.place(f.names)
		if err != nil {
			return text.Errorf(f.HeaderOffset, "%w", err)
		}
		places := make([]int, len(stored))
		for i, c := range stored {
			places[i] = all[c]
		}
		// Where all is text, a row that is like the header may well be meant.
		typed := slices.ContainsFunc(d.found.Columns, func(c column) bool { return !c.Folder && !c.Type.Kind.Textual() })
		out := d.newRows(piece.Path, text, stored, f.format.Style, emit)
		defer bridge.Task(piece.Task()).Locate(out.place)
		for f.Next() {
			row, column, err := f.shape()
			if row && typed && f.repeatsHeader() {
				err = csvstruct.ErrHeaderAgain
			} else if row {
				column, err = f.fill(out, places)
				out.end(f.Offset(), len(f.Record()), err == nil)
			}
			if err != nil {
				if err := reject(records.Flaw{Offset: f.Offset(), Text: f.Record(), Column: column, Err: err}); err != nil {
					return err
				}
			}
		}
		if err := f.Err(); err != nil {
			return err
		}
		out.flush()
		return f.Close()
	})
}

// fill adds the row's values that are not NULL, or says which column is at fault.
func (f *csvFile) fill(out *rows, places []int) (column string, err error) {
	for i, at := range places {
		if at < 0 {
			continue
		}
		text, null, err := f.cell(at)
		if err != nil {
			return f.names[at], err
		} else if null {
			continue
		}
		p := out.parsers[i]
		if err := p.add(out.vectors[i], text); err != nil && (!f.vacant(text) || p.Type.Kind == rel.Char) {
			if err = p.explain(text, err); csvstruct.LooksNull(strings.TrimSpace(text)) {
				err = fmt.Errorf("%w (if it means NULL, use rdd.NullText(%s))", err, columns.Quote(strings.TrimSpace(text)))
			}
			return f.names[at], err
		}
	}
	return "", nil
}
