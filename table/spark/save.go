package spark

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/sparkconnect"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// farYear stops a write of CSV that meets a year which Spark would spell otherwise.
const farYear = "a year is outside 1 to 9999"

// Save implements [dialect.Mounter].
func (c *conn) Save(ctx context.Context, q dialect.Query, to dialect.Folder) error {
	values := make([]string, len(q.Columns))
	for i, t := range q.Columns {
		if !has(t) || to.Format == "csv" && t.Kind.Float() {
			return fmt.Errorf("%w: it would not spell %v as the engine does", dialect.ErrCannotSave, t)
		} else if values[i] = fmt.Sprint("c", i+1); t.Length > 0 {
			values[i] = "rpad(" + values[i] + ", " + number(t.Length) + ", ' ')"
		}
		if to.Format == "csv" {
			values[i] = "coalesce(" + field(values[i], t, to.Separator) + ", '')"
		} else {
			values[i] += " AS " + quote(to.Names[i])
		}
	}
	format, list, options := to.Format, strings.Join(values, ", "), map[string]string{"maxRecordsPerFile": "0"}
	if format == "csv" {
		// Spark's own writer would drop a lone NULL, and leave a carriage return bare. Each
		// partition is a file, and counts its rows in the low 33 bits of these ids.
		header := "if(monotonically_increasing_id() % 8589934592 = 0, " + literal(to.Header) + ", '')"
		format, list, options["compression"] = "text", header+" || concat_ws("+literal(to.Separator)+", "+list+")", "none"
	}
	if err := c.freshen(ctx, q); err != nil {
		return err
	} else if err := c.sees(ctx, []dialect.File{to.Witness}); err != nil {
		return fmt.Errorf("%w: it does not share the folder", dialect.ErrCannotSave)
	}
	rows, err := c.prepare(ctx, q)
	if err == nil {
		err = c.session.View(ctx, source, rows)
	}
	if err == nil {
		err = c.session.Save(ctx, sparkconnect.SQL("SELECT "+list+" FROM "+source), format, options, "file:"+to.Path)
	}
	err = fault(err)
	if refusal, ok := errors.AsType[*sparkconnect.Error](err); ok && !errors.Is(err, dialect.ErrTransient) &&
		!strings.HasPrefix(refusal.State, "22") && (refusal.Class != "USER_RAISED_EXCEPTION" || strings.Contains(refusal.Message, farYear)) {
		return fmt.Errorf("%w: %w", dialect.ErrCannotSave, err)
	}
	return err
}

// field spells a value as the engine does in CSV.
func field(x string, t dialect.Type, separator string) string {
	switch kind := t.Kind; {
	case kind.Textual():
		special := `[` + separator + `"\r\n]|\A(?:\z|\\\.\z|\x{feff}|[sS][eE][pP]=)`
		return "if(" + x + " RLIKE " + literal(special) + `, '"' || replace(` + x + `, '"', '""') || '"', ` + x + ")"
	case kind == dialect.Bool:
		return "left(string(" + x + "), 1)"
	case kind == dialect.Bytes:
		return literal(`\x`) + " || lower(hex(" + x + "))"
	case kind.Instant():
		text := "string(" + x + ")"
		if kind == dialect.TimestampTZ {
			text += " || '+00'"
		}
		return unless("year("+x+") NOT BETWEEN 1 AND 9999", literal(farYear), text)
	}
	return "string(" + x + ")"
}
