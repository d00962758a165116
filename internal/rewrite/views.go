package rewrite

import (
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// NewView returns the source of a plan's rows, with a pin or with the rows to expect.
func NewView(plan rel.Node, pin string, expected float64) (*rel.View, error) {
	optimized, err := Optimize(plan)
	if err != nil {
		return nil, err
	}
	view := &rel.View{Plan: plan, Pin: pin, Expected: expected}
	optimized = marked(optimized, view)
	view.Estimate = new(Estimator).Stats(optimized, optimized.Columns())
	if !rel.InEngine(pin) {
		view.Home = databaseOf(optimized)
	}
	return view, nil
}

// expand puts in the place of each view's scan the plan of the columns that it reads.
func expand(n rel.Node) (_ rel.Node, err error) {
	scan, ok := n.(*rel.Scan)
	if !ok {
		n = rel.MapInputs(n, func(input rel.Node) rel.Node {
			if err != nil {
				return input
			}
			var expanded rel.Node
			if expanded, err = expand(input); err != nil {
				return input
			}
			return expanded
		})
		return n, err
	}
	view, ok := scan.Source.(*rel.View)
	if !ok {
		return n, nil
	}
	read, columns := &rel.Project{At: at(scan), Input: view.Plan}, view.Plan.Columns()
	for _, field := range scan.Fields {
		compute(read, columns[field].Name, columns[field])
	}
	plan, err := Optimize(read)
	if err != nil {
		return nil, err
	}
	return marked(&rel.Project{At: at(scan), Input: plan, Output: scan.Output, Exprs: rel.AsExprs(plan.Columns())}, view), nil
}

// marked returns a view's plan with its pin and its expected rows in the operators.
func marked(n rel.Node, view *rel.View) rel.Node {
	if view.Pin != "" {
		n = pinned(n, view.Pin)
	}
	if view.Expected > 0 {
		n = Expecting(n, view.Expected)
	}
	return n
}

func pinned(n rel.Node, pin string) rel.Node {
	at := n.Marks()
	if at.Pin != "" {
		return n
	}
	at.Pin = pin
	return rel.WithAt(rel.MapInputs(n, func(input rel.Node) rel.Node { return pinned(input, pin) }), at)
}

// Expecting returns a plan in which the operator that decides how many rows there
// are is expected to give so many.
func Expecting(n rel.Node, rows float64) rel.Node {
	if rel.KeepsCount(n) {
		return rel.WithInputs(n, Expecting(n.Inputs()[0], rows))
	}
	at := n.Marks()
	at.Expected = rows
	return rel.WithAt(n, at)
}
