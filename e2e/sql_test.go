package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
)

// sql starts `gamelan sql`.
func (u *user) sql(args ...string) *run {
	u.t.Helper()
	return u.start(slices.Concat([]string{clustertest.Gamelan(u.t), "sql", "--report", u.path("report.json")}, u.flags, args)...)
}

func (u *user) write(name, text string) {
	u.t.Helper()
	check(u.t, os.WriteFile(u.path(name), []byte(text), 0o666))
}

func (r *run) prints(want string) {
	r.t.Helper()
	if got := r.succeeds().stdout.String(); got != want {
		r.t.Errorf("%q printed\n%s\nwant\n%s", r.command, got, want)
	}
}

const ordersCSV = "id,item,price\n1,\"tea, green\",2.50\n2,,10.00\n3,\"say \"\"hi\"\"\",0.25\n"

func TestSQLPrintsAndWrites(t *testing.T) {
	t.Parallel()
	startCluster(t, 1, 2).onBoth(t, "formats", func(t *testing.T, u *user) {
		u.write("orders.csv", ordersCSV)
		u.flags = append(u.flags, "--table", "orders=orders.csv", "--schema", "orders=id int, item text, price numeric(5,2)")
		const all = "select * from orders order by id"
		u.sql(all).prints(" id | item       | price\n----+------------+-------\n  1 | tea, green |  2.50\n  2 | NULL       | 10.00\n  3 | say \"hi\"   |  0.25\n(3 rows)\n")
		u.sql("--format", "csv", "-- a comment, where a = b\n"+all).prints(ordersCSV)
		u.sql("--format=csv", "select id from orders where false").prints("id\n")
		u.sql("--format=csv", "select '' as a, null as b, ' ' as c").prints("a,b,c\n,, \n") // as psql --csv does
		u.write("query.sql", "\ufeffselect item, price from orders where id = $1 or item = $2;\n")
		u.sql("--format", "jsonl", "--file", "query.sql", "--param", "2", "--param", "a,b").prints(`{"item":null,"price":10.00}` + "\n")

		for out, extension := range map[string]string{"a": ".csv", "b.tsv.gz": ".tsv.gz", "c.ndjson": ".jsonl", "d.parquet": ".parquet"} {
			u.sql("--out", out, all).prints("")
			if files := names(u.path(out)); !slices.Contains(files, "_SUCCESS") || !strings.HasSuffix(files[len(files)-1], extension) {
				t.Errorf("%s holds %v", out, files)
			}
			u.sql("--table", "back="+out, "--format", "csv", "select id, item, price::numeric(5,2) from back order by id").prints(ordersCSV)
		}
		u.sql("--out", "a", all).exits(1, "--overwrite")
		u.sql("--out", "a", "--format", "parquet", "--overwrite", all).prints("")
	})
}

func TestSQLReadsAsItIsTold(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.write("export.txt", "Report\n007;1,5\n008;-\n")
	u.sql("--table", "Export=export.txt", "--read", "Export.format=csv", "--read", "Export.separator=;", "--read", "Export.skip-lines=1",
		"--read", "Export.no-header", "--read", "Export.decimal-mark=,", "--read", "Export.null-text=-", "--schema", "Export=code text, size float8",
		"--format", "csv", "select * from export order by code").prints("code,size\n007,1.5\n008,\n")

	u.write("days.csv", "day\n31/01/2024\n")
	u.sql("--table", "t=days.csv", "select * from t").exits(0, "gamelan sql: warning: ", "--read NAME.date-layout")

	u.write("bad.csv", "n\n1\nx\n2\n")
	bad := []string{"--table", "t=bad.csv", "--schema", "t=n int", "--format", "csv", "select sum(n) from t"}
	u.sql(bad...).exits(1, "bad.csv:3", `"x"`)
	u.sql(append(bad, "--bad-rows", "skip")...).prints("sum\n3\n")
}

func TestSQLMistakes(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.write("orders.csv", ordersCSV)
	u.write("gaps.txt", "id,n\n1,10\n2,NA\n3,9\n")
	const url = "postgres://me:hunter2@127.0.0.1:1/shop"
	for _, c := range []struct {
		status int
		phrase string
		args   []string
	}{
		{2, "either a query or --file", nil},
		{2, "either a query or --file", []string{"select 1", "--file", "q.sql"}},
		{2, "--tabel", []string{"select 1", "--tabel", "x"}},
		{2, "NAME=PATH", []string{"select 1", "--table", "orders.csv"}},
		{2, "two tables", []string{"select 1", "--table", "a=x.csv", "--db", "a=sqlite:x"}},
		{2, "NAME=URL", []string{"select 1", "--db", url + "?sslmode=disable"}},
		{2, "[secret]", []string{"select 1", "--db", "pg", url}},
		{2, "not set", []string{"select 1", "--db", "pg=env:NO_SUCH_URL"}},
		{2, "unknown format", []string{"select 1", "--format", "xml"}},
		{2, "needs --out", []string{"select 1", "--format", "parquet"}},
		{2, "only printed", []string{"select 1", "--format", "table", "--out", "o"}},
		{2, "no --table names", []string{"select 1", "--schema", "t=a int"}},
		{2, "money", []string{"select 1", "--table", "t=orders.csv", "--schema", "t=a money"}},
		{2, "colour", []string{"select 1", "--table", "t=orders.csv", "--read", "t.colour=red"}},
		{2, "no cluster", []string{"select 1", "--platform", "cluster"}},
		{1, "q.sql", []string{"--file", "q.sql"}},
		{1, "the limit is", []string{"--file", "/dev/zero"}},
		{1, "gamelan sql: line 2, column 6: ", []string{"select 1\nform t t"}},
		{1, `"price"`, []string{"select prise from t", "--table", "t=orders.csv"}},
		{1, `there is no table "order", only orders`, []string{`select * from "order"`, "--table", "orders=orders.csv"}},
		{1, "gamelan sql: none.csv does not exist", []string{"select * from t", "--table", "t=none.csv"}},
		{1, "as with --read NAME.format=csv", []string{"select * from t", "--table", "t=gaps.txt"}},
		{1, `use --read NAME.null-text="NA"`, []string{"select sum(n) from t", "--table", "t=gaps.txt", "--read", "t.format=csv"}},
		{1, "none.db", []string{"select * from d.t", "--db", "d=sqlite:none.db"}},
		{1, "division by zero", []string{"select 1 / (id - 2) from t", "--table", "t=orders.csv"}},
	} {
		r := u.sql(c.args...).exits(c.status, c.phrase)
		if said := r.stderr.String(); r.stdout.String() != "" || strings.Contains(said, "hunter2") || strings.Contains(said, ".go:") {
			t.Errorf("%q printed %q and %q", c.args, r.stdout, said)
		}
	}
	if slices.Contains(names(u.dir), "none.db") {
		t.Error("a mistyped path made a database")
	}
	if help := u.sql("--help").succeeds().stdout.String(); !strings.Contains(help, "--db=NAME=URL") || !strings.Contains(help, "--pushdown") {
		t.Errorf("the help is %q", help)
	}
}

func TestSQLStreamsInOrder(t *testing.T) {
	t.Parallel()
	const side = 700
	var numbers strings.Builder
	for i := range side {
		fmt.Fprintln(&numbers, i*3%side)
	}
	pairs := []string{"--table", "t=t.csv", "--format", "csv", "--collect-limit", "64KiB", "--split-size", "500B",
		fmt.Sprintf("select a.n * %d + b.n as n from t a, t b order by 1", side)}
	startCluster(t, 1, 2).onBoth(t, "all", func(t *testing.T, u *user) {
		u.write("t.csv", "n\n"+numbers.String())
		lines := strings.Fields(u.sql(pairs...).succeeds().stdout.String())[1:]
		for i, line := range lines {
			if line != strconv.Itoa(i) {
				t.Fatalf("row %d is %s", i, line)
			}
		}
		if len(lines) != side*side {
			t.Errorf("there are %d rows", len(lines))
		}
	})

	t.Run("to a reader that leaves", func(t *testing.T) {
		u := newUser(t, nil)
		u.write("t.csv", "n\n"+numbers.String())
		var stderr bytes.Buffer
		cmd := exec.Command(clustertest.Gamelan(t), append([]string{"sql", "--memory", "2MiB"}, pairs...)...)
		cmd.Dir, cmd.Env, cmd.Stderr = u.dir, append(os.Environ(), u.env...), &stderr
		out, err := cmd.StdoutPipe()
		check(t, err)
		check(t, cmd.Start())
		first, err := bufio.NewReader(out).ReadString('\n')
		check(t, err)
		check(t, out.Close())
		if err := cmd.Wait(); err != nil || first != "n\n" || stderr.Len() > 0 || filesUnder(u.scratch) != nil {
			t.Errorf("after %q it ended with %v, said %q and left %v", first, err, &stderr, filesUnder(u.scratch))
		}
	})
}

func TestSQLKeepsPasswordsToItself(t *testing.T) {
	t.Parallel()
	for _, kind := range []dbtest.Kind{dbtest.Postgres, dbtest.MySQL} {
		t.Run(string(kind), func(t *testing.T) {
			db := dbtest.New(t, kind)
			if !strings.Contains(db.URL, dbtest.Password) {
				t.Skip("the server has a password of its own")
			}
			db.Exec(t, "create table stock (id int, n int); insert into stock values (1, 5), (3, 7)")
			c := startCluster(t, 1, 1)
			u := newUser(t, c)
			u.write("orders.csv", ordersCSV)
			u.flags = append(u.flags, "--table", "orders=orders.csv", "--explain", "--format", "csv")
			u.env = append(u.env, "SHOP="+db.URL)
			const query = "select sum(n) from orders join shop.stock using (id)"
			seen := map[string]string{}
			for name, r := range map[string]func() *run{
				"a URL":            func() *run { return u.sql("--db", "shop="+db.URL, query).succeeds() },
				"a variable":       func() *run { return u.sql("--db", "shop=env:SHOP", query).succeeds() },
				"a missing table":  func() *run { return u.sql("--db", "shop="+db.URL, "select * from shop.nothing").exits(1, "nothing") },
				"a wrong password": func() *run { return u.sql("--db", "shop="+strings.Replace(db.URL, "@", "x@", 1), query).exits(1) },
			} {
				done := r()
				if got := done.stdout.String(); done.wait() == 0 && got != "sum\n12\n" {
					t.Errorf("%s gave %q", name, got)
				}
				report, err := os.ReadFile(u.path("report.json"))
				check(t, err)
				seen[name] = done.stderr.String() + string(report)
			}
			seen["the list of jobs"] = u.start(clustertest.Gamelan(t), "jobs", "--json", "--cluster", c.File).succeeds().stdout.String()
			c.Stop()
			for _, file := range filesUnder(c.Dir) {
				if data, err := os.ReadFile(file); err == nil {
					seen[file] = string(data)
				}
			}
			for where, text := range seen {
				if strings.Contains(text, dbtest.Password) {
					t.Errorf("the password is in %s", where)
				}
			}
		})
	}
}

func TestWorkerDiesDuringATableJob(t *testing.T) {
	t.Parallel()
	const rows = 200_001
	var want []string
	for digit := range 10 {
		const n = rows / 10
		want = append(want, fmt.Sprintf(`{"digit":%d,"ids":%d,"sum":%d}`, digit, n, digit*n+10*n*(n-1)/2))
	}
	for _, gate := range []string{"map", "joined"} {
		t.Run(gate, func(t *testing.T) {
			c := startCluster(t, 1, 2)
			u := newUser(t, c)
			u.close(gate, half)
			r := u.start(append([]string{program(t, "e2e/tablejob"), "--gates", string(u.gates), "--rows", strconv.Itoa(rows)}, u.common()...)...)
			c.kill(u.await(r, gate, half, 2)[0].Parent)
			u.open(gate)
			r.succeeds()
			if u.report().TasksRerun == 0 {
				t.Error("no task was redone")
			}
			u.flags = nil
			u.sql("--table", "t="+u.out, "--format", "jsonl", "select * from t").prints(strings.Join(want, "\n") + "\n")
		})
	}
}

func TestRegionsExample(t *testing.T) {
	t.Parallel()
	u, regions := newUser(t, nil), program(t, "examples/regions")
	stores, err := filepath.Abs("../examples/regions/stores.csv")
	check(t, err)
	u.start(regions, "--db", "sqlite:shop.db?mode=rwc", "--make-orders", "100000").succeeds()
	r := u.start(regions, "--db", "sqlite:shop.db", "--stores", stores, "--explain").exits(0, "WHERE", "GROUP BY")

	orders, cents := 0, 0
	for id := range 100_000 {
		if store := id % 7; id%10 != 0 && store <= 2 {
			orders, cents = orders+1, cents+100+id*37%5000
		}
	}
	lines := strings.Split(r.stdout.String(), "\n")
	if got := strings.Join(strings.Fields(lines[2]), ""); got != fmt.Sprintf("Java|%d|%d", orders, cents) || lines[6] != "(4 rows)" {
		t.Errorf("it printed %q", lines)
	}
}
