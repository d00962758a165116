package database_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/internal/devcluster"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/rdd/rddtest"
	"github.com/gamelan-dataflow/gamelan/table"
)

// urlVariable is set for the driver alone.
const urlVariable = "TEST_DATABASE_URL"

// copyJob appends t to w and tallies that. The first process to meet a late row
// makes the given file, if there is one, and dies with part of its rows staged.
var copyJob = rdd.Define("copy", func(c *rdd.Context, crashed string) ([]string, error) {
	d := table.Open(c, os.Getenv(urlVariable))
	rows := table.ToDataset[number](d.Table("t")).Filter(func(row number) bool {
		if crashed != "" && *row.N == 29_000 && os.Mkdir(crashed, 0o777) == nil {
			os.Exit(3)
		}
		return true
	})
	if err := d.Append("w", table.FromDataset(rows)); err != nil {
		return nil, err
	}
	return printed(table.SQL(c, "select count(*), sum(n) from d.w", table.Tables{"d": d}), table.CSV)
})

func TestOnACluster(t *testing.T) {
	dir := t.TempDir()
	cluster, err := devcluster.InProcess(t.Context(), dir, 2, 1)
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	opts := []rdd.RunOption{rdd.Cluster(cluster.File()), rdd.Platform("cluster"), rdd.SplitSize(100_000)}

	eachDatabase(t, func(t *testing.T, db *dbtest.DB) {
		numbers(t, db, 30_000)
		t.Setenv(urlVariable, db.URL)
		o := run(t, copyJob, filepath.Join(t.TempDir(), "crashed"), opts...)
		if o.wantRows(t, "30000,450015000"); o.report.TasksRerun == 0 || fmt.Sprint(o.report.Platforms) != "[cluster sql]" || o.report.RowsFromSQL != 30_001 {
			t.Errorf("the report is wrong:\n%s", o.explain)
		}
		wantTables(t, db, "t", "w")
		if db.Kind != dbtest.SQLite {
			cancelMidway(t, db, opts...)
		}
	})

	t.Run("executors that cannot connect", func(t *testing.T) {
		db := dbtest.New(t, dbtest.Postgres)
		numbers(t, db, 30_000)
		t.Setenv("PGAPPNAME", "the driver")
		var refused atomic.Int32
		t.Setenv(urlVariable, startRelay(t, db, func(toServer bool, piece []byte, _ int) bool {
			return toServer && strings.Contains(string(piece), "application_name\x00gamelan") && refused.Add(1) > 0
		}))
		if run(t, copyJob, "", opts...).wantRows(t, "30000,450015000"); refused.Load() == 0 {
			t.Error("no executor tried to connect")
		}
		t.Setenv(urlVariable, strings.Replace(db.URL, dbtest.Password, dbtest.Password+"x", 1))
		run(t, copyJob, "", opts...).wantError(t, "password authentication failed")
	})

	// Listings, journals and executors' logs all come from these files.
	files := 0
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type().IsRegular() {
			text, _ := os.ReadFile(path)
			if program := bytes.Contains(text, []byte("TestOnACluster.func")) && len(text) > 10<<20; !program && bytes.Contains(text, []byte(dbtest.Password)) {
				t.Errorf("%s holds the password", path)
			}
			files++
		}
		return nil
	})
	if files == 0 {
		t.Error("the cluster has no files")
	}
}

func TestReplayInRDDTest(t *testing.T) {
	db := dbtest.New(t, dbtest.Postgres)
	numbers(t, db, 1000)
	t.Setenv(urlVariable, db.URL)
	if got := rddtest.Run(t, copyJob, ""); fmt.Sprint(got) != "[1000,500500]" {
		t.Errorf("got %v", got)
	}
}
