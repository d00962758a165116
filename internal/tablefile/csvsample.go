package tablefile

import (
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/records"
)

// sampleCSV takes in the first rows of a file. Bad ones are left for the read to report.
func (s *Source) sampleCSV(text *records.Text, m *sample, folders []string) error {
	f, err := s.openCSV(text)
	if err != nil {
		return err
	}
	defer f.Close()
	if f.format.NoHeader && f.names == nil {
		if f.names = f.format.Names; len(f.names) == 0 && s.whole {
			f.names = slices.DeleteFunc(namesIn(s.given), func(name string) bool { return find(folders, name) >= 0 })
		}
	}
	// The header of a file that quotes every field is quoted without need.
	quotesAll := len(f.Header) > 0 && strings.Contains(f.Opening, `"`+strings.Join(f.Header, `"`+string(f.Separator())+`"`)+`"`) &&
		!strings.ContainsAny(f.Header[0], "\r\n"+string(f.Separator()))
	first, guesses, head := len(m.names) == 0, s.guessesOf(f, m), []headRecord(nil)
	for more := true; more && f.Next(); {
		if !f.Blank() && len(f.names) == 0 {
			for i := range f.Len() {
				f.names = append(f.names, unnamed(i))
			}
			guesses = s.guessesOf(f, m)
		}
		if !f.Blank() && len(head) < headRecords {
			head = append(head, f.headRecord())
		}
		if row, _, _ := f.shape(); row && !f.repeatsHeader() {
			for at, g := range guesses {
				if text, null, err := f.cell(at); err == nil && !null && (!f.vacant(text) || f.Fields()[at].Quoted && !quotesAll) {
					g.see(text)
				}
			}
		}
		more = m.count(f.Record())
	}
	if f.format.NoHeader && len(f.names) > 0 {
		s.found.Header = f.names
	}
	// With a schema, a header that has its columns needs no more proof.
	proven := s.whole && !slices.ContainsFunc(namesIn(s.given), func(name string) bool { return find(f.names, name) < 0 && find(folders, name) < 0 })
	if err := f.Err(); err != nil {
		return err
	} else if first && f.Header != nil && !proven {
		if doubt := s.doubtHeader(f, head, guesses); doubt != "" {
			return text.Errorf(f.HeaderOffset, "%s", doubt)
		}
	}
	return f.Close()
}

// guessesOf returns the guess at each of a file's columns. Those that only a
// later file has are not the table's, unless columns are merged.
func (s *Source) guessesOf(f *csvFile, m *sample) []*guess {
	guesses, known := make([]*guess, len(f.names)), m.names
	for i, name := range f.names {
		if _, ok := m.index[name]; !ok && len(known) > 0 {
			if at := find(known, name); at >= 0 && !slices.Contains(f.names, known[at]) {
				name = known[at]
			} else if !s.merge {
				guesses[i] = newGuess(m.style)
				continue
			}
		}
		guesses[i] = m.guess(name)
	}
	return guesses
}
