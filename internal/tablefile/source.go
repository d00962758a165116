package tablefile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/inside"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Source is the files at a path, as a table.
type Source struct {
	path  string
	opts  []rdd.ReadOption
	files *storage.Files
	settings
	inside.Reading
	found   survey
	footers footers
	warned  []int // the columns whose doubts have been told

	// allColumns is set if bad rows are skipped. Every scan then decodes every column,
	// so that all queries see the same rows, and each bad one counts once.
	allColumns *rdd.Dataset[batch.Batch]
}

// survey is what the driver finds out about the files, and journals.
type survey struct {
	Files   []storage.File
	Format  Format
	Columns []column // those in the files, and then those of folders
	Header  []string // of CSV files that have none
	Stats   rel.Stats
}

type column struct {
	rel.Field
	Given   bool   // its type was, and so may round
	Folder  bool   // its values are in the names of key=value folders
	Refusal string // why it cannot be read, if it cannot
	Doubt   string // why it may not be meant as text, if it was inferred to be
}

// New lists the files at a path, and works out their columns. If the format is
// empty, an option or the files' names tell it.
func New(c *rdd.Context, path string, format Format, opts []rdd.ReadOption) (*Source, error) {
	run := bridge.Run(c)
	s := &Source{path: path, opts: slices.Clone(opts), files: run.Files, settings: settingsOf(opts)}
	if s.err != nil {
		return nil, s.err
	} else if format != "" {
		s.format = format
	}
	found, err := rdd.Once(c, func(ctx context.Context) (survey, error) {
		files, err := inside.List(c, path, opts)
		if err == nil {
			err = s.survey(ctx, files, storage.Resolve(run.Dir, path))
		}
		return s.found, err
	})
	if err != nil {
		return nil, err
	}
	s.found = found
	s.files.Offer(found.Files)
	if s.Reading, err = inside.ReadingOf(opts, layouts[found.Format]); err != nil {
		return nil, err
	}
	if run.SkipBadRows || run.BadRowsDir != "" || s.SetsAside {
		all := s.read(c, &rel.Scan{Fields: indexes(len(found.Columns))})
		s.allColumns = &all
	}
	return s, nil
}

func indexes(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// Name implements [rel.Source].
func (s *Source) Name() string { return s.path }

// Stats implements [rel.Source].
func (s *Source) Stats() rel.Stats { return s.found.Stats }

// Fields implements [rel.Source].
func (s *Source) Fields() []rel.Field {
	fields := make([]rel.Field, len(s.found.Columns))
	for i, c := range s.found.Columns {
		fields[i] = c.Field
	}
	return fields
}

// Doubt says why a column that was inferred to be text may be meant as something
// else, or returns "".
func (s *Source) Doubt(name string) string {
	for _, c := range s.found.Columns {
		if c.Name == name && c.Doubt != "" {
			return fmt.Sprintf("%s: column %q is read as text, and so is compared and sorted as text: %s", s.path, name, c.Doubt)
		}
	}
	return ""
}

// Open returns the batches of a scan.
func (s *Source) Open(c *rdd.Context, scan *rel.Scan) (rdd.Dataset[batch.Batch], error) {
	for _, i := range scan.Fields {
		column := s.found.Columns[i]
		if column.Refusal != "" {
			return rdd.Dataset[batch.Batch]{}, errors.New(column.Refusal)
		}
		if driver := bridge.Run(c).Driver; column.Doubt != "" && driver != nil && !slices.Contains(s.warned, i) {
			driver.Warn(s.Doubt(column.Name))
			s.warned = append(s.warned, i)
		}
	}
	if s.allColumns == nil {
		return s.read(c, scan), nil
	}
	return rdd.Map(*s.allColumns, func(b batch.Batch) batch.Batch {
		out := batch.Batch{Len: b.Len, Columns: make([]*batch.Vector, len(scan.Fields))}
		for to, from := range scan.Fields {
			out.Columns[to] = b.Columns[from]
		}
		return out
	}, rdd.Named(fmt.Sprint("columns ", scan.Fields))), nil
}

// ScanName is the name of the operators that read a path.
func ScanName(path string) string { return "read " + path }

func (s *Source) read(c *rdd.Context, scan *rel.Scan) rdd.Dataset[batch.Batch] {
	description := fmt.Sprint("columns ", scan.Fields)
	if scan.Hint != nil {
		description += " where " + rel.Format(scan.Hint)
	}
	opts := append([]rdd.ReadOption{rdd.Named(ScanName(s.path)), rdd.DecoderOption(description, rdd.None{})}, s.opts...)
	return rdd.ReadFiles(c, s.path, &decoder{s, scan}, opts...)
}

// decoder reads the pieces of one scan.
type decoder struct {
	*Source
	scan *rel.Scan
}

func (d *decoder) Check() error { return nil }

func (d *decoder) Listing() inside.Listing {
	return inside.Listing{Files: d.found.Files, Layout: layouts[d.found.Format]}
}

func (d *decoder) Decode(piece *rdd.Piece, emit func(batch.Batch)) error {
	// Each output is either the same for the whole file, or one of stored.
	constants, places := make([]*rel.Value, len(d.scan.Fields)), make([]int, len(d.scan.Fields))
	var stored []int
	for out, i := range d.scan.Fields {
		switch c := d.found.Columns[i]; {
		case c.Folder:
			value, err := folderValue(inside.FileOf(piece), c)
			if err != nil {
				return err
			}
			constants[out] = &value
		case c.Refusal != "":
			constants[out] = new(rel.Null(c.Type))
		default:
			if places[out] = slices.Index(stored, i); places[out] < 0 {
				places[out], stored = len(stored), append(stored, i)
			}
		}
	}
	// mayMatch takes what is known of each of stored.
	mayMatch := func(known func(place int) bounds) bool {
		return mayBeTrue(d.scan.Hint, func(c rel.Column) bounds {
			switch out := slices.IndexFunc(d.scan.Output, func(o rel.Column) bool { return o.ID == c.ID }); {
			case out < 0:
				return anything
			case constants[out] != nil:
				return exactly(*constants[out])
			default:
				return known(places[out])
			}
		})
	}
	if !mayMatch(func(int) bounds { return anything }) {
		return nil
	}
	pass := func(b batch.Batch) {
		if b.Len == 0 {
			return
		}
		vectors := make([]*batch.Vector, len(places))
		for out, place := range places {
			if constants[out] != nil {
				vectors[out] = batch.Repeat(*constants[out], b.Len)
			} else {
				vectors[out] = b.Columns[place]
			}
		}
		emit(batch.Batch{Len: b.Len, Columns: vectors})
	}
	switch d.found.Format {
	case Parquet:
		return d.readParquet(piece, stored, mayMatch, pass)
	case JSONLines:
		return d.readJSON(piece, stored, pass)
	}
	return d.readCSV(piece, stored, pass)
}
