package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/bench/figures"
	"github.com/gamelan-dataflow/gamelan/bench/launch"
)

// An entry names what a result is of.
type entry struct {
	Job    string `json:"job"`
	Mode   mode   `json:"mode"`
	Engine engine `json:"engine"`
}

func (e entry) String() string { return fmt.Sprintf("%s, %s, %s", e.Job, e.Mode, e.Engine) }

// A run is a measurement, with the versions and hardware that it was taken on.
type run struct {
	launch.Measurement
	Setting string `json:"setting"`
}

// A result is all the runs of one entry. After a failure or a wrong answer none of them counts.
type result struct {
	runs   []run
	failed bool
}

func (r result) measured() bool { return len(r.runs) > 0 }

func (r result) median(of func(run) float64) float64 {
	var values []float64
	for _, m := range r.runs {
		values = append(values, of(m))
	}
	return figures.Median(values)
}

func (r result) seconds() float64   { return r.median(func(m run) float64 { return m.Seconds }) }
func (r result) mebibytes() float64 { return r.median(func(m run) float64 { return m.Mebibytes }) }

type results map[entry]result

func (r results) failures() error {
	var failed []string
	for key, result := range r {
		if result.failed {
			failed = append(failed, key.String())
		}
	}
	if len(failed) == 0 {
		return nil
	}
	slices.Sort(failed)
	return fmt.Errorf("these failed or gave a wrong answer, as told above: %s", strings.Join(failed, "; "))
}

// chosen reports whether the flags ask for an entry.
func (o options) chosen(key entry) bool {
	job, _, _ := strings.Cut(key.Job, "/")
	return slices.Contains(o.Only, job) && slices.Contains(o.Modes, key.Mode) && (!o.NoPeers || !key.Engine.isPeer()) &&
		slices.ContainsFunc(o.Engines, func(name string) bool { return slices.Contains(engineNames[name], key.Engine) })
}

// wants reports whether an entry is asked for, and has fewer than so many runs.
func (s *suite) wants(key entry, runs int) bool {
	return s.chosen(key) && !s.results[key].failed && len(s.results[key].runs) < runs
}

// record adds a run or a failure, unless the benchmark has been interrupted.
func (s *suite) record(ctx context.Context, key entry, m launch.Measurement, err error) {
	switch {
	case ctx.Err() != nil || s.results[key].failed:
		return
	case err != nil:
		log.Printf("%v: %v", key, err)
		s.results[key] = result{failed: true}
	default:
		this := run{m, s.setting}
		s.results[key] = result{runs: append(s.results[key].runs, this)}
		if !strings.HasPrefix(key.Job, tpchJob+"/") {
			log.Printf("%v, run %d: %s", key, len(s.results[key].runs), result{runs: []run{this}}.cell())
		}
	}
	if err := s.results.save(s.Results, s.Scale); err != nil {
		log.Printf("the results are not being kept: %v", err)
	}
}

const resultsVersion = 1

// resultsFile is the format of --results. Failures are left out, so that they are tried again.
type resultsFile struct {
	Version int         `json:"version"`
	Scale   float64     `json:"scale"`
	Entries []keptEntry `json:"entries"`
}

type keptEntry struct {
	entry
	Runs []run `json:"runs"`
}

func (r results) save(path string, scale float64) error {
	if path == "" {
		return nil
	}
	file := resultsFile{Version: resultsVersion, Scale: scale}
	for _, key := range slices.SortedFunc(maps.Keys(r), func(a, b entry) int { return cmp.Compare(a.String(), b.String()) }) {
		if r[key].measured() {
			file.Entries = append(file.Entries, keptEntry{key, r[key].runs})
		}
	}
	text, err := json.MarshalIndent(file, "", "  ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".partial", append(text, '\n'), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".partial", path)
}

// loadResults returns none if there is no such file.
func loadResults(path string, scale float64) (results, error) {
	r := results{}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return nil, err
	}
	var file resultsFile
	switch err := json.Unmarshal(text, &file); {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	case file.Version != resultsVersion:
		return nil, fmt.Errorf("%s has version %d of the format, not %d; name another file", path, file.Version, resultsVersion)
	case file.Scale != scale:
		return nil, fmt.Errorf("%s holds runs of --scale %v; pass that, or name another file", path, file.Scale)
	}
	for _, e := range file.Entries {
		r[e.entry] = result{runs: e.Runs}
	}
	return r, nil
}
