package placetest

import (
	"cmp"
	"flag"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

var seeds = flag.Uint64("seeds", 25, "how many random placements to try")

// both is a dataset beside the slice that it must equal, in some order.
type both struct {
	d    pairs
	rows []pair
}

func byKeyAndValue(a, b pair) int {
	return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Value, b.Value))
}

// grow adds a random operator, on a random platform.
func grow(r *rand.Rand, made []both) both {
	x, y := made[r.IntN(len(made))], made[r.IntN(len(made))]
	opts := [][]rdd.Option{nil, {rdd.On("local")}, {rdd.On("cluster")}}[r.IntN(3)]
	switch n := 2 + r.Int64N(20); r.IntN(7) {
	case 0:
		rekey := func(p pair) pair { return rdd.KV((p.Key+p.Value)%n, p.Value+1) }
		rows := slices.Clone(x.rows)
		for i, row := range rows {
			rows[i] = rekey(row)
		}
		return both{rdd.Map(x.d, rekey, opts...), rows}
	case 1:
		drop := func(p pair) bool { return p.Value%n == 0 }
		return both{x.d.Filter(func(p pair) bool { return !drop(p) }, opts...), slices.DeleteFunc(slices.Clone(x.rows), drop)}
	case 2:
		return both{rdd.ReduceByKey(x.d, add, opts...), sums(x.rows)}
	case 3:
		var rows []pair
		for _, right := range sums(y.rows) {
			for _, left := range x.rows {
				if left.Key == right.Key {
					rows = append(rows, rdd.KV(left.Key, left.Value+right.Value%n))
				}
			}
		}
		joined := rdd.Join(x.d, rdd.ReduceByKey(y.d, add), opts...)
		return both{rdd.MapValues(joined, func(j rdd.Joined[int64, int64]) int64 { return j.Left + j.Right%n }), rows}
	case 4:
		return both{x.d.Union(y.d), slices.Concat(x.rows, y.rows)}
	case 5:
		return both{rdd.SortBy(x.d, func(p pair) int64 { return p.Value }, opts...), x.rows}
	}
	return both{x.d.Cache(opts...), x.rows}
}

func sums(rows []pair) (out []pair) {
	byKey := map[int64]int64{}
	for _, row := range rows {
		byKey[row.Key] += row.Value
	}
	for key, sum := range byKey {
		out = append(out, rdd.KV(key, sum))
	}
	return out
}

type answer struct {
	Got, Want []pair
	Counted   int64
}

var random = rdd.Define("random", func(c *rdd.Context, seed uint64) (answers []answer, _ error) {
	r := rand.New(rand.NewPCG(seed, 1))
	source := both{d: numbers(c, 300, 1+r.IntN(5))}
	for i := range int64(300) {
		source.rows = append(source.rows, rdd.KV(i, i))
	}
	made, counter := []both{source}, rdd.NewCounter(c, "rows")
	for range 3 {
		for range 1 + r.IntN(5) {
			made = append(made, grow(r, made[max(0, len(made)-3):]))
		}
		last, before := made[len(made)-1], counter.Value()
		got, err := rdd.MapPartitions(last.d, func(t *rdd.Task, rows iter.Seq[pair], emit func(pair)) error {
			for row := range rows {
				counter.Add(t, 1)
				emit(row)
			}
			return nil
		}).Collect()
		if err != nil {
			return nil, err
		}
		if _, err := last.d.Take(3); err != nil {
			return nil, err
		}
		answers = append(answers, answer{got, slices.SortedFunc(slices.Values(last.rows), byKeyAndValue), counter.Value() - before})
	}
	return answers, nil
})

func TestPlacementChangesNoAnswer(t *testing.T) {
	cluster, mixed := startCluster(t, 2, 2), 0
	for seed := range *seeds {
		answers, r := run(t, random, seed, cluster)
		for i, a := range answers {
			if slices.SortFunc(a.Got, byKeyAndValue); !slices.Equal(a.Got, a.Want) || a.Counted != int64(len(a.Want)) {
				t.Fatalf("seed %d, action %d: counted %d and got %v, want %v", seed, i, a.Counted, a.Got, a.Want)
			}
		}
		if r.TasksRerun != 0 {
			t.Errorf("seed %d: %d tasks were rerun, with no fault", seed, r.TasksRerun)
		}
		mixed += len(r.Platforms) - 1
	}
	if mixed < int(*seeds)/3 {
		t.Errorf("only %d of %d runs used both engines", mixed, *seeds)
	}
}
