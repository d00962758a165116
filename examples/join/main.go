// Join sums the cents of orders by their customer's country, and writes
// "country<TAB>cents" lines.
package main

import (
	"fmt"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Args are the job's flags.
type Args struct {
	In  string `required:"" help:"Folder with orders.csv and customers.csv."`
	Out string `required:"" help:"Folder to write."`
}

// A struct names only the columns that the job needs.
type (
	order    struct{ CustomerID, Cents int64 }
	customer struct {
		CustomerID int64
		Country    string
	}
)

var join = rdd.Define("join", func(c *rdd.Context, a Args) (rdd.None, error) {
	orders := rdd.Map(rdd.ReadCSV[order](c, a.In+"/orders.csv"), func(o order) rdd.Pair[int64, int64] {
		return rdd.KV(o.CustomerID, o.Cents)
	})
	countries := rdd.Map(rdd.ReadCSV[customer](c, a.In+"/customers.csv"), func(c customer) rdd.Pair[int64, string] {
		return rdd.KV(c.CustomerID, c.Country)
	})
	spent := rdd.Map(rdd.Join(orders, countries), func(p rdd.Pair[int64, rdd.Joined[int64, string]]) rdd.Pair[string, int64] {
		return rdd.KV(p.Value.Right, p.Value.Left)
	})
	totals := rdd.ReduceByKey(spent, func(x, y int64) int64 { return x + y }, rdd.Partitions(1))
	lines := rdd.Map(totals, func(p rdd.Pair[string, int64]) string { return fmt.Sprintf("%s\t%d", p.Key, p.Value) })
	return rdd.None{}, rdd.WriteText(lines, a.Out)
})

func main() { rdd.Main(join) }
