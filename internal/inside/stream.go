package inside

import (
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/output"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// Runner is the options that concern a stream as a whole, and not each batch's run.
type Runner struct {
	Cluster string // its file
	Timeout time.Duration
	UI      string // the address of its page
	Verbose bool   // it is to show its progress
	Warn    func(message string)
}

// Package rdd sets these when it is initialised.
var (
	// RunnerOf takes a []rdd.RunOption.
	RunnerOf func(opts any) (Runner, error)
	// ForBatch returns the rdd.RunOption that follows those in each batch's run.
	ForBatch func(id lineage.JobID, cluster string) any
	// OutputsOf takes a *rdd.Context.
	OutputsOf func(c any) *output.Outputs
)
