package placetest

import (
	"encoding/json"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gamelan-dataflow/gamelan/e2e/gate"
	"github.com/gamelan-dataflow/gamelan/internal/devcluster"
	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

func TestMain(m *testing.M) {
	rdd.Init()
	m.Run()
}

type (
	pair  = rdd.Pair[int64, int64]
	pairs = rdd.Dataset[pair]
)

func add(x, y int64) int64 { return x + y }

// numbers has the rows (i, i) for each i below n.
func numbers(c *rdd.Context, n int64, partitions int) pairs {
	return rdd.Map(rdd.Range(c, n, rdd.Partitions(partitions)), func(i int64) pair { return rdd.KV(i, i) })
}

// visiting passes each partition through a gate.
func visiting(d pairs, gates gate.Dir, name string, opts ...rdd.Option) pairs {
	return rdd.MapPartitions(d, func(t *rdd.Task, rows iter.Seq[pair], emit func(pair)) error {
		for row := range rows {
			emit(row)
		}
		return gates.Pass(t.Context(), name, t.Partition())
	}, append(opts, rdd.Named(name))...)
}

// visitors counts a gate's visits from this process, which is the driver, and from others.
func visitors(t *testing.T, gates gate.Dir, name string) (here, there int) {
	t.Helper()
	visits, err := gates.Visits(name)
	if err != nil {
		t.Fatal(err)
	}
	there = len(slices.DeleteFunc(slices.Clone(visits), func(v gate.Visit) bool { return v.PID == os.Getpid() }))
	return len(visits) - there, there
}

func total(d pairs) (int64, error) {
	sum, err := d.Reduce(func(x, y pair) pair { return rdd.KV(int64(0), x.Value+y.Value) })
	return sum.Value, err
}

func startCluster(t *testing.T, workers, slots int) rdd.RunOption {
	t.Helper()
	cluster, err := devcluster.InProcess(t.Context(), t.TempDir(), workers, slots)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { cluster.Close() })
	return rdd.Cluster(cluster.File())
}

// run runs a job that must succeed, and returns its result and report.
func run[A, R any](t *testing.T, job *rdd.Job[A, R], args A, opts ...rdd.RunOption) (R, *report.Report) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.json")
	result, err := job.Run(t.Context(), args, append(opts, rdd.Report(path))...)
	if err != nil {
		t.Fatalf("%+v: %v", args, err)
	}
	var r report.Report
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err != nil {
		t.Fatal(err)
	}
	return result, &r
}

func named(t *testing.T, r *report.Report, name string) *report.Operator {
	t.Helper()
	i := slices.IndexFunc(r.Operators, func(op *report.Operator) bool { return op.Name == name })
	if i < 0 {
		t.Fatalf("the report has no operator %q", name)
	}
	return r.Operators[i]
}
