package sqltext

import (
	"slices"
	"strings"

	"github.com/pgplex/pgparser/nodes"
)

// reader turns the parser's tree, which has no places, into a query. It visits
// the tree in the order of the text, and finds each part's place by moving on
// to the next token that could be its own. So it may lag, but never runs ahead.
type reader struct {
	tokens  []token
	next    int
	depth   int
	clauses map[string]int // how many of each of the countedClauses the tree has
}

func read(text string) *query {
	r := &reader{tokens: tokenize(text), clauses: map[string]int{}}
	markBareLabels(r.tokens)
	statements := parse(text, r.tokens)
	if len(statements) == 0 {
		start.failf("the query is empty")
	}
	r.refuseDropped(statements[0])
	q := r.query(statements[0])
	if len(statements) > 1 {
		r.seek(";")
		r.here().refuse("more than one statement")
	}
	r.checkClauses()
	return q
}

// here is the place of the next token.
func (r *reader) here() place { return r.tokens[r.next].place }

// find moves past the next token that matches, and returns it. If none does, it
// returns only the present place.
func (r *reader) find(match func(token) bool) token {
	i := slices.IndexFunc(r.tokens[r.next:len(r.tokens)-1], match)
	if i < 0 {
		return token{place: r.here()}
	}
	r.next += i + 1
	return r.tokens[r.next-1]
}

// seek moves past the next of some keywords or signs.
func (r *reader) seek(words ...string) place {
	return r.find(func(t token) bool { return t.is(words...) }).place
}

// name moves past an identifier.
func (r *reader) name(text string) name {
	t := r.find(func(t token) bool { return t.Str == text && t.isName() })
	return name{t.place, text, t.written}
}

func (r *reader) names(list []string) []name {
	var names []name
	for _, text := range list {
		names = append(names, r.name(text))
	}
	return names
}

// refuse fails at the next of some words, which begins what is not supported.
func (r *reader) refuse(what string, words ...string) { r.seek(words...).refuse(what) }

// descend counts a level of nesting, until its result is called.
func (r *reader) descend() func() {
	r.depth++
	checkDepth(r.here(), r.depth)
	return func() { r.depth-- }
}

func checkDepth(at place, depth int) {
	if depth > maxDepth {
		at.failf("the query is nested more than %d deep", maxDepth)
	}
}

// refuseDropped refuses what the parser accepts but leaves out of its tree.
func (r *reader) refuseDropped(statement nodes.Node) {
	if _, ok := statement.(*nodes.SelectStmt); !ok {
		return
	}
	for i, t := range r.tokens[:len(r.tokens)-1] {
		switch next := r.tokens[i+1]; {
		case t.label:
		case t.is("rollup", "cube") && next.is("("), t.is("default"):
			t.refuse(strings.ToUpper(t.Str))
		case t.is("grouping") && next.is("sets"):
			t.refuse("GROUPING SETS")
		case t.is("by", ",", "distinct", "all") && next.is("(") && r.tokens[i+2].is(")"):
			next.refuse("an empty grouping set")
		}
	}
}

// countedClauses are those that may be both inside a bracketed query and around
// it. The parser then keeps only the outer, which the counts give away.
var countedClauses = []string{"with", "order", "limit", "offset"}

func (r *reader) checkClauses() {
	for _, clause := range countedClauses {
		var places []place
		for i, t := range r.tokens[:len(r.tokens)-1] {
			begins := t.is(clause) || clause == "limit" && t.is("fetch")
			if begins && !t.label && (clause != "with" || !r.tokens[i+1].is("time") || !r.tokens[i+2].is("zone")) {
				places = append(places, t.place)
			}
		}
		switch kept := r.clauses[clause]; {
		case kept < len(places):
			places[len(places)-1].failf("WITH, ORDER BY, LIMIT or OFFSET both inside and outside a query's brackets is not supported; write SELECT * FROM (...) instead")
		case kept > len(places):
			r.next = 0
			r.seek("limit").failf("LIMIT with a comma is not supported; write LIMIT count OFFSET start")
		}
	}
}
