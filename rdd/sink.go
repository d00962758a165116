package rdd

import (
	"context"
	"iter"

	"github.com/gamelan-dataflow/gamelan/internal/codec"
	"github.com/gamelan-dataflow/gamelan/internal/driver"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/output"
)

// Sink is a destination of one's own that takes rows of type T all at once or
// not at all. Tasks stage the rows, and the driver commits what the winning
// attempts staged, which their receipts of type R name.
//
// Every process has its own copy of the sink, so Write sees nothing that Begin
// stored in it. id names the write in all of them, and apart from every other.
// A detached driver that is restarted does the write again under the same id,
// from Begin, even if it had committed.
type Sink[T, R any] interface {
	// Begin runs on the driver, before any task.
	Begin(ctx context.Context, id string) error
	// Write stages one partition, where readers do not see it. Several attempts
	// may write a partition, even at once: each must stage to a place of its own.
	Write(t *Task, id string, rows iter.Seq[T]) (R, error)
	// Commit runs on the driver, with one receipt for each partition in order.
	// It publishes what they name, unless it has for this id before, and drops
	// whatever else was staged.
	Commit(ctx context.Context, id string, receipts []R) error
	// Abort runs on the driver if Begin was called and no Commit succeeded. It
	// drops what is still staged. Its context outlasts the run's by a few seconds.
	Abort(ctx context.Context, id string) error
}

// WriteTo writes the rows to a sink.
func WriteTo[T, R any](d Dataset[T], sink Sink[T, R], opts ...Option) error {
	return WriteAll(SinkOutput(d, sink, opts...))
}

// SinkOutput describes what [WriteTo] would write.
func SinkOutput[T, R any](d Dataset[T], sink Sink[T, R], opts ...Option) Output {
	c, o := d.c, optionsOf(opts)
	rows := resize(d.node(), o.partitions)
	receipts := made(c, graph.Narrow[receipt](rows.Operator, o.label()), o)
	op := receipts.n.Operator
	op.SumsUp()
	_, err := codec.For[R]()
	op.Refuse(err)
	id := c.writeID(op)
	receipts.n.Compute = func(t *graph.Task, p int, emit func(receipt)) {
		value, err := sink.Write(&Task{t, p}, id, rows.Rows(t, op, p))
		t.Check(op, err)
		encoded, err := codec.Marshal(value)
		t.Check(op, err)
		emit(receipt{Value: encoded})
	}
	return Output{receipts: receipts, open: func() target { return &sinkTarget[T, R]{sink: sink, id: id} }}
}

type sinkTarget[T, R any] struct {
	sink    Sink[T, R]
	id      string
	pending bool // begun, and not committed
}

func (s *sinkTarget[T, R]) check(context.Context, output.Kept) (bool, error) { return false, nil }

func (s *sinkTarget[T, R]) begin(ctx context.Context, _ *driver.Action) error {
	s.pending = true
	return s.sink.Begin(ctx, s.id)
}

func (s *sinkTarget[T, R]) commit(ctx context.Context, receipts []receipt, _ output.Kept) error {
	values, err := decodeReceipts[R](receipts)
	if err == nil {
		err = s.sink.Commit(ctx, s.id, values)
	}
	s.pending = err != nil
	return err
}

func (s *sinkTarget[T, R]) close(ctx context.Context) error {
	if !s.pending {
		return nil
	}
	return s.sink.Abort(ctx, s.id)
}
