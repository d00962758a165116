package timeline_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/secret"
	"github.com/gamelan-dataflow/gamelan/internal/timeline"
	"github.com/gamelan-dataflow/gamelan/internal/view"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// script plays a scheduler.
type script struct {
	*timeline.Timeline
	attempts lineage.Attempt
}

func newScript() *script {
	return &script{Timeline: timeline.New(time.Now(), secret.Set{"KEY": "hunter2"}.Blank)}
}

func (s *script) step(id lineage.StageID, partitions int, wanted ...int) *lineage.Stage {
	stage := lineage.Stage{ID: id, Name: fmt.Sprint("stage ", id), Operator: 7, Partitions: partitions}
	s.Step(lineage.Step{Stages: []lineage.Stage{stage}, Want: []lineage.Want{{Stage: id, Partitions: wanted}}})
	return &stage
}

func (s *script) start(worker lineage.WorkerID, stage *lineage.Stage, partition, try int) lineage.BlockID {
	s.attempts++
	id := lineage.BlockID{Stage: stage.ID, Partition: partition, Attempt: s.attempts}
	s.Start(worker, lineage.Task{ID: id, Stage: stage, Try: try})
	return id
}

// wrote is an attempt that read 100 rows and wrote 10, in 40 bytes.
func wrote(id lineage.BlockID) lineage.Outcome {
	return lineage.Outcome{
		Block: lineage.Block{ID: id, Bytes: 40, RawBytes: 80, Digest: lineage.Digest{Rows: 10}},
		Usage: lineage.Usage{SpillBytes: 3, Rows: map[lineage.OperatorID]int64{5: 100, 7: 10}},
	}
}

func (s *script) fail(id lineage.BlockID, kind lineage.FailureKind, message string) {
	s.End(lineage.Outcome{Block: lineage.Block{ID: id}, Failure: &lineage.Failure{Kind: kind, Message: message}})
}

func (s *script) run(worker lineage.WorkerID, stage *lineage.Stage, from, to int) {
	for i := from; i < to; i++ {
		s.End(wrote(s.start(worker, stage, i, 0)))
	}
}

func (s *script) stages() (lines []string) {
	for _, st := range s.Detail(view.Job{}).Stages {
		lines = append(lines, fmt.Sprintf("%s %s %d/%d running=%d rerun=%d in=%d rows=%d bytes=%d spill=%d",
			st.Name, st.State, st.TasksDone, st.Tasks, st.TasksRunning, st.TasksRerun, st.InputRows, st.Rows, st.Bytes, st.SpillBytes))
	}
	return lines
}

func (s *script) course() (lines []string) {
	for _, a := range s.Saved(view.Job{}).Attempts {
		line := fmt.Sprintf("%d.%d try=%d %s %s %s", a.Stage, a.Partition, a.Try, a.Worker, a.State, a.Failure)
		if a.Speculative {
			line += "speculative"
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines
}

func same(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

func TestRetriesAndRecoveryCountEachPartitionOnce(t *testing.T) {
	s := newScript()
	stage := s.step(1, 3)
	same(t, s.stages(), "stage 1 waiting 0/3 running=0 rerun=0 in=0 rows=0 bytes=0 spill=0")
	s.run("a", stage, 0, 1)
	s.fail(s.start("b", stage, 1, 0), lineage.Crashed, "died with hunter2\nand a trace")
	s.start("a", stage, 1, 1)
	slow := s.start("b", stage, 2, 0)
	s.WorkerLost("a", "its connection broke")
	again := s.start("b", stage, 0, 1)
	same(t, s.stages(), "stage 1 running 0/3 running=2 rerun=2 in=100 rows=10 bytes=40 spill=3")

	s.End(wrote(again))
	s.End(wrote(s.start("c", stage, 1, 2)))
	s.End(wrote(s.start("c", stage, 2, 1)))
	s.fail(slow, lineage.Aborted, "stopped")
	s.StepEnded(true)
	same(t, s.stages(), "stage 1 succeeded 3/3 running=0 rerun=3 in=300 rows=30 bytes=120 spill=9")
	same(t, s.course(),
		"1.0 try=0 a succeeded", "1.1 try=0 b failed died with [secret]", "1.1 try=1 a lost", "1.2 try=0 b cancelled",
		"1.0 try=1 b succeeded", "1.1 try=2 c succeeded", "1.2 try=1 c succeeded speculative")
	if events := s.Detail(view.Job{}).Events; len(events) != 1 || events[0].Kind != view.WorkerLost || events[0].Worker != "a" {
		t.Errorf("the events are %+v", events)
	}
}

func TestAStageEndsWithItsStep(t *testing.T) {
	s := newScript()
	taken := s.step(1, 100, 0, 1)
	s.run("a", taken, 0, 2)
	s.StepEnded(true)

	s.Step(lineage.Step{Stages: []lineage.Stage{{ID: 2, Name: "never needed", Partitions: 5}}})
	s.StepEnded(true)

	broken := s.step(3, 4)
	s.Step(lineage.Step{Stages: []lineage.Stage{{ID: 4, Name: "after it", Partitions: 5}}})
	s.fail(s.start("a", broken, 0, 0), lineage.Fatal, "no")
	s.StepEnded(false)
	s.Close(view.Failed)
	same(t, s.stages(),
		"stage 1 succeeded 2/2 running=0 rerun=0 in=200 rows=20 bytes=80 spill=6",
		"stage 3 failed 0/4 running=0 rerun=0 in=0 rows=0 bytes=0 spill=0",
		"after it cancelled 0/5 running=0 rerun=0 in=0 rows=0 bytes=0 spill=0")
}

func TestCursorsGiveEachChangeOnce(t *testing.T) {
	const tasks = 100_000
	s := newScript()
	stage := s.step(1, tasks)
	last := s.start("a", stage, tasks-1, 0)
	s.run("a", stage, 0, tasks-1)
	states, cursor := map[int]view.State{}, ""
	read := func() (n int) {
		for more := true; more; {
			page := s.Attempts(cursor)
			if page.Reset || page.Dropped > 0 || len(page.Attempts) > view.MaxPage {
				t.Fatalf("a page of %d attempts has %+v", len(page.Attempts), page.Page)
			}
			for _, a := range page.Attempts {
				states[a.Index] = a.State
			}
			n, cursor, more = n+len(page.Attempts), page.Cursor, page.More
		}
		return n
	}
	if n := read(); n != tasks || len(states) != tasks || states[0] != view.Running {
		t.Errorf("read %d changes of %d attempts, and the first is %s", n, len(states), states[0])
	}
	s.End(wrote(last))
	if n := read(); n != 1 || states[0] != view.Succeeded {
		t.Errorf("read %d more changes, and the first attempt is %s", n, states[0])
	}
	for _, foreign := range []string{newScript().Attempts("").Cursor, "nonsense", cursor + "0"} {
		if page := s.Attempts(foreign); !page.Reset || len(page.Attempts) == 0 {
			t.Errorf("cursor %q gave %d attempts and %+v", foreign, len(page.Attempts), page.Page)
		}
	}
}

func TestMemoryIsBoundedAndTheSumsStayExact(t *testing.T) {
	const stages, partitions = 6000, 50
	s := newScript()
	s.start("a", s.step(0, 1), 0, 0)
	for id := range lineage.StageID(stages) {
		s.run("a", s.step(id+1, partitions), 0, partitions)
		s.StepEnded(true)
		s.Print(&wire.PrintedLine{Text: make([]byte, 1000)})
	}
	saved := s.Saved(view.Job{})
	if job := saved.Job; job.Tasks != stages*partitions+1 || job.TasksDone != stages*partitions || job.TasksRunning != 1 {
		t.Errorf("the job is %+v", job)
	}
	if kept := len(saved.Attempts); saved.Dropped == 0 || kept < 250_000 || kept+int(saved.Dropped) != stages*partitions+1 {
		t.Errorf("%d attempts are kept and %d dropped", kept, saved.Dropped)
	}
	if first := saved.Attempts[0]; first.Index != 0 || first.State != view.Running {
		t.Errorf("the straggler was dropped for %+v", first)
	}
	if n := len(saved.Stages); n < 2000 || n > 2501 {
		t.Errorf("%d stages are kept", n)
	}
	log := s.Log("")
	if len(log.Lines) > 1024 || len(log.Lines)+int(log.Dropped) != stages {
		t.Errorf("%d lines are kept and %d dropped", len(log.Lines), log.Dropped)
	}
	if lines, next := s.Lines(0); next != stages || !strings.HasPrefix(string(lines[0].Text), fmt.Sprint(log.Dropped, " lines were dropped")) {
		t.Errorf("the lines up to %d start with %q", next, lines[0].Text)
	}
}

func TestADriverAndItsLeadersSeeTheSameJob(t *testing.T) {
	driver, old, next := newScript(), newScript(), newScript()
	stage := driver.step(1, 4)
	driver.run("driver", stage, 0, 1)
	old.step(1, 4, 1, 2, 3)
	first := old.start("a", stage, 1, 0)
	old.start("a", stage, 2, 0)
	told := old.Own(0)
	driver.Merge(told)
	old.End(wrote(first))
	driver.Merge(old.Own(told.To))

	reader := old.Bookmark().Timeline
	account := driver.Except(reader, 0)
	has := old.Accept(account, reader)
	old.Accept(account, reader) // as when its answer is lost
	same(t, old.stages(), "stage 1 running 2/4 running=1 rerun=0 in=200 rows=20 bytes=80 spill=6")
	same(t, driver.stages(), old.stages()...)

	next.Restore([]lineage.Stage{*stage}, []lineage.Outcome{wrote(first)})
	next.step(1, 4, 1, 2, 3)
	next.run("b", stage, 2, 4)
	next.StepEnded(true)
	driver.Merge(next.Own(0))
	driver.StepEnded(true)
	for _, from := range []uint64{0, has.Changes} {
		if got := next.Accept(driver.Except(reader, from), reader); got.Changes != 0 {
			t.Errorf("a new leader took changes from %d that were meant for the old one", from)
		}
	}
	next.Accept(driver.Except(0, 0), 0)
	same(t, driver.stages(), "stage 1 succeeded 4/4 running=0 rerun=0 in=400 rows=40 bytes=160 spill=12")
	same(t, next.stages(), driver.stages()...)
	same(t, driver.course(), "1.0 try=0 driver succeeded", "1.1 try=0 a succeeded", "1.2 try=0 a cancelled", "1.2 try=0 b succeeded", "1.3 try=0 b succeeded")
	same(t, next.course(), "1.2 try=0 b succeeded", "1.3 try=0 b succeeded", "1.0 try=0 driver succeeded", "1.1 try=0 a succeeded", "1.2 try=0 a cancelled")
}

func TestMergingCorrectsForClocksAndPassesOverNonsense(t *testing.T) {
	const hour = int64(time.Hour / time.Microsecond)
	s := &script{Timeline: timeline.New(time.Now().Add(-time.Minute), secret.Set{}.Blank)}
	s.Merge(&wire.Changes{Timeline: 2, Now: hour, Attempts: []*wire.AttemptNews{
		{Attempt: 1, State: 1, Start: hour - 5000, End: hour - 2000},
		{Attempt: 2, Partition: -1}, {Attempt: 3, Partition: 1 << 30}, {Attempt: 4, State: 99},
	}})
	attempts := s.Saved(view.Job{}).Attempts
	first := attempts[0]
	if at := first.Start.Duration(); len(attempts) != 1 || first.End-first.Start != 3000 || at < 59*time.Second || at > time.Hour/2 {
		t.Errorf("the attempts are %+v", attempts)
	}

	// This message shows that the first took half a minute to come.
	s.Merge(&wire.Changes{Timeline: 2, Now: hour + 30e6, Attempts: []*wire.AttemptNews{{Attempt: 5, Partition: 1, Start: hour + 1}}})
	if next := s.Saved(view.Job{}).Attempts[1]; next.Start < first.End {
		t.Errorf("%+v was put before the end of %+v", next, first)
	}
}

func TestThePlanIsDrawnOnlyWhenLookedAt(t *testing.T) {
	s, drawn := newScript(), 0
	s.DrawPlanWith(func() any { drawn++; return []any{drawn, "key hunter2"} })
	for range 1000 {
		s.PlanChanged()
	}
	s.Plan(false)
	s.Plan(true)
	s.PlanChanged()
	if text, version := s.Plan(true); string(text) != `[2,"key [secret]"]` || version != 2 {
		t.Errorf("version %d of the plan is %s", version, text)
	}
	s.SetPlan([]byte("{"))
	if text, _ := s.Plan(false); text[0] != '[' {
		t.Errorf("the plan became %s", text)
	}
}

func BenchmarkAttempt(b *testing.B) {
	s := newScript()
	stage := s.step(1, 100_000)
	outcome := wrote(lineage.BlockID{})
	for i := 0; b.Loop(); i++ {
		outcome.Block.ID = s.start("a", stage, i%stage.Partitions, 0)
		s.End(outcome)
	}
}

func TestAShortSecretLeavesThePlanWhole(t *testing.T) {
	const plan = `{"counters":{"a1":12345678901234567891},"stages":[{"name":"a1\n","platform":"local","rows":1}]}`
	for value, blanked := range map[string]string{"1": "a[secret]", "a": "[secret]1", `"`: "a1", "n": "a1", ":": "a1"} {
		course := timeline.New(time.Now(), secret.Set{"KEY": value}.Blank)
		course.SetPlan([]byte(plan))
		if got, _ := course.Plan(false); string(got) != strings.ReplaceAll(plan, "a1", blanked) {
			t.Errorf("with the secret %s the plan is %s", value, got)
		}
	}
}
