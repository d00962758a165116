// Package resolve types expressions as PostgreSQL does. It turns an operator or
// a function, named as in SQL, into a [rel.Call] whose arguments have the types
// that it takes. SQL text and the Go builder both go through it, so it knows
// nothing of syntax.
//
// It is an engine part, not offered to users: it may change in any release.
package resolve

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// rule types one function's call.
type rule func(args []rel.Expr) (rel.Expr, error)

// errNoMatch is a rule's answer to arguments of the wrong number or types. The
// caller, who knows the function's name, spells it out.
var errNoMatch = errors.New("no form takes these arguments")

var rules = func() map[string]rule {
	all := map[string]rule{}
	for _, group := range []map[string]rule{logicRules(), numberRules(), textRules(), timeRules()} {
		maps.Copy(all, group)
	}
	return all
}()

// Call applies the operator or scalar function of a name in lower case.
//
// Forms that SQL spells with keywords have these names: "and", "or", "not",
// "is [not] null", "is [not] true" (or false, or unknown), "is [not] distinct from",
// "[not] in" (x, then the candidates), "[not] between", "[not] like" and
// "[not] ilike" (optionally with an escape), "case" (as [rel.Case], but the last
// value may be left out) and "extract" (the field, then the value).
func Call(name string, args ...rel.Expr) (rel.Expr, error) {
	apply, ok := rules[name]
	if !ok {
		if isOperator(name) {
			return nil, fmt.Errorf("the operator %s is not supported", name)
		}
		return nil, fmt.Errorf("the function %s is not supported", name)
	}
	e, err := apply(slices.Clone(args))
	if errors.Is(err, errNoMatch) {
		return nil, noMatch(name, args)
	}
	return e, err
}

// Names lists the functions of every kind, in order.
func Names() []string {
	names := slices.Concat(slices.Collect(maps.Keys(rules)), slices.Collect(maps.Keys(aggregates)), slices.Collect(maps.Keys(windowFunctions)))
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return isOperator(name) || strings.Contains(name, " ") })
}

func isOperator(name string) bool { return strings.Trim(name, "+-*/<>=~!@#%^&|`?") == "" }

// MismatchError is a call whose function takes no such arguments.
type MismatchError struct {
	Name string
	Args []rel.Expr
}

func noMatch(name string, args []rel.Expr) error { return &MismatchError{name, args} }

func (e *MismatchError) Error() string {
	name, args := e.Name, e.Args
	types := make([]string, len(args))
	for i, arg := range args {
		types[i] = kind(arg).String()
	}
	infix := isOperator(name) || strings.HasSuffix(name, "like") || strings.HasSuffix(name, " from")
	switch {
	case infix && len(args) == 1:
		return fmt.Sprintf("operator does not exist: %s %s", name, types[0])
	case infix && len(args) == 2:
		return fmt.Sprintf("operator does not exist: %s %s %s; a cast may be needed", types[0], name, types[1])
	}
	return fmt.Sprintf("function %s(%s) does not exist", name, strings.Join(types, ", "))
}

func kind(e rel.Expr) rel.Kind { return e.ResultType().Kind }

func call(f rel.Func, t rel.Type, args ...rel.Expr) rel.Expr {
	return &rel.Call{Func: f, Args: args, Type: t}
}

func text(s string) rel.Expr { return rel.Const{Value: rel.TextValue(s)} }

func integer(n int32) rel.Expr {
	return rel.Const{Value: rel.Value{Type: rel.Int32.Type(), Int: int64(n)}}
}

// form is the rule of a function with fixed parameters.
func form(f rel.Func, result rel.Kind, params ...rel.Kind) rule {
	return func(args []rel.Expr) (rel.Expr, error) {
		args, err := pass(args, params...)
		if err != nil {
			return nil, err
		}
		return call(f, result.Type(), args...), nil
	}
}

// pass converts arguments to parameters' kinds, where that needs no cast.
func pass(args []rel.Expr, params ...rel.Kind) ([]rel.Expr, error) {
	if !slices.EqualFunc(args, params, func(arg rel.Expr, param rel.Kind) bool { return implicit(kind(arg), param) }) {
		return nil, errNoMatch
	}
	passed := make([]rel.Expr, len(args))
	for i, arg := range args {
		var err error
		if passed[i], err = toKind(arg, params[i]); err != nil {
			return nil, err
		}
	}
	return passed, nil
}

// either applies the first rule that takes the arguments.
func either(choices ...rule) rule {
	return func(args []rel.Expr) (rel.Expr, error) {
		for _, choice := range choices {
			if e, err := choice(args); !errors.Is(err, errNoMatch) {
				return e, err
			}
		}
		return nil, errNoMatch
	}
}

// withDefault supplies the last of n arguments when it is left out.
func withDefault(r rule, n int, last rel.Expr) rule {
	return func(args []rel.Expr) (rel.Expr, error) {
		if len(args) == n-1 {
			args = append(args, last)
		}
		return r(args)
	}
}

// swapped applies a rule to two arguments in the other order.
func swapped(r rule) rule {
	return func(args []rel.Expr) (rel.Expr, error) {
		if len(args) != 2 {
			return nil, errNoMatch
		}
		return r([]rel.Expr{args[1], args[0]})
	}
}

// negated is NOT of a rule's result.
func negated(r rule) rule {
	return func(args []rel.Expr) (rel.Expr, error) {
		e, err := r(args)
		if err != nil {
			return nil, err
		}
		return call(rel.Not, rel.Bool.Type(), e), nil
	}
}

// constantText returns the text of a constant that is not NULL.
func constantText(e rel.Expr) (string, bool) {
	c, ok := e.(rel.Const)
	return c.Text, ok && !c.Null && (c.Type.Kind == rel.Unknown || c.Type.Kind.Textual())
}

// constantInt returns the value of an integer constant that is not NULL.
func constantInt(e rel.Expr) (int64, bool) {
	c, ok := e.(rel.Const)
	return c.Int, ok && !c.Null && c.Type.Kind.Integer()
}
