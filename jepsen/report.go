package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/gamelan-dataflow/gamelan/jepsen/history"
	"github.com/gamelan-dataflow/gamelan/jepsen/trial"
)

func (v verdict) print(out io.Writer) {
	if v.err != nil {
		fmt.Fprintf(out, "seed %d: COULD NOT RUN: %v\n", v.seed, v.err)
		return
	}
	word := "ok"
	if !v.passed() {
		word = "FAILED"
	}
	fmt.Fprintf(out, "seed %d: %s, %d jobs under %d faults, in %.1f s and %.1f s of CPU\n",
		v.seed, word, len(v.history.Jobs)+len(v.history.Streams), len(v.history.Effective()), v.wall.Seconds(), v.cpu.Seconds())
	for _, violation := range v.violations {
		fmt.Fprintf(out, "  %.600s\n", violation)
	}
}

// summarise counts the faults that took effect, and how the jobs ended.
func summarise(out io.Writer, verdicts []verdict) {
	faults, ends := map[string]int{}, map[string]int{}
	var passed, total, calls int
	for _, v := range verdicts {
		if v.passed() {
			passed++
		}
		calls += len(v.history.Calls)
		for _, f := range v.history.Effective() {
			faults[f.Kind]++
			total++
		}
		for _, j := range v.history.Jobs {
			ends[ending(&v.history, j)]++
		}
		for _, s := range v.history.Streams {
			ends["streams"]++
			ends["starts of their runners"] += s.Starts
			ends["views of their tables"] += len(s.Views)
		}
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nFAULT\tTOOK EFFECT\n")
	for _, kind := range trial.FaultKinds() {
		fmt.Fprintf(table, "%s\t%d\n", kind, faults[kind])
	}
	if n := faults[trial.KillAtCommit]; n > 0 {
		fmt.Fprintf(table, "%s\t%d\n", trial.KillAtCommit, n)
	}
	fmt.Fprintf(table, "all\t%d\n\nJOBS\tCOUNT\n", total)
	for _, end := range slices.Sorted(maps.Keys(ends)) {
		fmt.Fprintf(table, "%s\t%d\n", end, ends[end])
	}
	table.Flush()
	fmt.Fprintf(out, "\n%d calls checked\nseeds: %d passed, %d failed\n", calls, passed, len(verdicts)-passed)
}

func ending(h *history.History, j history.Job) string {
	switch {
	case h.Refused(j):
		return "refused for want of a leader"
	case j.Diverged():
		return "failed for their random keys"
	case j.State == history.Killed:
		return "killed with their attached driver"
	}
	return string(j.State)
}
