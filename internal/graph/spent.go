package graph

import (
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// Fused operators share one loop, so a few tasks time the rows that pass between
// them. The others' loops are left as they are.
const (
	timedEvery = 16 // tasks
	slowRow    = 5 * time.Microsecond
	meanStride = 64 // rows between two that are timed, if they are fast
)

var epoch = time.Now()

func clock() time.Duration { return time.Since(epoch) }

// clockCost is what reading the clock adds to a time.
var clockCost = sync.OnceValue(func() time.Duration {
	least := time.Duration(math.MaxInt64)
	for range 32 {
		before := clock()
		least = min(least, clock()-before)
	}
	return least
})

// stopwatch finds the time that an operator and those before it take, which is
// that of its loop less that of its consumer.
type stopwatch struct {
	start, last  time.Duration
	consumed     time.Duration
	stride, wait int
}

// timed returns an emit that times some of its calls, and what to call at the end.
func timed[T any](t *Task, op *Operator, emit func(T)) (sampled func(T), stop func()) {
	w := &stopwatch{start: clock(), stride: 1, wait: 1}
	w.last = w.start
	return func(row T) {
		if w.wait--; w.wait > 0 {
			emit(row)
			return
		}
		before := clock()
		emit(row)
		w.sample(before)
	}, func() { t.upstream[op] += max(0, clock()-w.start-w.consumed) }
}

// sample lets one row stand for those since the last. Strides are random, because
// many consumers work in batches.
func (w *stopwatch) sample(before time.Duration) {
	now, rows := clock(), time.Duration(w.stride)
	w.consumed += rows * max(0, now-before-clockCost())
	if w.stride = 1; now-w.last < rows*slowRow {
		w.stride += rand.IntN(2*meanStride - 1)
	}
	w.last, w.wait = now, w.stride
}

// spent returns each fused operator's own time, if the task was timed.
func (t *Task) spent() map[lineage.OperatorID]int64 {
	if len(t.upstream) == 0 {
		return nil
	}
	spent := make(map[lineage.OperatorID]int64, len(t.upstream))
	for op, own := range t.upstream {
		for _, edge := range op.Edges {
			from := edge.From
			if from.Exchange != nil && !t.stored(from) { // which was left out
				from = from.Edges[0].From
			}
			own -= t.upstream[from]
		}
		spent[op.ID] = int64(max(0, own))
	}
	return spent
}
