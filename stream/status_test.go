package stream_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/view"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/stream"
	"github.com/gamelan-dataflow/gamelan/table"
)

func get(t *testing.T, url, token string) []byte {
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))
	request.Header.Set("Authorization", "Bearer "+token)
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	return must(io.ReadAll(answer.Body))
}

func TestMetricsShowLagUntilTheCommit(t *testing.T) {
	s, cluster := newSite(t), clustertest.Start(t, clustertest.Options{Workers: 1, Slots: 1})
	url := cluster.Status().Masters[0].HTTP + "/metrics"
	await := func(name string, holds func(float64) bool) {
		t.Helper()
		clustertest.Eventually(t, name, func() bool {
			var value float64
			_, rest, _ := strings.Cut(string(get(t, url, "")), "\ngamelan_stream_"+name+`{stream="held"} `)
			return second(fmt.Sscan(rest, &value)) == nil && holds(value)
		})
	}
	is := func(want float64) func(float64) bool { return func(got float64) bool { return got == want } }

	s.put("1.csv", "word", "a", "b")
	gate := make(chan struct{})
	job := stream.Define("held", func(b *stream.Batch, _ rdd.None) error {
		lines, rows := s.lines(b), stream.Files(b, "table", s.path("in"), table.ReadCSV)
		select {
		case <-gate:
		case <-t.Context().Done():
		}
		return errors.Join(rdd.WriteText(lines, s.path("log")), rows.WriteCSV(s.path("rows")))
	})
	s.follow(func(ctx context.Context, config stream.Config) (stream.Progress, error) {
		return job.Run(ctx, rdd.None{}, config, rdd.Cluster(cluster.File), rdd.Platform("local"))
	})
	await("pending_bytes", is(2*9))
	await("lag_seconds", func(lag float64) bool { return lag > 0 })
	await("batches_total", is(0))
	close(gate)
	await("batches_total", is(1))
	await("rows_total", is(3+2))
	await("pending_bytes", is(0))
	await("lag_seconds", is(0))
}

func TestARunnersOwnPageListsItsBatches(t *testing.T) {
	s := newSite(t)
	s.put("1", "a", "b", "a")
	cmd := exec.CommandContext(t.Context(), must(os.Executable()), "--dir", s.dir, "--state", s.path("state"), "--follow", "--ui", "--cluster=")
	said := bufio.NewReader(must(cmd.StderrPipe()))
	must(0, cmd.Start())
	address := regexp.MustCompile(`(http://\S+)/\?token=(\S+)`).FindStringSubmatch(must(said.ReadString('\n')))
	s.await("a=2", "b=1")
	s.put("2", "c")

	var jobs []view.Job
	must(0, json.Unmarshal(get(t, address[1]+"/api/v1/jobs", address[2]), &jobs))
	var job view.Detail
	clustertest.Eventually(t, "the second batch to be shown", func() bool {
		must(0, json.Unmarshal(get(t, address[1]+"/api/v1/jobs/"+jobs[0].ID, address[2]), &job))
		return len(job.Stream.Batches) == 2
	})
	var got []string
	for _, b := range job.Stream.Batches {
		got = append(got, fmt.Sprint(b.Number, b.Rows, b.Bytes, b.StateRows, b.LagSeconds > 0))
	}
	expect(t, "the batches", got, "1 3 6 2 true", "2 1 2 3 true")
	must(0, cmd.Process.Signal(syscall.SIGTERM))
	if err := cmd.Wait(); err != nil {
		t.Errorf("a follower that is told to stop: %v", err)
	}
}
