package tablefile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/columns"
)

// headRecords is how many records are enough to tell whether a header is one.
const headRecords = 50

// headRecord is one of the first records that are not blank.
type headRecord struct {
	text          string
	width, filled int // its fields, and those that are not empty
	quoted        bool
}

func (f *csvFile) headRecord() headRecord {
	r := headRecord{text: f.Record(), width: f.Len()}
	for _, field := range f.Fields() {
		if r.quoted = r.quoted || field.Quoted; strings.TrimSpace(field.Text) != "" {
			r.filled++
		}
	}
	return r
}

// doubtHeader says why a file's first line does not look like its header, or
// returns "". What it guesses only ever words an error.
func (s *Source) doubtHeader(f *csvFile, head []headRecord, guesses []*guess) string {
	skip := func(r headRecord) string {
		above, _, found := strings.Cut("\n"+strings.ReplaceAll(strings.ReplaceAll(f.Opening, "\r\n", "\n"), "\r", "\n"), "\n"+r.text+"\n")
		if !found {
			return "rdd.SkipLines"
		}
		return fmt.Sprintf("rdd.SkipLines(%d)", strings.Count(above, "\n"))
	}
	if separator, at := s.otherSeparator(f, head); separator != "" {
		needs := fmt.Sprintf("rdd.Separator(%q)", separator[0])
		if at >= 0 {
			needs += " and " + skip(head[at])
		}
		return fmt.Sprintf("the header has one column, so this file may need %s; if it has only one, say rdd.Separator(%q)", needs, f.Separator())
	}
	widths, usual := map[int]int{}, len(f.names)
	for _, r := range head {
		if widths[r.width]++; widths[r.width] > widths[usual] {
			usual = r.width
		}
	}
	if usual > len(f.names) {
		at := slices.IndexFunc(head, func(r headRecord) bool { return r.width == usual })
		return fmt.Sprintf("the header has %d of the %d fields that most rows have; if it is a title, this file needs %s, "+
			"and otherwise a field that holds %q must be quoted", len(f.names), usual, skip(head[at]), f.Separator())
	}
	if len(s.given) > 0 && find(f.names, s.given[0].Name) >= 0 {
		return ""
	}
	const confirm = "if it is the header, give one of its columns a type with table.WithTypes"
	// A first column without a name is the index that pandas and R write.
	for i, name := range f.Header {
		if i > 0 && strings.TrimSpace(name) == "" && guesses[i].values > 0 {
			fullest := slices.MaxFunc(head, func(a, b headRecord) int { return a.filled - b.filled })
			return fmt.Sprintf("column %d has no name; if this line is a title, the file needs %s; %s", i+1, skip(fullest), confirm)
		}
	}
	if looksLikeRow(f.names, guesses) {
		return fmt.Sprintf("the header, %s, looks like a row; if it is one, use rdd.NoHeader; %s", columns.List(f.names), confirm)
	}
	return ""
}

// otherSeparator finds what may separate the fields of a file that seems to
// have one column. If the header is then among head, it returns its index.
func (s *Source) otherSeparator(f *csvFile, head []headRecord) (separator string, header int) {
	if len(f.names) > 1 || s.SeparatorGiven {
		return "", -1
	}
	for _, separator := range []string{";", "\t", "|", ","} {
		has := func(r headRecord) bool { return strings.Contains(r.text, separator) }
		at := slices.IndexFunc(head, has)
		switch {
		case separator[0] == f.Separator():
		case strings.Contains(f.names[0], separator) && (at >= 0 || len(head) == 0):
			return separator, -1
		case at >= 0 && at+1 < len(head) && !head[at].quoted && !strings.ContainsAny(head[at].text, "0123456789") &&
			!slices.ContainsFunc(head[at+1:], func(r headRecord) bool {
				return strings.Count(r.text, separator) != strings.Count(head[at].text, separator) || !strings.ContainsAny(r.text, "0123456789")
			}):
			return separator, at // names, and then rows with numbers
		}
	}
	return "", -1
}

// looksLikeRow reports whether every name could be a value of its column, and
// not only because all are text. Rising years, and a count from zero, are names.
func looksLikeRow(names []string, guesses []*guess) bool {
	var numbers []int
	typed := 0
	for i, g := range guesses {
		if p := g.parser(); p != nil {
			// An integer column may yet have a fraction in its first row.
			if !slices.ContainsFunc(g.fitting, func(p *parser) bool { return g.fits(p, names[i]) }) || !strings.ContainsAny(names[i], "0123456789") && len(names[i]) < 4 {
				return false
			}
			if n, err := strconv.Atoi(names[i]); err == nil {
				numbers = append(numbers, n)
			}
			typed++
		}
	}
	if n := len(numbers); n > 1 && n == typed && slices.IsSorted(numbers) && len(slices.Compact(numbers)) == n {
		years, count := numbers[0] >= 1800 && numbers[n-1] <= 2200, n == len(names) && n > 2 && numbers[0] == 0 && numbers[n-1] == n-1
		return !years && !count
	}
	return typed > 0
}
