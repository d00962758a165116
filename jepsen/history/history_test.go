package history

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/jepsen/workload"
)

func mark(number, at, born int) workload.Mark {
	return workload.Mark{Number: number, At: time.Unix(int64(at), 0), Born: time.Unix(int64(born), 0)}
}

func seen(from, to time.Duration, state State) Call {
	return Call{Span: Span{from, to}, Operation: Status, States: map[string]State{"a": state}}
}

// sound has a detached job whose driver was lost in its second action, and an attached one.
func sound() *History {
	written, collected := workload.Spec{Kind: workload.Sort, Out: "out"}, workload.Spec{Kind: workload.Scatter}
	return &History{
		Faults: []Fault{{Span{2, 3}, "kill-driver", "<a>", "it died"}, {Span{2, 3}, "one-way", "m1", ""}, {Span{50, 60}, "bridge", "m1", "dropped"}},
		Jobs: []Job{{
			Span: Span{0, 10}, ID: "a", Spec: written, Detached: true, State: Succeeded, Result: workload.Result{Counted: workload.Rows},
			Folder: &Folder{Files: []string{"_SUCCESS", "part-0"}, Rows: written.Expect().Rows},
			Marks:  []workload.Mark{mark(0, 1, 0), mark(workload.TaskMark, 1, 1), mark(1, 2, 0), mark(1, 4, 3), mark(2, 5, 3)},
		}, {
			Span: Span{0, 10}, ID: "b", Spec: collected, State: Succeeded, Result: collected.Expect(),
			Marks: []workload.Mark{mark(0, 1, 0), mark(workload.TaskMark, 1, 1)},
		}},
		Calls:    []Call{{Span: Span{0, 2}, Operation: Submit, Job: "a"}, seen(1, 3, Absent), seen(4, 5, Open), seen(9, 10, Succeeded)},
		Replicas: []Replica{{Master: "m1", Index: 7, Digest: "x"}, {Master: "m2", Index: 7, Digest: "x"}, {Master: "m3", Index: 6, Digest: "y"}},
	}
}

func TestCheckers(t *testing.T) {
	fail := func(j *Job, failure string) { j.State, j.Failure = Failed, failure }
	cancel := func(h *History, c Call) {
		c.Span, c.Operation, c.Job = Span{6, 7}, Cancel, "a"
		h.Calls = append(h.Calls, c)
	}
	for name, c := range map[string]struct {
		change func(h *History, a, b *Job)
		want   Checker
	}{
		"nothing amiss":              {func(*History, *Job, *Job) {}, ""},
		"open order":                 {func(_ *History, _, b *Job) { slices.Reverse(b.Result.Rows) }, ""},
		"wrong order":                {func(_ *History, a, _ *Job) { slices.Reverse(a.Folder.Rows) }, Outputs},
		"a row twice, another never": {func(_ *History, _, b *Job) { b.Result.Rows[0] = b.Result.Rows[1] }, Outputs},
		"counted twice":              {func(_ *History, a, _ *Job) { a.Result.Counted += 500 }, Outputs},
		"no folder":                  {func(_ *History, a, _ *Job) { a.Folder = nil }, Outputs},
		"a stray file":               {func(_ *History, a, _ *Job) { a.Folder.Files = append(a.Folder.Files, ".draft") }, Outputs},
		"half an output":             {func(_ *History, a, _ *Job) { a.State, a.Folder.Rows = Killed, a.Folder.Rows[:9] }, Outputs},
		"failed":                     {func(_ *History, _, b *Job) { fail(b, "some error") }, Outcomes},
		"ran locally":                {func(_ *History, _, b *Job) { b.Marks[1] = mark(workload.TaskMark, 1, 0) }, Outcomes},
		"hung":                       {func(_ *History, a, _ *Job) { a.State = Open }, Outcomes},
		"lost":                       {func(_ *History, a, _ *Job) { a.State = Absent }, Outcomes},
		"diverged on purpose":        {func(_ *History, _, b *Job) { fail(b, "functions must be deterministic") }, ""},
		"diverged by accident":       {func(_ *History, a, _ *Job) { fail(a, "functions must be deterministic") }, Outcomes},
		"refused at the start":       {func(_ *History, _, b *Job) { fail(b, "the cluster has no quorum"); b.Marks = b.Marks[:1] }, ""},
		"gave up midway":             {func(_ *History, _, b *Job) { fail(b, "the cluster has no quorum") }, Outcomes},
		"started over":               {func(_ *History, a, _ *Job) { a.Marks = append(a.Marks, mark(0, 7, 6)) }, RunsOnce},
		"one driver repeats itself":  {func(_ *History, a, _ *Job) { a.Marks = append(a.Marks, mark(2, 6, 3)) }, RunsOnce},
		"stale status":               {func(h *History, _, _ *Job) { h.Calls = append(h.Calls, seen(11, 12, Open)) }, Linearizable},
		"acknowledged, then absent":  {func(h *History, _, _ *Job) { h.Calls[1].From = 3 }, Linearizable},
		"refused, and yet open":      {func(h *History, _, _ *Job) { h.Calls[0].Error, h.Calls[0].Void = "no", true }, Linearizable},
		"cancelled by nobody":        {func(h *History, _, _ *Job) { h.Calls[3] = seen(9, 10, Cancelled) }, Linearizable},
		"cancelled, then succeeded":  {func(h *History, _, _ *Job) { cancel(h, seen(0, 0, Cancelled)) }, Linearizable},
		"cancelled too late":         {func(h *History, _, _ *Job) { cancel(h, seen(0, 0, Succeeded)) }, ""},
		"a cancel that was lost":     {func(h *History, _, _ *Job) { cancel(h, Call{Error: "timeout"}) }, ""},
		"a cancel whose answer was lost": {func(h *History, _, _ *Job) {
			h.Calls[3] = seen(9, 10, Cancelled)
			cancel(h, Call{Error: "timeout"})
		}, ""},
		"two digests":   {func(h *History, _, _ *Job) { h.Replicas[2].Index = 7 }, OneDigest},
		"a master died": {func(h *History, _, _ *Job) { h.Deaths = []string{"m1 ended"} }, Settles},
	} {
		h := sound()
		c.change(h, &h.Jobs[0], &h.Jobs[1])
		got := h.Check()
		if c.want == "" && len(got) > 0 || c.want != "" && (len(got) != 1 || got[0].Checker != c.want) {
			t.Errorf("%s: got %v, want a violation of %q alone", name, got, c.want)
		}
	}
}

func TestOnlyFaultsThatMetAJobCount(t *testing.T) {
	if got := sound().Effective(); len(got) != 1 || got[0].Kind != "kill-driver" {
		t.Errorf("got %v, want the killed driver alone", got)
	}
}

func TestTimelineIsWellFormed(t *testing.T) {
	var svg struct {
		Texts []string `xml:"text"`
	}
	h := sound()
	h.Streams = []Stream{{ID: "s", Failures: []string{"its runner failed"}}}
	if err := xml.Unmarshal(h.Timeline([]Violation{{Outputs, "1 < 2"}}), &svg); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"m2", "<a>: it died", "a, sort, detached", "its runner failed", "outputs: 1 < 2"} {
		if !slices.Contains(svg.Texts, want) {
			t.Errorf("the timeline does not say %q, only %s", want, strings.Join(svg.Texts, "|"))
		}
	}
}
