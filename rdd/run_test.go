package rdd_test

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// halving removes, in each round, the rows that are not above the mean.
var halving = rdd.Define("halving", func(c *rdd.Context, scale int64) (means []int64, _ error) {
	rows := rdd.Map(rdd.Range(c, 16, rdd.Partitions(3)), func(i int64) int64 { return i * scale })
	for {
		s, err := rdd.Stats(rows)
		if err != nil || s.Count == 0 {
			return means, err
		}
		mean := int64(s.Mean)
		means = append(means, mean)
		rows = rows.Filter(func(x int64) bool { return x > mean })
	}
})

func TestClosuresCaptureArgumentsAndEarlierResults(t *testing.T) {
	wantOnBoth(t, halving, 10, []int64{75, 115, 135, 145, 150})
}

// overwriting reuses one variable, which the closures of all its rounds capture.
var overwriting = rdd.Define("overwriting", func(c *rdd.Context, _ rdd.None) ([]int64, error) {
	var step int64
	rows := upTo(c, 3, 3)
	for round := range int64(4) {
		step = 10 * (round + 1)
		next := rdd.Map(rows, func(x int64) int64 { return x + step }).Cache()
		if _, err := next.First(); err != nil {
			return nil, err
		}
		rows.Uncache()
		rows = next
	}
	return rows.Collect()
})

func TestACacheIsFilledWholeAtItsFirstAction(t *testing.T) {
	wantOnBoth(t, overwriting, rdd.None{}, []int64{100, 101, 102})
}

// onceJob appends to a file in Once, and has tasks report what Once returned.
var onceJob = rdd.Define("once", func(c *rdd.Context, file string) ([]int, error) {
	pid, err := rdd.Once(c, func(context.Context) (int, error) {
		before, _ := os.ReadFile(file)
		return os.Getpid(), os.WriteFile(file, append(before, 'x'), 0o600)
	})
	if err != nil {
		return nil, err
	}
	return rdd.Map(upTo(c, 2, 2), func(int64) int { return pid }).Collect()
})

func TestOnceRunsOnlyOnTheDriver(t *testing.T) {
	onBoth(t, func(t *testing.T, on rdd.RunOption) {
		file := filepath.Join(t.TempDir(), "calls")
		got, _ := runJob(t, onceJob, file, on)
		if calls, _ := os.ReadFile(file); string(calls) != "x" || !reflect.DeepEqual(got, []int{os.Getpid(), os.Getpid()}) {
			t.Errorf("Once left %q, and tasks saw %v in place of %d", calls, got, os.Getpid())
		}
	})
}

var counterJob = rdd.Define("counters", func(c *rdd.Context, _ rdd.None) (values []int64, _ error) {
	seen := rdd.NewCounter(c, "seen")
	counting := rdd.MapPartitions(upTo(c, 10, 3), func(t *rdd.Task, rows iter.Seq[int64], emit func(int64)) error {
		for row := range rows {
			seen.Add(t, 1)
			emit(row)
		}
		return nil
	})
	cached := counting.Cache()
	failing := counting.Repartition(2).Filter(func(int64) bool { panic("no") })
	for _, d := range []rdd.Dataset[int64]{counting, cached, cached, failing, counting.Union(counting)} {
		_ = counted(d)
		values = append(values, seen.Value())
	}
	return values, nil
})

func TestCountersCountEachComputationOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, on rdd.RunOption) {
		got, r := runJob(t, counterJob, rdd.None{}, on)
		if want := []int64{10, 20, 20, 20, 30}; !reflect.DeepEqual(got, want) || r.Counters["seen"] != 30 {
			t.Errorf("got %v, and %v in the report; want %v", got, r.Counters, want)
		}
	})
}

var errMine = errors.New("the user's own error")

// failingJob returns an action's error, and what the job function could tell of it.
var failingJob = rdd.Define("failing", func(c *rdd.Context, where string) (seesCause bool, err error) {
	switch where {
	case "task":
		err = counted(rdd.TryMap(fewNumbers(c), func(int64) (int, error) { return 0, errMine }))
	case "panic":
		err = counted(fewNumbers(c).Filter(func(int64) bool { panic(errMine) }))
	case "Once":
		_, err = rdd.Once(c, func(context.Context) (int, error) { return 0, errors.Join(errMine, fs.ErrNotExist) })
	}
	return errors.Is(err, errMine), err
})

func TestOnlyTheCallerOfRunSeesTheOriginalCause(t *testing.T) {
	for _, where := range []string{"task", "panic", "Once"} {
		seesCause, err := failingJob.Run(t.Context(), where)
		e, ok := errors.AsType[*rdd.Error](err)
		if seesCause || !ok || !errors.Is(err, errMine) {
			t.Fatalf("%s: the job saw the cause: %v; Run returned %#v", where, seesCause, err)
		}
		if errors.Is(e, fs.ErrNotExist) != (where == "Once") || strings.Contains(e.Stack, "run_test.go") != (where == "panic") {
			t.Errorf("%s: the sentinel or the stack is wrong: %#v", where, e)
		}
		_, r, err := tryJob(t, failingJob, where, rdd.Platform("cluster"))
		wantError(t, err, errMine.Error(), e.Site)
		if r.Error != err.Error() {
			t.Errorf("%s: the report has the error %q", where, r.Error)
		}
	}
}

// tooMuchJob says which ways of bringing rows to the driver pass the limit.
var tooMuchJob = rdd.Define("too much", func(c *rdd.Context, _ rdd.None) (refused []bool, _ error) {
	endless := upTo(c, 1<<50, 1000)
	long := rdd.Map(upTo(c, 100, 100), func(int64) string { return strings.Repeat("x", 2000) })
	for _, err := range []error{
		errorOf(endless.Collect()),
		errorOf(endless.Take(1 << 40)),
		errorOf(long.Collect()),
		errorOf(long.Take(90)),
		errorOf(rdd.Drain(long.Coalesce(1), countRows)),
		errorOf(rdd.Drain(long, countRows)),
		errorOf(long.Take(10)),
	} {
		if refused = append(refused, errors.Is(err, rdd.ErrTooLarge)); err != nil && !strings.Contains(err.Error(), "limit of 64 KiB") {
			return nil, err
		}
	}
	return refused, counted(long)
})

func countRows(_ context.Context, rows iter.Seq[string]) (n int, _ error) {
	for range rows {
		n++
	}
	return n, nil
}

func TestCollectingTooMuchIsAnErrorThatHarmsNothing(t *testing.T) {
	wantOnBoth(t, tooMuchJob, rdd.None{}, []bool{true, true, true, true, false, false, false}, rdd.CollectLimit(64<<10))
}

// endlessJob finishes one action and one task, and has another that emits for ever.
var endlessJob = rdd.Define("endless", func(c *rdd.Context, stoppedFile string) (int64, error) {
	if err := counted(fewNumbers(c)); err != nil {
		return 0, err
	}
	return rdd.FlatMap(upTo(c, 2, 2), func(i int64, emit func(int64)) {
		if i == 0 {
			return
		}
		_ = os.WriteFile(stoppedFile+".started", nil, 0o600)
		defer func() { _ = os.WriteFile(stoppedFile, nil, 0o600) }()
		for {
			emit(i)
		}
	}).Count()
})

// eventually waits for a condition, up to the test's own deadline.
func eventually(holds func() bool) {
	for !holds() {
		time.Sleep(5 * time.Millisecond)
	}
}

func TestStartProgressAndCancel(t *testing.T) {
	onBoth(t, func(t *testing.T, on rdd.RunOption) {
		scratch, stopped := t.TempDir(), filepath.Join(t.TempDir(), "stopped")
		run, err := endlessJob.Start(t.Context(), stopped, withCluster(t, []rdd.RunOption{on, rdd.Slots(2), rdd.ScratchDir(scratch)})...)
		if err != nil {
			t.Fatal(err)
		}
		eventually(func() bool { return errorOf(os.Stat(stopped+".started")) == nil && run.Progress().TasksDone == 1 })
		if p := run.Progress(); p.ActionsDone != 1 || p.Tasks != 2 || !strings.HasPrefix(p.Action, "Count at rdd/run_test.go:") || run.ID() == "" {
			t.Errorf("run %q has come to %+v", run.ID(), p)
		}
		run.Cancel()
		if _, err := run.Wait(); !errors.Is(err, context.Canceled) {
			t.Errorf("the run ended with %v", err)
		}
		if left, _ := os.ReadDir(scratch); len(left) > 0 {
			t.Errorf("scratch still holds %v", left)
		}
		// On a cluster the executor may be ended before the task unwinds.
		if strings.HasSuffix(t.Name(), "/local") {
			eventually(func() bool { return errorOf(os.Stat(stopped)) == nil })
		}
	})
}

func TestRunsShareAnEnginesSlots(t *testing.T) {
	const slots, runs = 3, 6
	engine, err := rdd.NewEngine(rdd.Slots(slots), rdd.Memory(8<<20))
	if err != nil {
		t.Fatal(err)
	}
	var running atomic.Int64
	full := make(chan struct{})
	filled := sync.OnceFunc(func() { close(full) })
	// Each run has one task at first, so the slots fill only if runs overlap.
	job := rdd.Define("sharing", func(c *rdd.Context, n int64) (int64, error) {
		return rdd.Sum(rdd.MapPartitions(upTo(c, n, 1), func(_ *rdd.Task, rows iter.Seq[int64], emit func(int64)) error {
			defer running.Add(-1)
			if now := running.Add(1); now > slots {
				return errors.New("there are more tasks than slots")
			} else if now == slots {
				filled()
			}
			<-full
			for row := range rows {
				emit(row)
			}
			return nil
		}).Repartition(4))
	})
	var all sync.WaitGroup
	for i := range int64(runs) {
		all.Go(func() {
			n := 1000 * (i + 1)
			if got, err := job.Run(t.Context(), n, rdd.OnEngine(engine)); err != nil || got != n*(n-1)/2 {
				t.Errorf("the sum up to %d is %d, %v", n, got, err)
			}
		})
	}
	all.Wait()
}

func TestWrongRunOptionsAreRefused(t *testing.T) {
	engine, _ := rdd.NewEngine()
	for says, opts := range map[string][]rdd.RunOption{
		"-1 slots":                   {rdd.Slots(-1)},
		"less than the least":        {rdd.Memory(1000)},
		"use s2, zstd or none":       {rdd.Compression("lz4")},
		"unknown platform":           {rdd.Platform("cloud")},
		"no cluster is given":        {rdd.Platform("cluster")},
		"those options to NewEngine": {rdd.OnEngine(engine), rdd.Slots(1)},
	} {
		_, err := halving.Start(t.Context(), 1, opts...)
		wantError(t, err, says)
	}
}

// divergingJob builds another graph in every process.
var divergingJob = rdd.Define("diverging", func(c *rdd.Context, _ rdd.None) (int64, error) {
	return rdd.Range(c, int64(os.Getpid())).Count()
})

func TestAGraphThatDiffersOnReplayFailsTheRun(t *testing.T) {
	_, _, err := tryJob(t, divergingJob, rdd.None{}, rdd.Platform("cluster"))
	wantError(t, err, "Range at rdd/run_test.go:", "rdd.Once")
	if !errors.Is(err, rdd.ErrReplay) {
		t.Errorf("%v is not ErrReplay", err)
	}
}
