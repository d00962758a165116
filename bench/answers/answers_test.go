package answers_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/bench/answers"
)

func TestCheck(t *testing.T) {
	const sorted = "0123456789a\n0123456789b\nb\nb\nc\n"
	for _, c := range []struct {
		name, example string
		parts         string // the part files, separated by "|"
		want, problem string
	}{
		{"rows in any order", "wordcount", "b\t2\n||a\t1", "a\t1\nb\t2\n", ""},
		{"wrong count", "wordcount", "a\t2\n", "a\t1\n", `part-0:1: row "a\t2"`},
		{"repeated row", "join", "a\t1\n|a\t1\n", "a\t1\n", "part-1:1: row"},
		{"missing row", "join", "a\t1\n", "a\t1\nb\t2\n", `such as "b\t2"`},
		{"ties in any order", "sort", "0123456789b\n0123456789a\n|b\nb\nc\n", sorted, ""},
		{"parts out of order", "sort", "b\nb\nc\n|0123456789a\n0123456789b\n", sorted, "out of order"},
		{"one line for another", "sort", "0123456789a\n0123456789b\nb\nc\nc\n", sorted, "not the reference's"},
		{"carriage return", "sort", "a\r\n", "a\n", "not the reference's"},
		{"rounded ranks", "pagerank", "2\t1.0E3\n1\t0.5000000001\n", "1\t0.5\n2\t1000\n", ""},
		{"wrong rank", "pagerank", "1\t0.500000001\n", "1\t0.5\n", "has rank"},
		{"rank is NaN", "pagerank", "1\tNaN\n", "1\t0.5\n", "has rank"},
		{"repeated vertex", "pagerank", "1\t1\n1\t1\n", "1\t1\n2\t1\n", "repeated"},
		{"missing vertex", "pagerank", "1\t1\n", "1\t1\n2\t1\n", "lacks 1"},
		{"centres", "kmeans", "1 0\n|3 4.000000001\n", "1 0\n3 4\n", ""},
		{"centres from Spark", "kmeans", "[1.0, 2.0]\njob_seconds 1.50\n", "1 2\n", ""},
		{"swapped centres", "kmeans", "3 4\n1 2\n", "1 2\n3 4\n", "centre 1 is"},
		{"missing centre", "kmeans", "1 2\n", "1 2\n3 4\n", "has 1 centres"},
		{"unknown example", "grep", "", "", "unknown example"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			files := map[string]string{"reference": c.want, ".part-0.crc": "no row"}
			for i, part := range strings.Split(c.parts, "|") {
				files[fmt.Sprint("part-", i)] = part
			}
			for name, text := range files {
				if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			err := answers.Check(c.example, dir, filepath.Join(dir, "reference"))
			if (err == nil) != (c.problem == "") || err != nil && !strings.Contains(err.Error(), c.problem) {
				t.Errorf("got %v, want %q", err, c.problem)
			}
		})
	}
}
