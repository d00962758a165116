package rdd

import (
	"cmp"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"

	"github.com/gamelan-dataflow/gamelan/internal/records"
)

// ReadText returns the lines of the files that path names, as [ReadFiles] finds
// them. A line ends in "\n" or "\r\n", which is left out, and may be up to
// 64 MiB long. Its bytes are passed on as they are, unless the file starts with
// a byte order mark or [Encoding] is given.
//
// It also takes [RecordSeparator] and [RecordLimit].
func ReadText(c *Context, path string, opts ...ReadOption) Dataset[string] {
	o, format := lineFormat(opts, true, func(_ *Piece, _ *records.Text, lines *records.Lines, emit func(string), flawed func(records.Flaw) error) error {
		return lines.Each(emit, flawed)
	})
	return readFiles(c, path, o, format)
}

// Line is a line of text that knows its place.
type Line struct {
	File   string
	Number int64 // from 1 in each file
	Text   string
}

// ReadLines is [ReadText] with each line's place. Under [RecordSeparator], a
// record has the number of the line on which it starts.
func ReadLines(c *Context, path string, opts ...ReadOption) Dataset[Line] {
	o, format := lineFormat(opts, true, func(p *Piece, text *records.Text, lines *records.Lines, emit func(Line), flawed func(records.Flaw) error) error {
		return lines.Each(func(line string) {
			if number, err := text.Line(lines.Offset()); err == nil {
				emit(Line{p.Path, number, line})
			} else {
				lines.Fail(err)
			}
		}, flawed)
	})
	format.numbered = true
	return readFiles(c, path, o, format)
}

// lineDecoder turns the lines of a piece into rows.
type lineDecoder[T any] func(p *Piece, text *records.Text, lines *records.Lines, emit func(T), flawed func(records.Flaw) error) error

// lineFormat describes a format of one row a line. anyBytes lets lines through
// that are not UTF-8.
func lineFormat[T any](opts []ReadOption, anyBytes bool, decode lineDecoder[T]) (options, fileFormat[T]) {
	o := gather(opts, ReadOption.readOption)
	o.take(lineReadOptions...)
	as, separator := o.format.text, o.format.recordSeparator
	as.Bytes = anyBytes
	return o, fileFormat[T]{
		cutting: lineCutting(as, separator),
		sound:   anyBytes && as.Encoding == nil,
		decode: func(p *Piece, emit func(T)) error {
			return withLines(p, as, separator, func(text *records.Text, lines *records.Lines) error {
				defer p.task.task.Locate(text.Place)
				return decode(p, text, lines, emit, p.rejecter(text))
			})
		},
	}
}

var lineReadOptions = []string{"Encoding", "RecordLimit", "RecordSeparator"}

func lineCutting(as records.Options, separator string) cutting {
	return cutting{
		uncut: !as.Cuttable() || !records.Cuttable(separator),
		count: func(p *Piece, _ bool) (s records.Summary, err error) {
			err = withLines(p, as, separator, func(text *records.Text, _ *records.Lines) (err error) {
				s, err = text.Count()
				return err
			})
			return s, err
		},
	}
}

func withLines(p *Piece, as records.Options, separator string, use func(*records.Text, *records.Lines) error) error {
	return withText(p, as, func(text *records.Text) error {
		lines, err := text.Lines(separator)
		if err != nil {
			return err
		}
		return use(text, lines)
	})
}

func withText(p *Piece, as records.Options, use func(*records.Text) error) (err error) {
	text, err := records.Open(p.source(), as)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, text.Close()) }()
	return use(text)
}

// File is the whole of a file.
type File struct {
	Path    string
	Content []byte
}

// ReadWholeFiles returns a row for each file that path names, as [ReadFiles]
// finds them, decompressed if its name ends in .gz, .zst or .bz2. A file may
// hold up to 64 MiB, or what [RecordLimit] allows.
func ReadWholeFiles(c *Context, path string, opts ...ReadOption) Dataset[File] {
	o := gather(opts, ReadOption.readOption)
	o.take("RecordLimit")
	limit := int64(cmp.Or(o.format.text.Limit, records.DefaultLimit))
	return readFiles(c, path, o, fileFormat[File]{cutting: cutting{uncut: true}, sound: true, decode: func(p *Piece, emit func(File)) error {
		content, err := wholeContent(p, limit)
		if err == nil {
			emit(File{p.Path, content})
		}
		return err
	}})
}

func wholeContent(p *Piece, limit int64) ([]byte, error) {
	tooLong := func() error {
		return fmt.Errorf("%s is longer than the limit of %s; raise the limit with rdd.RecordLimit", p.Path, humanize.IBytes(uint64(limit)))
	}
	if !p.file.Compressed() && p.Size > limit {
		return nil, tooLong()
	}
	r, err := p.Content()
	if err != nil {
		return nil, err
	}
	var content []byte
	if p.file.Compressed() {
		content, err = io.ReadAll(io.LimitReader(r, limit+1))
	} else {
		content = make([]byte, p.Size)
		_, err = io.ReadFull(r, content)
	}
	if err = cmp.Or(r.Close(), err); err == nil && int64(len(content)) > limit {
		return nil, tooLong()
	}
	return content, err
}
