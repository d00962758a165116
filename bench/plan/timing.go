package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gamelan-dataflow/gamelan/bench/figures"
	"github.com/gamelan-dataflow/gamelan/bench/plan/cases"
)

const (
	// patience is how many times the best time so far a forced placement may take.
	patience = 3

	// autoLimit ends a case in which auto is stuck.
	autoLimit = 2 * time.Minute
)

// A placement is the values of --platform and --pushdown.
type placement struct{ platform, pushdown string }

var auto = placement{"auto", "auto"}

func (p placement) String() string { return strings.TrimSuffix(p.platform+"+"+p.pushdown, "+auto") }

func forcedPlacements(k cases.Case) []placement {
	if k.Database == cases.NoDatabase {
		return []placement{{"local", "auto"}, {"cluster", "auto"}}
	}
	return []placement{{"local", "always"}, {"local", "never"}, {"cluster", "always"}, {"cluster", "never"}}
}

// A timing is of one whole process, or the median of several.
type timing struct {
	Seconds   float64  `json:"seconds"`
	Stopped   bool     `json:"stopped,omitempty"` // it would have taken longer than Seconds
	Platforms []string `json:"platforms,omitempty"`
	Planning  *float64 `json:"planning_seconds,omitempty"`
}

// median returns the middle run, with the median's seconds. That is only a bound if a run up to there was stopped.
func median(runs []timing) timing {
	runs = slices.SortedFunc(slices.Values(runs), func(a, b timing) int { return cmp.Compare(a.Seconds, b.Seconds) })
	var seconds []float64
	for _, r := range runs {
		seconds = append(seconds, r.Seconds)
	}
	middle := runs[len(runs)/2]
	middle.Seconds = figures.Median(seconds)
	middle.Stopped = slices.ContainsFunc(runs[:len(runs)/2+1], func(r timing) bool { return r.Stopped })
	return middle
}

// A trial is a case whose inputs and servers are ready.
type trial struct {
	*site
	cases.Case
	args    cases.Args
	cluster *cluster
	want    cases.Answer
}

// score lets the placements take turns, so that a change in the machine's speed falls on all alike.
func (s *site) score(ctx context.Context, k listed) (outcome, error) {
	t, err := s.prepare(ctx, k.Case)
	if err != nil {
		return outcome{}, err
	}
	if k.Busy > 0 {
		neighbour, err := s.occupy(ctx, t.cluster, k.Busy)
		if err != nil {
			return outcome{}, err
		}
		defer neighbour.Stop()
	}
	var under [2][]timing // auto, without a history and with one
	forced := map[placement][]timing{}
	for range s.Runs {
		history, best := s.Temp("history-"+rand.Text()), math.Inf(1)
		for i, label := range []string{"first", "second"} {
			run, err := t.time(ctx, auto, label, history, autoLimit)
			switch {
			case err != nil:
				return outcome{}, err
			case run.Stopped:
				return outcome{}, fmt.Errorf("auto took over %v", autoLimit)
			case slices.Contains(run.Platforms, k.Avoid):
				return outcome{}, fmt.Errorf("auto used %s", k.Avoid)
			}
			under[i], best = append(under[i], run), min(best, run.Seconds)
		}
		for _, p := range forcedPlacements(k.Case) {
			limit := max(time.Duration(patience*best*float64(time.Second)), s.Grace)
			run, err := t.time(ctx, p, p.String(), s.Temp("history-"+rand.Text()), limit)
			if err != nil {
				return outcome{}, err
			}
			forced[p], best = append(forced[p], run), min(best, run.Seconds)
		}
	}
	medians := map[placement]timing{}
	for p, runs := range forced {
		medians[p] = median(runs)
	}
	return newOutcome(k, median(under[0]), median(under[1]), medians), nil
}

// time runs the job once, up to a limit, and checks its answer.
func (t *trial) time(ctx context.Context, p placement, label, history string, limit time.Duration) (run timing, err error) {
	if err := t.settle(ctx, t.cluster, t.Busy); err != nil {
		return run, err
	}
	program := t.program
	if t.Rebuilt {
		if program, err = t.rebuild(); err != nil {
			return run, err
		}
		defer os.Remove(program)
	}
	name := filepath.Join(t.Reports, t.Name+"."+label)
	command := append(jobCommand(program, t.args, t.cluster.file), "--slots", strconv.Itoa(t.Slots),
		"--platform", p.platform, "--pushdown", p.pushdown, "--state-dir", history, "--report", name+".json", "--explain")
	job, err := t.Start(command...)
	if err != nil {
		return run, err
	}
	defer job.Stop()
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if err := job.Wait(limited); errors.Is(err, context.DeadlineExceeded) {
		return timing{Seconds: limit.Seconds(), Stopped: true}, nil
	} else if err != nil {
		return run, err
	}

	var got cases.Answer
	if err := errors.Join(readJSON(job.Stdout, &got), readJSON(name+".json", &run), copyFile(job.Stderr, name+".txt", "")); err != nil {
		return run, err
	} else if got != t.want {
		return run, fmt.Errorf("the %s run gave %+v, and not %+v", label, got, t.want)
	}
	run.Seconds = job.Seconds()
	return run, nil
}

func jobCommand(program string, a cases.Args, clusterFile string) []string {
	return []string{program, jobArgument, "--case", a.Case, "--data", a.Data, "--url", a.URL, "--scale", fmt.Sprint(a.Scale), "--cluster", clusterFile}
}

// rebuild returns the same program with another hash.
func (s *site) rebuild() (string, error) {
	return s.Temp("rebuilt"), copyFile(s.program, s.Temp("rebuilt"), rand.Text())
}

func copyFile(from, to, suffix string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, append(content, suffix...), info.Mode())
}

func readJSON(path string, into any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
