package rewrite

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// pushFilters moves each condition as near to the scans as it may go.
func pushFilters(n rel.Node) rel.Node { return pusher{}.push(n, nil, rel.ColumnSet{}) }

// term is one part of a condition, with the place where it was written.
type term struct {
	rel.Expr
	site rel.At
	hops int // the projections that it has passed
}

func termsOf(site rel.At, conds ...rel.Expr) []term {
	var terms []term
	for _, e := range gather(conds, rel.Conjuncts) {
		if !isTruth(e, true) {
			terms = append(terms, term{Expr: e, site: site})
		}
	}
	return terms
}

func exprsOf(terms []term) []rel.Expr {
	exprs := make([]rel.Expr, len(terms))
	for i, t := range terms {
		exprs[i] = t.Expr
	}
	return exprs
}

// These bound the work on long chains of operators.
const (
	maxCarried = 20 // terms that go on together past maxHops projections
	maxHops    = 8
	maxInlined = 50 // calls in an expression that has taken in a projection's
)

// pusher remembers the facts of each node.
type pusher map[rel.Node][]rel.Expr

// push returns n filtered by terms, which are in the order in which they were to
// be tried. Rows with a NULL in a demanded column will be dropped above; push
// adds to that set.
func (p pusher) push(n rel.Node, terms []term, demanded rel.ColumnSet) rel.Node {
	var pass, stay []term
	switch n := n.(type) {
	case *rel.Filter:
		var own []term
		input := rel.Node(n)
		for f, ok := n, true; ok; f, ok = input.(*rel.Filter) {
			written := termsOf(f.At, simplify(f.Cond))
			slices.Reverse(written)
			own, input = append(own, written...), f.Input
		}
		slices.Reverse(own)
		demanded.Add(gather(exprsOf(own), demands)...)
		return p.push(input, append(own, terms...), demanded)
	case *rel.Project:
		return p.project(n, terms, demanded)
	case *rel.Join:
		return p.join(*n, terms, demanded)
	case *rel.SetOp:
		return p.setOp(n, terms)
	case *rel.Sort:
		pass = terms
	case *rel.Aggregate:
		keys := rel.SetOf(n.Keys)
		pass, stay = divide(terms, func(e rel.Expr) bool { return len(keys) > 0 && keys.Covers(e) })
	case *rel.Window:
		pass, stay = divide(terms, rel.SetOf(n.PartitionBy).Covers)
		demanded = rel.SetOf(gather(exprsOf(pass), demands))
	default:
		stay, demanded = terms, rel.ColumnSet{}
	}
	return filtered(rel.MapInputs(n, func(input rel.Node) rel.Node { return p.push(input, pass, demanded) }), stay)
}

// divide parts the terms that can pass an operator from those that stay. A
// partial term does not overtake one that stays, which may be its guard.
func divide(terms []term, can func(rel.Expr) bool) (pass, stay []term) {
	overtakes := false
	return sift(terms, func(t term) bool {
		passes := can(t.Expr) && (!overtakes || !isPartial(t.Expr))
		overtakes = overtakes || !passes
		return passes
	})
}

// filtered puts terms directly above a node.
func filtered(n rel.Node, terms []term) rel.Node {
	if len(terms) == 0 {
		return n
	}
	if slices.ContainsFunc(terms, func(t term) bool { return isConst(t.Expr) }) {
		return &rel.Values{At: at(n), Output: n.Columns()}
	}
	site := terms[0].site
	if i := slices.IndexFunc(terms, func(t term) bool { return !isSafe(t.Expr) }); i >= 0 {
		site = terms[i].site // for its errors
	}
	return where(site, n, arrange(exprsOf(terms)))
}

// arrange drops repeated terms and puts the cheap ones first. Those that can fail
// come last, in the order that they had.
func arrange(terms []rel.Expr) []rel.Expr {
	rank := func(e rel.Expr) int {
		if !isSafe(e) {
			return 3
		}
		if !contains(e, func(e rel.Expr) bool { return e.ResultType().Kind.Textual() }) {
			return 0
		}
		if _, _, ok := restriction(e); ok {
			return 1
		}
		return 2
	}
	var ranks [4][]rel.Expr
	for _, e := range distinctTerms(terms) {
		r := rank(e)
		ranks[r] = append(ranks[r], e)
	}
	return slices.Concat(ranks[:]...)
}

func (p pusher) project(n *rel.Project, terms []term, demanded rel.ColumnSet) rel.Node {
	n = rel.MapExprs(n, simplify).(*rel.Project)
	values := bindings(n.Output, n.Exprs)
	weary := len(terms) > maxCarried && terms[len(terms)-1].hops > maxHops
	pass, stay := divide(terms, func(e rel.Expr) bool {
		return !weary && calls(rel.Substitute(e, values)) <= max(maxInlined, calls(e))
	})
	for i, c := range n.Output {
		if demanded[c.ID] {
			demanded.Add(nullFrom(n.Exprs[i])...)
		}
	}
	return filtered(rel.WithInputs(n, p.push(n.Input, translate(pass, values), demanded)), stay)
}

// translate rewrites terms to read what their columns stand for.
func translate(terms []term, values map[rel.ColumnID]rel.Expr) []term {
	var result []term
	for _, t := range terms {
		e := rel.Substitute(t.Expr, values)
		if !rel.Same(e, t.Expr) {
			e = simplify(e)
		}
		for _, part := range termsOf(t.site, e) {
			part.hops = t.hops + 1
			result = append(result, part)
		}
	}
	return result
}

func (p pusher) setOp(n *rel.SetOp, terms []term) rel.Node {
	pass, stay := divide(terms, func(e rel.Expr) bool { return n.Kind == rel.Union || isSafe(e) })
	return filtered(rel.MapInputs(n, func(input rel.Node) rel.Node {
		own := translate(pass, bindings(n.Output, rel.AsExprs(input.Columns())))
		return p.push(input, own, rel.SetOf(gather(exprsOf(own), demands)))
	}), stay)
}

// tighten gives a join the simplest kind that keeps the rows that are demanded.
func tighten(n *rel.Join, demanded rel.ColumnSet) {
	solid := func(side rel.Node) bool {
		return slices.ContainsFunc(side.Columns(), func(c rel.Column) bool { return demanded[c.ID] })
	}
	if n.Kind == rel.Full && solid(n.Right) {
		n.Kind, n.Left, n.Right = rel.Left, n.Right, n.Left
	}
	if n.Kind == rel.Full && solid(n.Left) {
		n.Kind = rel.Left
	}
	if n.Kind == rel.Left && solid(n.Right) {
		n.Kind = rel.Inner
	}
	n.On, n.Test = simplify(n.On), simplify(n.Test)
	if n.Test != nil && (n.Kind == rel.Semi || neverNull(n.Test)) {
		n.On, n.Test = rel.Conjoin(append(rel.Conjuncts(n.On), n.Test)...), nil
	}
}

func (p pusher) join(n rel.Join, terms []term, demanded rel.ColumnSet) rel.Node {
	tighten(&n, demanded)
	left, right := rel.SetOf(n.Left.Columns()), rel.SetOf(n.Right.Columns())
	on := termsOf(n.At, n.On)
	take := func(from *[]term, side rel.ColumnSet) (taken []term) {
		taken, *from = sift(*from, func(t term) bool { return side.Covers(t.Expr) && !isPartial(t.Expr) })
		return taken
	}
	var toLeft, toRight []term
	if n.Kind == rel.Inner {
		on, terms = append(on, terms...), nil
	}
	if n.Kind != rel.Full {
		toLeft = take(&terms, left)
		known := slices.Concat(p.facts(n.Left), p.facts(n.Right))
		implied := termsOf(n.At, implications(exprsOf(slices.Concat(toLeft, on)), known, left, right)...)
		toLeft = append(toLeft, termsOf(n.At, weakenings(exprsOf(terms), left)...)...)
		if n.Kind == rel.Inner || n.Kind == rel.Semi {
			toLeft = slices.Concat(take(&on, left), toLeft, take(&implied, left))
		}
		toRight = append(take(&on, right), take(&implied, right)...)
	}
	if n.Kind == rel.Inner {
		on, terms = sift(on, func(t term) bool {
			if !isPartial(t.Expr) {
				return true
			}
			keys, _ := rel.SplitJoin(t.Expr, n.Left.Columns(), n.Right.Columns())
			return len(keys) > 0
		})
	}

	matched := demands(n.On)
	leftDemanded, rightDemanded := demanded, rel.SetOf(matched)
	switch n.Kind {
	case rel.Inner, rel.Semi:
		demanded.Add(matched...)
		rightDemanded = demanded
	case rel.Full:
		leftDemanded, rightDemanded = rel.ColumnSet{}, rel.ColumnSet{}
	}
	n.Left, n.Right = p.push(n.Left, toLeft, leftDemanded), p.push(n.Right, toRight, rightDemanded)
	n.On = rel.Conjoin(arrange(exprsOf(on))...)
	return filtered(&n, terms)
}
