package table

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"

	"github.com/gamelan-dataflow/gamelan/internal/aligned"
	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/tablefile"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Formats that only [Table.Print] has.
const (
	// Aligned is for people: values in columns, with control characters escaped.
	Aligned Format = "table"
	// PsqlCSV is what psql --csv prints. Unlike [CSV], it spells the empty text as it does NULL.
	PsqlCSV Format = "psql"
)

// Print writes the rows in order, as [Aligned], [CSV], [PsqlCSV], [TSV] or
// [JSONLines]. Only the driver writes, and it holds few rows at a time. After an
// error, some rows may have been written.
func (t Table) Print(w io.Writer, format Format) error {
	if err := t.check(); err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 64<<10)
	printer, err := newPrinter(out, format, rel.FieldsOf(t.plan.Columns()))
	if err != nil {
		return mistake(err)
	}
	rows, err := t.batches()
	if err != nil {
		return err
	}
	_, err = rdd.Drain(rows, func(_ context.Context, batches iter.Seq[batch.Batch]) (none rdd.None, _ error) {
		for b := range batches {
			// A slow query's rows show as they come, and a failed one's end with a whole line.
			if err := cmp.Or(printer.Write(b), out.Flush()); err != nil {
				return none, err
			}
		}
		return none, nil
	})
	if err != nil {
		return err
	}
	// Only now is it known that the rows were all there are.
	_, err = rdd.Once(t.c, func(context.Context) (rdd.None, error) { return rdd.None{}, cmp.Or(printer.Close(), out.Flush()) })
	return err
}

type printer interface {
	Write(batch.Batch) error
	Close() error
}

func newPrinter(out *bufio.Writer, format Format, fields []rel.Field) (printer, error) {
	switch format {
	case Aligned:
		return aligned.NewWriter(out, fields), nil
	case PsqlCSV:
		return tablefile.NewPsqlWriter(out, fields)
	case CSV, TSV, JSONLines:
		return tablefile.NewWriter(out, tablefile.Format(format), fields)
	}
	return nil, fmt.Errorf("the format %q cannot be printed; use table, csv, tsv or jsonl", format)
}
