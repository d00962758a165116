package relops_test

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// model runs plans a row at a time, in the plainest way.
type model struct{ err error }

// scope is rows whose columns can be read.
type scope struct {
	places      map[rel.ColumnID]int
	left, right row
}

func scopeOf(nodes ...rel.Node) *scope {
	s, n := &scope{places: map[rel.ColumnID]int{}}, 0
	for _, node := range nodes {
		for _, c := range node.Columns() {
			s.places[c.ID], n = n, n+1
		}
	}
	return s
}

func (s *scope) with(r row) *scope { return &scope{places: s.places, left: r} }

func (s *scope) value(e rel.Expr) rel.Value {
	switch e := e.(type) {
	case rel.Const:
		return e.Value
	case rel.Column:
		at := s.places[e.ID]
		if at < len(s.left) {
			return s.left[at]
		}
		return s.right[at-len(s.left)]
	}
	return s.truth(e).value()
}

func (s *scope) values(columns []rel.Column) (r row) {
	for _, c := range columns {
		r = append(r, s.value(c))
	}
	return r
}

type truth int

const (
	no truth = iota
	unknown
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

func (t truth) value() rel.Value {
	v := rel.BoolValue(t == yes)
	v.Null = t == unknown
	return v
}

func (s *scope) truth(e rel.Expr) truth {
	if e == nil {
		return yes
	}
	call := e.(*rel.Call)
	if call.Func == rel.And {
		t := yes
		for i := 0; i < len(call.Args) && t != no; i++ {
			t = min(t, s.truth(call.Args[i]))
		}
		return t
	}
	switch a, b := s.value(call.Args[0]), s.value(call.Args[1]); {
	case (a.Null || b.Null) && call.Func == rel.NotDistinct:
		return truthOf(a.Null == b.Null)
	case a.Null || b.Null:
		return unknown
	case call.Func == rel.Less:
		return truthOf(scalar.Compare(a, b) < 0)
	default:
		return truthOf(scalar.Compare(a, b) == 0)
	}
}

func (m *model) run(n rel.Node) (out []row) {
	switch n := n.(type) {
	case *rel.Scan:
		return slices.Clone(n.Source.(*source).rows)
	case *rel.Filter:
		s := scopeOf(n.Input)
		return slices.DeleteFunc(m.run(n.Input), func(r row) bool { return s.with(r).truth(n.Cond) != yes })
	case *rel.Project:
		s := scopeOf(n.Input)
		for _, r := range m.run(n.Input) {
			values := make(row, len(n.Exprs))
			for i, e := range n.Exprs {
				values[i] = s.with(r).value(e)
			}
			out = append(out, values)
		}
	case *rel.Join:
		return m.join(n)
	case *rel.Aggregate:
		s := scopeOf(n.Input)
		groups := groupBy(s, m.run(n.Input), n.Keys)
		if len(groups) == 0 && len(n.Keys) == 0 {
			groups = [][]row{nil}
		}
		for _, group := range groups {
			var r row
			if len(group) > 0 {
				r = s.with(group[0]).values(n.Keys)
			}
			for _, agg := range n.Aggs {
				r = append(r, fold(s, agg, group))
			}
			out = append(out, r)
		}
	case *rel.Sort:
		out = m.run(n.Input)
		slices.SortStableFunc(out, ordering(scopeOf(n.Input), n.Keys))
	case *rel.Limit:
		out = m.run(n.Input)
		if out = out[min(n.Offset, int64(len(out))):]; n.Count != rel.NoLimit {
			out = out[:min(n.Count, int64(len(out)))]
		}
	case *rel.SetOp:
		return m.setOp(n)
	case *rel.Window:
		s := scopeOf(n.Input)
		for _, rows := range groupBy(s, m.run(n.Input), n.PartitionBy) {
			out = append(out, window(s, n, rows)...)
		}
	}
	return out
}

func nullRow(n rel.Node) (r row) {
	for _, c := range n.Columns() {
		r = append(r, rel.Null(c.Type))
	}
	return r
}

func (m *model) join(n *rel.Join) (out []row) {
	s, rights := scopeOf(n.Left, n.Right), m.run(n.Right)
	met := make([]bool, len(rights))
	for _, s.left = range m.run(n.Left) {
		mark := no
		for i, right := range rights {
			if s.right = right; s.truth(n.On) != yes {
				continue
			}
			if n.Kind == rel.Single && mark == yes {
				m.err = errors.New("more than one row")
				return nil
			}
			if mark, met[i] = max(mark, s.truth(n.Test)), true; n.Kind < rel.Semi {
				out = append(out, slices.Concat(s.left, right))
			}
		}
		switch {
		case n.Kind == rel.Mark:
			out = append(out, append(slices.Clip(s.left), mark.value()))
		case n.Kind == rel.Semi && mark == yes, n.Kind == rel.Anti && mark == no:
			out = append(out, s.left)
		case n.Kind > rel.Inner && n.Kind < rel.Semi && mark == no:
			out = append(out, slices.Concat(s.left, nullRow(n.Right)))
		}
	}
	for i, right := range rights {
		if n.Kind == rel.Full && !met[i] {
			out = append(out, slices.Concat(nullRow(n.Left), right))
		}
	}
	return out
}

func groupBy(s *scope, rows []row, keys []rel.Column) (groups [][]row) {
	numbers := map[string]int{}
	for _, r := range rows {
		key := spell(s.with(r).values(keys))
		if _, ok := numbers[key]; !ok {
			numbers[key], groups = len(groups), append(groups, nil)
		}
		groups[numbers[key]] = append(groups[numbers[key]], r)
	}
	return groups
}

func fold(s *scope, agg rel.Agg, rows []row) rel.Value {
	out, seen, count := rel.Null(agg.Output.Type), map[string]bool{}, int64(0)
	for _, r := range rows {
		v := rel.IntValue(1)
		if len(agg.Args) > 0 {
			v = s.with(r).value(agg.Args[0])
		}
		if v.Null || s.with(r).truth(agg.Filter) != yes || agg.Distinct && seen[spell(row{v})] {
			continue
		}
		if count++; agg.Distinct {
			seen[spell(row{v})] = true
		}
		switch {
		case agg.Func == rel.Sum:
			if v.Type.Kind != rel.Decimal {
				v.Units = decimal128.FromI64(v.Int)
			}
			scale := max(out.Scale, v.Scale)
			out.Units = out.Units.IncreaseScaleBy(int32(scale - out.Scale)).Add(v.Units.IncreaseScaleBy(int32(scale - v.Scale)))
			out.Null, out.Scale = false, scale
		case out.Null, agg.Func == rel.Min && scalar.Compare(v, out) < 0, agg.Func == rel.Max && scalar.Compare(v, out) > 0:
			out = v
		}
	}
	if agg.Func == rel.Count {
		return rel.IntValue(count)
	}
	return out
}

func ordering(s *scope, keys []rel.SortKey) func(a, b row) int {
	return func(a, b row) int {
		for _, key := range keys {
			switch x, y := a[s.places[key.Column.ID]], b[s.places[key.Column.ID]]; {
			case x.Null && y.Null:
			case x.Null || y.Null:
				return int(truthOf(x.Null != key.NullsFirst)) - 1
			case scalar.Compare(x, y) != 0:
				return scalar.Compare(x, y) * (1 - int(truthOf(key.Descending)))
			}
		}
		return 0
	}
}

func (m *model) setOp(n *rel.SetOp) (out []row) {
	lefts, rights, others, seen := m.run(n.Left), m.run(n.Right), map[string]int{}, map[string]bool{}
	if n.Kind == rel.Union {
		lefts, rights = append(lefts, rights...), nil
	}
	for _, r := range rights {
		others[spell(r)]++
	}
	for _, r := range lefts {
		key := spell(r)
		if (others[key] > 0) == (n.Kind == rel.Intersect) && (n.All || !seen[key]) {
			out = append(out, r)
		}
		others[key], seen[key] = others[key]-1, true
	}
	return out
}

// window computes one partition.
func window(s *scope, n *rel.Window, rows []row) (out []row) {
	order := ordering(s, n.OrderBy)
	slices.SortStableFunc(rows, order)
	var firstPeer, lastPeer, denseRank int64 = 0, -1, 0
	size := int64(len(rows))
	for i := range size {
		if i > lastPeer {
			for firstPeer, lastPeer, denseRank = i, i, denseRank+1; lastPeer+1 < size && order(rows[i], rows[lastPeer+1]) == 0; {
				lastPeer++
			}
		}
		r := slices.Clip(rows[i])
		for _, agg := range n.Aggs {
			first, last := firstPeer, lastPeer
			if agg.Frame.Rows {
				first, last = i, i
			}
			first = min(max(first+agg.Frame.From, 0), size)
			frame, v := rows[first:max(first, min(last+agg.Frame.To+1, size))], rel.Null(agg.Output.Type)
			switch agg.Func {
			case rel.RowNumber:
				v = rel.IntValue(i + 1)
			case rel.Rank:
				v = rel.IntValue(firstPeer + 1)
			case rel.DenseRank:
				v = rel.IntValue(denseRank)
			case rel.Ntile:
				v = rel.IntValue(tileOf(i, size, s.value(agg.Args[0]).Int))
			case rel.Lag, rel.Lead:
				other := i + s.value(agg.Args[1]).Int*(int64(truthOf(agg.Func == rel.Lead))-1)
				if v = s.with(rows[i]).value(agg.Args[2]); other >= 0 && other < size {
					v = s.with(rows[other]).value(agg.Args[0])
				}
			case rel.FirstValue, rel.LastValue:
				if len(frame) > 0 {
					v = s.with(frame[(len(frame)-1)*int(truthOf(agg.Func == rel.LastValue))/2]).value(agg.Args[0])
				}
			default:
				v = fold(s, agg.Agg, frame)
			}
			r = append(r, v)
		}
		out = append(out, r)
	}
	return out
}

// tileOf deals rows out to tiles in turn, to learn how many each has.
func tileOf(i, size, tiles int64) (tile int64) {
	for ; i >= 0; tile++ {
		i -= (size - tile + tiles - 1) / tiles
	}
	return tile
}
