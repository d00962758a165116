package relops

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/keyed"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// join is the plan of a hash join. It indexes the rows of its build side, and
// streams those of its probe side past them.
type join struct {
	probe, build side
	nullsMatch   []bool // for each key
	pairs        bool   // it gives the pairs that match

	// A pair with equal keys matches if rest is true. Its verdict is then that of
	// test. Either may be nil, for true.
	rest, test rel.Expr
	checked    layout // what those two read
	output     layout // without the mark
}

// side is one input of a join.
type side struct {
	flow
	keys []rel.Column
	at   []int // of the keys
	fate fate
}

// fate says what becomes of a side's rows, beyond the pairs that they are in.
type fate uint8

const (
	dropped    fate = iota
	padded          // given with NULLs if it has no match
	paddedOnce      // likewise, and a second match is an error
	keptIfTrue
	keptIfFalse
	marked
)

// layout is the columns of a pair of rows: the probe side's and then the build side's.
type layout struct {
	columns      []rel.Column
	probe, build []int
}

func (j *join) layoutOf(wanted []rel.Column) layout {
	probe, build := among(j.probe.columns, wanted), among(j.build.columns, wanted)
	return layout{slices.Concat(probe, build), places(j.probe.columns, probe), places(j.build.columns, build)}
}

var fates = map[rel.JoinKind]fate{
	rel.Left: padded, rel.Full: padded, rel.Single: paddedOnce, rel.Semi: keptIfTrue, rel.Anti: keptIfFalse, rel.Mark: marked,
}

func (l *lowering) join(n *rel.Join, need []rel.Column) flow {
	on, test := n.On, n.Test
	if n.Kind == rel.Semi {
		on, test = both(on, test), nil
	}
	if keys, rest := rel.SplitJoin(test, n.Left.Columns(), n.Right.Columns()); len(keys) > 0 && rest == nil {
		return l.nullAware(n, keys, need)
	}
	keys, rest := rel.SplitJoin(on, n.Left.Columns(), n.Right.Columns())
	kept := slices.Concat(need, rel.Reads(rest, test))
	j := &join{rest: rest, test: test, pairs: n.Kind < rel.Semi}
	var lefts, rights []rel.Expr
	for _, key := range keys {
		lefts, rights, j.nullsMatch = append(lefts, key.Left), append(rights, key.Right), append(j.nullsMatch, key.NullsMatch)
	}
	j.probe, j.build = l.side(n.Left, lefts, kept), l.side(n.Right, rights, kept)
	if j.probe.fate = fates[n.Kind]; n.Kind == rel.Full {
		j.build.fate = padded
	}
	if l.buildsOnLeft(n, j.probe, j.build) {
		j.probe, j.build = j.build, j.probe
	}
	j.checked, j.output = j.layoutOf(rel.Reads(rest, test)), j.layoutOf(need)

	read := j.probe.read + j.build.read
	f := j.place(fingerprint(on, test))
	f.columns, f.read, f.Holds, f.Estimate = j.output.columns, read, 1, int64(l.bytesOf(n, read))
	if n.Kind == rel.Mark {
		f.columns = append(slices.Clip(f.columns), n.Mark)
	}
	return f
}

func both(a, b rel.Expr) rel.Expr {
	return rel.Conjoin(slices.Concat(rel.Conjuncts(a), rel.Conjuncts(b))...)
}

func (l *lowering) side(n rel.Node, keys []rel.Expr, kept []rel.Column) (s side) {
	p := passing(among(n.Columns(), kept))
	for _, key := range keys {
		s.keys = append(s.keys, p.column(key))
	}
	s.flow, s.at = l.lower(n, rel.Reads(p.exprs...)).apply(p), places(p.columns, s.keys)
	return s
}

// buildsOnLeft reports whether it is better to index a join's left side.
func (l *lowering) buildsOnLeft(n *rel.Join, left, right side) bool {
	weigh := func(n rel.Node, s side) float64 { return l.sizes.Size(n).Rows * float64(s.rowCost()) }
	switch {
	case max(left.read, right.read) < partitionBytes/64:
		return false
	case n.Kind == rel.Inner || n.Kind == rel.Full:
		return weigh(n.Left, left) < weigh(n.Right, right)
	}
	// The left side of the others cannot be broadcast, so it must be much the
	// smaller, and the right too large to be.
	rights := weigh(n.Right, right)
	return len(left.keys) > 0 && 2*weigh(n.Left, left) < rights && (rights > 2*partitionBytes || right.Partitions == 1)
}

// rowCost is about what a row takes in an index, beyond its packed size.
func (s side) rowCost() int { return keyed.IndexRowCost + 8*len(s.columns) }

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
	case shares && n <= probe.Partitions:
		return j.routed(label, n)
	}
	f := j.zip(label, probe.shuffled(j.probe.keys, n), build.shuffled(j.build.keys, n))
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
		var size int64
		for _, b := range blocks {
			size += b.RawBytes + b.Digest.Rows*int64(j.build.rowCost())
		}
		w, probe := worker{t, n.Operator}, func(add sink) { j.probe.Each(t, p, add) }
		if size <= t.Scratch.Memory() {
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
	build, probe := newExchange(j.build.flow, j.build.keys, parts), newExchange(j.probe.flow, j.probe.keys, parts)
	probe.Exchange = &graph.Route{}
	build.Exchange = &graph.Route{Stream: probe.Operator, RowCost: int64(j.build.rowCost())}
	n := graph.New[batch.Batch](build.Graph, label.Describe(j.probe.Partitions, build.edge(), probe.edge()))
	n.Compute = func(t *graph.Task, p int, emit sink) {
		w := worker{t, n.Operator}
		if _, broadcast := t.Input(build.Operator); broadcast {
			j.runShared(w, build, func(add sink) { j.probe.Each(t, p, add) }, emit)
		} else if p < parts {
			j.run(w, func(add sink) { build.segment(t, p, add) }, func(add sink) { probe.segment(t, p, add) }, emit)
		}
	}
	return flow{Node: n}
}

// runShared probes an index of all that an exchange holds.
func (j *join) runShared(w worker, x exchange, probe func(sink), emit sink) {
	blocks, _ := w.t.Input(x.Operator)
	shared := borrow(w, blocks)
	defer shared.release()
	j.runInMemory(w, shared.get(func() *built {
		var batches []batch.Batch
		x.read(w.t, blocks, 0, shuffle.AllSegments, func(b batch.Batch) { batches = append(batches, b) })
		return j.index(w, batches)
	}), probe, emit)
}
