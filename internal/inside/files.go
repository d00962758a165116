package inside

import (
	"github.com/gamelan-dataflow/gamelan/internal/csvstruct"
	"github.com/gamelan-dataflow/gamelan/internal/records"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// Layout is how a format's files hold their rows.
type Layout struct {
	Lines     bool // one on each line
	Separator byte // if not zero, in records like CSV's, by default with this between the fields
}

// Reading is what the options of a read come to, for some layout.
type Reading struct {
	Text            records.Options
	RecordSeparator string
	CSV             csvstruct.Format
	SeparatorGiven  bool
	SetsAside       bool
}

// Listing is files that have been listed in the journal, and offered.
type Listing struct {
	Files []storage.File
	Layout
}

// Decoder is an rdd.Decoder that brings its own files to rdd.ReadFiles. It takes
// the options of the built-in format that has its layout, and is cut like that.
type Decoder interface{ Listing() Listing }

// Package rdd sets these when it is initialised.
var (
	// ReadingOf takes a []rdd.ReadOption.
	ReadingOf func(opts any, layout Layout) (Reading, error)
	// List takes a *rdd.Context and a []rdd.ReadOption. Only the driver calls it.
	List func(c any, path string, opts any) ([]storage.File, error)
	// FileOf takes a *rdd.Piece.
	FileOf func(piece any) storage.File
	// WithText takes a *rdd.Piece, and opens it for the length of a call of use.
	WithText func(piece any, as records.Options, use func(text *records.Text, reject func(records.Flaw) error) error) error
	// CSVWriting takes a []rdd.WriteOption, and returns one for rdd.FileOutput.
	CSVWriting func(opts any, separator byte) (format csvstruct.Format, rest any, err error)
)
