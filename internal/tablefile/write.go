package tablefile

import (
	"bufio"
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/csvstruct"
	"github.com/gamelan-dataflow/gamelan/internal/inside"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Writer encodes batches as one file.
type Writer = rdd.RowWriter[batch.Batch]

// NewWriter starts a stream of CSV, TSV or JSON Lines. The caller flushes out.
func NewWriter(out *bufio.Writer, format Format, fields []rel.Field) (Writer, error) {
	e, _, err := newEncoder(format, fields, nil)
	if err != nil {
		return nil, err
	} else if format == Parquet {
		return nil, fmt.Errorf("%s can only be written to a folder", format)
	}
	return e.Begin(out)
}

// Write writes batches to a folder, as [rdd.WriteText] writes lines.
func Write(rows rdd.Dataset[batch.Batch], fields []rel.Field, dir string, format Format, opts []rdd.WriteOption) error {
	e, opts, err := newEncoder(format, fields, opts)
	if err != nil {
		return err
	}
	if format == Parquet && e.Check() == nil && slices.ContainsFunc(fields, freeScale) {
		rows = rows.Cache()
		defer rows.Uncache()
		if e.fields, err = fixScales(rows, fields); err != nil {
			return err
		}
	}
	return rdd.WriteAll(rdd.FileOutput(rows, dir, e, opts...))
}

type encoder struct {
	format Format
	fields []rel.Field
	csv    csvstruct.Format
}

// newEncoder also returns the options as [rdd.FileOutput] takes them.
func newEncoder(format Format, fields []rel.Field, opts []rdd.WriteOption) (encoder, []rdd.WriteOption, error) {
	e, separator := encoder{format: format, fields: fields}, layouts[format].Separator
	if separator == 0 {
		return e, opts, format.check()
	}
	csv, rest, err := inside.CSVWriting(opts, separator)
	e.csv = csv
	return e, rest.([]rdd.WriteOption), err
}

func (e encoder) Extension() string { return "." + string(e.format) }

// Check refuses files that could not be read back.
func (e encoder) Check() error {
	if len(e.fields) == 0 && e.format != JSONLines {
		return fmt.Errorf("a table without columns cannot be written as %s", e.format)
	}
	seen := map[string]bool{}
	for _, f := range e.fields {
		if seen[f.Name] && !e.csv.NoHeader {
			return fmt.Errorf("two columns are named %q; give each a name of its own", f.Name)
		}
		seen[f.Name] = true
	}
	return nil
}

func (e encoder) Begin(out *bufio.Writer) (Writer, error) {
	switch e.format {
	case Parquet:
		return newParquetWriter(out, e.fields)
	case JSONLines:
		return newJSONWriter(out, e.fields)
	}
	return newCSVWriter(out, e.fields, e.csv)
}
