package rdd

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/csvstruct"
	"github.com/gamelan-dataflow/gamelan/internal/records"
)

// ReadCSV returns the rows of the CSV files that path names, as [ReadFiles]
// finds them. T is a struct, each of whose exported fields takes the column of
// its name in each file's header, without regard to case, spaces, "_" and "-".
// Other columns are passed over. A tag changes that:
//
//	Cents int64   `csv:"amount"`
//	Note  *string `csv:"note,optional"` // a file may lack the column
//	Score float64 `csv:"-"`             // not a column
//
// A field may be a string, []byte, a bool, any number, a time.Time, a
// time.Duration or an encoding.TextUnmarshaler. A pointer to one of these, or
// one of database/sql's Null types, also holds NULL: an empty, unquoted field.
//
// A row that does not fit fails the job with its file, line and column, unless
// [BadRows] or [SetAside] says otherwise. Nothing is guessed: a file that needs
// [Separator], [Encoding], [DecimalMark], [ThousandsMark], [DateLayout],
// [SkipLines], [NoHeader], [NoQuotes] or [NullText] gives an error that names it.
func ReadCSV[T any](c *Context, path string, opts ...ReadOption) Dataset[T] {
	return readSeparated[T](c, path, ',', opts)
}

// ReadTSV is [ReadCSV] with tabs between the fields.
func ReadTSV[T any](c *Context, path string, opts ...ReadOption) Dataset[T] {
	return readSeparated[T](c, path, '\t', opts)
}

var csvReadOptions = []string{
	"Encoding", "RecordLimit", "Separator", "DecimalMark", "ThousandsMark", "DateLayout", "NullText", "NoHeader", "SkipLines", "NoQuotes", "TrimSpace",
}

func readSeparated[T any](c *Context, path string, separator byte, opts []ReadOption) Dataset[T] {
	o := gather(opts, ReadOption.readOption)
	o.take(csvReadOptions...)
	as := o.format.text
	format, formatErr := completeCSV(o.format.csv, separator)
	reader, err := csvstruct.NewReader[T](format)
	o.err = cmp.Or(o.err, formatErr, err)
	return readFiles(c, path, o, fileFormat[T]{
		cutting: csvCutting(as, format.Dialect),
		decode: func(p *Piece, emit func(T)) error {
			return withText(p, as, func(text *records.Text) error {
				defer p.task.task.Locate(text.Place)
				return reader.Read(text, emit, p.rejecter(text))
			})
		},
	})
}

func csvCutting(as records.Options, dialect records.Dialect) cutting {
	return cutting{
		uncut: !as.Cuttable(), quoted: !dialect.NoQuotes,
		count: func(p *Piece, lines bool) (s records.Summary, err error) {
			err = withText(p, as, func(text *records.Text) error {
				csv, err := text.CSV(dialect)
				if err != nil {
					return err
				}
				s, err = csv.Count(lines)
				return cmp.Or(err, csv.Close())
			})
			return s, err
		},
	}
}

// completeCSV gives a format its default separator, and checks that its options agree.
func completeCSV(f csvstruct.Format, separator byte) (csvstruct.Format, error) {
	f.Separator = cmp.Or(f.Separator, separator)
	switch {
	case strings.ContainsAny(f.Null, "\"\r\n"+string(f.Separator)):
		return f, fmt.Errorf("the text of NULL, %q, holds a quote, a line end or the separator", f.Null)
	case f.Style.Thousands == cmp.Or(f.Style.Decimal, '.'):
		return f, fmt.Errorf("%q would mark both thousands and decimals; set the other with DecimalMark", f.Style.Thousands)
	}
	return f, nil
}

// WriteCSV writes structs as CSV, into a folder like that of [WriteText]. The
// columns are those that [ReadCSV] would read, and every part has the header.
// NULL is an empty field, and the empty string is "".
//
// It takes [Separator], [DecimalMark], [DateLayout], [NullText], [NoHeader] and
// [ForSpreadsheets].
func WriteCSV[T any](d Dataset[T], dir string, opts ...WriteOption) error {
	return WriteAll(CSVOutput(d, dir, opts...))
}

// WriteTSV is [WriteCSV] with tabs between the fields.
func WriteTSV[T any](d Dataset[T], dir string, opts ...WriteOption) error {
	return WriteAll(TSVOutput(d, dir, opts...))
}

// CSVOutput describes what [WriteCSV] would write.
func CSVOutput[T any](d Dataset[T], dir string, opts ...WriteOption) Output {
	return separatedOutput(d, dir, ',', ".csv", opts)
}

// TSVOutput describes what [WriteTSV] would write.
func TSVOutput[T any](d Dataset[T], dir string, opts ...WriteOption) Output {
	return separatedOutput(d, dir, '\t', ".tsv", opts)
}

func separatedOutput[T any](d Dataset[T], dir string, separator byte, extension string, opts []WriteOption) Output {
	format, opts, formatErr := csvWriting(separator, opts)
	encoder, err := csvstruct.NewEncoder[T](format)
	return FileOutput(d, dir, csvEncoder[T]{encoder, extension, cmp.Or(formatErr, err)}, opts...)
}

// csvWriting returns the format of a write, and its options as [FileOutput] takes them.
func csvWriting(separator byte, opts []WriteOption) (csvstruct.Format, []WriteOption, error) {
	format, err := completeCSV(gather(opts, WriteOption.writeOption).format.csv, separator)
	if len(format.Names) > 0 {
		err = errors.New("in a write, the option NoHeader takes no names")
	}
	take := option(func(o *options) {
		o.take("Separator", "DecimalMark", "DateLayout", "NullText", "NoHeader", "ForSpreadsheets")
	})
	return format, append(slices.Clip(opts), take), err
}

type csvEncoder[T any] struct {
	encoder   *csvstruct.Encoder[T]
	extension string
	err       error
}

func (e csvEncoder[T]) Check() error      { return e.err }
func (e csvEncoder[T]) Extension() string { return e.extension }

func (e csvEncoder[T]) Begin(w *bufio.Writer) (RowWriter[T], error) { return e.encoder.Begin(w) }
