package launch

import (
	"slices"
	"strings"
	"testing"
)

func TestStopEndsDescendants(t *testing.T) {
	p, err := Launcher{Scratch: t.TempDir()}.Serve(t.Context(), "sh", "-c", "sleep 600 & sleep 600 & echo ready; wait")
	if err != nil {
		t.Fatal(err)
	}
	family := readProcs().trees(p.PID())
	p.Stop()
	if len(family) != 3 || slices.ContainsFunc(family, procStat.alive) {
		t.Errorf("got the processes %+v; want three, all ended", family)
	}
}

func TestFailureQuotesStandardError(t *testing.T) {
	_, _, err := Launcher{Scratch: t.TempDir()}.Measure(t.Context(), []string{"sh", "-c", "echo $((6 * 7)) >&2; exit 3"}, nil, "")
	if err == nil || !strings.HasSuffix(err.Error(), "exit status 3\n42\n") {
		t.Errorf("got %v", err)
	}
}
