package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/bench/figures"
)

func (r result) cell() string {
	switch {
	case r.failed:
		return "failed"
	case !r.measured():
		return figures.None
	case r.mebibytes() == 0: // a part of a process has no memory of its own
		return figures.Seconds(r.seconds()) + " s"
	default:
		return fmt.Sprintf("%s s, %.0f MiB", figures.Seconds(r.seconds()), r.mebibytes())
	}
}

// ratios divides the time and memory of a peer's result by ours.
func ratios(ours, peer result) string {
	if !ours.measured() || !peer.measured() {
		return figures.None
	}
	return fmt.Sprintf("%.2f×, %.2f×", peer.seconds()/ours.seconds(), peer.mebibytes()/ours.mebibytes())
}

// table renders the workloads' results beside the peers'.
func (r results) table(workloads []workload) string {
	rows := [][]string{{
		"job", "mode", string(gamelan), string(sparkRDD), string(sparkDataFrame), string(duckDB), string(encodingCSV),
		"faster Spark ÷ Gamelan", "DuckDB ÷ Gamelan", "encoding/csv ÷ Gamelan",
	}}
	for _, m := range []mode{local, clustered} {
		for _, w := range workloads {
			of := func(e engine) result { return r[entry{w.name, m, e}] }
			rows = append(rows, []string{
				w.title(), string(m),
				of(gamelan).cell(), of(sparkRDD).cell(), of(sparkDataFrame).cell(), of(duckDB).cell(), of(encodingCSV).cell(),
				ratios(of(gamelan), r.fasterSpark(w.name, m, sparkRDD, sparkDataFrame)), ratios(of(gamelan), of(duckDB)), ratios(of(gamelan), of(encodingCSV)),
			})
		}
	}
	for _, fresh := range [][2]string{{firstResultJob, "from no cluster to the first result"}, {tasksJob, "1,000 empty tasks"}} {
		row := []string{fresh[1], string(clustered), r[entry{fresh[0], clustered, gamelan}].cell(), r[entry{fresh[0], clustered, sparkRDD}].cell()}
		rows = append(rows, append(row, slices.Repeat([]string{figures.None}, len(rows[0])-len(row))...))
	}
	return sparse(rows, 2)
}

// variantTable renders the local runs in other settings.
func (r results) variantTable() string {
	var jobs [][2]string
	for _, w := range workloads {
		jobs = append(jobs, [2]string{w.name, w.title()})
	}
	return sparse(r.grid("job", jobs, gamelanSQL, gamelanOneSlot, gamelanBudget, gamelanTenth, sparkRDDWarm, sparkDataFrameWarm), 1)
}

// grid has a row for each job, given with its label, and a column for each engine's local result.
func (r results) grid(head string, jobs [][2]string, engines ...engine) [][]string {
	rows := [][]string{{head}}
	for _, e := range engines {
		rows[0] = append(rows[0], string(e))
	}
	for _, job := range jobs {
		row := []string{job[1]}
		for _, e := range engines {
			row = append(row, r[entry{job[0], local, e}].cell())
		}
		rows = append(rows, row)
	}
	return rows
}

// sparse renders a table without the rows and columns that hold no figure. It is empty if none does.
func sparse(rows [][]string, labels int) string {
	isFigure := func(cell string) bool { return cell != figures.None }
	rows = slices.DeleteFunc(rows, func(row []string) bool { return !slices.ContainsFunc(row[labels:], isFigure) })
	if len(rows) == 1 {
		return ""
	}
	for column := len(rows[0]) - 1; column >= labels; column-- {
		if !slices.ContainsFunc(rows[1:], func(row []string) bool { return isFigure(row[column]) }) {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], column, column+1)
			}
		}
	}
	return figures.Markdown(rows, labels)
}

const legend = "Whole-process time and peak memory of all processes together, on " + cores + " cores. " +
	"Ratios are of time, then memory; above 1, Gamelan takes less."

// describe says how and on what the figures were measured.
func (s *suite) describe() string {
	counts, settings := map[int]bool{}, map[string]bool{}
	for _, result := range s.results {
		for _, run := range result.runs {
			counts[len(result.runs)], settings[run.Setting] = true, true
		}
	}
	var b strings.Builder
	if len(counts) > 0 {
		list := strings.Trim(fmt.Sprint(slices.Sorted(maps.Keys(counts))), "[]")
		fmt.Fprintf(&b, "- Runs: each figure is the median of %s\n", strings.ReplaceAll(list, " ", " or "))
	} else if s.setting != "" {
		settings[s.setting] = true
	}
	if s.Scale != 1 {
		fmt.Fprintf(&b, "- Inputs: **%v times the sizes shown**\n", s.Scale)
	}
	for _, setting := range slices.Sorted(maps.Keys(settings)) {
		fmt.Fprintf(&b, "- Measured with %s\n", setting)
	}
	return b.String()
}

// currentSetting gives the versions that this invocation uses, and the hardware.
func (s *suite) currentSetting(ctx context.Context) (string, error) {
	versions := []string{"Gamelan", runtime.Version()}
	// A copy of the source need not be a Git checkout.
	if commit, err := s.Output(ctx, "git", "-C", s.source, "describe", "--always", "--dirty"); err == nil {
		versions[0] += " " + commit
	}
	if s.needs(engine.isSpark) {
		java, err := s.Output(ctx, "java", "--version")
		if err != nil {
			return "", err
		}
		java, _, _ = strings.Cut(java, "\n")
		versions = append(versions, "Spark "+s.installed("pyspark"), java)
	}
	if s.needs(func(e engine) bool { return e == duckDB }) {
		versions = append(versions, "DuckDB "+s.installed("duckdb-cli"))
	}
	return strings.Join(versions, ", ") + " on " + figures.Hardware(), nil
}

// installed returns the version of a package in the peers' folder, which conda records as NAME-VERSION-BUILD.json.
func (s *suite) installed(name string) string {
	records, _ := os.ReadDir(filepath.Join(s.Peers, "conda-meta"))
	for _, record := range records {
		if rest, ok := strings.CutPrefix(record.Name(), name+"-"); ok {
			version, _, _ := strings.Cut(rest, "-")
			return version
		}
	}
	return figures.Unknown
}
