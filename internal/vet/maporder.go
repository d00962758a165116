package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
)

const mapOrder = "the order of a map differs in each process, and %s; range over slices.Sorted(maps.Keys(m)) instead"

var (
	mapIterators = oneOf(`(golang\.org/x/exp/)?maps\.(Keys|Values|All)`)
	sorts        = oneOf(`slices\.Sort(Func|StableFunc)?|sort\.(Slice|SliceStable|Sort|Stable|Strings|Ints|Float64s)`)
	// orderless give the same result for any order of their arguments' elements.
	orderless = oneOf(`len|cap|slices\.(Sorted\w*|Max\w*|Min\w*|Contains\w*)|maps\.(Collect|Insert)`)
	// keepOrder pass their arguments' elements on.
	keepOrder = oneOf(`append|slices\.(Collect|AppendSeq|Clone|Values|Concat)`)
)

func (c *check) checkRange(at cursor, f *frame) {
	if isMap(c.info.TypeOf(at.Node().(*ast.RangeStmt).X)) && f.place != inDriver && f.place != inEffect {
		if why := c.orderMatters(at, map[cursor]bool{}); why != "" {
			c.report(at.Node().Pos(), mapOrder, "this loop "+why)
		}
	}
}

// isMap is also true of a type parameter such as M ~map[K]V.
func isMap(t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Map:
		return true
	case *types.Interface:
		return t.NumEmbeddeds() > 0 && isMap(t.EmbeddedType(0))
	case *types.Union:
		return isMap(t.Term(0).Type())
	}
	return false
}

func (c *check) checkMapIterator(name cursor, iterator *types.Func, f *frame) {
	if f.place != inDriver && f.place != inEffect && mapIterators.MatchString(funcName(iterator)) && !c.losesOrder(callOf(name), map[cursor]bool{}) {
		c.report(whole(name).Node().Pos(), mapOrder, "what "+shortName(iterator)+" gives is used unsorted")
	}
}

// losesOrder reports whether the order of an expression's elements is forgotten before it can matter.
func (x *index) losesOrder(at cursor, seen map[cursor]bool) bool {
	if seen[at] {
		return true
	}
	seen[at] = true
	switch kind, _ := at.ParentEdge(); kind {
	case edge.RangeStmt_X:
		return x.orderMatters(at.Parent(), seen) == ""
	case edge.CallExpr_Args:
		call := at.Parent().Node().(*ast.CallExpr)
		if name := x.callee(call); orderless.MatchString(name) || sorts.MatchString(name) {
			return true
		} else if keepOrder.MatchString(name) || x.info.Types[call.Fun].IsType() {
			return x.losesOrder(at.Parent(), seen)
		}
		if param := x.parameterOf(at); param != nil {
			return x.sortedAfter(param, token.NoPos, seen)
		}
	case edge.AssignStmt_Rhs, edge.ValueSpec_Values:
		vars := x.assignedTo(at)
		return len(vars) > 0 && x.sortedAfter(vars[0], at.Node().End(), seen)
	case edge.ReturnStmt_Results:
		decl, ok := enclosingFunction(at).Node().(*ast.FuncDecl)
		if !ok {
			return false
		}
		calls := x.uses[x.info.Defs[decl.Name]]
		return len(calls) > 0 && !slices.ContainsFunc(calls, func(name cursor) bool { return !x.losesOrder(callOf(name), seen) })
	}
	return x.goesNowhere(at, map[*types.Var]bool{})
}

// sortedAfter reports whether, from a position on, a slice is sorted before its order can matter.
func (x *index) sortedAfter(v *types.Var, from token.Pos, seen map[cursor]bool) bool {
	for _, use := range x.uses[v] {
		if use.Node().Pos() < from || isAssigned(use) {
			continue
		}
		if x.isSorted(use) {
			return true
		}
		if !x.losesOrder(whole(use), seen) {
			return false
		}
	}
	return v.Kind() != types.ResultVar
}

// isSorted reports whether a use of a slice sorts it, or a use of a map of slices sorts each.
func (x *index) isSorted(use cursor) bool {
	for statement := range use.Enclosing() {
		if _, ok := statement.Node().(ast.Stmt); !ok {
			continue
		}
		loop, isLoop := statement.Node().(*ast.RangeStmt)
		for at := range statement.Preorder((*ast.CallExpr)(nil)) {
			call := at.Node().(*ast.CallExpr)
			if sorts.MatchString(x.callee(call)) && x.mentions(call.Args[0], func(v *types.Var) bool {
				return v == x.variable(use.Node()) || isLoop && v == x.variable(loop.Value) || !isLoop
			}) {
				return true
			}
		}
		break
	}
	return false
}
