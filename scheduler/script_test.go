package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// TestScripts runs the scenarios in testdata; -rewrite updates their outputs.
// Each directive prints the commands that follow from it, and takes job=NAME.
//
//	join W... [slots=1]
//	lose W...
//	drain W [undo]
//	tick SECONDS
//	step [action=1]     with lines of:
//	    stage ID NAME PARTITIONS [all=ID] [same=ID] [listed=ID:0,1/2] [positional] [result] [foreign] [action=N]
//	    want ID [PARTITION...]
//	    release ID...
//	    adopt BLOCK WORKER
//	    lost BLOCK
//	narrow              with lines of want
//	status ID
//	done TASK... [rows=N] [order=N] [count=N] [durable] [from=W]
//	fail TASK... kind=KIND [block=BLOCK] [message=TEXT] [stack=TEXT] [from=W]
//	close
//	failover [unlogged=N]
//	state
//
// A block or task is STAGE.PARTITION#ATTEMPT, with an apostrophe for each
// failover. Without the attempt, a task is its partition's last to start.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		sc := &script{s: New(0), logs: map[lineage.JobID]*jobLog{}, seqs: map[lineage.JobID]int{}}
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			sc.t = t
			sc.out.Reset()
			sc.run(d)
			return cmp.Or(sc.out.String(), "nothing")
		})
	})
}

type script struct {
	t        *testing.T
	s        *Scheduler
	epoch    uint32
	out      strings.Builder
	workers  []WorkerJoined
	launches []Launch
	logs     map[lineage.JobID]*jobLog
	seqs     map[lineage.JobID]int
}

const defaultJob = "job"

// words is a line of a script: plain words, and options by name.
type words struct {
	plain   []string
	options map[string]string
}

func (w words) has(word string) bool { return slices.Contains(w.plain, word) }

func (sc *script) number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		sc.t.Fatal(err)
	}
	return n
}

func (sc *script) numbers(texts []string) (list []int) {
	for _, text := range texts {
		if text != "" {
			list = append(list, sc.number(text))
		}
	}
	return list
}

func (sc *script) option(w words, name string, otherwise int) int {
	return sc.number(cmp.Or(w.options[name], strconv.Itoa(otherwise)))
}

func (sc *script) blockID(text string) lineage.BlockID {
	text, attempt, _ := strings.Cut(text, "#")
	stage, partition, _ := strings.Cut(text, ".")
	count := sc.number(cmp.Or(strings.TrimRight(attempt, "'"), "0"))
	return lineage.BlockID{
		Stage:     lineage.StageID(sc.number(stage)),
		Partition: sc.number(partition),
		Attempt:   lineage.Attempt(strings.Count(attempt, "'"))<<32 | lineage.Attempt(count),
	}
}

func (sc *script) run(d *datadriven.TestData) {
	w := words{options: map[string]string{}}
	for _, arg := range d.CmdArgs {
		if len(arg.Vals) == 0 {
			w.plain = append(w.plain, arg.Key)
		} else {
			w.options[arg.Key] = strings.Join(arg.Vals, ", ")
		}
	}
	job := lineage.JobID(cmp.Or(w.options["job"], defaultJob))
	switch d.Cmd {
	case "join":
		for _, id := range w.plain {
			e := WorkerJoined{Worker: lineage.WorkerID(id), Slots: sc.option(w, "slots", 1)}
			sc.workers = append(sc.workers, e)
			sc.apply(e)
		}
	case "lose":
		for _, id := range w.plain {
			sc.apply(WorkerLost{Worker: lineage.WorkerID(id)})
		}
	case "drain":
		sc.apply(WorkerDraining{Worker: lineage.WorkerID(w.plain[0]), On: !w.has("undo")})
	case "tick":
		sc.apply(Tick{Elapsed: time.Duration(sc.number(w.plain[0])) * time.Second})
	case "step":
		sc.seqs[job]++
		step := sc.parseStep(sc.seqs[job], sc.option(w, "action", 1), d.Input)
		sc.logs[job] = cmp.Or(sc.logs[job], &jobLog{})
		sc.logs[job].submit(step)
		sc.apply(StepSubmitted{Job: job, Step: step})
	case "narrow":
		sc.apply(StepNarrowed{Job: job, Want: sc.parseStep(0, 0, d.Input).Want})
	case "status":
		st := sc.s.stage(job, lineage.StageID(sc.number(w.plain[0])))
		for p := range st.tasks {
			fmt.Fprintf(&sc.out, "%d.%d %s\n", st.ID, p, []string{Idle: "idle", Ready: "ready", Begun: "begun"}[sc.s.Status(job, st.ID, p)])
		}
	case "done", "fail":
		for _, word := range w.plain {
			if word != "durable" {
				sc.apply(sc.report(job, sc.blockID(word), w))
			}
		}
	case "close":
		sc.apply(JobClosed{Job: job})
	case "failover":
		sc.failover(sc.option(w, "unlogged", 0))
	case "state":
		sc.printState()
	default:
		d.Fatalf(sc.t, "unknown directive %q", d.Cmd)
	}
}

func (sc *script) parseStep(seq, action int, input string) lineage.Step {
	step := lineage.Step{Seq: seq, Action: action}
	for line := range strings.Lines(input) {
		switch f := strings.Fields(line); f[0] {
		case "stage":
			step.Stages = append(step.Stages, sc.parseStage(action, f[1:]))
		case "want":
			step.Want = append(step.Want, lineage.Want{Stage: lineage.StageID(sc.number(f[1])), Partitions: sc.numbers(f[2:])})
		case "release":
			for _, id := range sc.numbers(f[1:]) {
				step.Release = append(step.Release, lineage.StageID(id))
			}
		case "adopt":
			step.Adopted = append(step.Adopted, lineage.Block{ID: sc.blockID(f[1]), Worker: lineage.WorkerID(f[2]), Digest: lineage.Digest{Rows: 1}})
		case "lost":
			step.Lost = append(step.Lost, sc.blockID(f[1]))
		default:
			sc.t.Fatalf("unknown line %q", line)
		}
	}
	return step
}

func (sc *script) parseStage(action int, f []string) lineage.Stage {
	st := lineage.Stage{ID: lineage.StageID(sc.number(f[0])), Name: f[1], Partitions: sc.number(f[2]), Action: action}
	reaches := map[string]lineage.Reach{"all": lineage.All, "same": lineage.Same, "listed": lineage.Listed}
	for _, word := range f[3:] {
		switch name, value, _ := strings.Cut(word, "="); name {
		case "result":
			st.Result = true
		case "foreign":
			st.Foreign = true
		case "positional":
			st.Inputs[len(st.Inputs)-1].Positional = true
		case "action":
			st.Action = sc.number(value)
		case "all", "same", "listed":
			id, table, listed := strings.Cut(value, ":")
			in := lineage.Input{Stage: lineage.StageID(sc.number(id)), Reach: reaches[name]}
			if listed {
				for row := range strings.SplitSeq(table, "/") {
					in.Partitions = append(in.Partitions, sc.numbers(strings.Split(row, ",")))
				}
			}
			st.Inputs = append(st.Inputs, in)
		default:
			sc.t.Fatalf("unknown word %q", word)
		}
	}
	return st
}

var kindNames = []string{"none", "fatal", "diverged", "unreadable", "unreachable", "crashed", "aborted"}

func (sc *script) report(job lineage.JobID, id lineage.BlockID, w words) TaskEnded {
	e := TaskEnded{Job: job}
	for _, l := range slices.Backward(sc.launches) {
		if l.Task.Job == job && (l.Task.ID == id || slotOf(l.Task.ID) == id) {
			id, e.Worker = l.Task.ID, l.Worker
			break
		}
	}
	e.Worker = cmp.Or(lineage.WorkerID(w.options["from"]), e.Worker)
	if e.Worker == "" {
		sc.t.Fatalf("%v never started", id)
	}
	e.Outcome.Block.ID = id
	if kind := w.options["kind"]; kind != "" {
		e.Outcome.Failure = &lineage.Failure{
			Kind:    lineage.FailureKind(slices.Index(kindNames, kind)),
			Message: cmp.Or(w.options["message"], kind),
			Stack:   w.options["stack"],
			Block:   sc.blockID(cmp.Or(w.options["block"], "0.0")),
		}
		return e
	}
	if !w.has("durable") {
		e.Outcome.Block.Worker = e.Worker
	}
	e.Outcome.Block.Digest = lineage.Digest{Rows: int64(sc.option(w, "rows", 1)), Order: uint64(sc.option(w, "order", 0))}
	if n := sc.option(w, "count", 0); n > 0 {
		e.Outcome.Usage.Counters = map[string]int64{"count": int64(n)}
	}
	return e
}

func (sc *script) failover(unlogged int) {
	sc.workers = slices.DeleteFunc(sc.workers, func(e WorkerJoined) bool { return sc.s.lost[e.Worker] })
	sc.epoch++
	sc.s = New(sc.epoch)
	for _, e := range sc.workers {
		sc.apply(e)
	}
	for _, job := range slices.Sorted(maps.Keys(sc.logs)) {
		for _, e := range sc.logs[job].replay(job, unlogged) {
			sc.apply(e)
		}
	}
}

func (sc *script) apply(e Event) {
	for _, c := range sc.s.Apply(e) {
		job, text := describe(c)
		if job != "" {
			sc.logs[job].record(c)
		}
		if job != "" && job != defaultJob {
			text = string(job) + ": " + text
		}
		fmt.Fprintln(&sc.out, text)
		if l, ok := c.(Launch); ok {
			sc.launches = append(sc.launches, l)
		}
	}
	if err := sc.s.verify(); err != nil {
		sc.t.Fatalf("after %+v: %v", e, err)
	}
}

func (sc *script) printState() {
	for _, id := range slices.Sorted(maps.Keys(sc.s.workers)) {
		fmt.Fprintf(&sc.out, "%s: %d running", id, sc.s.Running(id))
		if sc.s.Resting(id) {
			sc.out.WriteString(", resting")
		}
		if sc.s.workers[id].draining {
			fmt.Fprintf(&sc.out, ", draining with %d blocks", sc.s.Blocks(id))
		}
		sc.out.WriteString("\n")
	}
	for _, id := range slices.Sorted(maps.Keys(sc.s.jobs)) {
		done, total := sc.s.Progress(id)
		fmt.Fprintf(&sc.out, "%s: %d of %d done, stages %v\n", id, done, total, slices.Sorted(maps.Keys(sc.s.jobs[id].stages)))
	}
}

func describe(c Command) (lineage.JobID, string) {
	switch c := c.(type) {
	case Launch:
		text := fmt.Sprintf("launch %s on %s", name(c.Task.ID), c.Worker)
		for _, in := range c.Task.Inputs {
			text += " reading " + names(in.Blocks)
			if in.Version != 0 {
				text += "v" + epochal(in.Version)
			}
		}
		return c.Task.Job, text
	case Abort:
		return c.Job, fmt.Sprintf("abort %s on %s", name(c.Task), c.Worker)
	case Drop:
		return c.Job, fmt.Sprintf("drop stage %d on %s", c.Stage, c.Worker)
	case Keep:
		return c.Job, "keep " + name(c.Outcome.Block.ID)
	case Discard:
		text := "discard"
		for _, id := range c.Blocks {
			text += " " + name(id)
		}
		return c.Job, text
	case Evict:
		return "", fmt.Sprintf("evict %s", c.Worker)
	case EndStep:
		return c.Job, describeResult(c.Result)
	}
	panic(c)
}

func describeResult(r lineage.StepResult) string {
	text := fmt.Sprintf("end step %d", r.Seq)
	for _, blocks := range r.Blocks {
		text += " " + names(blocks)
	}
	if f := r.Failure; f != nil {
		text += strings.TrimRight(fmt.Sprintf(" %s: %s %s", kindNames[f.Kind], f.Message, f.Stack), " ")
	}
	for _, u := range r.Stages {
		text += fmt.Sprintf("\n  stage %d: tasks=%d reruns=%d rows=%d", u.Stage, u.Tasks, u.Reruns, u.Rows)
		if n, ok := u.Usage.Counters["count"]; ok {
			text += fmt.Sprintf(" count=%d", n)
		}
	}
	return text
}

func epochal(n uint64) string { return fmt.Sprint(uint32(n), strings.Repeat("'", int(n>>32))) }

func name(id lineage.BlockID) string {
	return fmt.Sprintf("%d.%d#%s", id.Stage, id.Partition, epochal(uint64(id.Attempt)))
}

func names(blocks []lineage.Block) string {
	var list []string
	for _, b := range blocks {
		list = append(list, name(b.ID))
	}
	return fmt.Sprint(list)
}
