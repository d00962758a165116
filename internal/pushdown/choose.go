package pushdown

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/database"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/internal/rewrite"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// placement is a search's answer.
type placement struct {
	crossplan.Solution
	keyed map[*spot]bool // those that take keys, if they end a statement
}

// Price returns the seconds that an optimized plan should take, split as well as
// it can be. It asks no database, and is for the driver alone.
func Price(c *rdd.Context, root rel.Node) float64 {
	v, err := newSurvey(bridge.Run(c), root, &rewrite.Estimator{})
	if err != nil {
		return crossplan.Impossible
	}
	return v.replan().Seconds
}

// choose places the operators. It asks the databases only what could pay for the asking.
func (v *survey) choose(ctx context.Context) []choice {
	defer func(began time.Time) { v.run.Driver.Planned(time.Since(began)) }(time.Now())
	best := v.replan()
	if v.run.Pushdown != "auto" {
		return v.choices(best)
	}
	for _, db := range v.dbs {
		best = v.inquire(ctx, db, best)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, db := range v.dbs {
		if v.ratesOf(db).countCores(ctx, best.Seconds) {
			best = v.search()
		}
		if v.dependsOnLink(db, best) && v.ratesOf(db).timeLink(ctx) {
			best = v.search()
		}
	}
	return v.choices(best)
}

// dependsOnLink reports whether a placement would be regretted, if a link that has
// never been timed proved slow.
func (v *survey) dependsOnLink(db *database.DB, best placement) bool {
	const slowByte = 1e-6
	r := v.ratesOf(db)
	if r.Embedded || r.timed {
		return false
	}
	defer func(link database.Link) { r.link = link }(r.link)
	r.link.Byte = slowByte
	return v.costs(best.keyed).Seconds(best.On) > v.search().Seconds+noticeable
}

// replan searches with fresh estimates.
func (v *survey) replan() placement {
	v.estimate()
	return v.search()
}

func (v *survey) search() placement {
	keyed := v.worthKeys()
	return placement{crossplan.Search(v.costs(keyed)), keyed}
}

// costs puts the whole price of a statement on moving its rows to the engine, since
// what an operator costs a database depends on those around it.
func (v *survey) costs(keyed map[*spot]bool) crossplan.Costs {
	costs := crossplan.Costs{Startup: make([]float64, 1+len(v.dbs))}
	nowhere := func() []float64 { return slices.Repeat([]float64{crossplan.Impossible}, len(costs.Startup)) }
	statements := make([]float64, len(v.spots))
	for i, at := range v.spots {
		node := crossplan.Node{Work: nowhere()}
		for _, input := range at.inputs {
			node.Parents = append(node.Parents, input.index)
		}
		if at.part != nil && !at.hedged {
			node.Work[v.platform(at.part.db)], statements[i] = 0, v.statement(at, keyed[at]).seconds
		}
		if !v.forced(at) {
			node.Work[engine] = v.inEngine(at)
		}
		costs.Nodes = append(costs.Nodes, node)
	}
	result := crossplan.Node{Parents: []int{len(v.spots) - 1}, Work: nowhere()}
	result.Work[engine] = 0
	costs.Nodes = append(costs.Nodes, result)
	costs.Move = func(parent, _, _, to int) float64 {
		if to != engine {
			return crossplan.Impossible
		}
		return statements[parent]
	}
	return costs
}

// forced reports whether an operator must run in its database.
func (v *survey) forced(at *spot) bool {
	return at.part != nil && (len(at.inputs) == 0 || v.run.Pushdown == "always" || at.node.Marks().Pin == "sql")
}

// worthKeys picks the statements that are to take keys, those that save most first.
func (v *survey) worthKeys() map[*spot]bool {
	var worth []*spot
	saved := map[*spot]float64{}
	for _, at := range v.spots {
		if at.keys != nil && at.keys.count(v.sizes) <= float64(at.keys.most) {
			if saved[at] = v.statement(at, false).seconds - v.statement(at, true).seconds; saved[at] > 0 {
				worth = append(worth, at)
			}
		}
	}
	slices.SortStableFunc(worth, func(a, b *spot) int { return cmp.Compare(saved[b], saved[a]) })
	return compatible(worth)
}

// compatible returns as many of the spots as can all take keys, preferring the
// first. No database both takes and gives any, or it could wait for itself.
func compatible(spots []*spot) map[*spot]bool {
	keyed, takers, givers := map[*spot]bool{}, map[int]bool{}, map[int]bool{}
	for _, at := range spots {
		taker, others := at.part.db.ID, at.keys.other.databases(map[int]bool{})
		if !givers[taker] && !slices.ContainsFunc(slices.Collect(maps.Keys(others)), func(id int) bool { return takers[id] }) {
			keyed[at], takers[taker] = true, true
			maps.Copy(givers, others)
		}
	}
	return keyed
}

// ends reports whether a spot is the last operator of a statement.
func (p placement) ends(at *spot) bool {
	return p.On[at.index] != engine && (at.above == nil || p.On[at.above.index] == engine)
}

func (v *survey) choices(best placement) []choice {
	choices := make([]choice, len(v.spots))
	for i, at := range v.spots {
		c := &choices[i]
		switch {
		case best.ends(at):
			c.Keyed = best.keyed[at]
			price := v.statement(at, c.Keyed)
			c.Forecast = database.Forecast{Rows: price.rows, Seconds: price.seconds, Basis: price.basis, RunnerUp: v.runnerUp(at, best)}
		case best.On[i] == engine:
			c.Forecast = database.Forecast{Rows: at.rows, Basis: at.basis}
			if there := at.part != nil; there && best.With[i][v.platform(at.part.db)] == crossplan.Impossible {
				c.Kept = "a join may multiply rows, and to find out would take about as long as to fetch its inputs"
			} else if there {
				c.Kept = fmt.Sprintf("the query should take %.2g s with it here and %.2g s with it there, where it would give about %.0f rows",
					best.Seconds, best.With[i][v.platform(at.part.db)], at.rows)
			}
		}
	}
	return choices
}

// runnerUp prices the next best end for a statement: with its last operator that
// does more than project in the engine, or with the one after it in the database.
func (v *survey) runnerUp(at *spot, best placement) (next *report.RunnerUp) {
	consider := func(at *spot, platform int, name string) {
		extra := max(0, best.With[at.index][platform]-best.Seconds)
		if extra < crossplan.Impossible && (next == nil || extra < next.ExtraSeconds) {
			next = &report.RunnerUp{Platform: crossplan.Platform(name), ExtraSeconds: extra}
		}
	}
	projects := func(at *spot) bool { _, ok := at.node.(*rel.Project); return ok }
	last, after := at, at.above
	for projects(last) {
		last = last.inputs[0]
	}
	for after != nil && projects(after) {
		after = after.above
	}
	consider(last, engine, string(crossplan.Local))
	if after != nil {
		consider(after, best.On[at.index], cmp.Or(at.part.db.Dialect.Traits().Platform, string(crossplan.SQL)))
	}
	return next
}
