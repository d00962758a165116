package watch

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

func TestACluster(t *testing.T) {
	b := newBrowser(t)
	cluster := clustertest.Start(t, clustertest.Options{Workers: 2, Slots: 1})
	dir := t.TempDir()
	report := filepath.Join(dir, "report.json")
	start := func(job *rdd.Job[args, int64], gate string, more ...rdd.RunOption) *rdd.Run[int64] {
		more = append(more, rdd.Cluster(cluster.File), rdd.Platform("cluster"), rdd.StateDir(dir))
		run, err := job.Start(t.Context(), args{Gate: filepath.Join(dir, gate)}, more...)
		if err != nil {
			t.Fatal(err)
		}
		return run
	}
	url := serve(t, exec.Command(clustertest.Gamelan(t), "ui", "--cluster", cluster.File))

	bare, _, _ := strings.Cut(url, "?")
	b.do(chromedp.Navigate(bare))
	b.see("main", "This page needs a token")
	b.do(chromedp.Navigate(url))
	b.see("main", "No job yet")
	if address := evaluate[string](b, "location.href"); address != bare {
		t.Errorf("the address is still %s", address)
	}
	b.do(chromedp.Reload())
	b.see("main", "Workers alive\n2 of 2")
	// A link with a wrong token does not cost the browser the right one.
	b.do(chromedp.Navigate(bare + "?token=wrong"))
	b.see("main", "This page needs a token")
	b.do(chromedp.Navigate(bare))
	b.see("main", "Workers alive\n2 of 2")

	// A job is followed through a worker's death, without a reload.
	run := start(gated, "gate", rdd.Report(report))
	b.click(`[data-job="` + run.ID() + `"] a`)
	b.see("#stages", "4/8")
	b.see(".tiles", "2 running")
	victim := cluster.Await("both workers are busy", func(s remote.Status) bool {
		return s.Workers[0].RunningTasks == 1 && s.Workers[1].RunningTasks == 1
	}).Workers[0]
	cluster.Signal(victim.PID, syscall.SIGKILL)
	b.see(`#events [data-kind="worker_lost"]`, string(victim.ID))
	b.see(`#events [data-kind="lost"]`, "was lost with "+string(victim.ID))
	b.seeColour("--bad")
	b.look("running")
	write(t, filepath.Join(dir, "gate"), "")
	if sum, err := run.Wait(); sum != 7999*8000/2 || err != nil {
		t.Fatalf("the job gave %d, %v", sum, err)
	}
	b.see(".heading .badge", "succeeded")
	b.see("#stages", "8/8")
	b.seeColour("--rerun")
	reruns := b.text("#rerun")
	if reruns == "0" {
		t.Error("the page counts no rerun")
	}
	b.look("recovered")
	b.click(`[data-tab="plan"]`)
	b.see(`.node[data-platform="cluster"]`, "<b>held</b>")
	b.see(`.node[data-platform="cluster"]`, "8,000 rows")
	b.look("plan")
	b.click(`[data-tab="log"]`)
	b.see("#log", "partition 7 says "+markup)
	b.look("log")

	// Another, named <script>, is cancelled.
	run = start(script, "never")
	b.click(".up")
	b.see(`[data-worker="`+string(victim.ID)+`"]`, "dead")
	b.see(`[data-job="`+run.ID()+`"] a`, "<script>")
	b.see(`[data-job="`+run.ID()+`"]`, "4/")
	b.look("cluster")
	b.click(`[data-job="` + run.ID() + `"] a`)
	b.see("h1", "<script>")
	b.click("#cancel")
	b.look("cancelling")
	b.click("#confirm")
	b.see(".heading .badge", "cancelled")
	if _, err := run.Wait(); err == nil || !errors.Is(err, context.Canceled) && !strings.Contains(err.Error(), "cancelled") {
		t.Errorf("the cancelled job gave %v", err)
	}

	// The first job's report tells the same story without a cluster.
	cluster.Stop()
	b.see("#link", "offline")
	b.do(chromedp.Navigate(serve(t, exec.Command(clustertest.Gamelan(t), "ui", "--report", report))))
	b.see("h1", "gated")
	b.see(`#events [data-kind="worker_lost"]`, string(victim.ID))
	b.see("#rerun", reruns)
	b.seeColour("--rerun")
}

// jobCommand runs one of the test's jobs as its own program.
func jobCommand(t *testing.T, job string, flags ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(self, append(flags, "--cluster=", "--slots=2", "--state-dir", t.TempDir())...)
	cmd.Env = append(os.Environ(), jobVariable+"="+job)
	return cmd
}

func TestALocalRun(t *testing.T) {
	b := newBrowser(t)
	gate := filepath.Join(t.TempDir(), "gate")
	b.do(chromedp.Navigate(serve(t, jobCommand(t, "gated", "--ui", "--gate", gate, "--then=fail"))))
	b.see("h1", "gated")
	b.see("#stages", "4/8")
	b.see("main", "6 attempts on 1 worker")
	b.click(`[data-tab="plan"]`)
	b.see(`.node[data-platform="local"]`, "Range")
	b.click(`[data-tab="tasks"]`)
	write(t, gate, "")
	b.see("#trouble", "The run’s process has gone")
	b.see(".failure", markup)
	b.look("failed")
}
