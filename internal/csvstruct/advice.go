package csvstruct

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/columns"
	"github.com/gamelan-dataflow/gamelan/internal/records"
)

// The guesses in this file only ever word an error: none changes a row.

// The reasons for a bad row that tables give too.
var (
	ErrHeaderAgain      = errors.New("the row repeats the header, as when files are joined end to end")
	ErrSpaceBeforeQuote = errors.New("a space precedes the quote, which must be a quoted field's first character")
)

var (
	errHeaderPresent = errors.New("the row is a header, though rdd.NoHeader says that there is none")

	commonSeparators = []byte{',', ';', '\t', '|'}
	commonNulls      = []string{"na", "n/a", "#n/a", "null", `\n`, "none", "nil", "nan", "-", "."}
)

// headerAdvice looks for the header where and how the options did not.
func headerAdvice(csv *records.CSV, fields []columns.Field, format Format, cause error) string {
	newline := "\n"
	if !strings.Contains(csv.Opening, newline) {
		newline = "\r"
	}
	_, missing := errors.AsType[*columns.MissingError](cause)
	if !missing && csv.HeaderErr == nil {
		return ""
	}
	for above, line := range strings.Split(csv.Opening, newline) {
		for _, separator := range append([]byte{csv.Separator()}, commonSeparators...) {
			positions, err := columns.Match(fields, strings.Split(strings.ReplaceAll(line, `"`, ""), string(separator)))
			if err != nil || slices.Max(positions) < 0 {
				continue
			}
			var options []string
			if separator != csv.Separator() {
				options = append(options, fmt.Sprintf("rdd.Separator(%q)", separator))
			}
			if above != format.SkipLines {
				options = append(options, fmt.Sprintf("rdd.SkipLines(%d)", above))
			}
			if len(options) == 0 {
				return ""
			}
			return "; this file needs " + strings.Join(options, " and ")
		}
	}
	if separator, ok := otherSeparator(csv.Separator(), strings.Join(csv.Header, ""), -1); ok && len(csv.Header) == 1 {
		return fmt.Sprintf("; this file may need rdd.Separator(%q)", separator)
	} else if missing {
		return `; name the column in the field's tag, as in csv:"name" or csv:"name,optional", or use rdd.SkipLines or rdd.NoHeader if this line is not the header`
	}
	return ""
}

// otherSeparator finds a separator that a text holds so many times or, for a
// negative number, at all.
func otherSeparator(used byte, text string, times int) (byte, bool) {
	for _, separator := range commonSeparators {
		if n := strings.Count(text, string(separator)); separator != used && n > 0 && (n == times || times < 0) {
			return separator, true
		}
	}
	return 0, false
}

// WidthAdvice explains a record of the wrong number of fields.
func WidthAdvice(csv *records.CSV, want int) string {
	if separator, ok := otherSeparator(csv.Separator(), csv.Record(), want-1); ok {
		return fmt.Sprintf(" (it may need rdd.Separator(%q))", separator)
	} else if csv.Len() > want {
		return fmt.Sprintf(" (a field that holds %q must be quoted)", csv.Separator())
	}
	return ""
}

// LooksNull reports whether a text is a common spelling of a missing value.
func LooksNull(text string) bool { return slices.Contains(commonNulls, strings.ToLower(text)) }

// valueAdvice explains a value that is meant to be missing.
func valueAdvice(f *columns.Field, text string, err error) error {
	switch {
	case text == "":
		return fmt.Errorf("the value is empty, which the field %s cannot hold (make it a pointer)", f.GoName)
	case !LooksNull(text):
		return err
	case f.Nullable():
		return fmt.Errorf("%w (if it means NULL, use rdd.NullText(%q))", err, text)
	}
	return fmt.Errorf("%w (if it means NULL, use rdd.NullText(%q) and make the field %s a pointer)", err, text, f.GoName)
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
