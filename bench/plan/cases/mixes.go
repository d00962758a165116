package cases

import (
	"context"
	"iter"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

var slowLinks = []Case{
	waiting(100, 100, 80*ms).as("far-wait", "100 rows that wait 80 ms", 1, Far),
	drained(2e6, 100).as("far-large-result", "a second of computing gives 16 MB for the driver", 1, Far),
	waiting(40, 40, 40*ms).as("far-new-binary", "40 rows that wait 40 ms, in a binary that must be shipped", 1, Far, rebuilt),
	aggregate(FarPostgres, orders).as("far-pg-aggregate", "a filter and a sum over 2 million rows", 2, Narrow),
	selectiveJoin(FarPostgres, fewOrders).as("far-pg-selective-join", "a join keeps a thousandth of 300,000 rows", 2, Narrow),
	multiplyingJoin(FarPostgres, fewPosts).as("far-pg-multiplying-join", "a join makes 250,000 rows of 5,000", 2, Narrow),
	fileJoin(FarPostgres, fewOrders, 200, 500).as("far-pg-small-file", "200 keys in a file, joined to 300,000 rows", 2, Narrow),
}

// In each of these, one part is slow on the platform that suits the other.
var mixes = []Case{
	waiting(320, 320, 200*ms).as("mix-both-at-once", "320 rows that wait 200 ms, with 16 slots here and 16 there", 16, Wide),
	waiting(64, 64, 80*ms).then(looping(100, 1000, 1, 0)).as("mix-wait-then-loop", "64 rows that wait 80 ms, then 100 cheap rounds", 1, Wide),
	sorted(log1MB).then(waiting(48, 48, 70*ms)).as("sort-then-wait", "a sort of 1 MB, then 48 rows that wait 70 ms", 1, Wide),
	expanded().as("mix-wait-then-expand", "64 rows that wait 80 ms, each of which then gives the driver 250 KB over a slow link", 1, Far),
	selectiveJoin(Postgres, orders).then(multiplyingJoin(Postgres, posts)).as("mix-two-joins", "a selective join and a multiplying one", 2, Narrow, partlySQL),
	filteredThenLookedUp().as("mix-query-then-wait", "a filter leaves 100 of 2 million rows beyond a slow link, which wait 60 ms each", 1, Wide),
}

func rebuilt(k *Case)   { k.Rebuilt = true }
func partlySQL(k *Case) { k.PartlySQL = true }

// scatter gives numbers that do not compress.
func scatter(x int64) int64 {
	v := uint64(x) * 0x9e3779b97f4a7c15
	return int64((v ^ v>>29) * 0xbf58476d1ce4e5b9)
}

// drain tallies on the driver, so every row must get there.
func drain(d numbers) (Answer, error) {
	return rdd.Drain(d, func(_ context.Context, rows iter.Seq[int64]) (total Answer, _ error) {
		for x := range rows {
			total = total.add(x)
		}
		return total, nil
	})
}

func drained(rows, steps int64) program {
	return program{
		Job: func(c *rdd.Context, a Args) (Answer, error) {
			return drain(rdd.Map(rdd.Map(rdd.Range(c, a.scaled(rows)), grind(steps)), scatter))
		},
		Want: func(a Args) Answer {
			result := ground(steps)
			return over(a.scaled(rows), func(i int64, emit func(int64)) { emit(scatter(result(i))) })
		},
	}
}

// expanded looks up some seeds, and makes many rows of each for the driver.
func expanded() program {
	const seeds, each = 64, 32_000
	return program{
		Job: func(c *rdd.Context, a Args) (Answer, error) {
			n := a.scaled(each)
			found := rdd.Map(rdd.Range(c, a.scaled(seeds), rdd.Partitions(seeds)), lookUp(80*ms))
			return drain(rdd.FlatMap(found.Repartition(8), func(seed int64, emit func(int64)) {
				for j := range n {
					emit(scatter(seed*n + j))
				}
			}))
		},
		Want: func(a Args) Answer {
			return over(a.scaled(seeds)*a.scaled(each), func(i int64, emit func(int64)) { emit(scatter(i)) })
		},
	}
}

func filteredThenLookedUp() program {
	const few = 5 // customers
	return program{
		Database: FarPostgres, Tables: []Table{orders}, PartlySQL: true,
		Job: func(c *rdd.Context, a Args) (Answer, error) {
			cents := rdd.Values(pairs(orders.open(c, a).Filter(col("customer").Lt(few)), "id", "cents"))
			return tally(rdd.Map(cents.Repartition(50), lookUp(60*ms)))
		},
		Want: func(a Args) Answer {
			return centsWhere(a.scaled(orders.rows), func(i int64) bool { return customerOf(i) < few })
		},
	}
}
