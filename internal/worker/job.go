package worker

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/gamelan-dataflow/gamelan/internal/secret"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// keptExecutors is how many executors a job keeps, unless more are busy.
const keptExecutors = 3

var (
	errClosed  = errors.New("the job was closed")
	errRetired = errors.New("the executor was no longer needed")
)

// job routes one job's tasks to executors. Its methods expect the session's
// lock to be held.
type job struct {
	session   *session
	spec      *wire.Job
	secrets   secret.Set
	ctx       context.Context
	stop      context.CancelCauseFunc
	processes sync.WaitGroup

	credentials *wire.Credentials
	journal     []*wire.JournalPart
	decoder     wire.TaskDecoder
	executors   []*executor // the last used last
	allowance   allowance   // for printed lines
}

func newJob(s *session, spec *wire.Job) *job {
	j := &job{session: s, spec: spec, secrets: secret.FromBytes(spec.Secrets)}
	j.ctx, j.stop = context.WithCancelCause(s.ctx)
	return j
}

func (j *job) obey(order *wire.Order) error {
	switch kind := order.Kind.(type) {
	case *wire.Order_Credentials:
		j.credentials = kind.Credentials
		j.broadcast(order)
	case *wire.Order_Journal:
		j.journal = append(j.journal, kind.Journal)
	case *wire.Order_Launch:
		task, err := j.decoder.Decode(lineage.JobID(j.spec.Id), kind.Launch)
		if err != nil {
			return err
		}
		j.executorFor(task.Stage.Action).launch(task)
	case *wire.Order_Abort:
		for _, e := range j.executors {
			e.abort(kind.Abort.Lineage(), order)
		}
	}
	return nil
}

func (j *job) broadcast(order *wire.Order) {
	for _, e := range j.executors {
		e.orders.Put(order)
	}
}

// executorFor picks the executor at a position of the journal, or else the
// nearest idle one before it. A replay cannot go back, so failing those it
// starts another.
func (j *job) executorFor(position int) *executor {
	var best *executor
	for _, e := range j.executors {
		usable := e.ctx.Err() == nil && (e.position == position || e.position < position && e.idle())
		if usable && (best == nil || e.position > best.position) {
			best = e
		}
	}
	if best == nil {
		best = j.start()
	}
	j.forget(best)
	j.executors = append(j.executors, best)
	return best
}

func (j *job) start() *executor {
	for len(j.executors) >= keptExecutors {
		i := slices.IndexFunc(j.executors, (*executor).idle)
		if i < 0 {
			break
		}
		j.executors[i].kill(errRetired)
		j.forget(j.executors[i])
	}
	e := newExecutor(j)
	j.processes.Add(1)
	j.session.loops.Go(func() {
		defer j.processes.Done()
		j.session.Figures.Executors.Add(1)
		defer j.session.Figures.Executors.Add(-1)
		e.ended(e.run())
	})
	return e
}

func (j *job) forget(e *executor) {
	j.executors = slices.DeleteFunc(j.executors, func(other *executor) bool { return other == e })
}
