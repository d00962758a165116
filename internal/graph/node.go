package graph

import (
	"errors"
	"io"
	"reflect"
	"sync"

	"github.com/gamelan-dataflow/gamelan/internal/codec"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// Compute pushes the rows of one partition to emit.
type Compute[T any] func(t *Task, partition int, emit func(T))

// Node is an operator whose rows are of type T.
type Node[T any] struct {
	*Operator
	Codec   *codec.Codec[T]
	Compute Compute[T]

	count func(T) int // if each T is a batch of rows
}

var counters sync.Map // from a reflect.Type T to a func(T) int

// CountRows says that each T is a batch of rows, and how to count them. Reports
// then give the rows of an operator, and not its batches.
func CountRows[T any](count func(T) int) { counters.Store(reflect.TypeFor[T](), count) }

// New adds a node to a graph. The caller sets Compute.
func New[T any](g *Graph, op Operator) *Node[T] {
	n := &Node[T]{Operator: &op}
	op.Type, op.Write = reflect.TypeFor[T]().String(), n.write
	if count, ok := counters.Load(reflect.TypeFor[T]()); ok {
		n.count, op.Batched = count.(func(T) int), true
	}
	g.add(&op)
	n.Codec = codecOf[T](&op)
	return n
}

// Label is what a user may say of any operator.
type Label struct {
	Name   string
	Params string // the arguments that decide its rows, for its fingerprint
}

// Describe starts an operator with the given edges. With no partitions given,
// it has as many as its first parent.
func (l Label) Describe(partitions int, edges ...Edge) Operator {
	return Operator{Operator: lineage.Operator{Name: l.Name, Params: l.Params, Partitions: partitions}, Edges: edges}
}

// Narrow adds a node each of whose partitions comes from the parent's namesake.
func Narrow[T any](parent *Operator, label Label) *Node[T] {
	return New[T](parent.Graph, label.Describe(0, Edge{From: parent}))
}

// Each pushes a partition's rows to emit, and counts them.
func (n *Node[T]) Each(t *Task, partition int, emit func(T)) {
	rows := t.Rows(n.Operator)
	n.Feed(t, partition, func(row T) {
		*rows++
		t.Poll()
		emit(row)
	})
}

// Feed is Each without the count, which costs a call a row. A consumer on a
// hot path adds to [Task.Rows] itself.
func (n *Node[T]) Feed(t *Task, partition int, emit func(T)) {
	if n.Batched && !t.stored(n.Operator) {
		rows, next := t.rowsOf(n.Operator), emit
		emit = func(batch T) {
			*rows += int64(n.count(batch))
			next(batch)
		}
	}
	if t.Audit && n.Codec.Mutable() {
		watch := watchRows(t, n, emit)
		n.feed(t, partition, watch.emit)
		watch.verifyAll()
		return
	}
	n.feed(t, partition, emit)
}

func (n *Node[T]) feed(t *Task, partition int, emit func(T)) {
	if t.stored(n.Operator) {
		n.decode(t, t.readBlock(n.Operator, partition, 0), emit)
		return
	}
	if t.upstream != nil {
		var stop func()
		emit, stop = timed(t, n.Operator, emit)
		defer stop()
	}
	n.Compute(t, partition, emit)
}

// write stores a partition as one segment of a block.
func (n *Node[T]) write(t *Task, partition int, w *shuffle.Writer) {
	rows, enc := t.Rows(n.Operator), newEncoder(t, n.Operator, n.Codec)
	n.Feed(t, partition, func(row T) {
		*rows++
		t.Poll()
		w.Add(t.segment, enc.encode(row))
	})
}

// decode pushes the rows in frames to emit.
func (n *Node[T]) decode(t *Task, frames Frames, emit func(T)) {
	defer frames.Close()
	row := new(T)
	for {
		data, rows, err := frames.Next(n.Codec.Aliases())
		if errors.Is(err, io.EOF) {
			return
		}
		t.CheckIO(n.Operator, err)
		for range rows {
			if data, err = n.Codec.Decode(data, row); err != nil {
				t.Fail(n.Operator, err)
			}
			t.Poll()
			emit(*row)
		}
	}
}

// Until pushes a partition's rows to yield until that returns false. It is the
// body of an iter.Seq.
func (n *Node[T]) Until(t *Task, partition int, yield func(T) bool) {
	stopped := false
	defer func() {
		// Only this loop's own stop is caught: others' panics keep their stacks.
		if stopped {
			if r := recover(); r != nil && r != &stopped {
				panic(r)
			}
		}
	}()
	n.Each(t, partition, func(row T) {
		if stopped || !yield(row) {
			stopped = true
			panic(&stopped)
		}
	})
}

// encoder encodes one task's values into a buffer that it reuses.
type encoder[T any] struct {
	t     *Task
	op    *Operator
	codec *codec.Codec[T]
	value T
	buf   []byte
}

func newEncoder[T any](t *Task, op *Operator, c *codec.Codec[T]) *encoder[T] {
	return &encoder[T]{t: t, op: op, codec: c}
}

func (e *encoder[T]) encode(value T) []byte {
	e.value = value
	return e.encodeAt(&e.value)
}

func (e *encoder[T]) encodeAt(value *T) []byte {
	var err error
	if e.buf, err = e.codec.Append(e.buf[:0], value); err != nil {
		e.t.Fail(e.op, err)
	}
	if len(e.buf) > shuffle.MaxRow {
		e.t.Fail(e.op, shuffle.ErrRowTooLarge)
	}
	return e.buf
}

// decoder decodes one task's values from bytes that do not last.
type decoder[T any] struct {
	t       *Task
	op      *Operator
	into    func(src []byte, value *T) error
	aliases bool
	keeper  shuffle.Keeper
	value   T
}

func newDecoder[T any](t *Task, op *Operator, c *codec.Codec[T]) *decoder[T] {
	return &decoder[T]{t: t, op: op, aliases: c.Aliases(), into: func(src []byte, value *T) error {
		_, err := c.Decode(src, value)
		return err
	}}
}

func newKeyDecoder[K any](t *Task, op *Operator, c *codec.Key[K]) *decoder[K] {
	return &decoder[K]{t: t, op: op, aliases: c.Aliases(), into: c.Decode}
}

func (d *decoder[T]) decode(src []byte) T {
	if d.aliases {
		src = d.keeper.Keep(src)
	}
	if err := d.into(src, &d.value); err != nil {
		d.t.Fail(d.op, err)
	}
	d.t.Poll()
	return d.value
}

// codecOf returns the codec of a type that an operator stores, or refuses it.
func codecOf[T any](op *Operator) *codec.Codec[T] {
	c, err := codec.For[T]()
	op.Refuse(err)
	return c
}

// KeyCodecOf returns the codec of an operator's keys, or refuses the operator.
func KeyCodecOf[K any](op *Operator) *codec.Key[K] {
	c, err := codec.KeyFor[K]()
	op.Refuse(err)
	return c
}
