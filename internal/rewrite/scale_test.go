package rewrite_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/rewrite"
)

func numbers(name string, rows float64) *rel.Scan {
	fields := []rel.Field{{Name: "a", Type: rel.Int64.Type()}, {Name: "b", Type: rel.Int64.Type()}}
	return (&source{name: name, fields: fields, stats: rel.Stats{Rows: rows}}).scan()
}

func compare(f rel.Func, a, b rel.Expr) rel.Expr {
	return &rel.Call{Func: f, Args: []rel.Expr{a, b}, Type: rel.Bool.Type()}
}

func add(a, b rel.Expr) rel.Expr {
	return &rel.Call{Func: rel.Add, Args: []rel.Expr{a, b}, Type: a.ResultType()}
}

// chain applies a step to a table of two columns many times.
func chain(length int, step func(n rel.Node, a, b rel.Column, i rel.Expr) rel.Node) rel.Node {
	var n rel.Node = numbers("t", 1000)
	for i := range length {
		n = step(n, n.Columns()[0], n.Columns()[1], rel.Const{Value: rel.IntValue(int64(i))})
	}
	return n
}

func replaceFirst(n rel.Node, a, b rel.Column, value rel.Expr) rel.Node {
	return &rel.Project{Input: n, Output: []rel.Column{rel.NewColumn(a.Field), b}, Exprs: []rel.Expr{value, b}}
}

// Allocations stand for time, which a test cannot measure steadily.
func TestWorkGrowsWithTheLengthOfAChain(t *testing.T) {
	for name, step := range map[string]func(n rel.Node, a, b rel.Column, i rel.Expr) rel.Node{
		"filters": func(n rel.Node, a, _ rel.Column, i rel.Expr) rel.Node {
			return &rel.Filter{Input: n, Cond: compare(rel.NotEqual, a, i)}
		},
		"sums":      func(n rel.Node, a, b rel.Column, i rel.Expr) rel.Node { return replaceFirst(n, a, b, add(a, i)) },
		"doublings": func(n rel.Node, a, b rel.Column, _ rel.Expr) rel.Node { return replaceFirst(n, a, b, add(a, a)) },
		"filtered doublings": func(n rel.Node, a, b rel.Column, i rel.Expr) rel.Node {
			cond := rel.Conjoin(compare(rel.NotEqual, a, i), compare(rel.NotEqual, b, i))
			return replaceFirst(&rel.Filter{Input: n, Cond: cond}, a, b, add(a, a))
		},
		"filtered unions": func(n rel.Node, a, b rel.Column, i rel.Expr) rel.Node {
			n = &rel.Filter{Input: n, Cond: compare(rel.NotEqual, a, i)}
			return &rel.SetOp{All: true, Left: n, Right: numbers("u", 10), Output: []rel.Column{rel.NewColumn(a.Field), rel.NewColumn(b.Field)}}
		},
		"sorted limits": func(n rel.Node, a, _ rel.Column, _ rel.Expr) rel.Node {
			return &rel.Limit{Input: &rel.Sort{Input: n, Keys: []rel.SortKey{{Column: a}}}, Offset: 1, Count: rel.NoLimit}
		},
	} {
		t.Run(name, func(t *testing.T) {
			work := func(length int) float64 {
				plan := chain(length, step)
				return testing.AllocsPerRun(1, func() {
					if _, err := rewrite.Optimize(plan); err != nil {
						t.Fatal(err)
					}
				})
			}
			if short, long := work(100), work(400); long > 6*short {
				t.Errorf("four times the operators took %.0f allocations, against %.0f", long, short)
			}
		})
	}
}

// scrambledJoin joins tables in a random tree, and lists them in another order.
func scrambledJoin(tables int) rel.Node {
	random := rand.New(rand.NewPCG(1, 2))
	var scans []*rel.Scan
	var terms []rel.Expr
	for i := range tables {
		scan := numbers(fmt.Sprint("t", i), float64(1+random.IntN(100_000)))
		if i > 0 {
			terms = append(terms, compare(rel.Equal, scan.Output[0], scans[random.IntN(i)].Output[1]))
		}
		scans = append(scans, scan)
	}
	random.Shuffle(tables, func(i, j int) { scans[i], scans[j] = scans[j], scans[i] })
	var n rel.Node = scans[0]
	for _, scan := range scans[1:] {
		n = &rel.Join{Left: n, Right: scan}
	}
	return &rel.Filter{Input: n, Cond: rel.Conjoin(terms...)}
}

func TestManyTablesJoinWithoutCrossProducts(t *testing.T) {
	for _, tables := range []int{10, 11, 50, 80} {
		written := scrambledJoin(tables)
		plan, err := rewrite.Optimize(written)
		if err != nil {
			t.Fatal(err)
		}
		checkPlan(t, written, plan)
		text := rel.Explain(plan)
		if keyed := strings.Count(text, "inner join on "); keyed != tables-1 {
			t.Errorf("%d tables have %d joins with a condition:\n%s", tables, keyed, text)
		}
		if again, _ := rewrite.Optimize(written); rel.Explain(again) != text {
			t.Errorf("%d tables were ordered in two ways", tables)
		}
	}
}

func TestPlansThatDoubleAreRefused(t *testing.T) {
	unions := chain(60, func(n rel.Node, a, b rel.Column, _ rel.Expr) rel.Node {
		return &rel.SetOp{At: rel.At{Site: "job.go:7"}, Left: n, Right: n, Output: []rel.Column{a, b}}
	})
	scan := numbers("t", 1)
	var sum rel.Expr = scan.Output[0]
	for range 60 {
		sum = add(sum, sum)
	}
	for _, plan := range []rel.Node{unions, &rel.Filter{At: rel.At{Site: "job.go:7"}, Input: scan, Cond: compare(rel.Less, sum, sum)}} {
		if _, err := rewrite.Optimize(plan); err == nil || !strings.HasPrefix(err.Error(), "job.go:7: the query has over") {
			t.Errorf("got %v", err)
		}
	}
}

func BenchmarkOptimizeFiftyTables(b *testing.B) {
	plan := scrambledJoin(50)
	for b.Loop() {
		if _, err := rewrite.Optimize(plan); err != nil {
			b.Fatal(err)
		}
	}
}
