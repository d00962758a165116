//go:build large

package spark_test

import (
	"bufio"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/internal/tpch"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
)

func TestSparkAllOfTPCH(t *testing.T) { compareTPCH(t, slices.Concat(tpch.Queries(), tpch.Variants())) }

func TestSparkStreamsFiveMillionRows(t *testing.T) {
	// The bound is that of every large test under this budget. The rows alone have more bytes.
	const rows, bound = 5_000_000, 400 << 20
	db := dbtest.New(t, dbtest.Spark)
	db.Exec(t, fmt.Sprintf("CREATE VIEW numbers AS SELECT id, repeat(string(id), 12) AS text FROM range(0, %d, 1, 50)", rows))
	cmd := exec.CommandContext(t.Context(), clustertest.Gamelan(t), "sql", "--memory", "256MiB", "--state-dir", t.TempDir(),
		"--db", "s="+db.URL, "--format", "csv", "select * from s.numbers")
	cmd.Stderr = t.Output()
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	lines, n := bufio.NewScanner(out), 0
	for lines.Scan(); lines.Scan(); n++ {
		if id := strconv.Itoa(n); lines.Text() != id+","+strings.Repeat(id, 12) {
			t.Fatalf("row %d is %s", n, lines.Text())
		}
	}
	check(t, cmd.Wait())
	peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10
	if t.Logf("the peak was %d MiB", peak>>20); n != rows || peak >= bound {
		t.Errorf("%d rows came, in %d MiB", n, peak>>20)
	}
}

func TestSparkTakesRowsInSeveralRequests(t *testing.T) {
	db := dbtest.New(t, dbtest.Spark)
	run(t, db.URL, func(c *rdd.Context, spark table.Database) ([]string, error) {
		type row struct {
			ID   int64
			Text string
		}
		rows := table.FromDataset(rdd.Map(rdd.Range(c, 20_000), func(i int64) row { return row{i, strings.Repeat("x", 1000)} }))
		if err := spark.Append("t", rows); err != nil {
			return nil, err
		}
		return nil, spark.Append("t", rows)
	}).wantRows(t)
	wantInSpark(t, db, "SELECT count(*), count(DISTINCT id), sum(length(text)) FROM t", "40000|20000|40000000")
}

func TestSparkServesACluster(t *testing.T) {
	db, cluster := dbtest.New(t, dbtest.Spark), clustertest.Start(t, clustertest.Options{Workers: 2, Slots: 1})
	db.Exec(t, "CREATE VIEW numbers AS SELECT id FROM range(1000)")
	path := filepath.Join(t.TempDir(), "report.json")
	cmd := exec.CommandContext(t.Context(), clustertest.Gamelan(t), "sql", "--cluster", cluster.File, "--platform", "cluster", "--pushdown", "always",
		"--state-dir", t.TempDir(), "--report", path, "--db", "s="+db.URL, "--table", "f="+writeFile(t, "f.csv", awkward), "--format", "csv",
		"select sum(id) over (order by id) total from s.numbers join f using (id) order by 1")
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if r, text := readReport(t, path); err != nil || string(out) != "total\n1\n3\n6\n10\n" || r.RowsFromSQL != 4 || !slices.Contains(r.Platforms, "cluster") {
		t.Errorf("got %q, %v\n%s", out, err, text)
	}
}

func TestSparkDiesInMidResult(t *testing.T) {
	url, kill := dbtest.MortalSpark(t)
	t.Setenv("GAMELAN_TEST_SPARK", url)
	db := dbtest.Lasting(t, dbtest.Spark)
	db.Exec(t, "CREATE VIEW numbers AS SELECT id FROM range(0, 100000000, 1, 1000)")
	p := newProxy(t, db.URL, false)
	p.seen.Store(new(func(bytes int64) bool {
		if bytes > 4<<20 {
			kill()
		}
		return false
	}))
	t.Log(run(t, p.url, sumIDs).wantError(t, "sc://127.0.0.1:", "connect").err)
}
