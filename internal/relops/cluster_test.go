package relops_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/relops"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/rdd/rddtest"
)

func TestMain(m *testing.M) {
	rdd.Init()
	m.Run()
}

func everyOperator(seed int) rel.Node {
	d := dice{rand.New(rand.NewPCG(uint64(seed), 2)), 24}
	j := d.join(d.input(), d.input())
	if j.Kind == rel.Single {
		j.Kind = rel.Left
	}
	n := d.aggregate(d.window(j))
	return &rel.Limit{Input: &rel.Sort{Input: n, Keys: d.order(n.Columns())}, Offset: int64(seed % 2), Count: oneOf[int64](d, 5, rel.NoLimit)}
}

var replayed = rdd.Define("relops-replayed", func(c *rdd.Context, plans int) (answers [][]string, err error) {
	for seed := range plans {
		d, err := relops.Lower(c, everyOperator(seed))
		if err != nil {
			return nil, err
		}
		batches, err := d.Collect()
		if err != nil {
			return nil, err
		}
		var rows []row
		for _, b := range batches {
			for i := range b.Len {
				rows = append(rows, b.Row(i))
			}
		}
		answers = append(answers, spellAll(rows, true))
	}
	return answers, nil
})

// Executors must plan as the driver did, and no operator may change a batch.
func TestOnACluster(t *testing.T) {
	for seed, got := range rddtest.Run(t, replayed, 16) {
		if want := spellAll(new(model).run(everyOperator(seed)), true); !slices.Equal(got, want) {
			t.Errorf("seed %d: %s", seed, difference(got, want))
		}
	}
}

func BenchmarkSmallQuery(b *testing.B) {
	left, right := numbers(20, 1, identity), numbers(10, 1, identity)
	join := &rel.Join{Left: left, Right: right, On: call(rel.Equal, left.Output[1], right.Output[0])}
	plan := &rel.Sort{Input: &rel.Aggregate{Input: join, Keys: right.Output[1:]}, Keys: []rel.SortKey{{Column: right.Output[1]}}}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := run(b, plan, ample); err != nil {
			b.Fatal(err)
		}
	}
}
