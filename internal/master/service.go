package master

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/hashicorp/raft"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/gamelan-dataflow/gamelan/internal/release"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

const (
	leadPatience  = 200 * time.Millisecond
	peerPatience  = time.Second
	probePatience = 6 * time.Second
)

var access = transport.Access{
	wire.Master_Identify_FullMethodName:    {trust.Client, trust.Driver, trust.Worker, trust.Master, trust.Admin},
	wire.Master_Status_FullMethodName:      {trust.Client, trust.Driver},
	wire.Master_Unshared_FullMethodName:    {trust.Client, trust.Driver},
	wire.Master_OpenJob_FullMethodName:     {trust.Client, trust.Driver},
	wire.Master_RunStep_FullMethodName:     {trust.Client, trust.Driver},
	wire.Master_CloseJob_FullMethodName:    {trust.Client, trust.Driver},
	wire.Master_HoldJob_FullMethodName:     {trust.Client, trust.Driver},
	wire.Master_Serve_FullMethodName:       {trust.Worker},
	wire.Switchboard_Ring_FullMethodName:   {trust.Worker},
	wire.Switchboard_Listen_FullMethodName: {trust.Client, trust.Driver},
	wire.Admin_AddMaster_FullMethodName:    {trust.Admin},
	wire.Admin_RemoveMaster_FullMethodName: {trust.Admin},
	wire.Admin_Drain_FullMethodName:        {trust.Admin},
	wire.Jobs_List_FullMethodName:          {trust.Client},
	wire.Jobs_Cancel_FullMethodName:        {trust.Client},
	wire.Jobs_Log_FullMethodName:           {trust.Client},
	wire.Jobs_Recall_FullMethodName:        {trust.Driver},
	wire.Jobs_TakeOver_FullMethodName:      {trust.Driver},
	wire.Jobs_Record_FullMethodName:        {trust.Client, trust.Driver},
	wire.Jobs_Tell_FullMethodName:          {trust.Worker},
	wire.Jobs_Share_FullMethodName:         {trust.Client, trust.Driver},
	wire.Jobs_TellStream_FullMethodName:    {trust.Client, trust.Driver},
	wire.Jobs_Look_FullMethodName:          {trust.Client, trust.Master},
	wire.Jobs_Page_FullMethodName:          {trust.Client},
	wire.Blobs_Has_FullMethodName:          {trust.Client, trust.Driver, trust.Master},
	wire.Blobs_Put_FullMethodName:          {trust.Client, trust.Driver, trust.Master},
	wire.Blobs_Get_FullMethodName:          {trust.Client, trust.Driver, trust.Worker, trust.Master},
}

// service passes calls to the reign.
type service struct {
	wire.UnimplementedMasterServer
	master *Master
}

func (s service) leading(do func(*reign) error) error {
	r, _ := s.master.current()
	if r == nil {
		return errNotLeading
	}
	err := do(r)
	// A driver that hears of its job's end or its successor gives up, so that must be logged.
	if code := status.Code(err); (code == codes.FailedPrecondition || code == codes.Aborted) && r.await(r.ctx, r.recorder.flush()) != nil {
		return errNotLeading
	}
	return err
}

func (s service) Identify(ctx context.Context, request *wire.IdentifyRequest) (*wire.Identity, error) {
	r, crowned := s.master.current()
	if r == nil && request.AwaitLead {
		select {
		case <-crowned:
			r, _ = s.master.current()
		case <-time.After(leadPatience):
		case <-ctx.Done():
		}
	}
	identity := &wire.Identity{Name: s.master.name, Pid: int64(os.Getpid()), Http: s.master.http, Page: s.master.page, Release: release.Version()}
	for _, server := range s.master.servers() {
		identity.Masters = append(identity.Masters, string(server.Address))
	}
	if request.WithReplica {
		var err error
		if identity.Replica, err = s.master.replica(); err != nil {
			return nil, err
		}
	}
	if r != nil {
		identity.Epoch = r.epoch
	} else if address, id := s.master.raft.LeaderWithID(); string(id) != s.master.name {
		identity.LeaderAddress = string(address)
	}
	return identity, nil
}

func (s service) Status(ctx context.Context, request *wire.StatusRequest) (*wire.ClusterStatus, error) {
	cluster := new(wire.ClusterStatus)
	err := s.leading(func(r *reign) error {
		cluster.Workers = r.workerStatus()
		if s.master.raft.VerifyLeader().Error() != nil {
			return errNotLeading
		}
		return nil
	})
	if err != nil || request.WorkersOnly {
		return cluster, err
	}
	var probes sync.WaitGroup
	defer probes.Wait()
	for _, server := range s.master.servers() {
		status := &wire.MasterStatus{Id: string(server.ID), Address: string(server.Address), Voter: server.Suffrage == raft.Voter}
		cluster.Masters = append(cluster.Masters, status)
		if server.ID == raft.ServerID(s.master.name) {
			status.Address, status.Pid, status.Leader, status.Alive = s.master.address, int64(os.Getpid()), true, true
			status.Http, status.Release = s.master.http, release.Version()
			status.Replica, err = s.master.replica()
		} else {
			probes.Go(func() { s.probe(ctx, status) })
		}
	}
	return cluster, err
}

// probe asks another master whether it is there.
func (s service) probe(ctx context.Context, status *wire.MasterStatus) {
	if identity, err := s.master.inspect(ctx, status.Address); err == nil {
		status.Pid, status.Alive, status.Replica = identity.Pid, true, identity.Replica
		status.Http, status.Release = identity.Http, identity.Release
	} else {
		status.Pid = int64(s.master.gossip.MasterPID(status.Address))
	}
}

func (s service) Unshared(ctx context.Context, request *wire.UnsharedRequest) (*wire.WorkerIDs, error) {
	reply := new(wire.WorkerIDs)
	return reply, s.leading(func(r *reign) error {
		workers, err := r.ask(ctx, probePatience, func(question uint64) *wire.Order {
			return &wire.Order{Kind: &wire.Order_Probe{Probe: &wire.Probe{Question: question, Path: request.Path}}}
		})
		for _, id := range workers {
			reply.Ids = append(reply.Ids, string(id))
		}
		return err
	})
}

func (s service) OpenJob(ctx context.Context, spec *wire.Job) (*wire.Empty, error) {
	return &wire.Empty{}, s.leading(func(r *reign) error { return r.openJob(ctx, spec) })
}

func (s service) RunStep(request *wire.StepRequest, stream wire.Master_RunStepServer) error {
	return s.leading(func(r *reign) error { return r.runStep(request, stream) })
}

func (s service) HoldJob(ctx context.Context, ref *wire.JobRef) (*wire.Empty, error) {
	return &wire.Empty{}, s.leading(func(r *reign) error { return r.holdJob(ctx, ref.Job) })
}

func (s service) CloseJob(ctx context.Context, end *wire.JobEnd) (*wire.Empty, error) {
	return &wire.Empty{}, s.leading(func(r *reign) error { return r.closeJob(ctx, end) })
}

func (s service) Serve(stream wire.Master_ServeServer) error {
	return s.leading(func(r *reign) error { return r.serve(stream) })
}
