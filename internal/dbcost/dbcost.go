// Package dbcost is what a dialect may tell the planner about its database: how
// fast it works, and how to ask it for estimates. Each interface is optional.
//
// It is an engine part, not offered to users: it may change in any release.
package dbcost

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// Speeds is what work costs, in seconds on one core, until runs have been measured.
type Speeds struct {
	Statement float64 // to start one

	// For each row:
	Scan       float64 // to read it from a table
	Check      float64 // to test its types first, see [Checker]
	Term       float64 // to compute one operator or function
	Arithmetic float64 // more than that, if it is arithmetic whose overflow must be checked for
	Build      float64 // to index it for a join
	Probe      float64 // to look it up there
	Seek       float64 // to look it up in a table's own index
	Pair       float64 // to give it as a join's result
	Group      float64 // to find its group
	NewGroup   float64 // to start a group with it
	Fold       float64 // to add it to one aggregate
	Compare    float64 // to compare it with another in a sort

	// To bring a result into the engine, for each row, value and byte:
	Row, Value, Byte float64
	Key              float64 // to send a key of a filter

	// Cores is how many work on a large statement.
	Cores float64
	// Embedded says that the database runs in the driver, with no link between.
	Embedded bool
}

// Usual is the speeds of a dialect that is no [Pricer]. They are PostgreSQL's, on one core.
var Usual = Speeds{
	Statement: 500e-6, Scan: 100e-9, Term: 15e-9, Build: 300e-9, Probe: 170e-9, Seek: 1500e-9, Pair: 50e-9,
	Group: 100e-9, NewGroup: 400e-9, Fold: 25e-9, Compare: 20e-9,
	Row: 130e-9, Value: 90e-9, Byte: 2e-9, Key: 1e-6, Cores: 1,
}

// Pricer is a dialect that knows its speeds.
type Pricer interface{ Speeds() Speeds }

// Explainer is a dialect whose database estimates a query's rows well, as long as
// no table is [dialect.Table.Stale].
type Explainer interface {
	// Explain spells a statement that gives lines of text, and runs nothing.
	Explain(sql string) string
	// ExplainedRows finds the estimate in those lines.
	ExplainedRows(lines []string) (rows float64, ok bool)
}

// Sampler is a connection that can pick rows of a large table without reading it.
type Sampler interface {
	// Sample picks about n rows, from all over the table and the same each time.
	Sample(ctx context.Context, t *dialect.Table, alias string, n int) (Sample, error)
}

// Sample is some of a table's rows.
type Sample struct {
	Where string  // the condition that they meet, with no parameters; "" if there is none
	Rows  float64 // of the table, if picking them has found a better figure
}

// Scatter spells whole numbers at random from low to high, of which about n are in
// use if so many rows are numbered in that range. It gives none if few would be.
func Scatter(low, high int64, rows float64, n int, spell func(int64) string) string {
	const mostMisses = 8
	span := float64(high) - float64(low) + 1
	if span > mostMisses*rows || span < 1 || span > 1<<62 {
		return ""
	}
	random, picks := rand.New(rand.NewPCG(1, 2)), make([]int64, max(1, int(float64(n)*span/rows))) //nolint:gosec // It must repeat.
	for i := range picks {
		picks[i] = low + random.Int64N(int64(span))
	}
	slices.Sort(picks)
	var texts []string
	for _, pick := range slices.Compact(picks) {
		texts = append(texts, spell(pick))
	}
	return strings.Join(texts, ",")
}

// Checker is a dialect that reads a whole table before it computes with some columns.
type Checker interface{ Checks(c *dialect.Column) bool }

// Padder is a dialect whose link to its database can be timed.
type Padder interface {
	// Padding spells a query that gives one text of so many bytes, for no work.
	Padding(bytes int) string
}

// Lister is a dialect that takes many keys as one parameter. Others get an "in".
type Lister interface {
	// Among spells a condition that is true wherever x is one of the values, and
	// never fails. There is at least one, and none is NULL. They have x's kind, or
	// are integers as it is. It returns "" if it cannot.
	Among(x dialect.Expr, values []dialect.Value, bind dialect.Bind) string
}

// Sizer is a connection to a cluster, whose cores the dialect's [Speeds] can only guess.
type Sizer interface {
	Cores(ctx context.Context) (int, error)
}
