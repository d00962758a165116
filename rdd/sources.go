package rdd

import (
	"cmp"
	"fmt"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/gamelan-dataflow/gamelan/internal/codec"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// generated adds a source of n rows that needs no I/O.
func generated[T any](c *Context, o options, n, bytes int64) Dataset[T] {
	// Even a few rows are spread over several partitions: each may be slow work.
	const fewest, most = 8, 1 << 14
	partitions := min(max(bytes/storage.DefaultSplit(bytes), min(n, fewest), 1), most)
	op := o.label().Describe(cmp.Or(o.partitions, int(partitions)))
	op.Estimate, op.Rows, op.Basis, op.Cheap = bytes, n, "row count", true
	return made(c, graph.New[T](&c.graph, op), o)
}

// cut returns where a partition starts, when n rows are divided evenly.
func cut(n int64, partition, partitions int) int64 {
	hi, lo := bits.Mul64(uint64(n), uint64(partition))
	start, _ := bits.Div64(hi, lo, uint64(partitions))
	return int64(start)
}

// Range returns the numbers from 0 up to, but not including, n.
func Range(c *Context, n int64, opts ...Option) Dataset[int64] {
	o := optionsOf(opts).with("n", n)
	o.require(n >= 0, "cannot count up to %d", n)
	n = max(n, 0)
	d := generated[int64](c, o, n, 8*min(n, 1<<47))
	partitions := d.n.Partitions
	d.n.Compute = func(t *graph.Task, p int, emit func(int64)) {
		for i, end := cut(n, p, partitions), cut(n, p+1, partitions); i < end; i++ {
			t.Poll()
			emit(i)
		}
	}
	return d
}

// Parallelize returns a copy of rows, in order, as a dataset.
func Parallelize[T any](c *Context, rows []T, opts ...Option) Dataset[T] {
	o := optionsOf(opts)
	// Every stride'th row's place is kept, so that a partition starts near its first.
	const stride = 64
	var data []byte
	var places []int
	if rowCodec, err := codec.For[T](); err == nil {
		for i := 0; i < len(rows) && err == nil; i++ {
			if i%stride == 0 {
				places = append(places, len(data))
			}
			if data, err = rowCodec.Append(data, &rows[i]); err != nil {
				o.err = fmt.Errorf("row %d: %w", i, err)
			}
		}
	}
	n := int64(len(rows))
	d := generated[T](c, o.with("rows", fmt.Sprintf("%d with checksum %016x", n, xxh3.Hash(data))), n, int64(len(data)))
	node := d.n
	node.Compute = func(t *graph.Task, p int, emit func(T)) {
		start, end := cut(n, p, node.Partitions), cut(n, p+1, node.Partitions)
		if start == end {
			return
		}
		rest, row := data[places[start/stride]:], new(T)
		for i := start / stride * stride; i < end; i++ {
			var err error
			rest, err = node.Codec.Decode(rest, row)
			t.Check(node.Operator, err)
			if t.Poll(); i >= start {
				emit(*row)
			}
		}
	}
	return d
}
