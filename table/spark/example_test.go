package spark_test

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
)

func build(t *testing.T, path string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), filepath.Base(path))
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, "../../"+path).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return program
}

func TestTheExampleUsesThreePlatforms(t *testing.T) {
	spark, shop := dbtest.New(t, dbtest.Spark), dbtest.New(t, dbtest.Postgres)
	program, path := build(t, "examples/loyalty"), filepath.Join(t.TempDir(), "report.json")
	loyalty := func(args ...string) []byte {
		cmd := exec.CommandContext(t.Context(), program, append(args, "--state-dir", t.TempDir())...)
		cmd.Env, cmd.Stderr = append(os.Environ(), "SPARK_URL="+spark.URL, "SHOP_URL="+shop.URL), t.Output()
		out, err := cmd.Output()
		check(t, err)
		return out
	}
	const purchases = 20_000
	loyalty("--make-purchases", "20000")
	type reward struct{ Customer, Points int }
	var got, want []reward
	check(t, json.Unmarshal(loyalty("--tiers", "../../examples/loyalty/tiers.csv", "--report", path, "--explain"), &got))

	for customer := range 100 {
		cents := 0
		for i := customer; i < purchases; i += 100 {
			cents += 100 + i*37%5000
		}
		points := cents * []int{1, 2, 5}[customer%3] / 10_000
		for step := 1; step*100_000 <= cents; step++ {
			points += step
		}
		if customer%10 != 0 {
			want = append(want, reward{customer, points})
		}
	}
	slices.SortStableFunc(want, func(a, b reward) int { return cmp.Compare(b.Points, a.Points) })
	if !slices.Equal(got, want[:3]) {
		t.Errorf("got %v, want %v", got, want[:3])
	}

	r, text := readReport(t, path)
	for name, platform := range map[string]crossplan.Platform{"purchases": "spark", "customers": "sql", "tiers.csv": "local", "reward": "local"} {
		found := false
		for _, op := range r.Operators {
			found = found || strings.HasSuffix(op.Name, name) && op.Platform == platform
		}
		if !found || !slices.Contains(r.Platforms, platform) {
			t.Errorf("%s did not run on %s:\n%s", name, platform, text)
		}
	}
}
