package tablefile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/s3/s3test"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
	"github.com/gamelan-dataflow/gamelan/internal/sqltext"
	"github.com/gamelan-dataflow/gamelan/internal/tablefile"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

func TestMain(m *testing.M) {
	rdd.Init()
	for _, name := range []string{"GAMELAN_CLUSTER", "GAMELAN_PLATFORM", "GAMELAN_SLOTS", "GAMELAN_MEMORY"} {
		os.Unsetenv(name)
	}
	dir, err := os.MkdirTemp("", "tablefile-test-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(dir)
	defer s3test.Stop()
	os.Setenv("GAMELAN_STATE_DIR", dir)
	m.Run()
}

// localJob runs localBody, which no replay would see, so it suits only local runs, one at a time.
var (
	localBody func(*rdd.Context) error
	localJob  = rdd.Define("local", func(c *rdd.Context, _ rdd.None) (rdd.None, error) { return rdd.None{}, localBody(c) })
)

func locally(t testing.TB, body func(*rdd.Context) error) error {
	localBody = body
	_, err := localJob.Run(t.Context(), rdd.None{}, rdd.Platform("local"))
	return err
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder makes a folder of files, given as a name and its content in turn.
func folder(t testing.TB, files ...string) string {
	dir := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, file[0])
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(file[1]), 0o644))
	}
	return dir
}

func schema(text string) rdd.ReadOption { return tablefile.WithSchema(sqltext.ParseFields(text)) }
func types(text string) rdd.ReadOption  { return tablefile.WithTypes(sqltext.ParseFields(text)) }

// scanOf scans the named columns, or all if names is nil.
func scanOf(source rel.Source, names []string) *rel.Scan {
	scan := &rel.Scan{Source: source}
	for i, f := range source.Fields() {
		if names == nil || slices.Contains(names, f.Name) {
			scan.Output, scan.Fields = append(scan.Output, rel.NewColumn(f)), append(scan.Fields, i)
		}
	}
	return scan
}

func collect(c *rdd.Context, scan *rel.Scan) ([]batch.Batch, error) {
	rows, err := scan.Source.(*tablefile.Source).Open(c, scan)
	if err != nil {
		return nil, err
	}
	return rows.Collect()
}

// lines spells each row with "|" between its values.
func lines(batches []batch.Batch) (rows []string) {
	for _, b := range batches {
		for i := range b.Len {
			var cells []string
			for _, v := range b.Row(i) {
				if cells = append(cells, string(scalar.Append(nil, v))); v.Null {
					cells[len(cells)-1] = "NULL"
				}
			}
			rows = append(rows, strings.Join(cells, "|"))
		}
	}
	return rows
}

// shown is a scan's columns on one line, and then its rows.
func shown(c *rdd.Context, scan *rel.Scan) (string, error) {
	var head []string
	for _, column := range scan.Output {
		head = append(head, column.Name+" "+column.Type.String())
	}
	batches, err := collect(c, scan)
	return strings.Join(append([]string{strings.Join(head, ", ")}, lines(batches)...), "\n"), err
}

// read shows the named columns of the files at a path, or all if names is nil.
func read(t testing.TB, path string, names []string, opts ...rdd.ReadOption) (text string, err error) {
	err = locally(t, func(c *rdd.Context) error {
		source, err := tablefile.New(c, path, "", opts)
		if err == nil {
			text, err = shown(c, scanOf(source, names))
		}
		return err
	})
	return text, err
}

func wantText(t testing.TB, got string, err error, want string) {
	t.Helper()
	must(t, err)
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			t.Fatalf("line %d is\n%.2000q, want\n%.2000q", i+1, gotLines[i], wantLines[i])
		}
	}
	if got != want {
		t.Fatalf("got %d lines, want %d:\n%.2000s", len(gotLines), len(wantLines), got)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}
