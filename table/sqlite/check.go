package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// misfit spells the condition that a column's value is not of its type, or
// returns "" if that cannot be, or if reading the value finds it out.
func misfit(c *dialect.Column, ref string) string {
	switch kind := c.Type.Kind; {
	case c.Note != "", readers[kind] != "":
	case kind == dialect.Int64:
		return "typeof(" + ref + ") NOT IN ('integer', 'null')"
	case kind.Integer():
		least, greatest := scalar.IntRange(rel.Kind(kind))
		return fmt.Sprintf("typeof(%s) = 'real' OR %[1]s NOT BETWEEN %d AND %d", ref, least, greatest)
	case kind == dialect.Float64, kind == dialect.Decimal:
		return "typeof(" + ref + ") IN ('text', 'blob')"
	case kind == dialect.Char:
		return fmt.Sprintf("typeof(%s) = 'blob' OR length(rtrim(%[1]s, ' ')) > %d", ref, c.Type.Length)
	case kind == dialect.Text:
		return "typeof(" + ref + ") = 'blob'"
	}
	return ""
}

// check reads a table for values of the wrong type, which SQLite would compute
// with in silence. A guard in the statement itself would keep it from its indexes.
func (c *conn) check(ctx context.Context, use dialect.Use, checked map[[2]string]bool) error {
	var columns []*dialect.Column
	which, value := "CASE", "CASE"
	for _, column := range use.Columns {
		ref, key := "t."+sqlite{}.Quote(column.Name), [2]string{use.Table.Name, column.Name}
		if cond := misfit(column, ref); cond != "" && !checked[key] {
			which, value = fmt.Sprint(which, " WHEN ", cond, " THEN ", len(columns)), value+" WHEN "+cond+" THEN "+ref
			columns, checked[key] = append(columns, column), true
		}
	}
	if len(columns) == 0 {
		return nil
	}
	var i int
	var stored any
	err := c.session.QueryRowContext(ctx, "SELECT "+which+" END, "+value+" END FROM "+qualified(use.Table)+" AS t WHERE "+which+" END IS NOT NULL LIMIT 1").Scan(&i, &stored)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil {
		return fault(err)
	}
	return fmt.Errorf("table %q, column %q: %w", use.Table.Name, columns[i].Name, mismatch(stored, columns[i].Type.String()))
}
