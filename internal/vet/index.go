package vet

import (
	"go/ast"
	"go/types"
	"iter"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

type cursor = inspector.Cursor

// index says where a package's functions are declared, and where its variables
// are assigned and used.
type index struct {
	pkg  *types.Package
	info *types.Info
	root cursor

	declared map[*types.Func]cursor
	uses     map[types.Object][]cursor // in the order of the source
	values   map[*types.Var][]cursor   // what a variable or field is assigned, or ranges over
	passed   map[*types.Var][]cursor   // what a parameter is given, by any call
}

func newIndex(files []*ast.File, pkg *types.Package, info *types.Info) *index {
	x := &index{
		pkg: pkg, info: info, root: inspector.New(files).Root(), declared: map[*types.Func]cursor{},
		uses: map[types.Object][]cursor{}, values: map[*types.Var][]cursor{}, passed: map[*types.Var][]cursor{},
	}
	for at := range x.root.Preorder() {
		switch n := at.Node().(type) {
		case *ast.FuncDecl:
			if f, ok := info.Defs[n.Name].(*types.Func); ok && n.Body != nil {
				x.declared[f] = at
			}
		case *ast.Ident:
			if info.Uses[n] != nil {
				x.uses[x.object(n)] = append(x.uses[x.object(n)], at)
			}
		}
		for _, v := range x.assignedTo(at) {
			x.values[v] = append(x.values[v], at)
		}
	}
	for call := range x.root.Preorder((*ast.CallExpr)(nil)) {
		for _, fn := range x.functions(call.ChildAt(edge.CallExpr_Fun, -1), map[cursor]bool{}) {
			for param, arg := range x.arguments(call, fn) {
				x.passed[param] = append(x.passed[param], arg)
			}
		}
	}
	return x
}

// object returns what a name, qualified or instantiated or not, refers to.
func (x *index) object(n ast.Node) types.Object {
	switch n := n.(type) {
	case *ast.ParenExpr:
		return x.object(n.X)
	case *ast.SelectorExpr:
		return x.object(n.Sel)
	case *ast.IndexListExpr:
		return x.object(n.X)
	case *ast.IndexExpr:
		if f, ok := x.object(n.X).(*types.Func); ok {
			return f
		}
	case *ast.Ident:
		switch object := x.info.ObjectOf(n).(type) {
		case *types.Func:
			return object.Origin()
		case *types.Var:
			return object.Origin()
		default:
			return object
		}
	}
	return nil
}

func (x *index) variable(n ast.Node) *types.Var {
	v, _ := x.object(n).(*types.Var)
	return v
}

func (x *index) callee(call *ast.CallExpr) string { return funcName(typeutil.Callee(x.info, call)) }

// assignedTo returns the variables and fields that an expression gives a value.
func (x *index) assignedTo(at cursor) (vars []*types.Var) {
	var targets []ast.Expr
	switch kind, i := at.ParentEdge(); kind {
	case edge.AssignStmt_Rhs:
		n := at.Parent().Node().(*ast.AssignStmt)
		if targets = n.Lhs; len(n.Rhs) > 1 {
			targets = n.Lhs[i : i+1]
		}
	case edge.ValueSpec_Values:
		n := at.Parent().Node().(*ast.ValueSpec)
		for j, name := range n.Names {
			if len(n.Values) == 1 || j == i {
				targets = append(targets, name)
			}
		}
	case edge.KeyValueExpr_Value:
		if field := x.variable(at.Parent().Node().(*ast.KeyValueExpr).Key); field != nil && field.IsField() {
			return []*types.Var{field}
		}
	case edge.RangeStmt_X:
		targets = []ast.Expr{at.Parent().Node().(*ast.RangeStmt).Value}
	}
	for _, target := range targets {
		if v := x.variable(target); v != nil && v.Name() != "_" {
			vars = append(vars, v)
		}
	}
	return vars
}

func (x *index) signature(fn cursor) *types.Signature {
	if decl, ok := fn.Node().(*ast.FuncDecl); ok {
		return x.info.Defs[decl.Name].(*types.Func).Signature()
	}
	return x.info.TypeOf(fn.Node().(ast.Expr)).Underlying().(*types.Signature)
}

// arguments pairs a function's receiver and parameters with what a call gives them.
func (x *index) arguments(call, fn cursor) iter.Seq2[*types.Var, cursor] {
	return func(yield func(*types.Var, cursor) bool) {
		n, sig := call.Node().(*ast.CallExpr), x.signature(fn)
		if sig.Recv() != nil {
			method, ok := n.Fun.(*ast.SelectorExpr)
			if !ok || x.info.Selections[method] == nil || x.info.Selections[method].Kind() != types.MethodVal ||
				!yield(sig.Recv(), call.Child(method).Child(method.X)) {
				return
			}
		}
		for i := range min(len(n.Args), sig.Params().Len()) {
			if sig.Variadic() && i == sig.Params().Len()-1 || !yield(sig.Params().At(i), call.ChildAt(edge.CallExpr_Args, i)) {
				return
			}
		}
	}
}

// parameterOf returns the parameter that a call's argument becomes, if the callee is the package's.
func (x *index) parameterOf(arg cursor) *types.Var {
	call := arg.Parent()
	for _, fn := range x.functions(call.ChildAt(edge.CallExpr_Fun, -1), map[cursor]bool{}) {
		for param, given := range x.arguments(call, fn) {
			if given == arg {
				return param
			}
		}
	}
	return nil
}

// functions returns the package's declarations and literals that an expression may stand for.
func (x *index) functions(at cursor, seen map[cursor]bool) (found []cursor) {
	if seen[at] {
		return nil
	}
	seen[at] = true
	var sources []cursor
	switch n := at.Node().(type) {
	case *ast.FuncLit:
		return []cursor{at}
	case *ast.ParenExpr:
		sources = []cursor{at.Child(n.X)}
	case *ast.CompositeLit:
		sources = slices.Collect(at.Children())
	case *ast.KeyValueExpr:
		sources = []cursor{at.Child(n.Value)}
	case *ast.CallExpr:
		if x.info.Types[n.Fun].IsType() {
			sources = []cursor{at.Child(n.Args[0])}
		}
		for _, maker := range x.functions(at.Child(n.Fun), seen) {
			sources = append(sources, returned(maker)...)
		}
	case *ast.IndexExpr:
		sources = []cursor{at.Child(n.X)}
	default:
		switch object := x.object(n).(type) {
		case *types.Func:
			return x.bodies(object)
		case *types.Var:
			if holdsFunctions(object.Type()) {
				sources = slices.Concat(x.values[object], x.passed[object])
			}
		}
	}
	for _, source := range sources {
		found = append(found, x.functions(source, seen)...)
	}
	return found
}

func holdsFunctions(t types.Type) bool {
	if container, ok := t.Underlying().(interface{ Elem() types.Type }); ok {
		t = container.Elem()
	}
	_, ok := t.Underlying().(*types.Signature)
	return ok
}

// bodies returns a function's declaration or, for a method of one of the
// package's interfaces, those of its implementations.
func (x *index) bodies(f *types.Func) (found []cursor) {
	if decl, ok := x.declared[f]; ok {
		return []cursor{decl}
	}
	if f.Pkg() != x.pkg || f.Signature().Recv() == nil {
		return nil
	}
	if abstract, ok := f.Signature().Recv().Type().Underlying().(*types.Interface); ok {
		for method, decl := range x.declared {
			if recv := method.Signature().Recv(); recv != nil && method.Name() == f.Name() && types.Implements(recv.Type(), abstract) {
				found = append(found, decl)
			}
		}
	}
	return found
}

// returned lists the expressions in a function's own return statements.
func returned(fn cursor) (results []cursor) {
	for statement := range fn.Preorder((*ast.ReturnStmt)(nil)) {
		if enclosingFunction(statement) == fn {
			results = slices.AppendSeq(results, statement.Children())
		}
	}
	return results
}

// enclosingFunction returns at itself if it is in no function.
func enclosingFunction(at cursor) cursor {
	for fn := range at.Enclosing((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)) {
		return fn
	}
	return at
}

func declaredIn(v *types.Var, n ast.Node) bool { return n.Pos() <= v.Pos() && v.Pos() < n.End() }

func isGlobal(v *types.Var) bool { return v.Kind() == types.PackageVar }

// mentions reports whether a piece of code names a variable that meets a condition.
func (x *index) mentions(n ast.Node, condition func(*types.Var) bool) bool {
	for n := range ast.Preorder(n) {
		if name, ok := n.(*ast.Ident); ok {
			if v := x.variable(name); v != nil && !v.IsField() && condition(v) {
				return true
			}
		}
	}
	return false
}

// whole climbs from a name to the expression that it ends: from Now to time.Now.
func whole(name cursor) cursor {
	if kind, _ := name.ParentEdge(); kind == edge.SelectorExpr_Sel {
		return name.Parent()
	}
	return name
}

// callOf returns the call of a function's name, or the name if it is not called.
func callOf(name cursor) cursor {
	at := whole(name)
	if kind, _ := at.ParentEdge(); kind == edge.CallExpr_Fun {
		return at.Parent()
	}
	return at
}

func isAssigned(name cursor) bool {
	kind, _ := whole(name).ParentEdge()
	return kind == edge.AssignStmt_Lhs
}
