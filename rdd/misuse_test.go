package rdd_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// A mistake is a wrong use of an operator, made on the line that calls wrong or,
// if gofmt has broken that, on the next.
type mistake struct {
	line int
	says string
	make func(c *rdd.Context) error
}

func wrong(says string, fn func(c *rdd.Context) error) mistake {
	_, _, line, _ := runtime.Caller(1)
	return mistake{line, says, fn}
}

// counted runs an action on a line of its own, so that an error which names the
// mistake's line cannot have taken it from the action.
func counted[T any](d rdd.Dataset[T]) error {
	_, err := d.Count()
	return err
}

func errorOf[T any](_ T, err error) error { return err }

func fewNumbers(c *rdd.Context) rdd.Dataset[int64] { return upTo(c, 6, 2) }
func fewPairs(c *rdd.Context) rdd.Dataset[keyed]   { return pairsOf(c, "a1 b2 a3") }

type (
	withFunc struct{ Callback func() }
	ring     struct{ Next *ring }
)

func newRing(int64) *ring {
	r := &ring{}
	r.Next = r
	return r
}

func rangeTwice(rows iter.Seq[int64]) {
	for range 2 {
		for range rows {
			continue
		}
	}
}

func partitionTwice(_ *rdd.Task, rows iter.Seq[int64], _ func(int64)) error {
	rangeTwice(rows)
	return nil
}

func groupTwice(_ string, values iter.Seq[int64], _ func(int64)) { rangeTwice(values) }

func drainTwice(_ context.Context, rows iter.Seq[int64]) (int, error) {
	rangeTwice(rows)
	return 0, nil
}

var mistakes = []mistake{
	wrong("Range: cannot count up to -1", func(c *rdd.Context) error { return counted(rdd.Range(c, -1)) }),
	wrong("0 partitions is outside the limits", func(c *rdd.Context) error { return counted(rdd.Range(c, 1, rdd.Partitions(0))) }),
	wrong("Repartition: -1 partitions", func(c *rdd.Context) error { return counted(fewNumbers(c).Repartition(-1)) }),
	wrong("Coalesce: 0 partitions", func(c *rdd.Context) error { return counted(fewNumbers(c).Coalesce(0)) }),
	wrong("PartitionByHash: it is given both 2 and 3", func(c *rdd.Context) error { return counted(rdd.PartitionByHash(fewPairs(c), 2, rdd.Partitions(3))) }),
	wrong("PartitionByRange: it is given both 2 and 3", func(c *rdd.Context) error { return counted(rdd.PartitionByRange(fewPairs(c), 2, rdd.Partitions(3))) }),
	wrong("in partition 1, outside 0 to 0", func(c *rdd.Context) error { return counted(rdd.PartitionBy(fewPairs(c), offByOne)) }),
	wrong("Cartesian: 4000000 partitions", func(c *rdd.Context) error { return counted(rdd.Cartesian(upTo(c, 1, 2000), upTo(c, 1, 2000))) }),
	wrong("Descending is for operators that sort", func(c *rdd.Context) error { return counted(rdd.Distinct(fewNumbers(c), rdd.Descending())) }),
	wrong("WithReplacement is for operators that sample", func(c *rdd.Context) error { return counted(rdd.Keys(fewPairs(c), rdd.WithReplacement())) }),

	wrong("Callback", func(c *rdd.Context) error { return counted(rdd.Parallelize(c, []withFunc{{}})) }),
	wrong("cannot travel", func(c *rdd.Context) error { return counted(rdd.Map(fewNumbers(c), func(int64) any { return 1 })) }),
	wrong("cannot travel", func(c *rdd.Context) error { return errorOf(rdd.Broadcast(c, withFunc{})) }),
	wrong("is a pointer", func(c *rdd.Context) error { return counted(rdd.GroupBy(fewNumbers(c), newRing)) }),
	wrong("is a pointer", func(c *rdd.Context) error { return counted(rdd.SortBy(fewNumbers(c), newRing)) }),
	wrong("is a pointer", func(c *rdd.Context) error { return errorOf(rdd.Lookup(rdd.KeyBy(fewNumbers(c), newRing), nil)) }),
	wrong("cycl", func(c *rdd.Context) error { return counted(rdd.Map(fewNumbers(c), newRing).Cache()) }),
	wrong("cycl", func(c *rdd.Context) error { return counted(rdd.Parallelize(c, []*ring{newRing(0)})) }),

	wrong("Take: cannot take -1 rows", func(c *rdd.Context) error { return errorOf(fewNumbers(c).Take(-1)) }),
	wrong("Top: cannot take -1 rows", func(c *rdd.Context) error { return errorOf(rdd.Top(fewNumbers(c), -1, itself)) }),
	wrong("cannot take -1 rows", func(c *rdd.Context) error {
		return errorOf(rdd.TakeSample(upTo(c, 0, 1), -1, 0, rdd.WithReplacement()))
	}),
	wrong("top 0 values", func(c *rdd.Context) error { return counted(rdd.TopByKey(fewPairs(c), 0, itself)) }),
	wrong("a fraction of 1.5", func(c *rdd.Context) error { return counted(fewNumbers(c).Sample(1.5, 0)) }),
	wrong("a fraction of NaN", func(c *rdd.Context) error { return counted(fewNumbers(c).Sample(math.NaN(), 0)) }),
	wrong("a fraction of -1", func(c *rdd.Context) error {
		return counted(rdd.SampleByKey(fewPairs(c), map[string]float64{"a": -1}, 0))
	}),
	wrong("a weight of -1", func(c *rdd.Context) error { return counted(fewNumbers(c).RandomSplit([]float64{2, -1}, 0)[0]) }),
	wrong("the weights add up to 0", func(c *rdd.Context) error { return counted(fewNumbers(c).RandomSplit([]float64{0}, 0)[0]) }),
	wrong("in increasing order", func(c *rdd.Context) error { return errorOf(rdd.HistogramOver(fewNumbers(c), []float64{1, 1})) }),
	wrong(`"0" is named twice`, func(c *rdd.Context) error { return counted(rdd.Split(fewNumbers(c), digits, "0", "0")["0"]) }),
	wrong("not among the branches", func(c *rdd.Context) error { return counted(rdd.Split(fewNumbers(c), digits, "0")["0"]) }),
	wrong("have 2 and 3 partitions", func(c *rdd.Context) error { return counted(rdd.Zip(fewNumbers(c), fewPairs(c))) }),
	wrong("more rows on the left", func(c *rdd.Context) error { return counted(rdd.Zip(upTo(c, 2, 1), upTo(c, 1, 1))) }),
	wrong("more rows on the right", func(c *rdd.Context) error { return counted(rdd.Zip(upTo(c, 1, 1), upTo(c, 2, 1))) }),
	wrong("--checkpoint-dir", func(c *rdd.Context) error { return counted(fewNumbers(c).Checkpoint()) }),

	wrong("cannot be ranged over again", func(c *rdd.Context) error { return counted(rdd.MapPartitions(fewNumbers(c), partitionTwice)) }),
	wrong("cannot be ranged over again", func(c *rdd.Context) error { return counted(rdd.MapGroups(fewPairs(c), groupTwice)) }),
	wrong("cannot be ranged over again", func(c *rdd.Context) error { return errorOf(rdd.Drain(fewNumbers(c), drainTwice)) }),
	wrong(`TryMap: strconv.Atoi: parsing "x"`, func(c *rdd.Context) error { return counted(rdd.TryMap(wordsOf(c, "1 x"), strconv.Atoi)) }),
	wrong("divide by zero", func(c *rdd.Context) error {
		return counted(rdd.Map(fewNumbers(c), func(i int64) int64 { return 1 / i }))
	}),
	wrong("divide by zero", func(c *rdd.Context) error {
		return errorOf(upTo(c, 2, 2).Reduce(func(a, b int64) int64 { return b / a }))
	}),

	wrong("the command is empty", func(c *rdd.Context) error { return counted(rdd.Pipe(wordsOf(c, "a"), nil)) }),
	wrong("no-such-program", func(c *rdd.Context) error { return counted(rdd.Pipe(wordsOf(c, "a"), []string{"no-such-program"})) }),
	wrong("exit status 3: sorry", func(c *rdd.Context) error { return counted(rdd.Pipe(wordsOf(c, "a"), apologise)) }),
}

var (
	offByOne  = rdd.NewPartitioner(1, func(string) int { return 1 })
	apologise = []string{"sh", "-c", "echo sorry >&2; exit 3"}
)

// A job may go on after an action fails, so one run makes every mistake.
var mistakeJob = rdd.Define("mistakes", func(c *rdd.Context, _ rdd.None) (seen []rdd.Error, _ error) {
	for _, m := range mistakes {
		err := m.make(c)
		e, ok := errors.AsType[*rdd.Error](err)
		if !ok {
			e = &rdd.Error{Message: fmt.Sprintf("not an *rdd.Error: %v", err)}
		}
		seen = append(seen, *e)
	}
	return seen, counted(fewNumbers(c))
})

func TestMistakesNameTheirCauseAndLine(t *testing.T) {
	onBoth(t, func(t *testing.T, on rdd.RunOption) {
		seen, _ := runJob(t, mistakeJob, rdd.None{}, on)
		for i, m := range mistakes {
			line, _ := strconv.Atoi(strings.TrimPrefix(seen[i].Site, "rdd/misuse_test.go:"))
			if line != m.line && line != m.line+1 || !strings.Contains(seen[i].Message, m.says) {
				t.Errorf("got %s: %s\nwant line %d: … %s …", seen[i].Site, seen[i].Message, m.line, m.says)
			}
		}
	})
}

// misplacedJob makes a call where a replay could not repeat it, and ignores the error.
var misplacedJob = rdd.Define("misplaced", func(c *rdd.Context, where string) (rdd.None, error) {
	d := fewNumbers(c)
	switch where {
	case "action in a task":
		_ = counted(d.Filter(func(int64) bool { return errorOf(d.First()) == nil }))
	case "dataset in a task":
		_ = counted(d.Filter(func(int64) bool { return d.Repartition(1).NumPartitions() == 1 }))
	case "action in Once":
		_, _ = rdd.Once(c, func(context.Context) (int64, error) { return d.Reduce(plus) })
	case "Once in Drain":
		_, _ = rdd.Drain(d, func(context.Context, iter.Seq[int64]) (int, error) { return rdd.Broadcast(c, 1) })
	case "second goroutine":
		done := make(chan struct{})
		go func() {
			defer close(done)
			_, _ = d.Collect()
		}()
		<-done
	}
	return rdd.None{}, nil
})

func TestCallsThatAReplayCouldNotRepeatFailTheRun(t *testing.T) {
	onBoth(t, func(t *testing.T, on rdd.RunOption) {
		for where, says := range map[string]string{
			"action in a task":  "First was called inside a task",
			"dataset in a task": "Repartition was called inside a task",
			"action in Once":    "Reduce was called inside a task, inside Once",
			"Once in Drain":     "Broadcast was called inside a task, inside Once or during another action",
			"second goroutine":  "Collect was called inside a task or from a second goroutine",
		} {
			t.Run(where, func(t *testing.T) {
				_, _, err := tryJob(t, misplacedJob, where, on)
				wantError(t, err, says, "rdd/misuse_test.go:")
				if !errors.Is(err, rdd.ErrReplay) {
					t.Errorf("%v is not ErrReplay", err)
				}
			})
		}
	})
}

func TestADatasetBelongsToItsRun(t *testing.T) {
	var kept rdd.Dataset[int64]
	job := rdd.Define("keeps", func(c *rdd.Context, first bool) (int64, error) {
		if first {
			kept = fewNumbers(c)
			return 0, nil
		}
		return fewNumbers(c).Union(kept).Count()
	})
	_, err := job.Run(t.Context(), false)
	wantError(t, err, "is the zero value", "rdd/misuse_test.go:")
	if _, err := job.Run(t.Context(), true); err != nil {
		t.Fatal(err)
	}
	_, err = job.Run(t.Context(), false)
	wantError(t, err, "belongs to another run")
	_, _, err = tryJob(t, job, false)
	wantError(t, err, "call Define at package level")
}
