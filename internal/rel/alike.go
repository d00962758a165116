package rel

import "slices"

// Alike reports whether two plans give the same rows in the same way, and differ
// only in their columns' IDs. It may say false in error.
func Alike(a, b Node) bool { return pairing{}.alike(a, b) }

// pairing gives the column of one plan that stands for a column of the other.
type pairing map[ColumnID]Expr

func (p pairing) alike(a, b Node) bool {
	if !sameOperator(a, b) || !slices.EqualFunc(a.Inputs(), b.Inputs(), p.alike) || !slices.EqualFunc(a.Columns(), b.Columns(), p.pair) {
		return false
	}
	return slices.EqualFunc(Exprs(a), Exprs(b), func(x, y Expr) bool { return Same(x, Substitute(y, p)) })
}

func (p pairing) pair(a, b Column) bool {
	if p[b.ID] == nil {
		p[b.ID] = a
	}
	return a.Type == b.Type && Same(a, p[b.ID])
}

// sameOperator compares what two nodes have besides inputs, columns and expressions.
func sameOperator(a, b Node) bool {
	if x, y := a.Marks(), b.Marks(); x.Pin != y.Pin || x.Expected != y.Expected {
		return false
	}
	switch a := a.(type) {
	case *Scan:
		b, ok := b.(*Scan)
		return ok && a.Source == b.Source && slices.Equal(a.Fields, b.Fields)
	case *Filter:
		_, ok := b.(*Filter)
		return ok
	case *Project:
		_, ok := b.(*Project)
		return ok
	case *Join:
		b, ok := b.(*Join)
		return ok && a.Kind == b.Kind && (a.On == nil) == (b.On == nil)
	case *Aggregate:
		b, ok := b.(*Aggregate)
		return ok && slices.EqualFunc(a.Aggs, b.Aggs, func(x, y Agg) bool {
			return x.Func == y.Func && x.Distinct == y.Distinct && len(x.Args) == len(y.Args) && (x.Filter == nil) == (y.Filter == nil)
		})
	case *SetOp:
		b, ok := b.(*SetOp)
		return ok && a.Kind == b.Kind && a.All == b.All
	}
	return false
}
