// Regions totals the paid orders in a SQLite database by the region of their
// store, which a CSV file gives. SQLite filters and sums, so that one row for
// each store leaves it: --explain shows the statement.
package main

import (
	"errors"
	"os"

	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
	_ "github.com/gamelan-dataflow/gamelan/table/sqlite"
)

// Args are the job's flags.
type Args struct {
	DB         string `required:"" help:"The database, as sqlite:PATH, or sqlite:PATH?mode=rwc to create it."`
	Stores     string `help:"A CSV file with the columns store_id and region."`
	MakeOrders int64  `help:"Only create the table orders, with this many made-up rows."`
}

type order struct {
	ID, StoreID, Cents int64
	Status             string
}

func madeUp(id int64) order {
	o := order{ID: id, StoreID: id % 7, Cents: 100 + id*37%5000, Status: "paid"}
	if id%10 == 0 {
		o.Status = "refunded"
	}
	return o
}

var regions = rdd.Define("regions", func(c *rdd.Context, a Args) (none rdd.None, _ error) {
	db, col := table.Open(c, a.DB), table.Col
	if a.MakeOrders > 0 {
		return none, db.Create("orders", table.FromDataset(rdd.Map(rdd.Range(c, a.MakeOrders), madeUp)))
	} else if a.Stores == "" {
		return none, errors.New("pass --stores or --make-orders")
	}
	byStore := db.Table("orders").
		Filter(col("status").Eq("paid")).
		GroupBy(col("store_id")).
		Agg(table.CountRows().As("orders"), table.Sum(col("cents")).As("cents"))
	return none, byStore.Join(table.ReadCSV(c, a.Stores), table.Using("store_id")).
		GroupBy(col("region")).
		Agg(table.Sum(col("orders")).As("orders"), table.Sum(col("cents")).As("cents")).
		Sort(col("cents").Desc()).
		Print(os.Stdout, table.Aligned)
})

func main() { rdd.Main(regions) }
