package spark

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/sparkconnect"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// source is the view of the rows that are being written, whose columns are c1, c2 and so on.
const source = "`gamelan#rows`"

// writer is one write of a table. Spark has no transactions, so whatever could fail
// half-way fills a scratch table, and one last statement changes the target.
type writer struct {
	dialect.Write
	conn    *conn
	table   string
	scratch string // once it may exist
}

// Write implements [dialect.Writer].
func (c *conn) Write(ctx context.Context, write dialect.Write) (err error) {
	if write.Mode == dialect.Upsert {
		return errors.New("Spark's tables have no keys, and so no Upsert; use Append or Replace") //nolint:staticcheck // a name
	}
	w := &writer{Write: write, conn: c, table: qualify(write.Schema, write.Name)}
	if w.Columns, err = storable(write); err != nil {
		return err
	}
	if w.From != nil {
		if err := c.freshen(ctx, *w.From); err != nil {
			return err
		}
	}
	c.listed = true
	defer w.dropScratch(ctx)
	if isPath(w.Schema, w.Name) {
		return w.toPath(ctx)
	}
	if _, err = c.find(ctx, w.Schema, w.Name); errors.Is(err, dialect.ErrNoTable) {
		if _, err := w.stage(ctx, true); err != nil {
			return err
		}
		return unknown(w.exec(ctx, "ALTER TABLE "+w.scratch+" RENAME TO "+w.table))
	} else if err != nil {
		return err
	}
	return w.change(ctx)
}

// change writes a table that exists.
func (w *writer) change(ctx context.Context) error {
	state, err := w.state(ctx)
	switch {
	case err != nil || state == done:
		return err
	case state == begun:
		return errors.New("an earlier driver began this write, and it is not known whether it finished")
	case w.Mode == dialect.Create:
		return errors.New("the table exists")
	}
	// An overwrite deletes first, so its rows must exist already.
	rows, err := w.stage(ctx, w.Mode == dialect.Replace)
	if err == nil {
		err = w.mark(ctx, begun)
	}
	if err != nil {
		return err
	}
	verb := map[dialect.Mode]string{dialect.Append: "INSERT INTO ", dialect.Replace: "INSERT OVERWRITE "}[w.Mode]
	if err = w.exec(ctx, verb+w.table+" ("+w.list("%[1]s")+") "+rows); err == nil {
		err = w.mark(ctx, done)
	}
	return unknown(err)
}

// csvOptions keep Spark's writer from trimming text, and from cutting times to milliseconds.
var csvOptions = map[string]string{
	"header": "true", "escape": `"`, "ignoreLeadingWhiteSpace": "false", "ignoreTrailingWhiteSpace": "false",
	"timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX", "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
}

// toPath writes files that only Spark need see.
func (w *writer) toPath(ctx context.Context) error {
	if _, err := w.conn.find(ctx, w.Schema, w.Name); err == nil {
		return errors.New("the path exists, and Spark cannot change files all at once; write to a new one, or to a table")
	} else if !errors.Is(err, dialect.ErrNoTable) {
		return err
	}
	rows, err := w.stage(ctx, false)
	if err != nil {
		return err
	}
	var options map[string]string
	if w.Schema == "csv" {
		options = csvOptions
		if name := quote(w.Columns[0].Name); len(w.Columns) == 1 {
			const complaint = "Spark would drop a row of CSV that is only a NULL; add a column, or write Parquet"
			rows = "SELECT " + unless(name+" IS NULL", literal(complaint), name) + " AS " + name + " FROM (" + rows + ")"
		}
	}
	w.Log(rows)
	return unknown(fault(w.conn.session.Save(ctx, sparkconnect.SQL(rows), w.Schema, options, w.Name)))
}

// unknown keeps a last statement that was cut off from being tried again.
func unknown(err error) error {
	if errors.Is(err, dialect.ErrTransient) {
		return errors.New("it is not known whether the write was done: " + err.Error())
	}
	return err
}

func (w *writer) exec(ctx context.Context, sql string) error {
	w.Log(sql)
	_, err := w.conn.texts(ctx, sql)
	return err
}

// list puts each column's name, type and place through a format.
func (w *writer) list(format string) string {
	terms := make([]string, len(w.Columns))
	for i, c := range w.Columns {
		name := typeName(c.Type)
		if c.Type.Length > 0 {
			name = fmt.Sprintf("CHAR(%d)", c.Type.Length)
		}
		terms[i] = fmt.Sprintf(format, quote(c.Name), name, i+1)
	}
	return strings.Join(terms, ", ")
}

// stage returns a query for the rows. They are stored in the scratch table if
// that is asked for, or if they take several requests.
func (w *writer) stage(ctx context.Context, store bool) (string, error) {
	query := "SELECT " + w.list("c%[3]d AS %[1]s") + " FROM " + source
	take := func(rows *sparkconnect.Relation, last bool) error {
		if err := w.conn.session.View(ctx, source, rows); err != nil {
			return fault(err)
		} else if store = store || !last; !store {
			return nil
		}
		if w.scratch == "" {
			if err := w.createScratch(ctx); err != nil {
				return err
			}
		}
		return w.exec(ctx, "INSERT INTO "+w.scratch+" "+query)
	}
	var err error
	if w.From == nil {
		err = w.upload(ctx, take)
	} else if rows, failure := w.conn.prepare(ctx, *w.From); failure != nil {
		err = failure
	} else {
		err = take(rows, true)
	}
	if store {
		return "SELECT * FROM " + w.scratch, err
	}
	return query, err
}

func (w *writer) createScratch(ctx context.Context) error {
	schema, properties := w.Schema, ""
	if isPath(w.Schema, w.Name) {
		schema = ""
	}
	if w.ID != "" { // for when it becomes the table
		properties = " TBLPROPERTIES (" + w.property() + " = " + literal(done) + ")"
	}
	w.scratch = qualify(schema, "gamelan_"+strings.ToLower(rand.Text()[:16]))
	return w.exec(ctx, "CREATE TABLE "+w.scratch+" ("+w.list("%[1]s %[2]s")+")"+properties)
}

// dropScratch is done after a cancellation too. A lost server keeps the table.
func (w *writer) dropScratch(ctx context.Context) {
	if w.scratch != "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
		defer cancel()
		_, _ = w.conn.texts(ctx, "DROP TABLE IF EXISTS "+w.scratch)
	}
}

// The states of a write that has an id, which its table keeps as a property.
const (
	begun = "begun"
	done  = "done"
)

func (w *writer) property() string { return literal("gamelan.write." + w.ID) }

func (w *writer) state(ctx context.Context) (string, error) {
	if w.ID == "" {
		return "", nil
	}
	rows, err := w.conn.texts(ctx, "SHOW TBLPROPERTIES "+w.table+" ("+w.property()+")")
	if len(rows) == 0 {
		return "", err
	}
	return rows[0][len(rows[0])-1], err
}

func (w *writer) mark(ctx context.Context, state string) error {
	if w.ID == "" {
		return nil
	}
	return unknown(w.exec(ctx, "ALTER TABLE "+w.table+" SET TBLPROPERTIES ("+w.property()+" = "+literal(state)+")"))
}
