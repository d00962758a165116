package compat_test

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
)

var record = flag.Bool("record", false, "add what is newly offered to testdata/offered")

// checkRecord compares what is offered now with a file that only ever grows.
func checkRecord(t *testing.T, name string, now []string) {
	t.Helper()
	path := filepath.Join("testdata", "offered", name+".txt")
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	for _, entry := range missingFrom(now, recorded) {
		t.Errorf("this was offered to users, and is removed or changed: %s", entry)
	}
	added := missingFrom(recorded, now)
	if *record {
		all := slices.Compact(slices.Sorted(slices.Values(append(recorded, added...))))
		if err := os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	} else if len(added) > 0 {
		t.Errorf("run `make record` if these are to be offered for good:\n%s", strings.Join(added, "\n"))
	}
}

func missingFrom(list, entries []string) []string {
	return slices.DeleteFunc(slices.Clone(entries), func(entry string) bool { return slices.Contains(list, entry) })
}

var (
	commandInHelp = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*(?: [a-z][a-z-]*)?)(?: |$)`)
	flagInHelp    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)(=\S+)?`)
	envInHelp     = regexp.MustCompile(`\(\$(\w+)\)`)
	placeholder   = regexp.MustCompile(`^=[A-Z]`)
)

// The flags are read from the tool's help. Those of `gamelan sql` include the flags of every job.
func TestOfferedFlags(t *testing.T) {
	help := func(command string) string {
		out, err := exec.Command(clustertest.Gamelan(t), strings.Fields(command+" --help")...).Output()
		if err != nil {
			t.Fatalf("gamelan %s --help: %v", command, err)
		}
		return string(out)
	}
	_, listing, _ := strings.Cut(help(""), "\nCommands:")
	var entries []string
	for _, listed := range commandInHelp.FindAllStringSubmatch(listing, -1) {
		command := "gamelan " + listed[1]
		text := help(listed[1])
		required := regexp.MustCompile(`--[\w-]+`).FindAllString(strings.SplitN(text, "\n", 2)[0], -1)
		entries = append(entries, fmt.Sprint(command, " requires ", required))
		_, text, _ = strings.Cut(text, "\nFlags:")
		flags := flagInHelp.FindAllStringSubmatch(text, -1)
		descriptions := flagInHelp.Split(text, -1)[1:]
		for i, f := range flags {
			short, name, value := f[1], f[2], f[3]
			if indent := len(f[0]) - len(strings.TrimLeft(f[0], " ")); indent > 8 { // A description names another flag.
				continue
			}
			if placeholder.MatchString(value) { // Anything else is the default.
				value = "=VALUE"
			}
			entries = append(entries, command+" "+name+value)
			if short != "" {
				entries = append(entries, command+" "+name+" is also "+short)
			}
			if env := envInHelp.FindStringSubmatch(descriptions[i]); env != nil {
				entries = append(entries, command+" "+name+" is also $"+env[1])
			}
		}
	}
	checkRecord(t, "flags", entries)
}

// source returns the syntax of some packages below internal.
func source(t *testing.T, dirs ...string) (nodes []ast.Node) {
	for _, dir := range dirs {
		files, _ := filepath.Glob(filepath.Join("..", dir, "*.go"))
		for _, name := range files {
			if strings.HasSuffix(name, "_test.go") {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			nodes = slices.AppendSeq(nodes, ast.Preorder(file))
		}
	}
	return nodes
}

func textOf(n ast.Node) (text string) {
	if literal, ok := n.(*ast.BasicLit); ok {
		text, _ = strconv.Unquote(literal.Value)
	}
	return text
}

var routePattern = regexp.MustCompile(`^(GET|POST|PUT|PATCH|DELETE) /`)

func TestOfferedRoutes(t *testing.T) {
	var entries []string
	for _, n := range source(t, "ui", "monitor") {
		// The page's own files are nobody else's business.
		if text := textOf(n); routePattern.MatchString(text) && !strings.Contains(text, " /page/") {
			entries = append(entries, text)
		}
	}
	checkRecord(t, "routes", entries)
}

func TestOfferedMetrics(t *testing.T) {
	var entries []string
	for _, n := range source(t, "monitor") {
		call, ok := n.(*ast.CallExpr)
		if !ok || len(call.Args) < 3 || textOf(call.Args[0]) == "" {
			continue
		}
		if method, ok := call.Fun.(*ast.SelectorExpr); ok && slices.Contains([]string{"gauge", "counter", "moment", "flag"}, method.Sel.Name) {
			entries = append(entries, "gamelan_"+textOf(call.Args[0]))
		}
	}
	checkRecord(t, "metrics", entries)
}
