// Package figures sums up and prints the benchmarks' measurements. It is not offered to users.
package figures

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
)

// None fills a cell that has no figure.
const None = "–"

// Unknown stands for a fact that could not be found out.
const Unknown = "(unknown)"

// Median returns the median of one value or more.
func Median(values []float64) float64 {
	values = slices.Sorted(slices.Values(values))
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// GeometricMean returns that of one value or more.
func GeometricMean(values []float64) float64 {
	var sum float64
	for _, v := range values {
		sum += math.Log(v)
	}
	return math.Exp(sum / float64(len(values)))
}

// Seconds spells a time without its unit.
func Seconds(s float64) string {
	if s < 1 {
		return fmt.Sprintf("%.3f", s)
	}
	return fmt.Sprintf("%.2f", s)
}

// Verdict spells whether a target is met.
func Verdict(met bool) string {
	if met {
		return "yes"
	}
	return "**no**"
}

// Markdown renders a table whose first row is its head, and whose columns after some labels are figures.
func Markdown(rows [][]string, labels int) string {
	rule := append(slices.Repeat([]string{"---"}, labels), slices.Repeat([]string{"---:"}, len(rows[0])-labels)...)
	var b strings.Builder
	for _, row := range slices.Concat(rows[:1], [][]string{rule}, rows[1:]) {
		fmt.Fprintf(&b, "| %s |\n", strings.Join(row, " | "))
	}
	return b.String()
}

// Hardware describes this machine.
func Hardware() string {
	memory := Unknown
	var kibibytes float64
	if _, err := fmt.Sscan(procValue("meminfo", "MemTotal"), &kibibytes); err == nil {
		memory = fmt.Sprintf("%.0f GiB", kibibytes/(1<<20))
	}
	return fmt.Sprintf("%s, %d cores, %s of memory, %s/%s", procValue("cpuinfo", "model name"), runtime.NumCPU(), memory, runtime.GOOS, runtime.GOARCH)
}

// procValue returns the first value of a name in one of /proc's "name: value" files.
func procValue(file, name string) string {
	b, _ := os.ReadFile("/proc/" + file)
	for line := range strings.Lines(string(b)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return Unknown
}
