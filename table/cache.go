package table

import (
	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/rewrite"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Cache returns a table with the same rows, which are computed once, by the
// first action that needs any of them, and then kept as [rdd.Dataset.Cache]
// keeps rows. No later filter or choice of columns reaches the sources behind it.
func (t Table) Cache() Table {
	plan, err := t.optimized()
	if err != nil {
		return newTable(t.c, nil, err)
	}
	rows, err := lower(t.c, plan)
	if err != nil {
		return newTable(t.c, nil, err)
	}
	rows = rows.Cache()
	source := &datasetSource{name: "cache", stats: new(rewrite.Estimator).Stats(plan, plan.Columns())}
	source.stats.From = "the cached table's estimate"
	source.fields = rel.FieldsOf(t.plan.Columns())
	source.open = func(scan *rel.Scan) rdd.Dataset[batch.Batch] {
		return rdd.Map(rows, func(b batch.Batch) batch.Batch {
			return batch.Batch{Len: b.Len, Columns: pick(b.Columns, scan.Fields)}
		}, rdd.Named(source.name))
	}
	cached := scanOf(t.c, source)
	cached.aliases, cached.uncache = t.aliases, rows.Uncache
	return cached
}

// Uncache frees the rows of a table that [Table.Cache] returned. It can still be
// used, and is then computed each time. On any other table, Uncache does nothing.
func (t Table) Uncache() {
	if t.uncache != nil {
		t.uncache()
	}
}

// datasetSource is a source whose rows come from a dataset of the same run.
type datasetSource struct {
	name   string
	fields []rel.Field
	stats  rel.Stats
	open   func(*rel.Scan) rdd.Dataset[batch.Batch]
}

func (s *datasetSource) Name() string        { return s.name }
func (s *datasetSource) Fields() []rel.Field { return s.fields }
func (s *datasetSource) Stats() rel.Stats    { return s.stats }

func (s *datasetSource) Open(_ *rdd.Context, scan *rel.Scan) (rdd.Dataset[batch.Batch], error) {
	return s.open(scan), nil
}

func pick[T any](items []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, at := range positions {
		picked[i] = items[at]
	}
	return picked
}
