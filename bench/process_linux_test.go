package main

import (
	"slices"
	"strings"
	"testing"
)

func TestStopEndsDescendants(t *testing.T) {
	p, err := launcher{scratch: t.TempDir()}.start("sh", "-c", "sleep 600 & sleep 600 & echo ready; wait")
	if err != nil {
		t.Fatal(err)
	}
	err = p.awaitReady(t.Context())
	family := readProcs().trees(p.pid())
	p.stop()
	if err != nil || len(family) != 3 || slices.ContainsFunc(family, procStat.alive) {
		t.Errorf("got %v, and the processes %+v; want three, all ended", err, family)
	}
}

func TestFailureQuotesStandardError(t *testing.T) {
	_, _, err := launcher{scratch: t.TempDir()}.measure(t.Context(), []string{"sh", "-c", "echo $((6 * 7)) >&2; exit 3"}, nil)
	if err == nil || !strings.HasSuffix(err.Error(), "exit status 3\n42\n") {
		t.Errorf("got %v", err)
	}
}
