package table

import (
	"fmt"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/resolve"
)

// Union returns each row of either table once. As in every set operation,
// columns pair up by position, take their names from t, and NULL equals NULL.
func (t Table) Union(other Table) Table { return t.combine(other, rel.Union, false) }

// UnionAll returns all the rows of both tables.
func (t Table) UnionAll(other Table) Table { return t.combine(other, rel.Union, true) }

// Intersect returns each row that is in both tables once.
func (t Table) Intersect(other Table) Table { return t.combine(other, rel.Intersect, false) }

// IntersectAll returns each row as often as the table with fewer of it has it.
func (t Table) IntersectAll(other Table) Table { return t.combine(other, rel.Intersect, true) }

// Except returns each row that is in t and not in other once.
func (t Table) Except(other Table) Table { return t.combine(other, rel.Except, false) }

// ExceptAll returns each row as many more times as t has it than other does.
func (t Table) ExceptAll(other Table) Table { return t.combine(other, rel.Except, true) }

func (t Table) combine(other Table, kind rel.SetKind, all bool) Table {
	return t.thenWith(other, func(left, right *scope) (rel.Node, []string, error) {
		ours, theirs := left.all(), right.all()
		if len(ours) != len(theirs) {
			return nil, nil, fmt.Errorf("one table has %d columns and the other %d", len(ours), len(theirs))
		}
		op := &rel.SetOp{At: left.at, Kind: kind, All: all}
		for i := range ours {
			alike, err := resolve.Common(fmt.Sprintf("column %q: the", ours[i].name), ours[i].expr, theirs[i].expr)
			if err != nil {
				return nil, nil, err
			}
			ours[i].expr, theirs[i].expr = alike[0], alike[1]
			op.Output = append(op.Output, rel.NewColumn(rel.Field{Name: ours[i].name, Type: alike[0].ResultType()}))
		}
		var err error
		if op.Left, _, err = left.project(ours); err == nil {
			op.Right, _, err = right.project(theirs)
		}
		return op, nil, err
	})
}
