// Package csvstruct reads CSV records into structs, and writes structs as CSV.
// Package records finds the fields, and package columns converts them.
//
// It is an engine part, not offered to users: it may change in any release.
package csvstruct

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/columns"
	"github.com/gamelan-dataflow/gamelan/internal/records"
)

// Format is how a file spells its rows.
type Format struct {
	records.Dialect
	Style columns.Style
	Null  string // an unquoted field of this text is NULL

	// For reading:
	Names     []string // of the columns of a file without a header; by default the fields'
	TrimSpace bool

	// For writing:
	Spreadsheet bool
}

// StyleOf returns the style in which to read one file.
func (f Format) StyleOf(csv *records.CSV) columns.Style {
	style := f.Style
	// Semicolons are what spreadsheets use where a point marks thousands.
	style.Doubtful = csv.Separator() == ';' && style.Decimal == 0 && style.Thousands == 0
	return style
}

// fieldsOf returns the fields of T that are columns.
func fieldsOf[T any]() ([]columns.Field, error) {
	s, err := columns.Of(reflect.TypeFor[T](), "csv")
	if err == nil && len(s.Columns) == 0 {
		err = fmt.Errorf("%v has no exported field to be a column", reflect.TypeFor[T]())
	}
	return s.Columns, err
}

// Reader reads rows of type T. It is safe for concurrent use.
type Reader[T any] struct {
	format Format
	fields []columns.Field
}

// NewReader checks that every column of T can be read from text.
func NewReader[T any](format Format) (*Reader[T], error) {
	fields, err := fieldsOf[T]()
	names := make([]string, len(fields))
	for i := 0; i < len(fields) && err == nil; i++ {
		names[i] = fields[i].Name
		_, err = columns.NewParser[T](fields[i], format.Style)
	}
	if format.NoHeader && len(format.Names) == 0 {
		format.Names = names
	} else if format.NoHeader && err == nil {
		if _, err = columns.Match(fields, format.Names); err != nil {
			err = fmt.Errorf("among the names given to NoHeader, %w", err)
		}
	}
	return &Reader[T]{format, fields}, err
}

// binding is a field and its column in one file.
type binding[T any] struct {
	at       int
	parser   columns.Parser[T]
	nullable bool
	field    *columns.Field
}

// piece is the state of reading one piece.
type piece[T any] struct {
	Format
	csv      *records.CSV
	names    []string
	bindings []binding[T]
	nullRows bool // whether a record of only separators is a row
	padded   bool // whether unquoted fields have spaces to lose
	row      T
}

// Read emits the rows that start in a piece. A bad one goes to flawed, whose
// error ends the read.
func (r *Reader[T]) Read(text *records.Text, emit func(T), flawed func(records.Flaw) error) error {
	csv, err := text.CSV(r.format.Dialect)
	if err != nil {
		return err
	}
	defer csv.Close()
	p := &piece[T]{Format: r.format, csv: csv, names: csv.Header, padded: csv.Spaced || r.format.TrimSpace}
	if p.NoHeader {
		p.names = p.Names
	} else if p.names == nil {
		return nil
	}
	if err := p.bind(r.fields); err != nil {
		return text.Errorf(csv.HeaderOffset, "%w%s", err, headerAdvice(csv, r.fields, r.format, err))
	}
	for csv.Next() {
		column, err := "", error(nil)
		if !csv.Sound() || csv.Len() != len(p.names) {
			err = p.checkShape()
		}
		if err == nil && csv.Empty() && !p.nullRows {
			continue
		}
		if err == nil {
			column, err = p.fill()
		}
		if err == nil {
			emit(p.row)
		} else if !csv.Blank() {
			if err := flawed(p.flaw(column, err)); err != nil {
				return err
			}
		}
	}
	if err := csv.Err(); err != nil {
		return err
	}
	return csv.Close()
}

func (p *piece[T]) bind(fields []columns.Field) error {
	if p.csv.HeaderErr != nil {
		return fmt.Errorf("in the header, %w", p.csv.HeaderErr)
	}
	positions, err := columns.Match(fields, p.names)
	if err != nil {
		return err
	}
	if slices.Max(positions) < 0 {
		return &columns.MissingError{Field: fields[0], Names: p.names}
	}
	style := p.StyleOf(p.csv)
	p.nullRows = p.Null == ""
	for i, at := range positions {
		if f := &fields[i]; at >= 0 {
			parser, err := columns.NewParser[T](*f, style)
			if err != nil {
				return err
			}
			p.bindings = append(p.bindings, binding[T]{at, parser, f.Nullable(), f})
			p.nullRows = p.nullRows && f.Nullable()
		}
	}
	return nil
}

func (p *piece[T]) checkShape() error {
	n, want := p.csv.Len(), len(p.names)
	if err := p.csv.Flaw(); err != nil || n == want {
		return err
	}
	against := "the header has"
	if p.NoHeader {
		against = "rdd.NoHeader expects"
	}
	return fmt.Errorf("the row has %s where %s %d%s", plural(n, "field"), against, want, WidthAdvice(p.csv, want))
}

// fill sets the row from the record, or says which column is at fault.
func (p *piece[T]) fill() (column string, err error) {
	var zero T
	p.row = zero
	fields := p.csv.Fields()
	for i := range p.bindings {
		b := &p.bindings[i]
		f := &fields[b.at]
		if p.padded && !f.Quoted {
			if f.Text = p.unpad(f.Text, b.at); strings.HasPrefix(f.Text, `"`) && !p.NoQuotes {
				return p.names[b.at], ErrSpaceBeforeQuote
			}
		}
		if len(f.Text) == len(p.Null) && !f.Quoted && f.Text == p.Null {
			if b.nullable {
				continue
			} else if f.Text != "" {
				return p.names[b.at], fmt.Errorf("%q is NULL, which the field %s cannot hold (make it a pointer)", f.Text, b.field.GoName)
			}
		}
		if err := b.parser.Parse(&p.row, f.Text); err != nil {
			if err = p.unparsed(b, strings.TrimSpace(f.Text), err); err != nil {
				return p.names[b.at], err
			}
		}
	}
	return "", nil
}

// unpad removes all the spaces that TrimSpace asks for, or else the one that the
// header shows to be part of the separator.
func (p *piece[T]) unpad(text string, at int) string {
	if p.TrimSpace {
		return strings.TrimSpace(text)
	} else if at > 0 {
		return strings.TrimPrefix(text, " ")
	}
	return text
}

// unparsed takes a value that does not parse as NULL, if quotes and spaces are
// all that set it apart from that.
func (p *piece[T]) unparsed(b *binding[T], text string, err error) error {
	if !b.nullable || text != "" && text != p.Null {
		return valueAdvice(b.field, text, err)
	}
	reflect.ValueOf(&p.row).Elem().FieldByIndex(b.field.Index).SetZero()
	return nil
}

func (p *piece[T]) flaw(column string, err error) records.Flaw {
	if n := p.csv.Len(); n < len(p.names) && p.csv.Flaw() == nil {
		column = p.names[n] // the first that is missing
	} else if column != "" && p.isHeader() {
		column, err = "", ErrHeaderAgain
		if p.NoHeader {
			err = errHeaderPresent
		}
	}
	return records.Flaw{Offset: p.csv.Offset(), Text: p.csv.Record(), Column: strings.TrimSpace(column), Err: err}
}

func (p *piece[T]) isHeader() bool {
	return !slices.ContainsFunc(p.bindings, func(b binding[T]) bool {
		text := p.csv.Fields()[b.at].Text
		return columns.Fold(strings.TrimPrefix(text, "\ufeff")) != columns.Fold(p.names[b.at])
	})
}
