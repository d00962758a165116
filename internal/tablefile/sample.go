package tablefile

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/columns"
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
			seen[i].Doubt = g.doubt(s.found.Format)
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
