package driver

import (
	"time"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/executor"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/scheduler"
)

// evidence is how much of its tasks' time must be seen to judge a stage by it.
const evidence = 40 * time.Millisecond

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
		c.at.Local.made, index[c.ID] = made-c.at.Local.copies, i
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
