package database_test

import (
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
)

// blind makes the table w, whose column s ignores case.
func blind(t *testing.T, db *dbtest.DB) {
	if db.Kind == dbtest.Postgres {
		db.Exec(t, "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
	}
	db.Exec(t, "CREATE TABLE w ("+declare(db, "s TEXT, n bigint")+")")
}

func TestAFilterDoesNotSplitAViewsGroups(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db *dbtest.DB) {
		blind(t, db)
		db.Exec(t, `INSERT INTO w VALUES ('a', 1), ('A', 2);
			CREATE VIEW grouped AS SELECT s, count(*) AS n FROM w GROUP BY s;
			CREATE VIEW once AS SELECT DISTINCT s, 2 AS n FROM w;
			CREATE VIEW windowed AS SELECT s, count(*) OVER (PARTITION BY s) AS n FROM w`)
		for _, mode := range modes {
			// A group may be spelled either way.
			for _, view := range []string{"grouped", "once"} {
				sql := "select n from d." + view + " where s = 'a' union all select n from d." + view + " where s = 'A'"
				query(t, db.URL, sql, rdd.Pushdown(mode)).wantRows(t, "2")
			}
			query(t, db.URL, "select n from d.windowed where s = 'a'", rdd.Pushdown(mode)).wantRows(t, "2")
		}
	})
}

func TestUpsertComparesKeysAsTheTableDoes(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db *dbtest.DB) {
		blind(t, db)
		db.Exec(t, "INSERT INTO w VALUES ('a', 1)")
		write(t, db, upsertBy("s"), "select * from (values ('a', 2), ('A', 3)) v(s, n)").wantError(t, "not unique in the key")
		write(t, db, upsertBy("s"), "select 'A' s, 4 n").wantRows(t)
		wantTable(t, db, "SELECT s, n FROM w", "a|4")
	})
}

func TestZeroIsWrittenToAnAutoIncrementColumn(t *testing.T) {
	db := dbtest.New(t, dbtest.MySQL)
	db.Exec(t, "CREATE TABLE w (id int AUTO_INCREMENT PRIMARY KEY, n int)")
	write(t, db, upsertBy("id"), "select 0 id, 1 n").wantRows(t)
	write(t, db, upsertBy("id"), "select 0 id, 2 n").wantRows(t)
	write(t, db, table.Database.Append, "select 3 n").wantRows(t)
	wantTable(t, db, "SELECT id, n FROM w ORDER BY id", "0|2", "1|3")
}

func TestUntypedColumnsInSQLite(t *testing.T) {
	db := dbtest.New(t, dbtest.SQLite)
	db.Exec(t, `CREATE TABLE w (k, f, mixed, raw, empty); INSERT INTO w VALUES (9, 1, 9, x'ff', NULL), (10, 0.5, 'x', 'a', NULL);
		CREATE VIEW v AS SELECT k, sum(k) AS total, mixed FROM w GROUP BY k;
		CREATE VIEW late AS WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s LIMIT 2000)
			SELECT iif(n < 2000, n, 'x') AS n, iif(n < 2000, n / 2.0, 'x') AS f FROM s`)
	for _, mode := range modes {
		with := rdd.Pushdown(mode)
		query(t, db.URL, "select max(k), sum(f), max(mixed), min(empty) from d.w", with).wantRows(t, "10,1.5,x,")
		query(t, db.URL, "select raw from d.w order by k", with).wantRows(t, `\xff`, `\x61`)
		query(t, db.URL, "select k + 1, total, mixed from d.v order by total desc", with).wantRows(t, "11,10,x", "10,9,9")
		for _, sql := range []string{"select n from d.late", "select max(n) from d.late", "select f from d.late", "select sum(f) from d.late"} {
			query(t, db.URL, sql, with).wantError(t, `table "late"`, `the text "x"`)
		}
	}
	write(t, db, upsertBy("k"), "select 9 k, '007' f").wantRows(t)
	write(t, db, table.Database.Append, "select 10.5::float8 k").wantRows(t)
	wantTable(t, db, "SELECT quote(k), quote(f) FROM w ORDER BY k", "9|'007'", "10|0.5", "10.5|NULL")
}

func TestOffsetsCountInSQLitesTimes(t *testing.T) {
	db := dbtest.New(t, dbtest.SQLite)
	db.Exec(t, "CREATE TABLE t (at datetime); INSERT INTO t VALUES ('2024-01-01 10:00:00+02:00'), ('2024-01-01T09:00:00Z'), ('2024-01-01 08:30:00')")
	want := db.Rows(t, "SELECT datetime(at) FROM t ORDER BY 1")
	for _, mode := range modes {
		query(t, db.URL, "select at from d.t order by at", rdd.Pushdown(mode)).wantRows(t, want...)
	}
}
