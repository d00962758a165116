package master

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/view"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

const (
	// maxCrashes counts only those since the journal was last seen to grow.
	maxCrashes = 5

	driversPerWorker = 32
)

// driver is what the leader knows of a detached job's driver.
type driver struct {
	state *wire.DriverState
	log   []byte

	logged   bool             // so that its start's number will never be used again
	replaced chan struct{}    // closed at the next start
	shunned  lineage.WorkerID // where it last crashed

	// committed says that this start has committed a batch of a stream, whose journal never grows.
	committed bool

	takeovers sync.Mutex // taken before the reign's lock
	restoring bool       // a takeover has yet to give the scheduler the job
}

func newDriver(logged *wire.JobState) *driver {
	return &driver{state: proto.CloneOf(logged.Driver), log: logged.Log, logged: true, replaced: make(chan struct{})}
}

func (d *driver) worker() lineage.WorkerID { return lineage.WorkerID(d.state.Worker) }

func errReplaced(job string) error {
	return status.Errorf(codes.Aborted, "another driver has taken over job %s", job)
}

// recordDriver logs the driver's state, and adds text to the job's log.
func (r *reign) recordDriver(j *job, text []byte) {
	d := j.driver
	d.log = withText(d.log, text)
	d.state.LogEnd += int64(len(text))
	r.recorder.record(&wire.Change{Kind: &wire.Change_Driven{Driven: &wire.Driven{Job: j.spec.Id, State: proto.CloneOf(d.state), Text: text}}})
}

// note adds a line of the cluster's own to a job's log.
func (r *reign) note(j *job, format string, args ...any) {
	var line []byte
	if log := j.driver.log; len(log) > 0 && log[len(log)-1] != '\n' {
		line = []byte{'\n'}
	}
	r.recordDriver(j, fmt.Appendf(line, "gamelan: "+format+"\n", args...))
}

// checkDrivers ends the detached jobs that are out of time, and finds workers
// for the drivers that have none, the oldest job first.
func (r *reign) checkDrivers() {
	var waiting []*job
	load := map[lineage.WorkerID]int{}
	for _, j := range r.jobs {
		timeout := time.Duration(j.spec.Program.GetTimeout())
		switch d := j.driver; {
		case d == nil:
		case timeout > 0 && time.Since(time.Unix(0, j.spec.Submitted)) > timeout:
			r.close(j, end{failure: fmt.Sprintf("it timed out after %v", timeout)})
		case r.live[d.worker()] != nil:
			load[d.worker()]++
		default:
			if lost := d.worker(); lost != "" {
				d.state.Worker, d.state.Pid = "", 0
				r.note(j, "the driver was lost with worker %s", lost)
			}
			waiting = append(waiting, j)
		}
	}
	slices.SortFunc(waiting, func(a, b *job) int { return cmp.Compare(a.spec.Submitted, b.spec.Submitted) })
	for _, j := range waiting {
		w := r.hostFor(j.driver, load)
		if w == nil {
			return
		}
		load[w.id]++
		r.startDriver(j, w)
	}
}

// hostFor returns nil if no worker has room.
func (r *reign) hostFor(d *driver, load map[lineage.WorkerID]int) *member {
	hosts := slices.DeleteFunc(slices.Collect(maps.Values(r.live)), func(w *member) bool {
		return w.hangUp == nil || load[w.id] >= driversPerWorker
	})
	if len(hosts) == 0 {
		return nil
	}
	cost := func(w *member) int {
		switch {
		case w.draining:
			return 2*driversPerWorker + load[w.id]
		case w.id == d.shunned:
			return driversPerWorker + load[w.id]
		}
		return load[w.id]
	}
	return slices.MinFunc(hosts, func(a, b *member) int { return cmp.Or(cmp.Compare(cost(a), cost(b)), cmp.Compare(a.id, b.id)) })
}

// startDriver fences out the earlier starts at once, and orders the next when
// its number is logged.
func (r *reign) startDriver(j *job, w *member) {
	d := j.driver
	start := d.state.Start + 1
	d.state.Start, d.state.Worker, d.state.Printed, d.logged = start, string(w.id), 0, false
	close(d.replaced)
	d.replaced = make(chan struct{})
	r.log.Info("starting a driver", "job", j.id, "worker", w.id, "start", start)
	j.timeline.Event(view.DriverStarted, w.id, "the driver was started on worker "+string(w.id))
	if start > 1 {
		r.note(j, "starting the driver again on worker %s", w.id)
	} else {
		r.recordDriver(j, nil)
	}
	r.afterLog(func() {
		if r.jobs[j.id] == j && d.state.Start == start {
			d.logged = true
			r.drive(j)
		}
	})
	r.recorder.flush()
}

// drive tells a worker to run a job's driver. One that already does passes on
// the fresh credentials.
func (r *reign) drive(j *job) {
	d := j.driver
	if d == nil || !d.logged || r.live[d.worker()] == nil {
		return
	}
	c, err := r.master.authority.Issue(trust.DriverOf(j.spec.Id, d.state.Start), certificateLife)
	if err != nil {
		r.close(j, end{failure: err.Error()})
		return
	}
	order := &wire.Drive{Job: j.unsealed(), Start: d.state.Start, Credentials: newCredentials(c)}
	for _, server := range r.master.servers() {
		order.Masters = append(order.Masters, string(server.Address))
	}
	r.order(d.worker(), &wire.Order{Job: j.spec.Id, Kind: &wire.Order_Drive{Drive: order}})
}

// tell takes in a worker's news of a driver. Stale or repeated news changes nothing.
func (r *reign) tell(ctx context.Context, news *wire.DriverNews) error {
	return r.logged(ctx, func() error {
		j := r.jobs[lineage.JobID(news.Job)]
		if j == nil || j.driver == nil || j.driver.state.Start != news.Start || j.driver.worker() == "" {
			return nil
		}
		state, text := j.driver.state, news.Text[max(0, len(news.Text)-maxLog):]
		fresh := max(0, news.Printed-state.Printed)
		if missed := fresh - int64(len(text)); missed > 0 {
			r.note(j, "%d bytes of the log were dropped here", missed)
		}
		state.Pid, state.Printed = news.Pid, state.Printed+fresh
		r.recordDriver(j, text[max(0, int64(len(text))-fresh):])
		if exit := news.Exit; exit.GetCrashed() {
			r.crashed(j, string(exit.Failure))
		} else if exit != nil {
			r.close(j, end{failure: string(exit.Failure), exitCode: exit.Code, result: exit.Result})
		}
		return nil
	})
}

// crashed leaves a job waiting for the next tick to start its driver again.
func (r *reign) crashed(j *job, how string) {
	d := j.driver
	if j.journal.entries > d.state.CrashedAt || d.committed {
		d.state.Crashes, d.state.CrashedAt, d.committed = 0, j.journal.entries, false
	}
	d.state.Crashes++
	d.shunned, d.state.Worker, d.state.Pid = d.worker(), "", 0
	r.note(j, "%s", how)
	if d.state.Crashes >= maxCrashes {
		r.close(j, end{failure: fmt.Sprintf("its driver crashed %d times without getting further; the last time, %s", maxCrashes, how)})
	}
}
