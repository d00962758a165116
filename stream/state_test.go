package stream_test

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/stream"
	"github.com/gamelan-dataflow/gamelan/table"
)

func TestLateRowsAreCountedAndSetAside(t *testing.T) {
	s := newSite(t)
	run := func(rule stream.Windows) (stream.Progress, error) {
		return s.run(func(b *stream.Batch) error {
			w := stream.MergeWindows(b, "w", rdd.Map(s.lines(b), parse), rule, add)
			late := rdd.Map(w.Late(), func(e event) string { return fmt.Sprint(e.Time.Unix()) })
			return rdd.WriteAll(rdd.TextOutput(spelledWindows(w.Closed()), s.path("closed")), rdd.TextOutput(late, s.path("late")))
		})
	}
	rule := stream.Tumbling(10 * time.Second).Lateness(5 * time.Second)
	s.put("1", "a 3 1", "a 17 2")
	must(run(rule))
	s.put("2", "a 9 4", "a 11 8", "a 12 16", "b 25 32")
	if p := must(run(rule)); p.LateRows != 2 || p.Keys != 1 {
		t.Errorf("%+v", p)
	}
	s.expect("closed", "a 0..10=1", "a 10..20=18")
	s.expect("late", "9", "11")

	_, err := run(stream.Tumbling(time.Minute))
	expectError(t, err, "is windows (10s every 10s)", "as windows (1m0s every 1m0s)")
	_, err = run(stream.Windows{})
	expectError(t, err, "windows need positive times")
	s.put("3", "a 99999999999 1")
	_, err = run(rule)
	expectError(t, err, "outside the years")
	s.put("3", "a -62135596800 1") // the zero time
	_, err = run(rule)
	expectError(t, err, `the key "a" has no time`)
}

func TestKeysExpire(t *testing.T) {
	s := newSite(t)
	run := func(after time.Duration) stream.Progress {
		return must(s.run(func(b *stream.Batch) error {
			lines := s.lines(b)
			counts := stream.Merge(b, "counts", ones(lines), add, stream.Expire(after))
			return rdd.WriteAll(
				rdd.TextOutput(spelled(counts.All()), s.path("all"), rdd.Overwrite()),
				rdd.TextOutput(counts.Removed(), s.path("removed")),
				rdd.TextOutput(stream.Distinct(b, "seen", lines, stream.Expire(after)), s.path("first")))
		}))
	}
	s.put("1", "kept", "shortened")
	run(time.Hour)
	s.put("2", "gone", "back", "shortened")
	run(time.Nanosecond)
	s.put("3", "back", "kept")
	if p := run(time.Hour); p.Keys != 4 {
		t.Errorf("%+v", p)
	}
	s.expect("all", "kept=2", "back=1")
	s.expect("removed", "gone", "shortened")
	s.expect("first", "kept", "shortened", "gone", "back", "back")
}

func TestASmallBatchWritesLittleAndOldFilesGo(t *testing.T) {
	s := newSite(t)
	run := func() {
		must(s.run(func(b *stream.Batch) error {
			return rdd.WriteText(spelled(stream.Merge(b, "counts", ones(s.lines(b)), add).Changed()), s.path("changed"), rdd.Overwrite())
		}))
	}
	segments := func() map[string]int64 {
		sizes := map[string]int64{}
		for _, entry := range must(os.ReadDir(s.path("state/segments"))) {
			sizes[entry.Name()] = must(entry.Info()).Size()
		}
		return sizes
	}
	var many []string
	for i := range 100_000 {
		many = append(many, fmt.Sprint(i))
	}
	s.put("base", many...)
	run()
	var written int64
	const batches = 40
	for i := range batches {
		before := segments()
		s.put(fmt.Sprint(i), fmt.Sprint(i*1000), "again")
		run()
		s.expect("changed", fmt.Sprint(i*1000, "=2"), fmt.Sprint("again=", i+1))
		for name, size := range segments() {
			written += size - before[name]
		}
	}
	if n := len(segments()); written > batches*2000 || n > 10 {
		t.Errorf("%d small batches wrote %d bytes, and left %d files", batches, written, n)
	}
}

func TestAReaderKeepsItsCommitWhileTheStreamGoesOn(t *testing.T) {
	s := newSite(t)
	s.put("0", "a", "b")
	must(s.count())
	got := must(collect(t, func(c *rdd.Context) ([]string, error) {
		state := stream.ReadState[string, int](c, s.path("state"), "counts")
		for i := range 6 {
			s.put(fmt.Sprint(i+1), "a")
			must(s.count())
		}
		return spelled(state).Collect()
	}))
	expect(t, "the state", got, "a=1", "b=1")
	must(s.count())
	if left := must(filepath.Glob(s.path("state/segments/000000000001-*"))); len(left) > 0 {
		t.Errorf("%v outlived the reader", left)
	}
	_, err := collect(t, func(c *rdd.Context) ([]string, error) {
		return nil, second(stream.ReadState[string, string](c, s.path("state"), "counts").Count())
	})
	expectError(t, err, "values int64, and cannot be read as", "values string")
	_, err = collect(t, func(c *rdd.Context) ([]string, error) {
		return spelled(stream.ReadState[string, int](c, s.path("state"), "other")).Collect()
	})
	expectError(t, err, `no state "other", but counts`)
}

type profile struct {
	VisitCount int
	Last       time.Time
	Stay       time.Duration
	Best       *float64
	Pages      []string
	where      struct{ Key string }
}

func TestStateIsATableAndKeepsItsType(t *testing.T) {
	s := newSite(t)
	s.put("1", "ann", "bob", "ann")
	must(s.run(func(b *stream.Batch) error {
		stream.Update(b, "users", ones(s.lines(b)), func(key string, rows iter.Seq[int], _ rdd.Optional[profile]) rdd.Optional[profile] {
			p := profile{Last: time.Unix(86400, 0), Stay: time.Minute, where: struct{ Key string }{key + "!"}}
			for range rows {
				p.VisitCount, p.Pages = p.VisitCount+1, append(p.Pages, "x")
			}
			if key == "ann" {
				p.Best = new(1.5)
			}
			return rdd.Optional[profile]{Value: p, Found: true}
		})
		return nil
	}))
	var text strings.Builder
	must(collect(t, func(c *rdd.Context) ([]string, error) {
		return nil, table.ReadState(c, s.path("state"), "").Sort(table.Col("key").Asc()).Print(&text, table.PsqlCSV)
	}))
	want := `key,visit_count,last,stay,best,pages,where_key
ann,2,1970-01-02 00:00:00+00,00:01:00,1.5,"[""x"",""x""]",ann!
bob,1,1970-01-02 00:00:00+00,00:01:00,,"[""x""]",bob!
`
	if text.String() != want {
		t.Errorf("the table is\n%s", &text)
	}

	s.put("2", "cy")
	_, err := s.run(func(b *stream.Batch) error {
		stream.Merge(b, "users", ones(s.lines(b)), add)
		return nil
	})
	expectError(t, err, "state_test.go:", `the state "users"`, "struct{VisitCount int64; Last time.Time;", "values int64; change it back")
	// The refused batch took nothing, and a new name starts afresh.
	must(s.count())
	s.expect("totals", "cy=1")
}

// A state trusts a dataset that says it is partitioned by key.
func TestRowsFindTheirKeysHoweverTheyWerePartitioned(t *testing.T) {
	type numbered = rdd.Dataset[rdd.Pair[int, int]]
	const keys = 500
	s := newSite(t)
	for i, arrange := range []func(numbered) numbered{
		func(d numbered) numbered { return d },
		func(d numbered) numbered { return rdd.ReduceByKey(d, add, rdd.Partitions(7)) },
		func(d numbered) numbered { return rdd.ReduceByKey(d, add, rdd.Partitions(1)) },
		func(d numbered) numbered { return rdd.ReduceByKey(d, add, rdd.Partitions(6)).Coalesce(4) },
		func(d numbered) numbered { return rdd.ReduceByKey(d, add).Cache() },
		func(d numbered) numbered { return rdd.SortBy(d, func(p rdd.Pair[int, int]) int { return p.Key }) },
		func(d numbered) numbered { return rdd.SemiJoin(rdd.ReduceByKey(d, add), d) },
		func(d numbered) numbered {
			return rdd.MapValues(rdd.GroupByKey(d), func(all []int) int { return len(all) })
		},
		func(d numbered) numbered {
			return rdd.MapValues(rdd.Join(d, rdd.ReduceByKey(d, add)), func(rdd.Joined[int, int]) int { return 1 })
		},
		func(d numbered) numbered {
			half := func(odd int) numbered {
				return rdd.ReduceByKey(d.Filter(func(p rdd.Pair[int, int]) bool { return p.Key%2 == odd }), add)
			}
			return half(0).Union(half(1))
		},
	} {
		var rows []rdd.Pair[int, int]
		var want []string
		for key := range keys {
			rows, want = append(rows, rdd.KV(key, 1)), append(want, fmt.Sprint(key, i+1))
		}
		must(s.run(func(b *stream.Batch) error {
			all := stream.Merge(b, "counts", arrange(rdd.Parallelize(b.Context(), rows, rdd.Partitions(5))), add).All()
			return rdd.WriteText(rdd.Map(all, func(p rdd.Pair[int, int]) string { return fmt.Sprint(p.Key, p.Value) }), s.path("all"), rdd.Overwrite())
		}))
		s.expect("all", want...)
	}
}
