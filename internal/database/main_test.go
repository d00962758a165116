package database_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
	_ "github.com/gamelan-dataflow/gamelan/table/mysql"
	_ "github.com/gamelan-dataflow/gamelan/table/postgres"
	_ "github.com/gamelan-dataflow/gamelan/table/sqlite"
)

func TestMain(m *testing.M) {
	rdd.Init()
	for _, name := range []string{"GAMELAN_CLUSTER", "GAMELAN_PLATFORM", "GAMELAN_PUSHDOWN", "GAMELAN_SLOTS", "GAMELAN_MEMORY"} {
		os.Unsetenv(name)
	}
	m.Run()
}

// outcome is what came of a run.
type outcome struct {
	rows    []string
	err     error
	report  report.Report
	explain string
	text    string // all that a person could see of it
}

func run[A any](t *testing.T, job *rdd.Job[A, []string], args A, opts ...rdd.RunOption) (o outcome) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.json")
	var explain strings.Builder
	o.rows, o.err = job.Run(t.Context(), args, append(opts, rdd.Report(path), rdd.Explain(&explain))...)
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &o.report)
	}
	if err != nil {
		t.Fatal(err, o.err)
	}
	if o.explain, o.text = explain.String(), explain.String()+string(data); o.err != nil {
		o.text += o.err.Error()
	}
	return o
}

// printed returns a line a row, without a header.
func printed(rows table.Table, format table.Format) ([]string, error) {
	var out strings.Builder
	if err := rows.Print(&out, format); err != nil {
		return nil, err
	}
	lines := strings.Split(out.String(), "\n")
	if format == table.CSV {
		lines = lines[1:]
	}
	return lines[:len(lines)-1], nil
}

type queryArgs struct {
	URL, SQL string
	Format   table.Format
}

var queryJob = rdd.Define("query", func(c *rdd.Context, a queryArgs) ([]string, error) {
	return printed(table.SQL(c, a.SQL, table.Tables{"d": table.Open(c, a.URL)}), a.Format)
})

// query returns rows as CSV. The database's name in the query is d.
func query(t *testing.T, url, sql string, opts ...rdd.RunOption) outcome {
	t.Helper()
	return run(t, queryJob, queryArgs{url, sql, table.CSV}, opts...)
}

// do runs a local job on a database.
func do(t *testing.T, db *dbtest.DB, fn func(*rdd.Context, table.Database) error, opts ...rdd.RunOption) outcome {
	t.Helper()
	job := rdd.Define("do", func(c *rdd.Context, _ rdd.None) ([]string, error) { return nil, fn(c, table.Open(c, db.URL)) })
	return run(t, job, rdd.None{}, opts...)
}

func (o outcome) wantRows(t *testing.T, want ...string) {
	t.Helper()
	if o.err != nil || !slices.Equal(o.rows, want) {
		t.Errorf("got %.2000s, error %v\nwant %.2000s\n%s", strings.Join(o.rows, " | "), o.err, strings.Join(want, " | "), o.explain)
	}
}

func (o outcome) wantError(t *testing.T, words ...string) {
	t.Helper()
	if strings.Contains(o.text, dbtest.Password) {
		t.Errorf("the password is shown:\n%s", o.text)
	}
	if o.err == nil || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(o.err.Error(), w) }) {
		t.Errorf("got %.200q, error %v\nwant an error with %q\n%s", o.rows[:min(len(o.rows), 5)], o.err, words, o.explain)
	}
}

// eachDatabase gives a test each kind, with settings unlike the engine's.
func eachDatabase(t *testing.T, test func(*testing.T, *dbtest.DB)) {
	for _, kind := range dbtest.Kinds {
		t.Run(string(kind), func(t *testing.T) { test(t, dbtest.Foreign(t, kind)) })
	}
}

var modes = []string{"always", "never"}

// by picks what suits a database.
func by(db *dbtest.DB, postgres, mysql, sqlite string) string {
	return map[dbtest.Kind]string{dbtest.Postgres: postgres, dbtest.MySQL: mysql, dbtest.SQLite: sqlite}[db.Kind]
}

func wantTable(t *testing.T, db *dbtest.DB, sql string, want ...string) {
	t.Helper()
	if got := db.Rows(t, sql); !slices.Equal(got, want) {
		t.Errorf("%s\ngot  %q\nwant %q", sql, got, want)
	}
}
