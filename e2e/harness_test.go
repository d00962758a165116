package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/e2e/gate"
	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/process"
	"github.com/gamelan-dataflow/gamelan/internal/report"
)

// binDir holds the programs under test.
var binDir string

func TestMain(m *testing.M) {
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "GAMELAN_") && !strings.HasPrefix(name, "GAMELAN_TEST_") {
			os.Unsetenv(name)
		}
	}
	var err error
	if binDir, err = os.MkdirTemp("", "gamelan-e2e-"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

// watchSources keeps Go from reusing these tests' result after a program's
// source has changed: it remembers the folders that a test has read.
var watchSources = sync.OnceValue(func() error {
	return filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != ".." && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return err
	})
})

var builds sync.Map // from a folder to a func() error that builds it once

// program returns the binary of a main package, given from the module's root.
func program(t testing.TB, dir string) string {
	t.Helper()
	path := filepath.Join(binDir, filepath.Base(dir))
	build, _ := builds.LoadOrStore(dir, sync.OnceValue(func() error {
		if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "../"+dir).CombinedOutput(); err != nil {
			return fmt.Errorf("building %s: %w\n%s", dir, err, out)
		}
		return watchSources()
	}))
	check(t, build.(func() error)())
	return path
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// user runs programs, in a working folder of their own.
type user struct {
	t       testing.TB
	dir     string
	out     string // where jobs write; its parent holds nothing else
	scratch string
	gates   gate.Dir
	env     []string
	flags   []string // given to every job
}

// newUser returns a user whose jobs are pinned to the cluster, if there is one.
func newUser(t testing.TB, c *cluster) *user {
	dir := t.TempDir()
	u := &user{t: t, dir: dir, out: filepath.Join(dir, "outputs", "out"), scratch: filepath.Join(dir, "scratch"), gates: gate.Dir(t.TempDir())}
	u.env = []string{"GAMELAN_SCRATCH_DIR=" + u.scratch, "GAMELAN_STATE_DIR=" + u.path("state")}
	if c != nil {
		u.flags = []string{"--cluster", c.File, "--platform", "cluster"}
	}
	return u
}

func (u *user) path(name string) string { return filepath.Join(u.dir, name) }

// job starts one of ./jobs.
func (u *user) job(name string, flags ...string) *run {
	u.t.Helper()
	return u.start(slices.Concat([]string{program(u.t, "e2e/jobs"), name, "--gates", string(u.gates)}, u.common(), flags)...)
}

// example starts one of ../examples.
func (u *user) example(name string, flags ...string) *run {
	u.t.Helper()
	return u.start(slices.Concat([]string{program(u.t, "examples/"+name)}, u.common(), flags)...)
}

func (u *user) common() []string {
	return append([]string{"--out", u.out, "--report", u.path("report.json")}, u.flags...)
}

// generate writes one of the benchmark's inputs, and returns its path.
func (u *user) generate(kind, size, name string) string {
	u.t.Helper()
	u.start(program(u.t, "bench/gen"), kind, size, name).succeeds()
	return u.path(name)
}

// report returns that of the last job.
func (u *user) report() (r report.Report) {
	u.t.Helper()
	data, err := os.ReadFile(u.path("report.json"))
	check(u.t, err)
	check(u.t, json.Unmarshal(data, &r))
	return r
}

// run is a program that has been started.
type run struct {
	*process.Child
	t              testing.TB
	command        []string
	stdout, stderr capture
}

// capture is a file that takes what a program prints.
type capture struct{ file *os.File }

func newCapture(t testing.TB) capture {
	file, err := os.Create(filepath.Join(t.TempDir(), "printed"))
	check(t, err)
	t.Cleanup(func() { file.Close() })
	return capture{file}
}

func (c capture) String() string {
	text, err := os.ReadFile(c.file.Name())
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func (u *user) start(command ...string) *run {
	u.t.Helper()
	r := &run{t: u.t, command: command, stdout: newCapture(u.t), stderr: newCapture(u.t)}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = u.dir, append(os.Environ(), u.env...), r.stdout.file, r.stderr.file
	var err error
	r.Child, err = process.Start(cmd, syscall.SIGKILL)
	check(u.t, err)
	u.t.Cleanup(func() {
		r.Signal(syscall.SIGKILL)
		if <-r.Done(); u.t.Failed() && r.stderr.String() != "" {
			u.t.Logf("%q printed:\n%s", command, r.stderr)
		}
	})
	return r
}

// patience is how long a program may take before it counts as stuck.
var patience = 3 * time.Minute

// exits waits for the program, and checks its status and that its standard
// error holds each of the phrases.
func (r *run) exits(status int, phrases ...string) *run {
	r.t.Helper()
	if got := r.wait(); got != status {
		r.t.Fatalf("%q exited with status %d, want %d", r.command, got, status)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.stderr.String(), phrase) {
			r.t.Errorf("standard error does not say %q", phrase)
		}
	}
	return r
}

func (r *run) wait() (status int) {
	r.t.Helper()
	select {
	case <-r.Done():
	case <-time.After(patience):
		r.Signal(syscall.SIGQUIT) // for its goroutines
		<-r.Done()
		r.t.Fatalf("%q is stuck", r.command)
	}
	return r.State().ExitCode()
}

func (r *run) succeeds() *run {
	r.t.Helper()
	return r.exits(0)
}

// result waits for a job to succeed, and decodes what it printed.
func result[R any](r *run) (value R) {
	r.t.Helper()
	check(r.t, json.Unmarshal([]byte(r.succeeds().stdout.String()), &value))
	return value
}

func (u *user) close(gate string, from int) {
	u.t.Helper()
	check(u.t, u.gates.Close(gate, from))
}

func (u *user) open(gate string) {
	u.t.Helper()
	check(u.t, u.gates.Open(gate))
}

func (u *user) visits(gate string) []gate.Visit {
	u.t.Helper()
	visits, err := u.gates.Visits(gate)
	check(u.t, err)
	return visits
}

// await waits until n visits to a gate are by partitions from the given one up,
// and returns those.
func (u *user) await(r *run, name string, from, n int) (visits []gate.Visit) {
	u.t.Helper()
	clustertest.Eventually(u.t, fmt.Sprintf("%d visits to the gate %s", n, name), func() bool {
		select {
		case <-r.Done():
			u.t.Fatalf("the job ended before the gate %s", name)
		default:
		}
		visits = slices.DeleteFunc(u.visits(name), func(v gate.Visit) bool { return v.Partition < from })
		return len(visits) >= n
	})
	return visits
}

// lineOf returns "jobs/FILE:LINE" for the comment "// line: NAME" in ./jobs.
func lineOf(t testing.TB, name string) string {
	t.Helper()
	files, err := filepath.Glob("jobs/*.go")
	check(t, err)
	for _, file := range files {
		source, err := os.ReadFile(file)
		check(t, err)
		if before, _, found := strings.Cut(string(source), "// line: "+name+"\n"); found {
			return fmt.Sprint(file, ":", 1+strings.Count(before, "\n"))
		}
	}
	t.Fatalf("no line is marked %s", name)
	return ""
}
