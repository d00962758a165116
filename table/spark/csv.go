package spark

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/sparkconnect"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// spelling is a regular expression, for Go and Java, for the plain spellings of a
// type's values, which Spark and the engine read alike.
func spelling(t dialect.Type) string {
	const (
		whole = `-?(?:0|[1-9]\d{0,%d})`
		date  = `(?:[1-9]\d{3})-\d\d-\d\d`
		time  = date + `[ T](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?`
	)
	switch kind := t.Kind; {
	case kind == dialect.Bool:
		return "true|false"
	case kind.Integer():
		return fmt.Sprintf(whole, map[dialect.Kind]int{dialect.Int16: 4, dialect.Int32: 9, dialect.Int64: 18}[kind])
	case kind == dialect.Decimal && t.Precision == 0:
		return fmt.Sprintf(whole, 17) + `(?:\.\d{1,18})?`
	case kind == dialect.Decimal && t.Scale == 0:
		return fmt.Sprintf(whole, t.Precision-1)
	case kind == dialect.Decimal:
		return fmt.Sprintf(whole+`(?:\.\d{1,%d})?`, max(t.Precision-t.Scale-1, 0), t.Scale)
	case kind == dialect.Float64:
		return fmt.Sprintf(whole, 14) + `(?:\.\d{1,20})?(?:[eE][+-]?\d\d?)?`
	case kind == dialect.Date:
		return date
	case kind == dialect.Timestamp:
		return time
	case kind == dialect.TimestampTZ:
		return time + `(?:Z|[+-](?:0\d|1[0-4])(?::[0-5]\d)?)`
	}
	return "(?!)" // Java's for nothing
}

// checkLines reads CSV files once, to see that each line is a header or a record
// in which Spark finds the engine's values. Its parser is lenient, and in other ways.
func (c *conn) checkLines(ctx context.Context, files dialect.Files) error {
	const view = "`gamelan#lines`"
	separator := fmt.Sprintf(`\x{%x}`, []rune(files.Separator)[0])
	var names, fields []string
	for _, column := range files.Columns {
		name, field := regexp.QuoteMeta(column.Name), "(?:"+spelling(column.Type)+")"
		if field = field + `|"` + field + `"|`; column.Type.Kind.Textual() {
			// Spark trims the blanks before a quote, so no other field may have one.
			field = `"(?:[^"\r\x00]++|"")*+"|[^"\r\x00` + separator + `]*+`
		}
		if n := column.Type.Length; n > 0 {
			field = fmt.Sprintf(`"(?:[^"\r\x00]|""){0,%d}+"|[^"\r\x00%s]{0,%[1]d}+`, n, separator)
		}
		names, fields = append(names, `(?:`+name+`|"`+name+`")`), append(fields, "(?:"+field+")")
	}
	// Spark skips a line of blanks.
	header, record := `\A\x{feff}?`+strings.Join(names, separator)+`\r?\z`, `\A(?![\x00- ]*\z)`+strings.Join(fields, separator)+`\r?\z`
	lines := sparkconnect.Files("text", "", map[string]string{"lineSep": "\n", "recursiveFileLookup": "true"}, pathsOf(files.Files)...)
	if err := c.session.View(ctx, view, lines); err != nil {
		return fault(err)
	}
	counts, err := c.texts(ctx, "SELECT count_if(value RLIKE :p1), count_if(NOT (value RLIKE :p2 AND is_valid_utf8(value) OR value RLIKE :p1)) FROM "+view, header, record)
	switch {
	case err != nil:
		return err
	case counts[0][0] != strconv.Itoa(len(files.Files)):
		return fmt.Errorf("the %d files do not have the same header, once each", len(files.Files))
	case counts[0][1] != "0":
		return fmt.Errorf("it might read %s of the lines differently", counts[0][1])
	}
	return nil
}

// inferTypes gives CSV's columns the types that their first rows show, and that
// lose nothing. Spark's own inference reads all rows, and makes 7 of 007.
func (c *conn) inferTypes(ctx context.Context, t *dialect.Table) error {
	rows, err := c.session.Texts(ctx, "SELECT * FROM "+quote(t.Name)+" LIMIT 5000")
	for i := range t.Columns {
		var values []string
		scale := 0
		for _, row := range rows {
			if row[i] != nil {
				_, fraction, _ := strings.Cut(*row[i], ".")
				values, scale = append(values, *row[i]), max(scale, len(fraction))
			}
		}
		if t.Columns[i].Type.Kind != dialect.Text || len(values) == 0 {
			continue
		}
		for _, candidate := range []dialect.Type{
			{Kind: dialect.Bool}, {Kind: dialect.Int64}, dialect.DecimalOf(min(19+scale, 38), min(scale, 19)),
			{Kind: dialect.Float64}, {Kind: dialect.Date}, {Kind: dialect.Timestamp}, {Kind: dialect.TimestampTZ},
		} {
			pattern := regexp.MustCompile(`\A(?:` + spelling(candidate) + `)\z`)
			if !slices.ContainsFunc(values, func(v string) bool { return !pattern.MatchString(v) }) {
				t.Columns[i].Type, t.Columns[i].Note = candidate, checked
				break
			}
		}
	}
	return fault(err)
}
