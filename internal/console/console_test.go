package console

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/internal/view"
)

// midway is 12 s old. Its second stage has run for 10 s, and has done the work of
// 10 of its 40 tasks, counting each running one as half.
func midway() view.Detail {
	began := time.Unix(1000, 0)
	return view.Detail{Job: view.Job{Submitted: began}, Now: began.Add(12 * time.Second), Stages: []view.Stage{
		{ID: 1, Name: "Map at job/main.go:9", State: view.Succeeded, End: 2e6, Tasks: 4, TasksDone: 4, Rows: 500},
		{
			ID: 2, Name: "ReduceByKey at job/main.go:12", State: view.Running, Start: 2e6,
			Tasks: 40, TasksDone: 9, TasksRunning: 2, TasksRerun: 1, InputRows: 25e6, Rows: 7,
		},
		{ID: 3, Name: "Count at job/main.go:14", State: view.Waiting, Tasks: 8},
	}}
}

func TestBars(t *testing.T) {
	for width, want := range map[int][]string{
		100: {
			"1 Map at job/main.go:9          #################    4/4    500 rows    250/s         2.0s",
			"2 ReduceByKey at job/main.go:12 ####-------------   9/40  25.0M rows   2.5M/s     30s left  1 rerun",
			"3 Count at job/main.go:14       -----------------    0/8                           waiting",
		},
		50: {
			"1 Map main.go:9      ########    4/4         2.0s",
			"2 ReduceByKey        ##------   9/40     30s left",
			"3 Count main.go:14   --------    0/8      waiting",
		},
	} {
		got := style{}.bars(midway(), width, 24)
		for i := range got {
			got[i] = strings.TrimRight(got[i], " ")
		}
		if !slices.Equal(got, want) {
			t.Errorf("in %d columns:\n%s\nwant:\n%s", width, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
}

func TestBarsFitAnyTerminal(t *testing.T) {
	job := midway()
	job.Stages[1].Name = "Map \"\x1b[2J\n漢字漢字漢字漢字漢字漢字\" at job/main.go:12"
	for id := 4; id < 30; id++ {
		job.Stages = append(job.Stages, view.Stage{ID: id, State: view.Succeeded, Tasks: 100_000, TasksDone: 100_000, Rows: 1 << 62, End: 1})
	}
	for width := 1; width < 200; width++ {
		height := width%12 + 1
		lines := style{unicode: true}.bars(job, width, height)
		if len(lines) >= height || len(lines) > mostBars {
			t.Errorf("%d bars on %d lines", len(lines), height)
		}
		if width >= 40 && height > 2 && (len(lines) == 0 || !strings.HasPrefix(lines[0], "2 Map")) {
			t.Errorf("in %d by %d, the running stage is missing from %q", width, height, lines)
		}
		for _, line := range lines {
			if runewidth.StringWidth(line) >= width || strings.ContainsAny(line, "\x1b\n") {
				t.Fatalf("in %d columns: %q", width, line)
			}
		}
	}
}

func TestPlainLinesThinOut(t *testing.T) {
	var out strings.Builder
	d := &Display{name: "job", out: &out, stop: func() {}}
	var waited time.Duration
	d.printLines(func(wait time.Duration) (view.Detail, bool) {
		waited += wait
		return midway(), waited <= 10*time.Minute
	})
	d.Close(&report.Report{Seconds: 600, Platforms: []crossplan.Platform{crossplan.Local}, Tasks: 1053, TasksRerun: 1, SpillBytes: 3e9})
	want := strings.Repeat("job: 12.0s: stage 2, ReduceByKey at job/main.go:12: 9 of 40 tasks, 25.0M rows at 2.5M/s, about 30s left\n", 5) +
		"job: done in 10m00s (local): 1,053 tasks, 1 of them rerun, 3.0 GB spilled\n"
	if out.String() != want {
		t.Errorf("ten minutes gave:\n%swant:\n%s", &out, want)
	}
}

func TestAShortRunIsSilentAndIsNeverLookedAt(t *testing.T) {
	var out strings.Builder
	d := New("job", Plain)
	d.out = &out
	d.Follow(nil, "id")
	if d.Close(new(report.Report)); out.Len() > 0 {
		t.Errorf("it printed %q", &out)
	}
}
