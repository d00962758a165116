// Shortestpaths finds the distance from one vertex to every vertex that it can
// reach, in a graph of "src dst weight" lines, and writes "vertex<TAB>distance"
// lines. A line without a weight has weight 1.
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
	Source int64  `default:"1" help:"The vertex to start from."`
	Hops   bool   `help:"Count edges, whatever their weights."`
}

type edge struct {
	to     int64
	weight float64
}

// best is the shortest known way to a vertex, and whether the last round found it.
type best struct {
	distance float64
	fresh    bool
}

var shortestPaths = rdd.Define("shortestpaths", func(c *rdd.Context, a Args) (rdd.None, error) {
	lines := rdd.ReadText(c, a.In).Filter(func(line string) bool { return strings.TrimSpace(line) != "" })
	n := lines.NumPartitions()
	edges := rdd.PartitionByHash(rdd.TryMap(lines, parseEdge), n).Cache()
	known := rdd.PartitionByHash(rdd.Parallelize(c, []rdd.Pair[int64, best]{rdd.KV(a.Source, best{0, true})}), n).Cache()
	isFresh := func(p rdd.Pair[int64, best]) bool { return p.Value.fresh }

	// Each round follows the edges of the vertices that the round before improved.
	for improved := int64(1); improved > 0; {
		offers := rdd.Map(rdd.Join(edges, known.Filter(isFresh)), func(p rdd.Pair[int64, rdd.Joined[edge, best]]) rdd.Pair[int64, float64] {
			if a.Hops {
				p.Value.Left.weight = 1
			}
			return rdd.KV(p.Value.Left.to, p.Value.Right.distance+p.Value.Left.weight)
		})
		least := rdd.ReduceByKey(offers, func(x, y float64) float64 { return min(x, y) }, rdd.Partitions(n))
		next := rdd.MapValues(rdd.FullJoin(known, least), func(both rdd.Joined[rdd.Optional[best], rdd.Optional[float64]]) best {
			old, offer := both.Left, both.Right
			if offer.Found && (!old.Found || offer.Value < old.Value.distance) {
				return best{offer.Value, true}
			}
			return best{old.Value.distance, false}
		}).Cache()

		var err error
		if improved, err = next.Filter(isFresh).Count(); err != nil {
			return rdd.None{}, err
		}
		known.Uncache()
		known = next
	}
	out := rdd.Map(known, func(p rdd.Pair[int64, best]) string { return fmt.Sprintf("%d\t%v", p.Key, p.Value.distance) })
	return rdd.None{}, rdd.WriteText(out, a.Out)
})

func parseEdge(line string) (p rdd.Pair[int64, edge], err error) {
	fields := strings.Fields(line)
	if len(fields) == 2 {
		fields = append(fields, "1")
	}
	if len(fields) == 3 {
		p.Key, err = strconv.ParseInt(fields[0], 10, 64)
		if err == nil {
			p.Value.to, err = strconv.ParseInt(fields[1], 10, 64)
		}
		if err == nil {
			p.Value.weight, err = strconv.ParseFloat(fields[2], 64)
		}
		if err == nil && p.Value.weight >= 0 {
			return p, nil
		}
	}
	return p, fmt.Errorf("%q is not two whole numbers and a weight of 0 or more", line)
}

func main() { rdd.Main(shortestPaths) }
