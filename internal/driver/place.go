package driver

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/callsite"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/internal/s3"
	"github.com/gamelan-dataflow/gamelan/internal/view"
)

// placed is a placement, with the operators that it is of.
type placed struct {
	crossplan.Placement
	problem crossplan.Problem
	index   map[*graph.Operator]int
}

func (p placed) runnerUp(op *graph.Operator) *report.RunnerUp {
	i, ok := p.index[op]
	if !ok || p.Extra[i] == crossplan.Impossible || p.Offers.Cluster.Slots == 0 {
		return nil
	}
	return &report.RunnerUp{Platform: p.On[i].Other(), ExtraSeconds: p.Extra[i], AtLeast: !p.Asked}
}

// place makes an action's first plan. Only this one may cut a chain of fused
// operators in two; later ones move whole stages.
func (a *Action) place(call callsite.Call) error {
	r, started := a.run, time.Now()
	for _, n := range a.survey.nodes {
		n.key = r.keys.key(n.op)
	}
	// What is paid once, and serves again, is shared among the rounds of a loop: as
	// many as the last run had left, or else as many as this one has had.
	thisRun, lastRun := r.history.Times(a.survey.root().key)
	a.rounds = float64(max(1+thisRun, lastRun-thisRun))
	if err := a.pin(); err != nil {
		return err
	}
	r.Planned(time.Since(started))

	p, err := a.search(true, nil)
	if err != nil && a.pinned != nil && a.survey.node(a.pinned).pin == crossplan.Cluster {
		return unmet(a.pinned, crossplan.Cluster, err.Error())
	} else if err != nil {
		return r.fail(fmt.Errorf("cannot run on the cluster: %w", err))
	}
	for _, n := range a.survey.nodes {
		for _, parent := range n.parents {
			parent.forced = parent.forced || parent.on != n.on
		}
	}
	shares := r.taskShares()
	a.share = maxShare
	for _, on := range p.On {
		a.share = min(a.share, *shares.On(on))
	}
	if r.config.Platform != "" && a.pinned == nil {
		p.Reason = "the platform is set to " + string(r.config.Platform)
	}
	a.record = r.ledger.action(a, call, p)
	return nil
}

// search places what is left of the action. Between steps it waits for the
// cluster's answer; while a local stage runs at a known pace, it does not.
func (a *Action) search(cut bool, running *pace) (placed, error) {
	started, c := time.Now(), a.run.cluster
	a.estimate()
	p, nodes := a.problem(cut, running)
	var asking time.Duration
	p.problem.Offers = a.offers(c.bestOffer())
	p.problem.Ask = func() crossplan.Each[crossplan.Offer] {
		defer func(since time.Time) { asking = time.Since(since) }(time.Now())
		return a.ask(p, nodes, running == nil)
	}
	var err error
	if p.Placement, err = crossplan.Place(p.problem); err == nil {
		for i, n := range nodes {
			n.on = p.On[i]
		}
		a.offered = p.Offers
	}
	took := time.Since(started) - asking
	a.run.Planned(took)
	if a.nextPlan = a.nextPlan.Add(restPerPlan * took); cut {
		a.nextPlan = started.Add(-restPerPlan * freePlanning)
	}
	return p, err
}

// To plan again may take freePlanning of an action, and then one part in restPerPlan.
const (
	freePlanning = time.Millisecond
	restPerPlan  = 300
)

func (a *Action) offers(cluster crossplan.Offer) crossplan.Each[crossplan.Offer] {
	cluster.Startup, cluster.Cold = cluster.Startup/a.rounds, cluster.Cold/a.rounds
	return crossplan.Each[crossplan.Offer]{Local: a.run.cluster.localOffer(), Cluster: cluster}
}

// ask returns what the engines really offer, and adds to a problem the files
// that would have to cross the link.
func (a *Action) ask(p placed, nodes []*node, wait bool) crossplan.Each[crossplan.Offer] {
	c := a.run.cluster
	c.insisted = slices.ContainsFunc(p.problem.Operators, func(op crossplan.Operator) bool { return op.Pin == crossplan.Cluster })
	offer := c.offer(wait)
	if offer.Refusal != "" || a.run.config.Platform != "" {
		return a.offers(offer)
	}
	if dir := a.checkpointDir(); dir != "" && !c.sees(dir) {
		offer.Refusal = "not every worker sees --checkpoint-dir"
	}
	for i, n := range nodes {
		op, copies := n.op, &p.problem.Operators[i].Copies.Cluster
		if op.DriverOnly || len(op.Paths) > 0 && !s3.IsURL(op.Paths[0]) && !c.sees(op.Paths[0]) {
			*copies += n.Input * a.left(n)
		} else if op.Writes != "" && !c.seesAbove(op.Writes) {
			*copies += n.Input * a.left(n)
		}
	}
	return a.offers(offer)
}

// left is the share of an operator that has yet to be computed.
func (a *Action) left(n *node) float64 {
	s := n.stage
	switch {
	case n.given:
		return 0
	case s == nil:
		return 1
	case !s.Result:
		return float64(s.unmade()) / float64(max(1, s.Partitions))
	}
	// Later waves of results follow this one.
	made := a.planned[s].share * float64(s.Partitions-s.unmade()) / float64(s.Partitions)
	return max(0, 1-made-float64(a.wave[0])/float64(a.survey.root().op.Partitions))
}

// problem describes the operators that have yet to run.
func (a *Action) problem(cut bool, running *pace) (placed, []*node) {
	root := a.survey.root()
	left := make(map[*node]float64, len(a.survey.nodes))
	left[root] = a.left(root)
	nodes := make([]*node, 0, len(a.survey.nodes))
	for _, n := range slices.Backward(a.survey.nodes) {
		if n != root && left[n] == 0 {
			continue
		}
		nodes = append(nodes, n)
		for _, parent := range n.parents {
			left[parent] = a.left(parent)
		}
	}
	slices.Reverse(nodes)

	p := placed{index: make(map[*graph.Operator]int, len(nodes))}
	p.problem.Operators = make([]crossplan.Operator, 0, len(nodes))
	for i, n := range nodes {
		p.index[n.op] = i
		tasks, share := n.op.Partitions, left[n]
		if s := n.stage; s != nil {
			tasks = int(float64(s.Partitions) / a.planned[s].share)
		}
		op := crossplan.Operator{
			Tasks: max(1, int(float64(tasks)*share+0.5)), CPU: n.CPU * share, Wait: n.Wait * share, Bytes: n.Bytes * share,
			Stored: n == root || a.survey.mustStore(n.op), Cut: cut && !n.holding, Pin: n.pin,
		}
		if n.seen.share == 0 && (running == nil || n.stage != running.stage) {
			op.Longest = n.Longest // once tasks have begun, that one may be among them
		}
		if running.apply(n, &op); n.op.DriverOnly || running.starves(n) {
			op.Wait, op.Longest = 0, 0 // more slots would wait for the same stream
		}
		for _, parent := range n.parents {
			if j, unmade := p.index[parent.op]; unmade {
				op.Parents = append(op.Parents, j)
			}
			a.priceBlocks(&op, a.table.stored[parent.op.ID], share)
		}
		if n == root {
			op.Copies.Cluster += op.Bytes
			a.priceBlocks(&op, a.table.stored[n.op.ID], 1)
		}
		p.problem.Operators = append(p.problem.Operators, op)
	}
	return p, nodes
}

// priceBlocks adds what an operator would have to be brought of a stage.
func (a *Action) priceBlocks(op *crossplan.Operator, from *stage, share float64) {
	if from == nil {
		return
	}
	if from.Action < a.position {
		share /= a.rounds
	}
	for _, on := range crossplan.Engines {
		blocks, bytes := from.missing(on)
		*op.Blocks.On(on) += blocks * share
		*op.Copies.On(on) += bytes * share
		// Without its journal the cluster takes no step, not even to hand blocks back.
		if on == crossplan.Local && blocks > 0 && a.run.journal.overflow != "" {
			op.Pin = crossplan.Cluster
		}
	}
}

// choose returns the engine for a stage, by the latest placement of its operators.
func (a *Action) choose(s *stage) crossplan.Platform {
	members := a.planned[s].members
	switch {
	case s.pin != "":
		return s.pin
	case s.foreignTo(crossplan.Local):
		return crossplan.Cluster
	case len(members) == 0:
		return a.survey.root().on
	}
	// They differ only across a shuffle that was left out.
	return slices.MaxFunc(members, func(x, y *node) int { return cmp.Compare(x.CPU+x.Wait, y.CPU+y.Wait) }).on
}

// moved tells the report and the timeline of a change of plan.
func (a *Action) moved(format string, args ...any) {
	why := fmt.Sprintf(format, args...)
	a.run.ledger.edit(func() { a.record.Moves = append(a.record.Moves, why) })
	a.run.live.timeline.Event(view.HandedOver, "", why)
}

// replan places again what is left, if there is a choice, news, and no recent plan.
func (a *Action) replan() {
	if !a.run.chooses() || !a.begun || time.Now().Before(a.nextPlan) {
		return
	}
	_, _ = a.search(false, nil) // without a new plan, the old one stands
}
