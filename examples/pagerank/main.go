// Pagerank ranks the vertices of a graph of "src dst" lines, and writes
// "vertex<TAB>rank" lines. A vertex that nothing flows into drops out.
package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Args are the job's flags.
type Args struct {
	In     string `required:"" help:"File, folder or glob to read."`
	Out    string `required:"" help:"Folder to write."`
	Rounds int    `default:"10" help:"How many times rank flows."`
}

var pageRank = rdd.Define("pagerank", func(c *rdd.Context, a Args) (rdd.None, error) {
	lines := rdd.ReadText(c, a.In).Filter(func(line string) bool { return strings.TrimSpace(line) != "" })
	links := rdd.GroupByKey(rdd.TryMap(lines, parseEdge)).Cache()

	// links and ranks stay partitioned alike, so only the shares are shuffled.
	ranks := rdd.MapValues(links, func([]int64) float64 { return 1 })
	for range a.Rounds {
		shares := rdd.FlatMap(rdd.Join(links, ranks), func(p rdd.Pair[int64, rdd.Joined[[]int64, float64]], emit func(rdd.Pair[int64, float64])) {
			targets, rank := p.Value.Left, p.Value.Right
			for _, target := range targets {
				emit(rdd.KV(target, rank/float64(len(targets))))
			}
		})
		inflow := rdd.ReduceByKey(shares, func(x, y float64) float64 { return x + y }, rdd.Partitions(links.NumPartitions()))
		ranks = rdd.MapValues(inflow, func(sum float64) float64 { return 0.15 + 0.85*sum })
	}
	out := rdd.Map(ranks, func(p rdd.Pair[int64, float64]) string { return fmt.Sprintf("%d\t%v", p.Key, p.Value) })
	return rdd.None{}, rdd.WriteText(out, a.Out)
})

func parseEdge(line string) (edge rdd.Pair[int64, int64], err error) {
	src, dst, _ := strings.Cut(strings.TrimSpace(line), " ")
	if edge.Key, err = strconv.ParseInt(src, 10, 64); err == nil {
		edge.Value, err = strconv.ParseInt(dst, 10, 64)
	}
	if err != nil {
		return edge, fmt.Errorf("%q is not two whole numbers with a space between", line)
	}
	return edge, nil
}

func main() { rdd.Main(pageRank) }
