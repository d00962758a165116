package stream_test

import (
	"errors"
	"os"
	"reflect"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/stream"
	"github.com/gamelan-dataflow/gamelan/table"
	_ "github.com/gamelan-dataflow/gamelan/table/mysql"
	_ "github.com/gamelan-dataflow/gamelan/table/postgres"
	_ "github.com/gamelan-dataflow/gamelan/table/sqlite"
)

func TestATableIsUpdatedOnceTheBatchIsCommitted(t *testing.T) {
	for _, kind := range dbtest.Kinds {
		t.Run(string(kind), func(t *testing.T) { testUpdates(t, dbtest.New(t, kind)) })
	}
}

func testUpdates(t *testing.T, db *dbtest.DB) {
	s := newSite(t)
	run := func(repeat bool, fault error) error {
		return second(s.run(func(b *stream.Batch) error {
			rows := table.SQL(b.Context(), "SELECT word FROM t WHERE word <> 'skip'", table.Tables{"t": stream.Files(b, "lines", s.path("in"), table.ReadCSV)})
			words := rdd.Map(table.ToDataset[struct{ Word string }](rows), func(r struct{ Word string }) string { return r.Word })
			changed := rdd.Map(stream.Merge(b, "counts", ones(words), add).Changed(), func(p count) visit { return visit{p.Key, int64(p.Value)} })
			if repeat {
				changed = changed.Union(changed)
			}
			if err := stream.Upsert(b, "db", table.Open(b.Context(), db.URL), "counts", table.FromDataset(changed), "page"); err != nil {
				return err
			}
			return fault
		}))
	}
	holds := func(want ...string) {
		t.Helper()
		expect(t, "the table", db.Rows(t, `SELECT page, views FROM counts`), want...)
	}
	db.Exec(t, `CREATE TABLE counts (page varchar(20) PRIMARY KEY, views integer)`)
	s.put("1.csv", "word", "a", "b", "skip")
	expectError(t, run(false, os.ErrClosed), "already closed")
	expectError(t, run(true, nil), "the key (page) is NULL or repeated")
	holds()
	must(0, run(false, nil))
	must(0, run(false, nil))
	holds("a|1", "b|1")

	db.Exec(t, `ALTER TABLE counts RENAME COLUMN views TO other`)
	s.put("2.csv", "word", "a")
	expectError(t, run(false, nil), `no column "views"`, "the rows are committed")
	expectError(t, second(s.run(func(*stream.Batch) error { return nil })), `the sink "db" has committed rows`)
	db.Exec(t, `ALTER TABLE counts RENAME COLUMN other TO views`)
	s.put("3.csv", "word", "c")
	must(0, run(false, nil))
	holds("a|2", "b|1", "c|1")
}

// A row goes through the outbox's files on its way, and must come out as a job's own Upsert leaves it.
func TestAnOutboxKeepsEveryValue(t *testing.T) {
	const query = `SELECT 1 AS id, true AS flag, 2.5::float8 AS ratio, 12345678901234567.89::numeric(30, 2) AS price, 'é"' AS label, '' AS blank,
		NULL::bigint AS absent, date '1969-12-31' AS since, timestamp '2026-03-01 10:00:00.123456' AS wall, timestamptz '2026-03-01 10:00:00+02' AS instant`
	for _, kind := range dbtest.Kinds {
		t.Run(string(kind), func(t *testing.T) {
			s, db := site{t, t.TempDir() + "/tenant=a[1]"}, dbtest.New(t, kind)
			must(s.run(func(b *stream.Batch) error {
				to, rows := table.Open(b.Context(), db.URL), table.SQL(b.Context(), query, nil)
				return errors.Join(to.Upsert("direct", rows, "id"), stream.Upsert(b, "db", to, "streamed", rows, "id"))
			}))
			got, want := must(db.Query("SELECT * FROM streamed")), must(db.Query("SELECT * FROM direct"))
			if !reflect.DeepEqual(got, want) || len(got.Rows) != 1 {
				t.Errorf("the table holds\n%v %v, and should hold\n%v %v", got.Columns, got.Lines(), want.Columns, want.Lines())
			}
		})
	}
}
