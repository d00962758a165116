package rdd_test

import (
	"testing"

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
