package main

import (
	"encoding/json"
	"math"
	"os"
	"slices"

	"github.com/gamelan-dataflow/gamelan/bench/figures"
	"github.com/gamelan-dataflow/gamelan/bench/plan/cases"
)

const (
	// noise is the difference in seconds that counts as none.
	noise = 0.05

	// winFactor is how much faster auto must be to have won.
	winFactor = 1.5

	// Planning's share is taken of the runs that last longer than this many seconds.
	longRun = 1
)

// An outcome is the figures of one case.
type outcome struct {
	Name   string            `json:"name"`
	List   string            `json:"list"`
	First  scored            `json:"first"`
	Second scored            `json:"second"`
	Forced map[string]timing `json:"forced"`
	Best   string            `json:"best_forced"`
}

// scored is a run under auto.
type scored struct {
	timing
	Regret float64 `json:"regret"`
	// Gain is the time of the best single platform over this run's. A database counts as one if it runs the whole job.
	Gain float64 `json:"gain_over_single_platform"`
}

func ratio(seconds, over float64) float64 {
	if math.Abs(seconds-over) < noise {
		return 1
	}
	return seconds / over
}

// newOutcome takes a placement that was stopped at the time that it had, which can only count against auto.
func newOutcome(k listed, first, second timing, forced map[placement]timing) outcome {
	o := outcome{Name: k.Name, List: k.list, Forced: map[string]timing{}}
	best, single := math.Inf(1), math.Inf(1)
	for _, p := range forcedPlacements(k.Case) {
		t := forced[p]
		o.Forced[p.String()] = t
		if t.Seconds < best {
			best, o.Best = t.Seconds, p.String()
		}
		if p.pushdown != "always" || !k.PartlySQL {
			single = min(single, t.Seconds)
		}
	}
	score := func(t timing) scored { return scored{t, ratio(t.Seconds, best), ratio(single, t.Seconds)} }
	o.First, o.Second = score(first), score(second)
	return o
}

// A summary is of one list's first runs, or its second.
type summary struct {
	Mean          float64  `json:"geometric_mean"`
	MeanOfLosses  float64  `json:"geometric_mean_without_wins"` // with each regret under 1 taken as 1
	Worst         float64  `json:"worst"`
	WorstCase     string   `json:"worst_case"`
	BeatSingle    []string `json:"wins_over_every_single_platform"`
	BeatForced    []string `json:"wins_over_every_forced_placement"`
	PlanningShare float64  `json:"highest_planning_share"`
	PlanningCase  string   `json:"highest_planning_case,omitempty"`        // empty if no long run reported its planning
	Growth        float64  `json:"planning_growth_per_operator,omitempty"` // in the long chain over the short
}

func summarise(outcomes []outcome, of func(outcome) scored) (s summary) {
	var regrets, losses []float64
	planning := map[string]float64{}
	for _, o := range outcomes {
		run := of(o)
		regrets, losses = append(regrets, run.Regret), append(losses, max(run.Regret, 1))
		if run.Regret > s.Worst {
			s.Worst, s.WorstCase = run.Regret, o.Name
		}
		if run.Gain >= winFactor {
			s.BeatSingle = append(s.BeatSingle, o.Name)
		}
		if run.Regret*winFactor <= 1 {
			s.BeatForced = append(s.BeatForced, o.Name)
		}
		if run.Planning == nil {
			continue
		}
		planning[o.Name] = *run.Planning
		if share := *run.Planning / run.Seconds; run.Seconds > longRun && share >= s.PlanningShare {
			s.PlanningShare, s.PlanningCase = share, o.Name
		}
	}
	if short := planning[cases.ShortChain] / cases.ShortChainOperators; short > 0 {
		s.Growth = planning[cases.LongChain] / cases.LongChainOperators / short
	}
	s.Mean, s.MeanOfLosses = figures.GeometricMean(regrets), figures.GeometricMean(losses)
	return s
}

// results is the JSON that is written.
type results struct {
	Version  int                   `json:"version"`
	Hardware string                `json:"hardware"`
	Runs     int                   `json:"runs"`
	Scale    float64               `json:"scale"`
	Lists    map[string][2]summary `json:"summaries"` // of each list's first and second runs
	Cases    []outcome             `json:"cases"`
	Skipped  map[string]string     `json:"skipped"`
	Failed   map[string]string     `json:"failed"`
}

func newResults(o options) *results {
	return &results{
		Version: 1, Hardware: figures.Hardware(), Runs: o.Runs, Scale: o.Scale,
		Lists: map[string][2]summary{}, Skipped: map[string]string{}, Failed: map[string]string{},
	}
}

func (r *results) of(list string) []outcome {
	return slices.DeleteFunc(slices.Clone(r.Cases), func(o outcome) bool { return o.List != list })
}

func (r *results) add(o outcome) {
	r.Cases = append(r.Cases, o)
	r.Lists[o.List] = [2]summary{
		summarise(r.of(o.List), func(o outcome) scored { return o.First }),
		summarise(r.of(o.List), func(o outcome) scored { return o.Second }),
	}
}

func (r *results) save(path string) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}
