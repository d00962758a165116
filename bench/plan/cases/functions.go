package cases

import (
	"time"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

var functions = []Case{
	computing(2e7, 1).as("cheap-many", "20 million rows of a few nanoseconds", 1, Narrow),
	computing(200, 2e5).as("costly-few", "200 rows of 1 ms", 1, Narrow),
	computing(8, 6e7).as("few-heavy", "8 rows of 300 ms of computing", 1, Narrow),
	computing(3000, 2e5).as("costly-one-slot", "3,000 rows of 1 ms, and a driver with half of the cores", 1, Narrow),
	computing(2000, 2e5).as("costly-all-cores", "2,000 rows of 1 ms, and a cluster with many slots but no other core", 2, Wide),
}

var waits = []Case{
	waiting(200, 200, 100*ms).as("wait-200", "200 rows that wait 100 ms, in 200 partitions", 1, Wide),
	waiting(8, 8, 10*ms).as("wait-briefly", "8 rows that wait 10 ms", 1, Wide),
	waiting(20, 1, 40*ms).as("wait-in-turn", "20 rows that wait 40 ms, in one partition", 1, Wide),
	waiting(12, 12, 500*ms).as("long-waits", "12 rows that wait 500 ms, and 2 slots here", 2, Wide),
	waiting(3000, 600, ms).as("brief-waits", "3,000 rows that wait 1 ms, in 600 partitions", 1, Wide),
	uneven(func(i, _ int64) bool { return i == 0 }, 400*ms).as("wait-first", "only the first of 64 partitions waits", 1, Wide),
	uneven(func(i, n int64) bool { return i >= n/2 }, 150*ms).as("wait-late", "only the last 32 of 64 partitions wait", 1, Wide),
	uneven(func(i, _ int64) bool { return i%8 == 5 }, 300*ms).as("wait-eighth", "every eighth of 64 partitions waits 300 ms", 1, Wide),
}

var busy = []Case{
	waiting(40, 40, 30*ms).as("busy-full", "40 rows that wait 30 ms, and another job in all 16 slots", 1, Wide, holding(16)),
	waiting(64, 64, 80*ms).as("busy-half", "64 rows that wait 80 ms, and another job in 8 of 16 slots", 1, Wide, holding(8)),
	waiting(48, 48, 90*ms).as("busy-quarter", "48 rows that wait 90 ms, 2 slots here, and 4 free of 16 there", 2, Wide, holding(12)),
	waiting(64, 64, 60*ms).as("busy-mostly", "64 rows that wait 60 ms, 4 slots here, and 1 free of 16 there", 4, Wide, holding(15)),
}

func holding(slots int) func(*Case) { return func(k *Case) { k.Busy = slots } }

// computing grinds each of some numbers.
func computing(rows, steps int64) program {
	return program{
		Job: func(c *rdd.Context, a Args) (Answer, error) {
			return tally(rdd.Map(rdd.Range(c, a.scaled(rows)), grind(steps)))
		},
		Want: func(a Args) Answer {
			result := ground(steps)
			return over(a.scaled(rows), func(i int64, emit func(int64)) { emit(result(i)) })
		},
	}
}

// waiting looks up each of some numbers.
func waiting(rows int64, partitions int, wait time.Duration) program {
	return program{
		Job: func(c *rdd.Context, a Args) (Answer, error) {
			return tally(rdd.Map(rdd.Range(c, a.scaled(rows), rdd.Partitions(partitions)), lookUp(wait)))
		},
		Want: func(a Args) Answer { return firstNumbers(a.scaled(rows)) },
	}
}

// uneven waits for some rows only, so that the first tasks say little of the others.
func uneven(slow func(i, n int64) bool, wait time.Duration) program {
	const rows = 64
	return program{
		Job: func(c *rdd.Context, a Args) (Answer, error) {
			n := a.scaled(rows)
			return tally(rdd.Map(rdd.Range(c, n, rdd.Partitions(rows)), func(i int64) int64 {
				if slow(i, n) {
					time.Sleep(wait)
				}
				return i
			}))
		},
		Want: func(a Args) Answer { return firstNumbers(a.scaled(rows)) },
	}
}
