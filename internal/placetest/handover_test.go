package placetest

import (
	"context"
	"errors"
	"iter"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/e2e/gate"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

type slowArgs struct {
	Gates  gate.Dir
	Input  string // what the slow stage reads: a source, a shuffle or a cache
	FailAt int64
}

const slowRows = 200

var slow = rdd.Define("slow", func(c *rdd.Context, a slowArgs) (int64, error) {
	d := numbers(c, slowRows, slowRows)
	switch a.Input {
	case "shuffle":
		d = d.Repartition(slowRows)
	case "cache":
		d = d.Cache()
		if _, err := d.Count(); err != nil {
			return 0, err
		}
	}
	d = rdd.TryMap(visiting(d, a.Gates, "slow"), func(row pair) (pair, error) {
		if row.Key == a.FailAt {
			return row, errors.New("the service is down")
		}
		time.Sleep(100 * time.Millisecond)
		return rdd.KV(row.Key%7, row.Value), a.Gates.Pass(context.Background(), "row", 0)
	})
	return total(rdd.ReduceByKey(d, add))
})

func TestSlowStageMovesToTheCluster(t *testing.T) {
	cluster := startCluster(t, 2, 8)
	for _, input := range []string{"source", "shuffle", "cache"} {
		t.Run(input, func(t *testing.T) {
			gates := gate.Dir(t.TempDir())
			sum, r := run(t, slow, slowArgs{gates, input, -1}, cluster, rdd.Slots(1), rdd.StateDir(t.TempDir()))
			if want := int64(slowRows * (slowRows - 1) / 2); sum != want {
				t.Errorf("the sum is %d, want %d", sum, want)
			}
			if here, there := visitors(t, gates, "row"); there == 0 || here+there != slowRows {
				t.Errorf("the function ran %d times here and %d on the cluster, want %d in all and some there", here, there, slowRows)
			}
			if rows := named(t, r, "slow").Rows; rows != slowRows || r.TasksRerun != 0 {
				t.Errorf("the report has %d rows and %d tasks rerun, want %d and none", rows, r.TasksRerun, slowRows)
			}
		})
	}
}

func TestHistoryPlacesASlowStageBeforeItStarts(t *testing.T) {
	cluster, state := startCluster(t, 2, 8), rdd.StateDir(t.TempDir())
	_, first := run(t, slow, slowArgs{FailAt: -1}, cluster, rdd.Slots(1), state)
	if moves := first.Actions[0].Moves; len(moves) == 0 || !strings.Contains(moves[0], "to the cluster") {
		t.Errorf("the first run's moves are %q, want a hand-over", moves)
	}
	_, second := run(t, slow, slowArgs{FailAt: -1}, cluster, rdd.Slots(1), state)
	if estimates := second.Actions[0].EstimatedSeconds; estimates[crossplan.Local] < 15 || estimates[crossplan.Cluster] == 0 {
		t.Errorf("the second run expected %v, want about 20 s locally and a price for the cluster", estimates)
	}
}

func TestFailureAfterAHandOver(t *testing.T) {
	_, err := slow.Run(t.Context(), slowArgs{FailAt: slowRows - 1}, startCluster(t, 2, 8), rdd.Slots(1))
	if err == nil || !strings.Contains(err.Error(), "the service is down") {
		t.Errorf("got %v, want the function's error", err)
	}
}

// lagging slows down on the driver alone, so that its share proves too large again and again.
var lagging = rdd.Define("lagging", func(c *rdd.Context, gates gate.Dir) (int, error) {
	const partitions = 120
	driver, err := rdd.Once(c, func(context.Context) (int, error) { return os.Getpid(), nil })
	if err != nil {
		return 0, err
	}
	rows, err := rdd.Map(visiting(numbers(c, partitions, partitions), gates, "row"), func(row pair) pair {
		if os.Getpid() == driver {
			time.Sleep(time.Duration(100+20*row.Key) * time.Millisecond)
		}
		return row
	}).Collect()
	return len(rows), err
})

func TestRepeatedHandOversRunNothingTwice(t *testing.T) {
	gates := gate.Dir(t.TempDir())
	rows, r := run(t, lagging, gates, startCluster(t, 1, 2), rdd.Slots(1))
	if here, there := visitors(t, gates, "row"); rows != 120 || there == 0 || here+there != rows {
		t.Errorf("got %d rows from %d tasks here and %d on the cluster, want 120 in all and some there; the moves: %q", rows, here, there, r.Actions[0].Moves)
	}
}

// stranded fails on the driver once the cluster has tasks, which never end by
// themselves. It then goes on with another action there.
var stranded = rdd.Define("stranded", func(c *rdd.Context, gates gate.Dir) (int64, error) {
	driver, err := rdd.Once(c, func(context.Context) (int, error) { return os.Getpid(), gates.Close("there", 0) })
	if err != nil {
		return 0, err
	}
	_, err = rdd.MapPartitions(numbers(c, slowRows, slowRows), func(t *rdd.Task, _ iter.Seq[pair], _ func(pair)) error {
		if os.Getpid() != driver {
			return gates.Pass(t.Context(), "there", t.Partition())
		}
		for ; t.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
			if visits, _ := gates.Visits("there"); len(visits) > 0 {
				break
			}
		}
		return errors.New("the service is down")
	}).Count()
	if err == nil || !strings.Contains(err.Error(), "the service is down") {
		return 0, errors.Join(errors.New("the first action did not end with the function's error"), err)
	}
	return total(numbers(c, 100, 4).Pin("cluster"))
})

func TestALocalFailureStopsWhatWasHandedOver(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if sum, err := stranded.Run(ctx, gate.Dir(t.TempDir()), startCluster(t, 1, 8), rdd.Slots(1)); sum != 4950 || err != nil {
		t.Errorf("got %d and %v, want 4950", sum, err)
	}
}
