package spark_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
	_ "github.com/gamelan-dataflow/gamelan/table/spark"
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

type work func(c *rdd.Context, spark table.Database) ([]string, error)

// run runs a local job with no history, and with pushdown forced unless an option says otherwise.
func run(t *testing.T, url string, do work, opts ...rdd.RunOption) (o outcome) {
	t.Helper()
	job := rdd.Define("do", func(c *rdd.Context, _ rdd.None) ([]string, error) { return do(c, table.Open(c, url)) })
	path := filepath.Join(t.TempDir(), "report.json")
	var explain strings.Builder
	usual := []rdd.RunOption{rdd.Pushdown("always"), rdd.Report(path), rdd.Explain(&explain), rdd.StateDir(t.TempDir())}
	o.rows, o.err = job.Run(t.Context(), rdd.None{}, append(usual, opts...)...)
	o.report, o.text = readReport(t, path)
	if o.explain, o.text = explain.String(), explain.String()+o.text; o.err != nil {
		o.text += o.err.Error()
	}
	return o
}

func readReport(t *testing.T, path string) (r report.Report, text string) {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	check(t, json.Unmarshal(data, &r))
	return r, string(data)
}

// printed returns a line of CSV for each row.
func printed(rows table.Table) ([]string, error) {
	var out strings.Builder
	if err := rows.Print(&out, table.CSV); err != nil {
		return nil, err
	}
	lines := strings.Split(out.String(), "\n")
	return lines[1 : len(lines)-1], nil
}

// query runs SQL, in which Spark is named s.
func query(sql string) work {
	return func(c *rdd.Context, spark table.Database) ([]string, error) {
		return printed(table.SQL(c, sql, table.Tables{"s": spark}))
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (o outcome) wantRows(t *testing.T, want ...string) outcome {
	t.Helper()
	if o.err != nil || !slices.Equal(o.rows, want) {
		t.Errorf("got %.2000s, error %v\nwant %.2000s\n%s", strings.Join(o.rows, " | "), o.err, strings.Join(want, " | "), o.explain)
	}
	return o
}

func (o outcome) wantError(t *testing.T, words ...string) outcome {
	t.Helper()
	if o.err == nil || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(o.err.Error(), w) }) {
		t.Errorf("got %.200q, error %v\nwant an error with %q\n%s", o.rows[:min(len(o.rows), 5)], o.err, words, o.explain)
	}
	return o
}

// wantWhole checks that Spark computed all of the answer, in one statement.
func (o outcome) wantWhole(t *testing.T) {
	t.Helper()
	if r := o.report; len(r.SQL) != 1 || r.RowsFromSQL != int64(len(o.rows)) || len(r.Statements[0].Stayed) > 0 || !slices.Contains(r.Platforms, "spark") {
		t.Errorf("Spark did not do it all:\n%s", o.explain)
	}
}
