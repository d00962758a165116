package driver

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/executor"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/scheduler"
)

// lookEvery is how often a local step is looked at, if planning is that cheap.
const lookEvery = 15 * time.Millisecond

var errWithdrawn = errors.New("the step that handed these tasks over has failed")

// await waits for the local step that does a batch. Meanwhile it plans again, by the
// pace of the running tasks, and may have the cluster take those that have not begun.
func (a *Action) await(batch []chore) (lineage.StepResult, error) {
	r := a.run
	var look <-chan time.Time
	var watch stopwatch
	if r.chooses() && slices.ContainsFunc(batch, func(c chore) bool { return c.pin == "" }) {
		ticker := time.NewTicker(lookEvery)
		defer ticker.Stop()
		look, watch = ticker.C, stopwatch{computing: 1, cpu: executor.ProcessCPU()}
	}
	for {
		select {
		case result := <-r.local.ended:
			return result, nil
		case <-r.ctx.Done():
			return lineage.StepResult{}, r.fail(context.Cause(r.ctx))
		case now := <-look:
			if now.Before(a.nextPlan) || r.cluster.refusal != "" {
				continue
			}
		case <-r.cluster.news:
			if look == nil {
				continue
			}
		}
		if err := a.reconsider(batch, &watch); errors.Is(err, errWithdrawn) {
			return <-r.local.ended, nil
		} else if err != nil {
			return lineage.StepResult{}, a.abandon(err)
		}
	}
}

// abandon stops the local step, for a failure elsewhere.
func (a *Action) abandon(err error) error {
	if r := a.run; !r.stopped {
		r.config.Engine.mu.Lock()
		r.config.Engine.apply(scheduler.StepNarrowed{Job: r.local.id})
		r.config.Engine.mu.Unlock()
		<-r.local.ended
	}
	return err
}

// reconsider plans again, and hands over what the cluster should have of the stage that is running.
func (a *Action) reconsider(batch []chore, watch *stopwatch) error {
	c, glances := a.run.cluster, a.sample(batch)
	var wall time.Duration
	for i, g := range glances {
		wall += batch[i].at.Local.usage.Usage.Time + g.elapsed
	}
	watch.lap(wall, c.wasBusy())
	i := slices.IndexFunc(glances, func(g glance) bool { return g.ready > 0 })
	if i < 0 || batch[i].pin != "" || len(a.planned[batch[i].stage].members) == 0 {
		return nil
	}
	s, g := batch[i].stage, glances[i]
	members, each := a.planned[s].members, watch.perTask(s, g).Seconds()
	running := &pace{stage: s, members: len(members), fed: slices.ContainsFunc(members, func(n *node) bool { return n.op.DriverOnly })}
	running.cpu, running.wait = divideTime(each, each*watch.computing, s.at.Local.crowding)
	running.certain = s.at.Local.usage.Usage.Time+g.elapsed >= evidence &&
		(s.at.Local.made > 0 || each > a.work(s)*a.planned[s].share/float64(s.Partitions))

	p, err := a.search(false, running)
	if err != nil {
		return nil //nolint:nilerr // without a new plan, the old one stands
	}
	handed := a.divide(p, s, g.ready)
	if (handed > 0 || p.Uses(crossplan.Cluster)) && c.open(0) == nil && handed > 0 {
		return a.handOver(batch, i, handed, each)
	}
	return nil
}

// divide returns how many of a running stage's ready tasks the cluster should take.
func (a *Action) divide(p placed, s *stage, ready int) int {
	whole := crossplan.Operator{Stored: true}
	for _, n := range a.planned[s].members {
		if i, ok := p.index[n.op]; ok {
			op := p.problem.Operators[i]
			whole.CPU, whole.Wait = whole.CPU+op.CPU, whole.Wait+op.Wait
			whole.Copies.Cluster, whole.Blocks.Cluster = whole.Copies.Cluster+op.Copies.Cluster, whole.Blocks.Cluster+op.Blocks.Cluster
			if n.op.ID == s.Operator {
				whole.Tasks, whole.Bytes = op.Tasks, op.Bytes
			}
		}
	}
	// Whatever could be shared to advantage, a cluster at its best would take whole.
	if !p.Asked || p.Offers.Cluster.Refusal != "" || whole.Tasks == 0 {
		return 0
	}
	handed := crossplan.Divide(whole, a.choose(s), p.Offers)
	return (ready*handed + whole.Tasks/2) / whole.Tasks
}

// handOver has the cluster make the last n of a chore's ready partitions, while the
// local step goes on with the rest. That step then does nothing that reads them.
func (a *Action) handOver(batch []chore, i, n int, seconds float64) error {
	beside, withdraw := context.WithCancelCause(a.run.ctx)
	defer withdraw(nil)
	handed := a.narrow(batch, i, n, func() { withdraw(errWithdrawn) })
	if len(handed) == 0 {
		return nil
	}
	s := batch[i].stage
	a.moved("%s handed %d of its %d tasks to the cluster, at %.2f s a task here", s.Name, len(handed), s.Partitions, seconds)
	s.on, a.beside = crossplan.Cluster, beside
	defer func() { a.beside = nil }()
	return a.runBatch(crossplan.Cluster, []chore{{stage: s, partitions: handed, wanted: true}})
}

// narrow takes partitions out of the open step, and out of its batch. If the step
// then fails for good, it calls failed.
func (a *Action) narrow(batch []chore, i, n int, failed func()) (handed []int) {
	j := a.run.local
	j.engine.mu.Lock()
	defer j.engine.mu.Unlock()
	status := func(c *chore, p int) scheduler.Status { return j.engine.scheduler.Status(j.id, c.ID, p) }
	for _, p := range slices.Backward(batch[i].partitions) {
		if len(handed) < n && status(&batch[i], p) == scheduler.Ready {
			handed = append(handed, p)
		}
	}
	if slices.Reverse(handed); len(handed) == 0 {
		return nil
	}
	for k := range batch {
		c := &batch[k]
		c.partitions = slices.DeleteFunc(slices.Clone(c.partitions), func(p int) bool {
			// The driver holds only what it has begun: the rest may yet be handed over.
			if status(c, p) == scheduler.Begun {
				c.holders[p] |= heldBy(crossplan.Local)
				return false
			}
			c.holders[p] &^= heldBy(crossplan.Local)
			_, gone := slices.BinarySearch(handed, p)
			return k == i && gone || k > i
		})
		c.wanted = true
	}
	j.failed = failed
	j.engine.apply(scheduler.StepNarrowed{Job: j.id, Want: wantsOf(batch)})
	return handed
}
