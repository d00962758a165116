package rewrite

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/eval"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// simplify folds constants, and puts conditions in the forms that other passes
// look for. A constant that fails is left to fail when a row needs it.
func simplify(e rel.Expr) rel.Expr {
	return rel.MapExpr(e, func(e rel.Expr) rel.Expr {
		if call, ok := e.(*rel.Call); ok {
			return simplifyCall(call)
		}
		return e
	})
}

// mirrored gives the comparison that holds with its operands exchanged.
var mirrored = map[rel.Func]rel.Func{
	rel.Equal: rel.Equal, rel.NotEqual: rel.NotEqual,
	rel.Less: rel.Greater, rel.LessOrEqual: rel.GreaterOrEqual, rel.Greater: rel.Less, rel.GreaterOrEqual: rel.LessOrEqual,
}

// opposite gives a comparison's negation. Every type's order is total, NaN's too.
var opposite = map[rel.Func]rel.Func{
	rel.Equal: rel.NotEqual, rel.NotEqual: rel.Equal,
	rel.Less: rel.GreaterOrEqual, rel.LessOrEqual: rel.Greater, rel.Greater: rel.LessOrEqual, rel.GreaterOrEqual: rel.Less,
}

// simplifyCall takes a call whose arguments are simple already.
func simplifyCall(c *rel.Call) rel.Expr {
	if every(c.Args, isConst) {
		if v, err := eval.Constant(c); err == nil {
			v.Type = c.Type
			return rel.Const{Value: v}
		}
	}
	if strict(c.Func) && slices.ContainsFunc(c.Args, isNull) {
		return null(c.Type)
	}
	switch c.Func {
	case rel.And, rel.Or:
		return connect(c.Func, c.Args)
	case rel.Not:
		return negate(c.Args[0])
	case rel.Case:
		return simplifyCase(c)
	case rel.Coalesce:
		if args := slices.DeleteFunc(slices.Clone(c.Args), isNull); len(args) > 0 && (len(args) == 1 || isConst(args[0])) {
			return ifTyped(args[0], c)
		}
	case rel.Cast:
		return ifTyped(c.Args[0], c)
	case rel.In:
		return simplifyIn(c)
	}
	if mirror, ok := mirrored[c.Func]; ok {
		if isConst(c.Args[0]) && !isConst(c.Args[1]) {
			return uncast(mirror, c.Args[1], c.Args[0])
		}
		return uncast(c.Func, c.Args[0], c.Args[1])
	}
	return c
}

// ifTyped returns e in the place of a call, unless that would change the type.
func ifTyped(e rel.Expr, c *rel.Call) rel.Expr {
	if e.ResultType() == c.Type {
		return e
	}
	return c
}

func negate(e rel.Expr) rel.Expr {
	switch e := e.(type) {
	case rel.Const:
		if e.Null {
			return e
		}
		return truth(e.Int == 0)
	case *rel.Call:
		if f, ok := opposite[e.Func]; ok {
			return test(f, e.Args...)
		}
		negated := func(e rel.Expr) []rel.Expr { return []rel.Expr{negate(e)} }
		switch e.Func {
		case rel.Not:
			return e.Args[0]
		case rel.And:
			return connect(rel.Or, gather(e.Args, negated))
		case rel.Or:
			return connect(rel.And, gather(e.Args, negated))
		}
	}
	return test(rel.Not, e)
}

// connect returns the AND or the OR of any number of simple terms.
func connect(f rel.Func, args []rel.Expr) rel.Expr {
	decisive := f == rel.Or
	terms := gather(args, func(e rel.Expr) []rel.Expr {
		if inner := argsOf(e, f); inner != nil || isTruth(e, !decisive) {
			return inner
		}
		return []rel.Expr{e}
	})
	if f == rel.Or {
		terms = listEqualities(terms)
	}
	switch {
	case slices.ContainsFunc(terms, func(e rel.Expr) bool { return isTruth(e, decisive) }):
		return truth(decisive)
	case len(terms) == 0:
		return truth(!decisive)
	case len(terms) == 1:
		return terms[0]
	case f == rel.Or:
		return factor(terms)
	}
	return test(f, terms...)
}

// listEqualities turns x = 1 OR x = 2 into x IN (1, 2).
func listEqualities(arms []rel.Expr) []rel.Expr {
	var result []rel.Expr
	places := map[rel.ColumnID]int{}
	lists := map[rel.ColumnID]*rel.Call{}
	for _, arm := range arms {
		column, call, ok := restriction(arm)
		if ok && (call.Func == rel.Equal || call.Func == rel.In) {
			if list := lists[column.ID]; list != nil {
				list.Args = append(list.Args, call.Args[1:]...)
				result[places[column.ID]] = list
				continue
			}
			places[column.ID] = len(result)
			lists[column.ID] = &rel.Call{Func: rel.In, Args: slices.Clone(call.Args), Type: call.Type}
		}
		result = append(result, arm)
	}
	return result
}

// restriction takes apart a term that compares a column with constants.
func restriction(term rel.Expr) (rel.Column, *rel.Call, bool) {
	call, ok := term.(*rel.Call)
	if !ok || mirrored[call.Func] == "" && call.Func != rel.In {
		return rel.Column{}, nil, false
	}
	column, ok := call.Args[0].(rel.Column)
	return column, call, ok && every(call.Args[1:], isConst)
}

// factor turns (a AND b) OR (a AND c) into a AND (b OR c).
func factor(arms []rel.Expr) rel.Expr {
	common := rel.Conjuncts(arms[0])
	for _, arm := range arms[1:] {
		if common = those(common, setOfTerms(rel.Conjuncts(arm)).has); len(common) == 0 {
			break
		}
	}
	if common = slices.DeleteFunc(common, isPartial); len(common) == 0 {
		return test(rel.Or, arms...)
	}
	rests, taken := make([]rel.Expr, len(arms)), setOfTerms(common)
	for i, arm := range arms {
		rests[i] = connect(rel.And, slices.DeleteFunc(rel.Conjuncts(arm), taken.has))
	}
	return connect(rel.And, append(common, connect(rel.Or, rests)))
}

func simplifyCase(c *rel.Call) rel.Expr {
	var arms []rel.Expr
	otherwise := c.Args[len(c.Args)-1]
	for i := 0; i+1 < len(c.Args); i += 2 {
		if isTruth(c.Args[i], true) {
			otherwise = c.Args[i+1]
			break
		}
		if !isConst(c.Args[i]) {
			arms = append(arms, c.Args[i], c.Args[i+1])
		}
	}
	if len(arms) == 0 {
		return ifTyped(otherwise, c)
	}
	return &rel.Call{Func: rel.Case, Args: append(arms, otherwise), Type: c.Type}
}

func simplifyIn(c *rel.Call) rel.Expr {
	switch len(c.Args) {
	case 1:
		return truth(false)
	case 2:
		return simplifyCall(&rel.Call{Func: rel.Equal, Args: c.Args, Type: c.Type})
	}
	bare, ok := widened(c.Args[0])
	if !ok {
		return c
	}
	args := []rel.Expr{bare}
	for _, candidate := range c.Args[1:] {
		near, side, ok := nearest(candidate, bare.ResultType())
		if !ok || side != rel.Equal {
			return c
		}
		args = append(args, near)
	}
	return test(rel.In, args...)
}
