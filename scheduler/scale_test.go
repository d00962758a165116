package scheduler

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// cluster runs one job on workers whose tasks succeed in the order of their start.
type cluster struct {
	tb       testing.TB
	s        *Scheduler
	running  []Launch
	result   *lineage.StepResult
	launches int
	drops    int
}

func newCluster(tb testing.TB, workers, slots int) *cluster {
	c := &cluster{tb: tb, s: New(1)}
	for i := range workers {
		c.apply(WorkerJoined{Worker: lineage.WorkerID(fmt.Sprint("w", i)), Slots: slots})
	}
	return c
}

func (c *cluster) apply(e Event) {
	for _, command := range c.s.Apply(e) {
		switch command := command.(type) {
		case Launch:
			c.running = append(c.running, command)
			c.launches++
		case Drop:
			c.drops++
		case EndStep:
			c.result = &command.Result
		}
	}
}

func (c *cluster) step(step lineage.Step) {
	c.result = nil
	c.apply(StepSubmitted{Job: "job", Step: step})
	for len(c.running) > 0 {
		l := c.running[0]
		c.running = c.running[1:]
		c.apply(TaskEnded{Worker: l.Worker, Job: "job", Outcome: lineage.Outcome{Block: lineage.Block{ID: l.Task.ID, Worker: l.Worker}}})
	}
	if c.result == nil || c.result.Failure != nil {
		c.tb.Fatalf("the step ended with %+v", c.result)
	}
}

// twoStages runs a stage and a consumer of it.
func (c *cluster) twoStages(partitions int, reach lineage.Reach) {
	c.step(lineage.Step{
		Stages: []lineage.Stage{
			{ID: 1, Partitions: partitions},
			{ID: 2, Partitions: partitions, Inputs: []lineage.Input{{Stage: 1, Reach: reach}}, Result: true},
		},
		Want: []lineage.Want{{Stage: 2}},
	})
}

// loop runs rounds that each read the last round and the cached stage 0.
func (c *cluster) loop(rounds, partitions int) {
	c.step(lineage.Step{Stages: []lineage.Stage{{ID: 0, Partitions: partitions}, {ID: 1, Partitions: partitions}}})
	for id := lineage.StageID(2); int(id) < rounds+2; id++ {
		inputs := []lineage.Input{{Stage: 0, Reach: lineage.Same}, {Stage: id - 1}}
		step := lineage.Step{
			Action: int(id),
			Stages: []lineage.Stage{{ID: id, Action: int(id), Partitions: partitions, Inputs: inputs}},
			Want:   []lineage.Want{{Stage: id}},
		}
		if id > 2 {
			step.Release = []lineage.StageID{id - 2}
		}
		c.step(step)
	}
}

func TestRecoveryThroughTenThousandRounds(t *testing.T) {
	const rounds, stages = 10_000, 10_002
	c := newCluster(t, 1, 1)
	c.loop(rounds, 1)
	c.apply(WorkerLost{Worker: "w0"})
	c.apply(WorkerJoined{Worker: "w1", Slots: 1})
	c.launches, c.drops = 0, 0
	c.step(lineage.Step{Action: stages, Want: []lineage.Want{{Stage: stages - 1}}})
	// Stage 0 and the last two rounds are not released.
	if c.launches != stages || c.drops != stages-3 {
		t.Errorf("recovery took %d tasks and %d drops, want %d and %d", c.launches, c.drops, stages, stages-3)
	}
	c.step(lineage.Step{Action: stages, Release: []lineage.StageID{stages - 2, stages - 1}})
	if n := len(c.s.jobs["job"].stages); n != 1 {
		t.Errorf("%d stages are left, want only the cached one", n)
	}
}

func TestShuffleAllocatesNothingForPairs(t *testing.T) {
	const partitions = 10_000
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	newCluster(t, 100, 4).twoStages(partitions, lineage.All)
	runtime.ReadMemStats(&after)
	if got := after.TotalAlloc - before.TotalAlloc; got > partitions*partitions/2 {
		t.Errorf("the shuffle allocated %d bytes, which is over half a byte for each pair of tasks", got)
	}
}

// measure reports the time of a task, and the memory that it leaves in use.
func measure(b *testing.B, workers int, run func(*cluster)) {
	var c *cluster
	for b.Loop() {
		c = newCluster(b, workers, 8)
		run(c)
	}
	c.result = nil
	var mem runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&mem)
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*c.launches), "ns/task")
	b.ReportMetric(float64(mem.HeapAlloc)/float64(c.launches), "live-B/task")
	runtime.KeepAlive(c)
}

func BenchmarkThousandWorkers(b *testing.B) {
	for _, tasks := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint("tasks=", tasks), func(b *testing.B) {
			measure(b, 1000, func(c *cluster) { c.twoStages(tasks/2, lineage.Same) })
		})
	}
}

func BenchmarkShuffle(b *testing.B) {
	measure(b, 1000, func(c *cluster) { c.twoStages(10_000, lineage.All) })
}

func BenchmarkLoop(b *testing.B) {
	for _, rounds := range []int{1000, 10_000} {
		b.Run(fmt.Sprint("rounds=", rounds), func(b *testing.B) {
			measure(b, 4, func(c *cluster) { c.loop(rounds, 16) })
		})
	}
}
