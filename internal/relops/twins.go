package relops

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// twinsIn finds the aggregates that a plan repeats, as it does for a WITH query
// that is used twice, and gives for each the one that is to be computed. Other
// operators may well have more rows to store than is worth it.
func twinsIn(plan rel.Node) map[rel.Node]rel.Node {
	twins, firsts := map[rel.Node]rel.Node{}, map[uint64][]rel.Node{}
	hashes := map[rel.Node]uint64{}
	hashPlan(plan, hashes)
	rel.Walk(plan, func(n rel.Node) bool {
		if _, ok := n.(*rel.Aggregate); !ok {
			return true
		}
		like := firsts[hashes[n]]
		if i := slices.IndexFunc(like, func(first rel.Node) bool { return rel.Alike(first, n) }); i >= 0 {
			twins[n], twins[like[i]] = like[i], like[i]
			return false
		}
		firsts[hashes[n]] = append(like, n)
		return true
	})
	return twins
}

// hashPlan hashes the description of each part of a plan, so that few pairs are compared.
func hashPlan(n rel.Node, hashes map[rel.Node]uint64) uint64 {
	hash := uint64(0)
	for _, input := range n.Inputs() {
		hash = 31*hash + hashPlan(input, hashes)
	}
	hashes[n] = xxh3.HashStringSeed(rel.Describe(n), hash)
	return hashes[n]
}

// twin returns the stored rows of first, under the columns of n.
func (l *lowering) twin(n, first rel.Node) flow {
	f := l.lower(first, first.Columns()).arrange(first.Columns())
	f.columns, f.hashed = n.Columns(), nil
	l.seen(n, f.Node)
	return f
}
