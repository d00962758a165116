package cases

import (
	"strings"
	"time"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

var sizes = []Case{
	byUser(log1KB).as("sum-1kb", "a sum by key over 1 KB", 2, Narrow),
	byUser(log1MB).as("sum-1mb", "the same over 1 MB", 1, Narrow),
	byUser(log100MB).as("sum-100mb", "the same over 100 MB", 1, Narrow),
	byUser(log1GB).as("sum-1gb", "the same over 1 GB", 1, Narrow),
	sorted(log100MB).as("sort-100mb", "a sort of 100 MB", 1, Narrow),
	emptied(log1GB, 0).as("emptied-1gb", "a filter leaves 100 lines of 1 GB", 2, Wide),
	emptied(log100MB, 10*ms).as("emptied-wait", "a filter leaves 10 lines of 100 MB, which wait 10 ms each", 1, Wide),
	emptied(log1GB, 25*ms).as("emptied-slow", "a filter leaves 100 lines of 1 GB, which wait 25 ms each", 2, Wide),
	exploded(2e5, 200, 0).as("explode-costly", "1 KB becomes 2 million rows of 1 µs each", 1, Narrow),
	exploded(16, 1, 40*ms).as("explode-wait", "1 KB becomes 160 rows that wait 40 ms each", 1, Wide),
}

// byUser sums the lines' numbers for each user.
func byUser(log File) program {
	return program{
		Files: []File{log},
		Job: func(c *rdd.Context, a Args) (Answer, error) {
			return tally(rdd.Values(rdd.ReduceByKey(rdd.TryMap(rdd.ReadText(c, log.Path(a)), parseLine), add)))
		},
		Want: func(a Args) Answer {
			n := a.scaled(log.rows)
			return Answer{min(n, users), firstNumbers(n).Sum} // users is a prime, so they take turns
		},
	}
}

// sorted orders the lines by user, and keeps the numbers of the odd users' lines.
func sorted(log File) program {
	return program{
		Files: []File{log},
		Job: func(c *rdd.Context, a Args) (Answer, error) {
			lines := rdd.SortBy(rdd.ReadText(c, log.Path(a)), func(line string) string { return line[strings.IndexByte(line, ' '):][:8] })
			return tally(rdd.Values(rdd.TryMap(lines, parseLine).Filter(func(p pair) bool { return p.Key%2 == 1 })))
		},
		Want: func(a Args) Answer {
			return over(a.scaled(log.rows), func(i int64, emit func(int64)) {
				if userOf(i)%2 == 1 {
					emit(i)
				}
			})
		},
	}
}

// emptied looks up the user of each error.
func emptied(log File, wait time.Duration) program {
	return program{
		Files: []File{log},
		Job: func(c *rdd.Context, a Args) (Answer, error) {
			failures := rdd.ReadText(c, log.Path(a)).Filter(func(line string) bool { return strings.Contains(line, "ERROR") })
			return tally(rdd.Map(rdd.Keys(rdd.TryMap(failures, parseLine)).Repartition(16), lookUp(wait)))
		},
		Want: func(a Args) Answer {
			return over(a.scaled(log.rows), func(i int64, emit func(int64)) {
				if isError(i) {
					emit(userOf(i))
				}
			})
		},
	}
}

// exploded makes many rows of each line of 1 KB, and then computes and waits for each.
func exploded(each, steps int64, wait time.Duration) program {
	return program{
		Files: []File{log1KB},
		Job: func(c *rdd.Context, a Args) (Answer, error) {
			n := a.scaled(each)
			many := rdd.FlatMap(rdd.TryMap(rdd.ReadText(c, log1KB.Path(a)), parseLine), func(p pair, emit func(int64)) {
				for j := range n {
					emit(p.Value*n + j)
				}
			})
			return tally(rdd.Map(rdd.Map(many.Repartition(32), grind(steps)), lookUp(wait)))
		},
		Want: func(a Args) Answer {
			result := ground(steps)
			return over(a.scaled(log1KB.rows)*a.scaled(each), func(i int64, emit func(int64)) { emit(result(i)) })
		},
	}
}
