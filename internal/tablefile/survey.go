package tablefile

import (
	"context"
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/columns"
	"github.com/gamelan-dataflow/gamelan/internal/inside"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// survey sets s.found. It runs on the driver.
func (s *Source) survey(ctx context.Context, files []storage.File, root string) (err error) {
	s.found = survey{Files: files, Format: s.format}
	if s.format == "" {
		if s.found.Format, err = formatOf(s.path, files); err != nil {
			return err
		}
	}
	if s.Reading, err = inside.ReadingOf(s.opts, layouts[s.found.Format]); err != nil {
		return err
	}
	folders := folderKeys(files, root)
	var seen []sighting
	if s.found.Format == Parquet {
		seen, err = s.surveyParquet(ctx)
	} else {
		seen, err = s.surveyText(ctx, folders)
	}
	if err != nil {
		return err
	}
	for _, key := range folders {
		if find(namesOf(seen), key) < 0 {
			seen = append(seen, s.surveyFolders(key))
		}
	}
	return s.choose(seen)
}

// sighting is a column as the files that were looked at have it.
type sighting struct {
	column
	stats rel.FieldStats
}

func namesOf(seen []sighting) []string {
	names := make([]string, len(seen))
	for i, c := range seen {
		names[i] = c.Name
	}
	return names
}

// find returns the index of a name, or else of the only one that is like it, or -1.
func find(names []string, name string) int {
	at := slices.Index(names, name)
	if at >= 0 {
		return at
	}
	folded := columns.Fold(name)
	for i, other := range names {
		if columns.Fold(other) != folded {
			continue
		} else if at >= 0 {
			return -1
		}
		at = i
	}
	return at
}

// choose makes the table's columns of those that were seen and those that were given.
func (s *Source) choose(seen []sighting) error {
	names, chosen := namesOf(seen), seen
	if s.whole {
		chosen = nil
	}
	for _, f := range s.given {
		c, at := sighting{column: column{Field: f, Given: true}}, find(names, f.Name)
		if at >= 0 {
			if c.Folder, c.stats = seen[at].Folder, seen[at].stats; seen[at].Type != f.Type {
				c.stats.Min, c.stats.Max = nil, nil
			} else {
				c.NotNull = seen[at].NotNull
			}
			if seen[at].Type.Kind == rel.Unknown {
				c.Refusal = seen[at].Refusal
			}
		} else if len(seen) > 0 && !s.merge && s.found.Format != JSONLines {
			return fmt.Errorf("%s has no column %q, only %s", s.path, f.Name, columns.List(names))
		}
		if s.whole || at < 0 {
			chosen = append(chosen, c)
		} else {
			c.Name = names[at]
			chosen[at] = c
		}
	}
	for _, c := range chosen {
		if c.Type.Kind == rel.Unknown {
			c.Type = rel.Text.Type()
		}
		stats := &s.found.Stats
		s.found.Columns, stats.Fields = append(s.found.Columns, c.column), append(stats.Fields, c.stats)
		stats.Bytes += stats.Rows * c.stats.Width
	}
	return nil
}

// place finds the table's columns among a file's, or gives -1 for those that
// the file need not have.
func (s *Source) place(names []string) ([]int, error) {
	exact := make(map[string]int, len(names))
	for i, name := range names {
		if first, twice := exact[name]; twice && (!s.whole || find(namesIn(s.given), name) >= 0) {
			return nil, fmt.Errorf("columns %d and %d are both named %s; rename one", first+1, i+1, columns.Quote(name))
		}
		exact[name] = i
	}
	const merge = "table.MergeColumns makes NULL of what a file lacks, and table.WithSchema reads only some columns"
	places, taken := make([]int, len(s.found.Columns)), make([]bool, len(names))
	for i, c := range s.found.Columns {
		at, ok := exact[c.Name]
		if !ok {
			// A name that is like this column's may be exactly another's.
			if at = find(names, c.Name); at >= 0 && slices.ContainsFunc(s.found.Columns, func(o column) bool { return o.Name == names[at] }) {
				at = -1
			}
		}
		if places[i] = at; at >= 0 {
			taken[at] = true
		} else if !c.Folder && !s.merge {
			return nil, fmt.Errorf("there is no column %q, only %s; %s", c.Name, columns.List(names), merge)
		}
	}
	if at := slices.Index(taken, false); at >= 0 && !s.whole {
		return nil, fmt.Errorf("there is a column %s that the table's first file lacks; %s", columns.Quote(names[at]), merge)
	}
	return places, nil
}

func namesIn(fields []rel.Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}
