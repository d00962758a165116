package main

import (
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/bench/figures"
)

// The chart's measures, in pixels.
const (
	chartWidth, margin = 760, 16
	barsAt, longestBar = 270, 400
	lineHeight         = 18
)

type bar struct {
	label, colour string
	result        result
}

// chart draws the local times as SVG, each job to its own scale. It is empty if there are none.
func (r results) chart() string {
	var b strings.Builder
	y := margin + 2*lineHeight
	group := func(title, job string, warm, cold result) {
		bars := slices.DeleteFunc([]bar{
			{"Gamelan", "#0072b2", r[entry{job, local, gamelan}]},
			{"DuckDB", "#999999", r[entry{job, local, duckDB}]},
			{"Spark, warm", "#f0c566", warm},
			{"Spark", "#e69f00", cold},
		}, func(b bar) bool { return !b.result.measured() })
		if len(bars) == 0 {
			return
		}
		var longest float64
		for _, bar := range bars {
			longest = max(longest, bar.result.seconds())
		}
		fmt.Fprintf(&b, "<text x='%d' y='%d' font-weight='bold'>%s</text>\n", margin, y+12, html.EscapeString(title))
		for _, bar := range bars {
			width := longestBar * bar.result.seconds() / longest
			fmt.Fprintf(&b, "<text x='%d' y='%d' text-anchor='end'>%s</text>", barsAt-8, y+12, bar.label)
			fmt.Fprintf(&b, "<rect x='%d' y='%d' width='%.1f' height='%d' fill='%s'/>", barsAt, y, width, lineHeight-3, bar.colour)
			fmt.Fprintf(&b, "<text x='%.1f' y='%d'>%s s</text>\n", barsAt+width+6, y+12, figures.Seconds(bar.result.seconds()))
			y += lineHeight
		}
		y += lineHeight
	}
	for _, w := range workloads {
		if w.hasSpark() {
			group(w.title(), w.name, r.fasterSpark(w.name, local, sparkRDDWarm, sparkDataFrameWarm), r.fasterSpark(w.name, local, sparkRDD, sparkDataFrame))
		}
	}
	group("TPC-H, 22 queries", tpchJob, r[entry{tpchJob, local, sparkWarm}], r[entry{tpchJob, local, sparkCold}])
	if b.Len() == 0 {
		return ""
	}
	const title = "Seconds on " + cores + " cores; shorter is faster. Each job has its own scale, and Spark uses its faster API."
	return fmt.Sprintf(`<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' role='img' font-family='sans-serif' font-size='12' fill='#222'>
<title>%s</title>
<rect width='100%%' height='100%%' fill='#fff'/>
<text x='%d' y='%d' font-size='13'>%[3]s</text>
%[6]s</svg>
`, chartWidth, y, title, margin, margin+12, b.String())
}
