package rewrite

import (
	"maps"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// The shares of rows that pass a condition of which statistics say nothing.
const (
	equalShare   = 0.05
	patternShare = 0.1
	someShare    = 1.0 / 3
)

// filter returns the profile of the rows for which a condition is true.
func (p profile) filter(cond rel.Expr) profile {
	columns := make(map[rel.ColumnID]spread, len(p.columns))
	maps.Copy(columns, p.columns)
	return profile{p.rows * profile{p.rows, columns}.narrow(rel.Conjuncts(cond)), columns}
}

// narrow returns the share of rows that pass all the terms, and records what they
// leave of each column. So the two ends of a range are judged together.
func (p profile) narrow(terms []rel.Expr) float64 {
	share := 1.0
	for _, term := range terms {
		own := p.selectivity(term)
		share *= own
		column, call, ok := restriction(term)
		if !ok {
			continue
		}
		s := p.of(column)
		switch call.Func {
		case rel.Equal, rel.In:
			s.domain, s.guessed = min(s.domain, float64(len(call.Args)-1)), false
		case rel.NotEqual:
		default:
			s.domain = max(s.domain*own, 1)
			if bound, ok := position(call.Args[1].(rel.Const).Value); ok && s.ranged() {
				if bound = min(max(bound, s.low), s.high); call.Func == rel.Less || call.Func == rel.LessOrEqual {
					s.high = bound
				} else {
					s.low = bound
				}
			}
		}
		s.nulls = 0
		p.columns[column.ID] = s
	}
	return share
}

// selectivity returns the share of rows for which a condition is true.
func (p profile) selectivity(cond rel.Expr) float64 {
	if cond == nil {
		return 1
	}
	call, ok := cond.(*rel.Call)
	if !ok {
		return 0.5
	}
	switch call.Func {
	case rel.And:
		own := profile{p.rows, map[rel.ColumnID]spread{}}
		for _, c := range rel.Reads(call) {
			own.columns[c.ID] = p.of(c)
		}
		return own.narrow(call.Args)
	case rel.Or:
		none := 1.0
		for _, arm := range call.Args {
			none *= 1 - p.selectivity(arm)
		}
		return 1 - none
	case rel.Not:
		return max(1-p.selectivity(call.Args[0]), equalShare)
	case rel.IsNull:
		return max(p.of(call.Args[0]).nulls, equalShare)
	case rel.Equal, rel.NotDistinct:
		return p.equality(call.Args[0], call.Args[1])
	case rel.NotEqual:
		return max(1-p.equality(call.Args[0], call.Args[1]), equalShare)
	case rel.In:
		return min(float64(len(call.Args)-1)*p.equality(call.Args[0], call.Args[len(call.Args)-1]), 1)
	case rel.Less, rel.LessOrEqual, rel.Greater, rel.GreaterOrEqual:
		return p.inequality(call)
	case rel.Like, rel.ILike, rel.Match, rel.StartsWith:
		return patternShare
	}
	return someShare
}

func (p profile) equality(a, b rel.Expr) float64 {
	s := p.of(a)
	switch {
	case !isConst(b):
		other := p.of(b)
		return 1 / max(s.sharing(other), other.sharing(s))
	case s.guessed && !(s.ranged() && s.high-s.low < 10*s.domain):
		return max(1/s.domain, equalShare)
	}
	return (1 - s.nulls) / s.domain
}

func (p profile) inequality(call *rel.Call) float64 {
	s := p.of(call.Args[0])
	constant, ok := call.Args[1].(rel.Const)
	bound, placed := position(constant.Value)
	if !ok || !placed || !s.ranged() {
		return someShare
	}
	share := (bound - s.low) / (s.high - s.low)
	if call.Func == rel.Greater || call.Func == rel.GreaterOrEqual {
		share = 1 - share
	}
	// Statistics may be of a sample, or old, so no range is taken to be empty.
	return (1 - s.nulls) * min(max(share, 1/s.domain, 0.001), 1)
}
