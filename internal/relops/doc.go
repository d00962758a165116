// Package relops runs a relational plan: it lowers each operator to nodes of a
// job's graph, whose rows are batches.
//
// It is an engine part, not offered to users: it may change in any release.
package relops

import (
	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Scanner is a source that can be read. The source of every [rel.Scan] is one.
type Scanner interface {
	// Open returns batches that have the scan's output columns.
	Open(c *rdd.Context, scan *rel.Scan) (rdd.Dataset[batch.Batch], error)
}
