package pushdown_test

import (
	"io"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/internal/history"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
)

// shop makes 20,000 orders, 20 for each customer, in 10 regions.
func shop(t *testing.T, db *dbtest.DB) {
	t.Helper()
	db.Exec(t, "CREATE TABLE orders (id integer PRIMARY KEY, customer integer, region integer, note varchar(20))")
	db.Exec(t, "CREATE TABLE customers (id integer PRIMARY KEY, tier integer)")
	fill(t, db, "orders", "n, n % 1000, n % 10, 'plain'", 0, 19_999)
	fill(t, db, "customers", "n, n % 100", 0, 999)
	db.Exec(t, "CREATE INDEX by_customer ON orders (customer)")
	analyze(t, db, "orders")
	analyze(t, db, "customers")
}

// multiplying pairs 2,000 orders, in 10 groups of 200.
const multiplying = " from d.orders a join d.orders b on a.region = b.region where a.id < 2000 and b.id < 2000"

func TestChoices(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db *dbtest.DB) {
		shop(t, db)
		query := func(sql string, opts ...rdd.RunOption) outcome {
			return run(t, queryJob, work{D: db.URL, SQL: sql}, opts...)
		}
		t.Run("a selective join is done there", func(t *testing.T) {
			query("select o.id from d.orders o join d.customers c on o.customer = c.id where c.tier = 7").wantFetched(t, 200)
		})
		t.Run("an aggregate is done there", func(t *testing.T) {
			query("select count(*), max(region) from d.orders").wantRows(t, "20000,9").wantFetched(t, 1)
			if db.Kind != dbtest.SQLite { // which groups by sorting
				query("select region, count(*) from d.orders group by region").wantFetched(t, 10)
			}
		})
		t.Run("a limit stops a multiplying join there", func(t *testing.T) {
			query("select a.id, b.id from d.orders a join d.orders b on a.region = b.region limit 7").wantFetched(t, 7)
		})
		t.Run("a multiplying join is done here, and its filters there", func(t *testing.T) {
			o := query("select a.id, b.id"+multiplying).wantFetched(t, 4000)
			if len(o.rows) != 400_000 || !strings.Contains(o.explain, "with it here") {
				t.Errorf("%d rows\n%s", len(o.rows), o.explain)
			}
			for _, s := range o.report.Statements {
				if s.EstimatedRows < 1000 || s.EstimatedRows > 4000 || s.Basis == "" || s.RunnerUp == nil || s.EstimatedSeconds <= 0 {
					t.Errorf("a statement of 2,000 rows is reported as %+v", *s)
				}
			}
			query("select count(*)"+multiplying, rdd.Pushdown("never")).wantRows(t, "400000").wantFetched(t, 40_000)
			query("select count(*)"+multiplying, rdd.Pushdown("always")).wantRows(t, "400000").wantFetched(t, 1)
		})
	})
}

func TestStaleStatistics(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db *dbtest.DB) {
		db.Exec(t, "CREATE TABLE t (id integer PRIMARY KEY, k integer)")
		db.Exec(t, "CREATE INDEX by_k ON t (k)")
		switch db.Kind {
		case dbtest.Postgres:
			db.Exec(t, "ALTER TABLE t SET (autovacuum_enabled = off)")
		case dbtest.MySQL:
			db.Exec(t, "ALTER TABLE t STATS_AUTO_RECALC = 0")
		default:
		}
		w := work{D: db.URL, SQL: "select a.id, b.id from d.t a join d.t b on a.k = b.k", Plan: true}
		joinsHere := func() bool {
			o := run(t, queryJob, w)
			if o.err != nil {
				t.Fatal(o.err)
			}
			t.Log(o.rows[0])
			return strings.Count(o.rows[0], "to send to") == 2
		}
		fill(t, db, "t", "n, n", 1, 100)
		analyze(t, db, "t")
		fill(t, db, "t", "n, n % 20", 101, 20_000)
		if db.Kind == dbtest.MySQL {
			db.Exec(t, "FLUSH TABLES t") // which forgets the rows that were added
		}
		if !joinsHere() {
			t.Error("a join of 20 million rows is sent to the database")
		}
		analyze(t, db, "t")
		db.Exec(t, "UPDATE t SET k = id")
		if w.SQL += " where a.id < 100"; joinsHere() {
			t.Error("a join of 99 rows is kept from the database")
		}
	})
}

// A view of SQLite's has no statistics and cannot be sampled, so only a run can tell.
func TestHistoryCorrectsAChoice(t *testing.T) {
	const secret = "opensesame"
	db, state := dbtest.New(t, dbtest.SQLite), t.TempDir()
	shop(t, db)
	db.Exec(t, "CREATE VIEW v AS SELECT id, note FROM orders WHERE id < 50")
	w := work{D: db.URL, SQL: "select a.id from d.v a join d.v b on a.id = b.id where a.note <> '" + secret + "'"}
	run(t, queryJob, w, rdd.StateDir(state)).wantFetched(t, 100)
	for _, s := range run(t, queryJob, w, rdd.StateDir(sizesOnly(t, state))).wantFetched(t, 50).report.Statements {
		if s.Basis != "history" || s.EstimatedRows != 50 {
			t.Errorf("a statement of 50 rows is reported as %+v", *s)
		}
	}
	files := 0
	err := filepath.WalkDir(state, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if files++; strings.Contains(string(data), secret) {
			t.Errorf("%s holds a parameter", path)
		}
		return err
	})
	if err != nil || files == 0 {
		t.Errorf("the history has %d files: %v", files, err)
	}
}

// sizesOnly copies a history without its times and rates, which a busy host makes
// large enough to decide between two plans of a millisecond.
func sizesOnly(t *testing.T, state string) (dir string) {
	t.Helper()
	dir, warn := t.TempDir(), func(message string) { t.Error(message) }
	pages, err := history.List(state, warn)
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range pages {
		copied := history.Open(dir, page.Job, warn)
		for key, r := range page.Records {
			if r.Figures.CPU, r.Figures.Wait = 0, 0; r.Rate == 0 {
				copied.Observe(key, r.Label, r.Figures)
			}
		}
		copied.Save()
	}
	return dir
}

// The server can only try all 9 million pairs, which no estimate of rows shows.
func TestHistoryRemembersABadPlan(t *testing.T) {
	db, state := dbtest.New(t, dbtest.Postgres), t.TempDir()
	db.Exec(t, "CREATE TABLE t (k integer)")
	fill(t, db, "t", "n", 1, 3000)
	analyze(t, db, "t")
	name := db.Rows(t, "SELECT current_database()")[0]
	db.Exec(t, "ALTER DATABASE "+name+" SET enable_hashjoin = off; ALTER DATABASE "+name+" SET enable_mergejoin = off")
	past := history.Open(state, "query", func(message string) { t.Error(message) })
	past.ObserveRate(linkRate(t, db), 1e-9)
	past.Save()
	w := work{D: db.URL, SQL: "select max(a.k) + 1 from d.t a join d.t b on a.k = b.k"}
	run(t, queryJob, w, rdd.StateDir(state)).wantRows(t, "3001").wantFetched(t, 1)
	run(t, queryJob, w, rdd.StateDir(state)).wantRows(t, "3001").wantFetched(t, 6000)
}

// linkRate names the rate of a database's link. A busy host could make any link look
// slow, so a test that needs a fast one has it timed beforehand.
func linkRate(t *testing.T, db *dbtest.DB) string {
	t.Helper()
	u, err := url.Parse(db.URL)
	if err != nil {
		t.Fatal(err)
	}
	return u.Scheme + "://" + u.User.Username() + "@" + u.Host + u.Path + ": seconds a byte"
}

// throttled returns a URL through which a database's answers come at 400 kB a second.
func throttled(t *testing.T, address string) string {
	t.Helper()
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	relay := func(client net.Conn, host string) {
		defer client.Close()
		server, err := new(net.Dialer).DialContext(t.Context(), "tcp", host)
		if err != nil {
			return
		}
		go func() {
			defer server.Close()
			_, _ = io.Copy(server, client) // it ends with either connection
		}()
		for buf := make([]byte, 4000); err == nil; {
			n, readErr := server.Read(buf)
			time.Sleep(time.Duration(n) * 2500 * time.Nanosecond)
			if _, err = client.Write(buf[:n]); readErr != nil {
				return
			}
		}
	}
	go func(host string) {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, host)
		}
	}(u.Host)
	u.Host = listener.Addr().String()
	return u.String()
}

func TestASlowLinkMovesWorkToTheDatabase(t *testing.T) {
	for _, kind := range []dbtest.Kind{dbtest.Postgres, dbtest.MySQL} {
		t.Run(string(kind), func(t *testing.T) {
			db, state := dbtest.New(t, kind), t.TempDir()
			db.Exec(t, "CREATE TABLE t (id integer PRIMARY KEY, k integer)")
			fill(t, db, "t", "n, n % 200", 1, 20_000)
			analyze(t, db, "t")
			w := work{D: db.URL, SQL: "select max(a.id + b.id) from d.t a join d.t b on a.k = b.k", Plan: true}

			past := history.Open(state, "query", func(message string) { t.Error(message) })
			past.ObserveRate(linkRate(t, db), 1e-9)
			past.Save()
			fast := run(t, queryJob, w, rdd.StateDir(state))
			w.D = throttled(t, db.URL)
			slow := run(t, queryJob, w, rdd.StateDir(state))
			if fast.err != nil || slow.err != nil {
				t.Fatal(fast.err, slow.err)
			}
			if strings.Count(fast.rows[0], "to send to") != 2 || strings.Count(slow.rows[0], "to send to") != 1 {
				t.Errorf("over a fast link:\n%s\nover a slow one:\n%s", fast.rows[0], slow.rows[0])
			}
		})
	}
}

func TestPinsAndHints(t *testing.T) {
	db := dbtest.New(t, dbtest.SQLite)
	shop(t, db)
	pinned := func(sql, pin string, opts ...rdd.RunOption) outcome {
		return run(t, queryJob, work{D: db.URL, F: writeFile(t, "k", "1"), SQL: sql, Pin: pin}, opts...)
	}
	pinned("select count(*)"+multiplying, "sql").wantRows(t, "400000").wantFetched(t, 1)
	pinned("select max(tier) from d.customers", "local", rdd.Pushdown("always")).wantRows(t, "99").wantFetched(t, 1000)
	for _, c := range []struct{ sql, pin, mode, want string }{
		{"select md5(note) from d.orders", "sql", "auto", `is pinned to sql, but compute md5(note): sqlite has no exact "md5"`},
		{"select id, rank() over (order by tier) from d.customers", "sql", "auto", "windows are not pushed down"},
		{"select id from d.customers, f where id = k", "sql", "auto", "its rows do not come from a database"},
		{"select max(id) from d.customers", "sql", "never", "pushdown is set to never"},
		{"select max(id) from d.customers", "cluster", "auto", "cluster"},
		{"select max(id) from d.customers", "moon", "auto", `not "moon"`},
	} {
		if o := pinned(c.sql, c.pin, rdd.Pushdown(c.mode)); o.err == nil || !strings.Contains(o.err.Error(), c.want) {
			t.Errorf("%s, pinned to %s: got the error %v, want %q", c.sql, c.pin, o.err, c.want)
		}
	}

	build := func(of func(orders table.Table) table.Table) outcome {
		return run(t, rdd.Define("build", func(c *rdd.Context, _ rdd.None) ([]string, error) {
			return lines(of(table.Open(c, db.URL).Table("orders")), false)
		}), rdd.None{})
	}
	id := table.Col("id")
	// The inner pin stands, and the order passes through both.
	build(func(orders table.Table) table.Table {
		return orders.Filter(id.Lt(50)).Pin("sql").Filter(id.Gt(40)).Sort(id.Desc()).Pin("local").Select(id).Limit(2)
	}).wantRows(t, "49", "48").wantFetched(t, 50)
	o := build(func(orders table.Table) table.Table { return orders.Filter(id.Lt(3)).ExpectRows(777).Select(id) }).wantFetched(t, 3)
	if s := o.report.Statements[0]; s.EstimatedRows != 777 || s.Basis != "a hint" {
		t.Errorf("a hint of 777 rows is reported as %+v", *s)
	}
}
