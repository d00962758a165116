package relops

import (
	"bytes"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/keyed"
	"github.com/gamelan-dataflow/gamelan/internal/piece"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

func sortColumns(keys []rel.SortKey) []rel.Column {
	columns := make([]rel.Column, len(keys))
	for i, k := range keys {
		columns[i] = k.Column
	}
	return columns
}

func termsOf(columns []rel.Column, keys []rel.SortKey) []keyed.Term {
	terms := make([]keyed.Term, len(keys))
	for i, at := range places(columns, sortColumns(keys)) {
		terms[i] = keyed.Term{Column: at, Descending: keys[i].Descending, NullsFirst: keys[i].NullsFirst}
	}
	return terms
}

func (l *lowering) sort(n *rel.Sort, need []rel.Column) flow {
	in := l.lower(n.Input, slices.Concat(need, sortColumns(n.Keys)))
	// Partitions go to the driver whole, so an estimate alone may not make them few.
	partitions := max(partitionsFor(float64(in.Estimate)), graph.ShufflePartitions(in.Partitions))
	if partitions == 1 {
		return in.sortWithin(n.Keys, need, rel.NoLimit)
	}
	order, kept := termsOf(in.columns, n.Keys), places(in.columns, need)
	feed := func(t *graph.Task, _ *graph.Operator, p int, add func(rank, row []byte)) {
		var rank, data []byte
		in.Each(t, p, func(b batch.Batch) {
			rows := pick(b, kept)
			for row := range b.Len {
				// Equal ranks share a partition. With their origin in them, many ties need not.
				rank = keyed.AppendInt(keyed.AppendRank(rank[:0], order, b, row), int64(p))
				data = piece.AppendRow(data[:0], rows, row)
				add(rank, data)
			}
		})
	}
	read := func(node *graph.Node[batch.Batch], t *graph.Task, records shuffle.Records, emit sink) {
		worker{t, node.Operator}.emitRecords(records, need, rel.NoLimit, emit)
	}
	label := fingerprint(rel.AsExprs(sortColumns(n.Keys))...)
	sorted := graph.SortRecords(in.Node, label, partitions, nil, feed, read)
	sorted.Merges = true
	return flow{Node: sorted, columns: need, read: in.read}
}

// sortWithin sorts each partition stably, and keeps some columns of its first
// rows, or of all if there is no limit.
func (f flow) sortWithin(keys []rel.SortKey, columns []rel.Column, limit int64) flow {
	out, order, kept := f.then(fingerprint(rel.AsExprs(sortColumns(keys))...), columns), termsOf(f.columns, keys), places(f.columns, columns)
	if out.Holds = 1; limit != rel.NoLimit {
		out.AtMost(limit)
	}
	out.Compute = func(t *graph.Task, p int, emit sink) {
		w := worker{t, out.Operator}
		s := newSelector(w, limit)
		defer func() { s.sorter.Close() }()
		var rank, data []byte
		f.Each(t, p, func(b batch.Batch) {
			rows := pick(b, kept)
			for row := range b.Len {
				if rank = keyed.AppendRank(rank[:0], order, b, row); s.wants(rank) {
					data = piece.AppendRow(data[:0], rows, row)
					s.add(rank, data)
				}
			}
		})
		w.emitRecords(w.sorted(s.sorter), columns, limit, emit)
	}
	return out
}

// selector is a sorter that drops what cannot be among its first records.
type selector struct {
	worker
	sorter       *shuffle.Sorter
	limit, count int64
	bar          []byte // a rank that enough records have reached
}

func newSelector(w worker, limit int64) *selector {
	if limit == rel.NoLimit {
		return &selector{worker: w, limit: limit, sorter: w.t.Scratch.Sorter(int64(w.memory()))}
	}
	return &selector{worker: w, limit: limit, sorter: w.t.Scratch.Sorter(int64(w.memory() / 2))}
}

func (s *selector) wants(rank []byte) bool { return s.bar == nil || bytes.Compare(rank, s.bar) < 0 }

func (s *selector) add(rank, row []byte) {
	const slack = 256
	s.sorter.Add(rank, row)
	if s.count++; s.limit == rel.NoLimit || s.count/2-slack < s.limit {
		return
	}
	all, records := s.sorter, s.sorted(s.sorter)
	s.sorter, s.count = s.t.Scratch.Sorter(int64(s.memory()/2)), s.limit
	defer all.Close()
	// The rest are read too, which is what deletes their spills.
	var seen int64
	for rank, row, ok := records.Next(); ok; rank, row, ok = records.Next() {
		if seen++; seen <= s.limit {
			s.sorter.Add(rank, row)
			s.bar = append(s.bar[:0], rank...)
		}
	}
	s.t.CheckIO(s.op, records.Err())
}

func (w worker) sorted(sorter *shuffle.Sorter) shuffle.Records {
	records, err := sorter.Sorted()
	w.t.CheckIO(w.op, err)
	return records
}

// emitRecords pushes the rows that are the values of the first records.
func (w worker) emitRecords(records shuffle.Records, columns []rel.Column, limit int64, emit sink) {
	rows, size := batch.NewBuilder(batch.Types(columns)), 0
	for _, row, ok := records.Next(); ok && limit != 0; _, row, ok = records.Next() {
		piece.AddRow(rows, row)
		if limit, size = limit-1, size+len(row); rows.Len == batch.Rows || size >= batch.Bytes {
			emit(rows.Finish())
			size = 0
		}
	}
	if w.t.CheckIO(w.op, records.Err()); rows.Len > 0 {
		emit(rows.Finish())
	}
}
