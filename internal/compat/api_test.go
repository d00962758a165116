package compat_test

import (
	"cmp"
	"fmt"
	"go/types"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/tools/go/packages"
)

const module = "github.com/gamelan-dataflow/gamelan/"

// offeredRoots are offered with all the packages below them.
var offeredRoots = []string{"rdd", "table", "stream"}

// documents names the types of the JSON that users read.
var documents = map[string]string{
	"history[]":    "internal/history.Page",
	"--report":     "internal/report.Report",
	"status":       "internal/remote.Status",
	"jobs[]":       "internal/remote.JobStatus",
	"_SUCCESS":     "internal/storage.Manifest",
	"bad-row":      "rdd.BadRow",
	"api/about":    "internal/ui.About",
	"api/refusal":  "internal/ui.Refusal",
	"api/cluster":  "internal/view.Cluster",
	"api/jobs[]":   "internal/view.Job",
	"api/job":      "internal/view.Detail",
	"api/attempts": "internal/view.Attempts",
	"api/log":      "internal/view.Log",
}

var loadTypes = sync.OnceValues(func() (map[string]*types.Package, error) {
	var patterns []string
	for _, root := range offeredRoots {
		patterns = append(patterns, module+root+"/...")
	}
	for _, name := range documents {
		path, _, _ := strings.Cut(name, ".")
		patterns = append(patterns, module+path)
	}
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedFiles | packages.NeedTypes}, patterns...)
	byPath := map[string]*types.Package{}
	for _, p := range loaded {
		if len(p.Errors) > 0 {
			return nil, p.Errors[0]
		}
		// Go does not reuse a test's result once a folder that it read has changed.
		if _, err := os.ReadDir(p.Dir); err != nil {
			return nil, err
		}
		byPath[strings.TrimPrefix(p.PkgPath, module)] = p.Types
	}
	return byPath, err
})

func isOffered(path string) bool {
	parts := strings.Split(strings.TrimPrefix(path, module), "/")
	return slices.Contains(offeredRoots, parts[0]) && !slices.Contains(parts, "internal")
}

func TestOfferedAPI(t *testing.T) {
	loaded, err := loadTypes()
	if err != nil {
		t.Fatal(err)
	}
	var entries []string
	for path, p := range loaded {
		if !isOffered(path) || p.Name() == "main" {
			continue
		}
		entries = append(entries, path)
		for _, name := range p.Scope().Names() {
			if object := p.Scope().Lookup(name); object.Exported() {
				for _, entry := range describe(object) {
					entries = append(entries, path+"."+name+entry)
				}
			}
		}
	}
	checkRecord(t, "api", entries)
}

// describe returns each thing about a declaration that a program may rely on.
func describe(object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		return []string{" const " + spell(object.Type()) + " = " + object.Val().ExactString()}
	case *types.TypeName:
		return describeType(object)
	case *types.Var:
		return []string{" var " + spell(object.Type())}
	}
	return []string{" " + spell(object.Type())}
}

func describeType(name *types.TypeName) (entries []string) {
	t, kind := types.Unalias(name.Type()), spell(name.Type().Underlying())
	methods := types.NewMethodSet(types.NewPointer(t))
	switch under := t.Underlying().(type) {
	case *types.Struct:
		kind = "struct"
		for field := range under.Fields() {
			if field.Exported() {
				entries = append(entries, "."+field.Name()+" field "+spell(field.Type()))
			}
		}
	case *types.Interface:
		if !under.IsMethodSet() {
			break
		}
		kind, methods = "interface", types.NewMethodSet(t)
		// A new method breaks users' implementations, if they can have any.
		if !isSealed(under) {
			for method := range under.Methods() {
				kind += " " + method.Name()
			}
		}
	}
	if generic, ok := name.Type().(interface{ TypeParams() *types.TypeParamList }); ok {
		kind = strings.TrimSpace(spellTypeParams(generic.TypeParams()) + " " + kind)
	}
	for method := range methods.Methods() {
		if f := method.Obj(); f.Exported() {
			on := " method "
			if types.NewMethodSet(t).Lookup(f.Pkg(), f.Name()) == nil {
				on = " pointer method "
			}
			entries = append(entries, "."+f.Name()+on+spell(f.Type()))
		}
	}
	for _, other := range name.Pkg().Scope().Names() {
		object := name.Pkg().Scope().Lookup(other)
		if option, ok := object.Type().Underlying().(*types.Interface); ok && object.Exported() && object != name && isSealed(option) && types.Implements(t, option) {
			entries = append(entries, " is a "+other)
		}
	}
	return append(entries, " type "+kind)
}

func isSealed(t *types.Interface) bool {
	return slices.ContainsFunc(slices.Collect(t.Methods()), func(f *types.Func) bool { return !f.Exported() })
}

// spell writes a type without the names of parameters, which callers do not rely on.
func spell(t types.Type) string {
	sig, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, (*types.Package).Name)
	}
	list := func(tuple *types.Tuple, variadic bool) string {
		var parts []string
		for v := range tuple.Variables() {
			parts = append(parts, spell(v.Type()))
		}
		if last := len(parts) - 1; variadic {
			parts[last] = "..." + strings.TrimPrefix(parts[last], "[]")
		}
		return "(" + strings.Join(parts, ", ") + ")"
	}
	return strings.TrimSuffix("func"+spellTypeParams(sig.TypeParams())+list(sig.Params(), sig.Variadic())+" "+list(sig.Results(), false), " ()")
}

func spellTypeParams(params *types.TypeParamList) string {
	if params.Len() == 0 {
		return ""
	}
	var parts []string
	for p := range params.TypeParams() {
		parts = append(parts, spell(p)+" "+spell(p.Constraint()))
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func TestOfferedJSON(t *testing.T) {
	loaded, err := loadTypes()
	if err != nil {
		t.Fatal(err)
	}
	var entries []string
	for document, name := range documents {
		path, name, _ := strings.Cut(name, ".")
		object := loaded[path].Scope().Lookup(name)
		if object == nil {
			t.Fatalf("%s has no type %s", path, name)
		}
		entries = append(entries, members(document+" ", object.Type(), nil)...)
	}
	checkRecord(t, "json", entries)
}

// members lists the paths within a type's JSON, each with its kind of value.
func members(path string, t types.Type, outer []types.Type) (entries []string) {
	if methods := types.NewMethodSet(types.NewPointer(t)); methods.Lookup(nil, "MarshalText") != nil {
		return []string{path + " string"}
	} else if methods.Lookup(nil, "MarshalJSON") != nil || slices.Contains(outer, t) {
		return []string{path + " " + spell(t)}
	}
	switch under := t.Underlying().(type) {
	case *types.Pointer:
		return members(path, under.Elem(), outer)
	case *types.Map:
		return members(path+".*", under.Elem(), outer)
	case interface{ Elem() types.Type }:
		return members(path+"[]", under.Elem(), outer)
	case *types.Struct:
		for i := range under.NumFields() {
			field := under.Field(i)
			name, options, _ := strings.Cut(reflect.StructTag(under.Tag(i)).Get("json"), ",")
			if field.Embedded() && name == "" {
				entries = append(entries, members(path, field.Type(), append(outer, t))...)
			} else if member := path + "." + cmp.Or(name, field.Name()); field.Exported() && name != "-" {
				entries = append(entries, members(member, field.Type(), append(outer, t))...)
				if !strings.Contains(options, "omit") {
					entries = append(entries, member+" is always there")
				}
			}
		}
		return entries
	case *types.Basic:
		if under.Info()&types.IsInteger != 0 {
			return []string{path + " integer"}
		}
	}
	return []string{fmt.Sprint(path, " ", t.Underlying())}
}
