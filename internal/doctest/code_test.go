package doctest_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

const module = "github.com/gamelan-dataflow/gamelan/"

// supplied are the packages that a fragment may use without importing them.
var supplied = []string{
	"bufio", "bytes", "cmp", "context", "encoding/json", "errors", "fmt", "io", "io/fs", "iter", "log", "log/slog", "maps", "math", "math/rand/v2",
	"net/http", "os", "os/signal", "path/filepath", "regexp", "slices", "strconv", "strings", "sync", "testing", "time",
	module + "rdd/...", module + "table/...", module + "stream/...",
}

var (
	quotedImport = regexp.MustCompile(`(?m)^(?:import |\t)(?:\w+ )?"([\w./-]+)"(?: *//.*)?$`)
	// excused are the complaints that a fragment earns by being one.
	excused = regexp.MustCompile(`not used|missing return|(not enough|too many) return values`)
)

// library is the packages that blocks can import, by path.
type library map[string]*types.Package

func (l library) Import(path string) (*types.Package, error) {
	if l[path] == nil {
		return nil, fmt.Errorf("there is no package %s", path)
	}
	return l[path], nil
}

func loadLibrary(t *testing.T, pages []page) library {
	patterns := slices.Clone(supplied)
	for _, p := range pages {
		for _, b := range p.blocks {
			for _, match := range quotedImport.FindAllStringSubmatch(b.text, -1) {
				if b.language == "go" {
					patterns = append(patterns, match[1])
				}
			}
		}
	}
	loaded, err := packages.Load(&packages.Config{Context: t.Context(), Mode: packages.NeedName | packages.NeedTypes}, patterns...)
	if err != nil {
		t.Fatal(err)
	}
	l := library{}
	for _, p := range loaded {
		if len(p.Errors) > 0 {
			t.Fatal(p.Errors[0])
		}
		l[p.PkgPath] = p.Types
	}
	return l
}

func TestCodeCompiles(t *testing.T) {
	pages := readPages(t)
	l := loadLibrary(t, pages)
	for _, p := range pages {
		for _, err := range l.check(p) {
			t.Error(err)
		}
	}

	wrong := page{name: "wrong.md", blocks: []block{
		{language: "go", line: 1, text: "lines := rdd.ReadText(c, \"in\")\n"},
		{language: "go", line: 7, text: "// Count takes nothing.\nlines.Count(1)\n"},
	}}
	if errs := l.check(wrong); len(errs) != 1 || !strings.HasPrefix(errs[0].Error(), "wrong.md:8") {
		t.Errorf("a page with one mistake gave %v", errs)
	}
}

// check type-checks each block as a package that also has the names of the blocks before it.
func (l library) check(p page) (errs []error) {
	known := map[string]types.Object{}
	given := block{language: "go", line: 1, text: "var c *rdd.Context\nvar ctx context.Context\nvar t *testing.T\n"}
	for _, b := range slices.Insert(slices.Clone(p.blocks), 0, given) {
		if b.language != "go" {
			continue
		}
		fset, whole := token.NewFileSet(), regexp.MustCompile(`(?m)^package \w+$`).MatchString(b.text)
		source := fmt.Sprintf("//line %s:%d\n%s", p.name, b.line, b.text)
		if !whole {
			source = l.complete(p.name, b, known)
		}
		file, err := parser.ParseFile(fset, "", source, 0)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		pkg, info := types.NewPackage("page", file.Name.Name), &types.Info{Scopes: map[ast.Node]*types.Scope{}}
		for name, object := range known {
			if !whole && file.Scope.Lookup(name) == nil { // only the names at the top are needed, before types are.
				pkg.Scope().Insert(object)
			}
		}
		config := &types.Config{Importer: l, Error: func(err error) {
			if whole || !excused.MatchString(err.Error()) {
				errs = append(errs, err)
			}
		}}
		_ = types.NewChecker(config, fset, pkg, info).Files([]*ast.File{file}) // Error has had it.
		scopes := []*types.Scope{pkg.Scope()}
		if !whole {
			scopes = append(scopes, info.Scopes[file.Decls[len(file.Decls)-1].(*ast.FuncDecl).Type])
		}
		for _, scope := range scopes {
			for _, name := range scope.Names() {
				known[name] = scope.Lookup(name)
			}
		}
	}
	return errs
}

var (
	declaration = regexp.MustCompile(`^(import|type|const|func) `)
	hasFunction = regexp.MustCompile(`(?m)^func `)
)

// complete makes a file of a fragment: its imports, its declarations, and its statements in a function.
func (l library) complete(name string, b block, known map[string]types.Object) string {
	var imports, declarations, statements strings.Builder
	for _, importPath := range slices.Sorted(maps.Keys(l)) {
		short := l[importPath].Name()
		offered := slices.ContainsFunc(supplied, func(s string) bool { return strings.HasPrefix(importPath+"/", strings.TrimSuffix(s, "/...")+"/") })
		own := regexp.MustCompile(`(?m)^(import |\t)"([^"]*/)?` + path.Base(importPath) + `"`).MatchString(b.text)
		if offered && !own && known[short] == nil && strings.Contains(b.text, short+".") {
			fmt.Fprintf(&imports, "import %q\n", importPath)
		}
	}
	to := &statements
	for i, line := range strings.Split(b.text, "\n") {
		// A line that is indented, blank, a comment or a closing bracket goes with the one before.
		if line != "" && !strings.ContainsAny(line[:1], " \t/)}") && !strings.HasPrefix(line, "`") && !inRawString(to.String()) {
			if to = &statements; declaration.MatchString(line) || strings.HasPrefix(line, "var ") && hasFunction.MatchString(b.text) {
				to = &declarations
			}
			fmt.Fprintf(to, "//line %s:%d\n", name, b.line+i)
		}
		to.WriteString(line + "\n")
	}
	return "package main\n" + imports.String() + declarations.String() + "func _() (any, error) {\n" + statements.String() + "}\n"
}

// inRawString reports whether code ends inside a raw string.
func inRawString(code string) bool { return strings.Count(code, "`")%2 == 1 }
