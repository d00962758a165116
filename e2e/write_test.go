package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
)

// A part of the job "lines" is larger than a write's buffer, so a task that is
// stopped at its gate has written some of its file, but not all.
const (
	partLines = 10_000
	partBytes = 16 * partLines
)

var allLines = []string{"--rows", strconv.Itoa(defaultParts * partLines)}

func (u *user) wroteLines(n int) {
	u.t.Helper()
	want := make([]string, n)
	for id := range want {
		want[id] = fmt.Sprintf("%015d", id)
	}
	sameLines(u.t, u.output(), want)
}

func TestWorkerDiesBetweenWritingAndReporting(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2)
	u := newUser(t, c)
	r := u.startHalfway("written", "lines", allLines...)
	// A frozen worker passes on no report, but its executor goes on.
	victim := c.workers[0].PID
	c.Signal(victim, syscall.SIGSTOP)
	u.open("written")
	clustertest.Eventually(t, "every part is written", func() bool {
		whole := slices.DeleteFunc(filesUnder(filepath.Dir(u.out)), func(path string) bool { return sizeOf(path) != partBytes })
		return len(whole) >= defaultParts
	})
	c.kill(victim)
	r.succeeds()
	u.wroteLines(defaultParts * partLines)
	if len(repeats(u.visits("written"))) == 0 {
		t.Error("no part was written twice")
	}
}

func TestTwoAttemptsOfAWriteOnOneWorker(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1)
	u := newUser(t, c)
	u.close("written", half)
	r := u.job("lines", allLines...)
	c.kill(u.await(r, "written", half, 1)[0].PID)
	u.await(r, "written", half, 2)
	hidden := func(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }
	if files := slices.DeleteFunc(filesUnder(filepath.Dir(u.out)), hidden); len(files) != half+2 {
		t.Errorf("%d finished tasks and two attempts have made the files %q", half, files)
	}
	u.open("written")
	r.succeeds()
	u.wroteLines(defaultParts * partLines)
	c.isIdle()
}

func TestStoppedWriter(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2)
	twoSlots := append([]string{"--slots", "2"}, allLines...)

	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		c.onBoth(t, signal.String(), func(t *testing.T, u *user) {
			r := u.startHalfway("written", "lines", twoSlots...)
			r.Signal(signal)
			r.exits(1, "interrupted")
			u.leftNothing()
			c.isIdle()
			for _, v := range u.visits("written") {
				clustertest.Eventually(t, "the tasks' processes end", func() bool { return clustertest.Gone(v.PID) })
			}
			if u.report().Error == "" {
				t.Error("the report has no error")
			}
		})
	}

	c.onBoth(t, "killed and run again", func(t *testing.T, u *user) {
		first := u.startHalfway("written", "lines", twoSlots...)
		first.Signal(syscall.SIGKILL)
		if first.wait(); slices.Contains(names(filepath.Dir(u.out)), "out") {
			t.Fatal("the killed job published its output")
		}
		// On the cluster, the first run's tasks go on beside the second's.
		u.open("written")
		u.job("lines", "--rows", "100", "--parts", "2").succeeds()
		c.isIdle()
		u.wroteLines(100)
		if left := names(u.scratch); len(left) > 0 {
			t.Errorf("the scratch %q is left", left)
		}
	})
}
