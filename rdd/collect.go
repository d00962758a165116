package rdd

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"reflect"

	"github.com/dustin/go-humanize"

	"github.com/gamelan-dataflow/gamelan/internal/driver"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
)

// Collect returns all the rows, in partition order. More than [CollectLimit]
// bytes of them is an error that matches [ErrTooLarge].
func (d Dataset[T]) Collect() ([]T, error) {
	// A first wave of tasks shows how much there is, and no task goes on past the limit.
	const firstWave = 64
	capped := Dataset[T]{d.c, graph.Limit(d.node(), graph.Label{}, d.c.setup.CollectLimit/rowSize[T]()+1)}
	capped.n.Rowwise = true
	return act(d.c, capped.n.Operator, func(a *driver.Action) ([]T, error) { return capped.collect(a, firstWave) })
}

func rowSize[T any]() int64 { return max(1, int64(reflect.TypeFor[T]().Size())) }

// weigh returns about how much memory the i'th of some results takes once read.
func weigh[T any](results *driver.Results, i int) int64 {
	rows, bytes := results.Size(i)
	return max(bytes, rows*rowSize[T]())
}

func (c *Context) tooLarge(what string) error {
	return fmt.Errorf("%w: %s more than the limit of %s; write the rows to files, take fewer, or raise --collect-limit",
		ErrTooLarge, what, humanize.IBytes(uint64(c.setup.CollectLimit)))
}

// collect brings all the rows to the driver. After the first wave of tasks, each
// is as many as would reach the limit at the rate so far.
func (d Dataset[T]) collect(a *driver.Action, wave int) ([]T, error) {
	rows, limit := []T{}, d.c.setup.CollectLimit
	var bytes int64
	for done := 0; done < d.n.Partitions; {
		next := min(done+wave, d.n.Partitions)
		results, err := a.Compute(d.n.Operator, done, next)
		if err != nil {
			return nil, err
		}
		for i := range results.Len() {
			bytes += weigh[T](results, i)
		}
		if bytes > limit {
			return nil, d.c.tooLarge("the rows take")
		}
		for i := range results.Len() {
			if _, err := d.read(results, i, func(row T) bool { rows = append(rows, row); return true }); err != nil {
				return nil, err
			}
		}
		done = next
		wave = max(wave, int(min(float64(limit-bytes)/float64(bytes+1)*float64(done), graph.MaxPartitions)))
	}
	return rows, nil
}

// read passes the rows of the i'th of some results to yield, until that returns false.
func (d Dataset[T]) read(results *driver.Results, i int, yield func(T) bool) (more bool, err error) {
	more, row := true, new(T)
	unread := results.Read(i, func(frame driver.Frame) bool {
		for data, left := frame.Data, frame.Rows; more && left > 0; left-- {
			data, err = d.n.Codec.Decode(data, row)
			more = err == nil && yield(*row)
		}
		return more
	})
	return more && unread == nil, cmp.Or(err, unread)
}

// stream passes rows to yield until that returns false, holding few at a
// time. It computes partitions in waves that start small and grow.
func (d Dataset[T]) stream(a *driver.Action, wave int, yield func(T) bool) error {
	const largestWave = 1024
	for done := 0; done < d.n.Partitions; done, wave = done+wave, min(4*wave, largestWave) {
		results, err := a.Compute(d.n.Operator, done, min(done+wave, d.n.Partitions))
		if err != nil {
			return err
		}
		for i := range results.Len() {
			if more, err := d.read(results, i, yield); !more {
				return err
			}
		}
	}
	return nil
}

// Take returns the first n rows, or all if there are fewer. It computes no more
// partitions, and no more of each, than it has reason to.
func (d Dataset[T]) Take(n int) ([]T, error) {
	o := options{}.with("n", n)
	o.require(n >= 0, "cannot take %d rows", n)
	d.node()
	first := made(d.c, graph.Limit(d.n, o.label(), min(int64(n), d.c.setup.CollectLimit/rowSize[T]()+1)), o)
	first.n.Edges[0].Positional = true
	first.n.SumsUp()
	return act(d.c, first.n.Operator, func(a *driver.Action) ([]T, error) {
		rows := []T{}
		if n == 0 {
			return rows, nil
		}
		var bytes int64
		err := first.stream(a, 1, func(row T) bool {
			rows = append(rows, row)
			bytes += rowSize[T]() + int64(first.n.Codec.HeapSize(&row))
			return len(rows) < n && bytes <= d.c.setup.CollectLimit
		})
		if err == nil && len(rows) < n && bytes > d.c.setup.CollectLimit {
			err = d.c.tooLarge("the rows take")
		}
		return rows, err
	})
}

// First returns the first row, or [ErrEmpty].
func (d Dataset[T]) First() (T, error) { return only(d.Take(1)) }

// IsEmpty reports whether there are no rows. It stops at the first.
func (d Dataset[T]) IsEmpty() (bool, error) {
	rows, err := Map(d, func(T) None { return None{} }).Take(1)
	return err == nil && len(rows) == 0, err
}

// only returns an action's one row, or ErrEmpty if it has none.
func only[T any](rows []T, err error) (row T, _ error) {
	if err != nil {
		return row, err
	} else if len(rows) == 0 {
		return row, misuse(ErrEmpty)
	}
	return rows[0], nil
}

// Drain calls fn on the driver with all the rows, in partition order, while
// holding only some megabytes of them at a time. As with [Once], executors do
// not run fn, and are given its result. fn may stop early. If the rows end
// because a task failed, that error is returned in place of fn's result.
func Drain[T, R any](d Dataset[T], fn func(ctx context.Context, rows iter.Seq[T]) (R, error)) (R, error) {
	return act(d.c, d.node().Operator, func(a *driver.Action) (R, error) {
		const firstWave = 4
		var failure error
		ranged := false
		result, err := fn(d.c.ctx, func(yield func(T) bool) {
			if ranged {
				failure = graph.ErrRangedTwice
				return
			}
			ranged = true
			failure = d.stream(a, firstWave, yield)
		})
		if failure != nil {
			err = failure
		}
		return result, err
	})
}

// ForEachPartition calls fn with each partition's rows, in the task that
// computes them. fn may be called again for a partition: after a worker's loss,
// or at the same time as an attempt that is slow.
func (d Dataset[T]) ForEachPartition(fn func(t *Task, rows iter.Seq[T]) error) error {
	done := MapPartitions(d, func(t *Task, rows iter.Seq[T], _ func(None)) error { return fn(t, rows) })
	done.n.SumsUp()
	_, err := act(d.c, done.n.Operator, func(a *driver.Action) ([]None, error) { return done.collect(a, done.n.Partitions) })
	return err
}

// ForEach is like [Dataset.ForEachPartition], a row at a time. The first error
// fails the action.
func (d Dataset[T]) ForEach(fn func(t *Task, row T) error) error {
	return d.ForEachPartition(func(t *Task, rows iter.Seq[T]) error {
		for row := range rows {
			if err := fn(t, row); err != nil {
				return err
			}
		}
		return nil
	})
}
