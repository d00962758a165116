// Kmeans finds 16 centres among points of 16 comma-separated numbers, starting
// from the first 16 points, and writes a centre a line.
package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Args are the job's flags.
type Args struct {
	In     string `required:"" help:"File, folder or glob to read."`
	Out    string `required:"" help:"Folder to write."`
	Rounds int    `default:"10" help:"How many times the centres move."`
}

const k, dimensions = 16, 16

type point [dimensions]float64

// tally sums up the points that are nearest to one centre.
type tally struct {
	sum   point
	count float64
}

func (t *tally) add(sum *point, count float64) {
	for d, x := range sum {
		t.sum[d] += x
	}
	t.count += count
}

var kMeans = rdd.Define("kmeans", func(c *rdd.Context, a Args) (rdd.None, error) {
	lines := rdd.ReadText(c, a.In).Filter(func(line string) bool { return strings.TrimSpace(line) != "" })
	points := rdd.TryMap(lines, parsePoint).Cache()
	centres, err := points.Take(k)
	if err != nil {
		return rdd.None{}, err
	}
	for range a.Rounds {
		// The closures capture centres, which the action before gave.
		tallies, err := rdd.Aggregate(points,
			func() []tally { return make([]tally, len(centres)) },
			func(tallies []tally, p point) []tally {
				tallies[nearest(centres, &p)].add(&p, 1)
				return tallies
			},
			func(tallies, more []tally) []tally {
				for i := range tallies {
					tallies[i].add(&more[i].sum, more[i].count)
				}
				return tallies
			})
		if err != nil {
			return rdd.None{}, err
		}
		for i, t := range tallies {
			for d := 0; d < dimensions && t.count > 0; d++ {
				centres[i][d] = t.sum[d] / t.count
			}
		}
	}
	out := rdd.Map(rdd.Parallelize(c, centres, rdd.Partitions(1)), func(p point) string { return strings.Trim(fmt.Sprint(p), "[]") })
	return rdd.None{}, rdd.WriteText(out, a.Out)
})

func nearest(centres []point, p *point) int {
	best, least := 0, math.Inf(1)
	for i := range centres {
		distance := 0.0
		for d, x := range &centres[i] {
			distance += (p[d] - x) * (p[d] - x)
		}
		if distance < least {
			best, least = i, distance
		}
	}
	return best
}

func parsePoint(line string) (p point, err error) {
	if strings.Count(line, ",") != dimensions-1 {
		return p, fmt.Errorf("%q is not %d numbers with commas between", line, dimensions)
	}
	d := 0
	for field := range strings.SplitSeq(line, ",") {
		if p[d], err = strconv.ParseFloat(strings.TrimSpace(field), 64); err != nil {
			return p, fmt.Errorf("%q in %q is not a number", field, line)
		}
		d++
	}
	return p, nil
}

func main() { rdd.Main(kMeans) }
