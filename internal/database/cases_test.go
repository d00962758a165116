package database_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
)

const null = dbtest.Null

// trap is a query that some engine has pushed down wrongly. Its answer is
// PostgreSQL's in the C collation.
type trap struct {
	sql, want string // rows with " | " between them, or "error: " and a part of it
	whole     string // the databases that must run all of it: p, m and s
}

var traps = []struct {
	name    string
	columns string // of the table t; TEXT ignores case wherever it can
	rows    [][]string
	queries []trap
}{
	{"case", "s TEXT", [][]string{{"a"}, {"A"}}, []trap{
		{"select s from d.t where s <> 'a'", "A", "pms"},
		{"select s from d.t where s = 'a' or s in ('b', 'c')", "a", "pms"},
		{"select s, count(*) from d.t group by s order by s", "A,1 | a,1", "pms"},
		{"select distinct s from d.t order by s desc", "a | A", "pms"},
		{"select count(distinct s) from d.t", "2", "pms"},
		{"select count(*) from d.t x join d.t y on x.s = y.s", "2", "pms"},
		{"select s from d.t x where exists (select 1 from d.t y where y.s > x.s)", "A", "pms"},
		{"select count(*) from (select s from d.t union select s from d.t) u", "2", "pms"},
	}},
	{"language", "s TEXT", [][]string{{"a"}, {"B"}}, []trap{
		{"select min(s) from d.t", "B", "pms"},
		{"select s from d.t order by s limit 1", "B", "pms"},
		{"select s from d.t where s < 'a'", "B", "pms"},
	}},
	{"language by default", "s varchar(5)", [][]string{{"a"}, {"B"}, {"é"}}, []trap{
		{"select min(s), max(s) from d.t", "B,é", "pms"},
		{"select s from d.t order by s limit 1", "B", "pms"},
		{"select upper(s) from d.t where s > 'z'", "é", "ps"},
	}},
	{"padding", "s varchar(5)", [][]string{{"a"}, {"a "}}, []trap{
		{"select length(s) from d.t where s = 'a'", "1", "pms"},
		{"select count(distinct s) from d.t", "2", "pms"},
	}},
	{"null order", "x bigint", [][]string{{null}, {"1"}, {"2"}}, []trap{
		{"select x from d.t order by x limit 2", "1 | 2", "pms"},
		{"select coalesce(x, 0) from (select x from d.t order by x desc limit 1) s", "0", "pms"},
		{"select x from d.t order by x nulls first offset 2", "2", "pms"},
	}},
	{"not distinct", "s TEXT", [][]string{{null}}, []trap{
		{"select count(*) from d.t where not (s is not distinct from 'abc')", "1", "pms"},
	}},
	{"division", "x bigint, y bigint, z bigint", [][]string{{"7", "2", "0"}}, []trap{
		{"select x / 2, -x / 2, -x % 2 from d.t", "3,-3,-1", "pms"},
		{"select x / y from d.t", "3", "ps"},
		{"select 1 / z from d.t", "error: division by zero", ""},
		{"select count(*) from d.t where x % z = 1", "error: division by zero", ""},
		{"select z <> 0 and x / z > 1, null::boolean or z = 0 or x % z = 0 from d.t", "f,t", "ps"},
		{"select x from d.t where (z <> 0 and x / z > 1) is not true", "7", "ps"},
		{"select x from d.t group by x having max(z) <> 0 and 6 / max(z) > 1", "", "ps"},
		{"select x / 0 from d.t", "error: division by zero", ""},
	}},
	{"rounding", "n decimal(3,1), f double precision", [][]string{{"1.6", "1.6"}, {"2.5", "2.5"}}, []trap{
		{"select cast(n as bigint) from d.t order by 1", "2 | 3", "pm"},
		{"select cast(f as bigint) from d.t order by 1", "2 | 2", "p"},
	}},
	{"overflow", "x bigint, y int4", [][]string{{"9223372036854775807", "2147483647"}, {"9223372036854775807", "1"}}, []trap{
		{"select x + 1 from d.t", "error: out of range", ""},
		{"select count(*) from d.t where x + 1 > 0", "error: out of range", ""},
		{"select y + 1 from d.t", "error: out of range", ""},
		{"select -(-x - 1) from d.t", "error: out of range", ""},
		{"select min(-x - 1), min(-y - 1) from d.t", "-9223372036854775808,-2147483648", "pms"},
		{"select sum(x) from d.t", "18446744073709551614", "pms"},
	}},
	{"totals", "k bigint, x bigint, n decimal(38,0)", [][]string{{"1", "9", "9"}, {"2", "10", "10"}, {"3", "-20", "-20"}, {"4", "9223372036854775807", "1"}, {"4", "1", "1"}, {"5", null, "1"}}, []trap{
		{"select k from d.t group by k order by sum(x) desc limit 4", "5 | 4 | 2 | 1", "pms"},
		{"select k from d.t group by k having sum(x) > 9.5 or -20 = sum(x) order by k", "2 | 3 | 4", "pms"},
		{"select k from d.t where n > 5 order by n desc", "2 | 1", "pm"},
	}},
	{"average", "x bigint", [][]string{{"-1"}, {"-2"}}, []trap{
		{"select avg(x) from d.t", "-1.5000000000000000", "p"},
		{"select coalesce(avg(x), 0) from d.t where x > 0", "0", "p"},
	}},
	{"decimal", "n decimal(15,2)", [][]string{{"0.07"}, {"0.08"}}, []trap{
		{"select n from d.t where n <= 0.06 + 0.01", "0.07", "pm"},
		{"select n from d.t where not (n < 0.08) order by n limit 1", "0.08", "pm"},
		{"select count(*) from d.t where n > 0.07", "1", "pm"},
	}},
	{"prefix", "s TEXT", [][]string{{"a_b"}, {"axb"}, {`abc\x`}, {"a%!*?["}}, []trap{
		{"select s from d.t where starts_with(s, 'a_')", "a_b", "pms"},
		{`select s from d.t where s like 'a\_%'`, "a_b", "pms"},
		{`select s from d.t where starts_with(s, 'abc\')`, `abc\x`, "pms"},
		{`select s from d.t where s like 'abc\\%'`, `abc\x`, "pms"},
		{`select s from d.t where s like '_\%!*?['`, "a%!*?[", "pms"},
	}},
	{"like", "s TEXT", [][]string{{"abc"}}, []trap{
		{"select s from d.t where s like 'A%'", "", "pms"},
		{"select s from d.t where s ilike 'A%'", "abc", "ps"},
	}},
	{"zone", "ts TIMESTAMPTZ", [][]string{{"2023-12-31 20:00:00"}}, []trap{
		{"select ts from d.t where ts >= '2024-01-01'", "", "pms"},
		{"select ts from d.t where ts >= '2023-12-31 20:00' and ts < '2023-12-31 12:01-08'", "2023-12-31 20:00:00+00", "pms"},
		{"select ts::date, extract(hour from ts) from d.t", "2023-12-31,20", "p"},
	}},
	{"brackets", "a bigint, b bigint", [][]string{{"1", "0"}, {"2", "1"}, {"2", "0"}}, []trap{
		{"select * from (select * from d.t where a = 1 or a > 1) s where b = 1", "2,1", "pms"},
	}},
	{"unpushable", "p bigint, s TEXT, q bigint", [][]string{{"1", "x", "0"}, {"0", "x", "0"}}, []trap{
		{"select p from d.t where (p = 1 and md5(s) = '') or q = 1", "", "p"},
		{"select count(*) from d.t where not ((p = 1 and md5(s) = '') or q = 1)", "2", "p"},
		{"select p from d.t where md5(s) <> '' and q = 0 order by p limit 1", "0", "p"},
	}},
	{"placement", "k bigint, v bigint", [][]string{{"1", "1"}, {"1", "5"}, {"2", "3"}}, []trap{
		{"select k, n from (select k, count(*) n, max(v) v from d.t group by k) s where v > 3", "1,2", "pms"},
		{"select v from (select v from d.t order by v limit 2) s where v > 1", "3", "pms"},
		{"select x.v, y.v from d.t x left join (select * from d.t where v = 3) y on x.k = y.k order by 1", "1, | 3,3 | 5,", "pms"},
		{"select x.v, y.v from d.t x left join d.t y on x.k = y.k and y.v = 3 order by 1", "1, | 3,3 | 5,", "pms"},
		{"select x.v from d.t x left join d.t y on x.k = y.k + 1 where y.v is null order by 1", "1 | 5", "pms"},
		{"select x.v, y.c from d.t x left join (select v, 7 c from d.t) y on x.v = y.v + 2 order by 1", "1, | 3,7 | 5,7", "pms"},
	}},
	{"lists", "x bigint", [][]string{{null}, {"1"}, {"2"}}, []trap{
		{"select x from d.t where x not in (1, null)", "", ""},
		{"select x from d.t where x not in (select x from d.t where x is distinct from 2)", "", "pms"},
		{"select x from d.t where x not in (select x from d.t where x = 1)", "2", "pms"},
		{"select count(*) from d.t where x not in (select x from d.t where x = 9)", "3", "pms"},
		{"select x from d.t a where not exists (select 1 from d.t b where b.x = a.x + 1) order by x nulls first limit 5 offset 1", "2", "pms"},
	}},
}

// declare gives TEXT and TIMESTAMPTZ each database's most awkward spelling.
func declare(db *dbtest.DB, columns string) string {
	return strings.NewReplacer(
		"TEXT", by(db, "text COLLATE blind", "varchar(20)", "text COLLATE NOCASE"),
		"TIMESTAMPTZ", by(db, "timestamptz", "timestamp(6) NULL", "timestamptz"),
	).Replace(columns)
}

func TestPushdownsThatOthersGotWrong(t *testing.T) {
	t.Setenv("PGTZ", "America/Los_Angeles")
	defer func(local *time.Location) { time.Local = local }(time.Local)
	time.Local = time.FixedZone("PST", -8*3600)
	eachDatabase(t, func(t *testing.T, db *dbtest.DB) {
		if db.Kind == dbtest.Postgres {
			db.Exec(t, "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
		}
		for _, group := range traps {
			t.Run(group.name, func(t *testing.T) {
				db.Exec(t, "DROP TABLE IF EXISTS t; CREATE TABLE t ("+declare(db, group.columns)+")")
				db.Insert(t, "t", group.rows)
				for _, trap := range group.queries {
					for _, mode := range modes {
						trap.check(t, db, mode)
					}
				}
			})
		}
	})
}

func (trap trap) check(t *testing.T, db *dbtest.DB, mode string) {
	t.Helper()
	o := query(t, db.URL, trap.sql, rdd.Pushdown(mode))
	if message, fails := strings.CutPrefix(trap.want, "error: "); fails {
		o.wantError(t, message)
	} else if got := strings.Join(o.rows, " | "); o.err != nil || got != trap.want {
		t.Errorf("%s, pushdown %s:\ngot %q, error %v\nwant %q\n%s", trap.sql, mode, got, o.err, trap.want, o.explain)
	}
	if mode == "always" && strings.Contains(trap.whole, string(db.Kind[:1])) && (len(o.report.SQL) != 1 || len(o.report.Statements[0].Stayed) > 0) {
		t.Errorf("%s is not one statement:\n%s", trap.sql, o.explain)
	}
}

func TestEmptyList(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db *dbtest.DB) {
		db.Exec(t, "CREATE TABLE t (x bigint); INSERT INTO t VALUES (NULL), (1)")
		for _, mode := range modes {
			do(t, db, func(_ *rdd.Context, d table.Database) error {
				in, _ := d.Table("t").Filter(table.Col("x").In()).Count()
				out, err := d.Table("t").Filter(table.Not(table.Col("x").In())).Count()
				if in != 0 || out != 2 {
					t.Errorf("%d rows are in the empty list, and %d are not", in, out)
				}
				return err
			}, rdd.Pushdown(mode)).wantRows(t)
		}
	})
}

func TestNamesAndValuesStayWhatTheyAre(t *testing.T) {
	const odd = "a\"b'c`d;e--f%s?$1\\"
	eachDatabase(t, func(t *testing.T, db *dbtest.DB) {
		inSQL := `"` + strings.ReplaceAll(odd, `"`, `""`) + `"`
		name := by(db, inSQL, "`"+strings.ReplaceAll(odd, "`", "``")+"`", inSQL)
		db.Exec(t, fmt.Sprintf("CREATE TABLE %s (%[1]s varchar(99), day date)", name))
		db.Insert(t, name, [][]string{{odd, "2024-01-02"}, {"'); DROP TABLE x; --", "2024-01-03"}})
		for _, mode := range modes {
			sql := fmt.Sprintf("select day, length(%s) from d.%[1]s where %[1]s = '%s' or %[1]s = ''' OR ''1''=''1'", inSQL, strings.ReplaceAll(odd, "'", "''"))
			query(t, db.URL, sql, rdd.Pushdown(mode)).wantRows(t, fmt.Sprint("2024-01-02,", len(odd)))
		}
		do(t, db, func(_ *rdd.Context, d table.Database) error {
			if err := d.Create(odd+"2", d.Table(odd)); err != nil {
				return err
			}
			return d.Upsert(odd+"2", d.Table(odd), odd)
		}).wantRows(t)
		copied := name[:len(name)-1] + "2" + name[len(name)-1:]
		wantTable(t, db, "SELECT "+name+" FROM "+copied+" ORDER BY day", odd, "'); DROP TABLE x; --")
	})
}

func TestValuesOfTheWrongTypeInSQLite(t *testing.T) {
	db := dbtest.New(t, dbtest.SQLite)
	db.Exec(t, `CREATE TABLE odd (id INTEGER PRIMARY KEY, n INTEGER, half INTEGER, small INT2, f REAL, s TEXT, c CHAR(2), day DATE, ok BOOLEAN, price DECIMAL(5,2));
		INSERT INTO odd VALUES (1, 1, 1, 1, 1, 'a', 'a', '2024-01-01', 1, 1), (2, 'many', 1.5, 40000, 'x', x'00', 'abc', 1700000000, 2, 'free')`)
	for column, value := range map[string]string{
		"n": "5", "half": "5", "small": "5", "f": "5", "s": "'x'", "c": "'x'", "day": "'2020-01-01'", "ok": "false", "price": "5",
	} {
		for _, mode := range modes {
			for _, sql := range []string{"select " + column + " from d.odd", "select count(*) from d.odd where " + column + " > " + value} {
				query(t, db.URL, sql, rdd.Pushdown(mode)).wantError(t, `table "odd", column "`+column+`"`)
			}
		}
	}
	query(t, db.URL, "select max(id) from d.odd").wantRows(t, "2")
}

func TestLongTextsAreToldApart(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db *dbtest.DB) {
		db.Exec(t, "CREATE TABLE t (n bigint, s text, l "+by(db, "text", "longtext", "text")+")")
		short, long := strings.Repeat("x", 5000), strings.Repeat("x", 70_000)
		db.Insert(t, "t", [][]string{{"1", short + "b", long + "b"}, {"2", short + "a", long + "a"}, {"3", short + "b", long + "b"}, {"4", short + "c", long + "c"}})
		for _, column := range []string{"s", "l"} {
			query(t, db.URL, "select n from d.t order by "+column+", n", rdd.Pushdown("always")).wantRows(t, "2", "1", "3", "4")
			query(t, db.URL, "select count(distinct n) from d.t group by "+column+" order by 1", rdd.Pushdown("always")).wantRows(t, "1", "1", "2")
			query(t, db.URL, "select count(distinct "+column+") from d.t", rdd.Pushdown("always")).wantRows(t, "3")
		}
	})
}

func TestATermWaitsForItsGuard(t *testing.T) {
	db := dbtest.New(t, dbtest.SQLite)
	db.Exec(t, "CREATE TABLE t (p bigint); INSERT INTO t VALUES (0), (1)")
	query(t, db.URL, "select p from d.t where md5(p::text) like 'c4%' and 1 / p = 1", rdd.Pushdown("always")).wantRows(t, "1")
}
