package table_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/internal/devcluster"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
)

const (
	people = `select * from (values
		(1, 'Ada', 'Oslo', 3, 10.50::numeric(8,2), date '1990-05-17'), (2, 'bo', 'Oslo', 1, 7.25::numeric(8,2), date '1985-12-31'),
		(3, 'Cy', 'Lima', null, 7.25::numeric(8,2), null), (4, 'Di', null, 1, null::numeric(8,2), date '2001-02-03'),
		(5, 'Ed_', 'Lima', 3, 0.07::numeric(8,2), date '1990-05-18'), (6, 'Flo', null, 9, 99.99::numeric(8,2), date '1970-01-01')
	) v(id, name, city, boss, pay, born)`
	pets = `select * from (values (1::bigint, 'cat'), (1, 'cat'), (1, 'dog'), (3, 'eel'), (7, 'fox'), (null, 'gnu')) v(id, kind)`
)

// builderCases pairs a use of the builder with SQL for PostgreSQL. Rows are
// compared in order if that sorts the people.
var builderCases = func() map[string]builderCase {
	col, lit := table.Col, table.Lit
	type T = table.Table
	byID := []table.SortKey{col("id").Asc()}
	return map[string]builderCase{
		"operators": {
			`select id+1 a, id-1 b, pay*id c, 7/id d, id%2 e, -pay f, pay/3 g, born+1 h, id*0.5::float8 i, id+1 from people`,
			func(p, _ T) T {
				id, pay := col("id"), col("pay")
				return p.Select(id.Add(1).As("a"), id.Sub(1).As("b"), pay.Mul(id).As("c"), lit(7).Div(id).As("d"), id.Mod(2).As("e"),
					pay.Neg().As("f"), pay.Div(3).As("g"), col("born").Add(1).As("h"), id.Mul(0.5).As("i"), id.Add(1))
			},
		},
		"comparisons": {
			`select id, boss=3 a, boss<>3 b, boss<3 c, boss<=3 d, boss>3 e, boss>=3 f, boss is not distinct from null g, boss is null h,
				boss is not null i, boss between 1 and 3 j, boss in (1, null) k, false l, name like '%\_' m, not boss=1 n, true o, false p from people`,
			func(p, _ T) T {
				b := col("boss")
				return p.Select(col("id"), b.Eq(3).As("a"), b.Ne(3).As("b"), b.Lt(3).As("c"), b.Le(3).As("d"), b.Gt(3).As("e"), b.Ge(3).As("f"),
					b.Is(nil).As("g"), b.IsNull().As("h"), b.IsNotNull().As("i"), b.Between(1, 3).As("j"), b.In(1, nil).As("k"), b.In().As("l"),
					col("name").Like(`%\_`).As("m"), table.Not(b.Eq(1)).As("n"), table.And().As("o"), table.Or().As("p"))
			},
		},
		"constants": {
			`select 'x' a, null::text b, 1.50 c, 5000000000 d, '\x00ff'::bytea e, timestamptz '2024-01-02 03:04:05.000006Z' f, interval '90 min' g, null::int h`,
			func(p, _ T) T {
				at := time.Date(2024, 1, 2, 4, 4, 5, 6789, time.FixedZone("", 3600))
				return p.Limit(1).Select(lit("x").As("a"), lit(nil).As("b"), lit(table.NewDecimal(150, 2)).As("c"), lit(5_000_000_000).As("d"),
					lit([]byte{0, 255}).As("e"), lit(at).As("f"), lit(90*time.Minute).As("g"), lit((*int32)(nil)).As("h"))
			},
		},
		"functions": {
			`select lower(name), extract(year from born), coalesce(city, name), pay::int, case when boss=1 then 'a' when boss=3 then 'b' end from people`,
			func(p, _ T) T {
				return p.Select(table.Call("LOWER", col("name")), table.Call("extract", "year", col("born")), table.Coalesce(col("city"), col("name")),
					col("pay").Cast(table.Int32), table.When(col("boss").Eq(1), "a").When(col("boss").Eq(3), "b").Else(nil))
			},
		},
		"filter": {
			`select * from people where (boss = 1 or boss = 3) and born < '1990-05-18'`,
			func(p, _ T) T {
				return p.Filter(table.Or(col("boss").Eq(1), col("boss").Eq(3))).Filter(table.And(col("born").Lt("1990-05-18")))
			},
		},
		"with, drop and rename": {
			`select boss id, name who, id boss, pay::real, id twin from people`,
			func(p, _ T) T {
				return p.With(col("boss").As("id"), col("id").As("boss"), col("pay").Cast(table.Float32), col("id").As("twin")).Drop("born", "city").Rename("name", "who")
			},
		},
		"sort": {
			`select name from people order by city desc, pay*2 nulls first, id`,
			func(p, _ T) T {
				return p.Sort(col("city").Desc(), col("pay").Mul(2).Asc().NullsFirst(), col("id").Asc()).Select(col("name"))
			},
		},
		"a page": {
			`select * from (select * from people order by boss desc nulls last, id limit 3 offset 1) p where id <> 5 limit 9`,
			func(p, _ T) T {
				return p.Sort(col("boss").Desc().NullsLast(), col("id").Asc()).Offset(1).Limit(3).Filter(col("id").Ne(5))
			},
		},
		"offset after limit": {
			`select * from people order by id limit 2 offset 2`,
			func(p, _ T) T { return p.Sort(byID...).Limit(4).Offset(2) },
		},
		"distinct": {`select distinct city, city c from people`, func(p, _ T) T { return p.Select(col("city"), col("city").As("c")).Distinct() }},
		"groups": {
			`select city, id%2 odd, count(*), count(boss) n, sum(pay)/count(*) + id%2 each, avg(id), min(name), max(born) from people group by 1, 2`,
			func(p, _ T) T {
				return p.GroupBy(col("city"), col("id").Mod(2).As("odd")).Agg(table.CountRows(), table.Count(col("boss")).As("n"),
					table.Sum(col("pay")).Div(table.CountRows()).Add(col("odd")).As("each"), table.Avg(col("id")), table.Min(col("name")), table.Max(col("born")))
			},
		},
		"aggregates of all rows": {
			`select count(distinct pay) n, sum(id) filter (where boss > 1 and id > 1), bool_or(boss = 9) from people`,
			func(p, _ T) T {
				return p.Agg(table.Count(col("pay")).As("n").Distinct(), table.Sum(col("id")).Filter(col("boss").Gt(1)).Filter(col("id").Gt(1)),
					table.Call("bool_or", col("boss").Eq(9)))
			},
		},
		"windows": {
			`select id, row_number() over w, rank() over (order by pay), dense_rank() over (order by pay desc), lag(name, 1) over w, lead(id, 1) over w + 1 n,
				sum(id) over (order by id rows between 1 preceding and 1 following), count(*) over (), max(id) over (order by pay)
				from people window w as (partition by city order by id)`,
			func(p, _ T) T {
				w := table.Window{PartitionBy: []table.Expr{col("city")}, OrderBy: byID}
				byPay := table.Window{OrderBy: []table.SortKey{col("pay").Asc()}}
				return p.Select(col("id"), table.RowNumber().Over(w), table.Rank().Over(byPay),
					table.DenseRank().Over(table.Window{OrderBy: []table.SortKey{col("pay").Desc()}}),
					table.Lag(col("name"), 1).Over(w), table.Lead(col("id"), 1).Over(w).Add(1).As("n"),
					table.Sum(col("id")).Over(table.Window{OrderBy: byID, Frame: table.Rows(-1, 1)}),
					table.CountRows().Over(table.Window{}), table.Max(col("id")).Over(byPay))
			},
		},
		"self-join": {
			`select a.name, b.name, c.id from people a join people b on a.boss = b.id left join people c on b.boss = c.id`,
			func(p, _ T) T {
				return p.As("a").Join(p.As("b"), col("a.boss").Eq(col("b.id"))).LeftJoin(p.As("c"), col("b.boss").Eq(col("c.id"))).
					Select(col("a.name"), col("b.name"), col("c.id"))
			},
		},
		"join with its own aggregate": {
			`select * from people join (select city, max(pay) from people group by 1) m using (city) where pay = max`,
			func(p, _ T) T {
				return p.Join(p.GroupBy(col("city")).Agg(table.Max(col("pay"))), table.Using("city")).Filter(col("pay").Eq(col("max")))
			},
		},
		"left join":  {`select * from people left join pets using (id)`, func(p, q T) T { return p.LeftJoin(q, table.Using("id")) }},
		"right join": {`select * from people right join pets using (id)`, func(p, q T) T { return p.RightJoin(q, table.Using("id")) }},
		"full join":  {`select * from people full join pets using (id)`, func(p, q T) T { return p.FullJoin(q, table.Using("id")) }},
		"semi join":  {`select * from people where id in (select id from pets)`, func(p, q T) T { return p.SemiJoin(q, table.Using("id")) }},
		"anti join": {
			`select * from people p where not exists (select from pets q where q.id = boss)`,
			func(p, q T) T { return p.AntiJoin(q.As("q"), col("q.id").Eq(col("boss"))) },
		},
		"cross join":    {`select * from pets a, pets b`, func(_, q T) T { return q.CrossJoin(q) }},
		"union":         {`select boss, 'cat' k from people union select * from pets`, builderSet(T.Union)},
		"union all":     {`select boss, 'cat' k from people union all select * from pets`, builderSet(T.UnionAll)},
		"intersect":     {`select boss, 'cat' k from people intersect select * from pets`, builderSet(T.Intersect)},
		"intersect all": {`select boss, 'cat' k from people intersect all select * from pets`, builderSet(T.IntersectAll)},
		"except":        {`select boss, 'cat' k from people except select * from pets`, builderSet(T.Except)},
		"except all":    {`select boss, 'cat' k from people except all select * from pets`, builderSet(T.ExceptAll)},
		"cache": {
			`select a.kind, b.id from pets a join pets b on a.id < b.id`,
			func(_, q T) T {
				q = q.As("a").Cache()
				return q.Join(q.As("b"), col("a.id").Lt(col("b.id"))).Select(col("a.kind"), col("b.id"))
			},
		},
	}
}()

type builderCase struct {
	sql   string
	build func(people, pets table.Table) table.Table
}

func builderSet(combine func(a, b table.Table) table.Table) func(p, q table.Table) table.Table {
	return func(p, q table.Table) table.Table {
		return combine(p.Select(table.Col("boss"), table.Lit("cat").As("k")), q)
	}
}

// builderJob returns each case's rows as CSV.
var builderJob = rdd.Define("builder", func(c *rdd.Context, names []string) (map[string]string, error) {
	// Cached, the rows are no constants for the planner to work out.
	p, q := table.SQL(c, people, nil).Cache(), table.SQL(c, pets, nil).Cache()
	results := map[string]string{}
	for _, name := range names {
		results[name] = printed(builderCases[name].build(p, q), table.CSV)
	}
	return results, nil
})

// printed returns a table's rows, followed by any error.
func printed(t table.Table, format table.Format) string {
	var text strings.Builder
	if err := t.Print(&text, format); err != nil {
		text.WriteString(err.Error())
	}
	return text.String()
}

// inJob runs a function as a local job.
func inJob(t *testing.T, fn func(c *rdd.Context)) {
	t.Helper()
	job := rdd.Define("test", func(c *rdd.Context, _ rdd.None) (rdd.None, error) {
		fn(c)
		return rdd.None{}, nil
	})
	if _, err := job.Run(t.Context(), rdd.None{}); err != nil {
		t.Fatal(err)
	}
}

func TestBuilderAnswersAsPostgreSQL(t *testing.T) {
	db := dbtest.New(t, dbtest.Postgres)
	db.Exec(t, "create table people as "+people+"; create table pets as "+pets)
	cluster, err := devcluster.InProcess(context.Background(), filepath.Join(t.TempDir(), "cluster"), 2, 1)
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	names := slices.Sorted(maps.Keys(builderCases))
	for _, platform := range []string{"local", "cluster"} {
		results, err := builderJob.Run(t.Context(), names, rdd.Cluster(cluster.File()), rdd.Platform(platform))
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range names {
			query := builderCases[name].sql
			answer, err := db.Query(query)
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			want := []string{strings.Join(answer.Columns, ",")}
			for _, line := range answer.Lines() {
				want = append(want, strings.NewReplacer("|", ",", "NULL", "").Replace(line))
			}
			got := strings.Split(strings.TrimSuffix(results[name], "\n"), "\n")
			if !strings.Contains(query, "people order by") {
				slices.Sort(got[1:])
				slices.Sort(want[1:])
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s, %s:\n got %q\nwant %q", name, platform, got, want)
			}
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	col := table.Col
	var other table.Table
	inJob(t, func(c *rdd.Context) { other = table.SQL(c, pets, nil) })
	inJob(t, func(c *rdd.Context) {
		p, q := table.SQL(c, people, nil), table.SQL(c, pets, nil)
		wrong := func(bad table.Table, phrase string) {
			t.Helper()
			_, _, line, _ := runtime.Caller(1)
			// The mistake passes through transformations, on either side of a join.
			later := q.CrossJoin(bad.Limit(1)).Cache().Distinct()
			_, counted := later.Count()
			_, described := later.Schema()
			_, collected := table.ToDataset[pet](later).Count()
			for _, err := range []error{counted, described, collected} {
				e, ok := errors.AsType[*rdd.Error](err)
				if !ok || e.Site != fmt.Sprint("table/builder_test.go:", line) || !strings.Contains(e.Message, phrase) {
					t.Errorf("the error is %v, want %q", err, phrase)
				}
			}
		}
		doubled, deep, united := col("id"), col("id"), p
		for range 100 {
			doubled = doubled.Add(doubled)
		}
		for range 2000 {
			deep = deep.Neg()
		}
		for range 9 {
			united = united.UnionAll(united)
		}
		wrong(p.Filter(col("nmae").Eq(1)), `Filter: there is no column "nmae", only "id", "name"`)
		wrong(p.Filter(col("id")), "must be boolean")
		wrong(p.Filter(col("id").Eq(col("name"))), "integer = text")
		wrong(p.Filter(col("born").Eq("soon")), `"soon"`)
		wrong(p.Filter(table.Expr{}), "zero value")
		wrong(p.Filter(col("id").In([]int{1})), "no column holds a []int")
		wrong(p.Filter(col("name").Eq("\xff")), "UTF-8")
		wrong(p.Filter(table.CountRows().Gt(1)), "belongs in Agg")
		wrong(p.Filter(table.Rank().Over(table.Window{}).Gt(1)), "belongs in Select or With")
		wrong(p.Filter(table.Using("id")), "only a join")
		wrong(p.Select(), "no column")
		wrong(p.Select(table.Rank()), "needs Over")
		wrong(p.Select(col("id").Distinct()), "only an aggregate")
		wrong(p.Select(table.CountRows().Over(table.Window{Frame: table.Rows(1, -1)})), "ends before it starts")
		wrong(p.Select(table.Call("nonesuch")), "nonesuch")
		wrong(p.Select(col("id").Cast("int); drop table x")), "syntax error")
		wrong(p.Select(doubled), "an expression may have")
		wrong(p.Select(deep), "an expression may have")
		wrong(p.With(col("id").Add(1)), "has no name")
		wrong(p.With(col("id").As("x"), col("boss").As("x")), `two expressions are named "x"`)
		wrong(p.Drop("nothing"), `"nothing"`)
		wrong(p.Rename("id", ""), "empty")
		wrong(p.Limit(-1), "-1 rows")
		wrong(p.Sort(), "no key")
		wrong(p.GroupBy(col("city")).Agg(col("pay")), "neither a key")
		wrong(p.GroupBy(col("town")).Agg(), `GroupBy: there is no column "town"`)
		wrong(p.Agg(table.Sum(table.Sum(col("id")))), "outside any other")
		wrong(p.Join(q, col("id").Eq(1)), `2 columns are named "id"`)
		wrong(p.Join(q, table.Using("name")), "on the right")
		wrong(p.As("a").RightJoin(q.As("b"), table.Using("id")).Filter(col("a.id").IsNull()), `no column "a.id", only "b.id"`)
		wrong(p.As("a").FullJoin(q.As("b"), table.Using("id")).Filter(col("a.id").IsNull()), `no column "a.id", only "id"`)
		wrong(p.Join(other, table.Using("id")), "another run")
		wrong(p.Union(q), "6 columns and the other 2")
		wrong(q.Union(q.Select(col("kind"), col("id"))), "bigint and text")
		wrong(united.UnionAll(united).CrossJoin(united).CrossJoin(united), "transformations")
		wrong(table.SQL(c, "select *\nfrom peple", table.Tables{"people": p}), `line 2, column 6: there is no table "peple", only people`)
		wrong(table.SQL(c, "select * from people.x", table.Tables{"people": p}), "only a database")
		wrong(table.SQL(c, "select $1", nil, struct{}{}), "$1: no column holds")
	})
}

func TestParametersStayValues(t *testing.T) {
	inJob(t, func(c *rdd.Context) {
		const sly = `'; select 1 --`
		query := table.SQL(c, "select $1 a, name from People where born = $2 and id < $3 and $4::int is null",
			table.Tables{"People": table.SQL(c, people, nil)}, sly, "1990-05-17", 2, nil)
		if got := printed(query, table.CSV); got != "a,name\n"+sly+",Ada\n" {
			t.Errorf("got %q", got)
		}
	})
}

func TestAlignedEscapesWhatATerminalObeys(t *testing.T) {
	inJob(t, func(c *rdd.Context) {
		got := printed(table.SQL(c, "select * from (values ($1, 1), ($2, -20), (null, null)) v(\"a\nb\", n)", nil, "\x1b[2J\r\u009b\u202e", "日本e\u0301"), table.Aligned)
		want := ` a\nb                  |    n
-----------------------+------
 \x1b[2J\r\u009b\u202e |    1
 ` + "日本e\u0301" + `                 |  -20
 NULL                  | NULL
(3 rows)
`
		if got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
		if got := printed(table.SQL(c, "select 1/id from ("+pets+") p where id is not null union all select 1/(id-7) from ("+pets+") p", nil), table.Aligned); strings.Contains(got, "rows)") || !strings.Contains(got, "division by zero") {
			t.Errorf("a failed query printed %q", got)
		}
	})
}
