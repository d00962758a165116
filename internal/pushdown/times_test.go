//go:build large

package pushdown_test

import (
	"context"
	"flag"
	"fmt"
	"iter"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
)

var timedRows = flag.Int("timed-rows", 1_000_000, "time each kind of query under each mode, on a table of so many rows")

// timedQueries each lean on one of the speeds that a dialect gives.
var timedQueries = [][2]string{
	{"scan", "select count(*), max(id) from d.t"},
	{"fetch 1", "select id from d.t"},
	{"fetch 4", "select id, few, many, note from d.t"},
	{"filter", "select id from d.t where few = 3 and many > 10"},
	{"compute", "select sum(id * 2 + many - few) from d.t"},
	{"few groups", "select few, count(*), sum(many) from d.t group by few"},
	{"many groups", "select half, count(*) from d.t group by half"},
	{"sort", "select id from d.t order by half, id"},
	{"top", "select id from d.t order by half, id limit 10"},
	{"join on a key", "select count(*), max(s.v) from d.t join d.s on t.many = s.id"},
	{"join without", "select count(*), max(s.v) from d.t join d.s on t.many = s.k"},
	{"multiply", "select a.id, b.id from d.t a join d.t b on a.few = b.few where a.id < 10000 and b.id < 10000"},
	{"multiply, sum", "select max(a.id + b.id) from d.t a join d.t b on a.few = b.few where a.id < 10000 and b.id < 10000"},
	{"keys", "select t.id from d.t join f on t.half = f.k"},
}

var drainJob = rdd.Define("drain", func(c *rdd.Context, w work) ([]string, error) {
	_, err := table.DrainArrow(table.SQL(c, w.SQL, table.Tables{"d": table.Open(c, w.D), "f": table.ReadCSV(c, w.F)}), discard)
	return nil, err
})

// TestTimes prints the seconds from which the dialects' speeds are set, and auto's
// beside them, on its first run and its second. It takes minutes, and wants a quiet host:
//
//	go test -tags large -run TestTimes -v -timeout 0 ./internal/pushdown
func TestTimes(t *testing.T) {
	keys := []string{"k"}
	for i := range 1000 {
		keys = append(keys, fmt.Sprint(37*i))
	}
	file := writeFile(t, keys...)
	eachDatabase(t, func(t *testing.T, db *dbtest.DB) {
		db.Exec(t, "CREATE TABLE t (id integer PRIMARY KEY, few integer, many integer, half integer, note varchar(40))")
		db.Exec(t, "CREATE TABLE s (id integer PRIMARY KEY, k integer, v integer)")
		fill(t, db, "t", fmt.Sprintf("n, n %% 100, (n * 31) %% 50000, (n * 1999) %% %d, 'twenty letters of it'", *timedRows/2), 1, *timedRows)
		fill(t, db, "s", "n, n, n % 7", 0, 49_999)
		analyze(t, db, "t")
		analyze(t, db, "s")
		for _, query := range timedQueries {
			line, state := fmt.Sprintf("%-14s", query[0]), t.TempDir()
			for _, mode := range []string{"always", "never", "auto", "auto"} {
				opts := []rdd.RunOption{rdd.Pushdown(mode)}
				if mode == "auto" {
					opts = append(opts, rdd.StateDir(state))
				}
				o, estimate := run(t, drainJob, work{D: db.URL, F: file, SQL: query[1]}, opts...), 0.0
				if o.err != nil {
					t.Fatal(o.err)
				}
				for _, s := range o.report.Statements {
					estimate += s.EstimatedSeconds
				}
				line += fmt.Sprintf(" | %s %.3f s (%.3f priced), %d rows", mode, o.report.Seconds, estimate, o.report.RowsFromSQL)
			}
			t.Log(line)
		}
	})
}

func discard(_ context.Context, _ *arrow.Schema, batches iter.Seq[arrow.RecordBatch]) (rows int64, _ error) {
	for b := range batches {
		rows += b.NumRows()
	}
	return rows, nil
}
