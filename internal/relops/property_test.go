package relops_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

var rounds = flag.Int("rounds", 1, "how many times as many random plans to try")

// agree runs random plans with ample and with tiny memory, and compares their rows
// with the model's. One in four has enough rows to spill.
func agree(t *testing.T, plans int, ordered bool, plan func(dice) rel.Node) {
	t.Helper()
	spills := 0
	for seed := range plans * *rounds {
		d := dice{rand.New(rand.NewPCG(uint64(seed), 1)), 24}
		if seed%4 == 0 {
			d.rows = 300
		}
		n, m := plan(d), &model{}
		want := spellAll(m.run(n), ordered)
		for _, memory := range []int64{ample, tiny} {
			out, err := run(t, n, memory)
			problem := difference(spellAll(out.rows, ordered), want)
			if m.err != nil && err != nil && strings.Contains(err.Error(), m.err.Error()) {
				continue
			} else if m.err != nil || err != nil {
				problem = fmt.Sprintf("got error %v, want %v", err, m.err)
			}
			if problem != "" {
				t.Fatalf("seed %d, memory %d: %s\n%s", seed, memory, problem, rel.Explain(n))
			}
			if out.spilled {
				spills++
			}
		}
	}
	if spills == 0 {
		t.Error("no plan spilled")
	}
}

func difference(got, want []string) string {
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Sprintf("row %d of %d is\n%s, want that of %d to be\n%s", i, len(got), got[i], len(want), want[i])
		}
	}
	if len(got) != len(want) {
		return fmt.Sprintf("got %d rows, want %d", len(got), len(want))
	}
	return ""
}

func call(f rel.Func, args ...rel.Expr) rel.Expr {
	return &rel.Call{Func: f, Args: args, Type: rel.Bool.Type()}
}

func number(n int64) rel.Expr { return rel.Const{Value: rel.IntValue(n)} }

func column(t rel.Type) rel.Column { return rel.NewColumn(rel.Field{Name: "out", Type: t}) }

func choose(n rel.Node, columns ...rel.Column) rel.Node {
	p := &rel.Project{Input: n, Output: columns}
	for _, c := range columns {
		p.Exprs = append(p.Exprs, c)
	}
	return p
}

func (d dice) some(columns []rel.Column, most int) (chosen []rel.Column) {
	for _, i := range d.Perm(len(columns))[:d.IntN(min(most, len(columns))+1)] {
		chosen = append(chosen, columns[i])
	}
	return chosen
}

// input is a table, sometimes filtered.
func (d dice) input() rel.Node {
	scan := d.table(nil)
	if d.IntN(4) == 0 {
		return &rel.Filter{Input: scan, Cond: call(rel.Less, number(-3), scan.Output[spread])}
	}
	return scan
}

func (d dice) join(left, right rel.Node) *rel.Join {
	j := &rel.Join{Kind: rel.JoinKind(d.IntN(int(rel.Mark) + 1)), Left: left, Right: right, Mark: column(rel.Bool.Type())}
	terms := func(n int, funcs ...rel.Func) (terms []rel.Expr) {
		for range n {
			c := d.IntN(wide)
			terms = append(terms, call(oneOf(d, funcs...), left.Columns()[c], right.Columns()[c]))
		}
		return terms
	}
	on := slices.Concat(terms(oneOf(d, 0, 1, 1, 1, 2), rel.Equal, rel.Equal, rel.NotDistinct), terms(oneOf(d, 0, 0, 1), rel.Less))
	if j.Kind >= rel.Semi {
		j.Test = rel.Conjoin(terms(oneOf(d, 0, 1, 1, 2), rel.Equal, rel.Equal, rel.Equal, rel.Less, rel.NotDistinct)...)
	} else if d.rows > 100 && len(on) < 2 {
		// Keep the result small, with a term that is not a key.
		on = append(on, call(rel.Less, left.Columns()[spread], number(int64(-d.rows*9/20))))
	}
	j.On = rel.Conjoin(on...)
	return j
}

func TestJoins(t *testing.T) {
	agree(t, 280, false, func(d dice) rel.Node {
		j := d.join(d.input(), d.input())
		if d.IntN(4) == 0 {
			return choose(j, d.some(j.Columns(), 3)...)
		}
		return j
	})
}

func (d dice) agg(columns []rel.Column, distinct bool) rel.Agg {
	arg := oneOf(d, columns[:wide+1]...)
	agg := rel.Agg{Func: oneOf(d, rel.Count, rel.Sum, rel.Min, rel.Max), Distinct: distinct}
	t := arg.Type
	switch agg.Func {
	case rel.Count:
		t = rel.Int64.Type()
	case rel.Sum:
		arg = oneOf(d, columns[spread], columns[fixed], columns[free])
		t = rel.DecimalType(rel.MaxPrecision, int(arg.Type.Scale))
	}
	if agg.Output = column(t); agg.Func != rel.Count || distinct || d.IntN(2) == 0 {
		agg.Args = []rel.Expr{arg}
	}
	if d.IntN(3) == 0 {
		agg.Filter = call(rel.Less, columns[narrow], number(1))
	}
	return agg
}

func (d dice) aggregate(in rel.Node) rel.Node {
	n := &rel.Aggregate{Input: in, Keys: d.some(in.Columns(), 3)}
	for range d.IntN(5) {
		n.Aggs = append(n.Aggs, d.agg(in.Columns(), d.IntN(4) == 0))
	}
	return n
}

func TestAggregates(t *testing.T) {
	agree(t, 160, false, func(d dice) rel.Node { return d.aggregate(d.input()) })
}

func (d dice) order(columns []rel.Column) (keys []rel.SortKey) {
	for _, c := range columns {
		keys = append(keys, rel.SortKey{Column: c, Descending: d.IntN(2) == 0, NullsFirst: d.IntN(2) == 0})
	}
	return keys
}

// Sorts are stable, and a limit of unsorted rows takes the first.
func TestSortsAndLimits(t *testing.T) {
	agree(t, 160, true, func(d dice) rel.Node {
		d.rows *= 3
		n := d.input()
		if d.IntN(4) > 0 {
			n = &rel.Sort{Input: n, Keys: d.order(d.some(n.Columns(), 3))}
		}
		if d.IntN(3) == 0 {
			n = choose(n, d.some(n.Columns(), 4)...)
		}
		for range d.IntN(3) {
			n = &rel.Limit{Input: n, Offset: oneOf[int64](d, 0, 0, 1, 30, 1<<62), Count: oneOf[int64](d, rel.NoLimit, 0, 1, 10, 150, 1<<20, 1<<62)}
		}
		return n
	})
}

func TestSetOperations(t *testing.T) {
	agree(t, 100, false, func(d dice) rel.Node {
		left := d.table(nil)
		right := d.table(left)
		n := &rel.SetOp{Kind: rel.SetKind(d.IntN(3)), All: d.IntN(2) == 0}
		var lefts, rights []rel.Column
		for _, c := range append(d.Perm(wide)[:d.IntN(3)], wide) {
			if c != wide || d.rows > 100 {
				lefts, rights, n.Output = append(lefts, left.Output[c]), append(rights, right.Output[c]), append(n.Output, column(left.Output[c].Type))
			}
		}
		n.Left, n.Right = choose(left, lefts...), choose(right, rights...)
		return n
	})
}

func (d dice) window(in rel.Node) rel.Node {
	columns := in.Columns()
	n := &rel.Window{Input: in, PartitionBy: d.some(columns, oneOf(d, 1, 2)), OrderBy: d.order(d.some(columns, 2))}
	// Where ties are left, only functions that treat them alike have one answer.
	ties := d.IntN(2) == 0
	if !ties {
		n.OrderBy = append(n.OrderBy, d.order(columns)...)
	}
	for range 1 + d.IntN(3) {
		agg := rel.WindowAgg{Agg: d.agg(columns, false), Frame: rel.Frame{From: oneOf[int64](d, -rel.Unbounded, 0), To: oneOf[int64](d, 0, rel.Unbounded)}}
		if !ties && d.IntN(4) > 0 {
			agg.Frame = rel.Frame{Rows: true, From: oneOf[int64](d, -rel.Unbounded, -40, -3, -1, 0, 2), To: oneOf[int64](d, -2, 0, 1, 4, 50, rel.Unbounded)}
		}
		value := oneOf(d, columns...)
		others := []rel.Agg{
			{Func: oneOf(d, rel.Rank, rel.DenseRank), Output: column(rel.Int64.Type())},
			{Func: rel.RowNumber, Output: column(rel.Int64.Type())},
			{Func: rel.Ntile, Args: []rel.Expr{number(oneOf[int64](d, 1, 4, 50))}, Output: column(rel.Int32.Type())},
			{Func: oneOf(d, rel.FirstValue, rel.LastValue), Args: []rel.Expr{value}, Output: column(value.Type)},
			{
				Func: oneOf(d, rel.Lag, rel.Lead), Output: column(value.Type),
				Args: []rel.Expr{value, number(oneOf[int64](d, -2, 0, 1, 100)), oneOf[rel.Expr](d, value, rel.Const{Value: rel.Null(value.Type)})},
			},
		}
		if ties {
			others = others[:1]
		}
		if d.IntN(3) == 0 {
			agg.Agg = oneOf(d, others...)
		}
		n.Aggs = append(n.Aggs, agg)
	}
	return n
}

func TestWindows(t *testing.T) {
	agree(t, 120, false, func(d dice) rel.Node { return d.window(d.input()) })
}

// Operators pass on where their keys are, and share a stage's memory.
func TestCompositions(t *testing.T) {
	agree(t, 100, false, func(d dice) rel.Node {
		d.rows = min(d.rows, 150)
		n := d.input()
		for range 2 {
			if j := d.join(n, d.input()); d.IntN(3) > 0 && j.Kind != rel.Single && (j.On != nil || j.Kind >= rel.Semi) {
				n = &rel.Limit{Input: &rel.Sort{Input: j, Keys: d.order(j.Columns())}, Count: 200}
				if len(new(model).run(j)) < 200 {
					n = j
				}
			} else {
				n = d.window(n)
			}
		}
		return d.aggregate(n)
	})
}

// An aggregate meets itself, or one that differs in a way that no description shows.
func TestRepeatedAggregates(t *testing.T) {
	agree(t, 80, false, func(d dice) rel.Node {
		scan := d.table(nil)
		for i := range scan.Output {
			scan.Output[i].Name = "c"
		}
		first := d.aggregate(scan).(*rel.Aggregate)
		first.Keys = []rel.Column{scan.Output[spread], scan.Output[wide]}
		second := rel.Copy(first).(*rel.Aggregate)
		switch other := second.Input.(*rel.Scan); d.IntN(4) {
		case 0:
			second.Keys[1] = other.Output[text]
		case 1:
			other.Source = d.table(scan).Source
		}
		return &rel.Join{Kind: oneOf(d, rel.Inner, rel.Left, rel.Full), Left: first, Right: second, On: call(rel.Equal, first.Keys[0], second.Keys[0])}
	})
}
