package rel

import (
	"math"
	"slices"
)

// ColumnSet is a set of columns. Plans must not depend on the order of its keys.
type ColumnSet map[ColumnID]bool

// SetOf returns the set of some columns.
func SetOf(columns []Column) ColumnSet {
	s := make(ColumnSet, len(columns))
	s.Add(columns...)
	return s
}

// Add puts columns in the set.
func (s ColumnSet) Add(columns ...Column) {
	for _, c := range columns {
		s[c.ID] = true
	}
}

// Covers reports whether every column that e reads is in the set.
func (s ColumnSet) Covers(e Expr) bool {
	return !slices.ContainsFunc(Reads(e), func(c Column) bool { return !s[c.ID] })
}

// Touches reports whether any column that e reads is in the set.
func (s ColumnSet) Touches(e Expr) bool {
	return slices.ContainsFunc(Reads(e), func(c Column) bool { return s[c.ID] })
}

// Reads returns the columns that expressions read, once each, in the order of
// their first use. A subquery reads those that it takes from around it.
func Reads(exprs ...Expr) []Column {
	var columns []Column
	seen := ColumnSet{}
	add := func(c Column) {
		if !seen[c.ID] {
			seen[c.ID] = true
			columns = append(columns, c)
		}
	}
	for _, e := range exprs {
		WalkExpr(e, func(e Expr) bool {
			switch e := e.(type) {
			case Column:
				add(e)
			case *Subquery:
				for _, c := range slices.Concat(Outer(e.Plan), without(Reads(e.Test), e.Plan)) {
					add(c)
				}
				return false
			}
			return true
		})
	}
	return columns
}

// Outer returns the columns that a subquery's plan takes from around it.
func Outer(plan Node) []Column {
	var outer []Expr
	Walk(plan, func(n Node) bool {
		if inputs := n.Inputs(); len(inputs) > 0 {
			for _, c := range without(Reads(Exprs(n)...), inputs...) {
				outer = append(outer, c)
			}
		}
		return true
	})
	return Reads(outer...)
}

// without deletes the columns that any of the nodes gives.
func without(columns []Column, nodes ...Node) []Column {
	for _, n := range nodes {
		given := SetOf(n.Columns())
		columns = slices.DeleteFunc(columns, func(c Column) bool { return given[c.ID] })
	}
	return columns
}

// Same reports whether two expressions, either of which may be nil, are written
// alike. Subqueries are alike only if they share one plan.
func Same(a, b Expr) bool {
	switch a := a.(type) {
	case Column:
		b, ok := b.(Column)
		return ok && a.ID == b.ID
	case Const:
		b, ok := b.(Const)
		sameFloat := math.Float64bits(a.Float) == math.Float64bits(b.Float)
		a.Float, b.Float = 0, 0
		return ok && sameFloat && a == b
	case *Call:
		b, ok := b.(*Call)
		return ok && (a == b || a.Func == b.Func && a.Type == b.Type && slices.EqualFunc(a.Args, b.Args, Same))
	case *Subquery:
		b, ok := b.(*Subquery)
		return ok && a.Kind == b.Kind && a.Plan == b.Plan && Same(a.Test, b.Test)
	}
	return b == nil
}

// JoinKey is an equality between an expression of each side of a join. The two
// are alike, as [Func] has it, so their types may differ in width, scale or length.
type JoinKey struct {
	Left, Right Expr
	NullsMatch  bool // the term is NotDistinct, not Equal
}

// Matching returns the condition under which a pair makes a left row's mark true:
// both On and Test. It is nil if the join has neither.
func (n *Join) Matching() Expr { return Conjoin(append(Conjuncts(n.On), Conjuncts(n.Test)...)...) }

// SplitJoin divides a condition into its equalities between two sides, and the
// rest, which is nil if there is nothing else.
func SplitJoin(cond Expr, left, right []Column) (keys []JoinKey, rest Expr) {
	lefts, rights := SetOf(left), SetOf(right)
	only := func(side ColumnSet, e Expr) bool { return side.Touches(e) && side.Covers(e) }
	var others []Expr
	for _, term := range Conjuncts(cond) {
		if call, ok := term.(*Call); ok && (call.Func == Equal || call.Func == NotDistinct) {
			a, b := call.Args[0], call.Args[1]
			if only(rights, a) {
				a, b = b, a
			}
			if only(lefts, a) && only(rights, b) {
				keys = append(keys, JoinKey{Left: a, Right: b, NullsMatch: call.Func == NotDistinct})
				continue
			}
		}
		others = append(others, term)
	}
	return keys, Conjoin(others...)
}
