package master

import (
	"context"

	"google.golang.org/grpc/status"

	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

// switchboard tells drivers which workers to dial for their executors.
type switchboard struct {
	wire.UnimplementedSwitchboardServer
	master *Master
}

func (s switchboard) Ring(ctx context.Context, call *wire.Call) (*wire.Empty, error) {
	r, j, err := s.find(ctx, call.Job)
	if err != nil {
		return nil, err
	}
	select {
	case j.calls <- call:
		return &wire.Empty{}, nil
	case <-j.closed:
		return nil, errClosed(call.Job, j.failure)
	case <-ctx.Done():
		return nil, status.FromContextError(ctx.Err()).Err()
	case <-r.ctx.Done():
		return nil, errNotLeading
	}
}

func (s switchboard) Listen(ref *wire.JobRef, stream wire.Switchboard_ListenServer) error {
	ctx := stream.Context()
	r, j, err := s.find(ctx, ref.Job)
	for err == nil {
		select {
		case call := <-j.calls:
			err = stream.Send(call)
		case <-j.closed:
			err = errClosed(ref.Job, j.failure)
		case <-ctx.Done():
			err = status.FromContextError(ctx.Err()).Err()
		case <-r.ctx.Done():
			err = errNotLeading
		}
	}
	return err
}

func (s switchboard) find(ctx context.Context, id string) (*reign, *job, error) {
	r, _ := s.master.current()
	if r == nil {
		return nil, nil, errNotLeading
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	j, err := r.jobFor(ctx, id)
	return r, j, err
}
