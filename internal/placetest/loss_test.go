package placetest

import (
	"context"
	"syscall"
	"testing"

	"github.com/gamelan-dataflow/gamelan/e2e/gate"
	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

type remakeArgs struct {
	Gates   gate.Dir
	Sources int
	Between bool // a cache without a pin, filled by the driver, follows each source
}

const remakeRows = 1000

// remake has the cluster lose a cache that stems from sources pinned to the driver.
var remake = rdd.Define("remake", func(c *rdd.Context, a remakeArgs) (int64, error) {
	var all pairs
	for i := range a.Sources {
		d := visiting(numbers(c, remakeRows, 2), a.Gates, "source")
		if d = rdd.ReduceByKey(d, add).Pin("local"); a.Between {
			d = d.Repartition(2).Cache()
			if _, err := d.Count(); err != nil {
				return 0, err
			}
		}
		if i > 0 {
			d = all.Union(d)
		}
		all = d
	}
	// Every block of the cache needs every source.
	dealt := visiting(all, "", "dealer", rdd.On("cluster")).Repartition(4)
	cached := visiting(dealt, a.Gates, "cached", rdd.On("cluster")).Cache(rdd.On("cluster"))
	if _, err := cached.Count(); err != nil {
		return 0, err
	}
	if _, err := rdd.Once(c, func(context.Context) (rdd.None, error) {
		visits, err := a.Gates.Visits("cached")
		if err == nil {
			err = syscall.Kill(visits[0].Parent, syscall.SIGKILL) // a worker of the test's cluster
		}
		return rdd.None{}, err
	}); err != nil {
		return 0, err
	}
	return total(visiting(cached, "", "reader", rdd.On("cluster")))
})

func TestTheClusterRemakesWhatStemsFromLocalPins(t *testing.T) {
	for name, args := range map[string]remakeArgs{"many sources": {Sources: 10}, "through a cache": {Sources: 1, Between: true}} {
		t.Run(name, func(t *testing.T) {
			cluster := clustertest.Start(t, clustertest.Options{Workers: 2, Slots: 1})
			args.Gates = gate.Dir(t.TempDir())
			sum, r := run(t, remake, args, rdd.Cluster(cluster.File))
			if want := int64(args.Sources * remakeRows * (remakeRows - 1) / 2); sum != want || r.TasksRerun == 0 {
				t.Errorf("got %d with %d tasks rerun, want %d and some", sum, r.TasksRerun, want)
			}
			if here, there := visitors(t, args.Gates, "source"); here != 2*args.Sources || there != 0 {
				t.Errorf("what is pinned to local ran %d times here and %d on the cluster, want %d and 0", here, there, 2*args.Sources)
			}
		})
	}
}
