package relops_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/report"
)

func noted(r report.Report, part string) bool {
	return slices.ContainsFunc(r.Operators, func(op *report.Operator) bool { return strings.Contains(op.Note, part) })
}

// claiming makes a scan look as if it had other rows than it does.
func claiming(rows float64, scan *rel.Scan) *rel.Scan {
	scan.Source.(*source).claimed = rows
	return scan
}

func TestAHotPartitionOfAJoinIsSplit(t *testing.T) {
	const n = 60_000
	// Two thirds of the rows have key 0.
	key := func(i int64) int64 { return i % 3 / 2 * i }
	var sum int64
	for i := range int64(n) {
		sum += key(i)
	}
	hot, cold := claiming(2e6, numbers(n, 8, key)), claiming(1e6, numbers(n, 8, identity))
	for _, kind := range []rel.JoinKind{rel.Inner, rel.Left, rel.Full} {
		join, rows, total := &rel.Join{Kind: kind, Left: hot, Right: cold, On: call(rel.Equal, hot.Output[1], cold.Output[1])}, n, sum
		if kind == rel.Full {
			rows, total = n+2*n/3-1, n*(n-1)/2
		}
		r := reported(t, totals(join, cold.Output[0]), 16<<20, fmt.Sprintf("%d|%d|", rows, total))
		if noted(r, "skewed") != (kind != rel.Full) {
			t.Errorf("join %v has tasks for a hot partition: %v", kind, noted(r, "skewed"))
		}
	}
}

func TestAJoinIndexesTheSideThatProvesSmaller(t *testing.T) {
	few, many := claiming(2e6, numbers(4, 8, func(i int64) int64 { return 10 * i })), claiming(1e6, numbers(60_000, 8, identity))
	on := call(rel.And, call(rel.Equal, few.Output[1], many.Output[1]), call(rel.Less, few.Output[0], many.Output[0]))
	join := &rel.Sort{Input: &rel.Join{Left: few, Right: many, On: on}, Keys: []rel.SortKey{{Column: few.Output[0]}}}
	if r := reported(t, join, 16<<20, "1|10|10|10|", "2|20|20|20|", "3|30|30|30|"); !noted(r, "indexed the other side") {
		t.Error("the larger side was indexed")
	}
}

func TestSmallPartitionsShareTasks(t *testing.T) {
	scan, count := claiming(1e8, numbers(1000, 4, func(i int64) int64 { return i % 100 })), column(rel.Int64.Type())
	groups := &rel.Aggregate{Input: scan, Keys: scan.Output[1:], Aggs: []rel.Agg{{Func: rel.Count, Output: count}}}
	if r := reported(t, totals(groups, count), ample, "100|1000|"); r.Stages[1].Tasks != 16 {
		t.Errorf("%d tasks read the shuffle, want 16", r.Stages[1].Tasks)
	}
}
