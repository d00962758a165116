package relops

import (
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/accum"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// measure is an aggregate over columns.
type measure struct {
	fn     rel.AggFunc
	input  rel.Type
	output rel.Column
	states []rel.Column

	// reads is its argument, if it has one, or else its states if it merges.
	reads  []rel.Column
	merges bool
}

func newMeasure(agg rel.Agg, reads ...rel.Column) measure {
	m := measure{fn: agg.Func, output: agg.Output, reads: reads}
	if len(reads) > 0 {
		m.input = reads[0].Type
	}
	acc, err := accum.New(m.fn, m.input, m.output.Type)
	if err != nil {
		panic(refusal{fmt.Errorf("computing %s: %w", m.output.Name, err)})
	}
	for _, t := range acc.StateTypes() {
		m.states = append(m.states, newColumn("state", t))
	}
	return m
}

// merging returns measures that take up the states of others.
func merging(measures []measure) []measure {
	measures = slices.Clone(measures)
	for i := range measures {
		measures[i].reads, measures[i].merges = measures[i].states, true
	}
	return measures
}

// argument returns what an aggregate takes in. Aggregates pass over NULLs, so
// that is what rows outside its filter give.
func argument(agg rel.Agg) rel.Expr {
	if len(agg.Args) == 0 {
		return onlyIf(agg.Filter, constant(true))
	}
	return onlyIf(agg.Filter, agg.Args[0])
}

func (l *lowering) aggregate(n *rel.Aggregate) flow {
	in := l.lower(n.Input, rel.Reads(rel.Exprs(n)...))
	keys, bytes := among(n.Keys, n.Keys), l.bytesOf(n, in.read)
	if slices.ContainsFunc(n.Aggs, needsDistinct) {
		return aggregateDistinct(in, keys, n.Aggs, bytes)
	}
	args, measures := passing(keys), make([]measure, len(n.Aggs))
	for i, agg := range n.Aggs {
		if len(agg.Args) == 0 && agg.Filter == nil {
			measures[i] = newMeasure(agg)
		} else {
			measures[i] = newMeasure(agg, args.column(argument(agg)))
		}
	}
	return in.apply(args).group(keys, measures, finalResults, bytes)
}

func needsDistinct(agg rel.Agg) bool {
	return agg.Distinct && !slices.Contains([]rel.AggFunc{rel.Min, rel.Max, rel.BoolAnd, rel.BoolOr}, agg.Func)
}

// aggregateDistinct groups twice. Each row is first repeated for each distinct
// argument, with the others NULL, and grouped by those too. Plain aggregates ride
// on the first of these rows.
func aggregateDistinct(in flow, keys []rel.Column, aggs []rel.Agg, bytes float64) flow {
	var distinct, plain projection
	var once, riders []measure
	// An argument may be a key as well, so each gets a column of its own.
	own := func(p *projection, e rel.Expr) rel.Column {
		i := slices.IndexFunc(p.exprs, func(other rel.Expr) bool { return rel.Same(e, other) })
		if i < 0 {
			i, p.columns, p.exprs = len(p.exprs), append(p.columns, newColumn("value", e.ResultType())), append(p.exprs, e)
		}
		return p.columns[i]
	}
	for _, agg := range aggs {
		if needsDistinct(agg) {
			once = append(once, newMeasure(agg, own(&distinct, argument(agg))))
		} else {
			riders = append(riders, newMeasure(agg, own(&plain, argument(agg))))
		}
	}
	lists := make([][]rel.Expr, len(distinct.exprs))
	for i := range lists {
		lists[i] = rel.AsExprs(keys)
		for j, e := range slices.Concat(distinct.exprs, plain.exprs) {
			if j != i && (i > 0 || j < len(lists)) {
				e = null(e.ResultType())
			}
			lists[i] = append(lists[i], e)
		}
	}
	return in.compute(slices.Concat(keys, distinct.columns, plain.columns), lists...).
		group(slices.Concat(keys, distinct.columns), riders, finalStates, max(bytes, float64(in.Estimate)/2)).
		group(keys, slices.Concat(once, merging(riders)), finalResults, bytes)
}

// phase says what a grouping gives.
type phase uint8

const (
	partialStates phase = iota // a key may have several rows
	finalStates
	finalResults
)

// group gives one row for each key, which come to about the given bytes.
func (f flow) group(keys []rel.Column, measures []measure, give phase, bytes float64) flow {
	if !f.together(keys) {
		n := 1
		if len(keys) > 0 {
			// The number of groups is often far more than its estimate.
			n = partitionsFor(max(bytes, float64(f.Estimate)/8))
		}
		f, measures = f.groupWithin(keys, measures, partialStates, bytes).shuffled(keys, n), merging(measures)
	}
	return f.groupWithin(keys, measures, give, bytes)
}

// groupWithin groups each partition by itself.
func (f flow) groupWithin(keys []rel.Column, measures []measure, give phase, bytes float64) flow {
	g := &grouping{keys: places(f.columns, keys), measures: measures, give: give}
	states, results := slices.Clip(keys), slices.Clip(keys)
	for _, m := range measures {
		g.reads = append(g.reads, places(f.columns, m.reads))
		states, results = append(states, m.states...), append(results, m.output)
	}
	out := f.then(fingerprint(rel.AsExprs(results)...), states)
	if g.states = states; give == finalResults {
		out.columns = results
	}
	out.Holds, out.Estimate = 1, int64(bytes)
	out.Rowwise = give == partialStates
	out.Compute = func(t *graph.Task, p int, emit sink) {
		w, source := worker{t, out.Operator}, func(add sink) { f.Each(t, p, add) }
		if give == partialStates {
			g.reduce(w, source, emit)
		} else {
			g.finish(w, source, 0, emit)
		}
	}
	return out
}
