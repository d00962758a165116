package adapttest

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/devcluster"
	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

var cluster devcluster.Shared

func TestMain(m *testing.M) {
	rdd.Init()
	if slices.Contains(os.Args, "--mark") { // as a detached job's driver
		rdd.Main(resumed)
		return
	}
	os.Unsetenv("GAMELAN_STATE_DIR")
	defer cluster.Close()
	m.Run()
}

func clusterFile(t *testing.T) string {
	t.Helper()
	file, err := cluster.File()
	if err != nil {
		t.Fatal(err)
	}
	return file
}

type (
	pair  = rdd.Pair[int64, int64]
	pairs = rdd.Dataset[pair]
)

// numbered keys the numbers below n.
func numbered(c *rdd.Context, n int64, partitions int, key func(int64) int64) pairs {
	return rdd.KeyBy(rdd.Range(c, n, rdd.Partitions(partitions)), key)
}

// plain is numbered, as a slice.
func plain(n int64, key func(int64) int64) (rows []pair) {
	for i := range n {
		rows = append(rows, rdd.KV(key(i), i))
	}
	return rows
}

func sorted(rows []pair) []pair {
	return slices.SortedFunc(slices.Values(rows), func(a, b pair) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Value, b.Value)) })
}

func wantRows(t *testing.T, what string, got, want []pair) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("%s: row %d is %v, want %v", what, i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%s: %d rows, want %d", what, len(got), len(want))
	}
}

func run[A any](t *testing.T, platform string, job *rdd.Job[A, []pair], args A, opts ...rdd.RunOption) ([]pair, *report.Report) {
	t.Helper()
	file, offered := filepath.Join(t.TempDir(), "report.json"), ""
	if platform == "cluster" {
		offered = clusterFile(t)
	}
	rows, err := job.Run(t.Context(), args, append(opts, rdd.Cluster(offered), rdd.Platform(platform), rdd.Report(file))...)
	if err != nil {
		t.Fatalf("%s: %v", platform, err)
	}
	var r report.Report
	data, err := os.ReadFile(file)
	if err = cmp.Or(err, json.Unmarshal(data, &r)); err != nil {
		t.Fatal(err)
	}
	return rows, &r
}

// onBoth runs a job on each platform, which must give the same rows in the same
// order, by the same decisions.
func onBoth[A any](t *testing.T, job *rdd.Job[A, []pair], args A) ([]pair, *report.Report) {
	t.Helper()
	rows, local := run(t, "local", job, args, rdd.Slots(3), rdd.Memory(2<<30))
	again, remote := run(t, "cluster", job, args)
	wantRows(t, "on the cluster", again, rows)
	if notes(local) != notes(remote) || !slices.Equal(tasks(local), tasks(remote)) {
		t.Errorf("locally %q in %v tasks, and on the cluster %q in %v", notes(local), tasks(local), notes(remote), tasks(remote))
	}
	return rows, local
}

func notes(r *report.Report) string {
	var all []string
	for _, op := range r.Operators {
		if op.Note != "" {
			all = append(all, op.Note)
		}
	}
	return strings.Join(all, "; ")
}

func wantNote(t *testing.T, r *report.Report, part string, want bool) {
	t.Helper()
	if strings.Contains(notes(r), part) != want {
		t.Errorf("the notes are %q; that they have %q should be %v", notes(r), part, want)
	}
}

// tasks counts each stage's, less those that were redone.
func tasks(r *report.Report) (counts []int) {
	for _, s := range r.Stages {
		counts = append(counts, s.Tasks-s.TasksRerun)
	}
	return counts
}
