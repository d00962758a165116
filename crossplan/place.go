package crossplan

import (
	"errors"
	"fmt"
	"slices"
)

// Problem is what is left of an action.
type Problem struct {
	Operators []Operator // parents first

	// Offers has, for the cluster, the most that one could offer. Ask finds out
	// what it does, and is called only if the answer could matter.
	Offers Each[Offer]
	Ask    func() Each[Offer]
}

// Placement is where each operator runs, and why.
type Placement struct {
	On     []Platform
	Reason string
	Offers Each[Offer] // as they were priced
	Asked  bool

	// Seconds is the estimate for this placement, and Alone that for each engine
	// which could run the whole.
	Seconds float64
	Alone   map[Platform]float64

	// Extra is, for each operator, how much longer the whole would take with it on
	// the other engine. It may be Impossible.
	Extra []float64
}

// Uses reports whether any operator is placed on an engine.
func (p Placement) Uses(engine Platform) bool { return slices.Contains(p.On, engine) }

// Place places operators. It fails if some must run on a cluster that refuses them.
func Place(p Problem) (Placement, error) {
	out := p.search(p.Offers)
	if out.Uses(Cluster) && p.Offers.Cluster.Refusal == "" {
		out = p.search(p.Ask())
		out.Asked = true
	} else {
		delete(out.Alone, Cluster)
	}
	if out.Seconds == Impossible {
		return out, errors.New(out.Offers.Cluster.Refusal)
	}
	if out.Reason = out.reason(); out.Offers.Cluster.Slots == 0 {
		delete(out.Alone, Cluster)
	}
	return out, nil
}

func (p Problem) search(offers Each[Offer]) Placement {
	n := len(p.Operators)
	moves, works := make([]float64, n), grid(n, len(Engines))
	costs := Costs{Nodes: make([]Node, n), Move: func(parent, _, _, _ int) float64 { return moves[parent] }}
	cpu := 0.0
	for i, op := range p.Operators {
		cpu += op.CPU
		work := works[i]
		for e, engine := range Engines {
			if work[e] = offers.On(engine).work(op); op.Pin == engine.Other() {
				work[e] = Impossible
			}
			work[e] += offers.Cluster.copying(*op.Copies.On(engine), *op.Blocks.On(engine))
		}
		costs.Nodes[i], moves[i] = Node{Parents: op.Parents, Work: work}, offers.Cluster.move(op)
	}
	costs.Startup = []float64{offers.Local.starting(cpu), offers.Cluster.starting(cpu)}
	solution := Search(costs)
	out := Placement{On: make([]Platform, n), Extra: make([]float64, n), Offers: offers, Seconds: solution.Seconds, Alone: map[Platform]float64{}}
	for i, e := range solution.On {
		_, extra, _ := solution.RunnerUp(i)
		out.On[i], out.Extra[i] = Engines[e], extra
	}
	for e, engine := range Engines {
		if seconds := costs.Seconds(slices.Repeat([]int{e}, n)); seconds < Impossible {
			out.Alone[engine] = seconds
		}
	}
	return out
}

func (p Placement) reason() string {
	local, couldBeLocal := p.Alone[Local]
	cluster, couldBeThere := p.Alone[Cluster]
	switch {
	case p.Offers.Cluster.Refusal != "":
		return p.Offers.Cluster.Refusal
	case !p.Asked && slices.Min(append(p.Extra, Impossible)) < Impossible:
		return fmt.Sprintf("%.2f s of work is too little to repay starting on a cluster", local)
	case p.Offers.Cluster.Slots == 0:
		return "the cluster has no free slot"
	case !couldBeLocal || !couldBeThere:
		return "pins leave no choice of platform"
	}
	reason := fmt.Sprintf("it should take %.2f s in %s here, and %.2f s in %s of the cluster",
		local, slots(p.Offers.Local.Slots, "slot"), cluster, slots(p.Offers.Cluster.Slots, "free slot"))
	if p.Uses(Local) && p.Uses(Cluster) {
		reason += fmt.Sprintf(", but %.2f s on both", p.Seconds)
	}
	return reason
}

func slots(n int, unit string) string {
	if n == 1 {
		return "1 " + unit
	}
	return fmt.Sprintf("%d %ss", n, unit)
}
