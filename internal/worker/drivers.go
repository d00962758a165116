package worker

import (
	"context"
	"errors"
	"slices"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

var errHalted = errors.New("the job has ended")

// drivers are the drivers of detached jobs that an incarnation runs. Unlike
// executors, they outlast a change of leader.
type drivers struct {
	ctx   context.Context // ends with the incarnation
	stop  context.CancelFunc
	loops sync.WaitGroup

	mu     sync.Mutex
	latest map[string]*driver // by job; kept after its exit, so that it runs once
	owners map[string]int64   // by job, the start that has it, on whichever worker
}

func newDrivers(ctx context.Context) *drivers {
	ds := &drivers{latest: map[string]*driver{}, owners: map[string]int64{}}
	ds.ctx, ds.stop = context.WithCancel(ctx)
	return ds
}

// close returns when all are dead.
func (ds *drivers) close() {
	ds.stop()
	ds.loops.Wait()
}

// drive starts a driver, or gives it fresh credentials if it was started before.
func (ds *drivers) drive(in *incarnation, order *wire.Drive) error {
	id := order.Job.GetId()
	if err := wire.CheckName("the job's id", id); err != nil {
		return err
	}
	ds.mu.Lock()
	defer ds.mu.Unlock()
	d := ds.latest[id]
	if d == nil || d.start != order.Start {
		ds.forget(id)
		d = newDriver(ds.ctx, in, order)
		ds.latest[id] = d
		ds.loops.Go(d.run)
	}
	d.orders.Put(&wire.Order{Job: id, Kind: &wire.Order_Drive{Drive: &wire.Drive{Credentials: order.Credentials, Masters: order.Masters}}})
	return nil
}

func (ds *drivers) forget(job string) {
	if d := ds.latest[job]; d != nil {
		d.halt(errHalted)
	}
	delete(ds.latest, job)
}

// halt stops the driver of a job that has ended, if that is here.
func (ds *drivers) halt(job string) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	ds.forget(job)
	delete(ds.owners, job)
}

func (ds *drivers) keepOnly(jobs []string) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	clear(ds.owners) // The leader goes on to open each job.
	for job := range ds.latest {
		if !slices.Contains(jobs, job) {
			ds.forget(job)
		}
	}
}

func (ds *drivers) noteOwner(spec *wire.Job) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	if spec.Owner != 0 {
		ds.owners[spec.Id] = spec.Owner
	}
}

// checkOwner refuses a driver that is known to have been replaced.
func (ds *drivers) checkOwner(ctx context.Context) error {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	caller := transport.Caller(ctx)
	if job, start := caller.Job(); caller.Role == trust.Driver && start < ds.owners[job] {
		return status.Errorf(codes.PermissionDenied, "another driver has taken over job %s", job)
	}
	return nil
}
