package rdd

import (
	"slices"
	"time"
	"unicode"

	"github.com/gamelan-dataflow/gamelan/internal/records"
)

// CSVOption says how a CSV or TSV file is spelled, in reading and in writing.
type CSVOption interface {
	ReadOption
	WriteOption
}

// Separator sets the ASCII character between fields. A file whose first line
// is Excel's "sep=;" is read as that says.
func Separator(r rune) CSVOption {
	return formatOption("Separator", r, func(o *options) {
		o.require(records.ValidSeparator(r), "%q cannot separate fields; use an ASCII character that is not a quote or a line end", r)
		o.format.csv.Separator = byte(r)
	})
}

// DecimalMark sets what precedes a number's fraction: '.' or ','. Without it, a
// file separated by semicolons may not hold a number such as 1.234, which
// could as well be a thousand times as much.
func DecimalMark(r rune) CSVOption {
	return formatOption("DecimalMark", r, func(o *options) {
		o.require(r == '.' || r == ',', "the decimal mark is %q; use '.' or ','", r)
		o.format.csv.Style.Decimal = r
	})
}

// ThousandsMark lets numbers have their digits in groups of three, as in 1,234.
func ThousandsMark(r rune) ReadOption {
	return formatOption("ThousandsMark", r, func(o *options) {
		o.require(unicode.IsGraphic(r) && !unicode.IsDigit(r) && !unicode.IsLetter(r), "%q cannot mark thousands", r)
		o.format.csv.Style.Thousands = r
	})
}

// DateLayout sets the layouts of package time that times are in, in place of
// ISO 8601. A read tries each in turn, and takes a time without a zone as UTC.
// A write uses the first.
func DateLayout(layout string, others ...string) CSVOption {
	layouts := append([]string{layout}, others...)
	return formatOption("DateLayout", layouts, func(o *options) {
		for _, l := range layouts {
			o.require(time.Time{}.Format(l) != l, `%q is not a layout of package time, which spells 2 January 2006 as the file would: "02/01/2006" for DD/MM/YYYY`, l)
		}
		o.format.csv.Style.Layouts = layouts
	})
}

// NullText sets how NULL is spelled, such as "NA" or `\N`, in place of an empty
// field. In quotes, the same text is a string.
func NullText(text string) CSVOption {
	return formatOption("NullText", text, func(o *options) { o.format.csv.Null = text })
}

// NoHeader says that the files have no header. A read takes their columns to
// have the given names or, without any, to be the struct's fields in order.
func NoHeader(names ...string) CSVOption {
	names = slices.Clone(names)
	return formatOption("NoHeader", names, func(o *options) { o.format.csv.NoHeader, o.format.csv.Names = true, names })
}

// SkipLines passes over the first n lines of each CSV or TSV file, such as a
// title above the header. Blank lines just above the header need not be counted.
func SkipLines(n int) ReadOption {
	return formatOption("SkipLines", n, func(o *options) {
		o.require(n >= 0, "cannot skip %d lines", n)
		o.format.csv.SkipLines = n
	})
}

// NoQuotes makes a quote a character like any other, as it is in many TSV files.
func NoQuotes() ReadOption {
	return formatOption("NoQuotes", true, func(o *options) { o.format.csv.NoQuotes = true })
}

// TrimSpace removes the spaces around unquoted strings. Those around other
// values never count.
func TrimSpace() ReadOption {
	return formatOption("TrimSpace", true, func(o *options) { o.format.csv.TrimSpace = true })
}

// ForSpreadsheets writes CSV or TSV for people to open: with a byte order mark
// and "\r\n", and with an apostrophe before any text that could be taken for a
// formula, such as =1+1. The apostrophe is part of the text if it is read back.
func ForSpreadsheets() WriteOption {
	return formatOption("ForSpreadsheets", true, func(o *options) { o.format.csv.Spreadsheet = true })
}
