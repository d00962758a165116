package rewrite

import (
	"maps"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// pruner drops the columns that nothing reads, and the work that makes them.
type pruner struct {
	narrow bool // add projections, so that no join, sort or window carries such a column
}

func (p pruner) root(n rel.Node) rel.Node { return p.exactly(n, n.Columns()) }

// exactly returns a projection of some of a node's columns.
func (p pruner) exactly(n rel.Node, columns []rel.Column) rel.Node {
	return mergeProjects(keep(p.prune(n, rel.SetOf(columns)), columns))
}

// held prunes the input of an operator that holds or moves its rows.
func (p pruner) held(n rel.Node, needed rel.ColumnSet) rel.Node {
	if !p.narrow {
		return p.prune(n, needed)
	}
	return p.exactly(n, those(n.Columns(), func(c rel.Column) bool { return needed[c.ID] }))
}

// prune returns a node that gives at least the needed ones of n's columns. It may
// add to the set.
func (p pruner) prune(n rel.Node, needed rel.ColumnSet) rel.Node {
	reads := func(n rel.Node) rel.ColumnSet { return rel.SetOf(rel.Reads(rel.Exprs(n)...)) }
	switch n := n.(type) {
	case *rel.Scan:
		return &rel.Scan{At: n.At, Source: n.Source, Output: pick(n.Output, n.Output, needed), Fields: pick(n.Fields, n.Output, needed)}
	case *rel.Values:
		values := &rel.Values{At: n.At, Output: pick(n.Output, n.Output, needed), Rows: n.Rows}
		if len(values.Output) < len(n.Output) {
			values.Rows = make([][]rel.Value, len(n.Rows))
			for i, row := range n.Rows {
				values.Rows[i] = pick(row, n.Output, needed)
			}
		}
		return values
	case *rel.Project:
		kept := &rel.Project{At: n.At, Output: pick(n.Output, n.Output, needed), Exprs: pick(n.Exprs, n.Output, needed)}
		kept.Input = p.prune(n.Input, reads(kept))
		return mergeProjects(kept)
	case *rel.Aggregate:
		kept := &rel.Aggregate{At: n.At, Keys: n.Keys, Aggs: those(n.Aggs, func(a rel.Agg) bool { return needed[a.Output.ID] })}
		if len(kept.Keys)+len(kept.Aggs) == 0 {
			return oneRow(n.At)
		}
		kept.Input = p.prune(n.Input, reads(kept))
		return kept
	case *rel.Window:
		kept := *n
		if kept.Aggs = those(n.Aggs, func(a rel.WindowAgg) bool { return needed[a.Output.ID] }); len(kept.Aggs) == 0 {
			return p.prune(n.Input, needed)
		}
		maps.Copy(needed, reads(&kept))
		kept.Input = p.held(n.Input, needed)
		return &kept
	case *rel.Sort:
		maps.Copy(needed, reads(n))
		return rel.WithInputs(n, p.held(n.Input, needed))
	case *rel.Limit:
		// A projection that pruning leaves on top would part the limit from its sort.
		return limit(*n, p.prune(n.Input, needed))
	case *rel.Join:
		if idle(n, needed) {
			return p.prune(n.Left, needed)
		}
		maps.Copy(needed, reads(n))
		return rel.WithInputs(n, p.held(n.Left, needed), p.held(n.Right, needed))
	case *rel.SetOp:
		if n.Kind != rel.Union || !n.All {
			needed.Add(n.Output...)
		}
		kept := &rel.SetOp{At: n.At, Kind: n.Kind, All: n.All, Output: pick(n.Output, n.Output, needed)}
		kept.Left = p.exactly(n.Left, pick(n.Left.Columns(), n.Output, needed))
		kept.Right = p.exactly(n.Right, pick(n.Right.Columns(), n.Output, needed))
		return kept
	}
	maps.Copy(needed, reads(n))
	return rel.WithInputs(n, p.prune(n.Inputs()[0], needed))
}

// idle reports whether a join only adds columns that nothing reads.
func idle(n *rel.Join, needed rel.ColumnSet) bool {
	if n.Kind == rel.Mark {
		return !needed[n.Mark.ID]
	}
	once := n.Kind == rel.Single || n.Kind == rel.Left && matchesOnce(n) || n.Kind == rel.Inner && n.On == nil && hasOneRow(n.Right)
	return once && !slices.ContainsFunc(n.Right.Columns(), func(c rel.Column) bool { return needed[c.ID] })
}

// pick returns the items that are in the places of the needed columns.
func pick[T any](items []T, columns []rel.Column, needed rel.ColumnSet) []T {
	var picked []T
	for i, c := range columns {
		if needed[c.ID] {
			picked = append(picked, items[i])
		}
	}
	return picked
}
