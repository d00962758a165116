// Join sums the cents of orders by their customer's country, and writes
// "country<TAB>cents" lines.
package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Args are the job's flags.
type Args struct {
	In  string `required:"" help:"Folder with orders.csv and customers.csv."`
	Out string `required:"" help:"Folder to write."`
}

var join = rdd.Define("join", func(c *rdd.Context, a Args) (rdd.None, error) {
	orders := rdd.TryMap(body(c, a.In+"/orders.csv", "order_id,"), func(line string) (p rdd.Pair[int64, int64], err error) {
		_, rest, _ := strings.Cut(line, ",")
		customer, rest, _ := strings.Cut(rest, ",")
		cents, _, _ := strings.Cut(rest, ",")
		if p.Key, err = strconv.ParseInt(customer, 10, 64); err == nil {
			p.Value, err = strconv.ParseInt(cents, 10, 64)
		}
		return p, err
	})
	countries := rdd.TryMap(body(c, a.In+"/customers.csv", "customer_id,"), func(line string) (rdd.Pair[int64, string], error) {
		id, _, _ := strings.Cut(line, ",")
		customer, err := strconv.ParseInt(id, 10, 64)
		return rdd.KV(customer, line[strings.LastIndexByte(line, ',')+1:]), err
	})
	spent := rdd.Map(rdd.Join(orders, countries), func(p rdd.Pair[int64, rdd.Joined[int64, string]]) rdd.Pair[string, int64] {
		return rdd.KV(p.Value.Right, p.Value.Left)
	})
	totals := rdd.ReduceByKey(spent, func(x, y int64) int64 { return x + y }, rdd.Partitions(1))
	lines := rdd.Map(totals, func(p rdd.Pair[string, int64]) string { return fmt.Sprintf("%s\t%d", p.Key, p.Value) })
	return rdd.None{}, rdd.WriteText(lines, a.Out)
})

func body(c *rdd.Context, path, header string) rdd.Dataset[string] {
	return rdd.ReadText(c, path).Filter(func(line string) bool { return line != "" && !strings.HasPrefix(line, header) })
}

func main() { rdd.Main(join) }
