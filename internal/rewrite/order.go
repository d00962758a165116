package rewrite

import (
	"math"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// exposeOrder returns the order of a plan's rows, if they have one, and the plan
// with that order's keys among its columns.
func exposeOrder(n rel.Node) (rel.Node, []rel.SortKey) {
	switch n := n.(type) {
	case *rel.Sort:
		return n, n.Keys
	case *rel.Filter, *rel.Limit:
		input, order := exposeOrder(n.Inputs()[0])
		return rel.WithInputs(n, input), order
	case *rel.Project:
		input, order := exposeOrder(n.Input)
		if order == nil {
			break
		}
		p := &rel.Project{At: n.At, Input: input, Output: slices.Clip(n.Output), Exprs: slices.Clip(n.Exprs)}
		given := rel.SetOf(n.Output)
		for _, key := range order {
			if !given[key.Column.ID] {
				given.Add(key.Column)
				p.Output, p.Exprs = append(p.Output, key.Column), append(p.Exprs, key.Column)
			}
		}
		return p, order
	}
	return n, nil
}

// trimOrder drops the sorts whose order nothing sees, and moves limits down to
// the sorts and scans that can use them.
func trimOrder(n rel.Node, seen bool) rel.Node {
	switch n := n.(type) {
	case *rel.Filter, *rel.Project:
		return rel.WithInputs(n, trimOrder(n.Inputs()[0], seen))
	case *rel.Limit:
		return limit(*n, trimOrder(n.Input, true))
	case *rel.Sort:
		input := trimOrder(n.Input, false)
		if !seen || hasOneRow(input) {
			return input
		}
		used := rel.ColumnSet{}
		return &rel.Sort{At: n.At, Input: input, Keys: those(n.Keys, func(key rel.SortKey) bool {
			defer used.Add(key.Column)
			return !used[key.Column.ID]
		})}
	}
	return rel.MapInputs(n, func(input rel.Node) rel.Node { return trimOrder(input, false) })
}

// limit applies a limit to another input.
func limit(l rel.Limit, input rel.Node) rel.Node {
	switch {
	case l.Count == 0:
		return &rel.Values{At: l.At, Output: input.Columns()}
	case l.Count == rel.NoLimit && l.Offset == 0:
		return input
	}
	switch input := input.(type) {
	case *rel.Project:
		return rel.WithInputs(input, limit(l, input.Input))
	case *rel.Limit:
		if input.Count != rel.NoLimit {
			left := max(input.Count-l.Offset, 0)
			if l.Count == rel.NoLimit || left < l.Count {
				l.Count = left
			}
		}
		l.Offset += min(input.Offset, math.MaxInt64-l.Offset)
		return limit(l, input.Input)
	}
	l.Input = input
	return &l
}
