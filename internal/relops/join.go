package relops

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/keyed"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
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
		on, test = n.Matching(), nil
	}
	if keys, rest := rel.SplitJoin(test, n.Left.Columns(), n.Right.Columns()); len(keys) > 0 && rest == nil {
		return l.nullAware(n, keys, need)
	}
	right := n.Right
	if on == nil && test == nil && n.Kind >= rel.Semi {
		right = &rel.Limit{At: n.At, Input: right, Count: 1}
	}
	keys, rest := rel.SplitJoin(on, n.Left.Columns(), n.Right.Columns())
	kept := slices.Concat(need, rel.Reads(rest, test))
	j := &join{rest: rest, test: test, pairs: n.Kind < rel.Semi}
	var lefts, rights []rel.Expr
	for _, key := range keys {
		lefts, rights, j.nullsMatch = append(lefts, key.Left), append(rights, key.Right), append(j.nullsMatch, key.NullsMatch)
	}
	j.probe, j.build = l.side(n.Left, lefts, kept), l.side(right, rights, kept)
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
