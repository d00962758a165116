// Package vet finds breaches of the replay rule in users' source code.
//
// It starts from each function that is handed to the engine, and follows calls
// within the package. What is a breach depends on where the code runs: see [place].
// Where it cannot tell, it stays silent.
//
// It is an engine part, not offered to users: it may change in any release.
package vet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/packages"
)

// Analyzer is the check, for any driver of go/analysis.
var Analyzer = &analysis.Analyzer{
	Name: "replay",
	Doc: `find breaches of Gamelan's replay rule

A job function runs again in every executor, so clocks, random numbers, the
environment, files and the order of maps may feed it only through rdd.Once.
Closures may neither assign to what they capture nor call actions.`,
	Run: run,
}

// ignore, in a comment at the end of a line or alone above it, silences that line.
const ignore = "//gamelan:ignore"

// check is the state of one package's analysis.
type check struct {
	*index
	found   map[token.Pos]string
	visited map[visit]bool
	walks   map[cursor]int

	replayedReads map[*types.Var]bool // what executors read
	driverWrites  map[token.Pos]*types.Var
}

func run(pass *analysis.Pass) (any, error) {
	if !slices.ContainsFunc(pass.Pkg.Imports(), offered) || offered(pass.Pkg) {
		return nil, nil
	}
	c := &check{
		index: newIndex(pass.Files, pass.Pkg, pass.TypesInfo), found: map[token.Pos]string{}, visited: map[visit]bool{},
		walks: map[cursor]int{}, replayedReads: map[*types.Var]bool{}, driverWrites: map[token.Pos]*types.Var{},
	}
	c.walkRoots()
	for pos, v := range c.driverWrites {
		if c.replayedReads[v] {
			c.report(pos, "%s is assigned in a function that only the driver runs, so executors never see the value; "+
				"return it from the function instead", v.Name())
		}
	}
	silenced := silencedLines(pass.Fset, pass.Files)
	for _, pos := range slices.Sorted(maps.Keys(c.found)) {
		if !silenced[lineOf(pass.Fset, pos)] {
			pass.Report(analysis.Diagnostic{Pos: pos, Message: c.found[pos]})
		}
	}
	return nil, nil
}

// report keeps the first message for each position.
func (c *check) report(pos token.Pos, format string, args ...any) {
	c.found[pos] = cmp.Or(c.found[pos], fmt.Sprintf(format, args...))
}

// lineOf returns the start of a position's line.
func lineOf(fset *token.FileSet, pos token.Pos) token.Pos {
	file := fset.File(pos)
	return file.LineStart(file.PositionFor(pos, false).Line)
}

func silencedLines(fset *token.FileSet, files []*ast.File) map[token.Pos]bool {
	lines := map[token.Pos]bool{}
	for _, file := range files {
		for _, group := range file.Comments {
			if !slices.ContainsFunc(group.List, func(c *ast.Comment) bool { return strings.HasPrefix(c.Text, ignore) }) {
				continue
			}
			line, alone := lineOf(fset, group.Pos()), true
			for n := range ast.Preorder(file) {
				alone = alone && (n.Pos() < line || n.Pos() >= group.Pos())
			}
			if alone {
				line = lineOf(fset, min(group.End()+1, file.FileEnd))
			}
			lines[line] = true
		}
	}
	return lines
}

// Breach is one finding, whose message says how to mend it.
type Breach struct {
	At      token.Position
	Message string
}

// Packages checks the packages that `go build` would take the patterns for,
// with their tests. Breaches are in the order of files and lines.
func Packages(ctx context.Context, patterns ...string) ([]Breach, error) {
	loaded, err := packages.Load(&packages.Config{Context: ctx, Mode: packages.LoadSyntax, Tests: true}, patterns...)
	if err != nil {
		return nil, err
	}
	if len(loaded) == 0 {
		return nil, fmt.Errorf("%s matches no package", strings.Join(patterns, " "))
	}
	for p := range packages.Postorder(loaded) {
		if len(p.Errors) > 0 {
			return nil, errors.New(strings.TrimPrefix(p.Errors[0].Error(), "-: "))
		}
	}
	graph, err := checker.Analyze([]*analysis.Analyzer{Analyzer}, loaded, nil)
	if err != nil {
		return nil, err
	}
	var breaches []Breach
	for _, action := range graph.Roots {
		if action.Err != nil {
			return nil, action.Err
		}
		for _, d := range action.Diagnostics {
			breaches = append(breaches, Breach{action.Package.Fset.Position(d.Pos), d.Message})
		}
	}
	slices.SortFunc(breaches, func(a, b Breach) int {
		return cmp.Or(cmp.Compare(a.At.Filename, b.At.Filename), cmp.Compare(a.At.Offset, b.At.Offset))
	})
	// A package that has tests is loaded twice.
	return slices.CompactFunc(breaches, func(a, b Breach) bool { return a.At == b.At }), nil
}
