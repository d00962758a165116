// Package clustertest gives tests a cluster of real processes, started by the
// gamelan tool as a user would.
//
// It is an engine part, not offered to users: it may change in any release.
package clustertest

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/process"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
)

const patience = time.Minute

const tool = "github.com/gamelan-dataflow/gamelan/cmd/gamelan"

// gamelan has Go build the tool, and say where in its build cache it is. All
// test processes share that file, and Go deletes it in time.
var gamelan = sync.OnceValues(func() (string, error) {
	// Go does not reuse a test's result once a folder that it read has changed.
	sources, err := goCommand("list", "-deps", "-f", "{{if and .Module .Module.Main}}{{.Dir}}{{end}}", tool)
	if err != nil {
		return "", err
	}
	for dir := range strings.SplitSeq(sources, "\n") {
		if _, err := os.ReadDir(dir); err != nil {
			return "", err
		}
	}
	// The run that links the tool names a temporary file; the next, the cache.
	for range 3 {
		path, err := goCommand("run", "-exec=echo", tool)
		if _, statErr := os.Stat(path); err != nil || statErr == nil {
			return path, err
		}
	}
	return "", errors.New("building gamelan left no program in Go's build cache")
})

func goCommand(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = sourceDir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// sourceDir is in the module, wherever a test goes later.
var sourceDir, _ = os.Getwd()

// Gamelan returns the path of the gamelan tool, which is built once.
func Gamelan(t testing.TB) string {
	t.Helper()
	path, err := gamelan()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Options are the flags of `gamelan cluster up`. Zero values leave them out.
type Options struct {
	Masters, Workers, Slots int
	Memory                  string
	Dir                     string // of a cluster to start again

	Under []string // a command that is given the tool's, and replaces itself with it
}

// Cluster is a running `gamelan cluster up`.
type Cluster struct {
	File string // its cluster.json
	Dir  string
	PID  int

	t  testing.TB
	up *process.Child
}

// Start returns once a cluster is ready. It is stopped when the test ends, and
// its logs are shown if that failed.
func Start(t testing.TB, o Options) *Cluster {
	t.Helper()
	dir := cmp.Or(o.Dir, t.TempDir())
	args := slices.Concat(o.Under, []string{Gamelan(t), "cluster", "up", "--dir", dir})
	cmd := exec.Command(args[0], args[1:]...)
	for flag, n := range map[string]int{"--masters": o.Masters, "--workers": o.Workers, "--slots": o.Slots} {
		if n != 0 {
			cmd.Args = append(cmd.Args, flag, strconv.Itoa(n))
		}
	}
	if o.Memory != "" {
		cmd.Args = append(cmd.Args, "--memory", o.Memory)
	}
	stderr, err := os.Create(filepath.Join(dir, "up.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer stderr.Close()
	lines, stdout, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer lines.Close()
	cmd.Stdout, cmd.Stderr = stdout, stderr
	up, err := process.Start(cmd, syscall.SIGKILL)
	stdout.Close()
	if err != nil {
		t.Fatal(err)
	}
	c := &Cluster{File: filepath.Join(dir, "cluster.json"), Dir: dir, PID: up.PID(), t: t, up: up}
	t.Cleanup(func() {
		if c.Stop(); t.Failed() {
			c.showLogs()
		}
	})
	if line, err := bufio.NewReader(lines).ReadString('\n'); !strings.HasPrefix(line, "ready") {
		t.Fatalf("cluster up printed %q: %v", line, err)
	}
	return c
}

// Stop ends the cluster as SIGTERM does, and returns the tool's exit status.
func (c *Cluster) Stop() int {
	c.up.Signal(syscall.SIGTERM)
	return c.up.State().ExitCode()
}

func (c *Cluster) showLogs() {
	for _, pattern := range []string{"*.log", "*/logs/*.log"} {
		paths, _ := filepath.Glob(filepath.Join(c.Dir, pattern))
		for _, path := range paths {
			if text, _ := os.ReadFile(path); len(text) > 0 {
				c.t.Logf("%s:\n%s", path, text[max(0, len(text)-4096):])
			}
		}
	}
}

// Status decodes what `gamelan status --json` prints.
func (c *Cluster) Status() remote.Status {
	c.t.Helper()
	status, err := c.status()
	if err != nil {
		c.t.Fatal(err)
	}
	return status
}

func (c *Cluster) status() (status remote.Status, err error) {
	cmd := exec.Command(Gamelan(c.t), "status", "--json", "--cluster", c.File)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return status, fmt.Errorf("gamelan status: %w: %s", err, &stderr)
	}
	err = json.Unmarshal(out, &status)
	return status, err
}

// Await returns the first status that meets a condition.
func (c *Cluster) Await(what string, condition func(remote.Status) bool) (status remote.Status) {
	c.t.Helper()
	Eventually(c.t, what, func() bool {
		var err error
		status, err = c.status()
		return err == nil && condition(status)
	})
	return status
}

// Signal signals one of the cluster's processes.
func (c *Cluster) Signal(pid int, signal syscall.Signal) {
	c.t.Helper()
	if pid <= 1 {
		c.t.Fatalf("%d is not a process of the cluster", pid)
	}
	if err := syscall.Kill(pid, signal); err != nil {
		c.t.Fatalf("signalling process %d: %v", pid, err)
	}
}

// Eventually waits for a condition, and fails the test if it does not come.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for this in vain: %s", patience, what)
		}
	}
}

// Gone reports whether a process has ended, even if nobody has reaped it.
func Gone(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return syscall.Kill(pid, 0) != nil || bytes.Contains(stat, []byte(") Z "))
}
