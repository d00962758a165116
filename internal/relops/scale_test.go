package relops_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/internal/rewrite"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// numbers has the rows (i, key(i)) for each i below n. A negative key is NULL.
func numbers(n, partitions int, key func(i int64) int64) *rel.Scan {
	bigint := rel.Int64.Type()
	s := &source{fields: []rel.Field{{Name: "i", Type: bigint}, {Name: "key", Type: bigint}}, partitions: partitions, batchRows: 1000, claimed: float64(n)}
	for i := range int64(n) {
		s.rows = append(s.rows, row{rel.IntValue(i), {Type: bigint, Int: key(i), Null: key(i) < 0}})
	}
	return s.scan()
}

func identity(i int64) int64 { return i }

// totals counts the rows of a plan, and sums one of its columns.
func totals(n rel.Node, c rel.Column) rel.Node {
	return &rel.Aggregate{Input: n, Aggs: []rel.Agg{
		{Func: rel.Count, Output: column(rel.Int64.Type())},
		{Func: rel.Sum, Args: []rel.Expr{c}, Output: column(rel.DecimalType(38, 0))},
	}}
}

// reported runs a plan, and checks its rows if any are wanted.
func reported(t *testing.T, plan rel.Node, memory int64, want ...string) (r report.Report) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "report.json")
	out, err := run(t, plan, memory, rdd.Report(file))
	if err != nil {
		t.Fatal(err)
	}
	if got := spellAll(out.rows, true); want != nil && !slices.Equal(got, want) {
		t.Errorf("got %v, want %v from\n%s", got, want, rel.Explain(plan))
	}
	text, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// Pair by pair, this would be ten billion comparisons.
func TestNotInOfManyRows(t *testing.T) {
	const n = 100_000
	left := numbers(n, 3, func(i int64) int64 { return i - 1 })
	notIn := func(right *rel.Scan) rel.Node {
		return totals(&rel.Join{Kind: rel.Anti, Left: left, Right: right, Test: call(rel.Equal, left.Output[1], right.Output[1])}, left.Output[1])
	}
	reported(t, notIn(numbers(n, 2, func(i int64) int64 { return i + 3 })), ample, "3|3|")
	reported(t, notIn(numbers(n, 2, func(i int64) int64 { return n - 2 - i })), ample, "0|null|")
	reported(t, notIn(numbers(0, 2, identity)), ample, "100000|4999850001|")
}

func TestOneKeyBeyondMemory(t *testing.T) {
	const n = 20_000
	left, right := numbers(4, 2, identity), numbers(n, 3, func(int64) int64 { return 2 })
	left.Source.(*source).claimed = 2 * n
	join := &rel.Join{Kind: rel.Left, Left: left, Right: right, On: call(rel.Equal, left.Output[1], right.Output[1])}
	if r := reported(t, totals(join, right.Output[0]), tiny, "20003|199990000|"); r.SpillBytes == 0 {
		t.Error("the join did not spill")
	}

	// Row i counts the rows up to 9,999 after it.
	ahead := rel.WindowAgg{Agg: rel.Agg{Func: rel.Count, Output: column(rel.Int64.Type())}, Frame: rel.Frame{Rows: true, To: n/2 - 1}}
	window := &rel.Window{Input: right, PartitionBy: right.Output[1:], OrderBy: []rel.SortKey{{Column: right.Output[0]}}, Aggs: []rel.WindowAgg{ahead}}
	if r := reported(t, totals(window, ahead.Output), tiny, "20000|150005000|"); r.SpillBytes == 0 {
		t.Error("the window did not spill")
	}
}

func TestLimitReadsLittle(t *testing.T) {
	scan := numbers(20_000, 4, identity)
	r := reported(t, &rel.Limit{Input: scan, Offset: 1500, Count: 2}, ample, "1500|1500|", "1501|1501|")
	if given := scan.Source.(*source).given.Load(); given != 2000 || r.Tasks != 1 {
		t.Errorf("%d tasks read %d rows, want one to read two batches", r.Tasks, given)
	}
}

func TestRepeatedAggregateIsComputedOnce(t *testing.T) {
	scan, count, most := numbers(10_500, 3, func(i int64) int64 { return i / 1000 }), column(rel.Int64.Type()), column(rel.Int64.Type())
	counts := &rel.Aggregate{Input: scan, Keys: scan.Output[1:], Aggs: []rel.Agg{{Func: rel.Count, Output: count}}}
	greatest := &rel.Aggregate{Input: counts, Aggs: []rel.Agg{{Func: rel.Max, Args: []rel.Expr{count}, Output: most}}}
	plan, err := rewrite.Optimize(totals(&rel.Join{Left: counts, Right: greatest, On: call(rel.Equal, count, most)}, scan.Output[1]))
	if err != nil {
		t.Fatal(err)
	}
	// Keys 0 to 9 have 1,000 rows each, and key 10 has fewer.
	reported(t, plan, ample, "10|45|")
	if given := scan.Source.(*source).given.Load(); given != 10_500 {
		t.Errorf("%d rows were read, want each of 10,500 once", given)
	}
}

func TestTopOfFallingRows(t *testing.T) {
	scan := numbers(9000, 2, func(i int64) int64 { return 3000 - i/3 })
	sorted := &rel.Sort{Input: scan, Keys: []rel.SortKey{{Column: scan.Output[1]}}}
	r := reported(t, &rel.Limit{Input: sorted, Offset: 2, Count: 2}, tiny, "8999|1|", "8994|2|")
	if r.Stages[0].Rows != 8 {
		t.Errorf("%d rows were shuffled, want 4 from each partition", r.Stages[0].Rows)
	}
}

func TestAggregationBeforeTheShuffle(t *testing.T) {
	const n = 40_000
	shuffled := func(key func(int64) int64, memory int64, want string) int64 {
		scan, count := numbers(n, 2, key), column(rel.Int64.Type())
		groups := &rel.Aggregate{Input: scan, Keys: scan.Output[1:], Aggs: []rel.Agg{{Func: rel.Count, Output: count}}}
		return reported(t, totals(groups, count), memory, want).Stages[0].Rows
	}
	if rows := shuffled(func(i int64) int64 { return i % 10 }, ample, "10|40000|"); rows != 20 {
		t.Errorf("%d rows were shuffled, want 10 from each partition", rows)
	}
	// Keys repeat only after the table has filled with distinct ones, and given up.
	if rows := shuffled(func(i int64) int64 { return min(i%(n/2), 5000) }, tiny, "5001|40000|"); rows != n {
		t.Errorf("%d rows were shuffled, want all", rows)
	}
}

func TestReportOfAJoin(t *testing.T) {
	left, right := numbers(30_000, 3, func(i int64) int64 { return i % 100 }), numbers(10, 2, identity)
	join := &rel.Join{At: rel.At{Site: "query:1:9"}, Left: left, Right: right, On: call(rel.Equal, left.Output[1], right.Output[0])}
	r := reported(t, totals(join, right.Output[1]), ample, "3000|13500|")
	i := slices.IndexFunc(r.Operators, func(op *report.Operator) bool { return op.Kind == "Join" })
	if op := r.Operators[i]; op.Site != "query:1:9" || op.Rows != 3000 || op.Note != "one side broadcast" || !strings.Contains(op.Name, "key = i") {
		t.Errorf("the join is reported as %+v", op)
	}
}

func TestRowsWithoutAMatchAreNotShuffled(t *testing.T) {
	left, right := numbers(200, 2, func(i int64) int64 { return 200 * i }), numbers(30_000, 3, identity)
	join := &rel.Join{Kind: rel.Anti, Left: left, Right: right, On: call(rel.Equal, left.Output[1], right.Output[1])}
	right.Source.(*source).claimed = 1e6
	// Keys from 30,000 up have no match.
	if r := reported(t, totals(join, left.Output[0]), ample, "50|8725|"); r.Stages[0].Rows != 200 || r.Stages[1].Rows > 1000 {
		t.Errorf("%d and %d rows were shuffled, want 200 and not many more than 150", r.Stages[0].Rows, r.Stages[1].Rows)
	}
}

func TestSmallQueryIsOneTask(t *testing.T) {
	left, right := numbers(20, 1, identity), numbers(10, 1, identity)
	join := &rel.Join{Kind: rel.Full, Left: left, Right: right, On: call(rel.Equal, left.Output[1], right.Output[0])}
	groups := &rel.Aggregate{Input: join, Keys: right.Output[1:]}
	if r := reported(t, &rel.Sort{Input: groups, Keys: []rel.SortKey{{Column: right.Output[1]}}}, ample); r.Tasks != 1 || r.Stages[0].Rows != 11 {
		t.Errorf("%d tasks gave %d rows, want 1 to give 11", r.Tasks, r.Stages[0].Rows)
	}
}

func TestMoreRowsThanABatch(t *testing.T) {
	const n = 5 * batch.Rows
	scan := numbers(n, 1, func(i int64) int64 { return i % 2 })
	scan.Source.(*source).batchRows = n
	sorted := &rel.Sort{Input: scan, Keys: []rel.SortKey{{Column: scan.Output[1], Descending: true}}}
	reported(t, &rel.Limit{Input: &rel.Limit{Input: sorted, Offset: n/2 - 1, Count: rel.NoLimit}, Count: 2}, ample, "20479|1|", "0|0|")

	other, key := numbers(10, 1, identity), column(rel.Int64.Type())
	except := &rel.SetOp{Kind: rel.Except, All: true, Left: choose(scan, scan.Output[1]), Right: choose(other, other.Output[1]), Output: []rel.Column{key}}
	reported(t, totals(except, key), ample, "20478|10239|")

	lag := rel.WindowAgg{Agg: rel.Agg{Func: rel.Lag, Args: []rel.Expr{scan.Output[0]}, Output: key}}
	window := &rel.Window{Input: scan, PartitionBy: scan.Output[1:], OrderBy: []rel.SortKey{{Column: scan.Output[0]}}, Aggs: []rel.WindowAgg{lag}}
	reported(t, totals(window, key), ample, fmt.Sprintf("%d|%d|", n, (n-2)*(n-3)/2))

	// The left side is indexed, and its rows are settled before the right has ended.
	exists := &rel.Join{Kind: rel.Semi, Left: other, Right: scan, On: rel.Conjoin(
		call(rel.Equal, other.Output[1], scan.Output[1]), call(rel.Less, scan.Output[0], number(1)))}
	reported(t, exists, ample, "0|0|")
}

func TestRefusals(t *testing.T) {
	scan, out := numbers(1, 1, identity), column(rel.Int64.Type())
	over := func(agg rel.Agg) rel.Node { return &rel.Window{Input: scan, Aggs: []rel.WindowAgg{{Agg: agg}}} }
	for want, plan := range map[string]rel.Node{
		"greater than zero":         over(rel.Agg{Func: rel.Ntile, Args: []rel.Expr{number(0)}, Output: out}),
		"DISTINCT is not supported": over(rel.Agg{Func: rel.Count, Args: []rel.Expr{scan.Output[0]}, Distinct: true, Output: out}),
		"no aggregate rank":         &rel.Aggregate{Input: scan, Aggs: []rel.Agg{{Func: rel.Rank, Output: out}}},
		`column "out"`:              &rel.Sort{Input: scan, Keys: []rel.SortKey{{Column: out}}},
	} {
		if _, err := run(t, plan, ample); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
