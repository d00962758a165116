package monitor_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

type args struct {
	Gate  string // a file that the second action's tasks wait for
	Flood int    // lines that the first task prints besides
	Mixed bool   // the first action runs in the driver
}

const partitions = 4

var counting = rdd.Define("counting", func(c *rdd.Context, a args) (int64, error) {
	fmt.Fprintln(os.Stderr, "from the job function")
	numbers := rdd.MapPartitions(rdd.Range(c, 100, rdd.Partitions(partitions)), func(t *rdd.Task, rows iter.Seq[int64], emit func(int64)) error {
		fmt.Println("printed by", t.Partition(), os.Getenv("THE_SECRET"))
		log.Print("logged by ", t.Partition())
		for i := 0; t.Partition() == 0 && i < a.Flood; i++ {
			fmt.Printf("flood %0100d\n", i)
		}
		for row := range rows {
			emit(row)
		}
		return nil
	}).Cache()
	if a.Mixed {
		numbers = numbers.Pin("local")
	}
	if _, err := numbers.Count(); err != nil {
		return 0, err
	}
	fmt.Fprintln(os.Stderr, "from the job function")
	return rdd.MapPartitions(numbers, func(t *rdd.Task, rows iter.Seq[int64], emit func(int64)) error {
		for _, err := os.Stat(a.Gate); err != nil && t.Context().Err() == nil; _, err = os.Stat(a.Gate) {
			time.Sleep(20 * time.Millisecond)
		}
		for row := range rows {
			emit(row)
		}
		return nil
	}, rdd.On("cluster")).Count()
})

// The test binary is also the job's program.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "--gate" {
		rdd.Main(counting)
		return
	}
	rdd.Init()
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// run is the job's driver, in a process of its own.
type run struct {
	*exec.Cmd
	gate, errors string
	stdout       bytes.Buffer
}

func start(t *testing.T, c *clustertest.Cluster, flags ...string) *run {
	dir := t.TempDir()
	r := &run{gate: filepath.Join(dir, "gate"), errors: filepath.Join(dir, "stderr")}
	stderr := must(os.Create(r.errors))
	defer stderr.Close()
	r.Cmd = exec.CommandContext(t.Context(), must(os.Executable()), append([]string{"--gate", r.gate, "--cluster", c.File, "--platform", "cluster"}, flags...)...)
	r.Env, r.Stdout, r.Stderr = append(os.Environ(), "THE_SECRET=hunter2", "GAMELAN_STATE_DIR="+dir), &r.stdout, stderr
	must(r, r.Start())
	t.Cleanup(func() { _ = r.Wait() }) // The test may have waited already.
	return r
}

func (r *run) stderr() string { return string(must(os.ReadFile(r.errors))) }

// page is the one that the run serves with --ui.
func (r *run) page(t *testing.T) port {
	return page(t, regexp.MustCompile(`http://\S+`).FindString(r.stderr()))
}

// finish opens the gate, and waits for the job's success.
func (r *run) finish(t *testing.T) {
	t.Helper()
	must(r, os.WriteFile(r.gate, nil, 0o600))
	if err := r.Wait(); err != nil || r.stdout.String() != "100\n" {
		t.Fatalf("the job ended with %v and printed %q and:\n%s", err, &r.stdout, r.stderr())
	}
}

func gamelan(t *testing.T, c *clustertest.Cluster, command string, flags ...string) string {
	t.Helper()
	cmd := exec.Command(clustertest.Gamelan(t), append([]string{command, "--cluster", c.File}, flags...)...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("gamelan %s: %v", command, err)
	}
	return strings.TrimSpace(string(out))
}

// port is a node's HTTP port.
type port struct{ url, token string }

// do returns status 0 if nothing answers.
func (p port) do(method, path string) (status int, body string) {
	request := must(http.NewRequest(method, p.url+path, nil))
	request.Header.Set("Authorization", "Bearer "+p.token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

// await returns the first answer of the API that meets a condition.
func await[T any](t *testing.T, p port, path, what string, condition func(T) bool) (value T) {
	t.Helper()
	body, met := "", false
	defer func() {
		if !met {
			t.Logf("%s last answered %s", path, body)
		}
	}()
	clustertest.Eventually(t, what, func() bool {
		var status int
		status, body = p.do(http.MethodGet, "/api/v1"+path)
		value = *new(T)
		met = status == http.StatusOK && json.Unmarshal([]byte(body), &value) == nil && condition(value)
		return met
	})
	return value
}

// metrics returns Gamelan's samples, by name with labels.
func (p port) metrics() map[string]float64 {
	_, body := p.do(http.MethodGet, "/metrics")
	samples := map[string]float64{}
	for line := range strings.Lines(body) {
		if at := strings.LastIndex(line, " "); strings.HasPrefix(line, "gamelan_") {
			samples[line[:at]] = must(strconv.ParseFloat(strings.TrimSpace(line[at:]), 64))
		}
	}
	return samples
}

func (p port) awaitMetrics(t *testing.T, want map[string]float64) {
	t.Helper()
	for name, value := range want {
		clustertest.Eventually(t, fmt.Sprintf("%s is %v", name, value), func() bool {
			got, ok := p.metrics()[name]
			return ok && got == value
		})
	}
}
