package rdd_test

import (
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// The scenarios here are inputs that other engines have got wrong.

func oddFloats(c *rdd.Context) rdd.Dataset[float64] {
	otherNaN := math.Float64frombits(0xfff8_0000_dead_beef)
	return rdd.Parallelize(c, []float64{math.NaN(), math.Copysign(0, -1), otherNaN, 0}, rdd.Partitions(4))
}

func numbered[K comparable](d rdd.Dataset[K]) rdd.Dataset[rdd.Pair[K, int64]] {
	return rdd.ZipWithIndex(d)
}

var keyScenarios = []scenario{
	{"zeros and NaNs are two keys", func(c *rdd.Context) string {
		d := oddFloats(c)
		return spaced(anyOrder(rdd.GroupByKey(numbered(d))), anyOrder(rdd.ReduceByKey(numbered(d), plus)), anyOrder(rdd.Distinct(d)),
			inOrder(rdd.Values(rdd.SortByKey(numbered(d)))), shown(rdd.Lookup(numbered(d), math.NaN())), shown(rdd.CountApproxDistinct(d)))
	}, "[{0 [1 3]} {NaN [0 2]}] [{0 4} {NaN 2}] [0 NaN] [1 3 0 2] [0 2] 2"},
	{"a join gives one form of a key, whether it broadcasts or shuffles", func(c *rdd.Context) string {
		l, r := numbered(oddFloats(c)), numbered(rdd.Parallelize(c, []float64{0, math.NaN()}))
		return spaced(anyOrder(rdd.Join(l, r)), anyOrder(rdd.Join(l, r, rdd.Partitions(3))))
	}, strings.Repeat(" [{0 {1 0}} {0 {3 0}} {NaN {0 1}} {NaN {2 1}}]", 2)[1:]},
	{"floats sort as numbers", func(c *rdd.Context) string {
		return inOrder(rdd.SortBy(rdd.Parallelize(c, []float64{math.NaN(), 1, math.Inf(1), -5e-324, math.Inf(-1), -2}), itself))
	}, "[-Inf -2 -5e-324 1 +Inf NaN]"},
	{"integer keys meet float keys once they are converted", func(c *rdd.Context) string {
		asFloats := rdd.KeyBy(upTo(c, 1000, 3), func(i int64) float64 { return float64(i) })
		halves := rdd.KeyBy(upTo(c, 1000, 5), func(i int64) float64 { return float64(i) / 2 })
		return shown(rdd.Join(asFloats, halves, rdd.Partitions(7)).Count())
	}, "500"},
	{"integers above 2^53 stay apart", func(c *rdd.Context) string {
		return anyOrder(rdd.Distinct(rdd.Parallelize(c, []int64{9007199254740993, 9007199254740992, 9007199254740993})))
	}, "[9007199254740992 9007199254740993]"},
	{"a time is its instant", func(c *rdd.Context) string {
		noon := time.Date(9999, 1, 2, 12, 0, 0, 0, time.UTC)
		d := rdd.Parallelize(c, []time.Time{noon.In(time.FixedZone("east", 3600)), noon})
		return anyOrder(rdd.GroupByKey(numbered(d)))
	}, "[{9999-01-02 12:00:00 +0000 UTC [0 1]}]"},
	{"a struct orders field by field", func(c *rdd.Context) string {
		type key struct {
			name string
			n    int8
			addr netip.Addr
		}
		low, high := netip.MustParseAddr("192.0.2.9"), netip.MustParseAddr("192.0.2.10")
		d := rdd.Parallelize(c, []key{{"ab", -1, low}, {"a", 1, high}, {"a", 1, low}, {"a\x00", -9, low}, {"a", -1, high}})
		return inOrder(rdd.Values(rdd.SortByKey(numbered(d))))
	}, "[4 2 1 3 0]"},
}

var shapeScenarios = []scenario{
	{"a join gives the same rows in any number of partitions", func(c *rdd.Context) string {
		l := rdd.KeyBy(upTo(c, 3000, 2), func(i int64) int64 { return i % 1500 })
		r := rdd.KeyBy(upTo(c, 1000, 2), func(i int64) int64 { return 2 * i })
		var sums []string
		for _, n := range []int{1, 127, 128, 129, 255, 256, 257, 2001} {
			products := rdd.Map(rdd.Join(l, r, rdd.Partitions(n)), func(p rdd.Pair[int64, rdd.Joined[int64, int64]]) int64 { return p.Value.Left * p.Value.Right })
			sums = append(sums, shown(rdd.Sum(products.Coalesce(4))))
		}
		return fmt.Sprint(slices.Compact(sums))
	}, "[982688000]"}, // the sum of (4i+1500)·i for i below 750
	{"sorting no rows, equal keys, or mostly empty partitions", func(c *rdd.Context) string {
		equal, err := rdd.SortBy(upTo(c, 5000, 4), func(int64) bool { return true }).Collect()
		sparse := upTo(c, 40, 40).Filter(func(i int64) bool { return i%19 == 0 })
		return spaced(inOrder(rdd.SortBy(upTo(c, 0, 4), itself)), shown(len(equal) == 5000 && slices.IsSorted(equal), err),
			inOrder(rdd.SortBy(sparse, itself, rdd.Descending())))
	}, "[] true [38 19 0]"},
	{"repartitioning short partitions is even", func(c *rdd.Context) string {
		uneven := func(d rdd.Dataset[int64], low, high int) string {
			return shown(glom(d).Filter(func(rows []int64) bool { return len(rows) < low || len(rows) > high }).Count())
		}
		return spaced(uneven(upTo(c, 100, 50).Repartition(4), 23, 27), uneven(upTo(c, 20, 2).Repartition(20), 1, 1), uneven(upTo(c, 16, 16).Repartition(4), 4, 4))
	}, "0 0 0"},
	{"10,000 chained operators", func(c *rdd.Context) string {
		d := upTo(c, 3, 2)
		for range 10_000 {
			d = rdd.Map(d, func(i int64) int64 { return i + 1 })
		}
		return inOrder(d)
	}, "[10000 10001 10002]"},
	{"30 self-zips", func(c *rdd.Context) string {
		d := upTo(c, 3, 2)
		for range 30 {
			d = rdd.Map(rdd.Zip(d, d), func(j rdd.Joined[int64, int64]) int64 { return j.Left + j.Right })
		}
		return inOrder(d)
	}, "[0 1073741824 2147483648]"},
	{"rows of no bytes, and one of several megabytes", func(c *rdd.Context) string {
		nothing := rdd.Map(upTo(c, 200_000, 2), func(int64) rdd.None { return rdd.None{} })
		long := rdd.KeyBy(rdd.Map(upTo(c, 2, 2), func(i int64) string { return strings.Repeat(digits(i), 5<<20) }), itself)
		return spaced(shown(nothing.Repartition(3).Cache().Count()), inOrder(rdd.Map(rdd.Keys(rdd.ReduceByKey(rdd.SortByKey(long), concat)), length)))
	}, "200000 [5242880 5242880]"},
}

// addInto returns its second argument if there is no first, and otherwise
// changes the first.
func addInto(a, b []int64) []int64 {
	if len(a) == 0 {
		return b
	}
	a[0] += b[0]
	return a
}

var mutationScenarios = []scenario{
	{"a fold may change its zero value", func(c *rdd.Context) string {
		zero, d := []int64{0}, rdd.MapValues(pairsOf(c, "a1 b2 a3 c4"), func(v int64) []int64 { return []int64{v} })
		return spaced(anyOrder(rdd.FoldByKey(d, zero, addInto)), shown(rdd.Values(d).Fold(zero, addInto)), fmt.Sprint(zero))
	}, "[{a [4]} {b [2]} {c [4]}] [10] [0]"},
	{"a reducer may change rows from a cache", func(c *rdd.Context) string {
		d := rdd.MapValues(pairsOf(c, "a1 a2 b3 a4"), func(v int64) []int64 { return []int64{v} }).Cache()
		return spaced(anyOrder(rdd.ReduceByKey(d, addInto)), shown(rdd.Values(d).Reduce(addInto)), inOrder(d))
	}, "[{a [7]} {b [3]}] [10] [{a [1]} {a [2]} {b [3]} {a [4]}]"},
	{"a reducer may change rows that are all one slice", func(c *rdd.Context) string {
		one := []int64{1}
		d := rdd.MapValues(pairsOf(c, "a0 a0 a0 b0 b0 a0 a0 a0 a0"), func(int64) []int64 { return one })
		return spaced(anyOrder(rdd.ReduceByKey(d, addInto)), anyOrder(rdd.FoldByKey(d, nil, addInto)),
			shown(rdd.Values(d).Reduce(addInto)), shown(rdd.Values(d).Fold(nil, addInto)), fmt.Sprint(one))
	}, "[{a [7]} {b [2]}] [{a [7]} {b [2]}] [9] [9] [1]"},
}
