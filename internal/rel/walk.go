package rel

import (
	"fmt"
	"slices"
)

// Walk visits a node and then, if visit returns true, its inputs. It does not
// enter subqueries.
func Walk(n Node, visit func(Node) bool) {
	if visit(n) {
		for _, input := range n.Inputs() {
			Walk(input, visit)
		}
	}
}

// KeepsCount reports whether a node gives one row for each of its input's.
func KeepsCount(n Node) bool {
	switch n.(type) {
	case *Project, *Sort, *Window:
		return true
	}
	return false
}

// WithInputs returns a node like n that has other inputs, or n if they are its own.
func WithInputs(n Node, inputs ...Node) Node {
	if slices.Equal(n.Inputs(), inputs) {
		return n
	}
	switch n := n.(type) {
	case *Filter:
		return changed(n, func(n *Filter) { n.Input = inputs[0] })
	case *Project:
		return changed(n, func(n *Project) { n.Input = inputs[0] })
	case *Join:
		return changed(n, func(n *Join) { n.Left, n.Right = inputs[0], inputs[1] })
	case *Aggregate:
		return changed(n, func(n *Aggregate) { n.Input = inputs[0] })
	case *Sort:
		return changed(n, func(n *Sort) { n.Input = inputs[0] })
	case *Limit:
		return changed(n, func(n *Limit) { n.Input = inputs[0] })
	case *SetOp:
		return changed(n, func(n *SetOp) { n.Left, n.Right = inputs[0], inputs[1] })
	case *Window:
		return changed(n, func(n *Window) { n.Input = inputs[0] })
	}
	panic(fmt.Sprintf("rel: %T cannot take %d inputs", n, len(inputs)))
}

// MapInputs returns a node like n whose inputs are what f makes of n's.
func MapInputs(n Node, f func(Node) Node) Node { return WithInputs(n, mapped(n.Inputs(), f)...) }

// Exprs returns what a node evaluates, with the columns by which it groups and
// orders. A SetOp reads all of its inputs' columns, and has none.
func Exprs(n Node) []Expr {
	var exprs []Expr
	MapExprs(n, func(e Expr) Expr {
		exprs = append(exprs, e)
		return e
	})
	return exprs
}

// MapExprs returns a node like n in which f has replaced each of its [Exprs].
// A column by which it groups or orders must stay a column.
func MapExprs(n Node, f func(Expr) Expr) Node {
	optional := func(e Expr) Expr {
		if e == nil {
			return nil
		}
		return f(e)
	}
	column := func(c Column) Column {
		c, ok := f(c).(Column)
		if !ok {
			panic(fmt.Sprintf("rel: a key of %T must stay a column", n))
		}
		return c
	}
	key := func(k SortKey) SortKey {
		k.Column = column(k.Column)
		return k
	}
	agg := func(a Agg) Agg {
		a.Args, a.Filter = mapped(a.Args, f), optional(a.Filter)
		return a
	}
	switch n := n.(type) {
	case *Scan:
		return changed(n, func(n *Scan) { n.Hint = optional(n.Hint) })
	case *Filter:
		return changed(n, func(n *Filter) { n.Cond = optional(n.Cond) })
	case *Project:
		return changed(n, func(n *Project) { n.Exprs = mapped(n.Exprs, f) })
	case *Join:
		return changed(n, func(n *Join) { n.On, n.Test = optional(n.On), optional(n.Test) })
	case *Aggregate:
		return changed(n, func(n *Aggregate) { n.Keys, n.Aggs = mapped(n.Keys, column), mapped(n.Aggs, agg) })
	case *Sort:
		return changed(n, func(n *Sort) { n.Keys = mapped(n.Keys, key) })
	case *Window:
		return changed(n, func(n *Window) {
			n.PartitionBy, n.OrderBy = mapped(n.PartitionBy, column), mapped(n.OrderBy, key)
			n.Aggs = mapped(n.Aggs, func(a WindowAgg) WindowAgg { return WindowAgg{agg(a.Agg), a.Frame} })
		})
	}
	return n
}

// WalkExpr visits an expression, which may be nil, and then, if visit returns
// true, its arguments. Of a subquery it enters only the Test.
func WalkExpr(e Expr, visit func(Expr) bool) {
	if e == nil || !visit(e) {
		return
	}
	switch e := e.(type) {
	case *Call:
		for _, arg := range e.Args {
			WalkExpr(arg, visit)
		}
	case *Subquery:
		WalkExpr(e.Test, visit)
	}
}

// MapExpr rebuilds an expression, which may be nil, from its leaves up: f gets
// each part with its arguments rebuilt. Of a subquery it enters only the Test.
func MapExpr(e Expr, f func(Expr) Expr) Expr {
	switch e := e.(type) {
	case nil:
		return nil
	case *Call:
		args := mapped(e.Args, func(arg Expr) Expr { return MapExpr(arg, f) })
		return f(&Call{Func: e.Func, Args: args, Type: e.Type})
	case *Subquery:
		return f(&Subquery{Kind: e.Kind, Plan: e.Plan, Test: MapExpr(e.Test, f)})
	}
	return f(e)
}

// Substitute puts expressions in the place of columns, except in subqueries' plans.
func Substitute(e Expr, with map[ColumnID]Expr) Expr {
	return MapExpr(e, func(e Expr) Expr {
		if c, ok := e.(Column); ok && with[c.ID] != nil {
			return with[c.ID]
		}
		return e
	})
}

// changed returns a copy of a node, after a change.
func changed[T any](n *T, change func(*T)) *T {
	clone := *n
	change(&clone)
	return &clone
}

func mapped[T any](items []T, f func(T) T) []T {
	items = slices.Clone(items)
	for i, item := range items {
		items[i] = f(item)
	}
	return items
}
