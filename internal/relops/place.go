package relops

import (
	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/keyed"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// place adds the join's node, with the exchanges that bring its sides together.
func (j *join) place(label graph.Label) flow {
	probe, build := j.probe.flow, j.build.flow
	shares := j.build.fate == dropped // tasks may share the build side
	n := max(partitionsFor(float64(build.Estimate)), graph.ShufflePartitions(probe.Partitions))
	switch {
	case len(j.nullsMatch) == 0 && shares && probe.Partitions > 1:
		return j.broadcast(label)
	case len(j.nullsMatch) == 0 || n == 1:
		return j.zip(label, probe.single(), build.single())
	case shares && probe.Partitions > 1 && n <= 4*probe.Partitions:
		// The estimate may be far too high, which is worth fewer tasks to find out.
		return j.routed(label, min(n, probe.Partitions))
	}
	builds, probes := j.exchanges(n)
	f := j.shuffled(label, builds, probes, n, n)
	if shares {
		f.hashed = among(j.probe.keys, j.probe.keys)
	} else if j.probe.fate == dropped {
		f.hashed = among(j.build.keys, j.build.keys)
	}
	return f
}

// zip joins each partition with its namesake.
func (j *join) zip(label graph.Label, probe, build flow) flow {
	n := graph.New[batch.Batch](probe.Graph, label.Describe(0, graph.Edge{From: build.Operator}, graph.Edge{From: probe.Operator}))
	n.Compute = func(t *graph.Task, p int, emit sink) {
		j.run(worker{t, n.Operator}, func(add sink) { build.Each(t, p, add) }, func(add sink) { probe.Each(t, p, add) }, emit)
	}
	return flow{Node: n}
}

// broadcast joins each partition of the probe side with all of the build side.
func (j *join) broadcast(label graph.Label) flow {
	x := newExchange(j.build.flow, nil, 1)
	n := graph.New[batch.Batch](x.Graph, label.Describe(j.probe.Partitions, x.edge(), graph.Edge{From: j.probe.Operator}))
	n.Compute = func(t *graph.Task, p int, emit sink) {
		blocks, _ := t.Input(x.Operator)
		rows, bytes := sizeOf(blocks)
		w, probe := worker{t, n.Operator}, func(add sink) { j.probe.Each(t, p, add) }
		if bytes+rows*int64(j.build.rowCost()) <= t.Scratch.Memory() {
			j.runShared(w, x, probe, emit)
		} else {
			j.run(w, func(add sink) { x.segment(t, 0, add) }, probe, emit)
		}
	}
	return flow{Node: n}
}

// routed leaves it to the driver to weigh the build side, and then to broadcast
// it or to shuffle both sides. After a shuffle, only the first parts tasks have rows.
func (j *join) routed(label graph.Label, parts int) flow {
	build, probe := j.exchanges(parts)
	probe.Exchange = &graph.Route{}
	build.Exchange = &graph.Route{Stream: probe.Operator, RowCost: int64(j.build.rowCost())}
	return j.shuffled(label, build, probe, parts, j.probe.Partitions)
}

// shuffled joins the parts of two exchanges, in whichever way the driver picks
// once it knows their sizes.
func (j *join) shuffled(label graph.Label, build, probe exchange, parts, partitions int) flow {
	n := graph.New[batch.Batch](build.Graph, label.Describe(partitions, build.edge(), probe.edge()))
	n.Merges = true
	n.Joins(graph.Sides{
		Build:    graph.Side{Operator: build.bySegment().Operator, Divides: j.probe.fate == dropped},
		Stream:   graph.Side{Operator: probe.bySegment().Operator, Divides: j.build.fate == dropped},
		Segments: parts, Swaps: j.probe.fate == dropped && j.build.fate == dropped,
	})
	n.Compute = func(t *graph.Task, p int, emit sink) {
		w := worker{t, n.Operator}
		builds, probes := func(add sink) { build.segment(t, p, add) }, func(add sink) { probe.segment(t, p, add) }
		switch _, broadcast := t.Input(build.Operator); {
		case broadcast:
			j.runShared(w, build, func(add sink) { j.probe.Each(t, p, add) }, emit)
		case p >= parts:
		case t.Indexed(probe.Operator):
			m := j.mirror()
			order := places(m.output.columns, j.output.columns)
			m.run(w, probes, builds, func(b batch.Batch) { emit(pick(b, order)) })
		default:
			j.run(w, builds, probes, emit)
		}
	}
	return flow{Node: n}
}

// mirror is the same join with its sides exchanged.
func (j *join) mirror() *join {
	m := *j
	m.probe, m.build = j.build, j.probe
	m.checked, m.output = m.layoutOf(j.checked.columns), m.layoutOf(j.output.columns)
	return &m
}

// runShared probes an index of all that an exchange holds.
func (j *join) runShared(w worker, x exchange, probe func(sink), emit sink) {
	blocks, _ := w.t.Input(x.Operator)
	share(w, blocks, func() *built {
		var batches []batch.Batch
		x.read(w.t, blocks, 0, shuffle.AllSegments, func(b batch.Batch) { batches = append(batches, b) })
		return j.index(w, batches)
	}, func(build *built) { j.runInMemory(w, build, probe, emit) })
}

func sizeOf(blocks []lineage.Block) (rows, bytes int64) {
	for _, b := range blocks {
		rows, bytes = rows+b.Digest.Rows, bytes+b.RawBytes
	}
	return rows, bytes
}

// exchanges shuffles both sides by their keys. Where probe rows without a match
// are dropped anyway, most of them are sifted out first.
func (j *join) exchanges(parts int) (build, probe exchange) {
	build = newExchange(j.build.flow, j.build.keys, parts)
	if j.probe.fate != dropped && j.probe.fate != keptIfTrue {
		return build, newExchange(j.probe.flow, j.probe.keys, parts)
	}
	probe = exchange{graph.NewShuffle(j.probe.Node, parts, build.edge()), batch.Types(j.probe.columns)}
	probe.fill(j.probe.at, parts, func(t *graph.Task, p int, emit sink) { j.sift(worker{t, probe.Operator}, build, p, emit) })
	return build, probe
}

// sift pushes a partition of the probe side, less rows whose keys the build side
// surely lacks, if that is small enough for every process to read.
func (j *join) sift(w worker, build exchange, partition int, emit sink) {
	blocks, _ := w.t.Input(build.Operator)
	keys, bytes := sizeOf(blocks)
	if memory := int64(w.memory()); keys*keyed.SieveKeyCost > memory/4 || bytes > min(4*memory, j.probe.Estimate/4) {
		j.probe.Each(w.t, partition, emit)
		return
	}
	var hasher keyed.Hasher
	share(w, blocks, func() *keyed.Sieve {
		sieve := keyed.NewSieve(int(keys))
		build.read(w.t, blocks, 0, shuffle.AllSegments, func(b batch.Batch) { sieve.Add(hasher.Hash(pick(b, j.build.at))) })
		return sieve
	}, func(sieve *keyed.Sieve) {
		var rows []int32
		j.probe.Each(w.t, partition, func(b batch.Batch) {
			if rows = sieve.Pass(hasher.Hash(pick(b, j.probe.at)), rows); len(rows) > 0 {
				emit(subset(b, rows))
			}
		})
	})
}
