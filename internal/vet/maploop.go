package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/types/typeutil"
)

// loop is a range statement whose turns come in no fixed order.
type loop struct {
	*index
	at      cursor
	node    *ast.RangeStmt
	seen    map[cursor]bool
	changed map[*types.Var]bool // outer variables that it assigns
}

// orderMatters says what a loop does that depends on the order of its turns, if anything.
func (x *index) orderMatters(at cursor, seen map[cursor]bool) string {
	l := loop{x, at, at.Node().(*ast.RangeStmt), seen, map[*types.Var]bool{}}
	body := at.Child(l.node.Body)
	for s := range body.Preorder((*ast.AssignStmt)(nil), (*ast.IncDecStmt)(nil)) {
		for child := range s.Children() {
			if kind, _ := child.ParentEdge(); kind != edge.AssignStmt_Rhs {
				l.changed[l.outer(child.Node().(ast.Expr))] = true
			}
		}
	}
	why := ""
	body.Inspect(nil, func(s cursor) bool {
		if why == "" {
			why = l.effect(s)
		}
		return why == ""
	})
	return why
}

// outer returns the variable from before the loop that holds a target, or nil.
func (l loop) outer(target ast.Expr) *types.Var {
	for n := range ast.Preorder(target) {
		if name, ok := n.(*ast.Ident); ok {
			if v := l.variable(name); v != nil && v.Name() != "_" && !l.own(v) {
				return v
			}
			break
		}
	}
	return nil
}

func (l loop) own(v *types.Var) bool { return declaredIn(v, l.node) }

func (l loop) effect(s cursor) string {
	switch n := s.Node().(type) {
	case *ast.CallExpr:
		return l.call(n)
	case *ast.AssignStmt:
		for i, target := range n.Lhs {
			if why := l.assignment(s, target, n.Rhs[min(i, len(n.Rhs)-1)]); why != "" {
				return why
			}
		}
	case *ast.ReturnStmt:
		if enclosingFunction(s) == enclosingFunction(l.at) && !l.picksOne(s) && slices.ContainsFunc(n.Results, func(e ast.Expr) bool {
			return typeName(l.info.TypeOf(e)) != "error" && l.mentions(e, l.own)
		}) {
			return "returns the first entry that suits"
		}
	case *ast.BranchStmt:
		for left := range s.Enclosing((*ast.RangeStmt)(nil), (*ast.ForStmt)(nil), (*ast.SwitchStmt)(nil), (*ast.TypeSwitchStmt)(nil), (*ast.SelectStmt)(nil)) {
			if n.Tok == token.BREAK && left == l.at && l.stopsByCount(s) {
				return "stops after some of the entries"
			}
			break
		}
	}
	return ""
}

func (l loop) call(call *ast.CallExpr) string {
	if l.shapesGraph(call) {
		return "makes operators or calls actions in that order"
	}
	if target := l.changedBy(call); target != nil && l.outer(target) != nil && sequences.MatchString(typeName(l.info.TypeOf(target))) {
		return "uses " + l.outer(target).Name() + " in that order"
	}
	return ""
}

func (x *index) shapesGraph(call *ast.CallExpr) bool {
	sig, ok := x.info.TypeOf(call.Fun).Underlying().(*types.Signature)
	switch callee := typeutil.Callee(x.info, call).(type) {
	case *types.Builtin:
		return false
	case *types.Func:
		sig = callee.Signature()
	}
	return ok && !onlyLooks.MatchString(x.callee(call)) &&
		(takes(sig, graphTypes...) || sig.Results().Len() > 0 && slices.Contains(graphTypes, typeName(sig.Results().At(0).Type())))
}

var onlyLooks = oneOf(`rdd\.NewCounter|rdd\.Dataset\.NumPartitions|table\.Table\.Schema|stream\.Batch\.\w+`)

var sequences = oneOf(`strings\.Builder|bytes\.Buffer|math/rand(/v2)?\.Rand|container/list\.List`)

func (l loop) assignment(s cursor, target, value ast.Expr) string {
	v := l.outer(target)
	if v == nil || typeName(l.info.TypeOf(target)) == "error" || l.variableGoesNowhere(v, map[*types.Var]bool{}) {
		return ""
	}
	same := func(e ast.Expr) bool { return types.ExprString(e) == types.ExprString(target) }
	basic, _ := l.info.TypeOf(target).Underlying().(*types.Basic)
	text := basic != nil && basic.Info()&types.IsString != 0
	running := func(e ast.Expr) bool { return l.mentions(e, func(v *types.Var) bool { return l.changed[v] }) }
	element, _ := target.(*ast.IndexExpr)
	// Each turn has an element of its own, if the index is the map's key.
	ownElement := element != nil && l.variable(element.Index) != nil && l.variable(element.Index) == l.variable(l.node.Key)

	commutes := s.Node().(*ast.AssignStmt).Tok != token.ASSIGN && !text
	switch value := ast.Unparen(value).(type) {
	case *ast.BinaryExpr:
		commutes = commutes || !text && (same(value.X) || same(value.Y))
	case *ast.CallExpr:
		if why := l.call(value); why != "" {
			return why
		}
		name := l.callee(value)
		if name == "append" && !ownElement {
			return l.unlessSorted(target, v)
		}
		commutes = commutes || ownElement && name == "append" || extremes.MatchString(name) && slices.ContainsFunc(value.Args, same)
	}
	switch {
	case commutes:
		return ""
	case element != nil && running(element.Index):
		return l.unlessSorted(element.X, v)
	case element != nil && l.mentions(element.Index, l.own):
		if running(value) && !containsExpr(value, same) {
			return "numbers the entries in that order"
		}
		return ""
	case !l.mentions(value, l.own), l.picksOne(s), l.keepsExtreme(s, target, value):
		return ""
	}
	return "leaves in " + v.Name() + " a value that depends on it"
}

var extremes = oneOf(`min|max|math\.(Min|Max)`)

func (l loop) unlessSorted(slice ast.Expr, v *types.Var) string {
	if field := l.variable(slice); field != nil {
		v = field
	}
	if l.sortedAfter(v, l.node.End(), l.seen) {
		return ""
	}
	return "fills " + v.Name() + " in that order"
}

func containsExpr(n ast.Node, condition func(ast.Expr) bool) bool {
	for n := range ast.Preorder(n) {
		if e, ok := n.(ast.Expr); ok && condition(e) {
			return true
		}
	}
	return false
}

// guarded reports whether a part of a condition around a statement, within the loop, meets a test.
func (l loop) guarded(s cursor, test func(ast.Expr) bool) bool {
	for choice := range s.Enclosing((*ast.IfStmt)(nil)) {
		if l.at.Contains(choice) && containsExpr(choice.Node().(*ast.IfStmt).Cond, test) {
			return true
		}
	}
	return false
}

// picksOne reports whether a statement's condition compares the key, which no two entries share.
func (l loop) picksOne(s cursor) bool {
	return l.guarded(s, func(e ast.Expr) bool {
		b, ok := e.(*ast.BinaryExpr)
		key := l.variable(l.node.Key)
		return ok && key != nil && slices.Contains([]token.Token{token.EQL, token.LSS, token.GTR}, b.Op) && (l.variable(b.X) == key || l.variable(b.Y) == key)
	})
}

// keepsExtreme matches `if value > target { target = value }`.
func (l loop) keepsExtreme(s cursor, target, value ast.Expr) bool {
	is := func(want ast.Expr) func(ast.Expr) bool {
		return func(e ast.Expr) bool { return types.ExprString(e) == types.ExprString(want) }
	}
	return l.guarded(s, is(target)) && l.guarded(s, is(value))
}

// stopsByCount reports whether a break depends on how many turns came before.
func (l loop) stopsByCount(s cursor) bool {
	return l.guarded(s, func(e ast.Expr) bool { v := l.variable(e); return v != nil && l.changed[v] })
}
