// Package sqlwrite does a [dialect.Write] as one transaction, for the project's
// own dialects. After an error the caller closes the connection, which undoes it.
//
// It is an engine part, not offered to users: it may change in any release.
package sqlwrite

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/sqlspell"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// Session is what a write needs of a connection.
type Session interface {
	dialect.Conn
	// Exec returns how many rows a statement changed.
	Exec(ctx context.Context, sql string) (int64, error)
	// Count runs a query for one integer.
	Count(ctx context.Context, sql string) (int64, error)
	// Insert adds the write's rows to "table (column, …)".
	Insert(ctx context.Context, into string, w dialect.Write) error
	// TypeName spells the type of a new table's column, which is one of the given
	// number of keys, unless that is 0.
	TypeName(t dialect.Type, keys int) (string, error)
}

// Flavor is how databases differ. Its strings are formats.
type Flavor struct {
	Dialect dialect.Dialect
	Begin   string
	Lock    string // keeps others from changing the table %s, if Begin does not
	Mark    string // inserts into the table %s the value %s, unless it is there
	Update  string // of the table %[1]s as t, from %[2]s as s, where %[3]s, sets %[4]s
	Set     string // assigns s's column %[1]s to t's
	Options string // of a new table

	// Compared, if it is set, spells what a key is compared by. That is other than ref
	// only where the database would tell apart two spellings of one value.
	Compared func(c *dialect.Column, ref string) string

	// Aside is set if a CREATE TABLE cannot be undone. A new table is then filled
	// under another name, and Aside runs the statement that drops it after a
	// failure, when the session may be dead.
	Aside func(sql string)
}

// ledger is the table that holds the ids of writes that may be done again.
const ledger = "gamelan_writes"

type writer struct {
	Flavor
	dialect.Write
	session Session
	table   string // that the rows go to
	exists  bool
}

// Do does a write.
func Do(ctx context.Context, session Session, flavor Flavor, write dialect.Write) (err error) {
	w := &writer{Flavor: flavor, Write: write, session: session}
	found, err := session.Describe(ctx, w.Schema, w.Name)
	if w.exists = err == nil; w.exists {
		w.adopt(found)
	} else if !errors.Is(err, dialect.ErrNoTable) {
		return err
	}
	w.table = w.qualify(w.Name)
	final, committing := w.table, false
	if !w.exists && w.Aside != nil {
		w.table = w.qualify(scratchName(w.ID))
		defer func() {
			// Rows whose id has been stored are a later driver's to publish.
			if err != nil && (!committing || w.ID == "") {
				w.Aside("DROP TABLE IF EXISTS " + w.table)
			}
		}()
	}
	if err := w.transact(ctx); err != nil {
		return err
	}
	ctx, committing = context.WithoutCancel(ctx), true
	if err = w.exec(ctx, "COMMIT"); err == nil && w.table != final {
		err = w.exec(ctx, "RENAME TABLE "+w.table+" TO "+final)
	}
	if errors.Is(err, dialect.ErrTransient) {
		return errors.New("it is not known whether the write was committed, though it is all there or not at all: " + err.Error())
	}
	return err
}

// adopt takes the names of a table that exists, and how its untyped columns are declared.
func (w *writer) adopt(t *dialect.Table) {
	w.Schema, w.Name, w.Columns = t.Schema, t.Name, slices.Clone(w.Columns)
	for _, declared := range t.Columns {
		if i := slices.IndexFunc(w.Columns, func(c dialect.Column) bool { return c.Name == declared.Name }); i >= 0 && declared.Untyped {
			w.Columns[i].Native, w.Columns[i].Untyped = declared.Native, true
		}
	}
}

// scratchName is the same for each try at a write that has an id.
func scratchName(id string) string {
	return fmt.Sprintf("gamelan_%.8x", sha256.Sum256([]byte(cmp.Or(id, rand.Text()))))
}

func (w *writer) qualify(name string) string { return sqlspell.Table(w.Dialect, w.Schema, name) }

func (w *writer) exec(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		w.Log(sql)
		if _, err := w.session.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// transact does everything up to the COMMIT.
func (w *writer) transact(ctx context.Context) error {
	var before, within []string
	if w.ID != "" {
		before = append(before, "CREATE TABLE IF NOT EXISTS "+w.qualify(ledger)+" (id varchar(100) PRIMARY KEY)"+w.Options)
	}
	if !w.exists {
		definition, err := w.definition()
		if err != nil {
			return err
		}
		if w.Aside != nil {
			before = append(before, "CREATE TABLE IF NOT EXISTS "+definition)
		} else {
			within = append(within, "CREATE TABLE "+definition)
		}
	}
	if err := w.exec(ctx, append(before, w.Begin)...); err != nil {
		return err
	}
	if w.ID != "" {
		if n, err := w.session.Exec(ctx, fmt.Sprintf(w.Mark, w.qualify(ledger), "'"+w.ID+"'")); n == 0 || err != nil {
			return err
		}
	}
	if w.exists && w.Mode == dialect.Create {
		return errors.New("the table exists")
	}
	if w.exists && w.Mode != dialect.Append && w.Lock != "" {
		within = append(within, fmt.Sprintf(w.Lock, w.table))
	}
	if w.exists && w.Mode == dialect.Replace {
		within = append(within, "DELETE FROM "+w.table)
	}
	if err := w.exec(ctx, within...); err != nil {
		return err
	}
	if w.Mode == dialect.Upsert && (w.exists || w.respelled()) {
		return w.upsert(ctx)
	}
	return w.session.Insert(ctx, w.table+" ("+w.list("%s", ", ", w.all())+")", w.Write)
}

func (w *writer) all() []int {
	indexes := make([]int, len(w.Columns))
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}

// list puts the names of some columns through a format.
func (w *writer) list(format, separator string, columns []int) string {
	terms := make([]string, len(columns))
	for i, c := range columns {
		terms[i] = fmt.Sprintf(format, w.Dialect.Quote(w.Columns[c].Name))
	}
	return strings.Join(terms, separator)
}

func (w *writer) definition() (string, error) {
	var parts []string
	for i, c := range w.Columns {
		keys, constraint := 0, ""
		if slices.Contains(w.Key, i) {
			keys, constraint = len(w.Key), " NOT NULL"
		}
		name, err := w.session.TypeName(c.Type, keys)
		if err != nil {
			return "", fmt.Errorf("column %q: %w", c.Name, err)
		}
		parts = append(parts, w.Dialect.Quote(c.Name)+" "+name+constraint)
	}
	if len(w.Key) > 0 {
		parts = append(parts, "PRIMARY KEY ("+w.list("%s", ", ", w.Key)+")")
	}
	return w.table + " (" + strings.Join(parts, ", ") + ")" + w.Options, nil
}
