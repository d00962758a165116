package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// abortGrace is how long a task may ignore being told to stop.
const abortGrace = 3 * time.Second

// executor is a worker's view of one replaying process. Orders queue up while
// it starts.
type executor struct {
	job    *job
	ctx    context.Context
	kill   context.CancelCauseFunc
	orders *transport.Queue[*wire.Order]

	// The session's lock guards the rest.
	position     int // of its latest task
	journalParts int // sent
	entries      int // in those
	encoder      wire.TaskEncoder
	tasks        map[lineage.BlockID]*time.Timer // the timer is nil until an abort
}

func newExecutor(j *job) *executor {
	s := j.session
	e := &executor{job: j, orders: transport.NewQueue[*wire.Order](), tasks: map[lineage.BlockID]*time.Timer{}}
	e.ctx, e.kill = context.WithCancelCause(j.ctx)
	e.orders.Put(&wire.Order{Job: j.spec.Id, Kind: &wire.Order_Assignment{Assignment: &wire.Assignment{
		Worker: s.info.Id, Name: j.spec.Name, Setup: j.spec.Setup, Scratch: []byte(s.scratch.path(j.spec.Id)),
		Slots: s.info.Slots, Memory: s.info.Memory, Credentials: j.credentials, Marks: true,
	}}})
	e.orders.Put(s.allPeers())
	return e
}

func (e *executor) idle() bool { return len(e.tasks) == 0 }

func (e *executor) launch(task lineage.Task) {
	e.position = task.Stage.Action
	for ; e.entries < e.position && e.journalParts < len(e.job.journal); e.journalParts++ {
		part := e.job.journal[e.journalParts]
		e.entries += int(part.Count)
		e.orders.Put(&wire.Order{Kind: &wire.Order_Journal{Journal: part}})
	}
	e.tasks[task.ID] = nil
	e.job.session.Figures.RunningTasks.Add(1)
	e.orders.Put(&wire.Order{Kind: &wire.Order_Launch{Launch: e.encoder.Encode(task)}})
}

// abort passes on an order to stop a task, if that is running here.
func (e *executor) abort(id lineage.BlockID, order *wire.Order) {
	if timer, running := e.tasks[id]; running && timer == nil {
		e.orders.Put(order)
		e.tasks[id] = time.AfterFunc(abortGrace, func() {
			e.kill(fmt.Errorf("task %v did not stop within %v of being told to", id, abortGrace))
		})
	}
}

// report passes on the outcome of a task, once.
func (e *executor) report(outcome *wire.Outcome) {
	s := e.job.session
	s.mu.Lock()
	defer s.mu.Unlock()
	e.settle(outcome)
}

func (e *executor) settle(outcome *wire.Outcome) {
	id := outcome.GetBlock().GetId().Lineage()
	timer, running := e.tasks[id]
	if !running {
		return
	}
	if timer != nil {
		timer.Stop()
	}
	delete(e.tasks, id)
	e.job.session.Figures.RunningTasks.Add(-1)
	e.job.session.Figures.TasksEnded.Add(1)
	if block := outcome.Block; block.Worker != "" {
		e.job.session.scratch.count(e.job.spec.Id, id.Stage, block.Bytes)
	}
	if f := outcome.Failure; f != nil {
		for _, text := range []*[]byte{&f.Message, &f.Site, &f.Stack} {
			*text = []byte(e.job.secrets.Blank(string(*text)))
		}
	}
	e.job.session.reports.Put(&wire.Report{Job: e.job.spec.Id, Kind: &wire.Report_Ended{Ended: outcome}})
}

// ended answers for the tasks that the process left unfinished.
func (e *executor) ended(failure *lineage.Failure) {
	s := e.job.session
	s.mu.Lock()
	defer s.mu.Unlock()
	e.kill(nil)
	e.job.forget(e)
	if e.job.ctx.Err() == nil && !errors.Is(context.Cause(e.ctx), errRetired) {
		s.Figures.ExecutorDeaths.Add(1)
		s.Log.Warn("executor ended", "job", e.job.spec.Id, "tasks", len(e.tasks), "reason", e.job.secrets.Blank(failure.Message))
	}
	for id, aborted := range e.tasks {
		outcome := lineage.Outcome{Block: lineage.Block{ID: id}, Failure: failure}
		if aborted != nil || e.job.ctx.Err() != nil {
			outcome.Failure = &lineage.Failure{Kind: lineage.Aborted, Message: "the task was stopped"}
		}
		e.settle(wire.NewOutcome(outcome))
	}
}
