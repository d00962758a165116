package sqltext_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
	"github.com/gamelan-dataflow/gamelan/internal/sqltext"
)

// TestScripts runs each query of testdata/scripts here and in PostgreSQL, and
// compares their columns' names and kinds, and their rows.
func TestScripts(t *testing.T) {
	db, catalog := postgres(t)
	scripts, err := filepath.Glob("testdata/scripts/*.sql")
	if err != nil || len(scripts) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, script := range scripts {
		t.Run(filepath.Base(script), func(t *testing.T) {
			for _, query := range statements(t, script) {
				if err := compare(t, db, catalog, query); err != nil {
					t.Errorf("%s\n%v", query, err)
				}
			}
		})
	}
}

// TestWrongQueries checks that what PostgreSQL rejects gets no plan here.
func TestWrongQueries(t *testing.T) {
	db, catalog := postgres(t)
	for _, query := range statements(t, "testdata/wrong.sql") {
		if _, err := db.Query(query); err == nil {
			t.Errorf("%s\nPostgreSQL accepts it", query)
		}
		var placed *sqltext.Error
		if _, err := sqltext.Plan(query, catalog, nil); !errors.As(err, &placed) {
			t.Errorf("%s\ngot %v, want an error with a place", query, err)
		}
	}
}

func compare(t *testing.T, db *dbtest.DB, catalog sqltext.Catalog, query string) error {
	want, err := db.Query(query)
	if err != nil {
		return fmt.Errorf("PostgreSQL: %w", err)
	}
	plan, err := sqltext.Plan(query, catalog, nil)
	if err != nil {
		return err
	}
	var names, kinds []string
	for _, c := range plan.Columns() {
		names, kinds = append(names, c.Name), append(kinds, c.Type.Kind.String())
	}
	if !slices.Equal(names, want.Columns) {
		return fmt.Errorf("names:\n got %q\nwant %q", names, want.Columns)
	}
	if wantKinds := kindsOf(t, db, query, len(names)); !slices.Equal(kinds, wantKinds) {
		return fmt.Errorf("kinds:\n got %q\nwant %q", kinds, wantKinds)
	}
	rows, err := run(t, plan)
	if err != nil {
		return err
	}
	wantRows := want.Lines()
	if !ordered(query) {
		slices.Sort(rows)
		slices.Sort(wantRows)
	}
	if !slices.Equal(rows, wantRows) {
		return fmt.Errorf("rows:\n got %q\nwant %q", rows, wantRows)
	}
	return nil
}

// ordered reports whether a query has ORDER BY outside all brackets.
func ordered(query string) bool {
	i := strings.LastIndex(query, "order by")
	return i >= 0 && strings.Count(query[:i], "(") == strings.Count(query[:i], ")")
}

// kindsOf asks PostgreSQL for the types of a query's columns, without their sizes.
func kindsOf(t *testing.T, db *dbtest.DB, query string, width int) []string {
	var names []string
	for i := range width {
		names = append(names, fmt.Sprint("c", i))
	}
	kinds := strings.Split(db.Rows(t, fmt.Sprintf("select pg_typeof(%s) from (select) one left join (%s) q(%s) on false",
		strings.Join(names, "), pg_typeof("), query, strings.Join(names, ", ")))[0], "|")
	for i, kind := range kinds {
		kinds[i] = strings.NewReplacer("character varying", "text", " without time zone", "").Replace(kind)
	}
	return kinds
}

func statements(t *testing.T, path string) []string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSuffix(string(text), ";\n"), ";\n")
}

// postgres returns a database of testdata/tables.sql, and a catalog of its rows.
func postgres(t *testing.T) (*dbtest.DB, sqltext.Catalog) {
	db := dbtest.New(t, dbtest.Postgres)
	db.Exec(t, strings.Join(statements(t, "testdata/tables.sql"), ";"))
	tables := map[string]rel.Node{}
	for _, name := range db.Rows(t, "select tablename from pg_tables where schemaname = 'public'") {
		tables[name] = copyTable(t, db, name)
	}
	return db, func(name []string) (rel.Node, error) {
		if table, ok := tables[name[len(name)-1]]; ok {
			return table, nil
		}
		return nil, fmt.Errorf("there is no table %q", name)
	}
}

func copyTable(t *testing.T, db *dbtest.DB, name string) rel.Node {
	columns := db.Rows(t, "select attname || ' ' || format_type(atttypid, atttypmod) from pg_attribute "+
		"where attnum > 0 and attrelid = '"+name+"'::regclass order by attnum")
	table := emptyTable(t, strings.Join(columns, ", "))
	all, err := db.Query("table " + name)
	if err != nil {
		t.Fatal(err)
	}
	for _, texts := range all.Rows {
		row := make([]rel.Value, len(texts))
		for i, text := range texts {
			if row[i] = rel.Null(table.Output[i].Type); text.Valid {
				if row[i], err = scalar.Parse(text.String, table.Output[i].Type); err != nil {
					t.Fatal(err)
				}
			}
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func emptyTable(t *testing.T, schema string) *rel.Values {
	fields, err := sqltext.ParseFields(schema)
	if err != nil {
		t.Fatal(err)
	}
	table := &rel.Values{}
	for _, f := range fields {
		table.Output = append(table.Output, rel.NewColumn(f))
	}
	return table
}
