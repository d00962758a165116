package database_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

func eachServer(t *testing.T, test func(*testing.T, *dbtest.DB)) {
	for _, kind := range []dbtest.Kind{dbtest.Postgres, dbtest.MySQL} {
		t.Run(string(kind), func(t *testing.T) { test(t, dbtest.New(t, kind)) })
	}
}

// numbers makes the table t, with the numbers from 1 in n, and some padding.
func numbers(t *testing.T, db *dbtest.DB, count int) {
	db.Exec(t, "CREATE TABLE t (n bigint, pad varchar(100)); INSERT INTO t "+fmt.Sprintf(by(db,
		"SELECT n, repeat('x', 100) FROM generate_series(1, %d) n; ANALYZE t",
		"SELECT seq, repeat('x', 100) FROM seq_1_to_%d",
		"WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s LIMIT %d) SELECT n, printf('%%.100c', 'x') FROM s"), count))
}

// startRelay returns a URL that leads to a test's server through cut, which is given
// each piece that passes, and the bytes so far in its direction. If it says so,
// the connection is closed in place of passing the piece.
func startRelay(t *testing.T, db *dbtest.DB, cut func(toServer bool, piece []byte, total int) bool) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	u, _ := url.Parse(db.URL)
	server := u.Host
	var running sync.WaitGroup
	t.Cleanup(func() { listener.Close(); running.Wait() })
	pass := func(from, to net.Conn, toServer bool) {
		defer from.Close()
		defer to.Close()
		buf := make([]byte, 32<<10)
		for total := 0; ; {
			n, err := from.Read(buf)
			if total += n; err != nil || cut(toServer, buf[:n], total) {
				return
			}
			if _, err := to.Write(buf[:n]); err != nil {
				return
			}
		}
	}
	running.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := new(net.Dialer).DialContext(t.Context(), "tcp", server)
			if err != nil {
				near.Close()
				continue
			}
			running.Go(func() { pass(near, far, true) })
			running.Go(func() { pass(far, near, false) })
		}
	})
	u.Host, u.RawQuery = listener.Addr().String(), by(db, "sslmode=disable", "tls=false", "")
	return u.String()
}

func TestWrongPassword(t *testing.T) {
	eachServer(t, func(t *testing.T, db *dbtest.DB) {
		u, _ := url.Parse(db.URL)
		u.User = url.UserPassword(u.User.Username(), "not/"+dbtest.Password)
		query(t, u.String(), "select * from d.t").wantError(t, u.Host, by(db, "password authentication failed", "Access denied", ""))
		u.User, u.RawQuery = url.User(u.User.Username()), "password=not"+dbtest.Password
		query(t, u.String(), "select * from d.t").wantError(t, u.Host, by(db, "password authentication failed", "Access denied", ""))
	})
}

func TestUnreachableServer(t *testing.T) {
	// The port stays this test's, and hangs up on every caller.
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	defer serving.Wait()
	defer listener.Close()
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	})
	absent := url.QueryEscape(filepath.Join(t.TempDir(), "absent"))
	for scheme, option := range map[string]string{"postgres": "host", "mysql": "socket"} {
		address := scheme + "://me:" + dbtest.Password + "@" + listener.Addr().String() + "/shop"
		query(t, address, "select * from d.t").wantError(t, scheme+"://me@"+listener.Addr().String()+"/shop: cannot connect")
		query(t, address+"?"+option+"="+absent, "select * from d.t").wantError(t, "cannot connect", "no such file")
	}
}

// careless is a dialect that reaches nothing, and repeats its URL.
type careless struct{ dialect.Standard }

func (careless) Connect(_ context.Context, url, _ string) (dialect.Conn, error) {
	return nil, errors.New("no luck with " + url)
}

func init() { dialect.Register("careless", careless{}) }

func TestBadURLsShowNoPassword(t *testing.T) {
	const p = dbtest.Password
	absent := url.QueryEscape(filepath.Join(t.TempDir(), "absent"))
	for _, c := range [][2]string{
		{"", "is empty"},
		{"shop.db", "sqlite:PATH"},
		{"me:" + p + "@tcp(host)/shop", "sqlite:PATH"},
		{"host=x password=" + p, "sqlite:PATH"},
		{"oracle://me:" + p + "@host/shop", "no dialect is registered for oracle://"},
		{"careless://me:" + p + "@host/shop", "no luck with careless://me:[secret]@host/shop"},
		{"careless://host/shop?password=" + p, "no luck"},
		{"careless://host/shop&password=" + p, "outside its options"},
		{"careless://host/shop;Password=" + p, "outside its options"},
		{"careless:me:" + p + "@host/shop", "percent-encode"},
		{"careless://me:" + p + "/x@host/shop", "percent-encode"},
		{"careless://me:1/" + p + "@host/shop", "percent-encode"},
		{"careless://me:1?" + p + "@host/shop", "percent-encode"},
		{"careless://me:1#" + p + "@host/shop", "percent-encode"},
		{"careless://me:%zz" + p + "@host/shop", "percent-encode"},
		{"careless://me:1/x?" + p + "@host/shop", "percent-encode"},
		{"postgres://me:" + p + "@/shop?sslmode=sometimes&port=x&host=" + absent, "invalid port"},
		{"mysql://me:" + p + "@/shop?timeout=soon&socket=" + absent, "soon"},
	} {
		query(t, c[0], "select * from d.t").wantError(t, c[1])
	}
}

func TestMissingTableOrColumn(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db *dbtest.DB) {
		db.Exec(t, "CREATE TABLE t (kept int, dropped int)")
		query(t, db.URL, "select * from d.absent").wantError(t, `has no table "absent"`)
		query(t, db.URL, "select * from d.nowhere.t").wantError(t, `has no table "nowhere"."t"`)
		schema := db.Rows(t, by(db, "SELECT 'public'", "SELECT DATABASE()", "SELECT 'main'"))[0]
		query(t, db.URL, "select count(kept) from d."+schema+".t").wantRows(t, "0")
		query(t, db.URL, "select absent from d.t").wantError(t, "absent")
		do(t, db, func(_ *rdd.Context, d table.Database) error {
			rows := d.Table("t")
			db.Exec(t, "ALTER TABLE t DROP COLUMN dropped")
			return rows.Print(io.Discard, table.CSV)
		}).wantError(t, "dropped")
	})
}

func TestMistypedSQLitePathMakesNoFile(t *testing.T) {
	dir := t.TempDir()
	db := &dbtest.DB{URL: "sqlite:" + filepath.Join(dir, "a b?%#.db")}
	write := func(c *rdd.Context, d table.Database) error { return d.Create("t", table.SQL(c, "select 1 n", nil)) }
	query(t, db.URL, "select * from d.t").wantError(t, "there is no file")
	do(t, db, write).wantError(t, "there is no file", "?mode=rwc")
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("%v was made", files)
	}
	do(t, &dbtest.DB{URL: db.URL + "?mode=rwc"}, write).wantRows(t)
	t.Chdir(dir)
	query(t, "sqlite:a b?%#.db", "select * from d.t").wantRows(t, "1")
	query(t, "sqlite:.", "select * from d.t").wantError(t, "is not a file")
	if err := os.WriteFile("text", []byte(strings.Repeat("text\n", 100)), 0o666); err != nil {
		t.Fatal(err)
	}
	query(t, "sqlite:text", "select * from d.t").wantError(t, "not a database")
}

// tally reads every row of t, since it is run with pushdown off.
const tally = "select count(*), count(distinct n), sum(n), max(length(pad)) from d.t"

func TestConnectionLostInMidRead(t *testing.T) {
	eachServer(t, func(t *testing.T, db *dbtest.DB) {
		numbers(t, db, 30_000)
		for _, split := range []int64{1 << 30, 1 << 20} {
			var cuts atomic.Int32
			once := startRelay(t, db, func(toServer bool, _ []byte, total int) bool {
				return !toServer && total > 600_000 && cuts.Add(1) == 1
			})
			o := query(t, once, tally, rdd.Pushdown("never"), rdd.SplitSize(split))
			if o.wantRows(t, "30000,30000,450015000,100"); o.report.TasksRerun != 1 || o.report.RowsFromSQL != 30_000 {
				t.Errorf("one task should have been rerun:\n%s", o.explain)
			}
		}
		always := startRelay(t, db, func(toServer bool, _ []byte, total int) bool { return !toServer && total > 100_000 })
		query(t, always, tally, rdd.Pushdown("never")).wantError(t, "the connection was lost")
	})
}

type number struct{ N *int64 }

// meddle counts the rows of t in many partitions, one at a time, and calls change
// when the first row has come.
func meddle(t *testing.T, address string, change func()) (o outcome, seen map[int64]int) {
	var once sync.Once
	seen = map[int64]int{}
	o = do(t, &dbtest.DB{URL: address}, func(_ *rdd.Context, d table.Database) error {
		rows, err := table.ToDataset[number](d.Table("t")).Filter(func(number) bool { once.Do(change); return true }).Collect()
		for _, row := range rows {
			if row.N == nil {
				row.N = new(int64)
			}
			seen[*row.N]++
		}
		return err
	}, rdd.SplitSize(20_000), rdd.Slots(1))
	return o, seen
}

func TestEveryRowIsSeenOnceThoughItMoves(t *testing.T) {
	const count = 20_000
	eachDatabase(t, func(t *testing.T, db *dbtest.DB) {
		numbers(t, db, count)
		db.Exec(t, "INSERT INTO t VALUES (NULL, '')")
		var changed, cut atomic.Bool
		address := db.URL
		if db.Kind == dbtest.Postgres {
			// A later range is retried, after the change.
			address = startRelay(t, db, func(toServer bool, _ []byte, total int) bool {
				return !toServer && total > 100_000 && changed.Load() && !cut.Swap(true)
			})
		}
		o, seen := meddle(t, address, func() {
			db.Exec(t, "UPDATE t SET n = -n WHERE n % 2 = 0; DELETE FROM t WHERE n % 3 = 0; INSERT INTO t VALUES (1, '')")
			changed.Store(true)
		})
		o.wantRows(t)
		for n := range int64(count + 1) {
			if seen[n] != 1 || len(seen) != count+1 {
				t.Fatalf("%d was seen %d times, among %d values", n, seen[n], len(seen))
			}
		}
		if ranges := o.report.Statements[0].Ranges; o.report.Operators[0].Partitions < 2 || db.Kind == dbtest.Postgres && (ranges < 2 || o.report.TasksRerun != 1) {
			t.Errorf("the read was not divided, or not retried:\n%s", o.explain)
		}
	})
}

func TestSnapshotThatCannotBeKept(t *testing.T) {
	db := dbtest.New(t, dbtest.Postgres)
	const others = " FROM pg_stat_activity WHERE datname = current_database() AND "
	for change, want := range map[string]string{
		"VACUUM FULL t": "rewritten",
		"DROP TABLE t; CREATE TABLE t (n bigint)":                                              "replaced",
		"SELECT pg_terminate_backend(pid, 60000)" + others + "query LIKE '%export_snapshot()'": "snapshot of the read is gone",
	} {
		db.Exec(t, "DROP TABLE IF EXISTS t")
		numbers(t, db, 20_000)
		// The change comes between two ranges, as the first holds a lock.
		var begins atomic.Int32
		address := startRelay(t, db, func(toServer bool, piece []byte, _ int) bool {
			if toServer && strings.Contains(string(piece), "SET TRANSACTION SNAPSHOT") && begins.Add(1) == 2 {
				db.Exec(t, change)
			}
			return false
		})
		o, _ := meddle(t, address, func() {})
		o.wantError(t, want)
	}
}

func TestPartitionedTableIsReadInRanges(t *testing.T) {
	db := dbtest.New(t, dbtest.Postgres)
	db.Exec(t, `CREATE TABLE t (n bigint, pad text) PARTITION BY RANGE (n);
		CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (1000); CREATE TABLE high PARTITION OF t DEFAULT;
		INSERT INTO t SELECT n, 'x' FROM generate_series(1, 5000) n`)
	o := query(t, db.URL, tally, rdd.Pushdown("never"), rdd.SplitSize(30_000))
	if o.wantRows(t, "5000,5000,12502500,1"); o.report.Statements[0].Ranges < 2 {
		t.Errorf("there were no ranges:\n%s", o.explain)
	}
}

// endlessJob has a query over numbers that no database finishes.
var endlessJob = rdd.Define("endless", func(c *rdd.Context, _ rdd.None) ([]string, error) {
	const sql = "select count(*) from d.t a, d.t b, d.t c where a.n < b.n and b.n < c.n and a.n + b.n <> c.n"
	return printed(table.SQL(c, sql, table.Tables{"d": table.Open(c, os.Getenv(urlVariable))}), table.CSV)
})

func running(t *testing.T, db *dbtest.DB) bool {
	return len(db.Rows(t, by(db,
		"SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND state = 'active' AND query LIKE 'SELECT count%'",
		"SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE 'SELECT COUNT%'", ""))) > 0
}

func cancelMidway(t *testing.T, db *dbtest.DB, opts ...rdd.RunOption) {
	t.Setenv(urlVariable, db.URL)
	run, err := endlessJob.Start(t.Context(), rdd.None{}, append(opts, rdd.Pushdown("always"))...)
	if err != nil {
		t.Fatal(err)
	}
	defer run.Cancel()
	clustertest.Eventually(t, "the statement starts", func() bool { return running(t, db) })
	run.Cancel()
	if _, err := run.Wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	clustertest.Eventually(t, "the statement stops", func() bool { return !running(t, db) })
}

func TestCancellationReachesTheServer(t *testing.T) {
	eachServer(t, func(t *testing.T, db *dbtest.DB) {
		numbers(t, db, 20_000)
		cancelMidway(t, db)
	})
}

func TestCancellationInterruptsSQLite(t *testing.T) {
	db := dbtest.New(t, dbtest.SQLite)
	// Its first row comes at once, and no other ever does.
	db.Exec(t, `PRAGMA busy_timeout = 0; CREATE TABLE t (n int); INSERT INTO t VALUES (1);
		CREATE VIEW v AS WITH RECURSIVE s(n) AS (SELECT n FROM t UNION ALL SELECT n + 1 FROM s) SELECT n FROM s WHERE n = 1`)
	run, err := queryJob.Start(t.Context(), queryArgs{db.URL, "select * from d.v", table.CSV})
	if err != nil {
		t.Fatal(err)
	}
	defer run.Cancel()
	locked := func() bool {
		_, err := db.Query("PRAGMA user_version = 2")
		return err != nil
	}
	clustertest.Eventually(t, "the statement starts", func() bool { return run.Progress().Tasks > 0 && locked() })
	run.Cancel()
	if _, err := run.Wait(); !errors.Is(err, context.Canceled) || locked() {
		t.Errorf("got %v, or the file is still locked", err)
	}
}

func TestLongRunHoldsLittle(t *testing.T) {
	db := dbtest.New(t, dbtest.Postgres)
	numbers(t, db, 2000)
	const sessions = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'gamelan'"
	do(t, db, func(_ *rdd.Context, d table.Database) error {
		for i := range 10 {
			db.Exec(t, "DELETE FROM t WHERE n = "+fmt.Sprint(i))
			if n, err := table.ToDataset[number](d.Table("t")).Count(); err != nil || n != int64(2000-i) {
				return fmt.Errorf("round %d saw %d rows: %w", i, n, err)
			}
		}
		wantTable(t, db, sessions, "2") // One holds all the snapshots.
		return nil
	}, rdd.SplitSize(5000), rdd.Slots(1)).wantRows(t)
	clustertest.Eventually(t, "the run's connections close", func() bool { return db.Rows(t, sessions)[0] == "0" })
}
