package cli_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
)

type result struct {
	status         int
	stdout, stderr string
}

func gamelan(t *testing.T, env []string, args ...string) result {
	t.Helper()
	cmd := exec.Command(clustertest.Gamelan(t), args...)
	var stdout, stderr bytes.Buffer
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func refused(t *testing.T, status int, reason string, args ...string) {
	t.Helper()
	if got := gamelan(t, nil, args...); got.status != status || got.stdout != "" || !strings.Contains(got.stderr, reason) {
		t.Errorf("%v gave %+v, want status %d and %q", args, got, status, reason)
	}
}

func TestBadUsage(t *testing.T) {
	dir := t.TempDir()
	refused(t, 2, "--help")
	refused(t, 2, "--dir", "cluster", "up")
	refused(t, 2, "1, 3 or 5", "cluster", "up", "--dir", dir, "--masters", "2")
	refused(t, 2, "such as 256MiB", "cluster", "up", "--dir", dir, "--memory", "lots")
	refused(t, 2, "--cluster", "status")
	refused(t, 2, "set GAMELAN_CLUSTER", "submit", ".")
	refused(t, 2, "Run `gamelan cluster up --help`", "cluster", "up")
	refused(t, 2, "go after --", "submit", "--cluster", "cluster.json", ".", "--in", "logs")
	refused(t, 1, "none.json", "status", "--cluster", filepath.Join(dir, "none.json"))
}

func TestClusterIsTheSameAfterARestart(t *testing.T) {
	c := clustertest.Start(t, clustertest.Options{Slots: 3, Memory: "256MiB"})
	var printed map[string][]map[string]json.RawMessage
	if err := json.Unmarshal([]byte(gamelan(t, []string{"GAMELAN_CLUSTER=" + c.File}, "status", "--json").stdout), &printed); err != nil {
		t.Fatal(err)
	}
	for list, fields := range map[string]map[string]string{
		"masters": {"id": `"master-1"`, "pid": "", "leader": "true", "alive": "true"},
		"workers": {"id": `"worker-1.`, "pid": "", "alive": "true", "slots": "3", "running_tasks": "0", "memory": "268435456"},
	} {
		for field, start := range fields {
			if got := printed[list][0][field]; got == nil || !strings.HasPrefix(string(got), start) {
				t.Errorf("%s[0].%s is %s, want %s", list, field, got, start)
			}
		}
	}
	refused(t, 1, "is in use", "cluster", "up", "--dir", c.Dir)
	refused(t, 1, "--advertise", "worker", "--dir", t.TempDir(), "--name", "w", "--credentials", filepath.Join(c.Dir, "worker.json"),
		"--listen", "0.0.0.0:0", "--join", "127.0.0.1:0")

	copied := filepath.Join(t.TempDir(), "cluster.json")
	if err := os.Link(c.File, copied); err != nil {
		t.Fatal(err)
	}
	before := c.Status()
	c.Signal(before.Workers[1].PID, syscall.SIGKILL)
	c.Await("the worker is dead", func(s remote.Status) bool { return !s.Workers[1].Alive })
	if status := c.Stop(); status != 0 || !clustertest.Gone(before.Masters[0].PID) || !clustertest.Gone(before.Workers[0].PID) {
		t.Errorf("cluster up ended with status %d, or left a node running", status)
	}
	refused(t, 1, "--masters 1", "cluster", "up", "--dir", c.Dir, "--masters", "3")
	refused(t, 1, before.Masters[0].Address, "status", "--cluster", copied)

	clustertest.Start(t, clustertest.Options{Dir: c.Dir, Workers: 1})
	lines := strings.Split(gamelan(t, nil, "status", "--cluster", copied).stdout, "\n")
	if len(lines) != 5 || !strings.Contains(lines[1], "leader") || !strings.Contains(lines[2], "alive") || !strings.Contains(lines[3], "dead") {
		t.Errorf("after a restart with one worker, the status is %q", lines)
	}
}

func TestSubmit(t *testing.T) {
	c := clustertest.Start(t, clustertest.Options{Workers: 1})
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOCACHE", strings.TrimSpace(string(goCache)))
	t.Setenv("XDG_CACHE_HOME", t.TempDir())

	for _, job := range []string{"./testdata/job", "testdata/job/main.go", "github.com/gamelan-dataflow/gamelan/internal/cli/testdata/job"} {
		want := result{status: 7, stdout: c.File + " cluster [--in a b --cluster]\n"}
		if got := gamelan(t, nil, "submit", "--cluster", c.File, job, "--", "--in", "a b", "--cluster"); got != want {
			t.Errorf("%s gave %+v, want %+v", job, got, want)
		}
	}
	got := gamelan(t, []string{"GAMELAN_PLATFORM=auto"}, "submit", "--cluster", c.File, "/bin/sh", "--", "-c", "echo $GAMELAN_PLATFORM")
	if got != (result{stdout: "auto\n"}) {
		t.Errorf("a program gave %+v", got)
	}
	refused(t, 1, "neither a program nor a main package", "submit", "--cluster", c.File, "./testdata/none")
	refused(t, 1, "neither a program nor a main package", "submit", "--cluster", c.File, "../../lineage")
}
