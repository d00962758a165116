package rdd

import (
	"fmt"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
)

// placing is what the options of a call tell the planner.
type placing struct {
	pin         string
	rows, bytes int64
}

// On pins one operator to a platform: "local" or "cluster". The planner places the
// rest. If the pin cannot be met, the action fails and says why.
func On(platform string) CommonOption {
	return option(func(o *options) { o.placing.pin = o.pinTo(platform) })
}

// Pin returns a dataset with the same rows, all of whose operators run on a
// platform, as with [On]. It reaches back as far as another pin, or rows that an
// earlier action has stored. Use the dataset that it returns.
func (d Dataset[T]) Pin(platform string) Dataset[T] {
	var o options
	pin := o.pinTo(platform)
	out := d.stored(graph.Fused, o)
	out.n.PinAll = pin
	return out
}

func (o *options) pinTo(platform string) string {
	switch crossplan.Platform(platform) {
	case crossplan.Local, crossplan.Cluster:
	case crossplan.SQL, crossplan.Spark:
		o.require(false, "the pin to %s cannot be met: Go functions run only on local or cluster; write this step with package table", platform)
	default:
		o.require(false, "unknown platform %q: use local or cluster", platform)
	}
	*o = o.with("pin", platform)
	return platform
}

// ExpectRows tells the planner about how many rows an operator gives. What
// earlier runs have measured outweighs it.
func ExpectRows(n int64) CommonOption {
	return option(func(o *options) { o.placing.rows = o.hint(n, "rows") })
}

// ExpectBytes is like [ExpectRows], for the size of those rows.
func ExpectBytes(n int64) CommonOption {
	return option(func(o *options) { o.placing.bytes = o.hint(n, "bytes") })
}

// maxHint keeps sums of estimates from overflowing.
const maxHint = 1 << 50

func (o *options) hint(n int64, unit string) int64 {
	o.require(n >= 0, "cannot expect %d %s", n, unit)
	*o = o.with("expecting", fmt.Sprint(n, " ", unit))
	return min(max(n, 1), maxHint)
}

func (p placing) applyTo(op *graph.Operator) {
	if p.pin != "" {
		op.Pin = p.pin
	}
	if p.rows == 0 && p.bytes == 0 {
		return
	}
	const assumedWidth = 32
	if op.Rows, op.Hinted, op.Basis = p.rows, true, "a hint"; p.bytes > 0 {
		op.Estimate = p.bytes
	} else if len(op.Edges) > 0 && len(op.Paths) == 0 {
		op.Estimate = min(p.rows*assumedWidth, maxHint)
	}
}
