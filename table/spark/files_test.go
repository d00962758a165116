package spark_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

// overFile runs SQL in which the table f is read from a path.
func overFile(path, sql string) work {
	return func(c *rdd.Context, _ table.Database) ([]string, error) {
		return printed(table.SQL(c, sql, table.Tables{"f": table.Read(c, path)}))
	}
}

const awkward = "\ufeffid,name,price,day,at\r\n" +
	"1,\"a,\"\"b\"\"\\\",1.50,2024-02-29,2024-01-01T01:02:03.5+02:00\r\n" +
	"2,\"\",2,,\n" +
	"3,,,1582-10-10,2024-01-01 00:00:00Z\n" +
	"\"4\", #é😀 ,0.125,2024-03-01,\n"

func TestFilesGiveTheSameRowsInSpark(t *testing.T) {
	db, path := dbtest.New(t, dbtest.Spark), writeFile(t, "a b.csv", awkward)
	want := []string{`1,"a,""b""\",1.50,2024-02-29,2023-12-31 23:02:03.5+00`, `2,"",2,,`, "3,,,1582-10-10,2024-01-01 00:00:00+00", "4, #é😀 ,0.125,2024-03-01,"}
	const sql = "select * from f where id > 0 order by id"
	run(t, db.URL, overFile(path, sql)).wantRows(t, want...).wantWhole(t)

	folder := filepath.Join(t.TempDir(), "f.parquet")
	run(t, db.URL, func(c *rdd.Context, _ table.Database) ([]string, error) {
		return nil, table.Read(c, path).WriteParquet(folder)
	}, rdd.Pushdown("never")).wantRows(t)
	const totals = "select count(name), sum(price), min(day), max(at) from f where id < 4"
	run(t, db.URL, overFile(folder, totals)).wantRows(t, "2,3.500,1582-10-10,2024-01-01 00:00:00+00").wantWhole(t)

	// By Spark's own name for them, the driver need not see the files.
	path = writeFile(t, "f.csv", strings.ReplaceAll(awkward, "\r", ""))
	byPath := fmt.Sprintf(`select sum(c.id), sum(c.price), max(p.day) from s.csv."%s" c join s.parquet."%s" p on c.name = p.name`, path, folder)
	run(t, db.URL, query(byPath)).wantRows(t, "7,3.625,2024-03-01").wantWhole(t)
}

func TestFilesThatSparkWouldMisreadStayHere(t *testing.T) {
	db := dbtest.New(t, dbtest.Spark)
	o := run(t, db.URL, overFile(writeFile(t, "f.csv", "id,note\n1,\"a\r\n2,b\"\n"), "select count(*), max(length(note)) from f")).wantRows(t, "1,6")
	if len(o.report.SQL) > 0 {
		t.Errorf("a record of two lines went to Spark:\n%s", o.explain)
	}

	run(t, db.URL, overFile(writeFile(t, "f.csv", "a,A\n1,2\n"), `select a - "A" from f`)).wantRows(t, "-1")

	conn, err := dialect.Lookup("sc").Connect(t.Context(), db.URL, "")
	check(t, err)
	defer conn.Close()
	another := dialect.File{Path: writeFile(t, "f.parquet", "12345"), Size: 5, Modified: 1}
	_, err = conn.(dialect.Mounter).Mount(t.Context(), "f", dialect.Files{Format: "parquet", Files: []dialect.File{another}})
	if err == nil || !strings.Contains(err.Error(), "does not see the same") {
		t.Errorf("a file of another time gives %v", err)
	}
}

func TestASmallFileIsNeverSent(t *testing.T) {
	p := newProxy(t, dbtest.New(t, dbtest.Spark).URL, false)
	o := run(t, p.url, overFile(writeFile(t, "f.csv", awkward), "select sum(id) from f"), rdd.Pushdown("auto")).wantRows(t, "10")
	if calls := p.called(); len(calls) > 0 || slices.Contains(o.report.Platforms, "spark") {
		t.Errorf("Spark was called: %v\n%s", calls, o.explain)
	}
}
