package spark_test

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/dbcost"
	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/internal/tpch"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

func TestSparksOwnHabitsDoNotShow(t *testing.T) {
	db := dbtest.New(t, dbtest.Spark)
	db.Exec(t, "CREATE TABLE t (id int, `Big ${x}``😀` bigint, n decimal(15,2), s string COLLATE UTF8_LCASE, c char(3), z timestamp, f double, tags array<int>)")
	db.Exec(t, `INSERT INTO t VALUES (1, 7, 1.60, 'a', 'x', '2023-12-31 20:00:00', '-0', NULL), (2, 9223372036854775807, 0.07, 'A', 'x ', NULL, 'NaN', NULL),
		(3, NULL, -2.50, 'é_\\\'${x}', NULL, '2024-01-01 00:00:00', '1e308', NULL)`)
	const big = "\"Big ${x}`😀\""

	run(t, db.URL, query(`select id, `+big+` / 2, n * n, n::bigint, n <= 0.06 + 0.01, s = 'a', upper(s), s like '_\_\\''${x}', c = 'x', c like 'x__',
		z >= '2024-01-01', extract(hour from z), f in (0, 1), f > 5 from s.t order by `+big)).wantRows(t,
		"1,3,2.5600,2,f,t,A,f,t,t,f,20,t,f",
		"2,4611686018427387903,0.0049,0,t,f,A,f,t,t,,,f,t",
		`3,,6.2500,-3,t,f,é_\'${X},t,,,t,0,f,t`,
	).wantWhole(t)
	run(t, db.URL, query(`select count(distinct s), min(s), sum(`+big+`), count(*) filter (where id <> 1 and 6 / (id - 1) > 3) from s.t
		where id not in (select id + 9 from s.t)`)).wantRows(t, "3,A,9223372036854775814,1").wantWhole(t)
	run(t, db.URL, query("select sum("+big+") > 7.5, 7.0 = sum("+big+"), -sum("+big+") < -9.9 from s.t group by id order by id")).
		wantRows(t, "f,t,f", "t,f,t", ",,").wantWhole(t)
	run(t, db.URL, query("select id, id + 6 in (select "+big+" from s.t) from s.t order by id")).wantRows(t, "1,t", "2,", "3,")

	run(t, db.URL, func(c *rdd.Context, spark table.Database) (failures []string, _ error) {
		for _, e := range [][2]string{
			{big + " + 1", "out of range"}, {"1 / (id - 1)", "division by zero"}, {"f * 2", "overflow"}, {"tags", "no mapping"}, {`"ID"`, "ID"},
		} {
			if rows, err := query("select "+e[0]+" from s.t")(c, spark); err == nil || !strings.Contains(err.Error(), e[1]) {
				failures = append(failures, fmt.Sprint(e[0], " gives ", rows, err))
			}
		}
		return failures, nil
	}).wantRows(t)
	run(t, db.URL, query("select * from s.absent")).wantError(t, `no table "absent"`)
}

func TestTPCHQueriesAreOneStatement(t *testing.T) {
	all := tpch.Queries()
	compareTPCH(t, []tpch.Query{all[0], all[2], all[5]})
}

// compareTPCH checks that queries give PostgreSQL's answers, digit for digit and in order.
func compareTPCH(t *testing.T, queries []tpch.Query) {
	tpch.Dir(t)
	db, reference := dbtest.New(t, dbtest.Spark), dbtest.New(t, dbtest.Postgres)
	var names []string
	for _, each := range tpch.Tables {
		if !slices.ContainsFunc(queries, func(q tpch.Query) bool { return strings.Contains(q.SQL, each.Columns[0].Name) }) {
			continue
		}
		names = append(names, each.Name)
		reference.Exec(t, each.Create())
		reference.Insert(t, each.Name, each.Rows(t))
		path := filepath.Join(t.TempDir(), each.Name+".csv")
		check(t, os.WriteFile(path, each.CSV(t), 0o666))
		db.Exec(t, fmt.Sprintf("CREATE TABLE %s (%s) USING csv OPTIONS (header true, path %s)", each.Name, each.Schema(), db.Literal(path)))
	}
	if slices.Contains(names, "part") {
		reference.Exec(t, "CREATE INDEX ON lineitem (l_partkey, l_suppkey)")
	}
	reference.Exec(t, "ANALYZE")

	for _, q := range queries {
		t.Run(q.Name, func(t *testing.T) {
			o := run(t, db.URL, func(c *rdd.Context, spark table.Database) ([]string, error) {
				tables := table.Tables{}
				for _, name := range names {
					if strings.Contains(q.SQL, name) {
						tables[name] = spark.Table(name)
					}
				}
				return printed(table.SQL(c, q.SQL, tables))
			})
			var want []string
			for _, line := range reference.Rows(t, q.SQL) {
				want = append(want, strings.ReplaceAll(line, "NULL", ""))
			}
			for i, line := range o.rows {
				fields, _ := csv.NewReader(strings.NewReader(line)).Read() // A lone NULL has none.
				o.rows[i] = strings.Join(fields, "|")
			}
			o.wantRows(t, want...)
			t.Logf("%d statements gave %d rows", len(o.report.SQL), o.report.RowsFromSQL)
			if slices.Contains([]string{"q01", "q03", "q06"}, q.Name) && (len(o.report.SQL) != 1 || o.report.RowsFromSQL != int64(len(want))) {
				t.Errorf("it is not one statement:\n%s", o.explain)
			}
		})
	}
}

func TestTheClusterSaysItsSizeAndItsTables(t *testing.T) {
	db := dbtest.New(t, dbtest.Spark)
	db.Exec(t, "CREATE TABLE t AS SELECT 1 AS x FROM range(12345); ANALYZE TABLE t COMPUTE STATISTICS")
	conn, err := dialect.Lookup("sc").Connect(t.Context(), db.URL, "")
	check(t, err)
	defer conn.Close()
	if found, err := conn.Describe(t.Context(), "", "t"); err != nil || found.Rows != 12345 {
		t.Errorf("a table of 12,345 rows is described as %+v, %v", found, err)
	}
	if cores, err := conn.(dbcost.Sizer).Cores(t.Context()); cores != 2 || err != nil {
		t.Errorf("got %d cores, %v", cores, err)
	}
}
