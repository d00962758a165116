package watch

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/gamelan-dataflow/gamelan/internal/ui"
	"github.com/gamelan-dataflow/gamelan/internal/view"
)

// largeTimeline has 100,000 tasks of 0.1 to 0.3 s in four stages, on eight workers
// of two slots. Partition 777 of stage 2 takes 40 s, and one of stage 3 is rerun.
func largeTimeline() view.Timeline {
	const stages, tasks, slots = 4, 25_000, 16
	random := rand.New(rand.NewPCG(1, 2))
	line := view.Timeline{Job: view.Job{Submitted: time.Unix(1.8e9, 0), Tasks: stages * tasks, TasksDone: stages * tasks, TasksRerun: 1}}
	var now view.Micros
	for id := 1; id <= stages; id++ {
		stage := view.Stage{ID: id, Name: fmt.Sprintf("Map at job/main.go:%d", id), State: view.Succeeded, Output: "shuffle", Start: now, Tasks: tasks, TasksDone: tasks}
		var busy [slots]view.Micros
		for p := range tasks {
			slot, took := p%slots, view.Micros(1e5+random.IntN(2e5))
			a := view.Attempt{Index: len(line.Attempts), Stage: id, Partition: p, Worker: fmt.Sprint("w", 1+slot/2), State: view.Succeeded, Start: now + busy[slot]}
			if id == 2 && p == 777 {
				took = 40e6
			} else if id == 3 && p == 9000 {
				a.Try = 1
			}
			a.End, busy[slot] = a.Start+took, busy[slot]+took
			stage.End, line.Attempts = max(stage.End, a.End), append(line.Attempts, a)
		}
		now, line.Stages = stage.End, append(line.Stages, stage)
	}
	line.Job.Ended = line.Job.Submitted.Add(now.Duration())
	return line
}

func saveReport(t *testing.T, fields map[string]any) string {
	t.Helper()
	report := map[string]any{"version": 1, "job": "saved", "run": "r1", "seconds": 3, "operators": []any{}, "stages": []any{}}
	maps.Copy(report, fields)
	text, err := json.Marshal(report)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "report.json")
	write(t, path, string(text))
	return path
}

func TestSavedReports(t *testing.T) {
	b := newBrowser(t)
	config, err := ui.Saved(saveReport(t, map[string]any{"timeline": largeTimeline()}))
	if err != nil {
		t.Fatal(err)
	}
	server, err := ui.Serve("", config)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	pick := func(path string) { b.do(chromedp.SetUploadFiles(chromedp.ID("file"), []string{path})) }

	b.do(chromedp.Navigate(server.URL))
	b.see("main", "100,000 attempts on 8 workers")
	b.see(`[data-stage="2"] .skew`, "40.0 s")
	b.see(`[data-stage="2"]`, "partition 777")
	b.seeColour("--rerun")
	if n := evaluate[int](b, `document.querySelectorAll('*').length`); n > 500 {
		t.Errorf("the page has %d elements", n)
	}
	if skewed := b.text(`#stages tr:not([data-stage="2"]) .skew`); skewed != "" {
		t.Errorf("an even stage is marked as skewed: %s", skewed)
	}
	b.look("large")

	// Dragging over the first 20 pixels shows some 20 s of the first stage.
	at := evaluate[[2]float64](b, `(r => [r.left, r.top + 50])(document.getElementById('timeline').getBoundingClientRect())`)
	b.do(chromedp.MouseEvent("mousePressed", at[0]+2, at[1], chromedp.ButtonLeft),
		chromedp.MouseEvent("mouseReleased", at[0]+22, at[1], chromedp.ButtonLeft),
		chromedp.MouseEvent("mouseMoved", at[0]+1000, at[1]))
	b.see(".tip", "Stage 1, partition")
	b.see(".tip", "on w1")
	b.look("zoomed")

	notOne := filepath.Join(t.TempDir(), "cluster.json")
	write(t, notOne, `{"version":1}`)
	pick(notOne)
	b.see("dialog", "cluster.json cannot be opened: it is not a file that --report wrote")
	b.click("dialog button")

	var batches []view.Batch
	for n := range int64(60) {
		batches = append(batches, view.Batch{Number: n + 1, Started: time.Unix(1.8e9+n, 0), Seconds: 0.5, Rows: 1000 + n*n%97*10, LagSeconds: float64(1 + n%7)})
	}
	pick(saveReport(t, map[string]any{"stream": view.Stream{LagSeconds: 90, PendingBytes: 2e6, Batches: batches}}))
	b.see("main", "1 min 30 s\n2.0 MB waiting")
	b.see("#batches tbody tr:first-child td:first-child", "60")
	b.look("stream")

	pick(saveReport(t, map[string]any{
		"error": "job/main.go:7: " + markup,
		"operators": json.RawMessage(`[
			{"id":0,"kind":"Scan","name":"orders","site":"job/main.go:3","parents":[],"action":0,"platform":"sql","rows":1200,"estimated_rows":900,"basis":"statistics",
			 "runner_up":{"platform":"local","extra_seconds":4}},
			{"id":1,"kind":"ReadCSV","site":"job/main.go:4","parents":[],"action":0,"platform":"local","rows":5000000},
			{"id":2,"kind":"Filter","site":"job/main.go:5","parents":[1],"action":0,"platform":"local","also_on":"cluster"},
			{"id":3,"kind":"Join","site":"job/main.go:6","parents":[0,2],"action":0,"platform":"cluster"},
			{"id":4,"kind":"Union","site":"job/main.go:7","parents":[1,3],"action":0,"platform":"cluster"}]`),
		"actions":    json.RawMessage(`[{"kind":"Count","site":"job/main.go:7","platform":"cluster","reason":"the join is large"}]`),
		"statements": json.RawMessage(`[{"database":"sqlite:shop.db","sql":"SELECT id FROM orders WHERE a<b","operator":0,"rows":1200}]`),
	}))
	b.see(".failure", markup)
	b.click(`[data-tab="plan"]`)
	b.see(`.node[data-platform="sql"]`, "1,200 rows\nest. 900")
	b.see("#reasons", "the join is large")
	b.see(".statement", "WHERE a<b")
	b.click(`.node[data-platform="sql"]`)
	b.see(".picked", "would take 4.0 s longer")
	b.look("branches")
}
