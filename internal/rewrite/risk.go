package rewrite

import (
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// risk is how an expression can fail.
type risk uint8

const (
	safe      risk = iota
	overflows      // only if a result is out of range
	partial        // on ordinary values, against which a query may guard
)

// CanFail reports whether an expression is an error for some values.
func CanFail(e rel.Expr) bool { return !isSafe(e) }

func isSafe(e rel.Expr) bool    { return riskOf(e) == safe }
func isPartial(e rel.Expr) bool { return riskOf(e) == partial }

func riskOf(e rel.Expr) risk {
	worst := safe
	rel.WalkExpr(e, func(e rel.Expr) bool {
		if call, ok := e.(*rel.Call); ok {
			worst = max(worst, riskOfCall(call))
		}
		return worst != partial
	})
	return worst
}

// riskOfCall judges a call apart from its arguments' own risks.
func riskOfCall(c *rel.Call) risk {
	var last rel.Const
	fixed := false
	if len(c.Args) > 0 {
		last, fixed = c.Args[len(c.Args)-1].(rel.Const)
	}
	switch c.Func {
	case rel.And, rel.Or, rel.Not, rel.Equal, rel.NotEqual, rel.Less, rel.LessOrEqual, rel.Greater, rel.GreaterOrEqual,
		rel.NotDistinct, rel.IsNull, rel.In, rel.Case, rel.Coalesce, rel.NullIf, rel.Greatest, rel.Least, rel.Sign,
		rel.Append, rel.Concat, rel.Length, rel.OctetLength, rel.Lower, rel.Upper, rel.LeftText, rel.RightText,
		rel.Trim, rel.TrimLeft, rel.TrimRight, rel.Replace, rel.Position, rel.StartsWith, rel.Reverse, rel.MD5:
		return safe
	case rel.Add, rel.Subtract, rel.Multiply, rel.Negate, rel.Abs, rel.Floor, rel.Ceil, rel.Round, rel.Trunc, rel.Exp,
		rel.Extract, rel.DateTrunc, rel.ToChar, rel.ToTimestamp, rel.PadLeft, rel.PadRight, rel.Repeat:
		return overflows
	case rel.Divide, rel.Modulo:
		if fixed && (last.Int != 0 || last.Float != 0 || last.Units.Sign() != 0) {
			return overflows
		}
	case rel.Like, rel.ILike:
		if fixed && !strings.HasSuffix(last.Text, `\`) {
			return safe
		}
	case rel.Match:
		if fixed {
			return overflows // a bad pattern fails on any row
		}
	case rel.Substring:
		if len(c.Args) == 2 || fixed && last.Int >= 0 {
			return safe
		}
	case rel.SplitPart:
		if fixed && last.Int != 0 {
			return safe
		}
	case rel.Cast:
		return riskOfCast(c.Args[0].ResultType(), c.Type)
	}
	return partial
}

func riskOfCast(from, to rel.Type) risk {
	switch {
	case widens(from, to), to.Kind.Textual(), to.Kind.Float() && from.Kind.Number() && from.Kind != rel.Float64:
		return safe
	case from.Kind.Textual(), from.Kind.Float() && !to.Kind.Float():
		return partial
	}
	return overflows
}

// strict reports whether a function is NULL whenever any argument is.
func strict(f rel.Func) bool {
	switch f {
	case rel.And, rel.Or, rel.NotDistinct, rel.IsNull, rel.In, rel.Case, rel.Coalesce, rel.NullIf, rel.Greatest, rel.Least, rel.Concat:
		return false
	}
	return true
}

// neverNull reports whether an expression is sure to have a value.
func neverNull(e rel.Expr) bool {
	switch e := e.(type) {
	case rel.Column:
		return e.NotNull
	case rel.Const:
		return !e.Null
	case *rel.Call:
		switch e.Func {
		case rel.IsNull, rel.NotDistinct:
			return true
		case rel.Coalesce:
			return slices.ContainsFunc(e.Args, neverNull)
		case rel.And, rel.Or, rel.Not, rel.Equal, rel.Cast, rel.Add, rel.Subtract, rel.Multiply:
			return every(e.Args, neverNull)
		}
	}
	return false
}

// nullFrom returns columns any of which, if NULL, makes an expression NULL.
func nullFrom(e rel.Expr) []rel.Column {
	switch e := e.(type) {
	case rel.Column:
		return []rel.Column{e}
	case *rel.Call:
		if e.Func == rel.In && len(e.Args) > 1 {
			return nullFrom(e.Args[0])
		}
		if strict(e.Func) {
			return gather(e.Args, nullFrom)
		}
	}
	return nil
}

// demands returns columns that have a value wherever a condition is true.
func demands(cond rel.Expr) []rel.Column {
	if terms := argsOf(cond, rel.And); terms != nil {
		return gather(terms, demands)
	}
	if arms := argsOf(cond, rel.Or); arms != nil {
		common := demands(arms[0])
		for _, arm := range arms[1:] {
			set := rel.SetOf(demands(arm))
			common = those(common, func(c rel.Column) bool { return set[c.ID] })
		}
		return common
	}
	if negated := argsOf(cond, rel.Not); negated != nil && argsOf(negated[0], rel.IsNull) != nil {
		return nullFrom(argsOf(negated[0], rel.IsNull)[0])
	}
	return nullFrom(cond)
}

func gather[T any](exprs []rel.Expr, f func(rel.Expr) []T) []T {
	var all []T
	for _, e := range exprs {
		all = append(all, f(e)...)
	}
	return all
}
