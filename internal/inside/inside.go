// Package inside is where rdd leaves the means to reach its unexported parts.
// Package bridge takes them up, and gives them their types, as package tablefile
// does for files. Both import rdd, so rdd cannot import them.
//
// It is an engine part, not offered to users: it may change in any release.
package inside

import (
	"github.com/gamelan-dataflow/gamelan/internal/driver"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/secret"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// Run is what lies behind an rdd.Context.
type Run struct {
	Graph *graph.Graph
	Files *storage.Files

	// These are the same in the driver and in every executor.
	ID          lineage.JobID
	Dir         string // where relative paths start
	SplitSize   int64
	Overwrite   bool
	SkipBadRows bool
	BadRowsDir  string
	Pushdown    string // auto, always or never
	Detached    bool   // a later driver may do an unfinished action again

	Driver  *driver.Run // nil in an executor
	Secrets *secret.Set // what is blanked in the driver's errors
}

// Package rdd sets these when it is initialised.
var (
	// RunOf takes a *rdd.Context.
	RunOf func(c any) Run
	// TaskOf takes a *rdd.Task.
	TaskOf func(t any) *graph.Task
	// FromCommandLine returns a []rdd.RunOption.
	FromCommandLine func(program string, args any, commandLine []string, complain func(string)) (any, error)
	// Misuse returns an *rdd.Error.
	Misuse func(err error) error
	// Parts takes a *rdd.Dataset[T], and returns the addresses of its
	// *rdd.Context and its *graph.Node[T].
	Parts func(dataset any) (c, node any)
)
