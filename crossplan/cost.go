package crossplan

import "math"

// Operator is what is left to do of an operator.
type Operator struct {
	Parents []int // indexes of those that have yet to run
	Tasks   int

	// CPU and Wait are the seconds that its tasks compute and otherwise spend,
	// added up. Cores limit the one, and only slots the other.
	CPU, Wait float64
	Longest   float64 // the seconds of one task, if that is known; no slots shorten it
	Bytes     float64 // of output

	Stored bool // it ends a stage, so its readers may be anywhere
	Cut    bool // otherwise, it may be made to

	// Copies is the bytes that cross the link if it runs on each engine: blocks
	// that are elsewhere, files that only the driver sees, and results.
	Copies Each[float64]
	Blocks Each[float64] // how many blocks are among those

	Pin Platform // where it must run, if anywhere
}

// Offer is what an engine can do now.
type Offer struct {
	Slots int
	Cores float64

	// Startup is the seconds before its first task runs. Stage and Task are what
	// each of those costs beyond its work.
	Startup, Stage, Task float64

	// Cold is how many of its first seconds of computing take twice as long, as new
	// processes load their pages and grow their heaps.
	Cold float64

	Slowness float64 // its seconds of CPU for one of the driver's
	Memory   float64 // the bytes of a stage's blocks that stay off the disk

	// Of a cluster:
	Link     float64 // bytes a second, to and from the driver
	Together float64 // its cores and the driver's, some of which may be the same

	// Refusal, if not empty, says why the engine cannot be used.
	Refusal string
}

// Bytes a second, on one core.
const (
	diskRate  = 100e6 // compressing blocks, writing them and reading them back
	codecRate = 300e6 // encoding and decoding rows that would have been fused
)

// starting is the seconds that an engine loses by being new to some computing.
func (o Offer) starting(cpu float64) float64 { return o.Startup + min(o.Cold, cpu) }

// work is the seconds that an engine takes over an operator.
func (o Offer) work(op Operator) float64 {
	if o.Refusal != "" {
		return Impossible
	} else if op.Tasks == 0 {
		return 0
	}
	tasks, cpu := float64(op.Tasks), op.CPU*o.Slowness
	if op.Stored {
		cpu += max(0, op.Bytes-o.Memory) / diskRate
	}
	waves := math.Ceil(tasks / float64(max(1, o.Slots)))
	seconds := max(cpu/min(o.Cores, tasks), (cpu+op.Wait)*waves/tasks, min(op.Longest, op.CPU+op.Wait))
	if op.Stored {
		seconds += o.Stage + tasks*o.Task
	}
	return seconds
}

// copying is the seconds that it takes some bytes, in some blocks, to cross a cluster's link.
func (o Offer) copying(bytes, blocks float64) (seconds float64) {
	if blocks > 0 {
		// Each is a request of its own, and a few are on their way at once.
		const atOnce = 8
		seconds = o.Stage * (1 + blocks/atOnce)
	}
	if bytes > 0 {
		seconds += bytes / o.Link
	}
	return seconds
}

// move is the seconds that it takes an operator's output to cross a cluster's link.
func (o Offer) move(op Operator) float64 {
	seconds := o.copying(op.Bytes, float64(op.Tasks))
	switch {
	case op.Stored:
		return seconds
	case op.Cut:
		return seconds + o.Stage + op.Bytes/codecRate
	}
	return Impossible
}

// part returns some of an operator's tasks.
func (op Operator) part(tasks int) Operator {
	share := float64(tasks) / float64(op.Tasks)
	op.Tasks, op.CPU, op.Wait, op.Bytes = tasks, op.CPU*share, op.Wait*share, op.Bytes*share
	op.Copies.Cluster, op.Blocks.Cluster = op.Copies.Cluster*share, op.Blocks.Cluster*share
	return op
}

// Divide returns how many of a local stage's unstarted tasks the cluster should
// take. The stage is given as one operator, with the engine that is better for it
// by itself, where its output is then wanted. The two engines share it only if
// that is clearly faster, since they may not end together.
func Divide(stage Operator, home Platform, offers Each[Offer]) int {
	const clearly, trials = 0.8, 32
	seconds := func(handed int) float64 {
		here, there := stage.part(stage.Tasks-handed), stage.part(handed)
		total := offers.Local.work(here)
		if handed > 0 {
			total = max(total, offers.Cluster.starting(there.CPU)+offers.Cluster.work(there)+offers.Cluster.copying(there.Copies.Cluster, there.Blocks.Cluster))
		}
		away := there
		if home == Cluster {
			away = here
		}
		return max(total, stage.CPU/offers.Cluster.Together) + offers.Cluster.copying(away.Bytes, float64(away.Tasks))
	}
	best := 0
	if home == Cluster {
		best = stage.Tasks
	}
	least := clearly * seconds(best)
	for trial := 1; trial < trials; trial++ {
		if handed := stage.Tasks * trial / trials; seconds(handed) < least {
			best, least = handed, seconds(handed)
		}
	}
	return best
}

// Worker is a worker's share of a machine.
type Worker struct {
	Host                  string
	Cores, Slots, Running int
}

// Capacity is what some workers have free.
type Capacity struct {
	Slots int
	Cores float64
}

// Free adds up what workers have free. Those on one host share its cores however
// many slots they have, and share them evenly with the tasks that already run.
func Free(workers []Worker) (free Capacity) {
	hosts := map[string]Worker{}
	for _, w := range workers {
		host := hosts[w.Host]
		hosts[w.Host] = Worker{Cores: max(host.Cores, w.Cores), Slots: host.Slots + w.Slots, Running: host.Running + min(w.Running, w.Slots)}
	}
	for _, host := range hosts {
		if slots := host.Slots - host.Running; slots > 0 {
			free.Slots += slots
			free.Cores += float64(slots) * min(1, float64(max(1, host.Cores))/float64(host.Slots))
		}
	}
	return free
}
