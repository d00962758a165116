package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
)

// owns reports whether a variable belongs to one call by the engine.
func (f *frame) owns(v *types.Var) bool {
	for ; f != nil; f = f.caller {
		if declaredIn(v, f.fn.Node()) {
			return true
		}
	}
	return false
}

// checkWrite looks at an assignment to target or, if through is set, to what it points to.
func (c *check) checkWrite(target ast.Expr, through bool, f *frame) {
	if target == nil || f.setsUp || !f.place.isTask() && f.place != inDriver {
		return
	}
	switch v := c.captured(target, through, f, map[*types.Var]bool{}); {
	case v == nil:
	case f.place == inDriver:
		c.driverWrites[target.Pos()] = v
	case isGlobal(v):
		c.report(target.Pos(), "a closure that tasks run assigns to the package's variable %s, of which each process has its own copy; %s", v.Name(), mendWrite)
	default:
		c.report(target.Pos(), "a closure that tasks run assigns to the captured variable %s, of which each process has its own copy; %s", v.Name(), mendWrite)
	}
}

const mendWrite = "count with an rdd.Counter, gather with an action such as rdd.Aggregate, or declare the variable inside the closure"

// captured returns the variable from outside the frames that holds e or, if
// through is set, that e points into.
func (c *check) captured(e ast.Expr, through bool, f *frame, seen map[*types.Var]bool) *types.Var {
	switch e := ast.Unparen(e).(type) {
	case *ast.StarExpr:
		return c.captured(e.X, true, f, seen)
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return c.captured(e.X, false, f, seen)
		}
	case *ast.IndexExpr:
		return c.captured(e.X, through || isReference(c.info.TypeOf(e.X)), f, seen)
	case *ast.SliceExpr:
		return c.captured(e.X, isReference(c.info.TypeOf(e.X)), f, seen)
	case *ast.SelectorExpr:
		if selection := c.info.Selections[e]; selection != nil {
			return c.captured(e.X, through || selection.Indirect(), f, seen)
		}
		return c.variable(e)
	case *ast.Ident:
		switch v := c.variable(e); {
		case v == nil || v.Name() == "_" || seen[v]:
		case !f.owns(v):
			return v
		case through:
			seen[v] = true
			return c.pointsInto(v, f, seen)
		}
	}
	return nil
}

// pointsInto returns the captured variable that one of the frames' own is surely an alias of.
func (c *check) pointsInto(own *types.Var, f *frame, seen map[*types.Var]bool) (v *types.Var) {
	for ; f != nil; f = f.caller {
		if v := f.shared[own]; v != nil && len(c.values[own]) == 0 {
			return v
		}
		if declaredIn(own, f.fn.Node()) {
			break
		}
	}
	if own.Kind() != types.LocalVar || !isReference(own.Type()) {
		return nil
	}
	for _, value := range c.values[own] {
		if v = c.captured(value.Node().(ast.Expr), true, f, seen); v == nil {
			return nil
		}
	}
	return v
}

func isReference(t types.Type) bool {
	switch t.Underlying().(type) {
	case *types.Pointer, *types.Map, *types.Slice, *types.Chan:
		return true
	}
	return false
}

// sharedArgument returns the captured variable that a callee can change through a parameter.
func (c *check) sharedArgument(param *types.Var, arg ast.Expr, f *frame) *types.Var {
	if !f.place.isTask() && f.place != inDriver || !isReference(param.Type()) {
		return nil
	}
	// A method's receiver may have its address taken without a sign.
	return c.captured(arg, isReference(c.info.TypeOf(arg)), f, map[*types.Var]bool{})
}

// These are the standard library's ways to change a receiver or an argument.
var (
	changesReceiver = regexp.MustCompile(`^(sync/atomic\.\w+\.(Add|And|Or|Store|Swap|CompareAndSwap)|` +
		`sync\.Map\.(Store|Swap|Delete|Clear|LoadOr\w+|LoadAnd\w+|CompareAnd\w+)|` +
		`(strings\.Builder|bytes\.Buffer)\.(Write\w*|Reset|Truncate)|math/rand(/v2)?\.Rand\.\w+|container/list\.List\.(Push\w+|Remove))$`)
	changesFirst = regexp.MustCompile(`^(delete|clear|copy|sync/atomic\.(Add|And|Or|Store|Swap|CompareAndSwap)\w+|maps\.(Copy|Insert|DeleteFunc)|` +
		`slices\.(Sort|SortFunc|SortStableFunc|Reverse)|sort\.(Slice|SliceStable|Strings|Ints|Float64s)|container/heap\.(Push|Pop))$`)
)

func (c *check) checkChangingCall(call *ast.CallExpr, f *frame) {
	if target := c.changedBy(call); target != nil {
		c.checkWrite(target, isReference(c.info.TypeOf(target)), f)
	}
}

// changedBy returns what a call into the standard library changes, or nil.
func (x *index) changedBy(call *ast.CallExpr) ast.Expr {
	method, isSelector := call.Fun.(*ast.SelectorExpr)
	switch name := x.callee(call); {
	case isSelector && changesReceiver.MatchString(name):
		return method.X
	case changesFirst.MatchString(name):
		return call.Args[0]
	case name == "encoding/json.Unmarshal":
		return call.Args[len(call.Args)-1]
	case name == "fmt.Fprint" || name == "fmt.Fprintf" || name == "fmt.Fprintln":
		if to := typeName(x.info.TypeOf(call.Args[0])); to == "strings.Builder" || to == "bytes.Buffer" {
			return call.Args[0]
		}
	}
	return nil
}
