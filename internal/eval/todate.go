package eval

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// datePart is a pattern of to_date's template. The zero value is a separator.
type datePart struct {
	name   string
	field  int // of the year, the month and the day
	digits int // the most; 0 for a month's name
}

var dateParts = []datePart{{"yyyy", 0, 4}, {"yy", 0, 2}, {"mm", 1, 2}, {"month", 1, 0}, {"mon", 1, 0}, {"dd", 2, 2}}

func isSeparator(c byte) bool { return strings.IndexByte(" -/.,:_", c) >= 0 }

// toDate is stricter than PostgreSQL, which makes a date of almost any text.
func toDate(template string) (kernel, error) {
	var parts []datePart
	var seen [3]int
	rest := string(appendLower(nil, template))
	for rest != "" {
		if i := slices.IndexFunc(dateParts, func(p datePart) bool { return strings.HasPrefix(rest, p.name) }); i >= 0 {
			parts, rest = append(parts, dateParts[i]), rest[len(dateParts[i].name):]
			seen[dateParts[i].field]++
		} else if isSeparator(rest[0]) {
			parts, rest = append(parts, datePart{}), rest[1:]
		} else {
			break
		}
	}
	if rest != "" || seen[0] != 1 || max(seen[1], seen[2]) > 1 {
		return nil, fmt.Errorf("the template %q is not supported by to_date, which takes YYYY or YY, at most one each of MM, Mon or Month and of DD, and separators", template)
	}
	return func(out *batch.Vector, args []operand) error {
		return fillInts(out, func(i int) (int64, error) {
			days, ok := readDate(parts, args[0].text(i))
			if !ok {
				return 0, fmt.Errorf("%.60q is not a date of the form %q", args[0].text(i), template)
			}
			return days, nil
		})
	}, nil
}

func readDate(parts []datePart, s string) (days int64, ok bool) {
	fields := [3]int{0, 1, 1}
	for i, p := range parts {
		if p.name == "" {
			if s == "" || !isSeparator(s[0]) {
				return 0, false
			}
			s = s[1:]
			continue
		}
		if s = strings.TrimLeft(s, " "); p.digits == 0 {
			fields[1], s = cutMonth(s, p.name == "mon")
			continue
		}
		width := min(p.digits, len(s)-len(strings.TrimLeft(s, "0123456789")))
		n, err := strconv.Atoi(s[:width])
		if adjoined := i+1 < len(parts) && parts[i+1].digits > 0; err != nil || adjoined && width < p.digits {
			return 0, false
		}
		if p.name == "yy" {
			n += 1900 + 100*one(n < 70)
		}
		fields[p.field], s = n, s[width:]
	}
	if s != "" && s[0] != ' ' && s[0] != 'T' || slices.Contains(fields[:], 0) { // a time of day may follow
		return 0, false
	}
	return scalar.MakeDate(fields[0], fields[1], fields[2])
}

// cutMonth returns the number of the month whose name begins s, or 0, and the rest.
func cutMonth(s string, short bool) (month int, rest string) {
	for m := time.January; m <= time.December; m++ {
		name := m.String()
		if short {
			name = name[:3]
		}
		if len(s) >= len(name) && strings.EqualFold(s[:len(name)], name) {
			return int(m), s[len(name):]
		}
	}
	return 0, s
}
