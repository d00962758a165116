package table

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/pushdown"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/relops"
	"github.com/gamelan-dataflow/gamelan/internal/rewrite"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

func (t Table) optimized() (rel.Node, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	plan, err := rewrite.Optimize(t.plan)
	if err == nil {
		plan, err = pushdown.Offer(t.c, plan)
	}
	if err != nil {
		return nil, mistake(err)
	}
	return plan, nil
}

// lower gives databases their parts of an optimized plan, and makes a dataset of the rest.
func lower(c *rdd.Context, plan rel.Node) (rows rdd.Dataset[batch.Batch], err error) {
	split, err := pushdown.Split(c, plan)
	if err == nil {
		rows, err = relops.LowerSeen(c, split.Root, split.Lowered)
	}
	if err != nil {
		return rows, mistake(err)
	}
	return rows, nil
}

// batches returns the dataset on which an action runs.
func (t Table) batches() (rdd.Dataset[batch.Batch], error) {
	plan, err := t.optimized()
	if err != nil {
		return rdd.Dataset[batch.Batch]{}, err
	}
	return lower(t.c, plan)
}

// Explain returns the plan that an action would run, one operator a line, for
// people to read. It computes no rows.
func (t Table) Explain() (string, error) {
	plan, err := t.optimized()
	if err != nil {
		return "", err
	}
	split, err := pushdown.Split(t.c, plan)
	if err != nil {
		return "", mistake(err)
	}
	return split.Explain(), nil
}

// Count returns the number of rows.
func (t Table) Count() (int64, error) {
	counts, err := t.Agg(CountRows()).batches()
	if err != nil {
		return 0, err
	}
	return rdd.Drain(counts, func(_ context.Context, batches iter.Seq[batch.Batch]) (n int64, _ error) {
		for b := range batches {
			for _, count := range b.Columns[0].Ints {
				n += count
			}
		}
		return n, nil
	})
}

// DrainArrow calls fn on the driver with all the rows, in order, as Arrow record
// batches, which fn may keep and need not release. See [rdd.Drain].
//
// A [Numeric] column arrives as strings, since Arrow has one scale for a column.
// Cast it to a [NumericOf] for a decimal128.
func DrainArrow[R any](t Table, fn func(context.Context, *arrow.Schema, iter.Seq[arrow.RecordBatch]) (R, error)) (result R, err error) {
	rows, err := t.batches()
	if err != nil {
		return result, err
	}
	var fields []arrow.Field
	for _, c := range t.plan.Columns() {
		fields = append(fields, arrow.Field{Name: c.Name, Type: batch.ArrowType(c.Type), Nullable: !c.NotNull})
	}
	schema := arrow.NewSchema(fields, nil)
	return rdd.Drain(rows, func(ctx context.Context, batches iter.Seq[batch.Batch]) (R, error) {
		var failure error
		result, err := fn(ctx, schema, func(yield func(arrow.RecordBatch) bool) {
			for b := range batches {
				var record arrow.RecordBatch
				if record, failure = recordOf(schema, b); failure != nil || !yield(record) {
					return
				}
			}
		})
		return result, cmp.Or(failure, err)
	})
}

func recordOf(schema *arrow.Schema, b batch.Batch) (_ arrow.RecordBatch, err error) {
	arrays := make([]arrow.Array, len(b.Columns))
	for i, v := range b.Columns {
		if arrays[i], err = batch.ToArrow(v); err != nil {
			return nil, fmt.Errorf("column %q: %w", schema.Field(i).Name, err)
		}
	}
	return array.NewRecordBatch(schema, arrays, int64(b.Len)), nil
}
