package resolve

import (
	"errors"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

func logicRules() map[string]rule {
	return map[string]rule{
		"and": connective(rel.And),
		"or":  connective(rel.Or),
		"not": not,

		"=":  comparison(rel.Equal),
		"<>": comparison(rel.NotEqual),
		"!=": comparison(rel.NotEqual),
		"<":  comparison(rel.Less),
		"<=": comparison(rel.LessOrEqual),
		">":  comparison(rel.Greater),
		">=": comparison(rel.GreaterOrEqual),

		"is not distinct from": comparison(rel.NotDistinct),
		"is distinct from":     negated(comparison(rel.NotDistinct)),
		"is null":              isNull,
		"is not null":          negated(isNull),
		"is true":              is(rel.BoolValue(true)),
		"is not true":          negated(is(rel.BoolValue(true))),
		"is false":             is(rel.BoolValue(false)),
		"is not false":         negated(is(rel.BoolValue(false))),
		"is unknown":           is(rel.Null(rel.Bool.Type())),
		"is not unknown":       negated(is(rel.Null(rel.Bool.Type()))),
		"in":                   in,
		"not in":               negated(in),
		"between":              between,
		"not between":          negated(between),

		"case":     searchedCase,
		"coalesce": choice(rel.Coalesce),
		"greatest": choice(rel.Greatest),
		"least":    choice(rel.Least),
		"nullif":   nullIf,
	}
}

func connective(f rel.Func) rule {
	return func(args []rel.Expr) (rel.Expr, error) {
		for i, arg := range args {
			var err error
			if args[i], err = Condition(strings.ToUpper(string(f)), arg); err != nil {
				return nil, err
			}
		}
		switch len(args) {
		case 0:
			return rel.Const{Value: rel.BoolValue(f == rel.And)}, nil
		case 1:
			return args[0], nil
		}
		return call(f, rel.Bool.Type(), args...), nil
	}
}

func not(args []rel.Expr) (rel.Expr, error) {
	if len(args) != 1 {
		return nil, errNoMatch
	}
	arg, err := Condition("NOT", args[0])
	if err != nil {
		return nil, err
	}
	return call(rel.Not, rel.Bool.Type(), arg), nil
}

func comparison(f rel.Func) rule {
	return func(args []rel.Expr) (rel.Expr, error) {
		args, err := comparands(args)
		if err != nil {
			return nil, err
		}
		return call(f, rel.Bool.Type(), args...), nil
	}
}

// compare is a comparison within another construct, and names itself in errors.
func compare(f rel.Func, a, b rel.Expr) (rel.Expr, error) {
	e, err := comparison(f)([]rel.Expr{a, b})
	if errors.Is(err, errNoMatch) {
		return nil, noMatch(string(f), []rel.Expr{a, b})
	}
	return e, err
}

func isNull(args []rel.Expr) (rel.Expr, error) {
	if len(args) != 1 {
		return nil, errNoMatch
	}
	return call(rel.IsNull, rel.Bool.Type(), Settle(args[0])), nil
}

func is(truth rel.Value) rule {
	return func(args []rel.Expr) (rel.Expr, error) {
		if len(args) != 1 {
			return nil, errNoMatch
		}
		arg, err := Condition("IS TRUE, FALSE or UNKNOWN", args[0])
		if err != nil {
			return nil, err
		}
		if truth.Null {
			return call(rel.IsNull, rel.Bool.Type(), arg), nil
		}
		return call(rel.NotDistinct, rel.Bool.Type(), arg, rel.Const{Value: truth}), nil
	}
}

func between(args []rel.Expr) (rel.Expr, error) {
	if len(args) != 3 {
		return nil, errNoMatch
	}
	low, err := compare(rel.GreaterOrEqual, args[0], args[1])
	if err != nil {
		return nil, err
	}
	high, err := compare(rel.LessOrEqual, args[0], args[2])
	if err != nil {
		return nil, err
	}
	return rel.Conjoin(low, high), nil
}

// in follows PostgreSQL: candidates that read no column, if there are several,
// first take a type in common with x. Then each is compared as = would. Those
// that need x in one type share a call, so there is seldom more than one.
func in(args []rel.Expr) (rel.Expr, error) {
	switch len(args) {
	case 0:
		return nil, errNoMatch
	case 1:
		return call(rel.In, rel.Bool.Type(), Settle(args[0])), nil
	}
	x, candidates := args[0], args[1:]
	fixed := slices.DeleteFunc(slices.Clone(candidates), readsColumn)
	common, mismatch := commonKind("IN", append([]rel.Expr{x}, fixed...))
	var lists []rel.Expr
	for _, candidate := range candidates {
		if len(fixed) > 1 && mismatch == nil && !readsColumn(candidate) {
			var err error
			if candidate, err = toKind(candidate, common); err != nil {
				return nil, err
			}
		}
		e, err := compare(rel.Equal, x, candidate)
		if err != nil {
			return nil, err
		}
		pair := e.(*rel.Call).Args
		i := slices.IndexFunc(lists, func(list rel.Expr) bool { return kind(list.(*rel.Call).Args[0]) == kind(pair[0]) })
		if i < 0 {
			lists = append(lists, call(rel.In, rel.Bool.Type(), pair...))
			continue
		}
		list := lists[i].(*rel.Call)
		list.Args = append(list.Args, pair[1])
	}
	if _, column := x.(rel.Column); len(lists) > 1 && !column && readsColumn(x) {
		return inCommonType(args)
	}
	return connective(rel.Or)(lists)
}

// inCommonType types an IN whose x must not be repeated: it may hold a subquery.
func inCommonType(args []rel.Expr) (rel.Expr, error) {
	k, err := commonKind("IN", args)
	if err != nil {
		return nil, err
	}
	switch k {
	case rel.Float32:
		k = rel.Float64
	case rel.Char:
		k = rel.Text
	}
	return form(rel.In, rel.Bool, slices.Repeat([]rel.Kind{k}, len(args))...)(args)
}

func readsColumn(e rel.Expr) bool {
	switch e := e.(type) {
	case rel.Const:
		return false
	case *rel.Call:
		return slices.ContainsFunc(e.Args, readsColumn)
	}
	return true
}

func searchedCase(args []rel.Expr) (rel.Expr, error) {
	if len(args) < 2 {
		return nil, errNoMatch
	}
	if len(args)%2 == 0 {
		args = append(args, rel.Const{Value: rel.Value{Null: true}})
	}
	// The value otherwise has the first say in the type.
	last := len(args) - 1
	values := []rel.Expr{args[last]}
	for i := 1; i < last; i += 2 {
		values = append(values, args[i])
	}
	values, err := Common("CASE", values...)
	if err != nil {
		return nil, err
	}
	args[last] = values[0]
	for i, value := range values[1:] {
		if args[2*i], err = Condition("WHEN", args[2*i]); err != nil {
			return nil, err
		}
		args[2*i+1] = value
	}
	return call(rel.Case, values[0].ResultType(), args...), nil
}

func choice(f rel.Func) rule {
	return func(args []rel.Expr) (rel.Expr, error) {
		if len(args) == 0 {
			return nil, errNoMatch
		}
		args, err := Common(strings.ToUpper(string(f)), args...)
		if err != nil {
			return nil, err
		}
		return call(f, args[0].ResultType(), args...), nil
	}
}

// nullIf has the type in which = takes its first argument.
func nullIf(args []rel.Expr) (rel.Expr, error) {
	alike, err := operands(args)
	if err != nil {
		return nil, err
	}
	result := alike[0].ResultType()
	if first := kind(args[0]); first == rel.Float32 || first.Instant() {
		result = first.Type() // = has forms that take these beside wider kinds
	}
	if c, ok := narrowed(alike[1], alike[0].ResultType()); ok {
		alike[1] = c
	}
	e, err := choice(rel.NullIf)(alike)
	if err != nil {
		return nil, err
	}
	return Convert(e, result)
}
