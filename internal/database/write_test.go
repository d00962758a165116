package database_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

type writer func(d table.Database, name string, rows table.Table) error

func upsertBy(key ...string) writer {
	return func(d table.Database, name string, rows table.Table) error { return d.Upsert(name, rows, key...) }
}

// write writes a query's rows to the table w.
func write(t *testing.T, db *dbtest.DB, how writer, sql string, opts ...rdd.RunOption) outcome {
	t.Helper()
	return do(t, db, func(c *rdd.Context, d table.Database) error {
		return how(d, "w", table.SQL(c, sql, table.Tables{"d": d}))
	}, opts...)
}

func wantTables(t *testing.T, db *dbtest.DB, want ...string) {
	t.Helper()
	wantTable(t, db, by(db, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'",
		"SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE()",
		"SELECT name FROM sqlite_schema WHERE type = 'table'")+" ORDER BY 1", want...)
}

func TestWriteModes(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db *dbtest.DB) {
		const all = "SELECT k, v FROM w ORDER BY v"
		write(t, db, upsertBy("k"), "select * from (values ('a', 1), ('A', 2), ('a ', 3)) s(k, v)").wantRows(t)
		write(t, db, table.Database.Append, "select 3.5 v, 'b' k").wantRows(t)
		write(t, db, upsertBy("k"), "select * from (values ('a', 5), ('c', 6)) s(k, v)").wantRows(t)
		wantTable(t, db, all, "A|2", "a |3", "b|4", "a|5", "c|6")

		write(t, db, table.Database.Create, "select 'z' k").wantError(t, `has a table "w" already`)
		write(t, db, table.Database.Replace, "select k, 2 * v v from d.w where v > 4").wantRows(t)
		wantTable(t, db, all, "a|10", "c|12")
		write(t, db, table.Database.Create, "select 'z' k", rdd.Overwrite()).wantRows(t)
		write(t, db, upsertBy("k"), "select 'z' k").wantRows(t)
		wantTable(t, db, all, "z|NULL")
		write(t, db, table.Database.Replace, "select * from d.w where false").wantRows(t)
		wantTable(t, db, all)
		wantTables(t, db, "w")
	})
}

func TestWrittenValuesComeBack(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db *dbtest.DB) {
		loadEdges(t, db)
		sql := `select *, 12345678901234567890.123 wide, E'\\N\n\r\\.' escapes, E'\\x00ff'::bytea raw` + by(db, ", interval '1 mon -2 s' span", "", ", interval '1 mon -2 s' span") + " from d.t"
		write(t, db, table.Database.Create, sql).wantRows(t)
		do(t, db, func(c *rdd.Context, d table.Database) error {
			before, after := table.SQL(c, sql+" order by id", table.Tables{"d": d}), table.SQL(c, "select * from d.w order by id", table.Tables{"d": d})
			wantSchema, _ := before.Schema()
			gotSchema, _ := after.Schema()
			want, _ := printed(before, table.JSONLines)
			got, err := printed(after, table.JSONLines)
			if len(got) != 7 || !slices.Equal(got, want) || !slices.Equal(gotSchema, wantSchema) {
				t.Errorf("%sgot  %v\nwant %v", firstDifference(got, want), gotSchema, wantSchema)
			}
			return err
		}).wantRows(t)
	})
}

func TestFailedWriteChangesNothing(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db *dbtest.DB) {
		numbers(t, db, 5000)
		db.Exec(t, "CREATE TABLE w (n bigint, c char(2), CHECK (n <> 4999)); INSERT INTO w VALUES (1, 'ok')")
		for _, how := range []writer{table.Database.Append, table.Database.Replace, upsertBy("n")} {
			write(t, db, how, "select n, 'no' c from d.t").wantError(t, `writing table "w"`, by(db, "check", "CONSTRAINT", "CHECK"))
			write(t, db, how, "select n / (n - 4000) n from d.t", rdd.Pushdown("never")).wantError(t, "division by zero")
		}
		for sql, want := range map[string]string{
			"select n % 7 n from d.t":    "not unique in the key",
			"select null::int n":         "holds a NULL",
			"select 1 n, 'long' c":       "too long",
			"select 1 n, 2 lost":         `no column "lost"`,
			"select 1 n, 2 n":            "two columns",
			"select 'x' c":               "is not one of the rows'",
			"select date '2020-01-01' n": "cast them",
			"select 1e19 n":              "out of range",
		} {
			write(t, db, upsertBy("n"), sql).wantError(t, want)
		}
		wantTable(t, db, "SELECT * FROM w", "1|ok")

		db.Exec(t, "DROP TABLE w")
		write(t, db, upsertBy("n"), "select least(n, 4999) n from d.t").wantError(t, `writing table "w"`)
		wantTables(t, db, "t")
	})
}

func TestWhatADatabaseCannotHoldIsRefused(t *testing.T) {
	db := dbtest.New(t, dbtest.MySQL)
	write(t, db, table.Database.Create, "select 'NaN'::float8 f").wantError(t, `column "f"`, "NaN")
	write(t, db, table.Database.Create, "select interval '1 day' i").wantError(t, `column "i"`, "interval")
	write(t, db, table.Database.Create, "select timestamptz '1900-01-01' z").wantError(t, "1900")
	db.Exec(t, "CREATE TABLE w (n int) ENGINE = MyISAM")
	write(t, db, table.Database.Append, "select 1 n").wantError(t, "MyISAM has no transactions")

	db = dbtest.New(t, dbtest.SQLite)
	write(t, db, table.Database.Create, "select 'NaN'::float8 f").wantError(t, `column "f"`, "NaN")
	db.Exec(t, "CREATE TABLE w (n decimal(30,2))")
	write(t, db, table.Database.Append, "select 12345678901234567.89 n").wantError(t, "would round")
}

func TestSQLiteChangesNoTextInSilence(t *testing.T) {
	db := dbtest.New(t, dbtest.SQLite)
	for _, declared := range []string{"(s STRING)", "(s UUID)", "(s JSON)", "(s ANY)"} {
		db.Exec(t, "DROP TABLE IF EXISTS w; CREATE TABLE w "+declared)
		for _, text := range []string{"007", "1.50", " 7", "1e3", "1e+20", "-0", "5.", "0.00001", "12345678901234567890", "0.1234567890123456"} {
			write(t, db, table.Database.Append, "select '"+text+"' s").wantError(t, `column "s"`, "as a number")
		}
		write(t, db, table.Database.Append, "select * from (values ('7'), ('-1.5'), ('0.0001'), ('0x10'), ('1-2'), ('007x')) v(s)").wantRows(t)
		query(t, db.URL, "select s from d.w order by s").wantRows(t, "-1.5", "0.0001", "007x", "0x10", "1-2", "7")
	}
	write(t, db, table.Database.Append, "select 12345678901234567.89 s").wantError(t, "would round")
	for _, declared := range []string{"(s)", "(s ANY) STRICT", "(s varchar(9))"} {
		db.Exec(t, "DROP TABLE w; CREATE TABLE w "+declared)
		write(t, db, upsertBy("s"), "select '007' s").wantRows(t)
		wantTable(t, db, "SELECT s FROM w", "007")
	}
}

func TestSQLitesUpsertsCompareValues(t *testing.T) {
	db := dbtest.New(t, dbtest.SQLite)
	for _, c := range []struct{ declared, stored, same, other string }{
		{"DATETIME", "2024-01-02T03:04:05.000", "timestamp '2024-01-02 03:04:05'", "'2024-01-02 03:04:06'"},
		{"TIMESTAMPTZ", "2024-01-02 05:04:05+02:00", "timestamptz '2024-01-02 03:04:05Z'", "'2024-01-02 05:04:05Z'"},
		{"DATE", "2024-01-02 00:00:00", "date '2024-01-02'", "'2024-01-03'"},
		{"CHAR(3)", "x", "'x  '", "' x'"},
		{"BOOLEAN", "true", "true", "false"},
		{"FLOAT4", "0.1", "0.1::real", "0.5::real"},
		{"DECIMAL TEXT", "1.50", "1.5", "15"},
		{"INTERVAL", "1 day -01:00:00", "interval '23 hours'", "'1 day'"},
	} {
		db.Exec(t, "DROP TABLE IF EXISTS w; CREATE TABLE w (k "+c.declared+", s TEXT COLLATE NOCASE, v INT, PRIMARY KEY (k, s))")
		db.Insert(t, "w", [][]string{{c.stored, "a", "1"}, {c.stored, "b", "2"}})
		write(t, db, upsertBy("k", "s"), "select * from (values ("+c.same+", 'A', 3), ("+c.other+", 'a', 4)) r(k, s, v)").wantRows(t)
		wantTable(t, db, "SELECT s, v FROM w ORDER BY v", "b|2", "a|3", "a|4")
	}

	db.Exec(t, "DROP TABLE w")
	write(t, db, upsertBy("k"), "select k::numeric from (values ('1.5'), ('1.50')) r(k)").wantError(t, "not unique in the key")
	numbers(t, db, 5000)
	for range 2 {
		write(t, db, upsertBy("k"), "select date '2000-01-01' + n::int k, n from d.t").wantRows(t)
	}
	wantTable(t, db, "SELECT count(*) FROM w", "5000")
}

func TestConnectionLostInMidWrite(t *testing.T) {
	eachServer(t, func(t *testing.T, db *dbtest.DB) {
		numbers(t, db, 5000)
		for i, how := range []writer{table.Database.Create, table.Database.Append} {
			var cut atomic.Bool
			address := startRelay(t, db, func(toServer bool, _ []byte, total int) bool { return toServer && total > 300_000 && !cut.Swap(true) })
			write(t, &dbtest.DB{URL: address}, how, "select * from d.t").wantRows(t)
			if wantTable(t, db, "SELECT count(*) FROM w", []string{"5000", "10000"}[i]); !cut.Load() {
				t.Error("no connection was cut")
			}
		}
		wantTables(t, db, "t", "w")

		// A commit whose answer is lost is not tried again.
		var committing atomic.Bool
		address := startRelay(t, db, func(toServer bool, piece []byte, _ int) bool {
			if toServer {
				committing.Store(strings.Contains(string(piece), "COMMIT") && !strings.Contains(string(piece), "COMMITTED"))
			}
			return !toServer && committing.Load()
		})
		write(t, &dbtest.DB{URL: address}, table.Database.Append, "select 0 n").wantError(t, "not known whether")
		wantTable(t, db, "SELECT count(*) FROM w", "10001")
	})
}

// A detached job's next driver does its last write again, under the same id.
func TestWriteWithAnIDIsDoneOnce(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db *dbtest.DB) {
		bigint := dialect.Type{Kind: dialect.Int64}
		try := func(id string, mode dialect.Mode, fault error) error {
			conn, err := dialect.Lookup(string(db.Kind)).Connect(context.Background(), db.URL, "")
			if err != nil {
				return err
			}
			defer conn.Close()
			return conn.(dialect.Writer).Write(context.Background(), dialect.Write{
				Name: "w", Mode: mode, ID: id, Columns: []dialect.Column{{Name: "n", Type: bigint}}, Log: func(string) {},
				Rows: func(yield func([]dialect.Value, error) bool) { yield([]dialect.Value{{Type: bigint, Int: 7}}, fault) },
			})
		}
		for id, mode := range []dialect.Mode{dialect.Create, dialect.Append} {
			name := []string{"first", "second"}[id]
			if err := try(name, mode, errors.New("a fault")); err == nil {
				t.Error("the fault was lost")
			}
			if err := errors.Join(try(name, mode, nil), try(name, mode, nil)); err != nil {
				t.Error(err)
			}
		}
		wantTable(t, db, "SELECT n FROM w", "7", "7")
		wantTables(t, db, "gamelan_writes", "w")
	})
}
