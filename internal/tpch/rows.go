package tpch

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Dir returns the folder shared/data/tpch that lies beside the checkout, and
// skips the test if there is none.
func Dir(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		data := filepath.Join(filepath.Dir(dir), "shared", "data", "tpch")
		if _, err := os.Stat(data); err == nil {
			return data
		}
	}
	t.Skip("needs the TPC-H files in ../shared/data")
	return ""
}

// Rows returns the fields of the table's rows in [Dir], as text.
func (t Table) Rows(tb testing.TB) [][]string {
	tb.Helper()
	rows, err := t.Read(Dir(tb))
	if err != nil {
		tb.Fatal(err)
	}
	return rows
}

// Read returns the fields of the rows in dir/NAME.tbl.gz, as text.
func (t Table) Read(dir string) ([][]string, error) {
	path := filepath.Join(dir, t.Name+".tbl.gz")
	packed, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var rows [][]string
	lines := bufio.NewScanner(text)
	for lines.Scan() {
		row := strings.Split(strings.TrimSuffix(lines.Text(), "|"), "|")
		if len(row) != len(t.Columns) {
			return nil, fmt.Errorf("%s:%d: %d fields, not %d", path, len(rows)+1, len(row), len(t.Columns))
		}
		rows = append(rows, row)
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return rows, nil
}

// CSV returns the table's rows in [Dir] as CSV, under a header.
func (t Table) CSV(tb testing.TB) []byte {
	tb.Helper()
	header := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		header[i] = c.Name
	}
	var text bytes.Buffer
	if err := csv.NewWriter(&text).WriteAll(append([][]string{header}, t.Rows(tb)...)); err != nil {
		tb.Fatal(err)
	}
	return text.Bytes()
}
