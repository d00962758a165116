package main

import (
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/bench/figures"
)

// A target bounds a ratio, or a summary of one ratio for each example.
type target struct {
	measure string
	jobs    []string
	ratio   func(job string) (over, under result)
	of      func(result) float64
	atMost  bool
	bound   float64
	mean    bool // the bound is on the geometric mean, and not on each
}

// fastest returns the result with the least time, or none unless each has been measured.
func (r results) fastest(job string, m mode, engines ...engine) (best result) {
	for _, e := range engines {
		this := r[entry{job, m, e}]
		if !this.measured() {
			return result{}
		}
		if !best.measured() || this.seconds() < best.seconds() {
			best = this
		}
	}
	return best
}

// fasterSpark returns the result of the faster of the APIs that have a job.
func (r results) fasterSpark(job string, m mode, rdd, dataFrame engine) result {
	if slices.ContainsFunc(workloads, func(w workload) bool { return w.name == job && sparkDataFrame.has(w) }) {
		return r.fastest(job, m, rdd, dataFrame)
	}
	return r.fastest(job, m, rdd)
}

func (r results) targets() []target {
	var five []string
	for _, w := range workloads {
		if w.hasSpark() {
			five = append(five, w.name)
		}
	}
	type ratio = func(string) (result, result)
	spark := func(m mode, rdd, dataFrame engine) ratio {
		return func(job string) (result, result) {
			return r.fasterSpark(job, m, rdd, dataFrame), r[entry{job, m, gamelan}]
		}
	}
	between := func(m mode, over, under engine) ratio {
		return func(job string) (result, result) { return r[entry{job, m, over}], r[entry{job, m, under}] }
	}
	workers := func(job string) (result, result) {
		return r[entry{job, clustered, gamelan}], r[entry{job, local, gamelan}]
	}
	sparkHere, sparkThere := spark(local, sparkRDD, sparkDataFrame), spark(clustered, sparkRDD, sparkDataFrame)

	const atLeast, atMost, mean, each = false, true, true, false
	seconds, memory := result.seconds, result.mebibytes
	return []target{
		{"Spark ÷ Gamelan, locally", five, sparkHere, seconds, atLeast, 5, mean},
		{"Spark ÷ Gamelan, locally", five, sparkHere, seconds, atLeast, 2.5, each},
		{"Spark ÷ Gamelan, on two workers", five, sparkThere, seconds, atLeast, 5, mean},
		{"Spark ÷ Gamelan, on two workers", five, sparkThere, seconds, atLeast, 2.5, each},
		{"Spark in a warm JVM ÷ Gamelan", five, spark(local, sparkRDDWarm, sparkDataFrameWarm), seconds, atLeast, 3, mean},
		{"wordcount ÷ DuckDB's", []string{"wordcount"}, between(local, gamelan, duckDB), seconds, atMost, 1.25, each},
		{"sort ÷ DuckDB's", []string{"sort"}, between(local, gamelan, duckDB), seconds, atMost, 1.25, each},
		{"join through `gamelan sql` ÷ DuckDB's", []string{"join"}, between(local, gamelanSQL, duckDB), seconds, atMost, 2, each},
		{"join through `rdd` ÷ DuckDB's", []string{"join"}, between(local, gamelan, duckDB), seconds, atMost, 3, each},
		{"TPC-H, warm Spark SQL ÷ Gamelan", []string{tpchJob}, between(local, sparkWarm, gamelan), seconds, atLeast, 3, each},
		{"TPC-H, Gamelan ÷ DuckDB", []string{tpchJob}, between(local, gamelan, duckDB), seconds, atMost, 3, each},
		{"two one-slot workers ÷ two local slots", five, workers, seconds, atMost, 1.4, each},
		{"empty tasks a second, three masters ÷ Spark standalone", []string{tasksJob}, between(clustered, sparkRDD, gamelan), seconds, atLeast, 20, each},
		{"from no cluster to the first result, Spark ÷ Gamelan", []string{firstResultJob}, between(clustered, sparkRDD, gamelan), seconds, atLeast, 10, each},
		{"peak memory, Spark ÷ Gamelan, locally", five, sparkHere, memory, atLeast, 2, each},
		{"peak memory, Spark ÷ Gamelan, on two workers", five, sparkThere, memory, atLeast, 2, each},
		{"one slot ÷ two", five, between(local, gamelanOneSlot, gamelan), seconds, atLeast, 1.8, each},
		{"the input ÷ a tenth of it, under `--memory " + fixedBudget + "`", five, between(local, gamelanBudget, gamelanTenth), seconds, atMost, 12, each},
	}
}

// row gives no verdict on jobs that have not all been measured, unless one of them already misses the bound.
func (t target) row() []string {
	var ratios []float64
	var jobs []string
	for _, job := range t.jobs {
		if over, under := t.ratio(job); over.measured() && under.measured() {
			ratios, jobs = append(ratios, t.of(over)/t.of(under)), append(jobs, job)
		}
	}
	measure, bound, worst := t.measure, fmt.Sprintf("at least %v×", t.bound), slices.Min[[]float64]
	if t.atMost {
		bound, worst = fmt.Sprintf("at most %v×", t.bound), slices.Max[[]float64]
	}
	if t.mean {
		measure, worst = measure+": geometric mean", figures.GeometricMean
	} else if len(t.jobs) > 1 {
		measure += ": worst example"
	}
	if len(ratios) == 0 {
		return []string{measure, bound, figures.None, figures.None}
	}
	value := worst(ratios)
	met := value == t.bound || value < t.bound == t.atMost
	figure, verdict := fmt.Sprintf("%.2f×", value), figures.Verdict(met)
	if !t.mean && len(t.jobs) > 1 {
		figure += " (" + jobs[slices.Index(ratios, value)] + ")"
	}
	if len(jobs) < len(t.jobs) {
		figure += fmt.Sprintf(", of %d in %d", len(jobs), len(t.jobs))
		if met || t.mean {
			verdict = figures.None
		}
	}
	return []string{measure, bound, figure, verdict}
}

func (r results) targetTable() string {
	rows := [][]string{{"measure", "target", "figure", "met"}}
	for _, t := range r.targets() {
		rows = append(rows, t.row())
	}
	return figures.Markdown(rows, 2)
}
