package table_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
)

type Sale struct {
	Store string
	Cents int64
}

var exampleSales = []Sale{{"north", 250}, {"south", 900}, {"north", 1200}, {"west", 40}}

// runExample runs a job function. A program would give its job to rdd.Main.
func runExample(fn func(c *rdd.Context) error) {
	job := rdd.Define("example", func(c *rdd.Context, _ rdd.None) (rdd.None, error) { return rdd.None{}, fn(c) })
	if _, err := job.Run(context.Background(), rdd.None{}); err != nil {
		log.Fatal(err)
	}
}

func Example() {
	runExample(func(c *rdd.Context) error {
		return table.FromRows(c, exampleSales).
			Filter(table.Col("cents").Ge(100)).
			GroupBy(table.Col("store")).
			Agg(table.Sum(table.Col("cents")).As("total"), table.CountRows()).
			Sort(table.Col("total").Desc()).
			Print(os.Stdout, table.Aligned)
	})
	// Output:
	//  store | total | count
	// -------+-------+-------
	//  north |  1450 |     2
	//  south |   900 |     1
	// (2 rows)
}

func ExampleSQL() {
	runExample(func(c *rdd.Context) error {
		tables := table.Tables{"sales": table.FromRows(c, exampleSales)}
		best, err := table.Collect[Sale](table.SQL(c, `
			select store, max(cents) as cents from sales where store <> $1 group by store order by store`, tables, "west"))
		fmt.Println(best)
		return err
	})
	// Output: [{north 1200} {south 900}]
}

func ExampleTable_Join() {
	runExample(func(c *rdd.Context) error {
		col, sales := table.Col, table.FromRows(c, exampleSales)
		return sales.As("a").
			Join(sales.As("b"), table.And(col("a.store").Eq(col("b.store")), col("a.cents").Lt(col("b.cents")))).
			Select(col("a.store"), col("b.cents").Sub(col("a.cents")).As("gap")).
			Print(os.Stdout, table.CSV)
	})
	// Output:
	// store,gap
	// north,950
}

func ExampleExpr_Over() {
	runExample(func(c *rdd.Context) error {
		cents := table.Col("cents")
		rising := table.Window{OrderBy: []table.SortKey{cents.Asc()}}
		return table.FromRows(c, exampleSales).
			With(table.Sum(cents).Over(rising).As("so_far"), table.When(cents.Gt(500), "large").Else("small").As("size")).
			Sort(cents.Asc()).
			Print(os.Stdout, table.CSV)
	})
	// Output:
	// store,cents,so_far,size
	// west,40,40,small
	// north,250,290,small
	// south,900,1190,large
	// north,1200,2390,large
}

func ExampleToDataset() {
	runExample(func(c *rdd.Context) error {
		large := table.FromRows(c, exampleSales).Filter(table.Col("cents").Gt(500))
		discounted := rdd.Map(table.ToDataset[Sale](large), func(s Sale) Sale { return Sale{s.Store, s.Cents * 9 / 10} })
		return table.FromDataset(discounted).Agg(table.Sum(table.Col("cents"))).Print(os.Stdout, table.JSONLines)
	})
	// Output: {"sum":1890}
}
