// Package workload describes the jobs that the fault suite runs, and works out their answers in plain Go. It
// knows nothing of the engine. It is not offered to users.
package workload

import (
	"fmt"
	"time"
)

// Kind is a shape of job.
type Kind string

// The kinds. Each first sums some numbers, and makes its input from the sum.
const (
	Reduce    Kind = "reduce"    // sums by key
	Sort      Kind = "sort"      // a stable sort with many ties
	Join      Kind = "join"      // rows with the sums of their keys
	Positions Kind = "positions" // Repartition, ZipWithIndex and Sample, whose rows depend on order
	Loop      Kind = "loop"      // rounds of cached datasets, whose closures share a variable that each round overwrites
	Scatter   Kind = "scatter"   // a shuffle by keys that differ in every attempt
)

// Kinds lists every kind.
var Kinds = []Kind{Reduce, Sort, Join, Positions, Loop, Scatter}

// The shape of every job.
const (
	Partitions = 4
	Rows       = 500 * Partitions
	Keys       = 300
	Rounds     = 3
	Fraction   = 0.5 // that Positions samples
)

// Spec is one job's arguments.
type Spec struct {
	Kind  Kind          `json:"kind" required:"" help:"The shape of the job."`
	Seed  int64         `json:"seed" help:"Decides the input."`
	Pause time.Duration `json:"pause" help:"How long tasks wait, so that faults find them at work."`
	Out   string        `json:"out,omitempty" help:"Folder to write. Without one, the rows are in the result."`
	Trace string        `json:"trace" required:"" help:"File to which the job appends a line as it passes each mark."`
}

// Flags returns the command line that gives a job this spec.
func (s Spec) Flags() []string {
	return []string{"--kind=" + string(s.Kind), fmt.Sprint("--seed=", s.Seed), "--pause=" + s.Pause.String(), "--out=" + s.Out, "--trace=" + s.Trace}
}

// Result is what a job returns.
type Result struct {
	Rows    []string `json:"rows"`
	Counted int64    `json:"counted"` // rows of input, by a counter
}

// Mix scrambles two numbers into one. Its results do not compress, so a damaged byte of a block is a byte of a row.
func Mix(a, b uint64) uint64 {
	x := a*0x9e3779b97f4a7c15 + b
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Line is a row of output.
func Line(a, b uint64) string { return fmt.Sprintf("%016x %016x", a, b) }
