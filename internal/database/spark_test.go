//go:build large

package database_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	_ "github.com/gamelan-dataflow/gamelan/table/spark"
)

// inSpark respells PostgreSQL's types, and gives TEXT a collation that ignores case.
var inSpark = strings.NewReplacer(
	"TEXT", "string COLLATE UTF8_LCASE", "text", "string", "int4", "int", "float8", "double", " precision", "", "bytea", "binary",
	"TIMESTAMPTZ", "timestamp_ltz", "timestamptz", "timestamp_ltz", "timestamp", "timestamp_ntz",
)

func TestSparkPushdownsThatOthersGotWrong(t *testing.T) {
	db := dbtest.New(t, dbtest.Spark)
	for _, group := range traps {
		t.Run(group.name, func(t *testing.T) {
			db.Exec(t, "DROP TABLE IF EXISTS t; CREATE TABLE t ("+inSpark.Replace(group.columns)+")")
			db.Insert(t, "t", group.rows)
			for _, trap := range group.queries {
				// Spark runs whole what PostgreSQL does, but for the scale of an average.
				if trap.whole = strings.ReplaceAll(trap.whole, "p", "s"); group.name == "average" {
					trap.whole = ""
				}
				for _, mode := range modes {
					trap.check(t, db, mode)
				}
			}
		})
	}
}

func TestSparkEdges(t *testing.T) {
	db := dbtest.New(t, dbtest.Spark)
	columns := []string{"id bigint"}
	for _, e := range edges {
		columns = append(columns, e.name+" "+inSpark.Replace(e.postgres))
	}
	db.Exec(t, "CREATE TABLE t ("+strings.Join(columns, ", ")+")")
	db.Insert(t, "t", edgeRows())
	compareEdges(t, edgeReference(t), db, slices.Concat(edgeQueries(), sparkQueries))
}

// sparkQueries reach what only Spark's dialect spells.
var sparkQueries = []string{
	`select floor(n) a, ceil(n) b, round(n, 1) c, trunc(n, 1) d, trunc(n) e, sign(n) f, n % 0.4 g, n::text h, n::float8 i, round(n, 3) j,
		o::text k, s::char(1) l, n::numeric(8,1) m, round(f) n, b::real o, least(n, 1) p from d.t where id <> 3 order by id`,
	`select concat(s, l, c) a, btrim(s, l) b, ltrim(l, '') c, rtrim(s, '_😀') d, lpad(s, 2, 'é😀') e, rpad(s, 5, 'xy') f, replace(s, l, 'x') g,
		reverse(s) h, md5(s) i, md5(y) j, split_part(s, '😀', 2) k, s like '%😀%' l, s like 'é_\_' m, c ilike 'A%' n, replace(s, '', 'x') o from d.t order by id`,
	`select extract(year from m) a, extract(week from a) b, extract(dow from a) c, extract(isodow from z) d, extract(doy from m) e,
		extract(minute from z) f, date_trunc('week', m) g, date_trunc('quarter', z) h, date_trunc('second', m) i, a - 400 j, a - '2000-01-01' k,
		m + interval '1 month 1 day 0.5 second' l, z - interval '1 year -3 hours' m, extract(year from a - 400) n, date_trunc('day', z) o from d.t order by id`,
	"select f * f v from d.t where id = 3", "select f * f v from d.t where id = 5", "select f / 0.5 v from d.t where id = 3",
	"select 1 / f v from d.t where id = 0", "select sqrt(f) v from d.t where id = 2", "select f::bigint v from d.t where id = 3",
	"select b::float8::bigint v from d.t where id = 2", "select s::int v from d.t where id = 2", "select a + i v from d.t where id = 3",
	"select (' ' || i)::int v, f::int w, f / 3 x, f - 1 y, sqrt(abs(f)) z from d.t where id < 3 order by id",
	"select (i + 1) - 1 v from d.t where id = 3", "select n * n * n * n * n * n > n v from d.t where id < 3 order by id",
	"select id from d.t order by id limit 9223372036854775807",
}
