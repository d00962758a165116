package pushdown_test

import (
	"encoding/json"
	"fmt"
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
	for _, name := range []string{"CLUSTER", "PLATFORM", "PUSHDOWN", "SLOTS", "MEMORY", "STATE_DIR"} {
		os.Unsetenv("GAMELAN_" + name)
	}
	m.Run()
}

// work is a query over the databases d and e, and the CSV file f.
type work struct {
	D, E, F, SQL string
	Expect       int64  // the rows that f is said to have
	Pin          string // of the result
	Plan         bool   // the plan is wanted, and no rows
}

var queryJob = rdd.Define("query", func(c *rdd.Context, w work) ([]string, error) {
	tables := table.Tables{"d": table.Open(c, w.D)}
	if w.E != "" {
		tables["e"] = table.Open(c, w.E)
	}
	if w.F != "" {
		f := table.ReadCSV(c, w.F)
		if w.Expect > 0 {
			f = f.ExpectRows(w.Expect)
		}
		tables["f"] = f
	}
	result := table.SQL(c, w.SQL, tables)
	if w.Pin != "" {
		result = result.Pin(w.Pin)
	}
	return lines(result, w.Plan)
})

func lines(result table.Table, plan bool) ([]string, error) {
	if plan {
		text, err := result.Explain()
		return []string{text}, err
	}
	var out strings.Builder
	if err := result.Print(&out, table.CSV); err != nil {
		return nil, err
	}
	all := strings.Split(out.String(), "\n")
	return all[1 : len(all)-1], nil
}

// outcome is what came of a run.
type outcome struct {
	rows    []string
	err     error
	report  report.Report
	explain string
}

func run[A any](t *testing.T, job *rdd.Job[A, []string], args A, opts ...rdd.RunOption) (o outcome) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.json")
	var explain strings.Builder
	o.rows, o.err = job.Run(t.Context(), args, append([]rdd.RunOption{rdd.Report(path), rdd.Explain(&explain)}, opts...)...)
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &o.report)
	}
	if err != nil {
		t.Fatal(err, o.err)
	}
	o.explain = explain.String()
	return o
}

func (o outcome) wantRows(t *testing.T, want ...string) outcome {
	t.Helper()
	if o.err != nil || !slices.Equal(o.rows, want) {
		t.Errorf("got %.500q, error %v\nwant %.500q\n%s", strings.Join(o.rows, " "), o.err, strings.Join(want, " "), o.explain)
	}
	return o
}

// wantFetched checks how many rows came from databases, which tells the placement.
func (o outcome) wantFetched(t *testing.T, rows int64) outcome {
	t.Helper()
	if o.err != nil || o.report.RowsFromSQL != rows {
		t.Errorf("fetched %d rows, error %v; want %d\n%s", o.report.RowsFromSQL, o.err, rows, o.explain)
	}
	return o
}

func eachDatabase(t *testing.T, test func(*testing.T, *dbtest.DB)) {
	for _, kind := range dbtest.Kinds {
		t.Run(string(kind), func(t *testing.T) { test(t, dbtest.Foreign(t, kind)) })
	}
}

// fill adds to a table the given expressions of n, for n from first to last.
func fill(t *testing.T, db *dbtest.DB, name, exprs string, first, last int) {
	t.Helper()
	db.Exec(t, fmt.Sprintf("INSERT INTO %s SELECT %s FROM "+map[dbtest.Kind]string{
		dbtest.Postgres: "generate_series(%d, %d) n",
		dbtest.MySQL:    "(SELECT CAST(seq AS SIGNED) AS n FROM seq_%d_to_%d) s",
		dbtest.SQLite:   "(WITH RECURSIVE s(n) AS (SELECT %d UNION ALL SELECT n + 1 FROM s WHERE n < %d) SELECT n FROM s)",
	}[db.Kind], name, exprs, first, last))
}

func analyze(t *testing.T, db *dbtest.DB, name string) {
	t.Helper()
	switch db.Kind {
	case dbtest.MySQL:
		db.Rows(t, "ANALYZE TABLE "+name)
	case dbtest.Postgres:
		// Otherwise the changes may be counted after the analysis, as if they were new.
		db.Exec(t, "SELECT pg_stat_force_next_flush()")
		fallthrough
	default:
		db.Exec(t, "ANALYZE "+name)
	}
}

func writeFile(t *testing.T, lines ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "f.csv")
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
