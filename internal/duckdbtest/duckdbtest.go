// Package duckdbtest runs DuckDB's command-line program, the independent reader
// and writer that tests compare files with. It is not offered to users.
package duckdbtest

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// settings keep DuckDB off the network and on one core.
const settings = "SET autoinstall_known_extensions = false; SET threads = 1;\n"

// Run runs SQL statements and returns what they print: a line a row, without a
// header, fields separated by "|" and unquoted, NULL as NULL. The test is
// skipped if there is no duckdb on PATH.
func Run(t testing.TB, sql string) string {
	t.Helper()
	program, err := exec.LookPath("duckdb")
	if err != nil {
		t.Skip("needs duckdb on PATH: conda-forge has it as duckdb-cli")
	}
	cmd := exec.CommandContext(t.Context(), program, "-init", os.DevNull, "-batch", "-bail", "-list", "-noheader", "-nullvalue", "NULL")
	var stderr bytes.Buffer
	cmd.Env = append(os.Environ(), "TZ=UTC")
	cmd.Stdin, cmd.Stderr = strings.NewReader(settings+sql), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("duckdb: %v\n%s\nin:\n%.2000s", err, &stderr, sql)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// Quote spells a string, such as a path, as an SQL literal.
func Quote(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
