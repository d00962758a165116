// Job is the program that the fault suite submits. Its tasks wait rather than compute, so that faults find them
// at work while the processors stay free. Package workload says what it must answer.
package main

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"time"

	"github.com/gamelan-dataflow/gamelan/jepsen/workload"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

var job = rdd.Define("jepsen", func(c *rdd.Context, spec workload.Spec) (result workload.Result, err error) {
	r := &run{c: c, Spec: spec}
	salt, err := r.sum(rdd.MapPartitions(rdd.Range(c, workload.Partitions, parts), r.season))
	if err != nil {
		return result, err
	}
	counter := rdd.NewCounter(c, "input")
	input := rdd.MapPartitions(rdd.Range(c, workload.Rows, parts), func(t *rdd.Task, rows iter.Seq[int64], emit func(uint64)) error {
		for i := range rows {
			counter.Add(t, 1)
			emit(workload.Mix(salt, uint64(i)))
		}
		return wait(t, spec.Pause)
	})
	lines, err := r.lines(input, salt)
	if err == nil {
		err = r.mark()
	}
	if err != nil {
		return result, err
	}
	if spec.Out == "" {
		result.Rows, err = lines.Collect()
	} else {
		err = rdd.WriteText(lines, spec.Out)
	}
	if err == nil {
		err = r.mark()
	}
	result.Counted = counter.Value()
	return result, err
})

func main() { rdd.Main(job) }

var parts = rdd.Partitions(workload.Partitions)

type pair = rdd.Pair[uint64, uint64]

type run struct {
	workload.Spec
	c     *rdd.Context
	marks int
}

// mark shows the suite that a driver has come this far.
func (r *run) mark() error {
	number := r.marks
	r.marks++
	_, err := rdd.Once(r.c, func(context.Context) (rdd.None, error) { return rdd.None{}, r.Leave(number) })
	return err
}

func (r *run) sum(d rdd.Dataset[uint64]) (uint64, error) {
	if err := r.mark(); err != nil {
		return 0, err
	}
	return d.Reduce(add)
}

func (r *run) season(t *rdd.Task, rows iter.Seq[int64], emit func(uint64)) error {
	if err := r.Leave(workload.TaskMark); err != nil {
		return err
	}
	for i := range rows {
		emit(workload.Mix(uint64(r.Seed), uint64(i)))
	}
	return wait(t, r.Pause/2)
}

func (r *run) lines(input rdd.Dataset[uint64], salt uint64) (rdd.Dataset[string], error) {
	key := func(x uint64) uint64 { return x % workload.Keys }
	var pairs rdd.Dataset[pair]
	switch r.Kind {
	case workload.Reduce:
		pairs = rdd.ReduceByKey(rdd.KeyBy(input, key), add, parts)
	case workload.Sort:
		pairs = rdd.KeyBy(rdd.SortBy(input, key, parts), key)
	case workload.Join:
		keyed := rdd.KeyBy(input, key).Cache()
		joined := rdd.Join(keyed, slow(rdd.ReduceByKey(keyed, add, parts), r.Pause, 0), parts)
		pairs = rdd.Map(rdd.Values(joined), func(j rdd.Joined[uint64, uint64]) pair { return rdd.KV(j.Left, j.Right) })
	case workload.Positions:
		numbered := rdd.ZipWithIndex(slow(input.Repartition(workload.Partitions), r.Pause, 0))
		pairs = rdd.Map(numbered.Sample(workload.Fraction, r.Seed), func(p rdd.Pair[uint64, int64]) pair { return rdd.KV(uint64(p.Value), p.Key) })
	case workload.Loop:
		return r.loop(input, salt)
	case workload.Scatter:
		scattered := rdd.PartitionByHash(rdd.KeyBy(input, func(uint64) uint64 { return rand.Uint64() }), workload.Partitions)
		// These tasks hold what they have read for longer than it takes to make it again, differently.
		pairs = rdd.KeyBy(slow(rdd.Values(scattered), 0, 6*r.Pause), func(uint64) uint64 { return 0 })
	default:
		return rdd.Dataset[string]{}, fmt.Errorf("there is no kind %q; the kinds are %v", r.Kind, workload.Kinds)
	}
	return rdd.Map(slow(pairs, r.Pause, r.Pause/2), func(p pair) string { return workload.Line(p.Key, p.Value) }), nil
}

// loop overwrites carry, which the closures of all earlier rounds have captured.
func (r *run) loop(values rdd.Dataset[uint64], carry uint64) (lines rdd.Dataset[string], err error) {
	for range workload.Rounds {
		values = rdd.Map(slow(values, r.Pause/2, 0), func(x uint64) uint64 { return workload.Mix(carry, x) }).Cache()
		if carry, err = r.sum(values); err != nil {
			return lines, err
		}
	}
	return rdd.Map(slow(values, r.Pause, 0), func(x uint64) string { return workload.Line(carry, x) }), nil
}

func add(a, b uint64) uint64 { return a + b }

// slow waits before a task reads its rows, and after.
func slow[T any](d rdd.Dataset[T], before, after time.Duration) rdd.Dataset[T] {
	return rdd.MapPartitions(d, func(t *rdd.Task, rows iter.Seq[T], emit func(T)) error {
		if err := wait(t, before); err != nil {
			return err
		}
		for row := range rows {
			emit(row)
		}
		return wait(t, after)
	})
}

// wait takes about d. Tasks differ, so that a fault finds some of a stage done and others not.
func wait(t *rdd.Task, d time.Duration) error {
	select {
	case <-time.After(d/2 + d*time.Duration(t.Partition())/workload.Partitions):
		return nil
	case <-t.Context().Done():
		return context.Cause(t.Context())
	}
}
