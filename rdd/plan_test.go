package rdd_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// The tests here read a run's report, to see what work the planner spared.

// stagesOf lists the kinds of operator whose stages had a given output.
func stagesOf(r *report.Report, output string) (kinds []string) {
	for _, s := range r.Stages {
		if s.Output == output && s.Tasks > 0 {
			kinds = append(kinds, strings.Fields(s.Name)[0])
		}
	}
	return kinds
}

func shuffledRows(r *report.Report) (rows int64) {
	for _, s := range r.Stages {
		if s.Output == "shuffle" {
			rows += s.Rows
		}
	}
	return rows
}

// rowsOf is how many rows the operator of a given name made, in all actions.
func rowsOf(r *report.Report, name string) int64 {
	for _, op := range r.Operators {
		if op.Name == name {
			return op.Rows
		}
	}
	return -1
}

func wantEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

type intPairs = rdd.Dataset[rdd.Pair[int64, int64]]

// modulo keys the numbers below n by their remainders.
func modulo(c *rdd.Context, n, keys int64, partitions int) intPairs {
	return rdd.KeyBy(upTo(c, n, partitions), func(i int64) int64 { return i % keys }, rdd.Named("source"))
}

var coPartitioned = rdd.Define("co-partitioned", func(c *rdd.Context, how string) (counts []int64, _ error) {
	place := func(d intPairs) intPairs { return rdd.PartitionByHash(d, 5) }
	if how == "function" {
		byRemainder := rdd.NewPartitioner(3, func(k int64) int { return int(k % 3) })
		place = func(d intPairs) intPairs { return rdd.PartitionBy(d, byRemainder) }
	}
	l, r := place(modulo(c, 1000, 100, 2)), place(modulo(c, 50, 50, 3))
	reduced := rdd.ReduceByKey(rdd.MapValues(l.Filter(func(rdd.Pair[int64, int64]) bool { return true }), itself), plus).Cache()
	for _, count := range []func() (int64, error){
		rdd.Join(l, r).Count, rdd.CoGroup(l, r).Count, rdd.GroupByKey(l).Count, rdd.AntiJoin(r, l).Count,
		rdd.GroupByKey(rdd.LeftJoin(reduced, r)).Count,
	} {
		n, err := count()
		if err != nil {
			return nil, err
		}
		counts = append(counts, n)
	}
	return counts, nil
})

func TestCoPartitionedDataIsNotShuffledAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, on rdd.RunOption) {
		for how, first := range map[string]string{"hash": "PartitionByHash", "function": "PartitionBy"} {
			counts, r := runJob(t, coPartitioned, how, on)
			wantEqual(t, "counts", counts, []int64{500, 100, 100, 0, 100})
			wantEqual(t, "shuffles", stagesOf(r, "shuffle"), []string{first, first})
			wantEqual(t, "shuffled rows", shuffledRows(r), 1050)
		}
	})
}

var broadcastJob = rdd.Define("broadcast", func(c *rdd.Context, how string) (int64, error) {
	large, small := modulo(c, 50_000, 1000, 4), modulo(c, 10, 10, 2)
	switch how {
	case "left":
		return rdd.Join(small, large).Count()
	case "filtered":
		return rdd.Join(large, modulo(c, 50_000, 50_000, 4).Filter(func(p rdd.Pair[int64, int64]) bool { return p.Key < 10 })).Count()
	case "outer":
		return rdd.RightJoin(small, large).Count()
	case "then reduced":
		return rdd.GroupByKey(rdd.Join(large, small)).Count()
	case "partitions given":
		return rdd.Join(large, small, rdd.Partitions(4)).Count()
	}
	return rdd.Join(large, small).Count()
})

func TestASmallSideIsBroadcast(t *testing.T) {
	onBoth(t, func(t *testing.T, on rdd.RunOption) {
		for how, want := range map[string][2]int64{
			"right": {500, 10}, "left": {500, 10}, "filtered": {500, 10}, "outer": {50_000, 10},
			"then reduced": {10, 10 + 500}, "partitions given": {500, 10 + 50_000},
		} {
			n, r := runJob(t, broadcastJob, how, on)
			wantEqual(t, how+": rows, and rows shuffled", [2]int64{n, shuffledRows(r)}, want)
		}
	})
}

var smallSemiJoin = rdd.Define("semi join", func(c *rdd.Context, _ rdd.None) (int, error) {
	return rdd.SemiJoin(modulo(c, 10, 10, 1), modulo(c, 1e9, 1e9, 100)).NumPartitions(), nil
})

func TestAJoinHasThePartitionsOfItsLargerSide(t *testing.T) {
	n, err := smallSemiJoin.Run(t.Context(), rdd.None{})
	wantEqual(t, "partitions", shown(n, err), "100")
}

var sharingJob = rdd.Define("sharing", func(c *rdd.Context, dir string) (rdd.None, error) {
	common := rdd.Map(upTo(c, 100, 3), digits, rdd.Named("written"))
	err := rdd.WriteAll(
		rdd.TextOutput(common, filepath.Join(dir, "all")),
		rdd.TextOutput(rdd.Distinct(common.Filter(func(s string) bool { return len(s) == 1 })), filepath.Join(dir, "short")))
	branches := rdd.Split(rdd.Map(upTo(c, 100, 3), isEven, rdd.Named("split")), func(even bool) string { return fmt.Sprint(even) }, "true", "false")
	good, bad := rdd.Trap(rdd.Map(upTo(c, 100, 3), itself, rdd.Named("trapped")), func(i int64) (int64, error) { return i, nil })
	for _, next := range []error{counted(branches["true"]), counted(branches["false"]), counted(bad), counted(good), counted(good)} {
		if err == nil {
			err = next
		}
	}
	return rdd.None{}, err
})

func TestSeveralOutputsComputeTheirCommonPartOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, on rdd.RunOption) {
		_, r := runJob(t, sharingJob, t.TempDir(), on)
		for _, name := range []string{"written", "split", "trapped"} {
			wantEqual(t, name, rowsOf(r, name), 100)
		}
	})
}

var readingLittle = rdd.Define("reading little", func(c *rdd.Context, how string) ([]int64, error) {
	switch how {
	case "Lookup":
		return rdd.Lookup(rdd.PartitionByHash(modulo(c, 100, 50, 1), 40), 7)
	case "further":
		return rdd.Values(modulo(c, 1000, 1, 100)).Take(12)
	}
	return rdd.Values(modulo(c, 1<<50, 1, 1000)).Take(3)
})

func TestTakeAndLookupReadNoMoreThanTheyNeed(t *testing.T) {
	onBoth(t, func(t *testing.T, on rdd.RunOption) {
		rows, r := runJob(t, readingLittle, "Take", on)
		if !slices.Equal(rows, []int64{0, 1, 2}) || r.Tasks != 1 || rowsOf(r, "source") != 3 {
			t.Errorf("Take gave %v from %d tasks and %d rows", rows, r.Tasks, rowsOf(r, "source"))
		}
		if rows, r = runJob(t, readingLittle, "further", on); len(rows) != 12 || r.Tasks > 5 {
			t.Errorf("Take gave %v from %d tasks", rows, r.Tasks)
		}
		if rows, r = runJob(t, readingLittle, "Lookup", on); !slices.Equal(rows, []int64{7, 57}) || r.Tasks != 2 {
			t.Errorf("Lookup gave %v from %d tasks", rows, r.Tasks)
		}
	})
}

func bytesUnder(dir string) (bytes int64, _ error) {
	err := filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return err
	})
	return bytes, err
}

// megabytesUnder measures a folder, after an action that lets the engine free
// what it has released.
func megabytesUnder(c *rdd.Context, dir string) int64 {
	_ = counted(fewNumbers(c))
	bytes, err := rdd.Once(c, func(context.Context) (int64, error) { return bytesUnder(dir) })
	if err != nil {
		panic(err)
	}
	return (bytes + 5e5) / 1e6
}

// cachingJob caches 4 MB behind a shuffle of as much.
var cachingJob = rdd.Define("caching", func(c *rdd.Context, scratch string) (seen []int64, _ error) {
	cached := rdd.Map(upTo(c, 500_000, 2), itself, rdd.Named("source")).Repartition(2).Cache()
	for round := range 3 {
		if round == 2 {
			cached.Uncache()
			seen = append(seen, megabytesUnder(c, scratch))
		}
		sum, err := rdd.Sum(cached)
		if err != nil {
			return nil, err
		}
		seen = append(seen, sum, megabytesUnder(c, scratch))
	}
	runtime.KeepAlive(cached)
	return seen, nil
})

func TestACacheOverflowsToDiskAndFreesTheShuffleBehindIt(t *testing.T) {
	const sum = 500_000 * 499_999 / 2
	scratch := t.TempDir()
	seen, r := runJob(t, cachingJob, scratch, rdd.Platform("local"), rdd.Memory(1<<20), rdd.Compression("none"), rdd.ScratchDir(scratch))
	// Disk holds the cache, then nothing, and then the shuffle, which is made again.
	wantEqual(t, "sums and megabytes", seen, []int64{sum, 4, sum, 4, 0, sum, 4})
	wantEqual(t, "rows computed", rowsOf(r, "source"), 2*500_000)

	seen, r = runJob(t, cachingJob, scratch, rdd.Platform("local"), rdd.Memory(256<<20), rdd.ScratchDir(scratch))
	wantEqual(t, "with ample memory", append(seen, r.SpillBytes), []int64{sum, 0, sum, 0, 0, sum, 0, 0})

	_, r = runJob(t, cachingJob, scratch, rdd.Platform("cluster"))
	wantEqual(t, "stages on a cluster", slices.Concat(stagesOf(r, "shuffle"), stagesOf(r, "cache")), []string{"Repartition", "Repartition", "Cache"})
}

// resortingJob has a sort computed twice, in tasks with different memory: once
// fused with two operators that take their share, and once from a cache of them.
var resortingJob = rdd.Define("resorting", func(c *rdd.Context, _ rdd.None) (int64, error) {
	scrambled := rdd.KeyBy(upTo(c, 60_000, 2), func(i int64) int64 { return i * 7919 % 60_000 })
	value := func(p rdd.Pair[int64, int64]) int64 { return p.Value }
	input := rdd.SortWithinPartitions(rdd.SortWithinPartitions(scrambled, value), value).Cache()
	sorted := rdd.SortByKey(input, rdd.Partitions(7))
	kept := sorted.Cache()
	if err := counted(kept); err != nil {
		return 0, err
	}
	input.Uncache()
	return rdd.Join(kept, sorted).Count()
})

func TestASortKeepsItsBoundsWhenItIsComputedAgain(t *testing.T) {
	n, r := runJob(t, resortingJob, rdd.None{}, rdd.Platform("local"), rdd.Slots(2), rdd.Memory(2<<20))
	wantEqual(t, "matches", n, 60_000)
	if slices.Contains(stagesOf(r, "shuffle"), "Join") {
		t.Error("the join shuffled")
	}
}

var checkpointJob = rdd.Define("checkpoint", func(c *rdd.Context, dir string) (seen []int64, _ error) {
	saved := rdd.Map(upTo(c, 250_000, 3), itself, rdd.Named("source")).Checkpoint()
	first, err := saved.First()
	if err != nil {
		return nil, err
	}
	seen = append(seen, first, megabytesUnder(c, dir))
	saved.Uncache()
	n, err := saved.Count()
	return append(seen, n), err
})

func TestACheckpointIsComputedOnceAndRemovedAtTheEnd(t *testing.T) {
	onBoth(t, func(t *testing.T, on rdd.RunOption) {
		dir := t.TempDir()
		seen, r := runJob(t, checkpointJob, dir, on, rdd.CheckpointDir(dir), rdd.Compression("none"))
		wantEqual(t, "first row, megabytes and rows", seen, []int64{0, 2, 250_000})
		wantEqual(t, "rows computed", rowsOf(r, "source"), 250_000)
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("the folder still holds %v", left)
		}
	})
}

// mixedJob stores some rows in each way in a small action, and reads them in one
// that is pinned to the cluster.
var mixedJob = rdd.Define("mixed", func(c *rdd.Context, _ rdd.None) ([]int64, error) {
	pids := rdd.Map(upTo(c, 2, 2), func(int64) int64 { return int64(os.Getpid()) })
	stored := pids.Repartition(2).Cache().Union(pids.Checkpoint(), rdd.SortBy(pids, itself))
	if err := counted(stored); err != nil {
		return nil, err
	}
	return stored.Pin("cluster").Collect()
})

func TestTheClusterReadsWhatWasStoredLocally(t *testing.T) {
	pids, r := runJob(t, mixedJob, rdd.None{}, rdd.Slots(1), rdd.CheckpointDir(t.TempDir()))
	wantEqual(t, "processes that made the rows", pids, slices.Repeat([]int64{int64(os.Getpid())}, 6))
	wantEqual(t, "platforms", fmt.Sprintf("%s %s", r.Actions[0].Platform, r.Actions[1].Platform), "local cluster")
	wantEqual(t, "tasks redone", r.TasksRerun, 0)
}
