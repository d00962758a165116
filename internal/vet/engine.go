package vet

import (
	"go/types"
	"slices"
	"strings"
)

// The engine's functions are told apart by their signatures, so that a new
// operator needs no entry here.

const module = "github.com/gamelan-dataflow/gamelan/"

// place is where a function runs.
type place uint8

const (
	inJob       place = iota // in the driver, and again in each executor
	inGoroutine              // the same, but started by the job function
	inRow                    // in a task, for each row or group
	inPartition              // in a task, which may open files and read secrets
	inEffect                 // in a task that is run for its effects
	inDriver                 // in the driver alone, as under Once
)

func (p place) isTask() bool { return p == inRow || p == inPartition || p == inEffect }

func offered(p *types.Package) bool {
	if p == nil {
		return false
	}
	rest, ok := strings.CutPrefix(p.Path(), module)
	first, _, _ := strings.Cut(rest, "/")
	return ok && (first == "rdd" || first == "table" || first == "stream") && !strings.HasSuffix(rest, "_test")
}

// typeName gives "rdd.Dataset" for that type, its pointers and its slices, and
// "math/rand.Rand" for a type outside the engine.
func typeName(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Pointer:
		return typeName(t.Elem())
	case *types.Slice:
		return typeName(t.Elem())
	case *types.Named:
		if t.Obj().Pkg() == nil {
			return t.Obj().Name()
		}
		return strings.TrimPrefix(t.Obj().Pkg().Path(), module) + "." + t.Obj().Name()
	}
	return ""
}

// funcName gives "time.Now" for a function and "sync.Once.Do" for a method.
func funcName(object types.Object) string {
	if f, ok := object.(*types.Func); ok && f.Signature().Recv() != nil {
		return typeName(f.Signature().Recv().Type()) + "." + f.Name()
	}
	switch {
	case object == nil:
		return ""
	case object.Pkg() == nil:
		return object.Name()
	case object.Parent() != object.Pkg().Scope():
		return ""
	}
	return strings.TrimPrefix(object.Pkg().Path(), module) + "." + object.Name()
}

// shortName is how users write a function.
func shortName(object types.Object) string {
	name := strings.Replace(funcName(object), "/v2.", ".", 1)
	return name[strings.LastIndex(name, "/")+1:]
}

// graphTypes exist only inside a job function.
var graphTypes = []string{"rdd.Context", "rdd.Dataset", "rdd.Output", "table.Table", "table.Database", "stream.Batch"}

// takes reports whether a function's receiver or a parameter has one of the types.
func takes(sig *types.Signature, names ...string) bool {
	for v := range sig.Params().Variables() {
		if slices.Contains(names, typeName(v.Type())) {
			return true
		}
	}
	return sig.Recv() != nil && slices.Contains(names, typeName(sig.Recv().Type()))
}

func isAction(f *types.Func) bool {
	results := f.Signature().Results()
	return offered(f.Pkg()) && takes(f.Signature(), graphTypes...) && funcName(f) != "table.Table.Schema" &&
		results.Len() > 0 && typeName(results.At(results.Len()-1).Type()) == "error"
}

// placeOf says where the engine runs a function that it is given as a
// parameter or a field of type t, if that is a function at all.
func placeOf(taker types.Object, t types.Type) (place, bool) {
	sig, ok := t.Underlying().(*types.Signature)
	switch {
	case !ok:
		return 0, false
	case takes(sig, graphTypes...):
		return inJob, true
	case strings.HasPrefix(taker.Name(), "ForEach") && takes(sig, "rdd.Task"):
		return inEffect, true
	case takes(sig, "rdd.Task"):
		return inPartition, true
	case takes(sig, "context.Context"), taker.Name() == "KeepFolders":
		return inDriver, true
	}
	// What takes rows is generic, or has a dataset or a table in hand. The rest are callbacks.
	if f, ok := taker.(*types.Func); ok {
		if sig := f.Signature(); sig.TypeParams().Len()+sig.RecvTypeParams().Len() > 0 || takes(sig, graphTypes...) {
			return inRow, true
		}
	}
	return inDriver, true
}

// placeOfDeclared says where a function must run, by what it takes. That covers
// libraries of helpers, and the methods of sources, decoders and sinks.
func placeOfDeclared(f *types.Func) (place, bool) {
	sig := f.Signature()
	switch {
	case takes(sig, graphTypes...):
		return inJob, true
	case sig.Recv() == nil || !takes(sig, "rdd.Task", "rdd.Piece"):
		return 0, false
	case f.Name() == "Write":
		return inEffect, true
	}
	return inPartition, f.Name() == "Read" || f.Name() == "Decode"
}
