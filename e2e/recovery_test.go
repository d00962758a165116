package e2e

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/bench/answers"
	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/e2e/gate"
	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
)

// half is the partition from which tests close a gate.
const half = defaultParts / 2

// startHalfway starts a job on two workers, and returns once both wait at a gate
// that only the first half of the partitions may pass.
func (u *user) startHalfway(gate, job string, flags ...string) *run {
	u.t.Helper()
	u.close(gate, half)
	r := u.job(job, flags...)
	u.await(r, gate, half, 2)
	return r
}

// partitionsOn lists, in order, the partitions that visited from a worker.
func partitionsOn(worker int, visits []gate.Visit) (partitions []int) {
	for _, v := range visits {
		if v.Parent == worker {
			partitions = append(partitions, v.Partition)
		}
	}
	return slices.Sorted(slices.Values(partitions))
}

// repeats lists, in order, the partition of each visit that was not its first.
func repeats(visits []gate.Visit) (partitions []int) {
	seen := map[int]bool{}
	for _, v := range visits {
		if seen[v.Partition] {
			partitions = append(partitions, v.Partition)
		}
		seen[v.Partition] = true
	}
	return slices.Sorted(slices.Values(partitions))
}

func TestKilledWorkerCostsOnlyItsOwnTasks(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2)
	u := newUser(t, c)
	r := u.startHalfway("map", "sums")
	victim := c.holder().PID
	lost := partitionsOn(victim, u.visits("map"))
	c.kill(victim)
	u.open("map")

	if counted := result[int](r); counted != defaultRows {
		t.Errorf("the counter is %d, want %d", counted, defaultRows)
	}
	u.wroteSums(defaultRows)
	if redone := repeats(u.visits("map")); len(lost) < 2 || !slices.Equal(redone, lost) {
		t.Errorf("map tasks %v were redone; the worker had taken %v", redone, lost)
	}
	if got := u.report(); got.TasksRerun != len(lost) || got.Tasks != 2*defaultParts+len(lost) || got.Counters["numbers"] != defaultRows {
		t.Errorf("the report has %d tasks, %d reruns and counters %v; %d tasks were lost", got.Tasks, got.TasksRerun, got.Counters, len(lost))
	}
	c.isIdle(victim)
}

func TestRowsKeepTheirPositionsAfterAKill(t *testing.T) {
	t.Parallel()
	for variant, rows := range map[string]int{"plain": 1_000_000, "cache": 100_000, "sample": 100_000, "index": 100_000} {
		t.Run(variant, func(t *testing.T) {
			t.Parallel()
			c := startCluster(t, 1, 2)
			u, undisturbed := newUser(t, c), newUser(t, nil)
			flags := []string{"--variant", variant, "--rows", strconv.Itoa(rows)}
			r := u.startHalfway("consume", "positions", flags...)
			c.kill(c.holder().PID)
			u.open("consume")
			r.succeeds()
			undisturbed.job("positions", flags...).succeeds()

			got := u.output()
			sameLines(t, got, undisturbed.output())
			if variant != "sample" {
				eachOnce(t, got, rows)
			}
			if first := u.report().Stages[0]; first.TasksRerun == 0 {
				t.Errorf("nothing of %s was redone", first.Name)
			}
		})
	}
}

func TestRandomKeysAreNeverMixed(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2)
	u := newUser(t, c)
	r := u.startHalfway("consume", "random-keys")
	c.kill(c.holder().PID)
	u.open("consume")
	r.succeeds()
	eachOnce(t, u.output(), defaultRows)
	if redone := slices.Compact(repeats(u.visits("consume"))); len(redone) < half || redone[half-1] != half-1 {
		t.Errorf("consumers %v were redone, though the first %d had read the old rows", redone, half)
	}
}

func TestRandomKeysThatAnActionUsedFailTheJob(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2)
	u := newUser(t, c)
	u.close("between", 0)
	r := u.job("random-keys", "--variant", "count-first")
	u.await(r, "between", 0, 1)
	c.kill(c.holder().PID)
	u.open("between")
	r.exits(1, "PartitionByHash at "+lineOf(t, "random-keys"), "deterministic")
	u.leftNothing()
}

// roundSums works out what the job "rounds" returns.
func roundSums(rounds int, variant string) (sums []int64) {
	const rows = defaultRows
	numbers := make([]int64, rows)
	for i := range numbers {
		numbers[i] = int64(i)
	}
	var shift int64
	for round := 1; round <= rounds; round++ {
		var sum int64
		for i, n := range numbers {
			numbers[i] = (3*n + shift + int64(rows)) % 1_000_003
			sum += numbers[i]
		}
		if round == 7 && variant != "uncache" {
			sum += sums[2]
		}
		shift, sums = sum, append(sums, sum)
	}
	return sums
}

// roundsResult is what the job "rounds" prints.
type roundsResult struct {
	Sums    []int64
	Started []time.Time
}

func TestClosuresCaptureArgumentsAndEarlierResults(t *testing.T) {
	t.Parallel()
	startCluster(t, 1, 2).onBoth(t, "rounds", func(t *testing.T, u *user) {
		if got, want := result[roundsResult](u.job("rounds")).Sums, roundSums(8, ""); !slices.Equal(got, want) {
			t.Errorf("the sums are %v, want %v", got, want)
		}
	})
}

func TestLostBlockIsRebuiltWithTheVariablesOfItsRound(t *testing.T) {
	t.Parallel()
	for _, variant := range []string{"keep", "uncache"} {
		t.Run(variant, func(t *testing.T) {
			t.Parallel()
			c := startCluster(t, 1, 2)
			u := newUser(t, c)
			u.close("round-7", 0)
			r := u.job("rounds", "--variant", variant)
			u.await(r, "round-7", 0, 1)
			third := u.visits("map-3")
			c.kill(third[0].Parent)
			u.open("round-7")
			if got, want := result[roundsResult](r).Sums, roundSums(8, variant); !slices.Equal(got, want) {
				t.Errorf("the sums are %v, want %v", got, want)
			}
			if len(u.visits("map-3")) == len(third) {
				t.Error("no block of round 3 was rebuilt")
			}
		})
	}
}

func TestLeaderDiesBetweenTheMapTasksOfASort(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 2)
	u := newUser(t, c)
	in := u.generate("records", "2M", "in")
	r := u.startHalfway("map", "sort", "--in", in)
	c.kill(c.leader())
	u.open("map")
	r.succeeds()
	check(t, answers.Check("sort", u.out, in))
}

func TestLaterActionAfterAKill(t *testing.T) {
	t.Parallel()
	for variant, rebuilt := range map[string]bool{"shuffle": true, "checkpoint": false} {
		t.Run(variant, func(t *testing.T) {
			t.Parallel()
			c := startCluster(t, 1, 2)
			u := newUser(t, c)
			u.close("between", 0)
			r := u.job("reuse", "--variant", variant, "--checkpoint-dir", "checkpoints")
			u.await(r, "between", 0, 1)
			before := u.visits("map")
			victim := c.holder().PID
			if !rebuilt {
				victim = before[0].Parent
			}
			c.kill(victim)
			u.open("between")
			if keys := result[int](r); keys != 100 {
				t.Errorf("counted %d keys, want 100", keys)
			}
			u.wroteSums(defaultRows)
			after := u.visits("map")[len(before):]
			if len(after) > 0 != rebuilt {
				t.Errorf("%d map tasks ran in the second action", len(after))
			}
			for _, v := range after {
				if !slices.Contains(partitionsOn(victim, before), v.Partition) {
					t.Errorf("map task %d was redone, though its worker lives", v.Partition)
				}
			}
			if left := names(u.path("checkpoints")); len(left) > 0 {
				t.Errorf("the checkpoints %q outlive the run", left)
			}
		})
	}
}

func TestLocalCacheIsRebuiltWhenItsCopyIsLost(t *testing.T) {
	t.Parallel()
	needTwoCores(t)
	c := startCluster(t, 1, 2)
	u := newUser(t, nil)
	u.close("read", 0)
	r := u.job("small-then-large", "--variant", "pinned", "--rounds", "1", "--cluster", c.File, "--slots", "1")
	u.await(r, "read", 0, 2)
	c.kill(c.holder().PID)
	u.open("read")
	if got, want := result[int](r), defaultRows*(defaultRows-1); got != want {
		t.Errorf("the sum is %d, want %d", got, want)
	}
	u.ranOn(crossplan.Local, crossplan.Cluster)
	if u.report().Stages[0].TasksRerun == 0 {
		t.Error("the report shows no task of the cache redone")
	}
}

func TestWorkerFreezesWhileALocalCacheIsCopiedToIt(t *testing.T) {
	t.Parallel()
	needTwoCores(t)
	c := startCluster(t, 1, 3)
	u := newUser(t, nil)
	// The first round leaves the driver connected to the worker.
	u.close("round-2", 0)
	r := u.job("small-then-large", "--rounds", "2", "--cluster", c.File, "--slots", "1")
	u.await(r, "round-2", 0, 1)
	victim := c.holder().PID
	c.Signal(victim, syscall.SIGSTOP)
	defer c.Signal(victim, syscall.SIGCONT)
	u.open("round-2")
	if got, want := result[int](r), defaultRows*(defaultRows-1); got != want {
		t.Errorf("the sum is %d, want %d", got, want)
	}
	if actions := u.report().Actions; actions[len(actions)-1].Platform != crossplan.Cluster {
		t.Errorf("the last action stayed local: %s", actions[len(actions)-1].Reason)
	}
}

func TestResultIsLostBeforeTheDriverReadsIt(t *testing.T) {
	t.Parallel()
	const rows = 400_000 // too many to travel with a task's outcome
	c := startCluster(t, 1, 2)
	u := newUser(t, c)
	u.close("drain", 0)
	r := u.job("drain", "--rows", strconv.Itoa(rows), "--compression", "none")
	u.await(r, "drain", 0, 1)
	computed := u.visits("map")
	c.kill(computed[slices.IndexFunc(computed, func(v gate.Visit) bool { return v.Partition == 1 })].Parent)
	u.open("drain")
	if got := result[int](r); got != rows {
		t.Errorf("%d rows came in order, want %d", got, rows)
	}
	if len(repeats(u.visits("map"))) == 0 {
		t.Error("no result was computed again")
	}
}

func TestResultIsLostWhileTheDriverReadsIt(t *testing.T) {
	t.Parallel()
	const rows = 20_000_000 // many more than the driver holds at a time
	c := startCluster(t, 1, 2)
	u := newUser(t, c)
	u.close("drain", 0)
	r := u.job("drain", "--rows", strconv.Itoa(rows), "--parts", "1", "--compression", "none", "--collect-limit", "1MiB")
	u.await(r, "drain", 0, 1)
	c.kill(u.visits("map")[0].Parent)
	u.open("drain")
	if got := result[int](r); got != rows {
		t.Errorf("%d rows came in order, want %d", got, rows)
	}
	if computed := len(u.visits("map")); computed != 2 {
		t.Errorf("the partition was computed %d times, want 2", computed)
	}
}

func TestInterruptDuringRecovery(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2)
	u := newUser(t, c)
	r := u.startHalfway("reduce", "sums")
	maps, victim := len(u.visits("map")), c.holder().PID
	u.close("map", 0)
	c.kill(victim)
	u.open("reduce")
	redoing := u.await(r, "map", 0, maps+1)[maps]
	r.Signal(syscall.SIGINT)
	r.exits(1, "interrupted")
	c.isIdle(victim)
	clustertest.Eventually(t, "the executor ends", func() bool { return clustertest.Gone(redoing.PID) })
	u.leftNothing()
}

func TestFrozenWorkerIsReplaced(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2)
	u := newUser(t, c)
	r := u.startHalfway("reduce", "sums")
	victim := c.holder().PID
	c.Signal(victim, syscall.SIGSTOP)
	defer c.Signal(victim, syscall.SIGCONT)
	u.open("reduce")
	if counted := result[int](r); counted != defaultRows {
		t.Errorf("the counter is %d, want %d", counted, defaultRows)
	}
	u.wroteSums(defaultRows)
	if len(repeats(u.visits("map"))) == 0 {
		t.Error("no map output was rebuilt")
	}
}

func TestRewrittenInputIsNamedInRecovery(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2)
	u := newUser(t, c)
	var numbers strings.Builder
	for n := range defaultRows {
		fmt.Fprintln(&numbers, n)
	}
	in := u.path("numbers.txt")
	check(t, os.WriteFile(in, []byte(numbers.String()), 0o666))
	r := u.startHalfway("reduce", "sums", "--in", in)
	check(t, os.WriteFile(in, []byte(strings.ReplaceAll(numbers.String(), "7", "8")), 0o666))
	c.kill(c.holder().PID)
	u.open("reduce")
	r.exits(1, in, "changed")
	u.leftNothing()
}
