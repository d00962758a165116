package tablefile

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/columns"
	"github.com/gamelan-dataflow/gamelan/internal/inside"
	"github.com/gamelan-dataflow/gamelan/internal/records"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// Types are inferred from the first rows of some files, which share these.
const (
	sampleRows  = 20_000
	sampleBytes = 8 << 20
	sampleFiles = 64
	// Each file may take the share of one in sampleSpread, so that at least that many are seen.
	sampleSpread = 16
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
			return fmt.Errorf("%s has no column %q, only %s", s.path, f.Name, listNames(names))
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

func listNames(names []string) string {
	const most = 20
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, columns.Quote(name))
	}
	if len(names) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(shown, ", ")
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
			return nil, fmt.Errorf("there is no column %q, only %s; %s", c.Name, listNames(names), merge)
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

// sampled returns the files to look at: all if their columns are to be merged
// or they are few, and otherwise some from first to last. Those of the least
// size are left out if they can be, since they may well be parts without rows.
func (s *Source) sampled() []storage.File {
	files := s.found.Files
	if len(files) <= sampleFiles || s.merge {
		return files
	}
	least := slices.MinFunc(files, func(a, b storage.File) int { return cmp.Compare(a.Size, b.Size) }).Size
	if larger := slices.DeleteFunc(slices.Clone(files), func(f storage.File) bool { return f.Size == least }); len(larger) > 0 {
		if files = larger; len(files) <= sampleFiles {
			return files
		}
	}
	some := make([]storage.File, sampleFiles)
	for i := range some {
		some[i] = files[i*(len(files)-1)/(sampleFiles-1)]
	}
	return some
}

// sample is what the rows that have been looked at show of a text format's columns.
type sample struct {
	names   []string
	index   map[string]int
	guesses []*guess
	style   columns.Style

	rows, bytes         int64 // so far
	mostRows, mostBytes int64 // at which to leave the current file
	ended               bool  // whether that had no more rows
}

// guess returns the guess at a column, which it adds if it is new.
func (m *sample) guess(name string) *guess {
	at, ok := m.index[name]
	if !ok {
		at, m.index[name] = len(m.names), len(m.names)
		m.names, m.guesses = append(m.names, strings.Clone(name)), append(m.guesses, newGuess(m.style))
	}
	return m.guesses[at]
}

// count counts a row, and reports whether to look at another of its file.
func (m *sample) count(record string) bool {
	m.rows, m.bytes = m.rows+1, m.bytes+int64(len(record))+1
	m.ended = m.rows < m.mostRows && m.bytes < m.mostBytes
	return m.ended
}

func (s *Source) surveyText(ctx context.Context, folders []string) ([]sighting, error) {
	m, files := &sample{index: map[string]int{}, style: s.CSV.Style}, s.sampled()
	share, complete := int64(min(max(len(files), 1), sampleSpread)), len(files) == len(s.found.Files)
	stride := (len(files) + sampleSpread - 1) / sampleSpread
	for first := range stride {
		for i := first; i < len(files); i += stride {
			if first > 0 && !s.merge && (m.rows >= sampleRows || m.bytes >= sampleBytes) {
				complete = false
				break
			}
			m.mostRows, m.mostBytes, m.ended = m.rows+sampleRows/share, m.bytes+sampleBytes/share, true
			err := s.withText(ctx, files[i], func(text *records.Text) error {
				if s.found.Format == JSONLines {
					return s.sampleJSON(text, m)
				}
				return s.sampleCSV(text, m, folders)
			})
			if err != nil {
				return nil, err
			}
			complete = complete && m.ended
		}
	}
	stats := &s.found.Stats
	if stats.Rows, stats.From = float64(m.rows), "a count of the rows"; !complete && m.bytes > 0 {
		stats.Rows, stats.From = max(stats.Rows, contentSize(s.found.Files)*float64(m.rows)/float64(m.bytes)), "the files' sizes and first rows"
	}
	seen := make([]sighting, len(m.names))
	for i, g := range m.guesses {
		seen[i] = sighting{column{Field: rel.Field{Name: m.names[i], Type: g.best()}}, g.stats(float64(m.rows), stats.Rows)}
		if g.parser() == nil {
			seen[i].Doubt = g.looks.doubt(s.found.Format)
		}
	}
	return seen, nil
}

// contentSize estimates the bytes of some files once they are decompressed.
func contentSize(files []storage.File) (size float64) {
	const expansion = 4
	for _, f := range files {
		if size += float64(f.Size); f.Compressed() {
			size += (expansion - 1) * float64(f.Size)
		}
	}
	return size
}

// withFile opens a file on the driver.
func (s *Source) withFile(ctx context.Context, f storage.File, use func(storage.Reader) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	r, err := s.files.Open(ctx, f)
	if err != nil {
		return err
	}
	err = use(r)
	return cmp.Or(r.Close(), err) // a change explains whatever else went wrong
}

func (s *Source) withText(ctx context.Context, f storage.File, use func(*records.Text) error) error {
	return s.withFile(ctx, f, func(r storage.Reader) error {
		source := records.Source{Path: f.Path, Size: f.Size, End: f.Size, Compressed: f.Compressed()}
		source.Open = func(from, to int64) (io.ReadCloser, error) {
			if source.Compressed {
				return s.files.Stream(ctx, f)
			}
			return r.Section(from, to), nil
		}
		text, err := records.Open(source, s.Text)
		if err != nil {
			return err
		}
		err = use(text)
		return cmp.Or(err, text.Close())
	})
}
