package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"syscall"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/gamelan-dataflow/gamelan/internal/blob"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// ErrReplaced means that a later driver has the job, so this one must leave its
// files alone.
var ErrReplaced = errors.New("another driver has taken over the job")

// DetachedDriver is this process's part as the driver of a detached job. The
// job's result is the process's standard output, its log the standard error,
// and it ends with the exit status.
type DetachedDriver struct {
	ID lineage.JobID

	// Client is good for this job alone. Its calls wait for the cluster for as
	// long as their context lasts, since giving up would fail the job for good.
	Client *Client

	Journal []lineage.Entry // what earlier drivers logged
	Steps   int             // the last Seq that they used
	Stages  lineage.StageID // above every id that they used

	opened atomic.Bool
	dial   func() *Client // makes another like Client
	holder trust.Holder
}

// Detached returns nil, nil unless a worker started this process as a job's
// driver. Every call gives the same answer. Processes that this one starts
// later are not taken for drivers.
func Detached() (*DetachedDriver, error) {
	if delegated.Load() {
		return nil, nil
	}
	return detached()
}

var detached = sync.OnceValues(func() (*DetachedDriver, error) {
	pipe, err := workerPipe(wire.DriverVariable)
	if pipe == nil {
		return nil, err
	}
	leaveOn(syscall.SIGHUP)
	d, err := greetAsDriver(pipe)
	if err != nil {
		return nil, fmt.Errorf("attaching to the worker that set %s: %w", wire.DriverVariable, err)
	}
	if err := d.Client.insist(context.Background(), d.recall); err != nil {
		return nil, fmt.Errorf("reading the journal of job %s: %w", d.ID, err)
	}
	return d, nil
})

func greetAsDriver(pipe *transport.Pipe) (*DetachedDriver, error) {
	var first wire.Order
	if err := pipe.Receive(&first); err != nil {
		return nil, err
	}
	id, err := credentials(first.GetDrive().GetCredentials()).Identity(trust.Driver)
	if err != nil {
		return nil, err
	}
	var masters atomic.Pointer[[]string]
	masters.Store(&first.GetDrive().Masters)
	dial := func() *Client {
		return &Client{masters: transport.NewMasters(id, func() []string { return *masters.Load() }), peers: newPeers(id), patient: true}
	}
	client := dial()
	// Both last as long as the process.
	go client.masters.Watch(context.Background())
	go func() {
		for {
			var o wire.Order
			if pipe.Receive(&o) != nil || id.Renew(credentials(o.GetDrive().GetCredentials())) != nil {
				leave()
			}
			masters.Store(&o.GetDrive().Masters)
		}
	}()
	return &DetachedDriver{ID: lineage.JobID(first.Job), Client: client, dial: dial, holder: id.Holder()}, nil
}

func (d *DetachedDriver) recall(ctx context.Context, leader *grpc.ClientConn) error {
	stream, err := wire.NewJobsClient(leader).Recall(ctx, &wire.JobRef{Job: string(d.ID)})
	if err != nil {
		return err
	}
	past, err := stream.Recv()
	if err != nil {
		return err
	}
	d.Journal, d.Steps, d.Stages = nil, int(past.Steps), lineage.StageID(past.Stages)+1
	for {
		if past, err = stream.Recv(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		encoded, err := blob.Download(ctx, leader, past.Journal.GetEntries())
		if err != nil {
			return err
		}
		entries, err := decodeEntries(encoded, past.Journal.GetCount())
		if err != nil {
			return err
		}
		d.Journal = append(d.Journal, entries...)
	}
}

// Open takes the job over, once. Any open step is abandoned, the executors of
// earlier drivers are replaced, and the journal is cut to its first keep
// entries. Blocks survive. Of spec it uses Setup, Timeline and Print: the rest was submitted.
//
// [Job.Close] then frees executors and blocks, but leaves the job open.
func (d *DetachedDriver) Open(ctx context.Context, spec JobSpec, keep int) (*Job, error) {
	if d.opened.Swap(true) {
		return nil, errors.New("a detached program can run only one job on the cluster: submit each job by itself")
	}
	setup := newParcel(spec.Setup)
	spec.ID = d.ID
	j, err := d.Client.openJob(ctx, spec, func(ctx context.Context, leader *grpc.ClientConn) error {
		if err := setup.upload(ctx, leader); err != nil {
			return err
		}
		_, err := wire.NewJobsClient(leader).TakeOver(ctx, &wire.Takeover{Job: string(d.ID), Keep: int64(keep), Setup: setup.payload})
		return err
	})
	if err != nil {
		return nil, err
	}
	j.entries, j.steps = keep, d.Steps
	return j, nil
}

// decodeEntries reads a part of the journal, which a takeover may have cut.
func decodeEntries(encoded []byte, count int64) ([]lineage.Entry, error) {
	var part wire.Entries
	if err := proto.Unmarshal(encoded, &part); err != nil {
		return nil, err
	}
	if count > int64(len(part.Entries)) {
		return nil, fmt.Errorf("a part of the journal has %d entries where %d were promised", len(part.Entries), count)
	}
	return part.Lineage()[:count], nil
}
