package main

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// sumByKey adds up numbers by their last two digits, behind the gate "map".
func sumByKey(numbers rdd.Dataset[int64], a args) rdd.Dataset[rdd.Pair[int64, int64]] {
	keyed := rdd.KeyBy(gated(numbers, a, "map"), func(n int64) int64 { return n % 100 })
	return rdd.ReduceByKey(keyed, add, rdd.Partitions(a.Parts))
}

// sums writes sumByKey of the ids, or of the lines of --in, and returns how many
// numbers a counter saw. Reducers pass the gate "reduce".
var _ = define("sums", func(c *rdd.Context, a args) (int64, error) {
	numbers := ids(c, a)
	if a.In != "" {
		lines := rdd.ReadText(c, a.In, rdd.Partitions(a.Parts))
		numbers = rdd.TryMap(lines, func(line string) (int64, error) { return strconv.ParseInt(line, 10, 64) })
	}
	seen := rdd.NewCounter(c, "numbers")
	numbers = rdd.MapPartitions(numbers, func(t *rdd.Task, rows iter.Seq[int64], emit func(int64)) error {
		for n := range rows {
			seen.Add(t, 1)
			emit(n)
		}
		return nil
	})
	sums := gated(sumByKey(numbers, a), a, "reduce")
	if a.Variant == "wrap" {
		sums = rdd.MapPartitions(sums, wrapFailures)
	}
	err := writePairs(sums, a.Out)
	return seen.Value(), err
})

// wrapFailures passes rows on, and reports whatever interrupts it as its own error.
func wrapFailures[T any](_ *rdd.Task, rows iter.Seq[T], emit func(T)) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("something went wrong: %v", r)
		}
	}()
	for row := range rows {
		emit(row)
	}
	return nil
}

// positions writes "id index" lines whose place depends on the order of the rows
// out of a shuffle. Its last stage passes the gate "consume".
var _ = define("positions", func(c *rdd.Context, a args) (rdd.None, error) {
	shuffled := rdd.Distinct(ids(c, a), rdd.Partitions(a.Parts))
	switch a.Variant {
	case "cache":
		shuffled = shuffled.Cache()
	case "sample":
		shuffled = shuffled.Sample(0.5, 7)
	}
	dealt := shuffled.Repartition(a.Parts)
	rows := rdd.Map(dealt, func(id int64) rdd.Pair[int64, int64] { return rdd.KV(id, int64(0)) })
	if a.Variant == "index" {
		rows = rdd.ZipWithIndex(dealt)
	}
	return rdd.None{}, writePairs(gated(rows, a, "consume"), a.Out)
})

// random-keys sends each id to another partition in each attempt. With the
// variant "count-first", an action uses them before the gate "between".
var _ = define("random-keys", func(c *rdd.Context, a args) (rdd.None, error) {
	keyed := rdd.KeyBy(gated(ids(c, a), a, "map"), func(int64) int64 { return rand.Int64() })
	scattered := rdd.Values(rdd.PartitionByHash(keyed, a.Parts)) // line: random-keys
	if a.Variant == "count-first" {
		if _, err := scattered.Count(); err != nil {
			return rdd.None{}, err
		}
		if err := pause(c, a, "between"); err != nil {
			return rdd.None{}, err
		}
	}
	lines := rdd.Map(gated(scattered, a, "consume"), func(id int64) string { return strconv.FormatInt(id, 10) })
	return rdd.None{}, rdd.WriteText(lines, a.Out)
})

// sort is the example of that name, with the gate "map".
var _ = define("sort", func(c *rdd.Context, a args) (rdd.None, error) {
	lines := gated(rdd.ReadText(c, a.In, rdd.Partitions(a.Parts)), a, "map")
	return rdd.None{}, rdd.WriteText(rdd.SortBy(lines, func(line string) string { return line[:10] }), a.Out)
})

// lines writes the ids, 15 digits each. A task passes the gate "written" after
// its last row, while its file is still open.
var _ = define("lines", func(c *rdd.Context, a args) (rdd.None, error) {
	lines := rdd.MapPartitions(ids(c, a), func(t *rdd.Task, rows iter.Seq[int64], emit func(string)) error {
		for id := range rows {
			emit(fmt.Sprintf("%015d", id))
		}
		return a.Gates.Pass(t.Context(), "written", t.Partition())
	})
	return rdd.None{}, rdd.WriteText(lines, a.Out)
})

// wide-rows takes --parts rows of --rows bytes through a shuffle, the driver, the
// journal and another shuffle, and writes them in order.
var _ = define("wide-rows", func(c *rdd.Context, a args) (rdd.None, error) {
	wide := rdd.Map(rdd.Range(c, int64(a.Parts)), func(i int64) string { return strings.Repeat(string(rune('z'-i)), int(a.Rows)) })
	rows, err := wide.Repartition(2).Collect()
	if err != nil {
		return rdd.None{}, err
	}
	return rdd.None{}, rdd.WriteText(rdd.SortBy(rdd.Parallelize(c, rows), func(row string) byte { return row[0] }), a.Out)
})
