package gamelan_test

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/gamelan-dataflow/gamelan/"

// layers lists packages from the top down. None may depend on a higher layer.
var layers = [][]string{
	{"stream"},
	{"table"},
	{"internal/relops", "internal/tablefile"},
	{"rdd"},
	{"internal/driver"},
	{"internal/executor"},
	{"internal/graph"},
	{"crossplan", "scheduler", "shuffle"},
	{"lineage", "internal/codec"},
}

// bans says what packages may not link, directly or not.
var bans = []struct {
	packages, banned []string
	because          string
}{
	{
		[]string{"internal/master", "internal/worker"},
		[]string{"rdd", "table", "stream", "internal/driver", "internal/executor", "internal/graph"},
		"masters and workers know only plans and bytes",
	},
	{
		[]string{"rdd"},
		[]string{
			"github.com/hashicorp", "go.etcd.io/bbolt", "github.com/pgplex/pgparser",
			"modernc.org/sqlite", "github.com/jackc/pgx", "github.com/go-sql-driver/mysql", "github.com/apache/arrow-go",
		},
		"a job links no Raft, gossip, SQL parser, database driver or Arrow",
	},
	{
		[]string{"rdd", "rdd/rddtest", "table", "stream"},
		[]string{"github.com/prometheus", "golang.org/x/tools", "github.com/chromedp"},
		"a job and its test link no metrics, analyzer or browser",
	},
	{
		[]string{"table", "table/dialect", "internal/pushdown", "internal/database"},
		[]string{
			"github.com/hashicorp", "go.etcd.io/bbolt", "modernc.org/sqlite", "github.com/jackc/pgx", "github.com/go-sql-driver/mysql",
			"table/spark", "internal/sparkconnect",
		},
		"a job links only the databases that it imports",
	},
	{
		[]string{"cmd/master", "cmd/worker"},
		[]string{"rdd", "table", "github.com/pgplex/pgparser", "github.com/apache/arrow-go"},
		"the daemons link no query engine",
	},
	{
		[]string{"internal/rel", "internal/resolve", "internal/rewrite", "internal/sqltext", "internal/scalar", "internal/batch", "internal/eval"},
		[]string{"rdd", "internal/graph", "internal/storage"},
		"plans and values know nothing of runs or files",
	},
}

// pure packages compute and nothing else, so they import only pureImports.
var (
	pure        = []string{"crossplan", "lineage", "scheduler"}
	pureImports = []string{
		"bytes", "cmp", "container", "errors", "fmt", "iter", "maps", "math", "math/bits", "slices", "sort", "strconv", "strings", "time",
		"github.com/dustin/go-humanize", "lineage",
	}
	// impureCalls are the ways in which those imports reach a clock or a terminal.
	impureCalls = []string{
		"time.Now", "time.Since", "time.Until", "time.Sleep", "time.After", "time.AfterFunc", "time.Tick", "time.NewTimer", "time.NewTicker",
		"humanize.Time", "fmt.Print", "fmt.Printf", "fmt.Println",
	}
)

func TestImportRules(t *testing.T) {
	packages := listPackages(t)
	forbid := func(from, banned []string, because string) {
		for _, p := range packages {
			if !slices.Contains(from, p.ImportPath) {
				continue
			}
			for _, dep := range p.Deps {
				if within(dep, banned) {
					t.Errorf("%s depends on %s, but %s", p.ImportPath, dep, because)
				}
			}
		}
	}
	for i, layer := range layers {
		forbid(layer, slices.Concat(layers[:i]...), "imports point one way")
	}
	for _, ban := range bans {
		forbid(ban.packages, ban.banned, ban.because)
	}
	for _, name := range pure {
		i := slices.IndexFunc(packages, func(p goPackage) bool { return p.ImportPath == name })
		if i < 0 {
			t.Fatalf("there is no package %s", name)
		}
		checkPure(t, packages[i])
	}
}

func checkPure(t *testing.T, p goPackage) {
	const because = "has no I/O, clock or goroutine"
	for _, imported := range p.Imports {
		if !within(imported, pureImports) || within(imported, []string{"math/rand"}) {
			t.Errorf("%s imports %s, but %s", p.ImportPath, imported, because)
		}
	}
	positions := token.NewFileSet()
	for _, name := range p.GoFiles {
		file, err := parser.ParseFile(positions, filepath.Join(p.Dir, name), nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			switch n := node.(type) {
			case *ast.GoStmt:
				t.Errorf("%v starts a goroutine, but %s %s", positions.Position(n.Pos()), p.ImportPath, because)
			case *ast.SelectorExpr:
				if x, ok := n.X.(*ast.Ident); ok && slices.Contains(impureCalls, x.Name+"."+n.Sel.Name) {
					t.Errorf("%v uses %s.%s, but %s %s", positions.Position(n.Pos()), x.Name, n.Sel.Name, p.ImportPath, because)
				}
			}
		}
	}
}

// within reports whether a package is one of the roots, or below one.
func within(path string, roots []string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(path+"/", root+"/") })
}

// goPackage is what `go list` says, with this module's path left off.
type goPackage struct {
	ImportPath, Dir        string
	GoFiles, Imports, Deps []string
}

func listPackages(t *testing.T) []goPackage {
	cmd := exec.Command("go", "list", "-json=ImportPath,Dir,GoFiles,Imports,Deps", "./...")
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	var packages []goPackage
	for decoder := json.NewDecoder(bytes.NewReader(bytes.ReplaceAll(out, []byte(`"`+module), []byte(`"`)))); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		// Go does not reuse a test's result once a folder that it read has changed.
		if _, err := os.ReadDir(p.Dir); err != nil {
			t.Fatal(err)
		}
		packages = append(packages, p)
	}
	return packages
}
