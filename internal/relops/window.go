package relops

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/eval"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// windowCall is a window function over columns.
type windowCall struct {
	rel.WindowAgg
	args    []int     // its value, and the default of lag and lead
	n       rel.Value // the constant of ntile, lag and lead
	measure measure   // of an aggregate
}

// newWindowCall adds what a function reads to args.
func newWindowCall(agg rel.WindowAgg, args *projection) windowCall {
	c := windowCall{WindowAgg: agg, n: rel.IntValue(1)}
	var reads []rel.Column
	var err error
	switch agg.Func {
	case rel.RowNumber, rel.Rank, rel.DenseRank:
	case rel.Ntile:
		if c.n, err = eval.Constant(agg.Args[0]); err == nil && !c.n.Null && c.n.Int <= 0 {
			err = fmt.Errorf("its argument is %d, and must be greater than zero", c.n.Int)
		}
	case rel.Lag, rel.Lead:
		reads = append(reads, args.column(agg.Args[0]))
		if len(agg.Args) > 1 {
			c.n, err = eval.Constant(agg.Args[1])
		}
		if len(agg.Args) > 2 {
			reads = append(reads, args.column(agg.Args[2]))
		}
	case rel.FirstValue, rel.LastValue:
		reads = append(reads, args.column(agg.Args[0]))
	default:
		reads = append(reads, args.column(argument(agg.Agg)))
		if c.measure = newMeasure(agg.Agg, reads...); needsDistinct(agg.Agg) {
			err = errors.New("DISTINCT is not supported for window functions")
		}
	}
	if err != nil {
		panic(refusal{fmt.Errorf("computing %s: %w", agg.Func, err)})
	}
	c.args = places(args.columns, reads)
	return c
}

func (l *lowering) window(n *rel.Window, need []rel.Column) flow {
	kept := among(n.Input.Columns(), need)
	args, columns := passing(kept), slices.Clip(kept)
	var calls []windowCall
	for _, agg := range n.Aggs {
		calls, columns = append(calls, newWindowCall(agg, args)), append(columns, agg.Output)
	}
	carried := slices.Clip(args.columns)
	var partitionKeys []rel.SortKey
	for _, c := range n.PartitionBy {
		partitionKeys = append(partitionKeys, rel.SortKey{Column: args.column(c)})
	}
	for _, key := range n.OrderBy {
		args.column(key.Column)
	}
	in := l.lower(n.Input, rel.Reads(args.exprs...)).apply(args)
	if len(n.PartitionBy) == 0 {
		in = in.single()
	} else if keys := among(n.PartitionBy, n.PartitionBy); !in.together(keys) {
		in = in.shuffled(keys, max(partitionsFor(float64(in.Estimate)), graph.ShufflePartitions(in.Partitions)))
	}

	partition, order := termsOf(in.columns, partitionKeys), termsOf(in.columns, n.OrderBy)
	out := in.then(fingerprint(rel.Exprs(n)...), columns)
	out.Holds = 1
	out.Compute = func(t *graph.Task, p int, emit sink) {
		w := worker{t, out.Operator}
		s := newSheet(w, batch.Types(carried), func(add sink) { in.Each(t, p, add) }, partition, order)
		defer s.close()
		functions := make([]windowFunc, len(calls))
		for i, c := range calls {
			functions[i] = s.function(c)
		}
		for i := range s.rows.slots {
			c := s.chunk(i)
			result := pick(c.rows, leading(len(kept)))
			for _, f := range functions {
				result.Columns = append(result.Columns, f(c))
			}
			emit(result)
		}
	}
	return out
}
