package crossplan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// randomCosts has whole prices, so that sums are exact.
func randomCosts(r *rand.Rand, nodes, platforms int) Costs {
	price := func() float64 {
		if r.IntN(8) == 0 {
			return Impossible
		}
		return float64(r.IntN(20))
	}
	var c Costs
	for range platforms {
		c.Startup = append(c.Startup, float64(r.IntN(3)*r.IntN(15)))
	}
	moves := map[[4]int]float64{}
	for i := range nodes {
		var n Node
		for range min(i, r.IntN(3)) {
			n.Parents = append(n.Parents, r.IntN(i))
		}
		for from := range platforms {
			n.Work = append(n.Work, price())
			for to := range platforms {
				for _, parent := range n.Parents {
					moves[[4]int{parent, i, from, to}] = price()
				}
			}
		}
		c.Nodes = append(c.Nodes, n)
	}
	c.Move = func(parent, child, from, to int) float64 { return moves[[4]int{parent, child, from, to}] }
	return c
}

// bruteForce prices every placement, and returns the least for each node on each platform.
func bruteForce(c Costs) [][]float64 {
	least, on := grid(len(c.Nodes), len(c.Startup)), make([]int, len(c.Nodes))
	var fill func(i int, seconds float64)
	fill = func(i int, seconds float64) {
		if i == len(on) {
			for node, p := range on {
				least[node][p] = min(least[node][p], seconds)
			}
			return
		}
		for p, more := range c.Nodes[i].Work {
			if on[i] = p; !slices.Contains(on[:i], p) {
				more += c.Startup[p]
			}
			for _, parent := range c.Nodes[i].Parents {
				if on[parent] != p {
					more += c.Move(parent, i, on[parent], p)
				}
			}
			fill(i+1, seconds+more)
		}
	}
	fill(0, 0)
	return least
}

func TestSearchEqualsBruteForce(t *testing.T) {
	for seed := range uint64(3000) {
		r := rand.New(rand.NewPCG(seed, 0))
		c := randomCosts(r, 1+r.IntN(7), 1+r.IntN(3))
		want, got := bruteForce(c), Search(c)
		if best := slices.Min(want[0]); got.Seconds != best || best < Impossible && c.Seconds(got.On) != best {
			t.Fatalf("seed %d: found %v at %v s, and the best takes %v s", seed, got.On, got.Seconds, best)
		}
		if !slices.EqualFunc(got.With, want, slices.Equal) {
			t.Fatalf("seed %d: the alternatives cost %v, want %v", seed, got.With, want)
		}
	}
}

// ladder is a chain in which every other node is read twice.
func ladder(nodes int, moved *int) Costs {
	c := Costs{Startup: []float64{0, 1}, Move: func(int, int, int, int) float64 { *moved++; return 1 }}
	for i := range nodes {
		n := Node{Work: []float64{2, 1}}
		for back := 1; back <= min(i, 2-i%2); back++ {
			n.Parents = append(n.Parents, i-back)
		}
		c.Nodes = append(c.Nodes, n)
	}
	return c
}

func TestSearchOfManySharedNodesIsLinear(t *testing.T) {
	var small, large int
	Search(ladder(100, &small))
	if got := Search(ladder(1000, &large)).Seconds; got != 1001 {
		t.Errorf("the best takes %v s, want 1001: all on the second platform", got)
	}
	if large > 11*small {
		t.Errorf("priced %d moves for 100 nodes, and %d for 1000", small, large)
	}
}

func BenchmarkSearch(b *testing.B) {
	for _, nodes := range []int{10, 100, 1000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			c := ladder(nodes, new(int))
			for b.Loop() {
				Search(c)
			}
		})
	}
}
