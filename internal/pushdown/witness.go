package pushdown

import (
	"fmt"
	"strings"
	"sync"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/database"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/history"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// witness has the history told what a plan's operators and statements come to.
type witness struct{ *survey }

// witness returns nil except on the driver.
func (v *survey) witness() *witness {
	if v.run.Driver == nil {
		return nil
	} else if v.sizes == nil { // An earlier driver made the choices.
		v.estimate()
	}
	return &witness{v}
}

// label names an operator in the history, by nothing that holds a value.
func label(n rel.Node) string {
	return strings.ToLower(strings.TrimPrefix(fmt.Sprintf("%T", n), "*rel.")) + " at " + n.Where()
}

// ofStatement returns what is to be called with the measurement of a statement.
func (w *witness) ofStatement(n rel.Node, partitions int) func(database.Measurement) {
	at, past := w.pass.spots[n], w.run.Driver.History()
	r, counted, whole := w.ratesOf(at.part.db), at.counted(), !at.part.loose
	prices, keys := map[bool]price{false: w.statement(at, false)}, map[bool]history.Key{false: at.statementKey(false)}
	if at.keys != nil {
		prices[true], keys[true] = w.statement(at, true), at.statementKey(true)
	}
	rowsKey, name, input, lanes := counted.key, label(counted.node), at.input, float64(min(partitions, w.run.Driver.Slots()))
	type share struct {
		key             history.Key
		name            string
		input, fraction float64
	}
	var shares []share
	for _, heavy := range at.heavy() {
		shares = append(shares, share{heavy.workKey(), "work to the " + label(heavy.node), heavy.input, min(1, heavy.work/at.work)})
	}
	return func(m database.Measurement) {
		if m.Ranged {
			m.Seconds /= lanes
		}
		past.Observe(keys[m.Filtered], "statement to the "+name, history.Figures{Input: input, Rows: m.Rows, Bytes: m.Bytes, Wait: m.Seconds})
		if whole && !m.Filtered {
			past.Observe(rowsKey, name, history.Figures{Input: input, Rows: m.Rows})
		}
		if working := r.learn(prices[m.Filtered], len(shares) == 0, m.Rows, m.Seconds); m.Seconds > 0 && !m.Filtered {
			for _, s := range shares {
				past.Observe(s.key, s.name, history.Figures{Input: s.input, Wait: working * s.fraction})
			}
		}
	}
}

// watch counts the rows of an operator of the engine's, if the driver's own tasks
// compute them all.
func (w *witness) watch(n rel.Node, node *graph.Node[batch.Batch]) {
	at, compute := w.pass.spots[n], node.Compute
	if rel.KeepsCount(n) || len(at.inputs) == 0 || compute == nil {
		return
	}
	var mu sync.Mutex
	past, key, name, counted := w.run.Driver.History(), at.key, label(n), map[int]bool{}
	figures := history.Figures{Input: at.input}
	node.Compute = func(t *graph.Task, partition int, emit func(batch.Batch)) {
		rows := 0
		compute(t, partition, func(b batch.Batch) {
			rows += b.Len
			emit(b)
		})
		mu.Lock()
		defer mu.Unlock()
		if !counted[partition] {
			if counted[partition], figures.Rows = true, figures.Rows+float64(rows); len(counted) == node.Partitions {
				past.Observe(key, name, figures)
			}
		}
	}
}
