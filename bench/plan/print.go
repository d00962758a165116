package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gamelan-dataflow/gamelan/bench/figures"
	"github.com/gamelan-dataflow/gamelan/bench/plan/cases"
)

// The targets, for the first run and the second.
var meanTarget, worstTarget = [2]float64{1.15, 1.05}, [2]float64{2, 1.25}

const (
	winsTarget     = 3
	planningTarget = 0.01
	growthTarget   = 2
)

func (r *results) markdown() string {
	var b strings.Builder
	for _, list := range []string{mainList, laterList} {
		if outcomes := r.of(list); len(outcomes) > 0 {
			fmt.Fprintf(&b, "## The %s cases: %d\n\n%s\n%s\n", list, len(outcomes), caseTable(outcomes), summaryTable(list, r.Lists[list]))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Skipped)) {
		fmt.Fprintf(&b, "- %s was skipped: %s\n", name, r.Skipped[name])
	}
	for _, name := range slices.Sorted(maps.Keys(r.Failed)) {
		fmt.Fprintf(&b, "- **%s failed**, and is in no figure\n", name)
	}
	fmt.Fprintf(&b, "- Seconds of the whole process, the median of %d; > marks a placement that was stopped. Pairs are of the first run and the second.\n", r.Runs)
	if r.Scale != 1 {
		fmt.Fprintf(&b, "- Inputs: **%v times their sizes**\n", r.Scale)
	}
	fmt.Fprintf(&b, "- Hardware: %s\n", r.Hardware)
	return b.String()
}

func (t timing) cell() string {
	if t.Stopped {
		return ">" + figures.Seconds(t.Seconds)
	}
	return figures.Seconds(t.Seconds)
}

func (t timing) planningShare() string {
	if t.Planning == nil {
		return figures.None
	}
	return percent(*t.Planning / t.Seconds)
}

func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

func caseTable(outcomes []outcome) string {
	rows := [][]string{{"case", "auto used", "auto", "local (pushdown always, never)", "cluster (the same)", "regret", "planning"}}
	for _, o := range outcomes {
		forced := func(platform string) string {
			if t, ok := o.Forced[platform]; ok {
				return t.cell()
			}
			return o.Forced[platform+"+always"].cell() + ", " + o.Forced[platform+"+never"].cell()
		}
		used := slices.Compact([]string{strings.Join(o.First.Platforms, "+"), strings.Join(o.Second.Platforms, "+")})
		rows = append(rows, []string{
			o.Name, strings.Join(used, ", "), o.First.cell() + ", " + o.Second.cell(), forced("local"), forced("cluster"),
			fmt.Sprintf("%.2f, %.2f", o.First.Regret, o.Second.Regret), o.First.planningShare() + ", " + o.Second.planningShare(),
		})
	}
	return figures.Markdown(rows, 2)
}

func summaryTable(list string, runs [2]summary) string {
	rows := [][]string{{"measure", "run", "figure", "target", "met"}}
	for i, s := range runs {
		row := func(measure, figure, target string, met bool) {
			rows = append(rows, []string{measure, []string{"first", "second"}[i], figure, target, figures.Verdict(met)})
		}
		atMost := func(measure string, figure, target float64, note string) {
			row(measure, fmt.Sprintf("%.3f%s", figure, note), fmt.Sprint("at most ", target), figure <= target)
		}
		wins := func(over string, names []string) {
			figure := strings.TrimSuffix(fmt.Sprintf("%d (%s)", len(names), strings.Join(names, ", ")), " ()")
			row(fmt.Sprintf("cases %v× as fast as %s", winFactor, over), figure, fmt.Sprint("at least ", winsTarget), len(names) >= winsTarget)
		}
		atMost("regret, geometric mean", s.Mean, meanTarget[i], "")
		atMost("the same, with each win counted as 1", s.MeanOfLosses, meanTarget[i], "")
		atMost("regret, worst", s.Worst, worstTarget[i], " ("+s.WorstCase+")")
		if list == mainList {
			wins("any single platform", s.BeatSingle)
			wins("any forced placement", s.BeatForced)
		}
		if s.PlanningCase != "" {
			row("planning's highest share of a run over a second", percent(s.PlanningShare)+" ("+s.PlanningCase+")", "under "+percent(planningTarget), s.PlanningShare < planningTarget)
		}
		if s.Growth > 0 {
			atMost("planning for each operator, of 1,000 ÷ of 100", s.Growth, growthTarget, "")
		}
	}
	return figures.Markdown(rows, 2)
}

// describe is the table of --list.
func describe(chosen []listed) string {
	clusters := map[cases.Cluster]string{cases.Narrow: "2 × 1 slot", cases.Wide: "2 × 8 slots", cases.Far: "16 slots, far"}
	rows := [][]string{{"case", "list", "job", "cluster", "driver's slots"}}
	for _, k := range chosen {
		rows = append(rows, []string{k.Name, k.list, k.About, clusters[k.Cluster], strconv.Itoa(k.Slots)})
	}
	return figures.Markdown(rows, 4)
}
