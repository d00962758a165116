package rel

import (
	"math"
	"slices"
	"testing"
)

func integers(names ...string) *Values {
	values := &Values{}
	for _, name := range names {
		values.Output = append(values.Output, NewColumn(Field{Name: name, Type: Int64.Type()}))
	}
	return values
}

func predicate(f Func, args ...Expr) Expr { return &Call{Func: f, Args: args, Type: Bool.Type()} }

func TestCopyPartsTheUsesOfASubtree(t *testing.T) {
	shared := integers("a", "b")
	a, b := shared.Output[0], shared.Output[1]
	other := NewColumn(Field{Name: "c", Type: a.Type})
	right := &Project{Input: shared, Output: []Column{other}, Exprs: []Expr{a}}
	join := &Join{Left: shared, Right: right, On: predicate(Equal, a, other)}
	plan := &Filter{Input: join, Cond: &Subquery{Kind: Exists, Plan: &Filter{Input: integers("x"), Cond: predicate(IsNull, b)}}}

	copied := Copy(plan).(*Filter)
	if Explain(copied) != Explain(plan) {
		t.Errorf("the copy is\n%s", Explain(copied))
	}
	sides := copied.Input.(*Join)
	left, inner := sides.Left.Columns(), sides.Right.Inputs()[0].Columns()
	if all := SetOf(slices.Concat(shared.Output, left, inner)); len(all) != 6 {
		t.Errorf("the uses have %d columns between them, not 6", len(all))
	}
	if got, want := Reads(sides.On), []Column{left[0], sides.Right.Columns()[0]}; !slices.Equal(got, want) {
		t.Errorf("the join reads %v, not %v", got, want)
	}
	if got := Reads(copied.Cond); !slices.Equal(got, left[1:]) {
		t.Errorf("the subquery reads %v, not %v", got, left[1:])
	}
}

func TestSplitJoin(t *testing.T) {
	left, right := integers("a", "b").Output, integers("x").Output
	a, b, x := left[0], left[1], right[0]
	cond := Conjoin(predicate(Equal, x, a), predicate(Equal, a, b), predicate(NotDistinct, b, x),
		predicate(Equal, x, Const{IntValue(1)}), predicate(Less, a, x))
	keys, rest := SplitJoin(cond, left, right)
	if want := []JoinKey{{a, x, false}, {b, x, true}}; !slices.Equal(keys, want) {
		t.Errorf("the keys are %v", keys)
	}
	if got := Format(rest); got != "a = b and x = 1 and a < x" {
		t.Errorf("the rest is %s", got)
	}
}

func TestSameTellsFloatsByTheirBits(t *testing.T) {
	float := func(f float64) Expr { return Const{Value{Type: Float64.Type(), Float: f}} }
	if !Same(float(math.NaN()), float(math.NaN())) || Same(float(0), float(math.Copysign(0, -1))) {
		t.Error("NaN must be written like itself, and 0 unlike -0")
	}
}

func TestAlike(t *testing.T) {
	type parts struct {
		scan *Scan
		join *Join
		agg  *Aggregate
	}
	source := &View{}
	plan := func(change func(parts)) Node {
		left := &Scan{Source: source, Output: integers("a", "a").Output, Fields: []int{0, 1}}
		right := Copy(left)
		a, b := left.Output[0], right.Columns()[0]
		join := &Join{Kind: Semi, Left: left, Right: &Filter{Input: right, Cond: predicate(Less, b, Const{IntValue(1)})}, On: predicate(Equal, a, b)}
		agg := &Aggregate{Input: join, Keys: []Column{a}, Aggs: []Agg{{Func: Max, Args: []Expr{a}, Output: NewColumn(a.Field)}}}
		change(parts{left, join, agg})
		return agg
	}
	same := plan(func(parts) {})
	if !Alike(same, plan(func(parts) {})) || !Alike(same, Copy(same)) {
		t.Error("a plan is unlike its copy")
	}
	for name, change := range map[string]func(parts){
		"source":    func(p parts) { p.scan.Source = &View{} },
		"fields":    func(p parts) { p.scan.Fields = []int{1, 0} },
		"pin":       func(p parts) { p.scan.Pin = "local" },
		"constant":  func(p parts) { p.join.Right.(*Filter).Cond.(*Call).Args[1] = Const{IntValue(2)} },
		"kind":      func(p parts) { p.join.Kind = Anti },
		"test":      func(p parts) { p.join.On, p.join.Test = nil, p.join.On },
		"key":       func(p parts) { p.agg.Keys = p.scan.Output[1:] },
		"function":  func(p parts) { p.agg.Aggs[0].Func = Min },
		"argument":  func(p parts) { p.agg.Aggs[0].Args[0] = p.scan.Output[1] },
		"DISTINCT":  func(p parts) { p.agg.Aggs[0].Distinct = true },
		"condition": func(p parts) { p.agg.Aggs[0].Args, p.agg.Aggs[0].Filter = nil, p.agg.Aggs[0].Args[0] },
	} {
		if other := plan(change); Alike(same, other) || Alike(other, same) {
			t.Errorf("a plan is like one with another %s", name)
		}
	}
}
