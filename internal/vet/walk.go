package vet

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/types/typeutil"
)

// frame is a function that is being walked, and how it was reached.
type frame struct {
	fn     cursor
	place  place
	caller *frame // nil for one that the engine calls
	// setsUp is true under sync.Once, where a process prepares its own state.
	setsUp bool

	shared    map[*types.Var]*types.Var // parameters that point into a captured variable
	callbacks map[*types.Var]cursor     // parameters that the caller gave a function
}

// visit is a walk that need not be repeated.
type visit struct {
	at    cursor
	place place
}

func (c *check) walkRoots() {
	for at := range c.root.Preorder() {
		if place, ok := c.handedOver(at); ok {
			for _, fn := range c.functions(at, map[cursor]bool{}) {
				c.enterRoot(fn, place)
			}
		}
		if decl, ok := at.Node().(*ast.FuncDecl); ok && decl.Body != nil {
			if place, ok := placeOfDeclared(c.info.Defs[decl.Name].(*types.Func)); ok {
				c.enterRoot(at, place)
			}
		}
	}
}

// handedOver says where the engine runs an expression, if that is a function
// which is passed to the engine or put in one of its structs.
func (c *check) handedOver(at cursor) (place, bool) {
	switch kind, i := at.ParentEdge(); kind {
	case edge.CallExpr_Args:
		f, ok := typeutil.Callee(c.info, at.Parent().Node().(*ast.CallExpr)).(*types.Func)
		if ok && offered(f.Pkg()) && i < f.Signature().Params().Len() {
			return placeOf(f, f.Origin().Signature().Params().At(i).Type())
		}
	case edge.KeyValueExpr_Value, edge.AssignStmt_Rhs:
		if fields := c.assignedTo(at); len(fields) == 1 && fields[0].IsField() && offered(fields[0].Pkg()) {
			return placeOf(fields[0], fields[0].Type())
		}
	}
	return 0, false
}

func (c *check) enterRoot(fn cursor, place place) {
	f := &frame{fn: fn, place: place}
	if receiver := c.signature(fn).Recv(); receiver != nil {
		f.shared = map[*types.Var]*types.Var{receiver: receiver}
	}
	c.enter(f)
}

// maxWalks bounds how often one function is walked, since the paths to it can
// be exponentially many.
const maxWalks = 200

func (c *check) enter(f *frame) {
	for outer := f.caller; outer != nil; outer = outer.caller {
		if outer.fn == f.fn && outer.place == f.place {
			return
		}
	}
	// A declared function that is lent nothing does the same whoever calls it.
	_, declared := f.fn.Node().(*ast.FuncDecl)
	plain := declared && len(f.shared)+len(f.callbacks) == 0 && !f.setsUp
	if c.walks[f.fn]++; c.walks[f.fn] <= maxWalks && !plain || c.first(f.fn, f.place) {
		c.walkChildren(f.fn, f)
	}
}

func (c *check) first(at cursor, place place) bool {
	seen := c.visited[visit{at, place}]
	c.visited[visit{at, place}] = true
	return !seen
}

func (c *check) walkChildren(at cursor, f *frame) {
	for child := range at.Children() {
		c.walk(child, f)
	}
}

func (c *check) walk(at cursor, f *frame) {
	if _, ok := c.handedOver(at); ok {
		switch at.Node().(type) {
		case *ast.CallExpr: // It makes the function here.
		case *ast.SelectorExpr:
			c.walk(at.ChildAt(edge.SelectorExpr_X, -1), f)
			return
		default:
			return
		}
	}
	switch n := at.Node().(type) {
	case *ast.FuncLit:
		if c.runsWhereItStands(at, f) {
			c.enter(&frame{fn: at, place: f.place, caller: f, setsUp: f.setsUp})
		}
		return
	case *ast.GoStmt:
		f = f.inGoroutine()
	case *ast.CallExpr:
		c.walkCall(at, f)
		return
	case *ast.Ident:
		c.walkName(at, f)
	case *ast.AssignStmt:
		for _, target := range n.Lhs {
			c.checkWrite(target, false, f)
		}
	case *ast.IncDecStmt:
		c.checkWrite(n.X, false, f)
	case *ast.SendStmt:
		c.checkWrite(n.Chan, true, f)
	case *ast.RangeStmt:
		c.checkWrite(n.Key, false, f)
		c.checkWrite(n.Value, false, f)
		c.checkRange(at, f)
	}
	c.walkChildren(at, f)
}

// runsWhereItStands is false of a literal that is put in a variable, since it is
// walked where that is used, and of one that is returned to be handed over.
func (c *check) runsWhereItStands(literal cursor, f *frame) bool {
	if kind, _ := literal.ParentEdge(); kind == edge.ReturnStmt_Results {
		return f.place.isTask()
	}
	vars := c.assignedTo(literal)
	return len(vars) == 0 || vars[0].Pkg() != c.pkg
}

func (f *frame) inGoroutine() *frame {
	if f.place != inJob {
		return f
	}
	return &frame{fn: f.fn, place: inGoroutine, caller: f}
}

func (c *check) walkCall(at cursor, f *frame) {
	call := at.Node().(*ast.CallExpr)
	fun := at.Child(call.Fun)
	c.checkChangingCall(call, f)
	switch c.callee(call) {
	case "sync.Once.Do":
		f = &frame{fn: f.fn, place: f.place, caller: f, setsUp: true}
	case "sync.WaitGroup.Go", "golang.org/x/sync/errgroup.Group.Go":
		f = f.inGoroutine()
	}
	var targets []cursor
	if _, literal := call.Fun.(*ast.FuncLit); literal || c.object(call.Fun) != nil {
		targets = c.targets(fun, f)
	}
	lent := map[cursor]bool{}
	for _, fn := range targets {
		callee := &frame{fn: fn, place: f.place, caller: f, setsUp: f.setsUp, shared: map[*types.Var]*types.Var{}, callbacks: map[*types.Var]cursor{}}
		for param, arg := range c.arguments(at, fn) {
			if _, ok := param.Type().Underlying().(*types.Signature); ok && param.Kind() != types.RecvVar {
				_, made := arg.Node().(*ast.CallExpr)
				callee.callbacks[param], lent[arg] = arg, !made
			} else if v := c.sharedArgument(param, arg.Node().(ast.Expr), f); v != nil {
				callee.shared[param] = v
			}
		}
		c.enter(callee)
	}
	for child := range at.Children() {
		method, isSelector := child.Node().(*ast.SelectorExpr)
		switch {
		case child == fun && len(targets) > 0 && isSelector:
			c.walk(child.Child(method.X), f)
		case child == fun && len(targets) > 0, lent[child]:
		default:
			c.walk(child, f)
		}
	}
}

// targets is as [index.functions], but knows what the calls in hand passed.
func (c *check) targets(at cursor, f *frame) []cursor {
	return c.functions(c.lent(at, f), map[cursor]bool{})
}

// lent returns the argument that a function parameter stands for, or else at itself.
func (c *check) lent(at cursor, f *frame) cursor {
	for ; f != nil; f = f.caller {
		if arg, ok := f.callbacks[c.variable(at.Node())]; ok {
			at = arg
		}
	}
	return at
}

func (c *check) walkName(name cursor, f *frame) {
	if c.info.Uses[name.Node().(*ast.Ident)] == nil {
		return
	}
	object := c.object(name.Node())
	c.checkWorld(name, object, f)
	switch object := object.(type) {
	case *types.Func:
		c.checkAction(name, object, f)
		c.checkMapIterator(name, object, f)
	case *types.Var:
		if kind, _ := name.ParentEdge(); isAssigned(name) || kind == edge.KeyValueExpr_Key && object.IsField() {
			return
		}
		if f.place != inDriver {
			c.replayedReads[object] = true
		}
		if arg := c.lent(name, f); arg != name && c.object(arg.Node()) != nil && c.object(arg.Node()).Pkg() != c.pkg {
			c.walk(arg, f)
		}
		if isGlobal(object) {
			c.walkGlobal(object, f)
		}
	default:
		return
	}
	for _, fn := range c.targets(name, f) {
		c.enter(&frame{fn: fn, place: f.place, caller: f, setsUp: f.setsUp})
	}
}

// walkGlobal walks what gives a package's variable its value before any job runs.
func (c *check) walkGlobal(v *types.Var, f *frame) {
	for _, value := range c.values[v] {
		fn := enclosingFunction(value)
		decl, ok := fn.Node().(*ast.FuncDecl)
		early := fn == value || ok && decl.Recv == nil && slices.Contains([]string{"init", "main"}, decl.Name.Name)
		if early && c.first(value, f.place) {
			c.walk(value, &frame{fn: fn, place: f.place, caller: f, setsUp: true})
		}
	}
}

func (c *check) checkAction(name cursor, action *types.Func, f *frame) {
	if !isAction(action) {
		return
	}
	switch pos, what := name.Node().Pos(), shortName(action); {
	case f.place.isTask():
		c.report(pos, "the action %s is called inside a closure that tasks run; call it first, and let the closure capture its result, or use a join", what)
	case f.place == inDriver:
		c.report(pos, "the action %s is called inside a function that only the driver runs, such as that of rdd.Once; call it first, and capture its result", what)
	case f.place == inGoroutine:
		c.report(pos, "the action %s is called from a second goroutine; call actions in turn from the job function, or do several writes with rdd.WriteAll", what)
	}
}
