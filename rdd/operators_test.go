package rdd_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// A scenario uses some operators and prints what they give.
type scenario struct {
	name string
	run  func(c *rdd.Context) string
	want string
}

func scenarios() []scenario {
	return slices.Concat(transformScenarios, pairScenarios, setScenarios, actionScenarios, keyScenarios, shapeScenarios, mutationScenarios)
}

// All scenarios share one run, so the engine also meets a long job.
var scenarioJob = rdd.Define("scenarios", func(c *rdd.Context, _ rdd.None) (printed []string, _ error) {
	for _, s := range scenarios() {
		printed = append(printed, s.run(c))
	}
	return printed, nil
})

func TestOperators(t *testing.T) {
	onBoth(t, func(t *testing.T, on rdd.RunOption) {
		got, _ := runJob(t, scenarioJob, rdd.None{}, on, rdd.CheckpointDir(t.TempDir()))
		for i, s := range scenarios() {
			if got[i] != s.want {
				t.Errorf("%s\n got %s\nwant %s", s.name, got[i], s.want)
			}
		}
	})
}

// shown prints an action's result, or its error.
func shown[T any](result T, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	return fmt.Sprint(result)
}

// inOrder prints a dataset's rows.
func inOrder[T any](d rdd.Dataset[T]) string { return shown(d.Collect()) }

// anyOrder prints a dataset's rows, sorted as text.
func anyOrder[T any](d rdd.Dataset[T]) string {
	rows, err := d.Collect()
	texts := make([]string, len(rows))
	for i, row := range rows {
		texts[i] = fmt.Sprint(row)
	}
	slices.Sort(texts)
	return shown(texts, err)
}

// glom makes one row of each partition.
func glom[T any](d rdd.Dataset[T]) rdd.Dataset[[]T] {
	return rdd.MapPartitions(d, func(_ *rdd.Task, rows iter.Seq[T], emit func([]T)) error {
		emit(slices.Collect(rows))
		return nil
	})
}

func spaced(parts ...string) string { return strings.Join(parts, " ") }

func upTo(c *rdd.Context, n int64, partitions int) rdd.Dataset[int64] {
	return rdd.Range(c, n, rdd.Partitions(partitions))
}

func wordsOf(c *rdd.Context, text string) rdd.Dataset[string] {
	return rdd.Parallelize(c, strings.Fields(text), rdd.Partitions(3))
}

type keyed = rdd.Pair[string, int64]

// pairsOf reads words such as a1 as a key and a value.
func pairsOf(c *rdd.Context, text string) rdd.Dataset[keyed] {
	return rdd.Map(wordsOf(c, text), func(w string) keyed { return rdd.KV(w[:1], int64(w[1]-'0')) })
}

func plus(a, b int64) int64     { return a + b }
func itself[T any](row T) T     { return row }
func length(s string) int       { return len(s) }
func isEven(i int64) bool       { return i%2 == 0 }
func digits(i int64) string     { return strconv.FormatInt(i, 10) }
func concat(a, b string) string { return a + b }

var transformScenarios = []scenario{
	{"Range", func(c *rdd.Context) string {
		return spaced(inOrder(glom(upTo(c, 7, 3))), inOrder(rdd.Range(c, 0)), inOrder(glom(upTo(c, 1, 3))))
	}, "[[0 1] [2 3] [4 5 6]] [] [[] [] [0]]"},
	{"Parallelize copies its rows", func(c *rdd.Context) string {
		rows := [][]int{{1}, nil, {2, 3}}
		d := rdd.Parallelize(c, rows)
		rows[0][0] = 9
		return spaced(inOrder(d), fmt.Sprint(d.NumPartitions()))
	}, "[[1] [] [2 3]] 3"},
	{"Map, TryMap and Filter", func(c *rdd.Context) string {
		return inOrder(rdd.TryMap(rdd.Map(upTo(c, 6, 2).Filter(isEven), func(i int64) string { return "1" + digits(i) }), strconv.Atoi))
	}, "[10 12 14]"},
	{"FlatMap", func(c *rdd.Context) string {
		return inOrder(rdd.FlatMap(upTo(c, 4, 2), func(n int64, emit func(int64)) {
			for range n {
				emit(n)
			}
		}))
	}, "[1 2 2 3 3 3]"},
	{"MapPartitions may stop early", func(c *rdd.Context) string {
		return inOrder(rdd.MapPartitions(upTo(c, 3<<40, 3), func(t *rdd.Task, rows iter.Seq[int64], emit func(string)) error {
			for row := range rows {
				emit(fmt.Sprint(t.Partition(), ":", t.Attempt(), ":", row>>40))
				break
			}
			return t.Context().Err()
		}))
	}, "[0:0:0 1:0:1 2:0:2]"},
	{"Partitions on a narrow operator", func(c *rdd.Context) string {
		d := rdd.Map(upTo(c, 4, 1), digits, rdd.Partitions(2), rdd.Named("digits"))
		return inOrder(glom(d))
	}, "[[0 2] [1 3]]"},
	{"SortBy is stable in both directions", func(c *rdd.Context) string {
		words := wordsOf(c, "bb a dd c eee")
		return spaced(inOrder(rdd.SortBy(words, length)), inOrder(rdd.SortBy(words, length, rdd.Descending())))
	}, "[a c bb dd eee] [eee bb dd a c]"},
	{"SortBy a slice, descending", func(c *rdd.Context) string {
		return inOrder(rdd.SortBy(wordsOf(c, "a ab b aa"), func(s string) []rune { return []rune(s) }, rdd.Descending()))
	}, "[b ab aa a]"},
	{"SortWithinPartitions", func(c *rdd.Context) string {
		return inOrder(glom(rdd.SortWithinPartitions(upTo(c, 6, 2), itself, rdd.Descending())))
	}, "[[2 1 0] [5 4 3]]"},
	{"Coalesce", func(c *rdd.Context) string {
		return spaced(inOrder(glom(upTo(c, 6, 6).Coalesce(2))), inOrder(glom(upTo(c, 2, 2).Coalesce(5))))
	}, "[[0 1 2] [3 4 5]] [[0] [1]]"},
	{"Cache, Uncache and Checkpoint", func(c *rdd.Context) string {
		cached := upTo(c, 3, 2).Cache()
		before := inOrder(cached)
		cached.Uncache()
		return spaced(before, inOrder(cached), inOrder(cached.Checkpoint()))
	}, "[0 1 2] [0 1 2] [0 1 2]"},
	{"Pipe", func(c *rdd.Context) string {
		many := rdd.Map(upTo(c, 100_000, 2), digits)
		return spaced(inOrder(rdd.Pipe(wordsOf(c, "a b $c d"), []string{"tr", "a-z", "A-Z"})),
			shown(rdd.Pipe(many, []string{"cat"}).Count()), inOrder(rdd.Pipe(many, []string{"head", "-n", "1"})), shown(rdd.Pipe(many, []string{"cat"}).First()))
	}, "[A B $C D] 100000 [0 50000] 0"},
	{"Split", func(c *rdd.Context) string {
		by := rdd.Split(upTo(c, 7, 2), func(i int64) string { return digits(i % 2) }, "0", "1", "2")
		return spaced(inOrder(by["0"]), inOrder(by["1"]), inOrder(by["2"]))
	}, "[0 2 4 6] [1 3 5] []"},
	{"Trap", func(c *rdd.Context) string {
		good, bad := rdd.Trap(wordsOf(c, "1 x 3"), strconv.Atoi)
		return spaced(inOrder(good), inOrder(bad))
	}, `[1 3] [{x strconv.Atoi: parsing "x": invalid syntax}]`},
	{"Broadcast", func(c *rdd.Context) string {
		names, err := rdd.Broadcast(c, map[int64]string{0: "zero", 1: "one"})
		return shown(inOrder(rdd.Map(upTo(c, 2, 2), func(i int64) string { return names[i] })), err)
	}, "[zero one]"},
}

var pairScenarios = []scenario{
	{"KeyBy, Keys and Values", func(c *rdd.Context) string {
		d := rdd.KeyBy(wordsOf(c, "a bb"), length)
		return spaced(inOrder(d), inOrder(rdd.Keys(d)), inOrder(rdd.Values(d)))
	}, "[{1 a} {2 bb}] [1 2] [a bb]"},
	{"MapValues and FlatMapValues", func(c *rdd.Context) string {
		return inOrder(rdd.FlatMapValues(rdd.MapValues(pairsOf(c, "a1 b2"), digits), func(s string, emit func(string)) { emit(s); emit(s + s) }))
	}, "[{a 1} {a 11} {b 2} {b 22}]"},
	{"ReduceByKey and FoldByKey keep the order of values", func(c *rdd.Context) string {
		d := rdd.MapValues(pairsOf(c, "a1 b2 a3 a4 b5 c6"), digits)
		return spaced(anyOrder(rdd.ReduceByKey(d, concat)), anyOrder(rdd.FoldByKey(d, "", concat, rdd.Partitions(1))))
	}, "[{a 134} {b 25} {c 6}] [{a 134} {b 25} {c 6}]"},
	{"AggregateByKey and CombineByKey", func(c *rdd.Context) string {
		d, add := pairsOf(c, "a1 a2 b3 a4 b5 c6"), func(s string, v int64) string { return s + "+" + digits(v) }
		return spaced(anyOrder(rdd.AggregateByKey(d, func() string { return "/" }, add, concat)), anyOrder(rdd.CombineByKey(d, digits, add, concat)))
	}, "[{a /+1+2/+4} {b /+3/+5} {c /+6}] [{a 1+24} {b 35} {c 6}]"},
	{"GroupByKey and GroupBy", func(c *rdd.Context) string {
		return spaced(anyOrder(rdd.GroupByKey(pairsOf(c, "a3 b2 a1 a2"))), anyOrder(rdd.GroupBy(wordsOf(c, "b aa a"), length)))
	}, "[{a [3 1 2]} {b [2]}] [{1 [b a]} {2 [aa]}]"},
	{"MapGroups may leave values unread", func(c *rdd.Context) string {
		return anyOrder(rdd.MapGroups(pairsOf(c, "a3 b2 a1 c5 c4"), func(key string, values iter.Seq[int64], emit func(string)) {
			for v := range values {
				emit(key + digits(v))
				break
			}
		}, rdd.Partitions(1)))
	}, "[a3 b2 c5]"},
	{"MapSortedGroups", func(c *rdd.Context) string {
		return anyOrder(rdd.MapSortedGroups(pairsOf(c, "a4 b2 a1 a2 a3"), isEven, func(key string, values iter.Seq[int64], emit func(string)) {
			emit(fmt.Sprint(key, slices.Collect(values)))
		}))
	}, "[a[1 3 4 2] b[2]]"},
	{"TopByKey", func(c *rdd.Context) string { return anyOrder(rdd.TopByKey(pairsOf(c, "a1 a3 b2 a2"), 2, itself)) }, "[{a [3 2]} {b [2]}]"},
	{"SortByKey", func(c *rdd.Context) string { return inOrder(rdd.SortByKey(pairsOf(c, "b2 a9 b1 a3"))) }, "[{a 9} {a 3} {b 2} {b 1}]"},
	{"PartitionBy", func(c *rdd.Context) string {
		return inOrder(glom(rdd.PartitionBy(pairsOf(c, "c1 a2 c3"), rdd.NewPartitioner(3, func(k string) int { return int(k[0] - 'a') }))))
	}, "[[{a 2}] [] [{c 1} {c 3}]]"},
	{"PartitionByHash gathers each key", func(c *rdd.Context) string {
		d := rdd.PartitionByHash(rdd.KeyBy(upTo(c, 1000, 4), func(i int64) int64 { return i % 50 }), 7)
		keys := rdd.Map(glom(rdd.Keys(d)), func(keys []int64) int { return len(slices.Compact(slices.Sorted(slices.Values(keys)))) })
		return spaced(shown(keys.Count()), shown(rdd.Sum(keys)))
	}, "7 50"},
	{"PartitionByRange", func(c *rdd.Context) string {
		d := rdd.PartitionByRange(rdd.KeyBy(upTo(c, 40_000, 3), func(i int64) int64 { return -i }), 4)
		return inOrder(rdd.Map(glom(rdd.Keys(d)), func(keys []int64) string {
			return fmt.Sprint(slices.IsSorted(keys), math.Round(float64(keys[0])/10_000)+4)
		}))
	}, "[true 0 true 1 true 2 true 3]"},

	{"Join", func(c *rdd.Context) string { return anyOrder(rdd.Join(joinSides(c))) }, "[{b {2 5}} {b {2 6}} {b {3 5}} {b {3 6}}]"},
	{"LeftJoin", func(c *rdd.Context) string { return anyOrder(rdd.LeftJoin(joinSides(c))) },
		"[{a {1 {0 false}}} {b {2 {5 true}}} {b {2 {6 true}}} {b {3 {5 true}}} {b {3 {6 true}}}]"},
	{"RightJoin", func(c *rdd.Context) string { return anyOrder(rdd.RightJoin(joinSides(c))) },
		"[{b {{2 true} 5}} {b {{2 true} 6}} {b {{3 true} 5}} {b {{3 true} 6}} {c {{0 false} 7}}]"},
	{"FullJoin", func(c *rdd.Context) string { return anyOrder(rdd.FullJoin(pairsOf(c, "a1 b2"), pairsOf(c, "b5 c7"))) },
		"[{a {{1 true} {0 false}}} {b {{2 true} {5 true}}} {c {{0 false} {7 true}}}]"},
	{"SemiJoin, AntiJoin and SubtractByKey", func(c *rdd.Context) string {
		return spaced(anyOrder(rdd.SemiJoin(joinSides(c))), anyOrder(rdd.AntiJoin(joinSides(c))), anyOrder(rdd.SubtractByKey(joinSides(c))))
	}, "[{b 2} {b 3}] [{a 1}] [{a 1}]"},
	{"CoGroup", func(c *rdd.Context) string { return anyOrder(rdd.CoGroup(joinSides(c))) }, "[{a {[1] []}} {b {[2 3] [5 6]}} {c {[] [7]}}]"},
	{"MapCoGroups", func(c *rdd.Context) string {
		l, r := joinSides(c)
		return anyOrder(rdd.MapCoGroups(l, r, func(key string, _, right iter.Seq[int64], emit func(string)) {
			emit(fmt.Sprint(key, slices.Collect(right)))
		}))
	}, "[a[] b[5 6] c[7]]"},
}

func joinSides(c *rdd.Context) (l, r rdd.Dataset[keyed]) {
	return pairsOf(c, "a1 b2 b3"), pairsOf(c, "b5 c7 b6")
}

// near rounds a count to the nearest thousand, which is over six standard
// deviations from the samples below.
func near(n int64, err error) string { return shown((n+500)/1000*1000, err) }

var setScenarios = []scenario{
	{"Union", func(c *rdd.Context) string {
		d := wordsOf(c, "a b")
		return inOrder(d.Union(wordsOf(c, ""), wordsOf(c, "c"), d))
	}, "[a b c a b]"},
	{"Distinct, Intersection and Subtract", func(c *rdd.Context) string {
		a, b := wordsOf(c, "x y y z z"), wordsOf(c, "z z w")
		return spaced(anyOrder(rdd.Distinct(a)), anyOrder(rdd.Intersection(a, b)), anyOrder(rdd.Subtract(a, b)))
	}, "[x y z] [z] [x y y]"},
	{"Cartesian", func(c *rdd.Context) string { return anyOrder(rdd.Cartesian(wordsOf(c, "a b"), upTo(c, 3, 2))) },
		"[{a 0} {a 1} {a 2} {b 0} {b 1} {b 2}]"},
	{"Zip", func(c *rdd.Context) string { return inOrder(rdd.Zip(wordsOf(c, "a b c d"), upTo(c, 4, 3))) }, "[{a 0} {b 1} {c 2} {d 3}]"},
	{"ZipPartitions", func(c *rdd.Context) string {
		return inOrder(rdd.ZipPartitions(upTo(c, 2, 2), upTo(c, 5, 2), func(_ *rdd.Task, l, r iter.Seq[int64], emit func(string)) error {
			emit(fmt.Sprint(slices.Collect(l), slices.Collect(r)))
			return nil
		}))
	}, "[[0] [0 1] [1] [2 3 4]]"},
	{"ZipWithIndex", func(c *rdd.Context) string {
		return inOrder(rdd.ZipWithIndex(upTo(c, 7, 7).Filter(isEven), rdd.Partitions(9)))
	}, "[{0 0} {2 1} {4 2} {6 3}]"},
	{"Sample", func(c *rdd.Context) string {
		d := upTo(c, 20_000, 4)
		return spaced(near(d.Sample(0.1, 1).Count()), shown(d.Sample(0, 1).Count()), shown(d.Sample(1, 1).Count()),
			near(upTo(c, 1000, 2).Sample(3, 1, rdd.WithReplacement()).Count()),
			shown(rdd.Subtract(d.Sample(0.1, 1), d.Sample(0.1, 1)).Count()), near(rdd.Intersection(d.Sample(0.5, 1), d.Sample(0.5, 2)).Count()))
	}, "2000 0 20000 3000 0 5000"},
	{"SampleByKey", func(c *rdd.Context) string {
		d := rdd.KeyBy(upTo(c, 30_000, 4), func(i int64) int64 { return i % 3 })
		counts, err := rdd.CountByKey(rdd.SampleByKey(d, map[int64]float64{0: 1, 1: 0.2}, 7))
		return spaced(shown(counts[0], err), near(counts[1], err), shown(counts[2], err))
	}, "10000 2000 0"},
	{"RandomSplit", func(c *rdd.Context) string {
		parts := upTo(c, 20_000, 4).RandomSplit([]float64{1, 0, 3}, 5)
		all := parts[0].Union(parts[2])
		return spaced(near(parts[0].Count()), shown(parts[1].Count()), shown(all.Count()), shown(rdd.Distinct(all).Count()))
	}, "5000 0 20000 20000"},
	{"TakeSample", func(c *rdd.Context) string {
		few, _ := rdd.TakeSample(upTo(c, 1000, 4), 100, 3)
		all, _ := rdd.TakeSample(upTo(c, 4, 2), 9, 3)
		repeated, _ := rdd.TakeSample(upTo(c, 3, 2), 100, 3, rdd.WithReplacement())
		different := func(rows []int64) []int64 { return slices.Compact(slices.Sorted(slices.Values(rows))) }
		return spaced(fmt.Sprint(len(different(few)), slices.IsSorted(few), slices.Max(few)-slices.Min(few) > 750, different(all), len(repeated), different(repeated)),
			shown(rdd.TakeSample(upTo(c, 0, 2), 5, 3, rdd.WithReplacement())))
	}, "100 false true [0 1 2 3] 100 [0 1 2] []"},
}

func isEmptyError[T any](_ T, err error) string { return fmt.Sprint(errors.Is(err, rdd.ErrEmpty)) }

var actionScenarios = []scenario{
	{"Take, First and IsEmpty", func(c *rdd.Context) string {
		d := upTo(c, 100, 50).Filter(func(i int64) bool { return i%30 == 29 })
		return spaced(shown(d.Take(0)), shown(d.Take(2)), shown(d.Take(math.MaxInt)), shown(d.First()), shown(d.IsEmpty()), shown(upTo(c, 0, 2).IsEmpty()))
	}, "[] [29 59] [29 59 89] 29 false true"},
	{"actions on no rows", func(c *rdd.Context) string {
		d := upTo(c, 0, 3)
		_, _, err := rdd.Histogram(d, 2)
		return spaced(isEmptyError(d.First()), isEmptyError(d.Reduce(plus)), isEmptyError(rdd.MinBy(d, itself)), isEmptyError(0, err),
			shown(d.Count()), shown(rdd.Sum(d)), shown(rdd.Stats(d)), shown(rdd.CountApproxDistinct(d)), shown(rdd.Top(d, 2, itself)))
	}, "true true true true 0 0 {0 0 0 0 0 0} 0 []"},
	{"Reduce, Fold and Aggregate keep the order of rows through a tree", func(c *rdd.Context) string {
		d := rdd.Map(upTo(c, 12, 70), digits)
		return spaced(shown(d.Reduce(concat)), shown(d.Fold("", concat)), shown(rdd.Aggregate(d, func() string { return "" }, concat, concat)))
	}, "01234567891011 01234567891011 01234567891011"},
	{"Sum is exact", func(c *rdd.Context) string { return shown(rdd.Sum(rdd.Parallelize(c, []int64{1 << 60, 1, 2}))) }, "1152921504606846979"},
	{"Top, TakeOrdered, MinBy and MaxBy", func(c *rdd.Context) string {
		d := wordsOf(c, "bb a dd c ee")
		return spaced(shown(rdd.Top(d, 2, length)), shown(rdd.TakeOrdered(d, 3, length)), shown(rdd.TakeOrdered(d, 0, length)),
			shown(rdd.MinBy(d, length)), shown(rdd.MaxBy(d, length)), shown(rdd.Top(upTo(c, 1000, 70), 2, itself)))
	}, "[bb dd] [a c bb] [] a bb [999 998]"},
	{"CollectMap, CountByKey and CountByValue", func(c *rdd.Context) string {
		d := pairsOf(c, "a1 b2 a3")
		return spaced(shown(rdd.CollectMap(d)), shown(rdd.CountByKey(d)), shown(rdd.CountByValue(wordsOf(c, "x y y"))))
	}, "map[a:3 b:2] map[a:2 b:1] map[x:1 y:2]"},
	{"Lookup", func(c *rdd.Context) string {
		d := pairsOf(c, "a3 b2 a1")
		return spaced(shown(rdd.Lookup(d, "a")), shown(rdd.Lookup(d, "z")), shown(rdd.Lookup(rdd.PartitionByHash(d, 5), "a")))
	}, "[3 1] [] [3 1]"},
	{"Stats", func(c *rdd.Context) string {
		// A sum of squares would lose the variance beside so large a mean.
		s, err := rdd.Stats(rdd.Map(rdd.Parallelize(c, []float64{2, 4, 4, 4, 5, 5, 7, 9}, rdd.Partitions(3)), func(x float64) float64 { return x + 1e9 }))
		return shown(fmt.Sprintf("%d %.0f %.3f %.0f %.0f %.3f %.3f", s.Count, s.Sum, s.Mean, s.Min, s.Max, s.StdDev(), s.SampleVariance()), err)
	}, "8 8000000040 1000000005.000 1000000002 1000000009 2.000 4.571"},
	{"Histogram and HistogramOver", func(c *rdd.Context) string {
		edges, counts, err := rdd.Histogram(upTo(c, 11, 3), 2)
		flat, one, _ := rdd.Histogram(rdd.Parallelize(c, []int64{4, 4}), 3)
		odd := rdd.Parallelize(c, []float64{-1, 0, 1, 1.5, 3, 3.5, math.NaN()})
		return spaced(shown(fmt.Sprint(edges, counts, flat, one), err), shown(rdd.HistogramOver(odd, []float64{0, 1, 3})))
	}, "[0 5 10] [5 6] [4 4] [2] [1 3]"},
	{"CountApproxDistinct", func(c *rdd.Context) string {
		var within []bool
		for _, n := range []int64{10, 40_000, 300_000} {
			got, _ := rdd.CountApproxDistinct(upTo(c, n, 3).Union(upTo(c, n, 2)))
			within = append(within, math.Abs(float64(got-n)) <= 0.03*float64(n))
		}
		return fmt.Sprint(within)
	}, "[true true true]"},
	{"Drain", func(c *rdd.Context) string {
		return shown(rdd.Drain(upTo(c, 100, 20), func(_ context.Context, rows iter.Seq[int64]) (sum int64, _ error) {
			for row := range rows {
				if sum += row; row == 60 {
					break
				}
			}
			return sum, nil
		}))
	}, "1830"},
	{"ForEach, ForEachPartition and counters", func(c *rdd.Context) string {
		rows, partitions := rdd.NewCounter(c, "rows"), rdd.NewCounter(c, "partitions")
		before := rows.Value()
		err := cmp.Or(
			upTo(c, 10, 4).ForEach(func(t *rdd.Task, i int64) error { rows.Add(t, i); return nil }),
			upTo(c, 10, 4).ForEachPartition(func(t *rdd.Task, _ iter.Seq[int64]) error { partitions.Add(t, 1); return nil }))
		return shown(fmt.Sprint(before, rows.Value(), partitions.Value()), err)
	}, "0 45 4"},
}
