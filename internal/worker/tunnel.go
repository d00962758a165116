package worker

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

const (
	ringInterval   = 2 * time.Second
	answerPatience = time.Minute
)

// tunnelService joins executors' streams to those of their drivers.
type tunnelService struct {
	wire.UnimplementedTunnelServer
	worker, address string

	mu      sync.Mutex
	masters *transport.Masters // set before any executor starts
	count   uint64
	waiting map[uint64]*call
}

// call is an executor's stream that waits for the driver's.
type call struct {
	job      string
	executor grpc.ServerStream
	driver   chan grpc.ServerStream
}

func newTunnelService(worker, address string) *tunnelService {
	return &tunnelService{worker: worker, address: address, waiting: map[uint64]*call{}}
}

func (s *tunnelService) ringThrough(masters *transport.Masters) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.masters = masters
}

func (s *tunnelService) Dial(stream wire.Tunnel_DialServer) error {
	c := &call{job: transport.Caller(stream.Context()).Name, executor: stream, driver: make(chan grpc.ServerStream, 1)}
	s.mu.Lock()
	s.count++
	masters, request := s.masters, &wire.Call{Job: c.job, Worker: s.worker, Address: s.address, Number: s.count}
	s.waiting[request.Number] = c
	s.mu.Unlock()
	defer s.take(request)
	if masters == nil {
		return status.Error(codes.Unavailable, "the worker is starting")
	}

	ctx, cancel := context.WithTimeout(stream.Context(), answerPatience)
	var ringer sync.WaitGroup
	ringer.Go(func() { keepRinging(ctx, masters, request) })
	var driver grpc.ServerStream
	select {
	case driver = <-c.driver:
	case <-ctx.Done():
	}
	cancel()
	ringer.Wait()
	if driver == nil {
		return status.Errorf(codes.DeadlineExceeded, "the driver of job %s did not answer within %v; it must be able to dial %s", c.job, answerPatience, s.address)
	}
	return relay(stream, driver)
}

// keepRinging rings until ctx ends, since a call may be lost with a connection.
func keepRinging(ctx context.Context, masters *transport.Masters, request *wire.Call) {
	for ctx.Err() == nil {
		_ = masters.Call(ctx, func(ctx context.Context, leader *grpc.ClientConn) error {
			_, err := wire.NewSwitchboardClient(leader).Ring(ctx, request)
			return err
		})
		transport.Sleep(ctx, ringInterval)
	}
}

// take returns a waiting call, once.
func (s *tunnelService) take(request *wire.Call) *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.waiting[request.Number]
	if c == nil || c.job != request.Job {
		return nil
	}
	delete(s.waiting, request.Number)
	return c
}

func (s *tunnelService) Answer(stream wire.Tunnel_AnswerServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	var request wire.Call
	if err := proto.Unmarshal(first.Data, &request); err != nil {
		return status.Error(codes.InvalidArgument, err.Error())
	}
	if err := checkCaller(stream.Context(), s.worker, request.Worker, request.Job); err != nil {
		return err
	}
	c := s.take(&request)
	if c == nil {
		return status.Error(codes.NotFound, "nobody waits on that call")
	}
	c.driver <- stream
	return relay(stream, c.executor)
}

// relay passes one direction of a connection. Its return ends the stream to,
// which ends the other direction's reading.
func relay(to, from grpc.ServerStream) error {
	if err := to.SendMsg(&wire.Chunk{}); err != nil {
		return err
	}
	return transport.Forward(to, from)
}
