package table

import (
	"github.com/gamelan-dataflow/gamelan/internal/tablefile"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Format is a way to spell a table's rows.
type Format string

// The formats of files.
const (
	CSV       Format = "csv"
	TSV       Format = "tsv"
	JSONLines Format = "jsonl"
	Parquet   Format = "parquet"
)

// Read returns the rows of a file, of every file under a folder, or of the files
// that a glob matches, as [rdd.ReadFiles] finds them. Their names tell their
// format: they end in .csv, .tsv, .jsonl or .parquet, the first three perhaps
// followed by .gz, .zst or .bz2. Each key=value folder below the path adds a
// column.
//
// It takes the options that package rdd has for the format, and [WithSchema],
// [WithTypes] and [MergeColumns]. This call lists the files and finds their columns.
func Read(c *rdd.Context, path string, opts ...rdd.ReadOption) Table {
	return readFiles(c, path, "", opts)
}

// ReadCSV is [Read] for CSV files of any name. Columns are matched by name in
// each file's header. Their types are inferred from the first rows, so that no
// value loses anything: 00123 is text, and 20 digits are a [Numeric]. A later
// value that does not fit is a bad row. NULL is an empty field, and the empty
// text is "".
func ReadCSV(c *rdd.Context, path string, opts ...rdd.ReadOption) Table {
	return readFiles(c, path, CSV, opts)
}

// ReadTSV is [ReadCSV] with tabs between the fields.
func ReadTSV(c *rdd.Context, path string, opts ...rdd.ReadOption) Table {
	return readFiles(c, path, TSV, opts)
}

// ReadJSONLines is [Read] for files of any name with a JSON object on each line.
// The members of the first rows are the columns, with types as [ReadCSV] infers
// them. One that is missing is NULL, and an array or an object is its text.
func ReadJSONLines(c *rdd.Context, path string, opts ...rdd.ReadOption) Table {
	return readFiles(c, path, JSONLines, opts)
}

// ReadParquet is [Read] for Parquet files of any name. A query reads only the
// columns that it uses, in the row groups where its conditions may hold. A list,
// a map or a struct is an error, if it is used.
func ReadParquet(c *rdd.Context, path string, opts ...rdd.ReadOption) Table {
	return readFiles(c, path, Parquet, opts)
}

func readFiles(c *rdd.Context, path string, format Format, opts []rdd.ReadOption) Table {
	source, err := tablefile.New(c, path, tablefile.Format(format), opts)
	if err != nil {
		return newTable(c, nil, err)
	}
	return scanOf(c, source)
}

// WithSchema gives the columns of a table that is read from files. They are
// found by name, or in order under [rdd.NoHeader]; others are passed over.
// Values are read as PostgreSQL reads those of each type, rounding included.
func WithSchema(s Schema) rdd.ReadOption { return tablefile.WithSchema(s.fields()) }

// WithTypes gives the types of some columns, as [WithSchema] does, and leaves the
// others to be inferred.
func WithTypes(s Schema) rdd.ReadOption { return tablefile.WithTypes(s.fields()) }

// MergeColumns gives a table the columns of all its files, with NULL where a file
// lacks one. The driver then looks at the start, or the footer, of every file.
func MergeColumns() rdd.ReadOption { return tablefile.MergeColumns() }
