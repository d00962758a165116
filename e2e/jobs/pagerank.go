package main

import (
	"fmt"
	"strconv"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// pagerank is PageRank as LDBC Graphalytics defines it, over the files --in.v and
// --in.e: ranks start at 1/n, and that of vertices without out-edges goes to all.
var _ = define("pagerank", func(c *rdd.Context, a args) (map[int64]float64, error) {
	const damping = 0.85
	vertices := rdd.TryMap(rdd.ReadText(c, a.In+".v"), func(line string) (p rdd.Pair[int64, rdd.None], err error) {
		p.Key, err = strconv.ParseInt(line, 10, 64)
		return p, err
	}).Cache()
	links := rdd.GroupByKey(rdd.TryMap(rdd.ReadText(c, a.In+".e"), func(line string) (edge rdd.Pair[int64, int64], err error) {
		_, err = fmt.Sscan(line, &edge.Key, &edge.Value)
		return edge, err
	})).Cache()
	count, err := vertices.Count()
	if err != nil {
		return nil, err
	}
	n, sum := float64(count), func(x, y float64) float64 { return x + y }

	ranks := rdd.MapValues(vertices, func(rdd.None) float64 { return 1 / n })
	for range a.Rounds {
		stranded, err := rdd.Values(rdd.AntiJoin(ranks, links)).Fold(0, sum)
		if err != nil {
			return nil, err
		}
		shares := rdd.FlatMap(rdd.Values(rdd.Join(links, ranks)), func(v rdd.Joined[[]int64, float64], emit func(rdd.Pair[int64, float64])) {
			for _, target := range v.Left {
				emit(rdd.KV(target, v.Right/float64(len(v.Left))))
			}
		})
		ranks = rdd.MapValues(rdd.LeftJoin(vertices, rdd.ReduceByKey(shares, sum)), func(v rdd.Joined[rdd.None, rdd.Optional[float64]]) float64 {
			return (1-damping)/n + damping*(v.Right.Value+stranded/n)
		})
	}
	return rdd.CollectMap(ranks)
})
