//go:build large

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/bench/answers"
	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
)

func init() { patience = 20 * time.Minute }

// Under the budget, a process's resident memory stays below the bound.
const (
	budget = "256MiB"
	bound  = 400 << 20
)

func checkPeak(t testing.TB, who string, kibibytes int64) {
	t.Helper()
	if t.Logf("peak resident memory of %s: %d MiB", who, kibibytes>>10); kibibytes<<10 >= bound {
		t.Errorf("that is not under %d MiB", bound>>20)
	}
}

// staysInBounds waits for a job to succeed, and checks its peak of memory.
func (r *run) staysInBounds() *run {
	r.t.Helper()
	checkPeak(r.t, "the driver", r.succeeds().State().SysUsage().(*syscall.Rusage).Maxrss)
	return r
}

// peakOf returns the most resident memory that a live process has had, in KiB.
func peakOf(t testing.TB, pid int) (kibibytes int64) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	check(t, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &kibibytes)
	check(t, err)
	return kibibytes
}

// tally is what the large jobs print: a count of pairs, and the sum of each half.
type tally struct{ Rows, Keys, Values int64 }

// below is the sum of the numbers below n.
func below(n int64) int64 { return n * (n - 1) / 2 }

func TestLargeJobsInBoundedMemory(t *testing.T) {
	const keys, values, joined = 50_000_000, 40_000_000, 40_000_000
	// Half of the joined rows have the key 1, and the others an even key each.
	const joinedKeys = joined/2 + (joined/2)*(joined/2-1)
	workers := newCluster(t, clustertest.Options{Workers: 2, Slots: 1, Memory: budget})
	for _, c := range []struct {
		job, variant string
		rows         int
		want         tally
	}{
		{"many-keys", "sum", keys, tally{keys, below(keys), below(2 * keys)}},
		{"skewed-join", "left", joined, tally{joined, joinedKeys, below(joined) + joinedKeys}},
		{"skewed-join", "right", joined, tally{joined, joinedKeys, below(joined) + joinedKeys}},
		{"one-key", "unsorted", values, tally{1, 7, below(values)}},
		{"one-key", "sorted", values, tally{1, 7, below(values)}},
	} {
		workers.onBoth(t, c.job+"-"+c.variant, func(t *testing.T, u *user) {
			u.close("end", 0)
			r := u.job(c.job, "--variant", c.variant, "--rows", strconv.Itoa(c.rows), "--memory", budget)
			for len(u.visits("end")) == 0 && !clustertest.Gone(r.PID()) {
				time.Sleep(100 * time.Millisecond)
			}
			// An executor whose attempt lost to a speculative one may have been killed.
			live := map[int]bool{}
			for _, v := range u.visits("tally") {
				if !live[v.PID] && !clustertest.Gone(v.PID) {
					live[v.PID] = true
					checkPeak(t, "a process that ran tasks", peakOf(t, v.PID))
				}
			}
			if len(live) == 0 {
				t.Error("no process that ran a task is left to measure")
			}
			u.open("end")
			if got := result[tally](r.staysInBounds()); got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func TestLargeSortInBoundedMemory(t *testing.T) {
	u := newUser(t, nil)
	in := u.generate("records", "2G", "in")
	u.example("sort", "--in", in, "--memory", budget).staysInBounds()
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
	if got := result[roundsResult](r).Sums; !slices.Equal(got, roundSums(1000, "uncache")) {
		t.Errorf("the sums are wrong: %v", got)
	}
}
