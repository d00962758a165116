// Package cases holds the jobs on which placement is scored. They use the public API as users do, with no pin or
// hint. The package is not offered to users.
package cases

import (
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// A Case is a job, its answer, and the setting in which it runs.
type Case struct {
	Name, About string

	Slots   int     // of the driver
	Cluster Cluster // the one on offer
	Busy    int     // of the cluster's slots, those that another job holds throughout
	Rebuilt bool    // each run is of a binary that the cluster has not seen

	Files     []File
	Database  Database
	Tables    []Table // of that database
	PartlySQL bool    // the database cannot run the whole job, so `--pushdown always` is a mix of platforms
	Avoid     string  // a platform that `auto` must not use

	Job  func(*rdd.Context, Args) (Answer, error)
	Want func(Args) Answer // worked out without the engine
}

// A Cluster is one of those that the benchmark starts on its own host.
type Cluster int

// The clusters.
const (
	Narrow Cluster = iota // two workers of one slot
	Wide                  // two workers of eight slots
	Far                   // one worker of sixteen slots, beyond a slow link
)

// A Database is one of those that the benchmark makes.
type Database int

// The databases.
const (
	NoDatabase Database = iota
	Postgres
	FarPostgres // beyond a slow link
	SQLite
	Spark
)

// Main returns the cases that the cost model was developed against.
func Main() []Case {
	return slices.Concat(sizes, functions, waits, loops, chains, queries, slowLinks, busy, mixes, onSpark)
}

// Args are the job's flags.
type Args struct {
	Case  string  `required:"" help:"The case to run."`
	Data  string  `help:"Folder of the files."`
	URL   string  `name:"url" help:"The case's database."`
	Scale float64 `default:"1" help:"Factor on the numbers of rows."`
}

// minRows keeps a scaled input from vanishing.
const minRows = 10

// scaled returns what becomes of a number of rows.
func (a Args) scaled(rows int64) int64 { return max(int64(float64(rows)*a.Scale), min(rows, minRows)) }

// An Answer is the count and the sum of a job's last rows.
type Answer struct{ Count, Sum int64 }

func (a Answer) add(x int64) Answer   { return Answer{a.Count + 1, a.Sum + x} }
func (a Answer) plus(b Answer) Answer { return Answer{a.Count + b.Count, a.Sum + b.Sum} }

// Job runs any case.
var Job = rdd.Define("plan", func(c *rdd.Context, a Args) (Answer, error) {
	for _, k := range slices.Concat(Main(), Later, []Case{WarmUp, Neighbour}) {
		if k.Name == a.Case {
			return k.Job(c, a)
		}
	}
	return Answer{}, fmt.Errorf("there is no case %q", a.Case)
})

// WarmUp is not scored. It gives a new cluster's workers the binary, so that no run is the one to pay for that.
var WarmUp = Case{Name: "warm-up", Job: waiting(16, 16, 200*ms).Job}

// Neighbour is not scored. It holds as many slots as its scale says, until it is stopped.
var Neighbour = Case{Name: "neighbour", Job: func(c *rdd.Context, a Args) (Answer, error) {
	return Answer{}, rdd.Range(c, int64(a.Scale), rdd.Partitions(int(a.Scale))).ForEach(func(t *rdd.Task, _ int64) error {
		<-t.Context().Done()
		return t.Context().Err()
	})
}}
