package rewrite

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// orderJoins orders each region of joins by its estimated cost.
func orderJoins(n rel.Node, e *Estimator) rel.Node {
	if !inRegion(n) {
		return rel.MapInputs(n, func(input rel.Node) rel.Node { return orderJoins(input, e) })
	}
	r := &region{Estimator: e, site: at(n), owner: map[rel.ColumnID]int{}}
	r.collect(n, maxMembers)
	r.classify()
	r.measure()
	best := r.search()
	for i, reduced := range r.reduceAggregates() {
		r.members[i].node = orderJoins(reduced, e)
	}
	return r.build(best)
}

// region is a tree of joins and filters, taken apart.
type region struct {
	*Estimator
	site    rel.At
	members []member
	owner   map[rel.ColumnID]int // the member that gives each column
	links   []link
	equal   classes
	keys    [][]key // for each class, a column of each member that has one
	overlap []overlap
}

// member is an input of a region.
//
// The right side of a left, single, semi, anti or mark join is a dependent member.
// Such a join treats each left row on its own, so it commutes with filters and
// inner joins, and can take as its left any members that give what it reads.
type member struct {
	node  rel.Node
	join  *rel.Join // of a dependent member
	needs memberSet // likewise

	rows, width float64
	factor      float64 // by which it multiplies the rows of a set
	keyed       bool    // its join has an equality
	database    string
}

// link is a term other than an equality of two columns.
type link struct {
	term
	reads memberSet
	sides [2]memberSet // what the operands of an equality read
	share float64
}

// key is a column of a class.
type key struct {
	column rel.Column
	member int
	spread
}

func inRegion(n rel.Node) bool {
	switch n := n.(type) {
	case *rel.Join:
		return n.Kind != rel.Full
	case *rel.Filter:
		return !isPartial(n.Cond) && inRegion(n.Input)
	}
	return false
}

// collect adds a subtree as at most room members, and returns them.
func (r *region) collect(n rel.Node, room int) memberSet {
	if !inRegion(n) || room < 2 {
		return r.add(member{node: n}, n.Columns())
	}
	addLinks := func(cond rel.Expr) {
		for _, t := range termsOf(at(n), cond) {
			r.links = append(r.links, link{term: t})
		}
	}
	join, ok := n.(*rel.Join)
	if !ok {
		defer addLinks(n.(*rel.Filter).Cond)
		return r.collect(n.Inputs()[0], room)
	}
	before := len(r.members)
	left := r.collect(join.Left, room-1)
	if join.Kind == rel.Inner {
		defer addLinks(join.On)
		return left.with(r.collect(join.Right, room-(len(r.members)-before)))
	}
	m := member{node: join.Right, join: join, needs: r.readBy(join.On, join.Test)}
	if join.Kind == rel.Single || isPartial(join.On) || isPartial(join.Test) {
		m.needs = left // it may fail on rows that the others drop
	}
	if join.Kind == rel.Mark {
		return left.with(r.add(m, []rel.Column{join.Mark}))
	}
	return left.with(r.add(m, join.Right.Columns()))
}

func (r *region) add(m member, columns []rel.Column) memberSet {
	for _, c := range columns {
		r.owner[c.ID] = len(r.members)
	}
	r.members = append(r.members, m)
	return only(len(r.members) - 1)
}

func (r *region) readBy(exprs ...rel.Expr) memberSet {
	var s memberSet
	for _, c := range rel.Reads(exprs...) {
		if i, ok := r.owner[c.ID]; ok {
			s = s.with(only(i))
		}
	}
	return s
}

// classify turns equalities of columns into classes, so that any two members of
// one can be joined, and gives members the terms that read nothing else.
func (r *region) classify() {
	free := func(c rel.Column) bool { return r.members[r.owner[c.ID]].join == nil }
	restrict := func(i int, t term) {
		m := &r.members[i]
		if filter, ok := m.node.(*rel.Filter); ok {
			m.node = where(filter.At, filter.Input, arrange(append(rel.Conjuncts(filter.Cond), t.Expr)))
		} else {
			m.node = where(t.site, m.node, []rel.Expr{t.Expr})
		}
	}
	links := r.links
	r.links = nil
	for _, l := range links {
		if a, b, ok := equated(l.Expr); ok && free(a) && free(b) {
			r.equal.unite(a, b)
			continue
		}
		if l.reads = r.readBy(l.Expr); l.reads.empty() {
			l.reads = only(0)
		}
		if i := l.reads.first(); l.reads == only(i) && r.members[i].join == nil {
			restrict(i, l.term)
			continue
		}
		if args := slices.Concat(argsOf(l.Expr, rel.Equal), argsOf(l.Expr, rel.NotDistinct)); args != nil {
			l.sides = [2]memberSet{r.readBy(args[0]), r.readBy(args[1])}
		}
		r.links = append(r.links, l)
	}
	for _, class := range r.equal.members {
		var keys []key
		for _, c := range class {
			owner := r.owner[c.ID]
			if i := slices.IndexFunc(keys, func(k key) bool { return k.member == owner }); i >= 0 {
				restrict(owner, term{Expr: test(rel.Equal, keys[i].column, c), site: r.site})
			} else {
				keys = append(keys, key{column: c, member: owner})
			}
		}
		if len(keys) > 1 {
			r.keys = append(r.keys, keys)
		}
	}
}

// build makes the joins of a tree.
func (r *region) build(t *tree) rel.Node {
	if t.left == nil {
		return r.members[t.members.first()].node
	}
	left, right := r.build(t.left), r.build(t.right)
	var terms []term
	for _, l := range r.links {
		if l.joins(t.left.members, t.right.members) || t.right.dependent && l.reads == t.right.members {
			terms = append(terms, l.term)
		}
	}
	if t.right.dependent {
		return filtered(rel.WithInputs(r.members[t.right.members.first()].join, left, right), terms)
	}
	if r.Size(left).Bytes < r.Size(right).Bytes {
		left, right, t = right, left, &tree{left: t.right, right: t.left}
	}
	var on []rel.Expr
	for _, keys := range r.keys {
		if a, b := keyIn(keys, t.left.members), keyIn(keys, t.right.members); a != nil && b != nil {
			on = append(on, test(rel.Equal, a.column, b.column))
		}
	}
	site := r.site
	if len(terms) > 0 {
		site = terms[0].site
	}
	return &rel.Join{At: site, Left: left, Right: right, On: rel.Conjoin(append(on, arrange(exprsOf(terms))...)...)}
}

// joins reports whether a link can first be checked where two sets meet.
func (l *link) joins(a, b memberSet) bool {
	return l.reads.within(a.with(b)) && !l.reads.within(a) && !l.reads.within(b)
}

func keyIn(keys []key, s memberSet) *key {
	for i := range keys {
		if s.has(keys[i].member) {
			return &keys[i]
		}
	}
	return nil
}
