package spark_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
)

func TestTLSAndTokens(t *testing.T) {
	db := dbtest.New(t, dbtest.Spark)
	db.Exec(t, "CREATE VIEW v AS SELECT 7 AS x")
	p, ask := newProxy(t, db.URL, true), query("select x from s.v")
	trusted := p.url + ";ca=" + p.ca
	for _, o := range []outcome{
		run(t, trusted+";token="+token, ask).wantRows(t, "7"),
		run(t, trusted+";token="+token+"x", ask).wantError(t, "refused the token"),
		run(t, trusted, ask).wantError(t, "refused the token"),
		run(t, p.url+";token="+token, ask).wantError(t, "certificate"),
		run(t, strings.Replace(p.url, "/;", ";", 1)+";token="+token, ask).wantError(t, "sc://HOST:PORT/;"),
	} {
		if strings.Contains(o.text, token[:8]) {
			t.Errorf("the token is shown:\n%s", o.text)
		}
	}
}

// sumIDs adds up the column id of the table numbers in Go, and gives the rows and the sum.
func sumIDs(_ *rdd.Context, spark table.Database) ([]string, error) {
	return table.DrainArrow(spark.Table("numbers"), func(_ context.Context, _ *arrow.Schema, batches iter.Seq[arrow.RecordBatch]) ([]string, error) {
		var rows, sum int64
		for b := range batches {
			for _, id := range b.Column(0).(*array.Int64).Int64Values() {
				rows, sum = rows+1, sum+id
			}
		}
		return []string{fmt.Sprint(rows, " ", sum)}, nil
	})
}

func TestAResultThatBreaksOffIsNeverShort(t *testing.T) {
	db := dbtest.New(t, dbtest.Spark)
	db.Exec(t, "CREATE VIEW numbers AS SELECT id FROM range(0, 400000, 1, 8)")
	p := newProxy(t, db.URL, false)
	var broke atomic.Bool
	p.seen.Store(new(func(bytes int64) bool { return bytes > 2<<20 && broke.CompareAndSwap(false, true) }))
	o := run(t, p.url, sumIDs).wantRows(t, "400000 79999800000")
	if !broke.Load() || o.report.RowsFromSQL != 400000 || !slices.Contains(p.called(), "ReattachExecute") {
		t.Errorf("the result did not break off, or take several calls: %v\n%s", p.called(), o.explain)
	}

	limit := p.bytes.Load() + 1<<20
	p.seen.Store(new(func(bytes int64) bool { return bytes > limit }))
	run(t, p.url, sumIDs).wantError(t, "sc://127.0.0.1:")
}

func TestCancellingInterruptsTheQuery(t *testing.T) {
	db := dbtest.New(t, dbtest.Spark)
	db.Exec(t, "CREATE VIEW endless AS SELECT sum(hash(sha2(cast(id AS string), 256))) AS x FROM range(0, 100000000000, 1, 2)")
	p := newProxy(t, db.URL, false)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	job := rdd.Define("endless", func(c *rdd.Context, _ rdd.None) ([]string, error) {
		rows := table.Open(c, p.url).Table("endless")
		// The first response has the schema, and later ones tell of the tasks' progress.
		var responses atomic.Int32
		p.seen.Store(new(func(int64) bool {
			if !p.planning() && responses.Add(1) == 3 {
				cancel()
			}
			return false
		}))
		return printed(rows)
	})
	if _, err := job.Run(ctx, rdd.None{}, rdd.Pushdown("always"), rdd.StateDir(t.TempDir())); !errors.Is(err, context.Canceled) || !slices.Contains(p.called(), "Interrupt") {
		t.Fatalf("got %v after %v", err, p.called())
	}
	// The query had both of the server's cores, for days.
	wantInSpark(t, db, "SELECT count(*) FROM range(0, 10, 1, 2)", "10")
}

func TestEachActionSeesWhatOthersHaveWritten(t *testing.T) {
	db := dbtest.New(t, dbtest.Spark)
	db.Exec(t, "CREATE TABLE t (id int); INSERT INTO t VALUES (1); CREATE VIEW v AS SELECT * FROM t")
	p := newProxy(t, db.URL, false)
	run(t, p.url, func(_ *rdd.Context, spark table.Database) ([]string, error) {
		sum := func(name string) table.Table { return spark.Table(name).Agg(table.Sum(table.Col("id")).As("id")) }
		ofTable, ofView := sum("t"), sum("v")
		db.Exec(t, "INSERT INTO t VALUES (10)")
		first, err := printed(ofTable)
		db.Exec(t, "INSERT INTO t VALUES (100)")
		return first, errors.Join(err, spark.Create("copy", ofView))
	}).wantRows(t, "11")
	wantInSpark(t, db, "SELECT * FROM copy", "111")
	count := func(method string) int {
		return len(slices.DeleteFunc(p.called(), func(called string) bool { return called != method }))
	}
	if count("Config") != count("ReleaseSession") {
		t.Errorf("a session is left: %v", p.called())
	}
}
