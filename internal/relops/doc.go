// Package relops runs a relational plan: it lowers each operator to nodes of a
// job's graph, whose rows are batches.
//
// Lowering asks each input only for the columns that are needed of it. Rows move
// between tasks as pieces of batches, by the hash of their keys; only sorts
// encode them one at a time. An input of one partition is never shuffled unless
// it looks large, so a small query is one task. An aggregate that a plan repeats is
// computed once, and stored.
//
// Joins and aggregates that outgrow their memory spill by hash, with a new seed at
// each depth. A join whose key no hash divides indexes its rows in turns. Windows
// keep their sorted rows on tapes, which move to disk as they must.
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
