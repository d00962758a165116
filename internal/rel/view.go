package rel

// View is a plan that poses as a source, so that rewriting moves no operator into
// it or out of it. Once the plan around it is rewritten, it takes its scan's place.
type View struct {
	Plan     Node
	Pin      string  // for each of its operators that has none
	Expected float64 // its rows, if the user has said

	Estimate Stats
	Home     string // the database that can compute it, if one can
}

// Name implements [Source].
func (v *View) Name() string { return "view" }

// Fields implements [Source].
func (v *View) Fields() []Field { return FieldsOf(v.Plan.Columns()) }

// Stats implements [Source].
func (v *View) Stats() Stats { return v.Estimate }

// Database lets the order of joins keep a view beside its database's tables.
func (v *View) Database() string { return v.Home }

// Feed is rows that a source needs before it can be read.
type Feed struct {
	Plan Node
	// Shared is a part of Plan that a join reads too. Both must see the same rows.
	Shared Node
}

// WithAt returns a node like n that has another [At].
func WithAt(n Node, at At) Node {
	switch n := n.(type) {
	case *Scan:
		return changed(n, func(n *Scan) { n.At = at })
	case *Values:
		return changed(n, func(n *Values) { n.At = at })
	case *Filter:
		return changed(n, func(n *Filter) { n.At = at })
	case *Project:
		return changed(n, func(n *Project) { n.At = at })
	case *Join:
		return changed(n, func(n *Join) { n.At = at })
	case *Aggregate:
		return changed(n, func(n *Aggregate) { n.At = at })
	case *Sort:
		return changed(n, func(n *Sort) { n.At = at })
	case *Limit:
		return changed(n, func(n *Limit) { n.At = at })
	case *SetOp:
		return changed(n, func(n *SetOp) { n.At = at })
	case *Window:
		return changed(n, func(n *Window) { n.At = at })
	}
	return n
}
