package cases

import (
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
	_ "github.com/gamelan-dataflow/gamelan/table/postgres" // for its URLs
	_ "github.com/gamelan-dataflow/gamelan/table/sqlite"   // likewise
)

var queries = []Case{
	aggregate(Postgres, orders).as("pg-aggregate", "a filter and a sum over 2 million rows", 2, Narrow),
	selectiveJoin(Postgres, orders).as("pg-selective-join", "a join keeps a thousandth of 2 million rows", 2, Narrow),
	multiplyingJoin(Postgres, posts).as("pg-multiplying-join", "a join makes 2.6 million rows of 16,000, for a Go function", 2, Narrow),
	scored(Postgres, orders, 1500).as("pg-costly-function", "a filter leaves 200,000 rows of 8 µs each", 1, Narrow),
	multiplyingJoin(Postgres, stalePosts).as("pg-stale-multiplying", "that multiplying join, whose statistics say one to one", 2, Narrow),
	staleSelectiveJoin().as("pg-stale-selective", "a join of a million rows gives 16,000, and its statistics say 160 million", 2, Narrow),
	fileJoin(Postgres, orders, 200, 500).as("pg-small-file", "200 keys in a file, joined to 2 million rows", 2, Narrow),
	fileJoin(Postgres, orders, 10_000, 10).as("pg-tenth-file", "a tenth of the keys in a file, joined to 2 million rows", 2, Narrow),
	fileJoin(Postgres, fewOrders, 1e5, 1).as("pg-large-file", "a file with every key, joined to 300,000 rows", 2, Narrow),
	selectiveJoin(SQLite, fewOrders).as("sqlite-selective-join", "a join keeps a thousandth of 300,000 rows", 2, Narrow),
	multiplyingJoin(SQLite, posts).as("sqlite-multiplying-join", "a join makes 2.6 million rows of 16,000, for a Go function", 2, Narrow),
	fileJoin(SQLite, fewOrders, 200, 500).as("sqlite-small-file", "200 keys in a file, joined to 300,000 rows", 2, Narrow),
}

var col = table.Col

func (t Table) open(c *rdd.Context, a Args) table.Table { return table.Open(c, a.URL).Table(t.name) }

// total counts the rows and sums their cents, in relational operators.
func total(t table.Table) (Answer, error) {
	return table.ToDataset[Answer](t.Agg(table.CountRows().As("count"), table.Coalesce(table.Sum(col("cents")), 0).As("sum"))).First()
}

// pairs hands two columns to Go functions.
func pairs(t table.Table, key, value string) rdd.Dataset[pair] {
	return table.ToDataset[pair](t.Select(col(key).As("key"), col(value).As("value")))
}

// centsWhere is the answer for the cents of some orders.
func centsWhere(n int64, keep func(order int64) bool) Answer {
	return over(n, func(i int64, emit func(int64)) {
		if keep(i) {
			emit(centsOf(i))
		}
	})
}

func aggregate(db Database, orders Table) program {
	return program{
		Database: db, Tables: []Table{orders},
		Job: func(c *rdd.Context, a Args) (Answer, error) {
			return total(orders.open(c, a).Filter(col("cents").Lt(5000)))
		},
		Want: func(a Args) Answer {
			return centsWhere(a.scaled(orders.rows), func(i int64) bool { return centsOf(i) < 5000 })
		},
	}
}

// selectiveJoin sums the orders of one segment's customers.
func selectiveJoin(db Database, orders Table) program {
	return program{
		Database: db, Tables: []Table{orders, customers},
		Job: func(c *rdd.Context, a Args) (Answer, error) {
			segment := customers.open(c, a).Filter(col("segment").Eq(0)).Select(col("id").As("customer"))
			return total(orders.open(c, a).Join(segment, table.Using("customer")))
		},
		Want: func(a Args) Answer {
			known := a.scaled(customers.rows)
			return centsWhere(a.scaled(orders.rows), func(i int64) bool { return customerOf(i) < known && customerOf(i)%997 == 0 })
		},
	}
}

func likeness(p pair) int64 { return p.Key ^ p.Value }

// multiplyingJoin compares each two posts that share a tag.
func multiplyingJoin(db Database, posts Table) program {
	return program{
		Database: db, Tables: []Table{posts}, PartlySQL: true,
		Job: func(c *rdd.Context, a Args) (Answer, error) {
			all := posts.open(c, a)
			return tally(rdd.Map(pairs(all.As("a").Join(all.As("b"), col("a.tag").Eq(col("b.tag"))), "a.id", "b.id"), likeness))
		},
		Want: func(a Args) Answer {
			n := a.scaled(posts.rows)
			return over(n, func(i int64, emit func(int64)) {
				for j := i % tagCount; j < n; j += tagCount {
					emit(i ^ j)
				}
			})
		},
	}
}

func staleSelectiveJoin() program {
	return program{
		Database: Postgres, Tables: []Table{staleVisits, posts}, PartlySQL: true,
		Job: func(c *rdd.Context, a Args) (Answer, error) {
			joined := staleVisits.open(c, a).As("v").Join(posts.open(c, a).As("p"), col("v.tag").Eq(col("p.tag")))
			return tally(rdd.Map(pairs(joined, "v.id", "p.id"), likeness))
		},
		Want: func(a Args) Answer {
			return over(a.scaled(posts.rows), func(i int64, emit func(int64)) {
				if visit := i % tagCount; visit < a.scaled(staleVisits.rows) {
					emit(visit ^ i)
				}
			})
		},
	}
}

// scored grinds the cents of the smallest tenth of the orders.
func scored(db Database, orders Table, steps int64) program {
	return program{
		Database: db, Tables: []Table{orders}, PartlySQL: true,
		Job: func(c *rdd.Context, a Args) (Answer, error) {
			return tally(rdd.Map(rdd.Values(pairs(orders.open(c, a).Filter(col("cents").Lt(1000)), "id", "cents")), grind(steps)))
		},
		Want: func(a Args) Answer {
			result := ground(steps)
			return over(a.scaled(orders.rows), func(i int64, emit func(int64)) {
				if centsOf(i) < 1000 {
					emit(result(centsOf(i)))
				}
			})
		},
	}
}

// fileJoin sums the orders of the customers that a file lists.
func fileJoin(db Database, orders Table, keys, step int64) program {
	wanted := wantedOf(keys, step)
	return program{
		Database: db, Tables: []Table{orders}, Files: []File{wanted}, PartlySQL: true,
		Job: func(c *rdd.Context, a Args) (Answer, error) {
			return total(orders.open(c, a).Join(table.ReadCSV(c, wanted.Path(a)), table.Using("customer")))
		},
		Want: func(a Args) Answer {
			end := a.scaled(keys) * step
			return centsWhere(a.scaled(orders.rows), func(i int64) bool { return customerOf(i)%step == 0 && customerOf(i) < end })
		},
	}
}
