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
)

func wantInSpark(t *testing.T, db *dbtest.DB, sql string, want ...string) {
	t.Helper()
	if got := db.Rows(t, sql); !slices.Equal(got, want) {
		t.Errorf("%s\ngot  %q\nwant %q", sql, got, want)
	}
}

func TestResultsThatStayInSparkDoNotPassThroughTheDriver(t *testing.T) {
	db := dbtest.New(t, dbtest.Spark)
	db.Exec(t, "CREATE VIEW numbers AS SELECT id FROM range(0, 100000, 1, 2)")
	p, folder := newProxy(t, db.URL, false), filepath.Join(t.TempDir(), "out")
	o := run(t, p.url, func(c *rdd.Context, spark table.Database) ([]string, error) {
		sql := func(text string) table.Table { return table.SQL(c, text, table.Tables{"s": spark}) }
		if err := spark.Create("t", sql(`select id, md5(id::text) "a B" from s.numbers where id % 2 = 0`)); err != nil {
			return nil, err
		}
		if err := spark.Replace("t", sql("select 1 / (id - 4) id from s.t")); err == nil {
			return []string{"no division by zero"}, nil
		}
		if err := spark.Replace("t", sql(`select id + 1 id, "a B" from s.t where id > 0`)); err != nil {
			return nil, err
		}
		return nil, sql("select * from s.t order by id desc").WriteParquet(folder)
	}, rdd.Pushdown("auto")).wantRows(t)
	// The digests alone have 1.6 MB.
	if moved := p.bytes.Load(); moved > 400<<10 || o.report.RowsFromSQL != 0 || !slices.Contains(o.report.Platforms, "spark") {
		t.Errorf("%d bytes came from Spark:\n%s", moved, o.explain)
	}
	wantInSpark(t, db, "SELECT count(`a B`), min(id), max(id) FROM t", "49999|3|99999")
	if tables := db.Rows(t, "SHOW TABLES"); len(tables) != 2 {
		t.Errorf("a scratch table is left: %v", tables)
	}

	run(t, db.URL, func(c *rdd.Context, _ table.Database) ([]string, error) {
		rows, err := printed(table.ReadParquet(c, folder).Select(table.Col("id")))
		for i, row := range rows {
			if row != fmt.Sprint(99999-2*i) {
				return rows[i:], nil
			}
		}
		return []string{fmt.Sprint(len(rows))}, err
	}, rdd.Pushdown("never")).wantRows(t, "49999")
	beside, err := os.ReadDir(filepath.Dir(folder))
	if _, missing := os.Stat(filepath.Join(folder, "_SUCCESS")); err != nil || missing != nil || len(beside) != 1 {
		t.Errorf("the output is not as the engine's: %v, %v, %v", beside, err, missing)
	}
}

func TestTheEnginesRowsAreWritten(t *testing.T) {
	db := dbtest.New(t, dbtest.Spark)
	const values = `select true o, 1::int2 h, -9223372036854775807 b, 0.1::real r, 'NaN'::float8 f, 1.50::numeric(4,2) n, 1 / 4.0 q, 'é''\' s,
		'a'::char(2) c, '\x00ff'::bytea y, '0001-01-01 BC'::date d, '1582-10-10 01:02:03.000004'::timestamp m, '2024-03-10 10:30+00'::timestamptz z, null::int i`
	run(t, db.URL, func(c *rdd.Context, spark table.Database) ([]string, error) {
		rows := table.SQL(c, values, nil)
		if err := spark.Create("t", rows); err != nil {
			return nil, err
		}
		if err := spark.Append("t", rows.Select(table.Col("c"), table.Col("h"))); err != nil {
			return nil, err
		}
		if spark.Upsert("t", rows, "h") == nil {
			return []string{"an upsert passed"}, nil
		}
		return printed(spark.Table("t").Sort(table.Col("o").Asc()))
	}).wantRows(t,
		`t,1,-9223372036854775807,0.1,NaN,1.50,0.25000000000000000000,é'\,a ,\x00ff,0001-01-01 BC,1582-10-10 01:02:03.000004,2024-03-10 10:30:00+00,`,
		",1,,,,,,,a ,,,,,")
}

func TestCSVThatSparkWritesLosesNothing(t *testing.T) {
	db, dir := dbtest.New(t, dbtest.Spark), t.TempDir()
	run(t, db.URL, func(c *rdd.Context, spark table.Database) ([]string, error) {
		const values = `select '2024-01-02 03:04:05.000006'::timestamp m, '2024-01-02 03:04:05.678901+00'::timestamptz z, '' e, null::text n, E'a\rb' r`
		files := spark.In("csv")
		if err := files.Create(dir+"/lone", table.SQL(c, "values (1), (null)", nil)); err == nil || !strings.Contains(err.Error(), "only a NULL") {
			t.Errorf("a row that is only a NULL gives %v", err)
		}
		if err := files.Create(dir+"/all", table.SQL(c, values, nil)); err != nil {
			return nil, err
		}
		return printed(files.Table(dir + "/all"))
	}).wantRows(t, "2024-01-02 03:04:05.000006,2024-01-02 03:04:05.678901+00,\"\",,\"a\rb\"")
}
