package rdd_test

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// show runs a job in this process and prints its result. A job that may run on
// a cluster is defined at package level instead.
func show[R any](fn func(c *rdd.Context) (R, error)) {
	job := rdd.Define("example", func(c *rdd.Context, _ rdd.None) (R, error) { return fn(c) })
	result, err := job.Run(context.Background(), rdd.None{}, rdd.Platform("local"))
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(result)
}

func ExampleFlatMap() {
	show(func(c *rdd.Context) ([]string, error) {
		lines := rdd.Parallelize(c, []string{"gong and drum", "a flute"})
		words := rdd.FlatMap(lines, func(line string, emit func(string)) {
			for word := range strings.FieldsSeq(line) {
				emit(word)
			}
		})
		return rdd.Map(words.Filter(func(w string) bool { return len(w) > 3 }), strings.ToUpper).Collect()
	})
	// Output: [GONG DRUM FLUTE]
}

func ExampleMapPartitions() {
	show(func(c *rdd.Context) ([]string, error) {
		numbers := rdd.Range(c, 5, rdd.Partitions(2))
		return rdd.MapPartitions(numbers, func(t *rdd.Task, rows iter.Seq[int64], emit func(string)) error {
			emit(fmt.Sprint(t.Partition(), " has ", slices.Collect(rows)))
			return nil
		}).Collect()
	})
	// Output: [0 has [0 1] 1 has [2 3 4]]
}

func ExampleReduceByKey() {
	show(func(c *rdd.Context) (map[string]int, error) {
		sales := rdd.Parallelize(c, []rdd.Pair[string, int]{rdd.KV("gong", 2), rdd.KV("drum", 1), rdd.KV("gong", 3)})
		return rdd.CollectMap(rdd.ReduceByKey(sales, func(x, y int) int { return x + y }))
	})
	// Output: map[drum:1 gong:5]
}

func ExampleMapSortedGroups() {
	type visit struct {
		Minute int
		Page   string
	}
	show(func(c *rdd.Context) (map[string]string, error) {
		visits := rdd.Parallelize(c, []rdd.Pair[string, visit]{
			rdd.KV("ayu", visit{9, "pay"}), rdd.KV("budi", visit{4, "home"}), rdd.KV("ayu", visit{2, "cart"}),
		})
		byMinute := func(v visit) int { return v.Minute }
		return rdd.CollectMap(rdd.MapSortedGroups(visits, byMinute, func(user string, visits iter.Seq[visit], emit func(rdd.Pair[string, string])) {
			var path string
			for v := range visits {
				path += "/" + v.Page
			}
			emit(rdd.KV(user, path))
		}))
	})
	// Output: map[ayu:/cart/pay budi:/home]
}

func ExampleLeftJoin() {
	show(func(c *rdd.Context) (map[int]rdd.Joined[string, rdd.Optional[string]], error) {
		names := rdd.Parallelize(c, []rdd.Pair[int, string]{rdd.KV(1, "Ayu"), rdd.KV(2, "Budi")})
		towns := rdd.Parallelize(c, []rdd.Pair[int, string]{rdd.KV(1, "Ubud"), rdd.KV(3, "Solo")})
		return rdd.CollectMap(rdd.LeftJoin(names, towns))
	})
	// Output: map[1:{Ayu {Ubud true}} 2:{Budi { false}}]
}

func ExampleSortBy() {
	type key struct {
		Length int
		Word   string
	}
	show(func(c *rdd.Context) ([]string, error) {
		words := rdd.Parallelize(c, []string{"gong", "flute", "drum"})
		return rdd.SortBy(words, func(w string) key { return key{len(w), w} }).Collect()
	})
	// Output: [drum gong flute]
}

func ExampleSubtract() {
	show(func(c *rdd.Context) (map[string]int64, error) {
		words, common := rdd.Parallelize(c, []string{"the", "gong", "a", "gong"}), rdd.Parallelize(c, []string{"a", "the"})
		return rdd.CountByValue(rdd.Subtract(words, common))
	})
	// Output: map[gong:2]
}

func ExampleZipWithIndex() {
	show(func(c *rdd.Context) ([]rdd.Pair[string, int64], error) {
		return rdd.ZipWithIndex(rdd.Parallelize(c, []string{"gong", "drum"})).Collect()
	})
	// Output: [{gong 0} {drum 1}]
}

func ExampleDataset_RandomSplit() {
	show(func(c *rdd.Context) (bool, error) {
		parts := rdd.Range(c, 10_000).RandomSplit([]float64{8, 2}, 42)
		training, err := parts[0].Count()
		return 7800 < training && training < 8200, err
	})
	// Output: true
}

func ExamplePartitionByHash() {
	show(func(c *rdd.Context) (map[int64]int64, error) {
		byParity := rdd.PartitionByHash(rdd.KeyBy(rdd.Range(c, 4), func(i int64) int64 { return i % 2 }), 8).Cache()
		// The keys are in place, so neither the reduction nor the join shuffles.
		sums := rdd.ReduceByKey(byParity, func(x, y int64) int64 { return x + y })
		return rdd.CountByKey(rdd.Join(byParity, sums))
	})
	// Output: map[0:2 1:2]
}

func ExampleTrap() {
	show(func(c *rdd.Context) (string, error) {
		numbers, rejected := rdd.Trap(rdd.Parallelize(c, []string{"1", "two", "3"}), strconv.Atoi)
		sum, err := rdd.Sum(numbers)
		if err != nil {
			return "", err
		}
		first, err := rejected.First()
		return fmt.Sprintf("%d, without %q", sum, first.Row), err
	})
	// Output: 4, without "two"
}

func ExampleDataset_Cache() {
	show(func(c *rdd.Context) (rounds int, _ error) {
		rows := rdd.Range(c, 100).Cache()
		for ; ; rounds++ {
			next := rdd.Map(rows, func(i int64) int64 { return i / 2 }).Cache()
			sum, err := rdd.Sum(next)
			if err != nil || sum == 0 {
				return rounds + 1, err
			}
			rows.Uncache()
			rows = next
		}
	})
	// Output: 7
}

func ExampleAggregate() {
	type span struct{ Words, Letters int }
	show(func(c *rdd.Context) (span, error) {
		return rdd.Aggregate(rdd.Parallelize(c, []string{"gong", "flute"}), func() span { return span{} },
			func(s span, word string) span { return span{s.Words + 1, s.Letters + len(word)} },
			func(a, b span) span { return span{a.Words + b.Words, a.Letters + b.Letters} })
	})
	// Output: {2 9}
}

func ExampleStats() {
	show(func(c *rdd.Context) (string, error) {
		s, err := rdd.Stats(rdd.Parallelize(c, []int{2, 4, 4, 4, 5, 5, 7, 9}))
		return fmt.Sprintf("%.1f ± %.1f", s.Mean, s.StdDev()), err
	})
	// Output: 5.0 ± 2.0
}

func ExampleDrain() {
	show(func(c *rdd.Context) (rdd.None, error) {
		return rdd.Drain(rdd.Range(c, 2), func(_ context.Context, rows iter.Seq[int64]) (rdd.None, error) {
			for row := range rows {
				fmt.Println("row", row)
			}
			return rdd.None{}, nil
		})
	})
	// Output:
	// row 0
	// row 1
	// {}
}

func ExampleCounter() {
	show(func(c *rdd.Context) (int64, error) {
		blank := rdd.NewCounter(c, "blank lines")
		err := rdd.Parallelize(c, []string{"gong", "", ""}).ForEach(func(t *rdd.Task, line string) error {
			if line == "" {
				blank.Add(t, 1)
			}
			return nil
		})
		return blank.Value(), err
	})
	// Output: 2
}

func ExamplePipe() {
	show(func(c *rdd.Context) ([]string, error) {
		return rdd.Pipe(rdd.Parallelize(c, []string{"gong", "drum"}), []string{"tr", "a-z", "A-Z"}).Collect()
	})
	// Output: [GONG DRUM]
}
