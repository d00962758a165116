package rdd

import (
	"bufio"
	"io"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/jsonrow"
	"github.com/gamelan-dataflow/gamelan/internal/records"
)

// ReadJSONLines returns a row for each line of JSON in the files that path
// names, as [ReadFiles] finds them. Blank lines are passed over.
//
// Values go into T as package encoding/json would put them, `json` tags and all,
// except that names match without regard to "_" and "-" too. Integers keep
// every digit. A member that is missing or null leaves its field zero, so use a
// pointer to tell. A member given twice, bytes that are not UTF-8 and nesting
// deeper than 10,000 make a bad row.
//
// It takes [Encoding], [RecordLimit] and [RecordSeparator].
func ReadJSONLines[T any](c *Context, path string, opts ...ReadOption) Dataset[T] {
	o, format := lineFormat(opts, false, func(_ *Piece, _ *records.Text, lines *records.Lines, emit func(T), flawed func(records.Flaw) error) error {
		var decoder jsonrow.Decoder[T]
		return lines.Each(func(line string) {
			if strings.TrimSpace(line) == "" {
				return
			}
			if row, member, err := decoder.Decode(line); err == nil {
				emit(row)
			} else if err := flawed(records.Flaw{Offset: lines.Offset(), Text: line, Column: member, Err: err}); err != nil {
				lines.Fail(err)
			}
		}, flawed)
	})
	return readFiles(c, path, o, format)
}

// WriteJSONLines writes each row as a line of JSON, as package encoding/json
// would spell it, into a folder like that of [WriteText]. A NaN, an infinity or
// a string that is not UTF-8 has no spelling in JSON, and fails the job.
func WriteJSONLines[T any](d Dataset[T], dir string, opts ...WriteOption) error {
	return WriteAll(JSONLinesOutput(d, dir, opts...))
}

// JSONLinesOutput describes what [WriteJSONLines] would write.
func JSONLinesOutput[T any](d Dataset[T], dir string, opts ...WriteOption) Output {
	return FileOutput(d, dir, jsonEncoder[T]{}, opts...)
}

type jsonEncoder[T any] struct{}

func (jsonEncoder[T]) Check() error {
	_, err := jsonrow.NewWriter[T](io.Discard)
	return err
}

func (jsonEncoder[T]) Extension() string { return ".jsonl" }

func (jsonEncoder[T]) Begin(w *bufio.Writer) (RowWriter[T], error) { return jsonrow.NewWriter[T](w) }
