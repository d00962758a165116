package e2e

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/internal/tpch"
)

// tpchIndexes serve the queries' joins and correlated subqueries.
const tpchIndexes = `create index by_part on lineitem (l_partkey, l_suppkey); create index by_supplier on lineitem (l_suppkey);
	create index by_customer on orders (o_custkey); create index supplies on partsupp (ps_suppkey);
	create index customers_of on customer (c_nationkey); create index suppliers_of on supplier (s_nationkey)`

func loadTPCH(t *testing.T, kind dbtest.Kind) *dbtest.DB {
	db := dbtest.New(t, kind)
	var names []string
	for _, table := range tpch.Tables {
		db.Exec(t, table.Create())
		db.Insert(t, table.Name, table.Rows(t))
		names = append(names, table.Name)
	}
	db.Exec(t, tpchIndexes)
	if kind == dbtest.MySQL {
		db.Rows(t, "analyze table "+strings.Join(names, ", "))
	} else {
		db.Exec(t, "analyze")
	}
	return db
}

// tpchLayout says in which database each table is, by the name that --db gives
// it. One that is in none is read from a file.
type tpchLayout map[string]string

func allIn(database string) tpchLayout {
	layout := tpchLayout{}
	for _, table := range tpch.Tables {
		layout[table.Name] = database
	}
	return layout
}

// query has a WITH clause give the tables in databases their plain names.
func (l tpchLayout) query(text string) string {
	var views []string
	for _, table := range tpch.Tables {
		if l[table.Name] != "" && strings.Contains(text, table.Name) {
			views = append(views, fmt.Sprintf("%s as (select * from %s.%[1]s)", table.Name, l[table.Name]))
		}
	}
	if views == nil {
		return text
	}
	if comment, rest, ok := strings.Cut(text, "\nwith "); ok {
		text = comment + "\n, " + rest
	}
	return "with " + strings.Join(views, ", ") + "\n" + text
}

// sent is what a report says of databases.
type sent struct {
	Platforms  []string          `json:"platforms"`
	Statements []json.RawMessage `json:"sql"`
	Rows       int               `json:"rows_from_sql"`
}

// answers checks that a query prints PostgreSQL's answer, digit for digit and in order.
func (u *user) answers(want dbtest.Result, query string, flags ...string) (s sent) {
	u.t.Helper()
	printed := u.sql(append([]string{"--format", "csv", query}, flags...)...).succeeds().stdout.String()
	records := csv.NewReader(strings.NewReader(strings.ReplaceAll(printed, "\n\n", "\n\"\"\n"))) // a lone NULL is an empty line
	rows, err := records.ReadAll()
	check(u.t, err)
	got, wanted := []string{}, []string{strings.Join(want.Columns, "|")}
	for _, row := range rows {
		got = append(got, strings.Join(row, "|"))
	}
	for _, line := range want.Lines() {
		wanted = append(wanted, strings.ReplaceAll(line, "NULL", ""))
	}
	sameLines(u.t, got, wanted)
	report, err := os.ReadFile(u.path("report.json"))
	check(u.t, err)
	check(u.t, json.Unmarshal(report, &s))
	return s
}

func TestTPCH(t *testing.T) {
	t.Parallel()
	tpch.Dir(t)
	reference := loadTPCH(t, dbtest.Postgres)
	queries, answers := slices.Concat(tpch.Queries(), tpch.Variants()), map[string]dbtest.Result{}
	for _, q := range queries {
		var err error
		answers[q.Name], err = reference.Query(q.SQL)
		check(t, err)
	}

	owner, csvFiles, parquetFiles := newUser(t, nil), map[string][]string{}, map[string][]string{}
	for _, table := range tpch.Tables {
		text, parquet := owner.path(table.Name+".csv"), owner.path(table.Name+".parquet")
		check(t, os.WriteFile(text, table.CSV(t), 0o666))
		schema := []string{"--schema", table.Name + "=" + table.Schema()}
		csvFiles[table.Name] = append([]string{"--table", table.Name + "=" + text}, schema...)
		owner.sql(append([]string{"--out", parquet, "select * from " + table.Name}, csvFiles[table.Name]...)...).succeeds()
		parquetFiles[table.Name] = append([]string{"--table", table.Name + "=" + parquet}, schema...)
	}

	// all runs every query, and has the caller judge what went to databases.
	all := func(t *testing.T, c *cluster, layout tpchLayout, files map[string][]string, flags []string, judge func(t *testing.T, query string, s sent)) {
		for _, q := range queries {
			t.Run(q.Name, func(t *testing.T) {
				flags := slices.Clone(flags)
				for _, table := range tpch.Tables {
					if layout[table.Name] == "" && strings.Contains(q.SQL, table.Name) {
						flags = append(flags, files[table.Name]...)
					}
				}
				judge(t, q.Name, newUser(t, c).answers(answers[q.Name], layout.query(q.SQL), flags...))
			})
		}
	}
	ranOn := func(platform string) func(*testing.T, string, sent) {
		return func(t *testing.T, _ string, s sent) {
			if !slices.Contains(s.Platforms, platform) {
				t.Errorf("the query ran on %v, and not on %s", s.Platforms, platform)
			}
		}
	}
	t.Run("csv", func(t *testing.T) { all(t, nil, nil, csvFiles, nil, ranOn("local")) })
	t.Run("parquet", func(t *testing.T) { all(t, nil, nil, parquetFiles, nil, ranOn("local")) })
	t.Run("cluster", func(t *testing.T) {
		c := newCluster(t, clustertest.Options{Workers: 2, Slots: 1})
		all(t, c, nil, csvFiles, []string{"--split-size", "1MiB"}, ranOn("cluster"))
	})

	databases := map[dbtest.Kind]*dbtest.DB{dbtest.Postgres: reference}
	// A server that is missing skips only the tests that need it.
	database := func(sub *testing.T, kind dbtest.Kind) string {
		if databases[kind] == nil {
			dbtest.New(sub, kind)
			databases[kind] = loadTPCH(t, kind)
		}
		return fmt.Sprintf("--db=%s=%s", kind, databases[kind].URL)
	}
	for _, kind := range dbtest.Kinds {
		whole := func(t *testing.T, rows int, s sent) {
			if len(s.Statements) != 1 || s.Rows != rows {
				t.Errorf("%d rows came for an answer of %d, from %s", s.Rows, rows, s.Statements)
			}
		}
		t.Run(string(kind)+"/always", func(t *testing.T) {
			flags := []string{database(t, kind), "--pushdown", "always"}
			all(t, nil, allIn(string(kind)), nil, flags, func(t *testing.T, query string, s sent) {
				if kind != dbtest.SQLite && slices.Contains([]string{"q01", "q03", "q06"}, query) {
					whole(t, len(answers[query].Rows), s)
				}
			})
			const integersAndText = `select n_name, count(*) as n, sum(p_size) as size, min(p_type) as first
				from part join partsupp on ps_partkey = p_partkey join supplier on s_suppkey = ps_suppkey join nation on n_nationkey = s_nationkey
				where p_name like '%green%' and ps_availqty > 1000 group by n_name order by n_name`
			want, err := reference.Query(integersAndText)
			check(t, err)
			whole(t, len(want.Rows), newUser(t, nil).answers(want, allIn(string(kind)).query(integersAndText), flags...))
		})
		t.Run(string(kind)+"/never", func(t *testing.T) {
			lines := len(tpch.Tables[len(tpch.Tables)-1].Rows(t))
			all(t, nil, allIn(string(kind)), nil, []string{database(t, kind), "--pushdown", "never"}, func(t *testing.T, query string, s sent) {
				if query == "q06" && s.Rows != lines {
					t.Errorf("%d of lineitem's %d rows were read", s.Rows, lines)
				}
			})
		})
	}

	divided := tpchLayout{"orders": "postgres", "customer": "postgres", "region": "postgres", "part": "mysql", "partsupp": "mysql", "nation": "mysql"}
	t.Run("divided", func(t *testing.T) {
		all(t, nil, divided, parquetFiles, []string{database(t, dbtest.Postgres), database(t, dbtest.MySQL)}, ranOn("local"))
	})
	divided = tpchLayout{"lineitem": "postgres", "part": "postgres", "supplier": "sqlite", "nation": "sqlite", "customer": "sqlite"}
	t.Run("divided on the cluster", func(t *testing.T) {
		c := newCluster(t, clustertest.Options{Workers: 2, Slots: 1})
		all(t, c, divided, parquetFiles, []string{database(t, dbtest.Postgres), database(t, dbtest.SQLite)}, ranOn("cluster"))
	})
}
