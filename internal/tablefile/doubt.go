package tablefile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/gamelan-dataflow/gamelan/internal/columns"
	"github.com/gamelan-dataflow/gamelan/internal/csvstruct"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// looks counts what a column's first values look like to a person. It only ever
// words a warning.
type looks struct {
	all, numbers, dates int
	// The first that is a number with other marks, a date in another order, or neither a number nor a date.
	marked, local, odd string
}

var (
	markedNumber = pattern(`^[-+]?(\d+,\d+|\d{1,3}(,\d{3})+(\.\d+)?|\d{1,3}(\.\d{3})+,\d+)$`)
	localDate    = pattern(`^(\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d?[- ]\pL{3,9}[- ]\d{4}|\pL{3,9} \d\d?, \d{4})( \d\d?:\d\d.*)?$`)
)

func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

func (l *looks) see(text string) {
	const mostSeen, longest = 200, 40
	text = strings.TrimSpace(text)
	if text == "" || l.all >= mostSeen && cmp.Or(l.marked, l.local, l.odd) != "" {
		return
	}
	remember := func(first *string) {
		if *first == "" {
			*first = strings.Clone(text)
		}
	}
	_, iso := scalar.ISODate(text[:min(len(text), 10)])
	switch l.all++; {
	case iso:
		l.dates++
	case len(text) > longest:
		remember(&l.odd)
	case isPlainNumber(text):
		l.numbers++
	case markedNumber().MatchString(text):
		l.numbers++
		remember(&l.marked)
	case localDate().MatchString(text):
		l.dates++
		remember(&l.local)
	default:
		remember(&l.odd)
	}
}

func isPlainNumber(text string) bool {
	_, err := scalar.ParseDecimal(text, rel.Decimal.Type())
	return !errors.Is(err, scalar.ErrSyntax)
}

// doubt says why a column that is text may be meant as something else, or returns "".
func (l *looks) doubt(format Format) string {
	const confirm = "; table.WithTypes can say that it is text"
	most := "numbers"
	if 2*l.dates > l.all {
		most = "dates"
	} else if 2*l.numbers <= l.all {
		return ""
	}
	switch {
	case most == "dates" && l.local != "":
		return fmt.Sprintf(`%s looks like a date, for which use rdd.DateLayout, such as "02/01/2006" for day first or "01/02/2006" for month first%s`, columns.Quote(l.local), confirm)
	case most == "numbers" && l.marked != "" && format != JSONLines:
		return fmt.Sprintf("%s looks like a number%s%s", columns.Quote(l.marked), columns.Style{}.Advice(l.marked, true), confirm)
	case csvstruct.LooksNull(l.odd) && format != JSONLines:
		return fmt.Sprintf("most values are %s, and if %s means NULL, use rdd.NullText(%[2]s)%s", most, columns.Quote(l.odd), confirm)
	case l.odd != "":
		return fmt.Sprintf("most values are %s, but %s is not; fix the row, or give the column a type with table.WithTypes", most, columns.Quote(l.odd))
	}
	return ""
}
