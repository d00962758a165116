package rddtest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/rdd/rddtest"
)

func TestMain(m *testing.M) {
	rdd.Init()
	m.Run()
}

// verdict is a test that records its failure in place of failing.
type verdict struct {
	testing.TB
	failure string
}

func (v *verdict) Fatalf(format string, args ...any) {
	v.failure = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

// badJob breaks the rule in the way that its argument names.
var badJob = rdd.Define("bad", func(c *rdd.Context, how string) (int64, error) {
	numbers := rdd.Range(c, 10, rdd.Partitions(2))
	switch how {
	case "captures the time":
		now := time.Now()
		return rdd.Map(numbers, func(i int64) int64 { return now.UnixNano() + i }).First()
	case "writes the time":
		now := time.Now()
		dir, _ := rdd.Once(c, func(context.Context) (string, error) { return os.Getenv("OUTPUT"), nil })
		return 0, rdd.WriteText(rdd.Map(numbers, func(int64) string { return now.String() }), dir)
	case "adds to a captured variable":
		var odd int64
		_, err := numbers.Filter(func(i int64) bool { odd += i % 2; return true }).Count()
		return odd, err
	case "reuses a row":
		return rdd.FlatMap(numbers, func(i int64, emit func([]int64)) {
			row := []int64{i}
			emit(row)
			row[0]++
			emit(row)
		}).Count()
	case "changes the row that it is given":
		rows := rdd.Map(numbers, func(i int64) map[string]int64 { return map[string]int64{"i": i} }).Cache()
		return rows.Filter(func(row map[string]int64) bool { row["seen"] = 1; return true }).Count()
	}
	return 0, errors.New("it gave up")
})

func TestRunFailsAJobThatBreaksTheRule(t *testing.T) {
	for how, says := range map[string][]string{
		"captures the time":                {"First at rddtest/rddtest_test.go:", "another result on a cluster", "rdd.Once"},
		"writes the time":                  {"WriteText at rddtest/rddtest_test.go:", "another result on a cluster"},
		"adds to a captured variable":      {"returns 5 locally and 0 on a cluster", "must not assign to what they capture"},
		"reuses a row":                     {"rddtest/rddtest_test.go:", "FlatMap: a row was changed after it was emitted"},
		"changes the row that it is given": {"rddtest/rddtest_test.go:", "a row was changed after it was emitted"},
		"fails":                            {"the local run failed: it gave up"},
	} {
		t.Run(how, func(t *testing.T) {
			t.Setenv("OUTPUT", filepath.Join(t.TempDir(), "out"))
			v, done := &verdict{TB: t}, make(chan struct{})
			go func() {
				defer close(done)
				rddtest.Run(v, badJob, how)
			}()
			<-done
			for _, part := range says {
				if !strings.Contains(v.failure, part) {
					t.Errorf("the failure lacks %q: %s", part, v.failure)
				}
			}
		})
	}
}

// goodJob reads the clock and has an effect in Once, reduces in place, counts,
// checkpoints, and reads back what it wrote.
var goodJob = rdd.Define("good", func(c *rdd.Context, dir string) (int64, error) {
	now, err := rdd.Once(c, func(context.Context) (time.Time, error) {
		return time.Now(), os.Mkdir(filepath.Join(dir, "made once"), 0o700)
	})
	if err != nil {
		return 0, err
	}
	ones := rdd.Map(rdd.Range(c, 100), func(i int64) rdd.Pair[int64, []int64] { return rdd.KV(i%3, []int64{1}) }).Checkpoint()
	counts := rdd.ReduceByKey(ones, func(a, b []int64) []int64 { a[0] += b[0]; return a })
	lines := rdd.Map(rdd.Values(counts), func(n []int64) string { return fmt.Sprint(n[0], " ", now.UnixNano()) })
	if err := rdd.WriteText(lines, filepath.Join(dir, "out")); err != nil {
		return 0, err
	}
	total := rdd.NewCounter(c, "total")
	err = rdd.ReadText(c, filepath.Join(dir, "out")).ForEach(func(t *rdd.Task, line string) error {
		n, err := strconv.ParseInt(strings.Fields(line)[0], 10, 64)
		total.Add(t, n)
		return err
	})
	return total.Value(), err
})

func TestRunPassesAJobThatUsesOnceAndWritesFiles(t *testing.T) {
	dir := t.TempDir()
	if total := rddtest.Run(t, goodJob, dir); total != 100 {
		t.Errorf("the total is %d", total)
	}
	if left, _ := os.ReadDir(dir); fmt.Sprint(left) != "[d made once/ d out/]" {
		t.Errorf("the folder holds %v", left)
	}
}
