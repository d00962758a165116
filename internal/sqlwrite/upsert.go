package sqlwrite

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// compared spells the keys as they are compared, with a prefix on their names.
func (w *writer) compared(prefix string) []string {
	terms := make([]string, len(w.Key))
	for i, c := range w.Key {
		if terms[i] = prefix + w.Dialect.Quote(w.Columns[c].Name); w.Compared != nil {
			terms[i] = w.Compared(&w.Columns[c], terms[i])
		}
	}
	return terms
}

// respelled reports whether a key is not compared as it is stored, so that no index of the table's serves.
func (w *writer) respelled() bool {
	return strings.Join(w.compared(""), ", ") != w.list("%s", ", ", w.Key)
}

// upsert goes through a temporary table, so that it needs no unique index, and no
// index on other columns can make it update the wrong row.
func (w *writer) upsert(ctx context.Context) error {
	rows, names := w.Dialect.Quote(scratchName("")), w.list("%s", ", ", w.all())
	err := w.exec(ctx, "CREATE TEMPORARY TABLE "+rows+" AS SELECT "+w.list("t.%[1]s AS %[1]s", ", ", w.all())+" FROM "+w.table+" AS t LIMIT 0")
	if err != nil {
		return err
	}
	if err := w.session.Insert(ctx, rows+" ("+names+")", w.Write); err != nil {
		return err
	}
	// The union gives the keys the table's collations, which SQLite's copy has lost.
	key, compared := w.list("%s", ", ", w.Key), strings.Join(w.compared(""), ", ")
	keys := "(SELECT " + key + " FROM " + w.table + " WHERE 1 = 0 UNION ALL SELECT " + key + " FROM " + rows + ") AS u"
	repeated, err := w.session.Count(ctx, "SELECT COUNT(*) FROM (SELECT 1 AS one FROM "+keys+" GROUP BY "+compared+" HAVING COUNT(*) > 1) AS k")
	if err != nil {
		return err
	} else if repeated > 0 {
		return fmt.Errorf("the rows are not unique in the key (%s): %d of its values are repeated", key, repeated)
	}

	var statements []string
	same := w.list("t.%[1]s = s.%[1]s", " AND ", w.Key)
	match, present := same, w.table
	if w.respelled() {
		terms := w.compared("t.")
		for i, staged := range w.compared("s.") {
			terms[i] += " = " + staged
		}
		// The table is read through, and each of its rows is looked up among the new ones.
		match = strings.Join(terms, " AND ")
		present = "(SELECT DISTINCT " + w.list("s.%[1]s AS %[1]s", ", ", w.Key) + " FROM " + w.table + " AS t JOIN " + rows + " AS s ON " + match + ")"
		statements = append(statements, "CREATE INDEX "+w.Dialect.Quote(scratchName(""))+" ON "+rows+" ("+compared+")")
	}
	if others := slices.DeleteFunc(w.all(), func(c int) bool { return slices.Contains(w.Key, c) }); len(others) > 0 {
		statements = append(statements, fmt.Sprintf(w.Update, w.table, rows, match, w.list(w.Set, ", ", others)))
	}
	statements = append(statements, "INSERT INTO "+w.table+" ("+names+") SELECT "+w.list("s.%s", ", ", w.all())+
		" FROM "+rows+" AS s LEFT JOIN "+present+" AS t ON "+same+" WHERE "+w.list("t.%s IS NULL", "", w.Key[:1]))
	if w.Aside != nil { // where a plain DROP commits
		return w.exec(ctx, append(statements, "DROP TEMPORARY TABLE "+rows)...)
	}
	return w.exec(ctx, append(statements, "DROP TABLE "+rows)...)
}
