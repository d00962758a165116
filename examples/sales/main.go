// Sales reads till receipts from CSV into structs, and writes their totals as
// "name<TAB>number" lines.
package main

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Args are the job's flags.
type Args struct {
	In  string `required:"" help:"File, folder or glob of CSV with the columns id, sold, store, product, quantity, price and paid."`
	Out string `required:"" help:"Folder to write."`
}

type sale struct {
	ID       int64
	Sold     time.Time
	Store    string
	Product  string
	Quantity int64
	Price    float64
	Paid     bool
}

type totals struct{ sales, lastID, lastSold, online, gifts, unpaidCents int64 }

func add(t *totals, s sale) *totals {
	t.sales, t.lastID, t.lastSold = t.sales+1, max(t.lastID, s.ID), max(t.lastSold, s.Sold.Unix())
	if s.Store == "online" {
		t.online++
	}
	if strings.HasSuffix(s.Product, ", wrapped") {
		t.gifts++
	}
	if !s.Paid {
		t.unpaidCents += s.Quantity * int64(math.Round(100*s.Price))
	}
	return t
}

func merge(a, b *totals) *totals {
	return &totals{
		a.sales + b.sales, max(a.lastID, b.lastID), max(a.lastSold, b.lastSold),
		a.online + b.online, a.gifts + b.gifts, a.unpaidCents + b.unpaidCents,
	}
}

var sales = rdd.Define("sales", func(c *rdd.Context, a Args) (rdd.None, error) {
	t, err := rdd.Aggregate(rdd.ReadCSV[sale](c, a.In), func() *totals { return &totals{} }, add, merge)
	if err != nil {
		return rdd.None{}, err
	}
	text := fmt.Sprintf("sales\t%d\nlast id\t%d\nlast sold\t%d\nonline\t%d\ngifts\t%d\nunpaid cents\t%d",
		t.sales, t.lastID, t.lastSold, t.online, t.gifts, t.unpaidCents)
	return rdd.None{}, rdd.WriteText(rdd.Parallelize(c, []string{text}), a.Out)
})

func main() { rdd.Main(sales) }
