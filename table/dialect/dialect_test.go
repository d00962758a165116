package dialect

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

func TestKindsAreTheEngines(t *testing.T) {
	for kind, want := range map[Kind]rel.Kind{
		Unmapped: rel.Unknown, Bool: rel.Bool, Int16: rel.Int16, Int32: rel.Int32, Int64: rel.Int64, Float32: rel.Float32, Float64: rel.Float64,
		Decimal: rel.Decimal, Text: rel.Text, Char: rel.Char, Bytes: rel.Bytes, Date: rel.Date, Timestamp: rel.Timestamp,
		TimestampTZ: rel.TimestampTZ, Interval: rel.Interval,
	} {
		if rel.Kind(kind) != want {
			t.Errorf("%v converts to %v", want, rel.Kind(kind))
		}
	}
}

// buildOutside builds testdata/outside as another module, and returns the program.
func buildOutside(t *testing.T) string {
	dir := t.TempDir()
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile("testdata/outside/main.go")
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"main.go": string(source),
		"go.mod":  "module example.com/outside\n\ngo 1.26.0\n",
		"go.work": fmt.Sprintf("go 1.26.0\n\nuse .\nuse %q\n", root),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	build := exec.CommandContext(t.Context(), "go", "build", "-o", "outside", ".")
	build.Dir = dir
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return filepath.Join(dir, "outside")
}

func TestADialectInAnotherModule(t *testing.T) {
	program, db := buildOutside(t), dbtest.New(t, dbtest.SQLite)
	db.Exec(t, "CREATE TABLE t (n INT, s TEXT COLLATE NOCASE); INSERT INTO t VALUES (1, 'A'), (2, 'a'), (3, 'b'), (3, 'a')")
	blind := "blind" + strings.TrimPrefix(db.URL, "sqlite")
	for _, c := range []struct{ url, query, rows, explanation string }{
		{blind, "select n, count(*) from d.t where n > 1 group by n order by n desc limit 1", "n,count\n3,2\n", "which gave 1 row:"},
		// A superset is checked again, and nothing that counts or negates goes above it.
		{blind, "select n from d.t where s = 'a' order by n limit 1", "n\n2\n", "which gave 3 rows:"},
		{blind, "select count(*) from d.t where s = 'a' or n < 0", "count\n2\n", "a looser condition"},
		{blind, "select n from d.t where not (s = 'a' or n > 1)", "n\n1\n", `blind has no exact`},
		{blind, "select count(*) from d.t x join d.t y on x.s = y.s", "count\n6\n", "stayed behind"},
		{blind, "select count(y.n) from d.t x left join d.t y on x.n = y.n and x.s = 'a'", "count\n3\n", "stayed behind"},
		{db.URL, "select * from d.t", "", `import _ "github.com/gamelan-dataflow/gamelan/table/sqlite"`},
	} {
		var explanation strings.Builder
		cmd := exec.CommandContext(t.Context(), program, "--explain", "--cluster=", "--platform=local", "--pushdown=always", "--url", c.url, "--query", c.query)
		cmd.Stderr = &explanation
		rows, err := cmd.Output()
		if string(rows) != c.rows || (err == nil) != (c.rows != "") || !strings.Contains(explanation.String(), c.explanation) {
			t.Errorf("%s\ngot %q and %v, want %q and %q in:\n%s", c.query, rows, err, c.rows, c.explanation, &explanation)
		}
	}
}
