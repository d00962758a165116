package stream_test

import (
	"flag"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/stream"
)

var divisions = flag.Int("divisions", 20, "how many inputs TestAnyDivisionGivesTheBatchResult tries")

type (
	event    = stream.Event[string, int]
	windowed = rdd.Pair[stream.Window[string], int]
)

// A line is a key, a time in seconds since 1970, and a value.
func parse(line string) (e event) {
	var seconds int64
	must(fmt.Sscan(line, &e.Key, &seconds, &e.Value))
	e.Time = time.Unix(seconds, 0)
	return e
}

func pair(line string) count { return rdd.KV(parse(line).Key, parse(line).Value) }

func window(key string, start, end int64) string { return fmt.Sprint(key, " ", start, "..", end) }

func spelledWindows(d rdd.Dataset[windowed]) rdd.Dataset[string] {
	return rdd.Map(d, func(p windowed) string {
		return fmt.Sprint(window(p.Key.Key, p.Key.Start.Unix(), p.Key.End.Unix()), "=", p.Value)
	})
}

// digest depends on the order of the values, and forgets them at each zero.
func digest(_ string, values iter.Seq[int], d rdd.Optional[int]) rdd.Optional[int] {
	for v := range values {
		if d = (rdd.Optional[int]{Value: d.Value*31 + v, Found: true}); v == 0 {
			d = rdd.Optional[int]{}
		}
	}
	return d
}

type shape struct{ size, every, gap, lateness int64 }

// batchResults computes each output from the whole input, without package stream.
func batchResults(lines rdd.Dataset[string], s shape) map[string]rdd.Dataset[string] {
	fixed := func(size, every int64) rdd.Dataset[string] {
		return spelled(rdd.ReduceByKey(rdd.FlatMap(lines, func(line string, emit func(count)) {
			e := parse(line)
			for start := e.Time.Unix() - size + 1; start <= e.Time.Unix(); start++ {
				if start%every == 0 {
					emit(rdd.KV(window(e.Key, start, start+size), e.Value))
				}
			}
		}), add))
	}
	byKey := rdd.KeyBy(lines, func(line string) string { return parse(line).Key })
	at := func(line string) int64 { return parse(line).Time.Unix() }
	return map[string]rdd.Dataset[string]{
		"sums":     spelled(rdd.ReduceByKey(rdd.Map(lines, pair), add)),
		"distinct": rdd.Distinct(rdd.Map(lines, func(line string) string { return fmt.Sprint(pair(line)) })),
		"digests": rdd.MapGroups(rdd.Map(lines, pair), func(key string, values iter.Seq[int], emit func(string)) {
			if d := digest(key, values, rdd.Optional[int]{}); d.Found {
				emit(fmt.Sprint(key, "=", d.Value))
			}
		}),
		"tumbling": fixed(s.size, s.size),
		"sliding":  fixed(s.size, s.every),
		"sessions": rdd.MapSortedGroups(byKey, at, func(key string, rows iter.Seq[string], emit func(string)) {
			all := slices.Collect(rows)
			for first, i, sum := 0, 0, 0; i < len(all); i++ {
				if sum += parse(all[i]).Value; i+1 == len(all) || at(all[i+1])-at(all[i]) >= s.gap {
					emit(fmt.Sprint(window(key, at(all[first]), at(all[i])+s.gap), "=", sum))
					first, sum = i+1, 0
				}
			}
		}),
	}
}

func (s site) streamResults(b *stream.Batch, sh shape) error {
	lines := s.lines(b)
	events, pairs := rdd.Map(lines, parse), rdd.Map(lines, pair)
	outputs := []rdd.Output{
		rdd.TextOutput(spelled(stream.Merge(b, "sums", pairs, add).All()), s.path("sums"), rdd.Overwrite()),
		rdd.TextOutput(spelled(stream.Update(b, "digests", pairs, digest).All()), s.path("digests"), rdd.Overwrite()),
		rdd.TextOutput(stream.Distinct(b, "distinct", rdd.Map(pairs, func(p count) string { return fmt.Sprint(p) })), s.path("distinct")),
	}
	seconds := func(n int64) time.Duration { return time.Duration(n) * time.Second }
	for name, rule := range map[string]stream.Windows{
		"tumbling": stream.Tumbling(seconds(sh.size)), "sliding": stream.Sliding(seconds(sh.size), seconds(sh.every)), "sessions": stream.Sessions(seconds(sh.gap)),
	} {
		w := stream.MergeWindows(b, name, events, rule.Lateness(seconds(sh.lateness)), add)
		outputs = append(outputs,
			rdd.TextOutput(spelledWindows(w.Closed()), s.path(name)),
			rdd.TextOutput(spelledWindows(w.Open()), s.path(name+"-open"), rdd.Overwrite()))
	}
	return rdd.WriteAll(outputs...)
}

func TestAnyDivisionGivesTheBatchResult(t *testing.T) {
	for seed := range *divisions {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s, dice := newSite(t), rand.New(rand.NewPCG(uint64(seed), 10))
			sh := shape{size: 1 + dice.Int64N(12), gap: 1 + dice.Int64N(8), lateness: dice.Int64N(10)}
			sh.every = 1 + dice.Int64N(sh.size)
			// Times start before 1970, and are as late as the watermark allows.
			keys, front, latest := 1<<dice.IntN(7), int64(-40), int64(-100)
			for file := range 1 + dice.IntN(8) {
				var lines []string
				for range 1 << dice.IntN(8) {
					front += dice.Int64N(4) / 3 * dice.Int64N(6)
					at := front - dice.Int64N(sh.lateness+1)
					lines, latest = append(lines, fmt.Sprint("k", dice.IntN(keys), " ", at, " ", dice.IntN(6))), max(latest, at)
				}
				s.put(fmt.Sprintf("%02d", file), lines...)
				if dice.IntN(4) > 0 {
					must(s.run(func(b *stream.Batch) error { return s.streamResults(b, sh) }, rdd.SplitSize(256<<dice.IntN(4))))
				}
			}
			if p := must(s.run(func(b *stream.Batch) error { return s.streamResults(b, sh) })); p.LateRows != 0 {
				t.Fatalf("%d rows were late", p.LateRows)
			}
			must(collect(t, func(c *rdd.Context) ([]string, error) {
				for name, want := range batchResults(rdd.ReadText(c, s.path("in")), sh) {
					expect(t, name, append(s.read(name), s.read(name+"-open")...), must(want.Collect())...)
				}
				return nil, nil
			}))
			for _, name := range []string{"tumbling", "sliding", "sessions"} {
				for folder, closed := range map[string]bool{name: true, name + "-open": false} {
					for _, line := range s.read(folder) {
						var end int64
						if must(fmt.Sscanf(line[strings.Index(line, "..")+2:], "%d", &end)); closed != (end <= latest-sh.lateness) {
							t.Errorf("%s has %s, with the watermark at %d", folder, line, latest-sh.lateness)
						}
					}
				}
			}
		})
	}
}
