package main

import (
	"iter"
	"strings"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// tally sums up rows of two numbers, so that a test can check them by formula.
type tally struct{ Rows, Keys, Values int64 }

// tallyOf has its tasks pass the gate "tally", and then the driver the gate "end".
func tallyOf(c *rdd.Context, a args, d rdd.Dataset[rdd.Pair[int64, int64]]) (tally, error) {
	merge := func(x, y tally) tally { return tally{x.Rows + y.Rows, x.Keys + y.Keys, x.Values + y.Values} }
	total, err := rdd.Aggregate(gated(d, a, "tally"), func() tally { return tally{} }, func(t tally, p rdd.Pair[int64, int64]) tally {
		return merge(t, tally{1, p.Key, p.Value})
	}, merge)
	if err != nil {
		return total, err
	}
	return total, pause(c, a, "end")
}

// many-keys reduces twice --rows numbers to --rows keys.
var _ = define("many-keys", func(c *rdd.Context, a args) (tally, error) {
	keyed := rdd.KeyBy(rdd.Range(c, 2*a.Rows), func(n int64) int64 { return n % a.Rows })
	return tallyOf(c, a, rdd.ReduceByKey(keyed, add))
})

// skewed-join joins --rows ids, of which the odd ones have the key 1 and the even
// ones themselves, with one row for each key. The variant is the skewed side.
var _ = define("skewed-join", func(c *rdd.Context, a args) (tally, error) {
	left := rdd.KeyBy(rdd.Range(c, a.Rows), func(id int64) int64 {
		if id%2 == 1 {
			return 1
		}
		return id
	})
	right := rdd.KeyBy(rdd.Range(c, a.Rows), func(id int64) int64 { return id })
	if a.Variant == "right" {
		left, right = right, left
	}
	return tallyOf(c, a, rdd.MapValues(rdd.Join(left, right), func(j rdd.Joined[int64, int64]) int64 { return j.Left + j.Right }))
})

// one-key adds up --rows ids as one group. With the variant "sorted", it adds
// only those that come in descending order.
var _ = define("one-key", func(c *rdd.Context, a args) (tally, error) {
	keyed := rdd.KeyBy(rdd.Range(c, a.Rows), func(int64) int64 { return 7 })
	sum := func(key int64, values iter.Seq[int64], emit func(rdd.Pair[int64, int64])) {
		total, previous := int64(0), a.Rows
		for id := range values {
			if a.Variant != "sorted" || id == previous-1 {
				total += id
			}
			previous = id
		}
		emit(rdd.KV(key, total))
	}
	if a.Variant == "sorted" {
		return tallyOf(c, a, rdd.MapSortedGroups(keyed, func(id int64) int64 { return -id }, sum))
	}
	return tallyOf(c, a, rdd.MapGroups(keyed, sum))
})

// one-block sends --rows rows of a mebibyte from one map task to one reducer, and
// tallies their ids and their sizes.
var _ = define("one-block", func(c *rdd.Context, a args) (tally, error) {
	filler := strings.Repeat("x", 1<<20)
	rows := rdd.Map(rdd.Range(c, a.Rows, rdd.Partitions(1)), func(id int64) rdd.Pair[int64, string] { return rdd.KV(id, filler) })
	moved := rdd.PartitionBy(rows, rdd.NewPartitioner(2, func(int64) int { return 1 }))
	return tallyOf(c, a, rdd.MapValues(moved, func(row string) int64 { return int64(strings.Count(row, "x")) }))
})
