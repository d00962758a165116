// Package answers checks the output of a benchmark example against a reference. It serves the project's benchmarks
// and tests, and is not offered to users.
package answers

import (
	"bufio"
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/zeebo/xxh3"
)

// sortKeyBytes is how much of a line the sort example orders by.
const sortKeyBytes = 10

// Check returns nil if got holds the same answer to the example as want, and otherwise says how they differ. Each is
// a file, or a folder whose part-* files are read in the order of their names.
//
//   - wordcount, join, sales: the same rows, in any order.
//   - sort: the same lines, each as often, and got is in order of the first 10 bytes. Memory does not grow with the input.
//   - pagerank: the same vertices in any order, with ranks equal to a relative 1e-9.
//   - kmeans: the same centres in the same order, to a relative 1e-9. The standard output of Spark's job will do.
func Check(example, got, want string) error {
	check, ok := map[string]func(got, want string) error{
		"wordcount": sameRows, "join": sameRows, "sales": sameRows, "sort": sortedLines, "pagerank": sameRanks, "kmeans": sameCentres,
	}[example]
	if !ok {
		return fmt.Errorf("unknown example %q; use wordcount, sort, join, pagerank, kmeans or sales", example)
	}
	if err := check(got, want); err != nil {
		return fmt.Errorf("checking the answer of %s: %w", example, err)
	}
	return nil
}

func sameRows(got, want string) error {
	missing := map[string]int{}
	if err := eachLine(want, func(line []byte) error {
		missing[string(line)]++
		return nil
	}); err != nil {
		return err
	}
	if err := eachLine(got, func(line []byte) error {
		row := string(line)
		if missing[row] == 0 {
			return fmt.Errorf("row %q is repeated or not in the reference", row)
		}
		if missing[row]--; missing[row] == 0 {
			delete(missing, row)
		}
		return nil
	}); err != nil {
		return err
	}
	return noneMissing(got, missing)
}

func noneMissing[V any](got string, missing map[string]V) error {
	for row := range missing {
		return fmt.Errorf("%s lacks %d of the reference's rows, such as %q", got, len(missing), row)
	}
	return nil
}

// A digest stands for a multiset of lines: sums of hashes do not depend on order.
type digest struct{ lines, hi, lo uint64 }

func (d *digest) add(line []byte) error {
	h := xxh3.Hash128(line)
	*d = digest{d.lines + 1, d.hi + h.Hi, d.lo + h.Lo}
	return nil
}

func sortedLines(got, want string) error {
	var gotLines, wantLines digest
	if err := eachLine(want, wantLines.add); err != nil {
		return err
	}
	var previous []byte
	if err := eachLine(got, func(line []byte) error {
		key := line[:min(len(line), sortKeyBytes)]
		if bytes.Compare(key, previous) < 0 {
			return fmt.Errorf("key %q is out of order after %q", key, previous)
		}
		previous = append(previous[:0], key...)
		return gotLines.add(line)
	}); err != nil {
		return err
	}
	if gotLines != wantLines {
		return fmt.Errorf("the %d lines of %s are not the reference's %d lines", gotLines.lines, got, wantLines.lines)
	}
	return nil
}

// eachLine calls fn with every line of an output, without its newline, and adds the place to fn's error.
func eachLine(output string, fn func(line []byte) error) error {
	info, err := os.Stat(output)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return eachLineOfFile(output, fn)
	}
	entries, err := os.ReadDir(output)
	for _, e := range entries {
		if err == nil && strings.HasPrefix(e.Name(), "part-") {
			err = eachLineOfFile(filepath.Join(output, e.Name()), fn)
		}
	}
	return err
}

func eachLineOfFile(path string, fn func(line []byte) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	lines := bufio.NewScanner(f)
	lines.Buffer(make([]byte, 64<<10), math.MaxInt)
	lines.Split(splitLines)
	for n := 1; lines.Scan(); n++ {
		if err := fn(lines.Bytes()); err != nil {
			return fmt.Errorf("%s:%d: %w", path, n, err)
		}
	}
	return lines.Err()
}

// splitLines is bufio.ScanLines, except that a carriage return is part of its line.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if i := bytes.IndexByte(data, '\n'); i >= 0 {
		return i + 1, data[:i], nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}
