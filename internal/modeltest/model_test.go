package modeltest

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/gamelan-dataflow/gamelan/internal/devcluster"
	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

func TestMain(m *testing.M) {
	rdd.Init()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "100", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
	m.Run()
}

// leastMemory leaves each of two slots under 200 KiB.
const leastMemory = 1 << 20

// smallCluster returns the options for a run on two workers of the least memory.
func smallCluster(t *testing.T) []rdd.RunOption {
	cluster, err := devcluster.InProcess(context.Background(), t.TempDir(), 2, 2, devcluster.WorkerMemory(leastMemory))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { cluster.Close() })
	return []rdd.RunOption{rdd.Cluster(cluster.File()), rdd.Platform("cluster"), rdd.CheckpointDir(t.TempDir())}
}

func local(t *testing.T) []rdd.RunOption {
	return []rdd.RunOption{rdd.Cluster(""), rdd.Platform("local"), rdd.CheckpointDir(t.TempDir())}
}

func check(t rapid.TB, m *model, opts ...rdd.RunOption) {
	t.Helper()
	results, err := pipelineJob.Run(context.Background(), m.pipeline, opts...)
	if err != nil {
		t.Fatalf("%v\nof %#v", err, m.pipeline)
	}
	if d := m.difference(results); d != "" {
		t.Fatalf("%s", d)
	}
}

func drawCompression(t *rapid.T) rdd.RunOption {
	return rdd.Compression(rapid.SampledFrom([]string{"s2", "zstd", "none"}).Draw(t, "compression"))
}

func TestRandomPipelinesLocally(t *testing.T) {
	opts := local(t)
	rapid.Check(t, func(t *rapid.T) {
		m := drawModel(t)
		check(t, m, append(opts, drawCompression(t), rdd.Memory(leastMemory), rdd.Slots(rapid.IntRange(2, 6).Draw(t, "slots")))...)
		check(t, m, append(opts, drawCompression(t), rdd.Memory(rapid.SampledFrom([]int64{1 << 30, 4 << 20}).Draw(t, "memory")))...)
	})
}

func TestRandomPipelinesOnACluster(t *testing.T) {
	// Each run starts executors, so there are a quarter as many.
	checks := flag.Lookup("rapid.checks").Value
	all, _ := strconv.Atoi(checks.String())
	if err := checks.Set(strconv.Itoa(all/4 + 1)); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = checks.Set(strconv.Itoa(all)) }()
	opts := smallCluster(t)
	rapid.Check(t, func(t *rapid.T) { check(t, drawModel(t), append(opts, drawCompression(t))...) })
}

// On a cluster every block is a file, so the bytes that a report calls spilled
// are only those that an operator had no room for.
func TestEveryOperatorThatHoldsRowsSpills(t *testing.T) {
	opts, file := smallCluster(t), filepath.Join(t.TempDir(), "report.json")
	spills := func(t *testing.T, m *model, s step) {
		if m.add(s); len(m.Steps) == 0 {
			t.Fatal("the step makes too many rows")
		}
		m.act(collect, m.last())
		check(t, m, append(opts, rdd.Report(file))...)
		var r report.Report
		if data, err := os.ReadFile(file); err != nil || json.Unmarshal(data, &r) != nil || r.SpillBytes == 0 {
			t.Errorf("nothing was spilled, or there is no report: %v", err)
		}
	}
	many := source{Rows: 20_000, Keys: 20_000, Partitions: 2}
	for i, op := range operators {
		if op.spills {
			t.Run(op.name, func(t *testing.T) { spills(t, newModel(many, many), step{Operator: i, B: 1, N: 3}) })
		}
		if op.multiplies {
			// The lone row on the left meets more rows than fit in memory.
			t.Run(op.name+" on one key", func(t *testing.T) {
				m := newModel(source{Rows: 20_000, Keys: 10_000, Partitions: 2}, source{Rows: 20_000, Keys: 20_000, Partitions: 2, Skewed: true})
				spills(t, m, step{Operator: i, B: 1})
			})
		}
		if op.order == total {
			t.Run(op.name, func(t *testing.T) {
				spills(t, newModel(source{Rows: 40_000, Keys: 20_000, Partitions: 2}), step{Operator: i})
			})
		}
	}
}
