package rel

import (
	"maps"
	"slices"
)

// Copy returns a plan like n whose columns all have new IDs, so that the two can
// be joined. Its outputs are in n's order. Each use of a shared subtree becomes a
// copy of its own, and columns from around a subquery's plan stay as they are.
func Copy(n Node) Node {
	n, _ = copyNode(n, nil)
	return n
}

// renaming gives the new IDs of a node's outputs.
type renaming map[ColumnID]ColumnID

// fresh returns a new column to stand for an old one.
func (r renaming) fresh(old Column) Column {
	c := NewColumn(old.Field)
	r[old.ID] = c.ID
	return c
}

// scope is the renamings that an expression sees, of which the innermost wins.
type scope struct {
	ids    renaming
	around *scope
}

func (s *scope) copyExpr(e Expr) Expr {
	switch e := e.(type) {
	case Column:
		for ; s != nil; s = s.around {
			if id, ok := s.ids[e.ID]; ok {
				return Column{id, e.Field}
			}
		}
	case *Call:
		return &Call{Func: e.Func, Args: mapped(e.Args, s.copyExpr), Type: e.Type}
	case *Subquery:
		plan, ids := copyNode(e.Plan, s)
		return &Subquery{Kind: e.Kind, Plan: plan, Test: (&scope{ids, s}).copyExpr(e.Test)}
	}
	return e
}

func copyNode(old Node, around *scope) (Node, renaming) {
	var given []renaming
	seen := around
	n := MapInputs(old, func(input Node) Node {
		input, ids := copyNode(input, around)
		given, seen = append(given, ids), &scope{ids, seen}
		return input
	})
	ids := renaming{}
	switch n := n.(type) {
	case *Scan:
		scan := changed(n, func(n *Scan) { n.Output = mapped(n.Output, ids.fresh) })
		scan.Hint = (&scope{ids, around}).copyExpr(n.Hint)
		return scan, ids
	case *Values:
		return changed(n, func(n *Values) { n.Output = mapped(n.Output, ids.fresh) }), ids
	case *SetOp:
		return changed(n, func(n *SetOp) { n.Output = mapped(n.Output, ids.fresh) }), ids
	}

	// MapExprs has made a new node with new slices of expressions, free to change.
	n = MapExprs(n, seen.copyExpr)
	switch n := n.(type) {
	case *Project:
		passed := ColumnSet{}
		n.Output = slices.Clone(n.Output)
		for i, e := range Exprs(old) {
			c, _ := e.(Column)
			id, passes := given[0][c.ID]
			if output := n.Output[i]; passes && !passed[id] && c.Name == output.Name {
				passed[id], ids[output.ID], n.Output[i].ID = true, id, id
			} else {
				n.Output[i] = ids.fresh(output)
			}
		}
		return n, ids
	case *Aggregate:
		for i, key := range old.Columns()[:len(n.Keys)] {
			ids[key.ID] = n.Keys[i].ID
		}
		for i := range n.Aggs {
			n.Aggs[i].Output = ids.fresh(n.Aggs[i].Output)
		}
		return n, ids
	case *Window:
		for i := range n.Aggs {
			n.Aggs[i].Output = given[0].fresh(n.Aggs[i].Output)
		}
	case *Join:
		switch n.Kind {
		case Semi, Anti:
		case Mark:
			n.Mark = given[0].fresh(n.Mark)
		default:
			maps.Copy(given[0], given[1])
		}
	}
	return n, given[0]
}
