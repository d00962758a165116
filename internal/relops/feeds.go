package relops

import (
	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Fed is a [Scanner] that may need the rows of other plans first.
type Fed interface {
	Feeds() []rel.Feed
	// OpenFed is Open for a node with the given edges. Its tasks can then read
	// all the rows of each feed.
	OpenFed(c *rdd.Context, scan *rel.Scan, edges []graph.Edge, read func(t *graph.Task, feed int) []batch.Batch) rdd.Dataset[batch.Batch]
}

// sharedBy returns the parts of a plan that its feeds read too.
func sharedBy(plan rel.Node) map[rel.Node]bool {
	shared := map[rel.Node]bool{}
	rel.Walk(plan, func(n rel.Node) bool {
		if scan, ok := n.(*rel.Scan); ok {
			if fed, ok := scan.Source.(Fed); ok {
				for _, feed := range fed.Feeds() {
					shared[feed.Shared] = true
				}
			}
		}
		return true
	})
	return shared
}

func (l *lowering) openFed(source Fed, n *rel.Scan) rdd.Dataset[batch.Batch] {
	var feeds []exchange
	var edges []graph.Edge
	for _, feed := range source.Feeds() {
		x, ok := l.feeds[feed.Plan]
		if !ok {
			columns := feed.Plan.Columns()
			l.as(feed.Plan, func() { x = newExchange(l.lower(feed.Plan, columns).arrange(columns), nil, 1) })
			l.feeds[feed.Plan] = x
		}
		feeds, edges = append(feeds, x), append(edges, x.edge())
	}
	return source.OpenFed(l.c, n, edges, func(t *graph.Task, feed int) (batches []batch.Batch) {
		feeds[feed].segment(t, 0, func(b batch.Batch) { batches = append(batches, b) })
		return batches
	})
}
