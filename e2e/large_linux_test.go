//go:build large

package e2e

import (
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/bench/answers"
	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
)

func init() { patience = 20 * time.Minute }

// Under the budget, a process's resident memory stays below the bound.
var budget = []string{"--memory", "256MiB"}

const bound = 400 << 20

// staysInBounds waits for a job to succeed, and checks its peak of memory.
func (r *run) staysInBounds() *run {
	r.t.Helper()
	peak := r.succeeds().State().SysUsage().(*syscall.Rusage).Maxrss << 10
	if r.t.Logf("peak resident memory: %d MiB", peak>>20); peak >= bound {
		r.t.Errorf("that is not under %d MiB", bound>>20)
	}
	return r
}

// tally is what the large jobs print: a count of pairs, and the sum of each half.
type tally struct{ Rows, Keys, Values int64 }

// below is the sum of the numbers below n.
func below(n int64) int64 { return n * (n - 1) / 2 }

func TestLargeJobsInBoundedMemory(t *testing.T) {
	const keys, values, joined = 50_000_000, 40_000_000, 40_000_000
	// Half of the joined rows have the key 1, and the others an even key each.
	const joinedKeys = joined/2 + (joined/2)*(joined/2-1)
	for _, c := range []struct {
		job, variant string
		rows         int
		want         tally
	}{
		{"many-keys", "", keys, tally{keys, below(keys), below(2 * keys)}},
		{"skewed-join", "left", joined, tally{joined, joinedKeys, below(joined) + joinedKeys}},
		{"skewed-join", "right", joined, tally{joined, joinedKeys, below(joined) + joinedKeys}},
		{"one-key", "", values, tally{1, 7, below(values)}},
		{"one-key", "sorted", values, tally{1, 7, below(values)}},
	} {
		t.Run(c.job+"/"+c.variant, func(t *testing.T) {
			r := newUser(t, nil).job(c.job, append([]string{"--variant", c.variant, "--rows", strconv.Itoa(c.rows)}, budget...)...)
			if got := result[tally](r.staysInBounds()); got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func TestLargeSortInBoundedMemory(t *testing.T) {
	u := newUser(t, nil)
	in := u.generate("records", "2G", "in")
	u.example("sort", append([]string{"--in", in}, budget...)...).staysInBounds()
	check(t, answers.Check("sort", u.out, in))
}

func TestLargeBlock(t *testing.T) {
	const rows = 2100 // of 1 MiB
	startCluster(t, 1, 2).onBoth(t, "over 2 GiB", func(t *testing.T, u *user) {
		got := result[tally](u.job("one-block", "--rows", strconv.Itoa(rows), "--compression", "none"))
		if want := (tally{rows, below(rows), rows << 20}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
		if first := u.report().Stages[0]; first.Partitions != 1 || first.Bytes <= 2<<30 {
			t.Errorf("the shuffle had %d bytes in %d blocks", first.Bytes, first.Partitions)
		}
	})
}

func TestLargeInputGoesToTheCluster(t *testing.T) {
	needTwoCores(t)
	c, u := startCluster(t, 1, 2), newUser(t, nil)
	in := u.generate("records", "1G", "in")
	u.example("sort", "--in", in, "--cluster", c.File, "--slots", "1").succeeds()
	u.ranOn(crossplan.Cluster)
	check(t, answers.Check("sort", u.out, in))
}

func TestLargeLoopDoesNotGrowScratch(t *testing.T) {
	c := startCluster(t, 1, 2)
	u := newUser(t, c)
	gates := []string{"round-10", "round-500", "end"}
	for _, gate := range gates {
		u.close(gate, 0)
	}
	r := u.job("rounds", "--variant", "uncache", "--rounds", "1000")
	for _, gate := range gates {
		u.await(r, gate, 0, 1)
		// The cache before the last is freed by the next action.
		clustertest.Eventually(t, "scratch holds only two caches at "+gate, func() bool {
			stages, err := filepath.Glob(filepath.Join(c.Dir, "worker-*", "scratch", "*", "*"))
			check(t, err)
			blocks := len(c.blocks(c.workers[0])) + len(c.blocks(c.workers[1]))
			return len(stages) <= 2*len(c.workers) && blocks >= defaultParts && blocks <= 2*defaultParts
		})
		u.open(gate)
	}
	if got := result[roundsResult](r).Sums; !slices.Equal(got, roundSums(defaultRows, 1000, "uncache")) {
		t.Errorf("the sums are wrong: %v", got)
	}
}
