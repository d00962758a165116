package pushdown_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/internal/devcluster"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// big has the keys 1 to 30,000, in three forms, and a few more.
func big(t *testing.T, db *dbtest.DB) {
	t.Helper()
	db.Exec(t, "CREATE TABLE big (id integer PRIMARY KEY, k integer, s varchar(20))")
	name := "'name' || n"
	if db.Kind == dbtest.MySQL {
		name = "CONCAT('name', n)"
	}
	fill(t, db, "big", "n, n, "+name, 1, 30_000)
	db.Exec(t, `INSERT INTO big VALUES (-1, NULL, NULL), (-2, 5, 'NAME5'), (-3, -3, 'a"b,{c} ''d')`)
	db.Exec(t, "CREATE INDEX by_k ON big (k)")
	db.Exec(t, "CREATE INDEX by_s ON big (s)")
	analyze(t, db, "big")
}

func TestKeysGoToTheDatabase(t *testing.T) {
	file := writeFile(t, "n,k,s", "1,5,name5", "2,5,name6", "3,,", "4,99999999999,nobody", `5,-3,"a""b,{c} 'd"`)
	const all = 30_003
	eachDatabase(t, func(t *testing.T, db *dbtest.DB) {
		big(t, db)
		for _, c := range []struct {
			sql, want string
			fetched   int64
		}{
			{"select n, id from f join d.big b on f.k = b.k order by 1, 2", "1,-2 1,5 2,-2 2,5 5,-3", 3},
			{"select n, id from f join d.big b on f.s = b.s order by 1, 2", "1,5 2,6 5,-3", 3},
			{"select n, id from f join d.big b on f.k = b.k and f.s = b.s order by 1, 2", "1,5 5,-3", 2},
			{"select n, id from f join d.big b on f.k is not distinct from b.k where n > 2 order by 1, 2", "3,-1 5,-3", 2},
			{"select n, id from f left join d.big b on f.s = b.s order by 1, 2", "1,5 2,6 3, 4, 5,-3", 3},
			{"select n, id from f join d.big b on f.k = b.k where n = 3", "", 0},
			{"select id from d.big where k in (select k from f) order by 1", "-3 -2 5", 3},
			{"select n from f where k in (select k from d.big) order by 1", "1 2 5", 3},
			{"select n from f where not exists (select 1 from d.big b where b.k = f.k) order by 1", "3 4", 3},
			{"select n, (select id from d.big b where b.s = f.s) from f order by 1", "1,5 2,6 3, 4, 5,-3", 3},
			{"select n, c from f join (select k, count(*) c from d.big group by k) g using (k) order by 1", "1,2 2,2 5,1", 2},

			// Rows without a match count in these.
			{"select count(*), count(n) from d.big b left join f on f.s = b.s", "30003,3", all},
			{"select count(*) from d.big b full join f on f.s = b.s", "30005", all},
			{"select count(*) from d.big b where not exists (select 1 from f where f.k = b.k)", "30000", all},
			{"select n from f where k not in (select k from d.big)", "", all},
			{"select n, k in (select k from d.big) from f order by 1", "1,t 2,t 3, 4, 5,t", all},
		} {
			t.Run(c.sql, func(t *testing.T) {
				run(t, queryJob, work{D: db.URL, F: file, SQL: c.sql}).wantRows(t, strings.Fields(c.want)...).wantFetched(t, c.fetched)
			})
		}
		for _, mode := range []string{"always", "never"} {
			run(t, queryJob, work{D: db.URL, F: file, SQL: "select count(*) from f join d.big using (k)"}, rdd.Pushdown(mode)).wantRows(t, "5").wantFetched(t, all)
		}
	})
}

// A side that was expected to be small need not be.
func TestKeysStayWithinLimits(t *testing.T) {
	keys := func(n int) string {
		lines := []string{"k"}
		for i := range n {
			lines = append(lines, fmt.Sprint(10*i))
		}
		return writeFile(t, lines...)
	}
	eachDatabase(t, func(t *testing.T, db *dbtest.DB) {
		big(t, db)
		most := map[dbtest.Kind]int{dbtest.Postgres: 200_000, dbtest.MySQL: 10_000, dbtest.SQLite: 200_000}[db.Kind]
		w := work{D: db.URL, F: keys(most), Expect: 5, SQL: "select count(*), sum(id) from f join d.big using (k)"}
		run(t, queryJob, w).wantRows(t, "3000,45015000").wantFetched(t, 3000)
		w.F = keys(most + 1)
		if o := run(t, queryJob, w).wantRows(t, "3000,45015000").wantFetched(t, 30_003); !strings.Contains(o.explain, "there are over") {
			t.Errorf("nothing says why the keys were not sent:\n%s", o.explain)
		}
	})
}

// The choices must reach executors through the journal, and the keys come back from them.
func TestKeysOfAnotherDatabaseOnACluster(t *testing.T) {
	cluster, err := devcluster.InProcess(t.Context(), t.TempDir(), 1, 2)
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	d, e := dbtest.New(t, dbtest.Postgres), dbtest.New(t, dbtest.SQLite)
	big(t, d)
	shop(t, e)
	const sql = "select count(*), sum(b.id), (select max(id) from d.big) from d.big b join e.customers c on b.k = c.id where c.tier = 7"
	o := run(t, queryJob, work{D: d.URL, E: e.URL, SQL: sql}, rdd.Cluster(cluster.File()), rdd.Platform("cluster"))
	o.wantRows(t, "10,4570,30000").wantFetched(t, 21)

	o = run(t, queryJob, work{D: e.URL, SQL: "select max(tier) from d.customers", Pin: "cluster"}, rdd.Cluster(cluster.File()))
	if o.wantRows(t, "99").wantFetched(t, 1000); !strings.Contains(fmt.Sprint(o.report.Platforms), "cluster") {
		t.Errorf("a table that is pinned to the cluster ran on %v", o.report.Platforms)
	}
}
