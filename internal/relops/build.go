package relops

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/keyed"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// built is rows of a join's build side, indexed. It never changes.
type built struct {
	rows   batch.Batch
	index  *keyed.Index
	widest int
}

// index takes over some batches of the build side.
func (j *join) index(w worker, batches []batch.Batch) *built {
	rows := concat(batch.Types(j.build.columns), batches)
	return &built{rows, keyed.NewIndex(pick(rows, j.build.at), j.nullsMatch, w.memory()/4), widest(rows)}
}

// concat joins batches into one, and lets go of each as it does.
func concat(types []rel.Type, batches []batch.Batch) (all batch.Batch) {
	if len(batches) == 1 {
		return batches[0]
	}
	data := make([]int, len(types))
	for _, b := range batches {
		all.Len += b.Len
		for c, v := range b.Columns {
			if v.Offsets != nil {
				data[c] += int(v.Offsets[v.Len] - v.Offsets[0])
			}
		}
	}
	for c, t := range types {
		v := batch.NewVector(t, all.Len)
		v.Data, all.Columns = slices.Grow(v.Data, data[c]), append(all.Columns, v)
	}
	for i, b := range batches {
		for c, v := range b.Columns {
			all.Columns[c].AddAll(v)
		}
		batches[i] = batch.Batch{}
	}
	return all
}

// holder keeps batches of the build side while their index would fit in memory.
type holder struct {
	batches    []batch.Batch
	rows, size int
}

// add reports whether there is room for more.
func (h *holder) add(w worker, b batch.Batch) bool {
	// The rows are held twice while they are joined into one batch.
	h.batches, h.rows, h.size = append(h.batches, b), h.rows+b.Len, h.size+2*b.Size()+b.Len*keyed.IndexRowCost
	return h.size <= w.memory()
}

func (h *holder) take() []batch.Batch {
	batches := h.batches
	*h = holder{}
	return batches
}

// run joins two sources within the operator's memory.
func (j *join) run(w worker, build, probe func(sink), emit sink) { j.divide(w, build, probe, 0, emit) }

// divide joins in memory if it can. If not, it spills both sides by key and joins
// each part by itself.
func (j *join) divide(w worker, build, probe func(sink), depth int, emit sink) {
	var held holder
	var builds *spill
	rows := 0
	build(func(b batch.Batch) {
		if rows += b.Len; builds != nil {
			builds.add(b)
		} else if !held.add(w, b) {
			builds = newSpill(w, batch.Types(j.build.columns), j.build.at, depth)
			for _, b := range held.take() {
				builds.add(b)
			}
		}
	})
	if builds == nil {
		j.runInMemory(w, j.index(w, held.take()), probe, emit)
		return
	}
	builds.flush()
	probes := newSpill(w, batch.Types(j.probe.columns), j.probe.at, depth)
	probe(probes.add)
	probes.flush()
	for i, part := range builds.tapes {
		// A part that has most of the rows has a key that no hash will divide.
		if 2*part.rows > rows {
			j.runInTurns(w, part, probes.tapes[i], emit)
		} else {
			j.divide(w, part.each, probes.tapes[i].each, depth+1, emit)
		}
		part.close()
		probes.tapes[i].close()
	}
}

func (j *join) runInMemory(w worker, build *built, probe func(sink), emit sink) {
	// The probe side is read even if nothing can match: whether its faults are
	// met, and how its rows are counted, must not depend on the plan.
	p := j.newProber(w, build, emit)
	var verdicts []verdict
	probe(func(b batch.Batch) {
		verdicts = slices.Grow(verdicts[:0], b.Len)[:b.Len]
		clear(verdicts)
		p.match(b, verdicts)
		p.settleProbe(b, verdicts)
	})
	p.settleBuild()
}

// runInTurns indexes as much of the build side at a time as fits, and reads the
// probe side once for each. Its rows' verdicts wait on disk between turns.
func (j *join) runInTurns(w worker, build, probe *tape, emit sink) {
	disk, types := &room{worker: w}, []rel.Type{rel.Int16.Type()}
	earlier := disk.tape(types)
	var held holder
	for i := range build.slots {
		last := i == len(build.slots)-1
		if held.add(w, build.get(i)) && !last {
			continue
		}
		p, later := j.newProber(w, j.index(w, held.take()), emit), disk.tape(types)
		for k := range probe.slots {
			b := probe.get(k)
			verdicts := make([]verdict, b.Len)
			if earlier.rows > 0 {
				verdicts = earlier.get(k).Columns[0].Ints
			}
			if p.match(b, verdicts); last {
				p.settleProbe(b, verdicts)
			} else if j.probe.fate != dropped {
				later.add(batch.Batch{Len: b.Len, Columns: []*batch.Vector{intVector(rel.Int16, verdicts)}})
			}
		}
		p.settleBuild()
		earlier.close()
		earlier = later
	}
}
