package cases

import (
	"time"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

var loops = []Case{
	looping(50, 1000, 1, 0).as("loop-cheap", "50 rounds over 1,000 cached rows", 1, Narrow),
	looping(10, 300, 2e5, 0).as("loop-costly", "10 rounds over 300 cached rows of 1 ms", 1, Narrow),
	looping(10, 16, 1, 40*ms).as("loop-wait", "10 rounds over 16 cached rows that wait 40 ms", 1, Wide),
	looping(40, 16, 1, 4*ms).as("loop-brief", "40 rounds over 16 cached rows that wait 4 ms", 1, Wide),
	shrinking().as("loop-shrinking", "30 rounds, each of which leaves half as many rows to wait for", 1, Wide),
}

// These two cases differ only in their number of operators, and show how the time of planning grows with it.
const (
	ShortChain          = "chain-100"
	ShortChainOperators = 100
	LongChain           = "chain-1000"
	LongChainOperators  = 1000
)

var chains = []Case{
	chain(ShortChainOperators).as(ShortChain, "100 operators in one action", 2, Narrow),
	chain(LongChainOperators).as(LongChain, "1,000 operators in one action", 2, Narrow),
}

// looping goes over cached rows again and again, each time with the result of the round before.
func looping(rounds, rows, steps int64, wait time.Duration) program {
	return program{
		Job: func(c *rdd.Context, a Args) (last Answer, err error) {
			cached := rdd.Range(c, a.scaled(rows), rdd.Partitions(16)).Cache()
			for range a.scaled(rounds) {
				shift := last.Sum % 1000
				shifted := rdd.Map(cached, func(x int64) int64 { return x + shift })
				if last, err = tally(rdd.Map(rdd.Map(shifted, grind(steps)), lookUp(wait))); err != nil {
					break
				}
			}
			return last, err
		},
		Want: func(a Args) (last Answer) {
			result := ground(steps)
			for range a.scaled(rounds) {
				last = over(a.scaled(rows), func(i int64, emit func(int64)) { emit(result(i + last.Sum%1000)) })
			}
			return last
		},
	}
}

// shrinking is a search whose frontier dwindles: the first rounds want many slots, and the rest want no delay.
func shrinking() program {
	const rows, rounds = 64, 30
	return program{
		Job: func(c *rdd.Context, a Args) (total Answer, err error) {
			for round := 0; round < rounds && err == nil; round++ {
				n := a.scaled(rows) >> round
				var found Answer
				found, err = tally(rdd.Map(rdd.Range(c, n, rdd.Partitions(int(max(n, 1)))), lookUp(40*ms)))
				total = total.plus(found)
			}
			return total, err
		},
		Want: func(a Args) (total Answer) {
			for n := a.scaled(rows); n > 0; n /= 2 {
				total = total.plus(firstNumbers(n))
			}
			return total
		},
	}
}

// chain has a shuffle for every 25th operator, and adds 1 in each of the others.
func chain(operators int64) program {
	const rows, shuffleEvery = 100_000, 25
	return program{
		Job: func(c *rdd.Context, a Args) (Answer, error) {
			d := rdd.Range(c, a.scaled(rows))
			for i := range operators {
				if i%shuffleEvery == shuffleEvery-1 {
					d = d.Repartition(4)
				} else {
					d = rdd.Map(d, func(x int64) int64 { return x + 1 })
				}
			}
			return tally(d)
		},
		Want: func(a Args) Answer {
			return over(a.scaled(rows), func(i int64, emit func(int64)) { emit(i + operators - operators/shuffleEvery) })
		},
	}
}
