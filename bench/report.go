package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// A result is all the runs of one entry. After a failure or a wrong answer none of them counts.
type result struct {
	runs   []measurement
	failed bool
}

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

func (r result) median(of func(measurement) float64) float64 {
	var values []float64
	for _, m := range r.runs {
		values = append(values, of(m))
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func (r result) seconds() float64 { return r.median(func(m measurement) float64 { return m.seconds }) }

func (r result) mebibytes() float64 {
	return r.median(func(m measurement) float64 { return m.mebibytes })
}

const noFigure = "–"

func (r result) cell() string {
	switch {
	case r.failed:
		return "failed"
	case len(r.runs) == 0:
		return noFigure
	default:
		return fmt.Sprintf("%s s, %.0f MiB", formatSeconds(r.seconds()), r.mebibytes())
	}
}

func formatSeconds(s float64) string {
	if s < 1 {
		return fmt.Sprintf("%.3f", s)
	}
	return fmt.Sprintf("%.2f", s)
}

// ratios divides the time and memory of the fastest of the peer's results by ours.
func ratios(ours result, peer ...result) string {
	var best result
	for _, r := range peer {
		if r.failed {
			return noFigure // it might have been the faster
		}
		if len(r.runs) > 0 && (len(best.runs) == 0 || r.seconds() < best.seconds()) {
			best = r
		}
	}
	if len(ours.runs) == 0 || len(best.runs) == 0 {
		return noFigure
	}
	return fmt.Sprintf("%.2f×, %.2f×", best.seconds()/ours.seconds(), best.mebibytes()/ours.mebibytes())
}

// table renders the results in Markdown, without the rows and columns that hold no figure.
func (r results) table(workloads []workload) string {
	const labels = 2 // columns before the figures
	rows := [][]string{{
		"job", "mode", string(gamelan), string(sparkRDD), string(sparkDataFrame), string(duckDB), string(encodingCSV),
		"faster Spark ÷ Gamelan", "DuckDB ÷ Gamelan", "encoding/csv ÷ Gamelan",
	}}
	isFigure := func(cell string) bool { return cell != noFigure }
	for _, m := range []mode{local, clustered} {
		for _, w := range workloads {
			of := func(e engine) result { return r[entry{w.name, m, e}] }
			row := []string{
				w.example + ", " + w.size, string(m),
				of(gamelan).cell(), of(sparkRDD).cell(), of(sparkDataFrame).cell(), of(duckDB).cell(), of(encodingCSV).cell(),
				ratios(of(gamelan), of(sparkRDD), of(sparkDataFrame)), ratios(of(gamelan), of(duckDB)), ratios(of(gamelan), of(encodingCSV)),
			}
			if slices.ContainsFunc(row[labels:], isFigure) {
				rows = append(rows, row)
			}
		}
	}
	for column := len(rows[0]) - 1; column >= labels; column-- {
		if !slices.ContainsFunc(rows[1:], func(row []string) bool { return isFigure(row[column]) }) {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], column, column+1)
			}
		}
	}
	return markdown(rows, labels)
}

// markdown renders a table whose first row is its head, and whose columns after some labels are figures.
func markdown(rows [][]string, labels int) string {
	rule := append(slices.Repeat([]string{"---"}, labels), slices.Repeat([]string{"---:"}, len(rows[0])-labels)...)
	var b strings.Builder
	for _, row := range slices.Insert(rows, 1, rule) {
		fmt.Fprintf(&b, "| %s |\n", strings.Join(row, " | "))
	}
	return b.String()
}

const legend = "Whole-process time and peak memory of all processes together, on " + cores + " cores. " +
	"Ratios are of time, then memory; above 1, Gamelan takes less."

// describe says how and on what the figures were measured.
func (s *suite) describe(ctx context.Context) (string, error) {
	versions := []string{"Gamelan", runtime.Version()}
	// A copy of the source need not be a Git checkout.
	if commit, err := s.output(ctx, "git", "-C", s.source, "describe", "--always", "--dirty"); err == nil {
		versions[0] += " " + commit
	}
	if s.needsSpark() {
		java, err := s.output(ctx, "java", "--version")
		if err != nil {
			return "", err
		}
		java, _, _ = strings.Cut(java, "\n")
		versions = append(versions, "Spark "+s.installed("pyspark"), java)
	}
	if !s.NoPeers {
		versions = append(versions, "DuckDB "+s.installed("duckdb-cli"))
	}
	var b strings.Builder
	fmt.Fprintf(&b, "- Runs: the median of %d, and of %d on the 1 MB input\n", s.Runs, s.Runs*smallRunsFactor)
	if s.Scale != 1 {
		fmt.Fprintf(&b, "- Inputs: **%v times the sizes shown**\n", s.Scale)
	}
	fmt.Fprintf(&b, "- Versions: %s\n", strings.Join(versions, ", "))
	fmt.Fprintf(&b, "- Hardware: %s, %d cores, %s of memory, %s/%s\n",
		procValue("cpuinfo", "model name"), runtime.NumCPU(), totalMemory(), runtime.GOOS, runtime.GOARCH)
	return b.String(), nil
}

const unknown = "(unknown)"

// installed returns the version of a package in the peers' folder, which conda records as NAME-VERSION-BUILD.json.
func (s *suite) installed(name string) string {
	records, _ := os.ReadDir(filepath.Join(s.Peers, "conda-meta"))
	for _, record := range records {
		if rest, ok := strings.CutPrefix(record.Name(), name+"-"); ok {
			version, _, _ := strings.Cut(rest, "-")
			return version
		}
	}
	return unknown
}

func totalMemory() string {
	var kibibytes float64
	if _, err := fmt.Sscan(procValue("meminfo", "MemTotal"), &kibibytes); err != nil {
		return unknown
	}
	return fmt.Sprintf("%.0f GiB", kibibytes/(1<<20))
}

// procValue returns the first value of a name in one of /proc's "name: value" files.
func procValue(file, name string) string {
	b, _ := os.ReadFile("/proc/" + file)
	for line := range strings.Lines(string(b)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return unknown
}
