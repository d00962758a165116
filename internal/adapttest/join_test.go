package adapttest

import (
	"iter"
	"os"
	"slices"
	"testing"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

const hotRows, coldRows = 140_000, 100_000

// Half of the hot side has one key. Each side has keys that the other lacks.
func hotKey(i int64) int64  { return i % 2 * i }
func coldKey(i int64) int64 { return i / 2 }

// joinModel gives a left and a right value for each row of a join, with -1 for none.
func joinModel(left, right []pair, loneLeft, loneRight bool) (rows []pair) {
	byKey, met := map[int64][]int64{}, map[int64]bool{}
	for _, r := range right {
		byKey[r.Key] = append(byKey[r.Key], r.Value)
	}
	for _, l := range left {
		if met[l.Key] = true; loneLeft && byKey[l.Key] == nil {
			rows = append(rows, rdd.KV(l.Value, int64(-1)))
		}
		for _, r := range byKey[l.Key] {
			rows = append(rows, rdd.KV(l.Value, r))
		}
	}
	for _, r := range right {
		if loneRight && !met[r.Key] {
			rows = append(rows, rdd.KV(int64(-1), r.Value))
		}
	}
	return sorted(rows)
}

type (
	optional = rdd.Optional[int64]
	inner    = rdd.Pair[int64, rdd.Joined[int64, int64]]
)

func orNone(o optional) int64 {
	if !o.Found {
		return -1
	}
	return o.Value
}

func join(kind string, l, r pairs, opts ...rdd.Option) pairs {
	switch kind {
	case "left":
		return rdd.Map(rdd.LeftJoin(l, r, opts...), func(p rdd.Pair[int64, rdd.Joined[int64, optional]]) pair {
			return rdd.KV(p.Value.Left, orNone(p.Value.Right))
		})
	case "full":
		return rdd.Map(rdd.FullJoin(l, r, opts...), func(p rdd.Pair[int64, rdd.Joined[optional, optional]]) pair {
			return rdd.KV(orNone(p.Value.Left), orNone(p.Value.Right))
		})
	}
	return rdd.Map(rdd.Join(l, r, opts...), func(p inner) pair { return rdd.KV(p.Value.Left, p.Value.Right) })
}

type skewArgs struct {
	Kind, Then string
	HotRight   bool
}

var skewed = rdd.Define("skewed", func(c *rdd.Context, a skewArgs) ([]pair, error) {
	l, r := numbered(c, hotRows, 8, hotKey), numbered(c, coldRows, 8, coldKey)
	if a.HotRight {
		l, r = r, l
	}
	rows := join(a.Kind, l, r, rdd.Partitions(8))
	switch a.Then {
	case "whole":
		rows = rdd.MapPartitions(rows, func(_ *rdd.Task, rows iter.Seq[pair], emit func(pair)) error {
			rows(func(p pair) bool { emit(p); return true })
			return nil
		})
	case "cache":
		rows = rdd.Map(rdd.ZipWithIndex(rows.Cache()), func(p rdd.Pair[pair, int64]) pair { return rdd.KV(p.Value, p.Key.Key) })
	case "narrow":
		rows = rows.Cache().Coalesce(3)
	case "count":
		n, err := rows.Count()
		return []pair{{Value: n}}, err
	}
	return rows.Collect()
})

func TestAHotPartitionIsSplitWhereTheJoinAllows(t *testing.T) {
	for name, test := range map[string]struct {
		skewArgs
		split bool
	}{
		"inner":            {skewArgs{Kind: "inner"}, true},
		"inner, hot right": {skewArgs{Kind: "inner", HotRight: true}, true},
		"left":             {skewArgs{Kind: "left"}, true},
		"left, hot right":  {skewArgs{Kind: "left", HotRight: true}, false},
		"full":             {skewArgs{Kind: "full"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			l, r := plain(hotRows, hotKey), plain(coldRows, coldKey)
			if test.HotRight {
				l, r = r, l
			}
			rows, report := onBoth(t, skewed, test.skewArgs)
			wantRows(t, "rows", sorted(rows), joinModel(l, r, test.Kind != "inner", test.Kind == "full"))
			wantNote(t, report, "1 of 8 partitions skewed", test.split)
			if last := tasks(report)[2]; last > 8 != test.split {
				t.Errorf("the join has %d tasks", last)
			}
		})
	}
}

func TestSplittingMovesNoRow(t *testing.T) {
	whole, r := run(t, "local", skewed, skewArgs{Then: "whole"})
	wantNote(t, r, "skewed", false)
	var places []pair
	for i, p := range whole {
		places = append(places, rdd.KV(int64(i), p.Key))
	}
	for then, want := range map[string][]pair{"collect": whole, "narrow": whole, "cache": places, "count": {{Value: int64(len(whole))}}} {
		got, r := run(t, "local", skewed, skewArgs{Then: then})
		wantRows(t, then, got, want)
		wantNote(t, r, "skewed", true)
	}
}

func TestASplitJoinMaySpill(t *testing.T) {
	rows, r := run(t, "local", skewed, skewArgs{Kind: "left"}, rdd.Slots(2), rdd.Memory(1<<20))
	wantRows(t, "rows", sorted(rows), joinModel(plain(hotRows, hotKey), plain(coldRows, coldKey), true, false))
	if wantNote(t, r, "skewed", true); r.SpillBytes == 0 {
		t.Error("nothing was spilled")
	}
}

const misjudgedRows = 300_000

func rare(p pair) bool { return p.Value%10_000 == 0 }

// misjudged joins two sides with equal estimates, of which the left proves small.
var misjudged = rdd.Define("misjudged", func(c *rdd.Context, how string) ([]pair, error) {
	l, r := numbered(c, misjudgedRows, 5, coldKey), numbered(c, misjudgedRows, 3, coldKey)
	switch how {
	case "unseen":
		l = rdd.FlatMap(l, func(p pair, emit func(pair)) {
			if rare(p) {
				emit(p)
			}
		})
	case "cached":
		l = l.Filter(rare).Cache()
		if _, err := l.Count(); err != nil {
			return nil, err
		}
	case "then folded":
		// The join's keys are not where its layout would have them.
		matches := rdd.MapValues(rdd.Join(l.Filter(rare), r), func(rdd.Joined[int64, int64]) int64 { return 1 })
		return rdd.Map(rdd.Join(matches, rdd.PartitionByHash(l.Filter(rare), 5)), func(p inner) pair { return rdd.KV(p.Key, p.Value.Left) }).Collect()
	default:
		l = l.Filter(rare)
	}
	return join("inner", l, r).Collect()
})

func TestTheSideThatProvesSmallIsIndexed(t *testing.T) {
	all := plain(misjudgedRows, coldKey)
	few := slices.DeleteFunc(slices.Clone(all), func(p pair) bool { return !rare(p) })
	for how, note := range map[string]string{"filtered": "one side broadcast", "cached": "one side broadcast", "unseen": "indexed the other side"} {
		t.Run(how, func(t *testing.T) {
			rows, r := onBoth(t, misjudged, how)
			wantRows(t, "rows", sorted(rows), joinModel(few, all, false, false))
			if wantNote(t, r, note, true); how != "unseen" && r.ShuffleRawBytes > 10_000 {
				t.Errorf("%d bytes were shuffled", r.ShuffleRawBytes)
			}
		})
	}
	var want []pair
	for _, p := range few {
		want = append(want, rdd.KV(p.Key, int64(1)), rdd.KV(p.Key, int64(1)))
	}
	rows, r := run(t, "local", misjudged, "then folded")
	wantRows(t, "joined again", sorted(rows), want)
	wantNote(t, r, "one side broadcast", true)
}

// crashing ends an executor in the midst of a split stage, and of a merged one.
var crashing = rdd.Define("crashing", func(c *rdd.Context, dir string) ([]pair, error) {
	crashAt := func(name string, at int64) func(pair) bool {
		return func(p pair) bool {
			if p.Key == at && dir != "" && os.Mkdir(dir+"/"+name, 0o700) == nil {
				os.Exit(3)
			}
			return true
		}
	}
	split := join("inner", numbered(c, hotRows, 8, hotKey), numbered(c, coldRows, 8, coldKey), rdd.Partitions(8))
	rows, err := split.Filter(crashAt("split", hotRows/2)).Collect()
	if err != nil {
		return nil, err
	}
	merged, err := rdd.ReduceByKey(numbered(c, tinyRows, 40, tinyKey), plus).Filter(crashAt("merged", 5)).Collect()
	return append(rows, merged...), err
})

func TestAnotherAttemptDoesTheSameWork(t *testing.T) {
	want, _ := run(t, "local", crashing, "")
	got, r := run(t, "cluster", crashing, t.TempDir())
	wantRows(t, "after crashes", got, want)
	wantNote(t, r, "skewed", true)
	if wantNote(t, r, "merged", true); r.TasksRerun < 2 {
		t.Errorf("%d tasks were redone, want at least 2", r.TasksRerun)
	}
}
