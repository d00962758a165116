package database_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/internal/tpch"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
)

// edges are values of each type that all three databases can store.
var edges = []struct {
	name, postgres, mysql, sqlite string
	values                        []string
}{
	{"h", "smallint", "smallint", "int2", []string{"0", "1", "-1", "32767", "-32768", "7"}},
	{"i", "integer", "int", "int4", []string{"0", "2", "-1", "2147483647", "-2147483648", "-7"}},
	{"b", "bigint", "bigint", "bigint", []string{"0", "-1", "9223372036854775807", "-9223372036854775808", "3", "3"}},
	{"n", "numeric(9,2)", "decimal(9,2)", "decimal(9,2)", []string{"0", "0.07", "-2.5", "9999999.99", "2.5", "-0.49"}},
	{"r", "real", "float", "float4", []string{"0", "0.1", "-1.5", "3e38", "16777216", "0.1"}},
	{"f", "float8", "double", "real", []string{"0", "0.1", "-2.5", "1e308", "1e308", "1e-300"}},
	{"s", "varchar(9)", "varchar(9)", "text", []string{"", " ", "a", "A ", "é😀_", "a\tb"}},
	{"l", "text", "varchar(9) character set latin1", "text collate rtrim", []string{"a ", "A", "a", "É", "é", "%"}},
	{"c", "char(3)", "char(3)", "char(3)", []string{"", "a", "A ", " a", "a\t", "é_b"}},
	{"y", "bytea", "varbinary(9)", "blob", []string{"", "a", "A", "a ", "é", "ab"}},
	{"o", "boolean", "boolean", "boolean", []string{"0", "1", "1", "0", "1", "1"}},
	{"a", "date", "date", "date", []string{"0001-01-01", "9999-12-31", "1969-12-31", "2024-02-29", "2024-02-29", "1970-01-01"}},
	{"m", "timestamp", "datetime(6)", "timestamp", []string{"0001-01-01 00:00:00", "9999-12-31 23:59:59.999999", "1969-12-31 23:59:59.5", "2024-02-29 00:00:00", "2024-02-29 12:00:00", "1970-01-01 00:00:00"}},
	{"z", "timestamptz", "timestamp(6) null", "timestamptz", []string{"1970-01-01 00:00:01", "2038-01-01 00:00:00", "2024-03-10 10:30:00", "2024-02-29 00:00:00", "2024-11-03 08:30:00.25", "2024-11-03 09:30:00.25"}},
}

func edgeRows() [][]string {
	rows := make([][]string, 7)
	for i := range rows {
		rows[i] = []string{fmt.Sprint(i)}
	}
	for _, e := range edges {
		for i, value := range append(slices.Clone(e.values), null) {
			rows[i] = append(rows[i], value)
		}
	}
	return rows
}

func loadEdges(t *testing.T, db *dbtest.DB) {
	columns := []string{"id bigint"}
	for _, e := range edges {
		columns = append(columns, e.name+" "+by(db, e.postgres, e.mysql, e.sqlite))
	}
	db.Exec(t, "CREATE TABLE t ("+strings.Join(columns, ", ")+")")
	db.Insert(t, "t", edgeRows())
}

func edgeQueries() (queries []string) {
	for _, e := range edges {
		x := e.name
		if x == "l" {
			continue
		}
		queries = append(queries,
			fmt.Sprintf(`select p.id, q.id other, p.%s, p.%[1]s = q.%[1]s eq, p.%[1]s < q.%[1]s lt, p.%[1]s is distinct from q.%[1]s ne,
				coalesce(p.%[1]s, q.%[1]s) co, nullif(p.%[1]s, q.%[1]s) ni, case when p.id < q.id then p.%[1]s else q.%[1]s end ca
				from d.t p, d.t q order by p.%[1]s desc nulls last, q.%[1]s, 1, 2`, x),
			fmt.Sprintf("select %s, count(*) k, count(distinct %[1]s) u from d.t where %[1]s in (select %[1]s from d.t where id > 0) group by 1 order by 1", x),
		)
		if x != "y" && x != "o" {
			queries = append(queries, fmt.Sprintf("select min(%s) lo, max(%[1]s) filter (where id <> 1) hi, count(distinct %[1]s) k from d.t", x))
		}
	}
	// Each expression meets each row alone, so that one row's error hides no other's answer.
	for _, e := range []string{
		"h + h", "i - h", "i * 2", "0 - b", "b + i", "b * -1", "-h", "-b", "abs(i)", "abs(b)", "b / -1", "i / h", "b % -1", "i % -2", "b::int", "f + f",
	} {
		for _, id := range []int{2, 3, 4} {
			queries = append(queries, fmt.Sprintf("select %s v from d.t where id = %d", e, id))
		}
	}
	for _, list := range []string{
		"n + 1.005; n * n; -n; abs(n); n - i; n::int; n * 0; n > 0.069; b / 2; b % 3; i / -3; i::text; b::float8; r::float8; i::boolean; o::int",
		"length(s); octet_length(s); s || l; substring(s, 2); substring(s, 1, 2); left(s, 1); right(s, 1); strpos(s, ''); strpos(s, '_'); upper(s); lower(l); trim(s)",
		"s like '_'; s like '__\\_'; c like 'a__'; c like 'a'; l like 'é'; s ilike 'a%'; l ilike 'é'; starts_with(s, l); c = 'a'; c::text = s; c = s; length(c); length(y)",
		"l = 'é'; l = '😀'; l = 'a'; l in ('A', 'x'); l = s; s = 'A'; s in ('', null); y = 'a'; y < '\\xc3ff'; y || '\\x00ff'; y || y; o and id > 2; not o or null",
		"a::timestamp; m::date; z::date; z::timestamp; a < m; a = z; z < '1900-01-01'; z < '2100-01-01'; a > '0001-01-01 BC'; extract(year from a); extract(day from z); a + 1",
		"f < 'NaN'; f = 0.1; r = 0.1::real; r > f; f < 'Infinity'; f * 0.5; n / 3; greatest(i, h)",
	} {
		var named []string
		for i, e := range strings.Split(list, "; ") {
			named = append(named, fmt.Sprint(e, " e", i))
		}
		queries = append(queries, "select "+strings.Join(named, ", ")+" from d.t order by id")
	}
	return append(queries,
		"select sum(h) h, sum(i) i, sum(b) b, sum(distinct b) u, sum(n) n, avg(h) ah, avg(distinct b) ab, avg(n) an, bool_and(o) ba, bool_or(o) bo from d.t",
		"select sum(f) v from d.t",
		"select id, '-0'::float8 v from d.t order by id",
		"select sum(f) v, avg(f) w from d.t where id < 3",
		"select o, round(avg(i), 1) v from d.t group by o order by o desc limit 2",
		"select id % 2 + 1 k, 'x' c, sum(id) v from d.t group by 1, 2 having count(*) > 1 order by 1",
		"select 1 v from (select count(*) from d.t) s",
		"select p.id, q.id other from d.t p full join d.t q on p.s = q.l order by 1, 2",
		"select p.id, q.k from d.t p full join (select b, count(*) k from d.t where id > 1 group by b) q on p.id = q.b and q.k > 1 order by 1, 2",
		"select p.id, q.id other from d.t p join d.t q on p.s = q.s and md5(p.l) < md5(q.s) order by 1, 2",
		"select id, s in (select l from d.t) m, exists (select 1 from d.t q where q.l = p.s) e, h > all (select id from d.t) g from d.t p order by id",
		"select id from d.t p where h >= all (select i from d.t q where q.id < p.id) order by id",
		"select id, (select count(*) from d.t q where q.s = p.l) k from d.t p order by id",
		"select s from d.t intersect select l from d.t order by 1",
		"select s from d.t except select l from d.t order by 1",
		"select b from d.t except all select 3 from d.t where id = 0 order by 1",
		"(select id from d.t order by s, id limit 2) union all (select b from d.t where b = 3) order by 1",
		"select id from (select id, s from d.t order by s desc, id limit 5 offset 1) q where id <> 2 order by s desc limit 2 offset 1",
	)
}

func TestEdgesGivePostgreSQLsAnswers(t *testing.T) {
	reference := edgeReference(t)
	eachDatabase(t, func(t *testing.T, db *dbtest.DB) {
		loadEdges(t, db)
		compareEdges(t, reference, db, edgeQueries())
	})
}

func edgeReference(t *testing.T) *dbtest.DB {
	reference := dbtest.New(t, dbtest.Postgres)
	loadEdges(t, reference)
	reference.Exec(t, "CREATE SCHEMA d; ALTER TABLE t SET SCHEMA d")
	return reference
}

func compareEdges(t *testing.T, reference, db *dbtest.DB, queries []string) {
	do(t, db, func(c *rdd.Context, d table.Database) error {
		for _, sql := range queries {
			want, refusal := reference.Query("SELECT to_json(answer) FROM (" + sql + ") answer")
			rows := table.SQL(c, sql, table.Tables{"d": d})
			got, err := printed(rows, table.JSONLines)
			if refusal != nil && strings.Contains(refusal.Error(), "SQLSTATE 42") {
				t.Errorf("%s: %v", sql, refusal)
			} else if (err == nil) != (refusal == nil) || err == nil && !slices.Equal(got, want.Lines()) {
				plan, _ := rows.Explain()
				t.Errorf("%s\ngot error %v, want %v\n%s%s", sql, err, refusal, firstDifference(got, want.Lines()), plan)
			}
		}
		return nil
	}, rdd.Pushdown("always")).wantRows(t)
}

func firstDifference(got, want []string) string {
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Sprintf("got  %s\nwant %s\n", got[i], want[i])
		}
	}
	return fmt.Sprintf("got %d rows, want %d\n", len(got), len(want))
}

// TestTPCHShapes needs no rows: the answers are checked with the command.
func TestTPCHShapes(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db *dbtest.DB) {
		for _, table := range tpch.Tables {
			db.Exec(t, table.Create())
		}
		for _, n := range []int{1, 3, 6} {
			job := rdd.Define("tpch", func(c *rdd.Context, _ rdd.None) ([]string, error) {
				d, tables := table.Open(c, db.URL), table.Tables{}
				for _, name := range []string{"customer", "orders", "lineitem"} {
					tables[name] = d.Table(name)
				}
				return printed(table.SQL(c, tpch.SQL(n), tables), table.CSV)
			})
			o := run(t, job, rdd.None{})
			if o.err != nil || len(o.report.SQL) != 1 {
				t.Fatalf("query %d is not one statement: %v\n%s", n, o.err, o.explain)
			}
			clauses := map[int][]string{1: {"WHERE", "GROUP BY", "ORDER BY"}, 3: {"JOIN", "GROUP BY", "ORDER BY", "LIMIT"}, 6: {"WHERE", "SUM("}}[n]
			if db.Kind == dbtest.SQLite {
				clauses = clauses[:1] // Its sums of decimals are not exact.
			}
			for _, clause := range clauses {
				if !strings.Contains(strings.ToUpper(o.report.SQL[0]), clause) {
					t.Errorf("query %d has no %s:\n%s", n, clause, o.explain)
				}
			}
		}
	})
}

func TestReportAndExplanation(t *testing.T) {
	db := dbtest.New(t, dbtest.SQLite)
	db.Exec(t, "CREATE TABLE t (k text, v int); INSERT INTO t VALUES ('a', 1), ('a', 2), ('b', 3), ('c', 4)")
	const sql = "select k, sum(v) from d.t where k <> 'c' group by k order by md5(k)"
	o := query(t, db.URL, sql)
	o.wantRows(t, "a,3", "b,3")
	if r := o.report; r.RowsFromSQL != 2 || len(r.SQL) != 1 || fmt.Sprint(r.Platforms) != "[local sql]" || r.Operators[0].Platform != "sql" {
		t.Errorf("the report is wrong:\n%s", o.text)
	}
	for _, want := range []string{"which gave 2 rows:\n  " + o.report.SQL[0], `parameters: "c"`, `sqlite has no exact "md5" on text`, "stayed behind: sort"} {
		if !strings.Contains(o.explain, want) {
			t.Errorf("the explanation lacks %q:\n%s", want, o.explain)
		}
	}

	t.Setenv("GAMELAN_PUSHDOWN", "never")
	if o = query(t, db.URL, sql); o.report.RowsFromSQL != 4 || !strings.Contains(o.explain, "pushdown is set to never") {
		t.Errorf("something was pushed:\n%s", o.explain)
	}
	if _, err := queryJob.Run(t.Context(), queryArgs{}, rdd.Pushdown("sometimes")); err == nil || !strings.Contains(err.Error(), "auto, always or never") {
		t.Errorf("got %v", err)
	}
}

func TestAutoKeepsAJoinThatMultiplies(t *testing.T) {
	db := dbtest.New(t, dbtest.Postgres)
	db.Exec(t, "CREATE TABLE t AS SELECT n, n % 2 AS k FROM generate_series(1, 600) n; ANALYZE t")
	const join = " from d.t x join d.t y on x.k = y.k"
	for _, c := range []struct {
		mode, sql string
		rows      int64
	}{
		{"auto", "select x.n, y.n" + join, 1200},
		{"auto", "select count(*)" + join, 1},
		{"always", "select x.n, y.n" + join, 180_000},
	} {
		if o := query(t, db.URL, c.sql, rdd.Pushdown(c.mode)); o.err != nil || o.report.RowsFromSQL != c.rows {
			t.Errorf("%s under %s should bring back %d rows: %v\n%s", c.sql, c.mode, c.rows, o.err, o.explain)
		}
	}
}

func TestStatementsStayWithinLimits(t *testing.T) {
	var list, terms []string
	for i := range 33_000 {
		if list = append(list, fmt.Sprint(2*i)); i < 1500 {
			terms = append(terms, fmt.Sprintf("x = %d and y = %[1]d", 2*i))
		}
	}
	eachDatabase(t, func(t *testing.T, db *dbtest.DB) {
		db.Exec(t, "CREATE TABLE t (x bigint, y bigint); INSERT INTO t VALUES (1, 1), (2, 2)")
		for _, cond := range []string{"x in (" + strings.Join(list, ",") + ")", strings.Join(terms, " or "), "x" + strings.Repeat(" + y", 95) + " > 96", "x" + strings.Repeat(" + y", 400) + " > 401"} {
			query(t, db.URL, "select x from d.t where "+cond, rdd.Pushdown("always")).wantRows(t, "2")
		}
		query(t, db.URL, "select count(*) from (select x from d.t"+strings.Repeat(" union all select y from d.t", 69)+") u").wantRows(t, "140")
	})
}

func TestTypes(t *testing.T) {
	const id = "0a0b0c0d-0000-4000-8000-00000000000f"
	eachDatabase(t, func(t *testing.T, db *dbtest.DB) {
		db.Exec(t, by(db,
			"CREATE TYPE mood AS ENUM ('sad', 'happy'); CREATE DOMAIN cents AS numeric(20,0); CREATE TABLE t (id uuid, doc json, mood mood, big cents, place point)",
			"CREATE TABLE t (id uuid, doc json, mood enum('sad', 'happy'), big bigint unsigned, place point)",
			"CREATE TABLE t (id uuid, doc json, mood enum, big decimal text(20,0), place point)")+"; CREATE VIEW v AS SELECT mood FROM t")
		db.Insert(t, "t", [][]string{{id, "[1]", "sad", "18446744073709551615", null}, {null, "2", "happy", "0", null}})
		for _, mode := range modes {
			with := rdd.Pushdown(mode)
			query(t, db.URL, "select id, doc, mood, big - 1 from d.t order by mood", with).wantRows(t, ",2,happy,-1", id+",[1],sad,18446744073709551614")
			query(t, db.URL, "select mood from d.t where id = '"+id+"' and id <> upper(id) and id <> 'x'", with).wantRows(t, "sad")
			query(t, db.URL, "select count(*), min(mood) from (select * from d.v) s", with).wantRows(t, "2,happy")
			query(t, db.URL, "select count(*) from (select * from d.t) s", with).wantRows(t, "2")
			for _, sql := range []string{"select * from d.t", "select id from d.t where place is null"} {
				query(t, db.URL, sql, with).wantError(t, `table "t", column "place"`, "no mapping")
			}
		}
	})
}

func TestValuesThatTheEngineLacks(t *testing.T) {
	db := dbtest.New(t, dbtest.Postgres)
	db.Exec(t, "CREATE TABLE t AS SELECT 'NaN'::numeric nan, 'infinity'::date never, 1e40::numeric huge, 1.0000000000000000000000000000000000000001 fine, 1.5::numeric(60,50) wide")
	for _, column := range []string{"nan", "never", "huge", "fine"} {
		query(t, db.URL, "select "+column+" from d.t").wantError(t, `table "t", column "`+column+`"`)
	}
	query(t, db.URL, "select wide from d.t").wantRows(t, "1.5"+strings.Repeat("0", 36))

	db = dbtest.New(t, dbtest.MySQL)
	db.Exec(t, "SET sql_mode = ''; CREATE TABLE t (day date); INSERT INTO t VALUES ('0000-00-00')")
	query(t, db.URL, "select * from d.t").wantError(t, `table "t", column "day"`, "0000-00-00")
}
