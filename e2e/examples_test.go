package e2e

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/bench/answers"
	"github.com/gamelan-dataflow/gamelan/crossplan"
)

// ranOn checks the platforms in the last job's report.
func (u *user) ranOn(want ...crossplan.Platform) {
	u.t.Helper()
	if r := u.report(); !slices.Equal(r.Platforms, want) {
		u.t.Errorf("the job ran on %v, want %v; its first action says %q", r.Platforms, want, r.Actions[0].Reason)
	}
}

func TestExamplesAgreeWithDirectPrograms(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2)
	for example, inputs := range map[string][]struct{ kind, size, file string }{
		"wordcount": {{"text", "400k", "in"}},
		"sort":      {{"records", "400k", "in"}},
		"pagerank":  {{"edges", "40k", "in"}},
		"kmeans":    {{"points", "3k", "in"}},
		"join":      {{"orders", "20k", "in/orders.csv"}, {"customers", "2k", "in/customers.csv"}},
	} {
		t.Run(example, func(t *testing.T) {
			local, remote := newUser(t, nil), newUser(t, c)
			for _, in := range inputs {
				check(t, os.MkdirAll(filepath.Dir(local.path(in.file)), 0o777))
				local.generate(in.kind, in.size, in.file)
			}
			local.start(program(t, "bench/direct"), example, "in", "want").succeeds()
			for platform, u := range map[crossplan.Platform]*user{crossplan.Local: local, crossplan.Cluster: remote} {
				u.example(example, "--in", local.path("in"), "--split-size", "70kB").succeeds()
				check(t, answers.Check(example, u.out, local.path("want")))
				if u.ranOn(platform); u.report().Operators[0].Partitions < 4 {
					t.Errorf("the input was read in %d splits", u.report().Operators[0].Partitions)
				}
			}
			sameLines(t, remote.output(), local.output())
		})
	}
	c.isIdle()
}

// byVertex parses "vertex value" lines, less those of vertices out of reach.
func byVertex(t *testing.T, lines []string) map[int64]float64 {
	values := map[int64]float64{}
	for _, line := range lines {
		var vertex int64
		var text string
		_, err := fmt.Sscan(line, &vertex, &text)
		check(t, err)
		value, err := strconv.ParseFloat(text, 64)
		if check(t, err); value < math.MaxInt64 {
			values[vertex] = value
		}
	}
	return values
}

func TestGraphalyticsResults(t *testing.T) {
	t.Parallel()
	graph, err := filepath.Abs("../../shared/data/graphalytics/example-directed")
	check(t, err)
	if _, err := os.Stat(graph + ".e"); err != nil {
		t.Skipf("the published graph is not beside the checkout: %v", err)
	}
	agrees := func(t *testing.T, got map[int64]float64, algorithm string) {
		published, err := os.ReadFile(graph + "-" + algorithm)
		check(t, err)
		want := byVertex(t, slices.Collect(strings.Lines(string(published))))
		for vertex, value := range want {
			if mine, found := got[vertex]; !found || math.Abs(mine-value) > 1e-12 || len(got) != len(want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	}
	c := startCluster(t, 1, 2)
	c.onBoth(t, "PR", func(t *testing.T, u *user) {
		agrees(t, result[map[int64]float64](u.job("pagerank", "--in", graph, "--rounds", "2", "--split-size", "40B")), "PR")
	})
	for algorithm, hops := range map[string]string{"SSSP": "--hops=false", "BFS": "--hops"} {
		c.onBoth(t, algorithm, func(t *testing.T, u *user) {
			u.example("shortestpaths", "--in", graph+".e", hops, "--split-size", "40B").succeeds()
			agrees(t, byVertex(t, u.output()), algorithm)
		})
	}
}
