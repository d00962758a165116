package table

import (
	"github.com/gamelan-dataflow/gamelan/internal/database"
	"github.com/gamelan-dataflow/gamelan/internal/pushdown"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/tablefile"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Write writes the table into a new folder of part-* files in [CSV], [TSV],
// [JSONLines] or [Parquet]. The folder appears whole or not at all, as with
// [rdd.WriteText]. It takes the options that package rdd has for the format.
func (t Table) Write(dir string, format Format, opts ...rdd.WriteOption) error {
	plan, err := t.optimized()
	if err != nil {
		return err
	}
	if len(opts) == 0 && len(database.Mounters(t.c)) > 0 {
		if statement, whole := pushdown.Whole(t.c, plan); whole {
			if done, err := statement.Save(dir, string(format)); done || err != nil {
				return err
			}
		}
	}
	rows, err := lower(t.c, plan)
	if err != nil {
		return err
	}
	if err := tablefile.Write(rows, rel.FieldsOf(t.plan.Columns()), dir, tablefile.Format(format), opts); err != nil {
		return mistake(err)
	}
	return nil
}

// WriteCSV is [Table.Write] as CSV, with a header in every part. Values are
// spelled as by psql --csv, except that the empty text is "" and only NULL is
// an empty field.
func (t Table) WriteCSV(dir string, opts ...rdd.WriteOption) error { return t.Write(dir, CSV, opts...) }

// WriteTSV is [Table.WriteCSV] with tabs between the fields.
func (t Table) WriteTSV(dir string, opts ...rdd.WriteOption) error { return t.Write(dir, TSV, opts...) }

// WriteJSONLines is [Table.Write] with an object on each line, whose values are
// spelled as by PostgreSQL's to_json.
func (t Table) WriteJSONLines(dir string, opts ...rdd.WriteOption) error {
	return t.Write(dir, JSONLines, opts...)
}

// WriteParquet is [Table.Write] as Parquet. A [Numeric] column gets the greatest
// scale among its values, for which the rows are cached first.
func (t Table) WriteParquet(dir string, opts ...rdd.WriteOption) error {
	return t.Write(dir, Parquet, opts...)
}
