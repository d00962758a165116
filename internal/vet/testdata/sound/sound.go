// Package sound keeps the replay rule, in ways that look like breaches.
package sound

import (
	"context"
	"fmt"
	"iter"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
)

type lines = rdd.Dataset[string]

func use(...any) {}

func load(context.Context) (string, error) {
	text, err := os.ReadFile(os.Getenv("SETTINGS"))
	return string(text), err
}

func once(c *rdd.Context, fn func() string) string {
	s, _ := rdd.Once(c, func(context.Context) (string, error) { return fn(), nil })
	return s
}

func loader(path string) func(context.Context) (string, error) {
	return func(context.Context) (string, error) { return os.Readlink(path) }
}

func track(start time.Time) { log.Print(time.Since(start)) }

var calls int

var job = rdd.Define("sound", func(c *rdd.Context, in string) (rdd.None, error) {
	start := time.Now()
	defer func() { log.Printf("took %v", time.Since(start).Round(time.Second)) }()
	if os.Getenv("DEBUG") != "" {
		fmt.Fprintln(os.Stderr, "at", time.Now())
	}
	defer track(time.Now())
	rdd.Broadcast(c, os.Getenv("SALT"))
	rdd.Once(c, load)
	rdd.Once(c, loader(in))
	stamp := func() string { return time.Now().String() }
	rdd.Once(c, func(context.Context) (string, error) {
		calls++
		for k := range map[string]int{} {
			return k, os.Remove(k)
		}
		return stamp() + fmt.Sprint(rand.Int()), nil
	})
	named := func(context.Context) (string, error) { return os.Hostname() }
	rdd.Once(c, named)
	use(once(c, func() string { return os.Getenv("HOME") }), once(c, os.TempDir))
	use(rand.New(rand.NewPCG(1, 2)).IntN(5), time.Unix(0, 0).Add(time.Hour))
	table.Open(c, os.Getenv("URL"))
	rdd.Drain(rdd.ReadText(c, in), func(_ context.Context, rows iter.Seq[string]) (string, error) {
		return "", os.WriteFile("out", []byte(strings.Join(slices.Collect(rows), "")), 0o600)
	})
	return rdd.None{}, nil
})

func main() { job.Run(context.Background(), os.Args[1]+time.Now().String()) }

type tally struct{ n int }

func (t *tally) add()       { t.n++ }
func (t tally) plus() tally { t.n++; return t }

func each(words []string, fn func(string)) {
	for _, w := range words {
		fn(w)
	}
}

func sorted(words []string) []string {
	words = slices.Clone(words)
	slices.Sort(words)
	return words
}

var (
	compile sync.Once
	pattern *regexp.Regexp
	buffers = sync.Pool{New: func() any { return new(strings.Builder) }}
)

func closures(c *rdd.Context, d lines, words []string) {
	rounds, base, bad := 0, tally{}, rdd.NewCounter(c, "bad")
	each(words, func(string) { rounds++ })
	sort.Slice(words, func(i, j int) bool { rounds++; return words[i] < words[j] })
	count := func() { d.Count() }
	count()
	rdd.Map(d, func(s string) string {
		n, own, copied := 0, tally{}, base
		each(words, func(string) { n++ })
		inc := func() { n += rounds }
		inc()
		own.add()
		copied.add()
		copied.n = base.plus().n
		mine := slices.Clone(words)
		mine[0], s = s, sorted(words)[0]
		compile.Do(func() { pattern = regexp.MustCompile("a") })
		buffers.Put(buffers.Get())
		_, _ = os.ReadFile(s)
		return pattern.FindString(s)
	})
	rdd.MapPartitions(d, func(t *rdd.Task, rows iter.Seq[string], emit func(string)) error {
		rng, counts := rand.New(rand.NewPCG(1, uint64(t.Partition()))), map[string]int{}
		for row := range rows {
			counts[row+os.Getenv("SECRET")] += rng.IntN(2)
			bad.Add(t, 1)
		}
		for word := range counts {
			emit(word)
		}
		return nil
	})
	d.ForEach(func(_ *rdd.Task, row string) error { return os.WriteFile(row, []byte(time.Now().String()), 0o600) })
	rounds++
}

func keysOf(m map[string]int) []string {
	var keys []string
	for k := range m {
		keys = append(keys, k)
	}
	return keys
}

func has(m map[string]int, n int) bool {
	for _, v := range m {
		if v == n {
			return true
		}
	}
	return false
}

func order(c *rdd.Context, m map[string]int) error {
	for _, name := range slices.Sorted(maps.Keys(m)) {
		rdd.ReadText(c, name)
	}
	keys := make([]string, 0, len(m))
	for k := range m {
		keys = append(keys, k)
	}
	if len(keys) == 0 {
		return nil
	}
	sort.Strings(keys)
	collected, helped, filled, i := slices.Collect(maps.Keys(m)), keysOf(m), make([]string, len(m)), 0
	sort.Slice(collected, func(i, j int) bool { return collected[i] < collected[j] })
	slices.Sort(helped)
	for k := range m {
		filled[i] = k
		i++
	}
	slices.Sort(filled)

	sum, most, least, found, best := 0, 0, 0, false, ""
	doubled, byLength, groups := map[string]int{}, map[int]int{}, map[int][]string{}
	for k, n := range m {
		twice := 2 * n
		sum += n
		least = min(least, n)
		doubled[k] = twice
		byLength[len(k)]++
		groups[n] = append(groups[n], k)
		if n > most {
			most = n
		}
		if n < 0 {
			return fmt.Errorf("%s is negative", k)
		}
		if n == 0 {
			delete(m, k)
		}
		log.Println(k)
	}
	for _, group := range groups {
		slices.Sort(group)
	}
	for k, n := range m {
		if n > most || n == most && k < best {
			best, most = k, n
		}
	}
	for n := range maps.Values(m) {
		if n > 5 {
			found = true
			break
		}
	}
	for k := range doubled {
		doubled[k] = doubled[k] / sum
	}
	use(keys, collected, helped, filled, sum, most, least, found, best, doubled, byLength, groups, has(m, 1), slices.Max(slices.Collect(maps.Values(m))))
	return nil
}
