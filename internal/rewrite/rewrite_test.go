package rewrite_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/rewrite"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
	"github.com/gamelan-dataflow/gamelan/internal/sqltext"
	"github.com/gamelan-dataflow/gamelan/internal/tpch"
)

// TestScripts shows the shapes of plans; package sqlgen checks their answers. The
// flag -rewrite updates the scripts, whose commands are:
//
//	table name=T rows=N [database=D]  fields (but for a TPC-H table), then a line
//	                                  "field least greatest" for each known range
//	plan [rows] [hints]               the query's plan, with estimates or scans' hints
//	tpch query=N                      the plan of that query, with estimates
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		tables := catalog{}
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			query := d.Input
			switch d.Cmd {
			case "table":
				tables.define(t, d)
				return ""
			case "tpch":
				var n int
				d.ScanArgs(t, "query", &n)
				query = tpch.SQL(n)
			}
			written, err := sqltext.Plan(query, tables.scan, nil)
			if err != nil {
				t.Fatal(err)
			}
			plan, err := rewrite.Optimize(written)
			if err != nil {
				return "error: " + err.Error()
			}
			checkPlan(t, written, plan)
			return show(plan, "", d.Cmd == "tpch" || d.HasArg("rows"), d.HasArg("hints"))
		})
	})
}

func show(n rel.Node, indent string, rows, hints bool) string {
	text := indent + rel.Describe(n)
	switch n := n.(type) {
	case *rel.Scan:
		if hints && n.Hint != nil {
			text += " hint " + rel.Format(n.Hint)
		}
	case *rel.Project:
		if indent != "" && slices.EqualFunc(n.Output, n.Exprs, func(c rel.Column, e rel.Expr) bool { return rel.Same(c, e) }) {
			return show(n.Input, indent, rows, hints) // it only drops columns
		}
	case *rel.Filter, *rel.Join, *rel.Aggregate:
		if rows {
			text += fmt.Sprintf("  ~%.0f", new(rewrite.Estimator).Size(n).Rows)
		}
	}
	text += "\n"
	for _, input := range n.Inputs() {
		text += show(input, indent+"  ", rows, hints)
	}
	return text
}

// checkPlan checks what Optimize promises of any plan.
func checkPlan(t *testing.T, written, plan rel.Node) {
	t.Helper()
	if !slices.EqualFunc(written.Columns(), plan.Columns(), func(a, b rel.Column) bool { return a.Name == b.Name && a.Type == b.Type }) {
		t.Errorf("the columns were %v, and are %v", written.Columns(), plan.Columns())
	}
	if outer := rel.Outer(plan); len(outer) > 0 {
		t.Errorf("nothing gives the columns %v in\n%s", outer, rel.Explain(plan))
	}
	rel.Walk(plan, func(n rel.Node) bool {
		if columns := n.Columns(); len(rel.SetOf(columns)) != len(columns) {
			t.Errorf("%s repeats a column", rel.Describe(n))
		}
		for _, e := range rel.Exprs(n) {
			rel.WalkExpr(e, func(e rel.Expr) bool {
				if _, ok := e.(*rel.Subquery); ok {
					t.Errorf("%s has a subquery", rel.Describe(n))
				}
				return true
			})
		}
		return true
	})
}

type source struct {
	name, database string
	fields         []rel.Field
	stats          rel.Stats
}

func (s *source) Name() string        { return s.name }
func (s *source) Database() string    { return s.database }
func (s *source) Fields() []rel.Field { return s.fields }
func (s *source) Stats() rel.Stats    { return s.stats }

func (s *source) scan() *rel.Scan {
	scan := &rel.Scan{Source: s}
	for i, f := range s.fields {
		scan.Output, scan.Fields = append(scan.Output, rel.NewColumn(f)), append(scan.Fields, i)
	}
	return scan
}

type catalog map[string]*source

func (c catalog) scan(name []string) (rel.Node, error) {
	if s := c[name[0]]; s != nil {
		return s.scan(), nil
	}
	return nil, fmt.Errorf("no table %s", name[0])
}

func (c catalog) define(t *testing.T, d *datadriven.TestData) {
	s := &source{}
	d.ScanArgs(t, "name", &s.name)
	var rows int
	d.ScanArgs(t, "rows", &rows)
	s.stats.Rows = float64(rows)
	if d.HasArg("database") {
		d.ScanArgs(t, "database", &s.database)
	}
	c[s.name] = s
	lines := slices.Collect(strings.Lines(d.Input))
	if i := slices.IndexFunc(tpch.Tables, func(t tpch.Table) bool { return t.Name == s.name }); i >= 0 {
		s.fields = tpch.Tables[i].Fields()
	} else {
		fields, err := sqltext.ParseFields(lines[0])
		if err != nil {
			t.Fatal(err)
		}
		s.fields, lines = fields, lines[1:]
	}
	s.stats.Fields = make([]rel.FieldStats, len(s.fields))
	for _, line := range lines {
		words := strings.Fields(line)
		i := slices.IndexFunc(s.fields, func(f rel.Field) bool { return f.Name == words[0] })
		parse := func(text string) *rel.Value {
			v, err := scalar.Parse(text, s.fields[i].Type)
			if err != nil {
				t.Fatal(err)
			}
			return &v
		}
		s.stats.Fields[i] = rel.FieldStats{Min: parse(words[1]), Max: parse(words[2])}
	}
}
