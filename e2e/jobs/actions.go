package main

import (
	"context"
	"iter"
	"strconv"
	"time"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// roundsResult has an entry for each round.
type roundsResult struct {
	Sums    []int64
	Started []time.Time
}

// rounds has each round's closure capture one variable, which the next round
// overwrites. The driver passes the gate "round-N" before round N, and "end"
// after the last. With the variant "uncache", only the last round's cache is kept.
var _ = define("rounds", func(c *rdd.Context, a args) (out roundsResult, err error) {
	const modulus = 1_000_003
	var shift int64
	current := ids(c, a)
	third := current
	for round := 1; round <= a.Rounds; round++ {
		started, err := rdd.Once(c, func(ctx context.Context) (time.Time, error) {
			return time.Now(), a.Gates.Pass(ctx, "round-"+strconv.Itoa(round), 0)
		})
		if err != nil {
			return out, err
		}
		next := rdd.Map(gated(current, a, "map-"+strconv.Itoa(round)), func(n int64) int64 { return (3*n + shift + a.Rows) % modulus }).Cache()
		summed := next
		if round == 3 {
			third = next
		} else if round == 7 && a.Variant != "uncache" {
			summed = next.Union(third)
		}
		if shift, err = summed.Reduce(add); err != nil {
			return out, err
		}
		if a.Variant == "uncache" {
			current.Uncache()
		}
		current, out.Sums, out.Started = next, append(out.Sums, shift), append(out.Started, started)
	}
	return out, pause(c, a, "end")
})

// reuse counts sumByKey, has the driver pass the gate "between", and writes it.
var _ = define("reuse", func(c *rdd.Context, a args) (int64, error) {
	sums := sumByKey(ids(c, a), a)
	if a.Variant == "checkpoint" {
		sums = sums.Checkpoint()
	}
	keys, err := sums.Count()
	if err == nil {
		err = pause(c, a, "between")
	}
	if err == nil {
		err = writePairs(sums, a.Out)
	}
	return keys, err
})

// small-then-large fills a cache in an action too small for a cluster, and adds
// it up in one that is large enough, whose tasks pass the gate "read". It does so
// --rounds times, after the gates "round-N", and returns the last sum. Unless the
// variant is "pinned", the driver may begin the sum while the job is being opened.
var _ = define("small-then-large", func(c *rdd.Context, a args) (sum int64, err error) {
	for round := 1; round <= a.Rounds && err == nil; round++ {
		if err := pause(c, a, "round-"+strconv.Itoa(round)); err != nil {
			return 0, err
		}
		factor := int64(2)
		small := rdd.Map(ids(c, a), func(n int64) int64 { return n * factor }).Cache()
		if _, err := small.Count(); err != nil {
			return 0, err
		}
		factor = 3
		nothing := rdd.Range(c, 50_000_000, rdd.Partitions(4)).Filter(func(n int64) bool { return n < 0 })
		large := gated(small.Union(nothing), a, "read")
		if a.Variant == "pinned" {
			large = large.Pin("cluster")
		}
		sum, err = large.Reduce(add)
	}
	return sum, err
})

// drain returns how many ids reach the driver in order. The driver passes the
// gate "drain" after the first.
var _ = define("drain", func(c *rdd.Context, a args) (int64, error) {
	return rdd.Drain(gated(ids(c, a), a, "map"), func(ctx context.Context, rows iter.Seq[int64]) (next int64, err error) {
		for id := range rows {
			if id == 0 {
				err = a.Gates.Pass(ctx, "drain", 0)
			}
			if id != next || err != nil {
				break
			}
			next++
		}
		return next, err
	})
})

// count returns the number of lines of --in.
var _ = define("count", func(c *rdd.Context, a args) (int64, error) {
	return gated(rdd.ReadText(c, a.In), a, "read").Count()
})

// shadow has flags with the names of the engine's, and returns them.
type shadowArgs struct {
	Memory string `help:"What to remember."`
	Slots  []string
}

var _ = define("shadow", func(_ *rdd.Context, a shadowArgs) (shadowArgs, error) { return a, nil })
