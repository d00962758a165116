package scheduler

import (
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// simDriver makes up a job as it goes, and checks the results that it gets.
type simDriver struct {
	sim    *simulation
	id     lineage.JobID
	log    jobLog
	closed bool

	deterministic bool
	stages        []simStage        // by id
	live          []lineage.StageID // those that a new stage may read
	release       []lineage.StageID // in the next step
	seq, action   int
	unread        []int             // partitions of the last stage
	lost          []lineage.BlockID // for the next step

	inputs map[lineage.BlockID][][]lineage.Block // what each block was made from

	// What the results so far were made from, by partition.
	usedRows, usedOrder map[lineage.BlockID]uint64
}

type simStage struct {
	lineage.Stage
	random  aspect // what differs in each attempt
	adopted bool
}

func newSimDriver(sim *simulation, id lineage.JobID) *simDriver {
	return &simDriver{
		sim: sim, id: id, deterministic: sim.oneIn(3),
		inputs:   map[lineage.BlockID][][]lineage.Block{},
		usedRows: map[lineage.BlockID]uint64{}, usedOrder: map[lineage.BlockID]uint64{},
	}
}

func mix(a, b uint64) uint64 {
	x := (a ^ b*0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9
	return x ^ x>>29 + 1
}

// compute stands for users' code: rows follow from the inputs' rows, and from
// their order only where the input says so.
func (d *simDriver) compute(id lineage.BlockID, inputs [][]lineage.Block) lineage.Block {
	st := d.stages[id.Stage]
	digest := lineage.Digest{Set: mix(uint64(id.Stage), uint64(id.Partition))}
	for i, blocks := range inputs {
		for _, b := range blocks {
			digest.Set = mix(digest.Set, b.Digest.Set)
			digest.Order = mix(digest.Order, b.Digest.Order)
			if st.Inputs[i].Positional {
				digest.Set = mix(digest.Set, b.Digest.Order)
			}
		}
	}
	switch st.random {
	case rows:
		digest.Set = mix(digest.Set, uint64(id.Attempt))
	case order:
		digest.Order = mix(digest.Order, uint64(id.Attempt))
	}
	digest.Order = mix(digest.Order, digest.Set)
	digest.Rows = int64(digest.Set % 1000)
	d.inputs[id] = inputs
	return lineage.Block{ID: id, Digest: digest}
}

func (d *simDriver) addStage(step *lineage.Step, result bool, from ...lineage.StageID) lineage.StageID {
	sim := d.sim
	id := lineage.StageID(len(d.stages))
	st := simStage{Stage: lineage.Stage{ID: id, Name: fmt.Sprint("stage ", id), Action: d.action, Partitions: 1 + sim.rand.IntN(4), Result: result}}
	if !d.deterministic {
		st.random = pick(sim, []aspect{0, 0, rows, order})
	}
	for _, source := range slices.Compact(from) {
		in := lineage.Input{Stage: source, Reach: lineage.Reach(sim.rand.IntN(3)), Positional: sim.oneIn(3)}
		if n := d.stages[source].Partitions; in.Reach == lineage.Listed || in.Reach == lineage.Same && n < st.Partitions {
			in.Reach = lineage.Listed
			for range st.Partitions {
				in.Partitions = append(in.Partitions, slices.DeleteFunc(upTo(n), func(int) bool { return sim.oneIn(2) }))
			}
		}
		st.Inputs = append(st.Inputs, in)
	}
	d.stages = append(d.stages, st)
	step.Stages = append(step.Stages, st.Stage)
	return id
}

// adopt computes two stages on the driver, and copies the second to workers.
func (d *simDriver) adopt(step *lineage.Step) {
	ancestor := d.addStage(step, false)
	id := d.addStage(step, false, ancestor)
	d.stages[id].adopted = true
	d.live = append(d.live, id)
	step.Release = append(step.Release, ancestor)

	const elsewhere = 1 // of epoch 0
	st := d.stages[id]
	for p := range st.Partitions {
		var inputs []lineage.Block
		for _, q := range partitionsRead(st.Inputs[0], p, d.stages[ancestor].Partitions) {
			inputs = append(inputs, d.compute(lineage.BlockID{Stage: ancestor, Partition: q, Attempt: elsewhere}, nil))
		}
		b := d.compute(lineage.BlockID{Stage: id, Partition: p, Attempt: elsewhere}, [][]lineage.Block{inputs})
		if w := pick(d.sim, d.sim.workers); w.lost {
			b.Worker = "unknown"
		} else {
			b.Worker, w.files[simFile{d.id, b.ID}] = w.Worker, true
		}
		step.Adopted = append(step.Adopted, b)
	}
}

func (d *simDriver) startAction(step *lineage.Step) {
	sim := d.sim
	d.action++
	if len(d.live) > 1 && sim.oneIn(2) {
		step.Release, d.live = append(step.Release, d.live[0]), d.live[1:]
	}
	if sim.oneIn(4) {
		d.adopt(step)
	}
	for range 1 + sim.rand.IntN(3) {
		var from []lineage.StageID
		if len(d.live) > 0 {
			from = append(from, d.live[len(d.live)-1], pick(sim, d.live))
		}
		d.live = append(d.live, d.addStage(step, false, from...))
	}
	result := d.addStage(step, true, d.live[len(d.live)-1])
	d.release = []lineage.StageID{result}
	d.unread = upTo(d.stages[result].Partitions)
}

// next submits a step: four actions, and then the release of everything.
func (d *simDriver) next() {
	d.seq++
	step := lineage.Step{Seq: d.seq, Lost: d.lost}
	d.lost = nil
	switch {
	case len(d.unread) > 0:
	case d.action < 4:
		step.Release = d.release
		d.startAction(&step)
	case d.live != nil:
		step.Release, d.live = slices.Concat(d.release, d.live), nil
	default:
		d.checkNothingIsLeft()
		d.close()
		return
	}
	step.Action = d.action
	if n := len(d.unread); n > 0 {
		if d.sim.oneIn(3) {
			n = 1
		}
		step.Want = []lineage.Want{{Stage: lineage.StageID(len(d.stages) - 1), Partitions: slices.Clone(d.unread[:n])}}
	}
	d.log.submit(step)
	d.sim.apply(StepSubmitted{Job: d.id, Step: step})
}

func (d *simDriver) close() {
	d.closed = true
	d.sim.apply(JobClosed{Job: d.id})
}

func (d *simDriver) checkNothingIsLeft() {
	if n := len(d.sim.s.jobs[d.id].stages); n > 0 && !d.sim.s.jobs[d.id].restored {
		d.sim.fatalf("%d released stages are not forgotten", n)
	}
	// An earlier leader's attempts can write files at any time.
	for _, w := range d.sim.workers {
		for f := range w.files {
			if f.job == d.id && !w.lost && d.sim.epoch == 0 {
				d.sim.fatalf("%s still holds %v", w.Worker, f.id)
			}
		}
	}
}

func (d *simDriver) ended(c EndStep) {
	d.log.record(c)
	d.checkUsage(c.Result.Stages)
	if f := c.Result.Failure; f != nil {
		d.sim.seen[kindNames[f.Kind]]++
		if f.Kind == lineage.Diverged && d.deterministic || f.Kind == lineage.Fatal && f.Message != "injected" {
			d.sim.fatalf("step %d failed: %v", c.Result.Seq, f)
		}
		d.unread = nil
		return
	}
	d.sim.seen["none"]++
	for _, b := range slices.Concat(c.Result.Blocks...) {
		if d.sim.fetch(d.id, b) != nil {
			d.lost = append(d.lost, b.ID)
			continue
		}
		d.unread = slices.DeleteFunc(d.unread, func(p int) bool { return p == b.ID.Partition })
		d.use(b, false, map[lineage.BlockID]bool{})
	}
}

// use checks that all results, of every action, stem from one version of each
// partition.
func (d *simDriver) use(b lineage.Block, positional bool, visited map[lineage.BlockID]bool) {
	agree := func(used map[lineage.BlockID]uint64, digest uint64) {
		if before, ok := used[slotOf(b.ID)]; ok && before != digest {
			d.sim.fatalf("job %s mixes %v with another version of it", d.id, b.ID)
		}
		used[slotOf(b.ID)] = digest
	}
	agree(d.usedRows, b.Digest.Set)
	if positional {
		agree(d.usedOrder, b.Digest.Order)
	}
	if visited[b.ID] {
		return
	}
	visited[b.ID] = true
	for i, blocks := range d.inputs[b.ID] {
		for _, input := range blocks {
			d.use(input, d.stages[b.ID.Stage].Inputs[i].Positional, visited)
		}
	}
}

// checkUsage compares what is reported with the sum over the log's winners.
func (d *simDriver) checkUsage(stages []lineage.StageUsage) {
	want := map[lineage.StageID]int64{}
	for _, o := range d.log.kept() {
		want[o.Block.ID.Stage] += o.Block.Digest.Rows
	}
	for _, u := range stages {
		if counted := u.Usage.Counters["rows"]; u.Rows != want[u.Stage] || counted != u.Rows && !d.stages[u.Stage].adopted {
			d.sim.fatalf("stage %d reports %d rows and counted %d, want %d", u.Stage, u.Rows, counted, want[u.Stage])
		}
	}
}
