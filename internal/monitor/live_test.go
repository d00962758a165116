package monitor_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/internal/view"
)

// page is the port at the address that `gamelan ui` prints.
func page(t *testing.T, printed string) port {
	t.Helper()
	url, token, ok := strings.Cut(strings.TrimSpace(printed), "/?token=")
	if !ok {
		t.Fatalf("gamelan ui printed %q", printed)
	}
	return port{url, token}
}

// servedPage has `gamelan ui` serve the page itself, until the test ends.
func servedPage(t *testing.T, c *clustertest.Cluster) port {
	cmd := exec.CommandContext(t.Context(), clustertest.Gamelan(t), "ui", "--cluster", c.File, "--listen", ":0")
	out := must(cmd.StdoutPipe())
	must(cmd, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // It is killed.
	return page(t, must(bufio.NewReader(out).ReadString('\n')))
}

// atTheGate returns the path of the newest job once so many of its tasks wait there.
func atTheGate(t *testing.T, p port, tasks int) string {
	t.Helper()
	jobs := await(t, p, "/jobs", "tasks wait at the gate", func(jobs []view.Job) bool {
		return len(jobs) > 0 && jobs[0].State == view.Running && jobs[0].TasksRunning == tasks && jobs[0].TasksDone >= partitions && hasActions(p, jobs[0].ID, 2)
	})
	return "/jobs/" + jobs[0].ID
}

func hasActions(p port, job string, n int) bool {
	var detail struct{ Report report.Report }
	_, body := p.do(http.MethodGet, "/api/v1/jobs/"+job)
	return json.Unmarshal([]byte(body), &detail) == nil && len(detail.Report.Actions) == n && len(detail.Report.Operators) > 0
}

func hasEvent(events []view.Event, kind view.EventKind) bool {
	return slices.ContainsFunc(events, func(e view.Event) bool { return e.Kind == kind })
}

func TestAJobIsFollowedThroughTheLossOfAWorkerAndOfTheLeader(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Masters: 3, Workers: 2, Slots: 1})
	status := c.Status()
	i := slices.IndexFunc(status.Masters, func(m remote.MasterStatus) bool { return m.Leader })
	follower, served := port{status.Masters[(i+1)%3].HTTP, gamelan(t, c, "ui", "--token")}, servedPage(t, c)
	reportFile := filepath.Join(t.TempDir(), "report.json")
	r := start(t, c, "--report", reportFile, "--ui")
	job := atTheGate(t, follower, 2)
	await(t, follower, "/cluster", "both workers are busy, and hold the cache", func(c view.Cluster) bool {
		return len(c.Masters) == 3 && len(c.Workers) == 2 && c.Workers[0].RunningTasks == 1 && c.Workers[0].StoredBytes+c.Workers[1].StoredBytes > 0
	})

	victim := status.Workers[0]
	c.Signal(victim.PID, syscall.SIGKILL)
	wasLost := func(a view.Attempt) bool { return a.State == view.Lost && a.Worker == string(victim.ID) }
	await(t, follower, job+"/attempts", "an attempt is lost", func(a view.Attempts) bool { return slices.ContainsFunc(a.Attempts, wasLost) })
	await(t, r.page(t), job, "the driver has heard of it", func(d view.Detail) bool { return hasEvent(d.Events, view.WorkerLost) })

	before := await(t, served, job+"/attempts", "there are attempts", func(view.Attempts) bool { return true })
	for _, m := range c.Status().Masters {
		if m.Leader {
			c.Signal(m.PID, syscall.SIGKILL)
		}
	}
	await(t, served, job, "the next leader has the plan and the past", func(d view.Detail) bool {
		return hasEvent(d.Events, view.LeaderChanged) && hasEvent(d.Events, view.WorkerLost) && len(d.Report) > 0
	})
	await(t, served, job+"/attempts?cursor="+before.Cursor, "it has the lost attempt", func(a view.Attempts) bool {
		return a.Reset && slices.ContainsFunc(a.Attempts, wasLost)
	})
	r.finish(t)

	var saved report.Report
	must(saved, json.Unmarshal(must(os.ReadFile(reportFile)), &saved))
	shown := await(t, served, job, "the job has succeeded", func(d view.Detail) bool { return d.State == view.Succeeded })
	course := saved.Timeline
	if !slices.ContainsFunc(course.Attempts, wasLost) || !hasEvent(course.Events, view.LeaderChanged) || course.Job.State != view.Succeeded {
		t.Errorf("the report has %+v", course)
	}
	for who, stages := range map[string][]view.Stage{"the report": course.Stages, "the leader": shown.Stages} {
		cached := slices.IndexFunc(stages, func(s view.Stage) bool { return s.Output == "cache" && s.Rows == 100 && s.InputRows == 100 })
		unfinished := slices.IndexFunc(stages, func(s view.Stage) bool { return s.State != view.Succeeded || s.TasksDone != partitions })
		if cached < 0 || unfinished >= 0 {
			t.Errorf("%s has the stages %+v", who, stages)
		}
	}
}

func TestTheLeaderAndTheDriverEachSeeTheOthersTasks(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Workers: 1, Slots: partitions})
	leader, worker := page(t, gamelan(t, c, "ui")), string(c.Status().Workers[0].ID)
	r := start(t, c, "--mixed", "--platform", "auto", "--ui")
	job := atTheGate(t, leader, partitions)
	for _, p := range []port{leader, r.page(t)} {
		await(t, p, job+"/attempts", "the driver's tasks are done, and the worker's run", func(page view.Attempts) bool {
			counts := map[view.Attempt]int{}
			for _, a := range page.Attempts {
				counts[view.Attempt{Worker: a.Worker, State: a.State}]++
			}
			return counts[view.Attempt{Worker: view.DriverWorker, State: view.Succeeded}] >= partitions &&
				counts[view.Attempt{Worker: worker, State: view.Running}] == partitions
		})
	}
	await(t, r.page(t), "/cluster", "the run's page has both", func(c view.Cluster) bool {
		return len(c.Workers) == 2 && c.Workers[0].ID == view.DriverWorker && c.Workers[1].RunningTasks == partitions
	})
	if status, body := leader.do(http.MethodPost, "/api/v1"+job+"/cancel"); status != http.StatusOK {
		t.Errorf("cancelling gave %d %s", status, body)
	}
	if r.Wait() == nil || !strings.Contains(r.stderr(), "cancelled") {
		t.Errorf("the driver printed %s", r.stderr())
	}
}

func TestPrintsAndCancelling(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Workers: 1, Slots: 2})
	leader, worker := page(t, gamelan(t, c, "ui")), c.Status().Workers[0]
	on := " on " + regexp.QuoteMeta(string(worker.ID)) + `\] `
	checkPrints := func(t *testing.T, text, secret string) {
		t.Helper()
		for i := range partitions {
			for _, line := range []string{
				fmt.Sprintf(`(?m)^\[task (\S+ or )?\d+\.%d( or \S+)?%sprinted by %[1]d %[3]s$`, i, on, secret),
				fmt.Sprintf(`(?m)^\[task \d+\.%d%s\S+ \S+ logged by %[1]d$`, i, on),
			} {
				if n := len(regexp.MustCompile(line).FindAllString(text, -1)); n != 1 {
					t.Errorf("%s matches %d times in:\n%s", line, n, text)
				}
			}
		}
		if n := strings.Count(text, "from the job function"); n != 2 {
			t.Errorf("the job function's two lines came as %d", n)
		}
	}

	t.Run("reach the driver and the page", func(t *testing.T) {
		r := start(t, c, "--secret", "THE_SECRET")
		job := atTheGate(t, leader, 2)
		r.finish(t)
		checkPrints(t, r.stderr(), `\[secret\]`)
		await(t, leader, job+"/log", "the page has them", func(l view.Log) bool { return len(l.Lines) == 2*partitions && l.Lines[0].Task != "" })
		if status, body := leader.do(http.MethodPost, "/api/v1"+job+"/cancel"); status != http.StatusConflict {
			t.Errorf("cancelling a finished job gave %d %s", status, body)
		}
	})
	t.Run("are bounded", func(t *testing.T) {
		const lines = 200_000
		r := start(t, c, "--flood", fmt.Sprint(lines))
		r.finish(t)
		text := r.stderr()
		got := strings.Count(text, "] flood ")
		if got < 1000 || got > lines/4 || !strings.Contains(text, "lines are being dropped") {
			t.Errorf("%d of %d lines came, ending with %s", got, lines, text[max(0, len(text)-1000):])
		}
		if dropped := int(port{url: worker.HTTP}.metrics()["gamelan_worker_dropped_lines_total"]); dropped < lines-got {
			t.Errorf("%d lines came and the worker counts %d as dropped", got, dropped)
		}
	})
	t.Run("reach a detached job's log", func(t *testing.T) {
		id := gamelan(t, c, "submit", "--detach", must(os.Executable()), "--", "--gate", "/never/there")
		job := atTheGate(t, leader, 2)
		await(t, leader, job+"/log", "the log is whole", func(l view.Log) bool {
			marked := slices.DeleteFunc(slices.Clone(l.Lines), func(line view.Line) bool { return line.Task == "" })
			return len(marked) == 2*partitions && strings.Count(fmt.Sprint(l.Lines), "from the job function") == 2
		})
		checkPrints(t, gamelan(t, c, "logs", id), "?")
		for range 2 {
			if status, body := leader.do(http.MethodPost, "/api/v1"+job+"/cancel"); status != http.StatusOK {
				t.Errorf("cancelling gave %d %s", status, body)
			}
		}
		await(t, leader, job, "it is cancelled", func(d view.Detail) bool {
			return d.State == view.Cancelled && d.TasksRunning == 0 && d.Stages[len(d.Stages)-1].State == view.Cancelled
		})
	})
	leader.awaitMetrics(t, map[string]float64{`gamelan_jobs_ended_total{state="succeeded"}`: 2, `gamelan_jobs_ended_total{state="cancelled"}`: 1})
	port{url: worker.HTTP}.awaitMetrics(t, map[string]float64{"gamelan_worker_running_tasks": 0, "gamelan_worker_executors": 0, "gamelan_worker_stored_bytes": 0})
}
