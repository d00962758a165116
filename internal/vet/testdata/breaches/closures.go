package breaches

import (
	"context"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
)

var total int

type tally struct{ n, m int }

func (t *tally) add() { t.n++ } // want captured variable sums

func (t *tally) keep(string) bool {
	t.m++ // want captured variable t
	return true
}

func note(seen map[string]bool, s string) { seen[s] = true } // want captured variable seen

func counting(s string) string {
	total++ // want package's variable total
	return s
}

func everyOther() func(string) bool {
	odd := false
	return func(string) bool {
		odd = !odd // want captured variable odd
		return odd
	}
}

func keepIf(d lines, keep func(string) bool) lines { return d.Filter(keep) }

func assigns(d lines) {
	var (
		bad, kept int
		all       []string
		sums      tally
		atom      atomic.Int64
		text      strings.Builder
	)
	seen, rng, out := map[string]bool{}, rand.New(rand.NewPCG(1, 2)), make(chan string)
	bump := func() { kept++ } // want captured variable kept
	rdd.Map(d, func(s string) string {
		bad++                // want captured variable bad.*rdd.Counter
		all = append(all, s) // want captured variable all
		seen[s] = true       // want captured variable seen
		sums.m += 2          // want captured variable sums
		delete(seen, s)      // want captured variable seen
		slices.Sort(all)     // want captured variable all
		atom.Add(1)          // want captured variable atom
		text.WriteString(s)  // want captured variable text
		use(rng.Int())       // want captured variable rng
		out <- s             // want captured variable out
		alias := &sums
		alias.n = 0              // want captured variable sums
		defer func() { bad-- }() // want captured variable bad
		sums.add()
		note(seen, s)
		bump()
		return s
	})
	rdd.Map(d, counting)
	d.Filter(everyOther())
	d.Filter(sums.keep)
	named := func(string) bool { bad = 1; return true } // want captured variable bad
	d.Filter(named)
	keepIf(d, func(string) bool { bad = 2; return true })            // want captured variable bad
	d.ForEach(func(*rdd.Task, string) error { bad = 3; return nil }) // want captured variable bad
	d.Reduce(func(a, b string) string { bad = 4; return a })         // want captured variable bad
}

func assignsInOnce(c *rdd.Context) {
	path := ""
	rdd.Once(c, func(context.Context) (rdd.None, error) {
		path = "in" // want only the driver runs.*return it
		return rdd.None{}, nil
	})
	rdd.ReadText(c, path)
}

type source struct{ read int }

func (s *source) Read(*rdd.Task, int, func(string)) error {
	s.read++ // want captured variable s
	return nil
}

func size(d lines) int64 {
	n, _ := d.Count() // want action rdd.Dataset.Count is called inside a closure
	return n
}

func actions(c *rdd.Context, d lines, t table.Table) {
	d.Filter(func(string) bool {
		d.Collect()             // want action rdd.Dataset.Collect is called inside a closure.*call it first
		rdd.WriteText(d, "out") // want action rdd.WriteText
		t.Count()               // want action table.Table.Count
		return size(d) > 0
	})
	rdd.MapPartitions(d, func(*rdd.Task, iter.Seq[string], func(string)) error {
		_, err := rdd.Once(c, func(context.Context) (rdd.None, error) { return rdd.None{}, nil }) // want action rdd.Once
		return err
	})
	rdd.Once(c, func(context.Context) (rdd.None, error) {
		return rdd.None{}, t.WriteCSV("out") // want only the driver runs
	})
	go d.Count() // want second goroutine
	var group sync.WaitGroup
	group.Go(func() { d.First() }) // want second goroutine
}
