package rdd

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/csvstruct"
	"github.com/gamelan-dataflow/gamelan/internal/inside"
	"github.com/gamelan-dataflow/gamelan/internal/records"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

func init() {
	inside.ReadingOf = func(opts any, layout inside.Layout) (inside.Reading, error) {
		o := gather(opts.([]ReadOption), ReadOption.readOption)
		given := o.format.csv.Separator != 0
		o.takeCustom()
		o.adopt(inside.Listing{Layout: layout})
		return inside.Reading{
			Text: o.format.text, RecordSeparator: o.format.recordSeparator, CSV: o.format.csv,
			SeparatorGiven: given, SetsAside: o.read.aside != nil,
		}, o.check()
	}
	inside.List = func(c any, path string, opts any) ([]storage.File, error) {
		o := gather(opts.([]ReadOption), ReadOption.readOption)
		return c.(*Context).list(append([]string{path}, o.read.paths...), o.read)
	}
	inside.FileOf = func(piece any) storage.File { return piece.(*Piece).file }
	inside.WithText = func(piece any, as records.Options, use func(*records.Text, func(records.Flaw) error) error) error {
		p := piece.(*Piece)
		return withText(p, as, func(text *records.Text) error { return use(text, p.rejecter(text)) })
	}
	inside.CSVWriting = func(opts any, separator byte) (csvstruct.Format, any, error) {
		return csvWriting(separator, opts.([]WriteOption))
	}
}

// takeCustom takes the options that [DecoderOption] made.
func (o *options) takeCustom() {
	o.format.unused = slices.DeleteFunc(o.format.unused, func(name string) bool { return strings.HasPrefix(name, customPrefix) })
}

// adopt makes a read one of listed files, with the options of their layout.
func (o *options) adopt(l inside.Listing) cutting {
	o.read.listed, o.read.files = true, l.Files
	switch {
	case l.Lines:
		o.take(lineReadOptions...)
		o.take("DateLayout")
		return lineCutting(o.format.text, o.format.recordSeparator)
	case l.Separator != 0:
		o.take(csvReadOptions...)
		format, err := completeCSV(o.format.csv, l.Separator)
		o.format.csv, o.err = format, cmp.Or(o.err, err)
		return csvCutting(o.format.text, format.Dialect)
	}
	return cutting{}
}
