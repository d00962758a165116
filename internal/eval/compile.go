package eval

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

func compile(e rel.Expr, input []rel.Column) (node, error) {
	switch e := e.(type) {
	case rel.Const:
		return constant{single(e.Value)}, nil
	case rel.Column:
		at := slices.IndexFunc(input, func(c rel.Column) bool { return c.ID == e.ID })
		if at < 0 {
			return nil, fmt.Errorf("column %q is not among an expression's inputs", e.Name)
		}
		return column{at, e.Type}, nil
	case *rel.Call:
		args, constants := make([]node, len(e.Args)), true
		for i, arg := range e.Args {
			var err error
			if args[i], err = compile(arg, input); err != nil {
				return nil, err
			}
			_, ok := args[i].(constant)
			constants = constants && ok
		}
		n, err := compileCall(e, args)
		if err == nil && constants {
			n = fold(n)
		}
		return n, err
	}
	return nil, errors.New("a subquery is not supported in this place")
}

// fold computes a node that reads no column. One that fails is left to fail if
// a row reaches it.
func fold(n node) node {
	if result, err := n.eval(batch.Batch{Len: 1}, firstRows(1)); err == nil {
		return constant{operand{result.Vector, 0}}
	}
	return n
}

func compileCall(e *rel.Call, args []node) (node, error) {
	classes := signature(e.Args)
	alike := len(args) > 0 && strings.Count(classes, classes[:1]) == len(args)
	switch f := e.Func; {
	case (f == rel.And || f == rel.Or) && alike && classes[0] == 'b':
		return &junction{terms: args, decisive: f == rel.Or}, nil
	case f == rel.Not && classes == "b":
		return negation{args[0]}, nil
	case f == rel.IsNull && len(args) == 1:
		return &test{args: args, narrow: keepNulls, seesNulls: true}, nil
	case f == rel.NotDistinct && alike && len(args) == 2:
		return &test{args: args, narrow: keepSame, seesNulls: true}, nil
	case outcomesOf[f] != 0 && alike && len(args) == 2:
		return comparison(outcomesOf[f], args[0], args[1]), nil
	case f == rel.In && alike:
		return membership(args[0], args[1:]), nil
	case f == rel.Case && len(args)%2 == 1:
		return &choice{typ: e.Type, args: args}, nil
	case f == rel.Coalesce && alike:
		return &coalesce{typ: e.Type, args: args}, nil
	case f == rel.NullIf && alike && len(args) == 2:
		return &call{typ: e.Type, args: args, kernel: nullIf, seesNulls: true}, nil
	case (f == rel.Greatest || f == rel.Least) && alike:
		return &call{typ: e.Type, args: args, kernel: extreme(f), seesNulls: true}, nil
	case f == rel.Concat:
		return &call{typ: e.Type, args: args, kernel: concat, seesNulls: true}, nil
	case f == rel.Cast && len(args) == 1:
		return conversion(args[0], e.Args[0].ResultType(), e.Type)
	case matchers[f] != nil && classes == "tt":
		return &test{args: args, narrow: keepMatches(matchers[f])}, nil
	}
	for _, arg := range args {
		if c, ok := arg.(constant); ok && c.Null(0) {
			return constant{single(rel.Null(e.Type))}, nil
		}
	}
	k, err := kernelFor(e.Func, classes, args)
	if err != nil {
		return nil, err
	}
	if k == nil {
		types := make([]string, len(args))
		for i, arg := range e.Args {
			types[i] = arg.ResultType().String()
		}
		return nil, fmt.Errorf("function %s(%s) does not exist", e.Func, strings.Join(types, ", "))
	}
	lend(args)
	return &call{typ: e.Type, args: args, kernel: k}, nil
}

// signature has a letter for each argument, the same for those that are alike:
// boolean, integer, float, numeric, text, bytes (y), date, timestamp (s) and
// interval (v).
func signature(args []rel.Expr) string {
	letters := make([]byte, len(args))
	for i, arg := range args {
		letters[i] = class(arg.ResultType().Kind)
	}
	return string(letters)
}

func class(kind rel.Kind) byte { return "tbiiiffnttydssv"[kind] }

// kernelFor finds a function that is NULL if any argument is, or returns nil.
func kernelFor(f rel.Func, classes string, args []node) (kernel, error) {
	var build func(string) (kernel, error)
	var setting node
	switch {
	case f == rel.Extract && (classes == "td" || classes == "ts" || classes == "tv"):
		build, setting = func(field string) (kernel, error) { return extract(field, classes[1]) }, args[0]
	case f == rel.DateTrunc && classes == "ts":
		build, setting = dateTrunc, args[0]
	case f == rel.ToChar && classes == "st":
		build, setting = func(template string) (kernel, error) { return toChar(template), nil }, args[1]
	case f == rel.ToDate && classes == "tt":
		build, setting = toDate, args[1]
	case f == rel.FirstMatch && classes == "tt":
		build, setting = firstMatch, args[1]
	case f == rel.ReplaceMatches && classes == "ttti":
		build, setting = replaceMatches, args[1]
	default:
		return kernels[f][classes], nil
	}
	c, ok := setting.(constant)
	if !ok {
		return nil, fmt.Errorf("the text given to %s must be a constant", f)
	}
	return build(c.Text(0))
}

type constant struct{ operand }

func (c constant) eval(batch.Batch, []int32) (operand, error) { return c.operand, nil }

// column reads an input, under a type that may differ by a cast that is free.
type column struct {
	at  int
	typ rel.Type
}

func (c column) eval(b batch.Batch, rows []int32) (operand, error) {
	v := b.Columns[c.at]
	if len(rows) < b.Len {
		v = v.Take(rows)
	}
	return many(retyped(v, c.typ)), nil
}

func retyped(v *batch.Vector, t rel.Type) *batch.Vector {
	if v.Type == t {
		return v
	}
	same := *v
	same.Type = t
	return &same
}

// kernel computes a function. The type, length and validity of out are set, and
// its Ints and Floats may hold memory to use. It fails on no row that is NULL.
type kernel func(out *batch.Vector, args []operand) error

// call is a function that needs all its arguments for all rows.
type call struct {
	typ       rel.Type
	args      []node
	kernel    kernel
	seesNulls bool // the kernel decides which results are NULL
	lent      bool // a result is dead by the next call, which may use its memory
	fromDate  bool // it is the cast of a date to a timestamp

	operands []operand
	spare    batch.Vector
}

// lend tells nodes that their parent keeps none of their numbers.
func lend(args []node) {
	for _, arg := range args {
		if c, ok := arg.(*call); ok && !c.seesNulls {
			c.lent = true
		}
	}
}

func (c *call) eval(b batch.Batch, rows []int32) (operand, error) {
	c.operands = sized(c.operands, len(c.args))
	defer clear(c.operands)
	if err := evalAll(c.operands, c.args, b, rows); err != nil {
		return operand{}, err
	}
	out := &batch.Vector{Type: c.typ, Len: len(rows), Ints: c.spare.Ints, Floats: c.spare.Floats}
	if !c.seesNulls {
		out.Valid = allValid(c.operands, len(rows))
	}
	err := c.kernel(out, c.operands)
	if c.lent {
		c.spare.Ints, c.spare.Floats = out.Ints, out.Floats
	}
	return many(out), err
}

func evalAll(into []operand, args []node, b batch.Batch, rows []int32) (err error) {
	for i := 0; i < len(args) && err == nil; i++ {
		into[i], err = args[i].eval(b, rows)
	}
	return err
}
