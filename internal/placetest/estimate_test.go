package placetest

import (
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
)

func key(p pair) int64 { return p.Key }

// tenGigabytes has a few rows, which are said to be that large.
func tenGigabytes(c *rdd.Context) pairs {
	return rdd.Map(numbers(c, 1000, 32), func(p pair) pair { return p }, rdd.ExpectBytes(10e9))
}

var large = rdd.Define("large", func(c *rdd.Context, what string) (_ rdd.None, err error) {
	d := tenGigabytes(c)
	switch what {
	case "count":
		_, err = d.Count()
	case "top":
		_, err = rdd.Top(d, 10, key)
	case "top of a table":
		_, err = table.Collect[pair](table.FromDataset(d).Sort(table.Col("key").Desc()).Limit(10))
	case "shuffle":
		_, err = d.Repartition(32).Count()
	case "sort":
		_, err = rdd.SortBy(d, key).Count()
	}
	return rdd.None{}, err
})

func TestWhatKeepsFewRowsIsNotPricedAsKeepingAll(t *testing.T) {
	price := func(what string) float64 {
		_, r := run(t, large, what, rdd.Slots(1))
		return r.Actions[0].EstimatedSeconds[crossplan.Local]
	}
	// To store the rows once costs the difference between these two.
	count, shuffle := price("count"), price("shuffle")
	for what, like := range map[string]float64{"top": count, "top of a table": count, "sort": shuffle} {
		if got := price(what); got <= 0 || got-like > (shuffle-count)/4 {
			t.Errorf("%s is priced at %.1f s, against %.1f s for a count and %.1f s for a shuffle", what, got, count, shuffle)
		}
	}
}

var largeWrite = rdd.Define("large-write", func(c *rdd.Context, out string) (rdd.None, error) {
	return rdd.None{}, rdd.WriteCSV(tenGigabytes(c), out)
})

func TestAnOutputInANewFolderIsNotPricedAsCrossingTheLink(t *testing.T) {
	cluster := startCluster(t, 2, 1)
	_, r := run(t, largeWrite, t.TempDir()+"/new/newer/out", cluster, rdd.Slots(1))
	// No link is taken to carry 10 GB in less than this.
	const crossing = 30
	if price := r.Actions[0].EstimatedSeconds[crossplan.Cluster]; price <= 0 || price >= crossing {
		t.Errorf("the cluster is priced at %.1f s", price)
	}
}

const longTask = 300 * time.Millisecond

var lopsided = rdd.Define("lopsided", func(c *rdd.Context, _ rdd.None) (int64, error) {
	return total(rdd.Map(numbers(c, 64, 64), func(p pair) pair {
		if p.Key < 4 {
			time.Sleep(longTask)
		}
		return p
	}))
})

func TestNoPriceIsUnderTheLongestTask(t *testing.T) {
	cluster := startCluster(t, 2, 8)
	for _, measuredOn := range []string{"local", "cluster"} {
		state := rdd.StateDir(t.TempDir())
		run(t, lopsided, rdd.None{}, cluster, state, rdd.Platform(measuredOn))
		_, r := run(t, lopsided, rdd.None{}, state, rdd.Slots(64))
		if price := r.Actions[0].EstimatedSeconds[crossplan.Local]; price < longTask.Seconds()/2 {
			t.Errorf("after a run on %s, 64 slots are priced at %.3f s, and one task takes %v", measuredOn, price, longTask)
		}
	}
}
