package driver

import (
	"context"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/executor"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/scheduler"
)

const (
	// lookEvery is how often a local step is looked at, if planning is that cheap.
	lookEvery = 15 * time.Millisecond
	// evidence is how much of its tasks' time must be seen to judge a stage by it.
	evidence = 40 * time.Millisecond
)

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
		if err := a.reconsider(batch, &watch); err != nil {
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

// glance is how a chore of the open local step stands.
type glance struct {
	ready, running int
	elapsed        time.Duration // of the running tasks
}

// sample brings the usage of a local batch up to date.
func (a *Action) sample(batch []chore) []glance {
	j := a.run.local
	j.engine.mu.Lock()
	defer j.engine.mu.Unlock()
	glances, index := make([]glance, len(batch)), map[lineage.StageID]int{}
	for i, c := range batch {
		usage, made := j.engine.scheduler.Usage(j.id, c.ID)
		c.count(crossplan.Local, usage, true)
		c.at.Local.made, index[c.ID] = made, i
		for _, p := range c.partitions {
			switch j.engine.scheduler.Status(j.id, c.ID, p) {
			case scheduler.Ready:
				glances[i].ready++
			case scheduler.Begun:
				c.holders[p] |= heldBy(crossplan.Local) // it ends here, or the action fails
			case scheduler.Idle:
			}
		}
	}
	for id, task := range j.running {
		if i, ok := index[id.Stage]; ok {
			glances[i].running++
			glances[i].elapsed += time.Since(task.started)
		}
	}
	return glances
}

// pace is what one more task of a running stage should take, at the least.
type pace struct {
	stage     *stage
	members   int
	cpu, wait float64
	fed       bool // by a stream of the driver's
	certain   bool // some tasks have ended, so it replaces the estimate
}

// apply corrects what is left of an operator, if it belongs to the running stage.
func (p *pace) apply(n *node, op *crossplan.Operator) {
	if p != nil && n.stage == p.stage && p.certain {
		each := float64(op.Tasks) / float64(p.members)
		op.CPU, op.Wait = p.cpu*each, p.wait*each
	}
}

// starves reports whether an operator's time goes on waiting for the driver.
func (p *pace) starves(n *node) bool { return p != nil && n.stage == p.stage && p.fed }

// stopwatch follows a local step from look to look.
type stopwatch struct {
	// computing is the share of tasks' time that they compute. It comes from the
	// process's own clock, since a task gives no account of itself until it ends.
	computing float64
	cpu, wall time.Duration

	stage    *stage
	made     int
	finished time.Duration
	recent   time.Duration // the mean of the tasks that ended last
}

// lap takes in the time of all the step's tasks. A lap in which the driver was busy
// with the cluster is left out.
func (w *stopwatch) lap(wall time.Duration, disturbed bool) {
	cpu := executor.ProcessCPU()
	if !disturbed && wall-w.wall < evidence {
		return
	} else if !disturbed {
		w.computing = min(1, float64(cpu-w.cpu)/float64(wall-w.wall))
	}
	w.cpu, w.wall = cpu, wall
}

// perTask weighs the latest tasks most, since a stage's partitions need not be alike.
func (w *stopwatch) perTask(s *stage, g glance) time.Duration {
	if w.stage != s {
		w.stage, w.made, w.finished, w.recent = s, 0, 0, 0
	}
	made, finished := s.at.Local.made, s.at.Local.usage.Usage.Time
	if made > w.made && finished-w.finished >= evidence {
		w.recent = (finished - w.finished) / time.Duration(made-w.made)
		w.made, w.finished = made, finished
	}
	each := max(w.recent, finished/time.Duration(max(1, made)))
	if g.elapsed >= evidence {
		each = max(each, g.elapsed/time.Duration(g.running))
	}
	return each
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
	handed := a.narrow(batch, i, n)
	if len(handed) == 0 {
		return nil
	}
	s := batch[i].stage
	a.moved("%s handed %d of its %d tasks to the cluster, at %.2f s a task here", s.Name, len(handed), s.Partitions, seconds)
	s.on = crossplan.Cluster
	return a.runBatch(crossplan.Cluster, []chore{{stage: s, partitions: handed, wanted: true}})
}

// narrow takes partitions out of the open step, and out of its batch.
func (a *Action) narrow(batch []chore, i, n int) (handed []int) {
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
	var wants []lineage.Want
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
		if len(c.partitions) > 0 {
			wants = append(wants, wantOf(c.stage, c.partitions))
		}
	}
	j.engine.apply(scheduler.StepNarrowed{Job: j.id, Want: wants})
	return handed
}
