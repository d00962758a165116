package tablefile

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/csvstruct"
	"github.com/gamelan-dataflow/gamelan/internal/records"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/s3"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// Portable returns the source's files, if they are Parquet or CSV on a disk that
// is read with no option but a separator and types, so that another engine might
// read them alike. The separator is 0 for Parquet. The files hold only the first
// columns, so many; the rest come from the names of folders.
func (s *Source) Portable() (files []storage.File, separator byte, columns int) {
	plain := csvstruct.Format{Dialect: records.Dialect{Separator: s.CSV.Separator}}
	if s.allColumns != nil || s.merge || s.found.Format == JSONLines || s.Text != (records.Options{}) || s.RecordSeparator != "" ||
		!reflect.DeepEqual(s.CSV, plain) ||
		slices.ContainsFunc(s.found.Files, func(f storage.File) bool { return f.Compressed() || f.Size == 0 || s3.IsURL(f.Path) }) {
		return nil, 0, 0
	}
	if columns = slices.IndexFunc(s.found.Columns, func(c column) bool { return c.Folder || c.Refusal != "" && s.found.Format != Parquet }); columns < 0 {
		columns = len(s.found.Columns)
	}
	if s.found.Format != Parquet {
		separator = s.CSV.Separator
	}
	return s.found.Files, separator, columns
}

// Uniform checks, on the driver, that all Parquet files have the same columns of
// the same types. Others would make NULL of what the engine matches or refuses.
func (s *Source) Uniform(ctx context.Context) error {
	var first []rel.Field
	for i := 0; s.found.Format == Parquet && i < len(s.found.Files); i++ {
		f := s.found.Files[i]
		err := s.withFile(ctx, f, func(r storage.Reader) error {
			file, err := s.footers.open(f, r)
			if err != nil {
				return err
			}
			var fields []rel.Field
			for _, leaf := range file.Schema.Children {
				t, _ := typeOf(leaf) // Using one that has none is an error either way.
				fields = append(fields, rel.Field{Name: leaf.Name, Type: t})
			}
			if i == 0 {
				first = fields
			} else if !slices.Equal(fields, first) {
				return fmt.Errorf("%s has other columns than %s", f.Path, s.found.Files[0].Path)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
