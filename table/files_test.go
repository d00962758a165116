package table_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/rdd/rddtest"
	"github.com/gamelan-dataflow/gamelan/table"
)

// filesFolder makes a folder of files, by their names.
func filesFolder(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

type filesArgs struct {
	Dir     string
	Queries []string
}

// filesJob runs queries on the files of a folder, and on one after a trip through Parquet.
var filesJob = rdd.Define("files", func(c *rdd.Context, a filesArgs) (answers []string, _ error) {
	tables := table.Tables{}
	for _, name := range []string{"ids.jsonl", "floats.csv", "ints.tsv"} {
		tables[strings.TrimSuffix(name, filepath.Ext(name))] = table.Read(c, filepath.Join(a.Dir, name), rdd.SplitSize(8))
	}
	copied := filepath.Join(a.Dir, "copy")
	if err := table.SQL(c, "select n, n / 4.0 as quarter from ints", tables).WriteParquet(copied, rdd.Overwrite()); err != nil {
		return nil, err
	}
	tables["copied"] = table.Read(c, copied)
	for _, query := range a.Queries {
		rows, err := table.Collect[struct{ Answer string }](table.SQL(c, "select x::text as answer from ("+query+") as t (x)", tables))
		if err != nil {
			return nil, err
		}
		answers = append(answers, rows[0].Answer)
	}
	return answers, nil
})

func TestInferredAndMixedTypesInQueries(t *testing.T) {
	dir := filesFolder(t, map[string]string{
		"ids.jsonl":  "{\"id\":9007199254740993}\n{\"id\":9007199254740992}\n{\"id\":null}\n",
		"floats.csv": "f,whole\n0.0,1e0\n-0.0,2e0\nNaN,2.5e0\n-nan,3e0\n",
		"ints.tsv":   "n\tcode\n1\t00123\n2\t123\n3\t0123\n",
	})
	cases := [][2]string{
		{"select count(*) from (select id from ids group by id) g", "3"},
		{"select max(id) from ids", "9007199254740993"},
		{"select count(*) from (select f from floats group by f) g", "2"},
		{"select count(distinct f) from floats", "2"},
		{"select count(*) from floats a join floats b on a.f = b.f", "8"},
		{"select max(r) from (select dense_rank() over (order by f) as r from floats) g", "2"},
		{"select count(*) from ints join floats on n = whole", "3"},
		{"select count(distinct code) from ints", "3"},
		{"select sum(quarter) = 1.25 from copied where n > 1", "true"},
	}
	args := filesArgs{Dir: dir}
	for _, c := range cases {
		args.Queries = append(args.Queries, c[0])
	}
	for i, got := range rddtest.Run(t, filesJob, args) {
		if got != cases[i][1] {
			t.Errorf("%s gave %s, want %s", cases[i][0], got, cases[i][1])
		}
	}
}

var filesCopyJob = rdd.Define("files-copy", func(c *rdd.Context, paths [2]string) (rdd.None, error) {
	return rdd.None{}, table.ReadCSV(c, paths[0], table.WithTypes(table.Schema{{Name: "n", Type: table.Int32}})).WriteJSONLines(paths[1], rdd.Overwrite())
})

func TestWritesOfTablesAreAllOrNothing(t *testing.T) {
	in, out := filesFolder(t, map[string]string{"a": "n\n1\n12x\n3\n"}), filepath.Join(t.TempDir(), "out")
	_, err := filesCopyJob.Run(t.Context(), [2]string{in, out}, rdd.SplitSize(2))
	if _, statErr := os.Stat(out); err == nil || !strings.Contains(err.Error(), `a:3: column "n"`) || !errors.Is(statErr, os.ErrNotExist) {
		t.Errorf("a bad row gave %v, and the output %v", err, statErr)
	}
	if _, err := filesCopyJob.Run(t.Context(), [2]string{in, in}, rdd.BadRows("skip")); err == nil {
		t.Error("a table replaced its own input")
	}

	bad := filepath.Join(t.TempDir(), "bad")
	if _, err := filesCopyJob.Run(t.Context(), [2]string{in, out}, rdd.BadRowsDir(bad)); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{filepath.Join(out, "part-00000.jsonl"): "{\"n\":1}\n{\"n\":3}\n", filepath.Join(bad, "read-001", "part-00000.jsonl"): `"line":3`} {
		if got, err := os.ReadFile(path); !strings.Contains(string(got), want) {
			t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
		}
	}
}

func TestAFailureNamesTheBatch(t *testing.T) {
	dir := filesFolder(t, map[string]string{"ids.jsonl": "{\"id\":1}\n\n{\"id\":0}\n", "ints.tsv": "n\n1\n2\n3\n"})
	if _, err := filesQueryJob.Run(t.Context(), [2]string{filepath.Join(dir, "ints.tsv"), "select n from t"}); err != nil {
		t.Fatal(err)
	}
	part := filepath.Join(dir, "out", "part-00000.parquet")
	for _, test := range []struct{ path, column, want string }{
		{filepath.Join(dir, "ids.jsonl"), "id", "%s:3, in a batch from line 1"},
		{filepath.Join(dir, "ints.tsv"), "n - 2", "%s:4, in a batch from line 2"},
		{part, "n - 2", "row 3 of %s, in a batch from row 1"},
	} {
		_, err := filesQueryJob.Run(t.Context(), [2]string{test.path, "select 1 / (" + test.column + ") as q from t"})
		if want := "division by zero (the last row read was " + fmt.Sprintf(test.want, test.path) + ")"; err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// filesQueryJob writes the result of a query on a file beside that.
var filesQueryJob = rdd.Define("files-query", func(c *rdd.Context, a [2]string) (rdd.None, error) {
	result := table.SQL(c, a[1], table.Tables{"t": table.Read(c, a[0])})
	return rdd.None{}, result.WriteParquet(filepath.Join(filepath.Dir(a[0]), "out"), rdd.Overwrite())
})
