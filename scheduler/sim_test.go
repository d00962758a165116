package scheduler

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

var seeds = flag.Int("seeds", 1500, "how many fault schedules TestSimulation runs")

// TestSimulation runs random jobs on a model of a cluster, under random faults.
func TestSimulation(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(*seeds) {
		sim := &simulation{
			t: t, seed: seed, rand: rand.New(rand.NewPCG(seed, 0)), seen: seen,
			epoch: 1, s: New(1), twin: New(1), lists: map[uint64][]lineage.Block{},
		}
		sim.run()
	}
	t.Log(seen)
	for _, what := range []string{"Abort", "Drop", "Discard", "Evict", "JobRestored", "JobClosed", "none", "diverged", "fatal", "crashed", "speculation", "rest", "WorkerDraining"} {
		if seen[what] == 0 {
			t.Errorf("no schedule came to %q", what)
		}
	}
}

// simulation plays the master and the workers.
type simulation struct {
	t    *testing.T
	seed uint64
	rand *rand.Rand
	seen map[string]int // events, commands and ends of steps, by kind

	s, twin *Scheduler // the twin gets the same events, and must agree
	epoch   uint32
	faults  int // still to come
	workers []*simWorker
	drivers []*simDriver
	running []*simTask
	reports []TaskEnded // to be repeated
	lists   map[uint64][]lineage.Block
}

type simWorker struct {
	WorkerJoined
	dead  bool // whether or not the scheduler has been told
	lost  bool
	sick  int              // how many tasks it is yet to fail
	files map[simFile]bool // false if damaged
}

type simFile struct {
	job lineage.JobID
	id  lineage.BlockID
}

type simTask struct {
	Launch
	aborted bool
}

func (sim *simulation) fatalf(format string, args ...any) {
	sim.t.Helper()
	sim.t.Fatalf("seed %d: %s", sim.seed, fmt.Sprintf(format, args...))
}

func (sim *simulation) oneIn(n int) bool { return sim.rand.IntN(n) == 0 }

func pick[T any](sim *simulation, list []T) T { return list[sim.rand.IntN(len(list))] }

func (sim *simulation) run() {
	sim.faults = sim.rand.IntN(16)
	for range 1 + sim.rand.IntN(4) {
		sim.join()
	}
	for i := range 1 + sim.rand.IntN(2) {
		sim.drivers = append(sim.drivers, newSimDriver(sim, lineage.JobID(fmt.Sprint("job", i))))
	}
	for turn := 0; len(sim.running) > 0 || slices.ContainsFunc(sim.drivers, func(d *simDriver) bool { return !d.closed }); turn++ {
		switch d := pick(sim, sim.drivers); {
		case turn > 100_000:
			sim.fatalf("the jobs do not end")
		case !d.closed && d.log.open == nil:
			d.next()
		case sim.faults > 0 && sim.oneIn(5):
			sim.faults--
			sim.fault()
		case sim.oneIn(6):
			sim.tick()
		case len(sim.running) > 0:
			sim.finish(pick(sim, sim.running))
		}
	}
	if len(sim.s.jobs) > 0 {
		sim.fatalf("%d jobs outlive their closing", len(sim.s.jobs))
	}
}

func (sim *simulation) tick() {
	sim.apply(Tick{Elapsed: time.Duration(sim.rand.IntN(20)) * time.Second})
	if slices.ContainsFunc(sim.workers, func(w *simWorker) bool { return sim.s.Resting(w.Worker) }) {
		sim.seen["rest"]++
	}
}

func (sim *simulation) join() {
	id := lineage.WorkerID(fmt.Sprint("w", len(sim.workers)))
	w := &simWorker{WorkerJoined: WorkerJoined{Worker: id, Slots: 1 + sim.rand.IntN(3)}, files: map[simFile]bool{}}
	sim.workers = append(sim.workers, w)
	sim.apply(w.WorkerJoined)
}

func (sim *simulation) worker(id lineage.WorkerID) *simWorker {
	return sim.workers[slices.IndexFunc(sim.workers, func(w *simWorker) bool { return w.Worker == id })]
}

func (sim *simulation) driver(id lineage.JobID) *simDriver {
	return sim.drivers[slices.IndexFunc(sim.drivers, func(d *simDriver) bool { return d.id == id })]
}

func (sim *simulation) fault() {
	switch n := sim.rand.IntN(46); {
	case n >= 43:
		pick(sim, sim.workers).sick = 1 + sim.rand.IntN(8)
	case n >= 40:
		sim.apply(WorkerDraining{Worker: pick(sim, sim.workers).Worker, On: !sim.oneIn(4)})
	case n < 12:
		w := pick(sim, sim.workers)
		w.dead = true
		if sim.oneIn(2) {
			w.lost = true
			sim.apply(WorkerLost{Worker: w.Worker})
		}
		sim.join()
	case n < 24 && len(sim.reports) > 0:
		recent := pick(sim, sim.reports[max(0, len(sim.reports)-8):])
		files, file := sim.worker(recent.Worker).files, simFile{recent.Job, recent.Outcome.Block.ID}
		if files[file] {
			files[file] = false
		}
	case n < 28 && len(sim.reports) > 0:
		if commands := sim.apply(pick(sim, sim.reports)); len(commands) > 0 {
			sim.fatalf("a repeated report led to %+v", commands)
		}
	case n < 34 && len(sim.running) > 0:
		kind := pick(sim, []lineage.FailureKind{lineage.Crashed, lineage.Crashed, lineage.Crashed, lineage.Aborted, lineage.Fatal})
		for range 1 + sim.rand.IntN(3) {
			if len(sim.running) > 0 {
				sim.end(sim.running[len(sim.running)-1], lineage.Outcome{Failure: &lineage.Failure{Kind: kind, Message: "injected"}})
			}
		}
	case n < 39:
		sim.failover()
	default:
		pick(sim, sim.drivers).close()
	}
}

// failover replaces the scheduler. The old one's tasks report to the new.
func (sim *simulation) failover() {
	sim.epoch++
	sim.s, sim.twin = New(sim.epoch), New(sim.epoch)
	for _, w := range sim.workers {
		if !w.lost {
			sim.apply(w.WorkerJoined)
		}
	}
	for _, d := range sim.drivers {
		if !d.closed {
			for _, e := range d.log.replay(d.id, sim.rand.IntN(4)) {
				sim.apply(e)
			}
		}
	}
}

// finish runs a task, which may have fetched its inputs before they were lost.
func (sim *simulation) finish(t *simTask) {
	w := sim.worker(t.Worker)
	if w.dead {
		w.lost = true
		sim.apply(WorkerLost{Worker: w.Worker})
	}
	if t.aborted && sim.oneIn(2) {
		sim.end(t, lineage.Outcome{Failure: &lineage.Failure{Kind: lineage.Aborted}})
		return
	}
	if w.sick > 0 {
		w.sick--
		sim.end(t, lineage.Outcome{Failure: &lineage.Failure{Kind: lineage.Crashed, Message: "injected"}})
		return
	}
	var inputs [][]lineage.Block
	for _, in := range t.Task.Inputs {
		inputs = append(inputs, in.Blocks)
		for _, b := range in.Blocks {
			if f := sim.fetch(t.Task.Job, b); f != nil && !sim.oneIn(8) {
				sim.end(t, lineage.Outcome{Failure: f})
				return
			}
		}
	}
	block := sim.driver(t.Task.Job).compute(t.Task.ID, inputs)
	if !t.Task.Stage.Result || sim.oneIn(2) {
		block.Worker = t.Worker
	}
	sim.end(t, lineage.Outcome{Block: block, Usage: lineage.Usage{Counters: map[string]int64{"rows": block.Digest.Rows}}})
}

func (sim *simulation) fetch(job lineage.JobID, b lineage.Block) *lineage.Failure {
	switch {
	case b.Worker == "":
		return nil
	case sim.worker(b.Worker).dead:
		return &lineage.Failure{Kind: lineage.Unreachable, Block: b.ID}
	case !sim.worker(b.Worker).files[simFile{job, b.ID}]:
		return &lineage.Failure{Kind: lineage.Unreadable, Block: b.ID}
	}
	return nil
}

func (sim *simulation) end(t *simTask, outcome lineage.Outcome) {
	sim.running = slices.DeleteFunc(sim.running, func(other *simTask) bool { return other == t })
	outcome.Block.ID = t.Task.ID
	sim.worker(t.Worker).files[simFile{t.Task.Job, t.Task.ID}] = outcome.Failure == nil
	e := TaskEnded{Worker: t.Worker, Job: t.Task.Job, Outcome: outcome}
	sim.reports = append(sim.reports, e)
	sim.apply(e)
}

func (sim *simulation) apply(e Event) []Command {
	sim.seen[reflect.TypeOf(e).Name()]++
	commands := sim.s.Apply(e)
	if again := sim.twin.Apply(e); !reflect.DeepEqual(commands, again) {
		sim.fatalf("%+v led to %+v and to %+v", e, commands, again)
	}
	if err := sim.s.verify(); err != nil {
		sim.fatalf("after %+v: %v", e, err)
	}
	for _, c := range commands {
		sim.seen[reflect.TypeOf(c).Name()]++
		sim.obey(c)
	}
	return commands
}

func (sim *simulation) obey(c Command) {
	switch c := c.(type) {
	case Launch:
		sim.running = append(sim.running, &simTask{Launch: c})
		sim.checkLaunch(c)
	case Abort:
		i := slices.IndexFunc(sim.running, func(t *simTask) bool { return t.Task.ID == c.Task && t.Worker == c.Worker })
		if i < 0 || sim.running[i].aborted {
			sim.fatalf("%+v is not running", c)
		}
		sim.running[i].aborted = true
	case Drop:
		maps.DeleteFunc(sim.worker(c.Worker).files, func(f simFile, _ bool) bool { return f.job == c.Job && f.id.Stage == c.Stage })
	case Evict:
		sim.worker(c.Worker).lost = true
	case Keep:
		sim.driver(c.Job).log.record(c)
	case Discard:
		sim.driver(c.Job).log.record(c)
	case EndStep:
		if n := sim.count(func(t *simTask) bool { return t.Task.Job == c.Job }); n > 0 {
			sim.fatalf("a step ended with %d tasks running", n)
		}
		sim.driver(c.Job).ended(c)
	}
}

// count counts among the attempts that the present scheduler awaits.
func (sim *simulation) count(match func(*simTask) bool) (n int) {
	for _, t := range sim.running {
		if uint32(t.Task.ID.Attempt>>32) == sim.epoch && !sim.worker(t.Worker).lost && match(t) {
			n++
		}
	}
	return n
}

func (sim *simulation) checkLaunch(c Launch) {
	if w := sim.worker(c.Worker); w.lost || sim.count(func(t *simTask) bool { return t.Worker == c.Worker }) > w.Slots {
		sim.fatalf("%v has no slot on %s", c.Task.ID, c.Worker)
	}
	if sim.count(func(t *simTask) bool {
		return !t.aborted && t.Task.Job == c.Task.Job && slotOf(t.Task.ID) == slotOf(c.Task.ID)
	}) > 1 {
		sim.seen["speculation"]++
	}
	d := sim.driver(c.Task.Job)
	for i, in := range c.Task.Stage.Inputs {
		located := c.Task.Inputs[i]
		var got []int
		for _, b := range located.Blocks {
			got = append(got, b.ID.Partition)
			if _, held := sim.worker(b.Worker).files[simFile{d.id, b.ID}]; !held || b.ID.Stage != in.Stage || sim.worker(b.Worker).lost {
				sim.fatalf("%v is given %v, which is not on %s", c.Task.ID, b.ID, b.Worker)
			}
		}
		if want := partitionsRead(in, c.Task.ID.Partition, d.stages[in.Stage].Partitions); !slices.Equal(got, want) {
			sim.fatalf("%v is given partitions %v of stage %d, want %v", c.Task.ID, got, in.Stage, want)
		}
		if list, ok := sim.lists[located.Version]; ok && located.Version != 0 && &list[0] != &located.Blocks[0] {
			sim.fatalf("version %d names two lists", located.Version)
		}
		sim.lists[located.Version] = located.Blocks
	}
}
