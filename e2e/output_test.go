package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// filesUnder lists the files below a folder that may be changing, or missing.
func filesUnder(dir string) (files []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return nil
	})
	return files
}

// sizeOf is the size of a file, or zero if it has gone.
func sizeOf(path string) int64 {
	if info, err := os.Stat(path); err == nil {
		return info.Size()
	}
	return 0
}

func names(dir string) (names []string) {
	entries, _ := os.ReadDir(dir) // a missing folder holds nothing
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// output returns the lines of the output in order. It checks that the folder is
// complete, and that nothing else lies in it or beside it.
func (u *user) output() (lines []string) {
	u.t.Helper()
	if beside := names(filepath.Dir(u.out)); !slices.Equal(beside, []string{"out"}) {
		u.t.Fatalf("the output's parent holds %q", beside)
	}
	files := names(u.out)
	if len(files) == 0 || files[0] != "_SUCCESS" {
		u.t.Fatalf("the output holds %q", files)
	}
	for i, name := range files[1:] {
		if want := fmt.Sprintf("part-%05d", i); name != want {
			u.t.Fatalf("the output holds %s where %s belongs", name, want)
		}
		text, err := os.ReadFile(filepath.Join(u.out, name))
		check(u.t, err)
		for line := range strings.Lines(string(text)) {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return lines
}

// leftNothing checks that there is no output, whole or partial, and no scratch.
func (u *user) leftNothing() {
	u.t.Helper()
	if left := append(names(filepath.Dir(u.out)), names(u.scratch)...); len(left) > 0 {
		u.t.Errorf("the job left %q behind", left)
	}
}

func sameLines(t testing.TB, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("line %d is %.80q, want %.80q", i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d lines, want %d", len(got), len(want))
	}
}

// defaultRows and defaultParts are the defaults of --rows and --parts in ./jobs.
const (
	defaultRows  = 10_000
	defaultParts = 8
)

// wroteSums checks that the output has the sums of the numbers below rows, by
// their last two digits.
func (u *user) wroteSums(rows int) {
	u.t.Helper()
	sums := map[int]int{}
	for n := range rows {
		sums[n%100] += n
	}
	var want []string
	for key, sum := range sums {
		want = append(want, fmt.Sprint(key, " ", sum))
	}
	sameLines(u.t, slices.Sorted(slices.Values(u.output())), slices.Sorted(slices.Values(want)))
}

// eachOnce checks that the lines start with the numbers below n, each once.
func eachOnce(t testing.TB, lines []string, n int) {
	t.Helper()
	seen := make([]bool, n)
	for _, line := range lines {
		first, _, _ := strings.Cut(line, " ")
		id, err := strconv.Atoi(first)
		if err != nil || id >= n || seen[id] {
			t.Fatalf("the line %q is repeated, or is not an id", line)
		}
		seen[id] = true
	}
	if len(lines) != n {
		t.Fatalf("id %d is missing, and %d in all", slices.Index(seen, false), n-len(lines))
	}
}
