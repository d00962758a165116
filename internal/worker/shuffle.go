package worker

import (
	"context"
	"io"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

const openPatience = 5 * time.Second

var access = transport.Access{
	wire.Shuffle_Fetch_FullMethodName:  {trust.Client, trust.Driver, trust.Executor},
	wire.Shuffle_Import_FullMethodName: {trust.Client, trust.Driver},
	wire.Shuffle_Export_FullMethodName: {trust.Client, trust.Driver},
	wire.Tunnel_Dial_FullMethodName:    {trust.Executor},
	wire.Tunnel_Answer_FullMethodName:  {trust.Client, trust.Driver},
}

// shuffleService serves blocks to executors and drivers.
type shuffleService struct {
	wire.UnimplementedShuffleServer
	worker  string
	scratch *scratch
	drivers *drivers
}

// checkCaller refuses a call that is meant for another worker than self, or for
// another job than the caller's.
func checkCaller(ctx context.Context, self, worker, job string) error {
	if caller := transport.Caller(ctx); !caller.MayUse(job) {
		own, _ := caller.Job()
		return status.Errorf(codes.PermissionDenied, "the credentials of job %s are not good for job %s", own, job)
	}
	if worker != self {
		return status.Errorf(codes.Unavailable, "worker %s has taken its place", self)
	}
	return nil
}

// readable returns a job's blocks, if the caller may read them.
func (s *shuffleService) readable(ctx context.Context, worker, job string) (*shuffle.Store, error) {
	if err := checkCaller(ctx, s.worker, worker, job); err != nil {
		return nil, err
	}
	store := s.scratch.find(job)
	if store == nil {
		return nil, status.Errorf(codes.DataLoss, "job %s is not open here", job)
	}
	return store, nil
}

func (s *shuffleService) Export(request *wire.BlockRequest, stream wire.Shuffle_ExportServer) error {
	store, err := s.readable(stream.Context(), request.Worker, request.Job)
	if err != nil {
		return err
	}
	out := transport.NewChunkWriter(stream)
	if err := store.Export(out, request.Block.Lineage()); err != nil {
		return status.Errorf(codes.DataLoss, "cannot read block %v: %v", request.Block.Lineage(), err)
	}
	return out.Flush()
}

func (s *shuffleService) Fetch(request *wire.FetchRequest, stream wire.Shuffle_FetchServer) error {
	store, err := s.readable(stream.Context(), request.Worker, request.Job)
	if err != nil {
		return err
	}
	out := transport.NewChunkWriter(stream)
	for _, span := range request.Spans {
		if err := store.Send(out, span.Lineage()); err != nil {
			// The reader tells which span failed by how far it got.
			if err := out.Flush(); err != nil {
				return err
			}
			return status.Errorf(codes.DataLoss, "cannot read block %v: %v", span.Block.Lineage(), err)
		}
	}
	return out.Flush()
}

func (s *shuffleService) Import(stream wire.Shuffle_ImportServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	var request wire.BlockRequest
	if err := proto.Unmarshal(first.Data, &request); err != nil {
		return status.Error(codes.InvalidArgument, err.Error())
	}
	if err := checkCaller(stream.Context(), s.worker, request.Worker, request.Job); err != nil {
		return err
	}
	if err := s.drivers.checkOwner(stream.Context()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(stream.Context(), openPatience)
	defer cancel()
	store := s.scratch.await(ctx, request.Job)
	if store == nil {
		return status.Errorf(codes.Unavailable, "job %s is not open here", request.Job)
	}
	block := &countingReader{Reader: transport.NewChunkReader(stream)}
	err = store.Import(request.Block.Lineage(), block)
	if err == nil && s.scratch.find(request.Job) == nil {
		err = store.Close() // The import may have made a closed job's folder again.
	}
	if err != nil {
		return status.Errorf(codes.DataLoss, "cannot store block %v: %v", request.Block.Lineage(), err)
	}
	s.scratch.count(request.Job, request.Block.Lineage().Stage, block.size)
	return stream.SendAndClose(&wire.Empty{})
}

type countingReader struct {
	io.Reader
	size int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.size += int64(n)
	return n, err
}
