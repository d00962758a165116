package monitor_test

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/release"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/view"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

func (p port) awaitStatus(t *testing.T, path string, want int, text string) {
	t.Helper()
	clustertest.Eventually(t, path+" answers "+http.StatusText(want), func() bool {
		status, body := p.do(http.MethodGet, path)
		return status == want && strings.Contains(body, text)
	})
}

func TestAnOperatorsView(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Masters: 3, Workers: 1, Slots: 3, Under: []string{"env", "GAMELAN_LOG_FORMAT=json"}})
	status := c.Status()
	leader, worker := page(t, gamelan(t, c, "ui")), port{url: status.Workers[0].HTTP}
	for _, p := range []port{{url: leader.url}, worker} {
		p.awaitStatus(t, "/healthz", http.StatusOK, "ok")
		p.awaitStatus(t, "/readyz", http.StatusOK, "ready")
	}
	port{leader.url, "wrong"}.awaitStatus(t, "/api/v1/jobs", http.StatusUnauthorized, "token")
	leader.awaitStatus(t, "/api/v1/jobs/nobody/log", http.StatusNotFound, "no such job")

	r := start(t, c)
	atTheGate(t, leader, 3)
	leader.awaitMetrics(t, map[string]float64{
		`gamelan_workers{state="alive"}`: 1, "gamelan_slots": 3, `gamelan_jobs{state="running"}`: 1,
		`gamelan_tasks{state="running"}`: 3, `gamelan_tasks{state="waiting"}`: 1, "gamelan_master_leader": 1,
	})
	worker.awaitMetrics(t, map[string]float64{"gamelan_worker_running_tasks": 3, "gamelan_worker_executors": 1, "gamelan_ready": 1})
	r.finish(t)

	client := must(remote.Dial(c.File))
	client.ReportStream(t.Context(), remote.StreamStatus{
		Name: "a \"b\"\xff", Job: "runner", Batches: 7, Lag: 90 * time.Second, LastCommit: time.Unix(1000, 0), View: view.Stream{Batches: []view.Batch{{Number: 7}}},
	})
	defer client.Close()
	const label = `{stream="a \"b\"` + "\uFFFD" + `"}`
	leader.awaitMetrics(t, map[string]float64{
		"gamelan_stream_batches_total" + label: 7, "gamelan_stream_lag_seconds" + label: 90, "gamelan_stream_last_commit_timestamp_seconds" + label: 1000,
	})
	await(t, leader, "/jobs/runner", "the stream is shown", func(d view.Detail) bool { return d.Stream != nil && d.Stream.Batches[0].Number == 7 })
	checkDocumented(t, leader, worker)

	for _, m := range status.Masters {
		if m.HTTP != leader.url {
			c.Signal(m.PID, syscall.SIGKILL)
		}
	}
	leader.awaitStatus(t, "/readyz", http.StatusServiceUnavailable, "no master leads")
	leader.awaitStatus(t, "/api/v1/jobs", http.StatusServiceUnavailable, "no master leads")
	leader.awaitStatus(t, "/healthz", http.StatusOK, "ok")
	leader.awaitMetrics(t, map[string]float64{"gamelan_master_has_leader": 0})
	worker.awaitStatus(t, "/readyz", http.StatusServiceUnavailable, "not connected")

	c.Stop()
	for _, path := range must(filepath.Glob(filepath.Join(c.Dir, "*-*.log"))) {
		text := string(must(os.ReadFile(path)))
		if strings.Contains(text, leader.token) || text == "" {
			t.Errorf("%s is empty or holds the token", path)
		}
		for line := range strings.Lines(text) {
			var record struct{ Level, Msg, Node string }
			if err := json.Unmarshal([]byte(line), &record); err != nil || record.Level == "" || record.Msg == "" || record.Node+".log" != filepath.Base(path) {
				t.Errorf("%s has the line %s", path, line)
			}
		}
	}
}

// checkDocumented compares the nodes' metrics with those that the manual names.
func checkDocumented(t *testing.T, nodes ...port) {
	t.Helper()
	var served []string
	for _, node := range nodes {
		for sample := range node.metrics() {
			name, _, _ := strings.Cut(sample, "{")
			served = append(served, name)
		}
	}
	documented := regexp.MustCompile(`gamelan_[a-z_]+`).FindAllString(string(must(os.ReadFile("../../docs/monitoring.md"))), -1)
	for _, name := range slices.Concat(served, documented) {
		if !slices.Contains(served, name) || !slices.Contains(documented, name) {
			t.Errorf("%s must be both served and documented", name)
		}
	}
}

func namesBoth(t *testing.T, text string) {
	t.Helper()
	if !strings.Contains(text, "Gamelan v99.0.0 (protocol 99)") || !strings.Contains(text, "Gamelan "+release.This().String()) {
		t.Errorf("both releases should be named in: %s", text)
	}
}

// refusalBy returns what a job prints whose only master answers every call in the given way.
func refusalBy(t *testing.T, c *clustertest.Cluster, master grpc.StreamHandler) string {
	t.Helper()
	file, id, err := trust.Load(filepath.Join(c.Dir, "master.json"), trust.Master)
	server := grpc.NewServer(grpc.Creds(credentials.NewTLS(must(id, err).ServerTLS())), grpc.UnknownServiceHandler(master))
	listener, address, err := transport.Listen(":0", "")
	go func() { _ = server.Serve(must(listener, err)) }() // It returns when stopped.
	defer server.Stop()
	other := &clustertest.Cluster{File: filepath.Join(t.TempDir(), "cluster.json")}
	must(other, must(file.ForClient([]string{address})).Save(other.File))
	r := start(t, other)
	if r.Wait() == nil || !strings.Contains(r.stderr(), "the cluster refuses this program") {
		t.Errorf("the job printed %s", r.stderr())
	}
	return r.stderr()
}

func TestAnotherReleaseIsRefusedByName(t *testing.T) {
	t.Parallel()
	future := release.Release{Version: "v99.0.0", Protocol: 99}
	c := clustertest.Start(t, clustertest.Options{Workers: 1})
	t.Run("by a master", func(t *testing.T) {
		file, id, err := trust.Load(c.File, trust.Client)
		tls := grpc.WithTransportCredentials(credentials.NewTLS(must(id, err).ClientTLS(trust.Master)))
		conn := must(grpc.NewClient("passthrough:///"+file.Masters[0], tls, grpc.WithNoProxy(), grpc.WithUserAgent(future.Token())))
		defer conn.Close()
		_, err = wire.NewMasterClient(conn).Identify(t.Context(), &wire.IdentifyRequest{})
		namesBoth(t, transport.Reason(err))

		// A master of that release would answer this program in the same way.
		namesBoth(t, refusalBy(t, c, func(any, grpc.ServerStream) error { return err }))
	})
	t.Run("by a program whose master checks nothing", func(t *testing.T) {
		text := refusalBy(t, c, func(_ any, call grpc.ServerStream) error {
			if method, _ := grpc.MethodFromServerStream(call); method != wire.Master_Identify_FullMethodName {
				t.Errorf("the program went on to call %s", method)
			}
			return call.SendMsg(&wire.Identity{Name: "old", Epoch: 1})
		})
		if !strings.Contains(text, "Gamelan of unknown version (protocol 1)") || !strings.Contains(text, "Gamelan "+release.This().String()) {
			t.Errorf("both releases should be named in: %s", text)
		}
	})
	t.Run("by a program that a worker starts", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		cmd := exec.CommandContext(ctx, must(os.Executable()), "--gate", ".")
		cmd.Env = []string{wire.DriverVariable + "=99", wire.VersionVariable + "=" + future.Version}
		out, err := cmd.CombinedOutput()
		if namesBoth(t, string(out)); err == nil {
			t.Error("the program succeeded")
		}
	})
}
