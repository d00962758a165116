package rewrite

import (
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// This file has the small makers and questions that every pass uses.

func at(n rel.Node) rel.At { return rel.At{Site: n.Where()} }

func truth(b bool) rel.Expr { return rel.Const{Value: rel.BoolValue(b)} }

func null(t rel.Type) rel.Expr { return rel.Const{Value: rel.Null(t)} }

func isTruth(e rel.Expr, b bool) bool { return rel.Same(e, truth(b)) }

func isConst(e rel.Expr) bool {
	_, ok := e.(rel.Const)
	return ok
}

func isNull(e rel.Expr) bool {
	c, ok := e.(rel.Const)
	return ok && c.Null
}

func isColumn(e rel.Expr) bool {
	_, ok := e.(rel.Column)
	return ok
}

// test calls a function that gives a boolean.
func test(f rel.Func, args ...rel.Expr) rel.Expr {
	return &rel.Call{Func: f, Args: args, Type: rel.Bool.Type()}
}

// when is CASE with one arm. A nil condition is true.
func when(cond, then, otherwise rel.Expr) rel.Expr {
	if cond == nil {
		return then
	}
	return &rel.Call{Func: rel.Case, Args: []rel.Expr{cond, then, otherwise}, Type: then.ResultType()}
}

// argsOf returns the arguments of e if it is a call of f, or else nil.
func argsOf(e rel.Expr, f rel.Func) []rel.Expr {
	if call, ok := e.(*rel.Call); ok && call.Func == f {
		return call.Args
	}
	return nil
}

// equated returns the two columns of a term such as a = b.
func equated(term rel.Expr) (a, b rel.Column, ok bool) {
	if args := argsOf(term, rel.Equal); args != nil {
		a, isA := args[0].(rel.Column)
		b, isB := args[1].(rel.Column)
		return a, b, isA && isB && a.ID != b.ID
	}
	return a, b, false
}

func newColumn(name string, t rel.Type) rel.Column {
	return rel.NewColumn(rel.Field{Name: name, Type: t})
}

// bindings says, for [rel.Substitute], that each column stands for an expression.
func bindings(columns []rel.Column, exprs []rel.Expr) map[rel.ColumnID]rel.Expr {
	bound := make(map[rel.ColumnID]rel.Expr, len(columns))
	for i, c := range columns {
		bound[c.ID] = exprs[i]
	}
	return bound
}

func substituteAll(exprs []rel.Expr, with map[rel.ColumnID]rel.Expr) []rel.Expr {
	result := make([]rel.Expr, len(exprs))
	for i, e := range exprs {
		result[i] = rel.Substitute(e, with)
	}
	return result
}

// keep projects some of a node's columns.
func keep(n rel.Node, columns []rel.Column) *rel.Project {
	return &rel.Project{At: at(n), Input: n, Output: slices.Clip(columns), Exprs: rel.AsExprs(columns)}
}

// compute adds an output to a projection that is being made, and returns it.
func compute(p *rel.Project, name string, e rel.Expr) rel.Column {
	c := newColumn(name, e.ResultType())
	p.Output, p.Exprs = append(p.Output, c), append(p.Exprs, e)
	return c
}

// where filters a node, if there are any terms.
func where(site rel.At, n rel.Node, terms []rel.Expr) rel.Node {
	if len(terms) == 0 {
		return n
	}
	return &rel.Filter{At: site, Input: n, Cond: rel.Conjoin(terms...)}
}

// oneRow returns a row of no columns.
func oneRow(site rel.At) rel.Node { return &rel.Values{At: site, Rows: [][]rel.Value{{}}} }

func isOneRow(n rel.Node) bool {
	values, ok := n.(*rel.Values)
	return ok && len(values.Rows) == 1 && len(values.Output) == 0
}

// those returns the items that pass a test, in a new slice.
func those[T any](items []T, pass func(T) bool) []T {
	passed, _ := sift(items, pass)
	return passed
}

func sift[T any](items []T, pass func(T) bool) (passed, failed []T) {
	for _, item := range items {
		if pass(item) {
			passed = append(passed, item)
		} else {
			failed = append(failed, item)
		}
	}
	return passed, failed
}

func every[T any](items []T, pass func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !pass(item) })
}

// contains reports whether any part of an expression passes a test.
func contains(e rel.Expr, pass func(rel.Expr) bool) bool {
	found := false
	rel.WalkExpr(e, func(e rel.Expr) bool {
		found = found || pass(e)
		return !found
	})
	return found
}

// calls counts the calls in an expression.
func calls(e rel.Expr) int {
	count := 0
	rel.WalkExpr(e, func(e rel.Expr) bool {
		if _, ok := e.(*rel.Call); ok {
			count++
		}
		return true
	})
	return count
}

// termSet finds terms that are written alike without comparing every pair.
type termSet map[uint64][]rel.Expr

// sketch hashes the top of an expression, so its cost does not grow with depth.
func sketch(e rel.Expr, depth int) uint64 {
	var hash uint64
	switch e := e.(type) {
	case rel.Column:
		hash = uint64(e.ID)
	case rel.Const:
		hash = xxh3.HashString(e.Text) + uint64(e.Int) + math.Float64bits(e.Float) + e.Units.LowBits()
	case *rel.Call:
		hash = xxh3.HashString(string(e.Func))
		for i := 0; i < len(e.Args) && depth > 0; i++ {
			hash = hash*1_000_003 + sketch(e.Args[i], depth-1)
		}
	}
	return hash
}

const sketchDepth = 5

func setOfTerms(terms []rel.Expr) termSet {
	s := termSet{}
	for _, term := range terms {
		s.add(term)
	}
	return s
}

func (s termSet) has(term rel.Expr) bool {
	return slices.ContainsFunc(s[sketch(term, sketchDepth)], func(e rel.Expr) bool { return rel.Same(e, term) })
}

// add reports whether the term is new.
func (s termSet) add(term rel.Expr) bool {
	if s.has(term) {
		return false
	}
	hash := sketch(term, sketchDepth)
	s[hash] = append(s[hash], term)
	return true
}

func distinctTerms(terms []rel.Expr) []rel.Expr {
	if len(terms) < 2 {
		return terms
	}
	return those(terms, termSet{}.add)
}
