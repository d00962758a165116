package graph

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/codec"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// Order is an order on rows of type T.
type Order[T any] struct {
	// ranker returns a task's function from a row to bytes that compare as the
	// rows do. The bytes last until the next call.
	ranker func() func(T) []byte
	err    error
}

// OrderBy orders rows by a key.
func OrderBy[T, K any](key func(T) K, descending bool) *Order[T] {
	keyCodec, err := codec.KeyFor[K]()
	return &Order[T]{err: err, ranker: func() func(T) []byte {
		keys := shuffle.NewKeyEncoder(keyCodec)
		var inverted []byte
		return func(row T) []byte {
			rank := keys.Encode(key(row))
			if !descending {
				return rank
			}
			inverted = codec.AppendDelimited(inverted[:0], rank)
			for i := range inverted {
				inverted[i] = ^inverted[i]
			}
			return inverted
		}
	}}
}

// feed passes a partition's rows to add, ranked and encoded.
func (o *Order[T]) feed(t *Task, op *Operator, parent *Node[T], partition int, add func(rank, row []byte)) {
	rows, rank, enc := t.Rows(parent.Operator), o.ranker(), newEncoder(t, op, parent.Codec)
	parent.Feed(t, partition, func(row T) {
		*rows++
		t.Poll()
		add(rank(row), enc.encode(row))
	})
}

// emitValues pushes the rows that are the values of records.
func (n *Node[T]) emitValues(t *Task, records shuffle.Records, emit func(T)) {
	rows := newDecoder(t, n.Operator, n.Codec)
	for _, row, ok := records.Next(); ok; _, row, ok = records.Next() {
		emit(rows.decode(row))
	}
	t.CheckIO(n.Operator, records.Err())
}

// SortWithin sorts each partition by itself, stably.
func SortWithin[T any](parent *Node[T], label Label, order *Order[T]) *Node[T] {
	n := Narrow[T](parent.Operator, label)
	n.Refuse(order.err)
	n.Layout, n.Holds = parent.Layout, 1
	n.Compute = func(t *Task, partition int, emit func(T)) {
		sorter := t.Scratch.Sorter(t.Scratch.Memory())
		defer sorter.Close()
		order.feed(t, n.Operator, parent, partition, sorter.Add)
		n.emitValues(t, t.sorted(n.Operator, sorter), emit)
	}
	return n
}

// Least keeps the first n rows that a stable sort of each partition would give.
func Least[T any](parent *Node[T], label Label, n int, order *Order[T]) *Node[T] {
	node := Narrow[T](parent.Operator, label)
	node.Refuse(order.err)
	node.AtMost(int64(n))
	node.Compute = func(t *Task, partition int, emit func(T)) {
		type ranked struct{ rank, row []byte }
		var best []ranked
		trimmed := false
		trim := func() {
			slices.SortStableFunc(best, func(a, b ranked) int { return bytes.Compare(a.rank, b.rank) })
			best, trimmed = best[:min(n, len(best))], true
		}
		rankOf, enc := order.ranker(), newEncoder(t, node.Operator, parent.Codec)
		parent.Each(t, partition, func(row T) {
			rank := rankOf(row)
			if n == 0 || trimmed && bytes.Compare(rank, best[n-1].rank) >= 0 {
				return
			}
			if best = append(best, ranked{bytes.Clone(rank), bytes.Clone(enc.encode(row))}); len(best)/2 >= n {
				trim()
			}
		})
		trim()
		rows := newDecoder(t, node.Operator, node.Codec)
		for _, b := range best {
			emit(rows.decode(b.row))
		}
	}
	return node
}

// Sort sorts all rows, stably, into ranges of about equal size.
func Sort[T any](parent *Node[T], label Label, partitions int, order *Order[T]) *Node[T] {
	n := SortRecords(parent, label, cmp.Or(partitions, ShufflePartitions(parent.Partitions)), order.err,
		func(t *Task, op *Operator, partition int, add func(rank, row []byte)) {
			order.feed(t, op, parent, partition, add)
		}, (*Node[T]).emitValues)
	n.Merges = partitions == 0
	return n
}

// SortRecords is [Sort] for rows that feed turns into records, and read turns
// back. It has three stages: sorted runs, the bounds between ranges, and a merge
// for each range. A mistake, if there is one, refuses it.
func SortRecords[T any](parent *Node[T], label Label, partitions int, mistake error,
	feed func(t *Task, op *Operator, partition int, add func(rank, row []byte)),
	read func(n *Node[T], t *Task, records shuffle.Records, emit func(T)),
) *Node[T] {
	runs := addShuffle(Edge{From: parent.Operator}, reflect.TypeFor[T](), partitions)
	runs.Refuse(mistake)
	runs.Holds = 1
	runs.Write = func(t *Task, partition int, w *shuffle.Writer) {
		writer := shuffle.NewRunWriter(w, t.Scratch.Memory(), runs.Partitions, partitions)
		feed(t, runs, partition, writer.Add)
		writer.Close()
	}

	bounds := Label{}.Describe(1, Edge{From: runs, All: true})
	// Other memory gives other runs, and so other bounds. These are kept, so that
	// the sort puts each key in the same partition whenever it is computed.
	bounds.Life, bounds.Lasting, bounds.Holds = Shuffled, true, 1
	parent.Graph.add(&bounds)
	bounds.AtMost(2 * int64(partitions))
	bounds.Write = func(t *Task, _ int, w *shuffle.Writer) {
		marks := t.readAll(runs, 0)
		defer marks.Close()
		// Each range's segment holds its own two ends, marked by their values.
		next := 0
		t.CheckIO(&bounds, shuffle.ChooseBounds(t.Scratch, shuffle.ReadRecords(marks), partitions, func(bound []byte) {
			w.AddRecord(next, bound, highEnd)
			next++
			w.AddRecord(next, bound, nil)
		}))
	}

	n := New[T](parent.Graph, label.Describe(partitions, Edge{From: runs, All: true}, Edge{From: &bounds, All: true}))
	n.Holds = 1
	n.Compute = func(t *Task, partition int, emit func(T)) {
		var keys shuffle.Range
		t.eachRecord(n.Operator, t.readAll(&bounds, partition), func(bound, end []byte) {
			if bytes.Equal(end, highEnd) {
				keys.High, keys.Bounded = bytes.Clone(bound), true
			} else {
				keys.Low = bytes.Clone(bound)
			}
		})
		mergeRange(t, runs, keys, func(records shuffle.Records) { read(n, t, records, emit) })
	}
	return n
}

var highEnd = []byte{1}

// mergeRange merges one range of every run, and passes the result to use.
func mergeRange(t *Task, runs *Operator, keys shuffle.Range, use func(shuffle.Records)) {
	var open []Frames
	defer func() {
		for _, frames := range open {
			frames.Close()
		}
	}()
	var overlaps []shuffle.Run
	for _, block := range t.blocks(runs) {
		if block.Digest.Rows == 0 {
			continue
		}
		one := []lineage.Block{block}
		marks := t.Blocks.Read(t.ctx, one, 0, 1)
		spans, err := keys.Overlaps(block.ID, shuffle.ReadRecords(marks))
		marks.Close()
		t.CheckIO(runs, err)
		for _, span := range spans {
			overlaps = append(overlaps, func() shuffle.Records {
				frames := t.Blocks.Read(t.ctx, one, span.From, span.To)
				open = append(open, frames)
				return keys.Clip(shuffle.ReadRecords(frames))
			})
		}
	}
	merged, err := t.Scratch.Merge(overlaps, t.Blocks.InFlight())
	t.CheckIO(runs, err)
	use(merged)
}
