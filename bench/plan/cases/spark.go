package cases

import (
	"strconv"

	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
	_ "github.com/gamelan-dataflow/gamelan/table/spark" // for its URLs
)

var onSpark = []Case{
	offeredFile(1000).as("spark-small-file", "a filter and a sum over 10 KB of CSV that Spark can see", 2, Narrow, func(k *Case) { k.Avoid = "spark" }),
	offeredFile(4e6).as("spark-large-file", "the same over 50 MB", 1, Narrow),
	aggregate(Spark, orders).as("spark-aggregate", "a filter and a sum over 2 million rows", 2, Narrow),
	multiplyingJoin(Spark, posts).as("spark-multiplying-join", "a join makes 2.6 million rows of 16,000, for a Go function", 2, Narrow),
	uniqueJoin(Spark, posts).as("spark-unique-join", "a join of the same tables makes 16,000 rows, for a Go function", 2, Narrow),
	selectiveJoin(Spark, orders).as("spark-selective-join", "a join keeps a thousandth of 2 million rows", 2, Narrow),
}

// offeredFile sums a file of orders in a run that has opened Spark.
func offeredFile(rows int64) program {
	file := File{name: "orders.csv", rows: rows, header: "id,cents\n", line: func(b []byte, i int64) []byte {
		return strconv.AppendInt(append(strconv.AppendInt(b, i, 10), ','), centsOf(i), 10)
	}}
	return program{
		Database: Spark, Files: []File{file},
		Job: func(c *rdd.Context, a Args) (Answer, error) {
			table.Open(c, a.URL)
			return total(table.ReadCSV(c, file.Path(a)).Filter(col("cents").Lt(5000)))
		},
		Want: func(a Args) Answer {
			return centsWhere(a.scaled(rows), func(i int64) bool { return centsOf(i) < 5000 })
		},
	}
}

// uniqueJoin pairs each post with itself. No statistic that a dialect has of Spark tells it from [multiplyingJoin].
func uniqueJoin(db Database, posts Table) program {
	return program{
		Database: db, Tables: []Table{posts}, PartlySQL: true,
		Job: func(c *rdd.Context, a Args) (Answer, error) {
			all := posts.open(c, a)
			return tally(rdd.Map(pairs(all.As("a").Join(all.As("b"), col("a.id").Eq(col("b.id"))), "a.id", "b.tag"), likeness))
		},
		Want: func(a Args) Answer {
			return over(a.scaled(posts.rows), func(i int64, emit func(int64)) { emit(i ^ i%tagCount) })
		},
	}
}
