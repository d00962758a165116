package driver

import (
	"cmp"
	"iter"

	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/history"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// estimate is what the whole of an operator should give and take. Its input is
// the bytes of its parents and its files. Rows that are never stored have no
// size, and are taken to be as wide as those that they were made from.
type estimate struct {
	history.Figures
	basis string
	seen  tally
}

// tally is what an action's tasks have measured of an operator.
type tally struct {
	share           float64 // of the operator that those tasks cover
	rows, bytes     float64
	cpu, wait       float64
	longest         float64 // its part of the longest task
	counted, stored bool    // whether rows, and bytes, are known
}

// Unmeasured work is taken to be as cheap as work ever is, in seconds a byte of
// input. A local start that proves slow is soon mended; a needless journey to the
// cluster is not.
const (
	readCost    = 1e-9
	narrowCost  = 0.25e-9
	shuffleCost = 2e-9

	assumedWidth = 64 // bytes a row

	// Times under noiseSeconds say nothing of an input that is many times larger.
	noiseSeconds, manyTimes = 0.01, 16
	// measurableBytes is enough of a file to give the rate of reading it.
	measurableBytes = 8 << 20
)

// estimate brings every operator's estimate up to date, parents first, so that
// what has been measured of one corrects all that follow it.
func (a *Action) estimate() {
	a.tally()
	for _, n := range a.survey.nodes {
		if n.given {
			s := a.table.stored[n.op.ID]
			n.Rows, n.Bytes, n.basis = float64(s.rows()), float64(s.first().RawBytes), "its blocks"
			continue
		}
		input, width := n.input()
		n.Figures, n.basis = a.assume(n, input, width)
		if past, thisRun, ok := a.run.history.Lookup(n.key); ok {
			n.recall(past, thisRun)
		}
		n.measure(width)
	}
}

func isSource(op *graph.Operator) bool { return len(op.Edges) == 0 || len(op.Paths) > 0 }

// input returns the bytes that an operator takes in, and those of one row.
func (n *node) input() (bytes, width float64) {
	if isSource(n.op) {
		if bytes, width = float64(n.op.Estimate), assumedWidth; n.op.Rows > 0 {
			width = bytes / float64(n.op.Rows)
		}
		return bytes, width
	}
	rows := 0.0
	for _, parent := range n.parents {
		bytes, rows = bytes+parent.Bytes, rows+parent.Rows
	}
	if rows == 0 || bytes == 0 {
		return bytes, assumedWidth
	}
	return bytes, bytes / rows
}

// assume estimates an operator that has never been measured.
func (a *Action) assume(n *node, input, width float64) (history.Figures, string) {
	op := n.op
	f := history.Figures{Input: input, Bytes: float64(op.Estimate), CPU: input * narrowCost}
	if !isSource(op) && op.Basis == "" {
		// The graph's guesses hold only as ratios, now that more may be known of the parents.
		guessed := 1.0
		for _, parent := range n.parents {
			guessed += float64(parent.op.Estimate)
		}
		f.Bytes *= (input + 1) / guessed
	}
	switch {
	case len(op.Paths) > 0:
		f.CPU = input * a.run.history.Rate(readingRate(op), readCost)
	case op.Life == graph.Shuffled:
		f.CPU = min(input, f.Bytes) * shuffleCost // a sort's bounds come of a sample
	}
	if f.Rows = f.Bytes / width; op.Rows > 0 {
		f.Rows = float64(op.Rows)
	}
	return f, cmp.Or(op.Basis, "a guess")
}

func readingRate(op *graph.Operator) string { return "CPU seconds a byte of " + op.Kind }

// recall replaces assumptions with earlier measurements.
func (n *node) recall(past history.Figures, thisRun bool) {
	f := past.Scaled(n.Input)
	if past.CPU+past.Wait < noiseSeconds && n.Input > manyTimes*past.Input {
		f.CPU, f.Wait = n.CPU, 0
	}
	if n.Figures, n.basis = f, "history"; thisRun {
		n.basis = "an earlier action"
	}
}

// measure replaces estimates with what the action's finished tasks show.
func (n *node) measure(width float64) {
	seen := n.seen
	if seen.share == 0 {
		return
	}
	n.CPU, n.Wait, n.Longest, n.basis = seen.cpu/seen.share, seen.wait/seen.share, seen.longest, "finished tasks"
	if seen.counted {
		if n.Rows = seen.rows / seen.share; !isSource(n.op) {
			n.Bytes = n.Rows * width
		}
	}
	if seen.stored {
		n.Bytes = seen.bytes / seen.share
	}
}

// tally divides what the action's stages have measured among their operators.
func (a *Action) tally() {
	for _, n := range a.survey.nodes {
		n.seen = tally{}
	}
	for _, s := range a.made {
		made := s.at.Local.made + s.at.Cluster.made
		// A result that depends on order, as Take's does, stops its tasks early.
		if edges := a.survey.root().op.Edges; made == 0 || s.Result && len(edges) == 1 && edges[0].Positional {
			continue
		}
		usage, planned := s.first(), a.planned[s]
		cpu, wait := s.seconds(a.run.cluster.slowness)
		// As a part of all the tasks' time, so that waiting for a core does not count.
		longest := (cpu + wait) * float64(usage.Longest) / float64(max(1, usage.Usage.Time))
		for n, share := range sharesOf(planned.members, usage.Usage) {
			seen := &n.seen
			seen.longest = max(seen.longest, share*longest)
			seen.share += planned.share * float64(made) / float64(s.Partitions)
			seen.cpu, seen.wait = seen.cpu+share*cpu, seen.wait+share*wait
			if n.op.ID == s.Operator {
				seen.rows, seen.bytes, seen.counted, seen.stored = seen.rows+float64(s.rows()), seen.bytes+float64(usage.RawBytes), true, true
			} else if rows, counted := usage.Usage.Rows[n.op.ID]; counted {
				seen.rows, seen.counted = seen.rows+float64(rows), true
			}
		}
	}
}

// sharesOf yields each operator of a stage with its share of the stage's time.
func sharesOf(members []*node, usage lineage.Usage) iter.Seq2[*node, float64] {
	return func(yield func(*node, float64) bool) {
		var total int64
		for _, n := range members {
			total += usage.Spent[n.op.ID]
		}
		for _, n := range members {
			share := 1 / float64(len(members))
			if total > 0 {
				share = float64(usage.Spent[n.op.ID]) / float64(total)
			}
			if !yield(n, share) {
				return
			}
		}
	}
}

// remember gives the history what an action that succeeded has measured.
func (a *Action) remember() {
	a.estimate()
	h := a.run.history
	for _, n := range a.survey.nodes {
		if n.seen.share == 0 {
			continue
		}
		h.Observe(n.key, n.op.Kind+" at "+n.op.Site, n.Figures)
		if len(n.op.Paths) > 0 && n.Input >= measurableBytes {
			h.ObserveRate(readingRate(n.op), n.CPU/n.Input)
		}
	}
	for _, s := range a.made {
		a.run.cluster.measureSlowness(s)
	}
}
