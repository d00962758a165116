package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/gamelan-dataflow/gamelan/bench/answers"
	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
)

// tool starts a command of the gamelan tool on a cluster.
func (u *user) tool(clusterFile, command string, args ...string) *run {
	u.t.Helper()
	return u.start(append([]string{clustertest.Gamelan(u.t), command, "--cluster", clusterFile}, args...)...)
}

func TestDetachedJobSurvivesTheDeathOfEveryProcess(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 2)
	u := newUser(t, nil)
	u.close("round-6", 0)
	submitted := u.tool(c.File, "submit", "--detach", program(t, "e2e/jobs"), "--", "rounds", "--gates", string(u.gates))
	id := strings.TrimSpace(submitted.succeeds().stdout.String())
	driver := u.await(u.tool(c.File, "wait", id), "round-6", 0, 1)[0].PID

	pids := []int{c.PID, driver}
	status := c.Status()
	for _, m := range status.Masters {
		pids = append(pids, m.PID)
	}
	for _, w := range status.Workers {
		pids = append(pids, w.PID)
	}
	for _, task := range u.visits("map-5") {
		pids = append(pids, task.PID)
	}
	// Stopped first, none of them sees another die.
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		for _, pid := range pids {
			_ = syscall.Kill(pid, signal) // It may have gone with its parent.
		}
	}
	clustertest.Eventually(t, "every process has ended", func() bool {
		return !slices.ContainsFunc(pids, func(pid int) bool { return !clustertest.Gone(pid) })
	})

	u.open("round-6")
	clustertest.Start(t, clustertest.Options{Dir: c.Dir, Slots: 1})
	if got, want := result[roundsResult](u.tool(c.File, "wait", id)).Sums, roundSums(8, ""); !slices.Equal(got, want) {
		t.Errorf("the sums are %v, want %v", got, want)
	}
	var onces []int
	for round := range 8 {
		onces = append(onces, len(u.visits(fmt.Sprint("round-", round+1))))
	}
	if !slices.Equal(onces, []int{1, 1, 1, 1, 1, 2, 1, 1}) {
		t.Errorf("each round's Once ran %v times, where only that of round 6 was interrupted", onces)
	}
}

func TestDetachedStreamWithALongID(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2)
	// The first leaves a batch's id too little room for its number, and the second none.
	for _, length := range []int{107, 128} {
		u, id := newUser(t, nil), strings.Repeat("s", length)
		check(t, os.CopyFS(u.path("in"), fstest.MapFS{"1": {Data: []byte("a\na\n")}}))
		check(t, os.WriteFile(u.path("want"), []byte("a\t2\n"), 0o666))
		u.tool(c.File, "submit", "--detach", "--id", id, program(t, "examples/streamcount"), "--",
			"--in", u.path("in"), "--state", u.path("state"), "--out", u.out, "--platform", "cluster").succeeds()
		u.tool(c.File, "wait", id).succeeds()
		check(t, answers.Check("wordcount", u.out, u.path("want")))
	}
}

func TestDetachedDriverIsKilled(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2)
	for _, test := range []struct {
		when, job, gate string
		from, result    int
		mapsOnce        bool
	}{
		{when: "during a write", job: "sums", gate: "reduce", from: 1, result: defaultRows},
		{when: "between two uses of a shuffle", job: "reuse", gate: "between", result: 100, mapsOnce: true},
	} {
		t.Run(test.when, func(t *testing.T) {
			u := newUser(t, nil)
			u.close(test.gate, test.from)
			u.tool(c.File, "submit", "--detach", "--id", test.job, program(t, "e2e/jobs"), "--", test.job, "--gates", string(u.gates), "--out", u.out).succeeds()
			waiter := u.tool(c.File, "wait", test.job)
			u.await(waiter, test.gate, test.from, 1)
			maps, driver := len(u.visits("map")), 0
			clustertest.Eventually(t, "the driver is listed", func() bool {
				jobs := result[[]remote.JobStatus](u.tool(c.File, "jobs", "--json"))
				driver = jobs[len(jobs)-1].PID
				return driver != 0
			})
			c.kill(driver)
			u.open(test.gate)
			if got := result[int](waiter); got != test.result {
				t.Errorf("the result is %d, want %d", got, test.result)
			}
			u.wroteSums(defaultRows)
			if again := len(u.visits("map")) - maps; test.mapsOnce && again > 0 {
				t.Errorf("%d map tasks of a finished action ran again", again)
			}
		})
	}
	c.isIdle()
}

func TestDetachedJobIsRefusedPathsThatWorkersDoNotShare(t *testing.T) {
	t.Parallel()
	if err := exec.Command("unshare", "--mount", "true").Run(); err != nil {
		t.Skipf("this test needs root and unshare, for a mount namespace: %v", err)
	}
	mine := t.TempDir()
	check(t, os.MkdirAll(filepath.Join(mine, "books"), 0o700))
	c := clustertest.Start(t, clustertest.Options{Workers: 1, Under: []string{
		"unshare", "--mount", "sh", "-c", `mount -t tmpfs tmpfs "$1" && shift && exec "$@"`, "sh", mine,
	}})
	u := newUser(t, nil)
	for _, path := range []string{mine + "/books", mine + "/books/*.txt", mine + "/new"} {
		u.tool(c.File, "submit", "--detach", "/bin/true", "--", "--in", u.dir+","+path).exits(1, "does not see "+path+";")
	}
	u.tool(c.File, "submit", "--detach", "/bin/true", "--", "--out="+u.path("new"), "--rounds", "10").succeeds()
}
