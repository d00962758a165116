package relops

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/callsite"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/rewrite"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Lower returns the rows of a plan that has no subquery. Its batches have the
// plan's columns. If the plan has an order, so do they, within and across partitions.
func Lower(c *rdd.Context, n rel.Node) (rdd.Dataset[batch.Batch], error) {
	return LowerSeen(c, n, func(rel.Node, *graph.Node[batch.Batch]) {})
}

// LowerSeen is [Lower], and tells seen which node of the graph gives an operator's rows.
func LowerSeen(c *rdd.Context, n rel.Node, seen func(rel.Node, *graph.Node[batch.Batch])) (d rdd.Dataset[batch.Batch], err error) {
	l := &lowering{
		c: c, graph: bridge.Run(c).Graph, site: callsite.Here().Site, seen: seen,
		lowered: map[rel.Node]flow{}, shared: sharedBy(n), twins: twinsIn(n), feeds: map[rel.Node]exchange{},
	}
	defer func() {
		r := recover()
		if refused, ok := r.(refusal); ok {
			err = refused.error
		} else if r != nil {
			panic(r)
		}
	}()
	l.as(n, func() { d = bridge.Dataset(c, l.lower(n, n.Columns()).arrange(n.Columns()).Node) })
	return d, nil
}

// refusal unwinds a lowering that cannot go on.
type refusal struct{ error }

type lowering struct {
	c       *rdd.Context
	graph   *graph.Graph
	sizes   rewrite.Estimator
	site    string            // for operators that have none
	lowered map[rel.Node]flow // those that are stored, to be read more than once
	shared  map[rel.Node]bool // those that are to be, for a feed's sake
	twins   map[rel.Node]rel.Node
	feeds   map[rel.Node]exchange
	seen    func(rel.Node, *graph.Node[batch.Batch])
}

// sink takes batches.
type sink = func(batch.Batch)

// flow is a node of the graph, and what is known of its batches.
type flow struct {
	*graph.Node[batch.Batch]
	columns []rel.Column

	// hashed, if not empty, is columns whose equal values share a partition.
	hashed []rel.Column
	// read is the bytes of the sources behind it. It is surer than an estimate.
	read float64
}

// lower returns a flow that has those of n's columns that are needed, and maybe others.
func (l *lowering) lower(n rel.Node, need []rel.Column) (f flow) {
	if stored, ok := l.lowered[n]; ok && len(among(stored.columns, need)) == len(among(n.Columns(), need)) {
		return stored
	}
	first, repeated := l.twins[n]
	if repeated && first != n {
		return l.twin(n, first)
	}
	store := repeated || l.shared[n]
	if store {
		need = n.Columns()
	}
	l.as(n, func() { f = l.operator(n, among(n.Columns(), need)) })
	if f.Kind == kindOf(n) && f.Name == "" {
		f.Name = l.describe(n)
	}
	l.annotate(n, f)
	if store {
		l.as(n, func() { f = f.stored() })
		l.lowered[n] = f
	}
	return f
}

// annotate tells placement of an operator's pin and its likely rows.
func (l *lowering) annotate(n rel.Node, f flow) {
	at := n.Marks()
	if rel.InEngine(at.Pin) && f.PinAll == "" {
		f.PinAll = at.Pin
	}
	if f.Operator.Rows == 0 {
		f.Operator.Rows, f.Basis = int64(min(l.sizes.Size(n).Rows, 1<<60)), "its inputs' statistics"
		if scan, ok := n.(*rel.Scan); ok {
			f.Basis = scan.Source.Stats().From
		}
		if f.Hinted = at.Expected > 0; f.Hinted {
			f.Basis = "a hint"
		}
	}
	l.seen(n, f.Node)
}

func (l *lowering) operator(n rel.Node, need []rel.Column) flow {
	switch n := n.(type) {
	case *rel.Scan:
		return l.scan(n)
	case *rel.Values:
		return l.values(n)
	case *rel.Filter:
		return l.filter(n, need)
	case *rel.Project:
		return l.project(n, need)
	case *rel.Join:
		return l.join(n, need)
	case *rel.Aggregate:
		return l.aggregate(n)
	case *rel.Sort:
		return l.sort(n, need)
	case *rel.Limit:
		return l.limit(n, need)
	case *rel.SetOp:
		return l.setOp(n)
	case *rel.Window:
		return l.window(n, need)
	}
	panic(refusal{fmt.Errorf("%s: %T cannot be run", n.Where(), n)})
}

// as runs build, whose graph nodes are reported as n.
func (l *lowering) as(n rel.Node, build func()) {
	l.graph.As(callsite.Call{Func: kindOf(n), Site: cmp.Or(n.Where(), l.site)}, build)
}

func kindOf(n rel.Node) string { return strings.TrimPrefix(fmt.Sprintf("%T", n), "*rel.") }

// describe names an operator in a report, where its kind is shown already.
func (l *lowering) describe(n rel.Node) string {
	const longest = 60
	text := strings.TrimPrefix(rel.Describe(n), strings.ToLower(kindOf(n)))
	return bridge.Run(l.c).Secrets.Brief(strings.TrimSpace(text), longest)
}

// fingerprint lets a replay tell that it has planned something else.
func fingerprint(exprs ...rel.Expr) graph.Label {
	var text []byte
	for _, e := range exprs {
		if e != nil {
			text = append(append(text, rel.Format(e)...), ',')
		}
	}
	return graph.Label{Params: fmt.Sprintf("expressions %x", xxh3.Hash(text))}
}

func (l *lowering) scan(n *rel.Scan) flow {
	scanner, ok := n.Source.(Scanner)
	if !ok {
		panic(refusal{fmt.Errorf("%s: %s cannot be read", n.Where(), n.Source.Name())})
	}
	var d rdd.Dataset[batch.Batch]
	var err error
	if fed, ok := scanner.(Fed); ok {
		d = l.openFed(fed, n)
	} else if d, err = scanner.Open(l.c, n); err != nil {
		panic(refusal{err})
	}
	f := flow{Node: bridge.Node(d), columns: n.Output}
	f.read = max(float64(f.Estimate), n.Source.Stats().Bytes)
	return f
}

// Each pushes a partition's batches. Whatever a source gave, they are neither
// empty nor much longer than usual.
func (f flow) Each(t *graph.Task, partition int, emit sink) {
	f.Node.Each(t, partition, func(b batch.Batch) {
		if b.Len > 4*batch.Rows {
			inPieces(b, emit)
		} else if b.Len > 0 {
			emit(b)
		}
	})
}

func (l *lowering) values(n *rel.Values) flow {
	f := flow{Node: graph.New[batch.Batch](l.graph, graph.Label{Params: fmt.Sprint(len(n.Rows), " rows")}.Describe(1)), columns: n.Output}
	f.Estimate = int64(8 * len(n.Rows) * len(n.Output))
	f.read = float64(f.Estimate)
	f.Compute = func(_ *graph.Task, _ int, emit sink) {
		for rows := range slices.Chunk(n.Rows, batch.Rows) {
			emit(batch.Of(batch.Types(n.Output), rows))
		}
	}
	return f
}

// then starts a node that has f's partitions. The caller sets Compute.
func (f flow) then(label graph.Label, columns []rel.Column) flow {
	f.Node, f.columns = graph.Narrow[batch.Batch](f.Operator, label), columns
	return f
}

// partitionBytes is what a partition is meant to hold: enough to be worth a task,
// and so little that its hash table stays near the processor.
const partitionBytes = 4 << 20

// bytesOf estimates the size of a plan's rows, given the bytes that it reads.
// Estimates can be wild, and must not give a small query many tasks.
func (l *lowering) bytesOf(n rel.Node, read float64) float64 {
	if read < partitionBytes/64 {
		return read
	}
	return min(l.sizes.Size(n).Bytes, 4*read, 1<<50)
}

func partitionsFor(bytes float64) int {
	return max(1, graph.ShufflePartitions(int(math.Ceil(bytes/partitionBytes))))
}
