package remote

import (
	"context"
	"fmt"
	"net"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// DialDriver connects to the listener of [Job.Listen], and waits a minute for
// there to be one. Ending ctx later does not close the connection. Making one
// takes a round trip to the leader, so keep it for further requests.
func (e *Executor) DialDriver(ctx context.Context) (net.Conn, error) {
	conn, err := e.peers.tunnel(ctx, context.Background(), e.Worker, func(ctx context.Context, worker wire.TunnelClient) (wire.Tunnel_DialClient, error) {
		return worker.Dial(ctx)
	})
	if err != nil {
		return nil, fmt.Errorf("connecting to the job's driver: %w", err)
	}
	return conn, nil
}

// tunnel opens a connection through a worker within ctx. It lasts until it is
// closed or life ends.
func (ps *peers) tunnel(ctx, life context.Context, worker lineage.WorkerID, open func(context.Context, wire.TunnelClient) (wire.Tunnel_DialClient, error)) (net.Conn, error) {
	p, err := ps.connect(worker)
	if err != nil {
		return nil, err
	}
	life, end := context.WithCancel(life)
	stop := context.AfterFunc(ctx, end)
	stream, err := open(life, wire.NewTunnelClient(p.conn))
	if err == nil {
		_, err = stream.Recv()
	}
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		end()
		return nil, plain(err)
	}
	return transport.NewConn(stream, end), nil
}

// Listen accepts the connections of this job's executors, and of nobody else.
// It opens no port: the driver dials a worker when an executor there calls.
// A job has one listener at a time. It ends with the job, as do its connections.
func (j *Job) Listen() net.Listener {
	l := &listener{job: j, accepted: make(chan net.Conn)}
	l.ctx, l.stop = context.WithCancel(j.ctx)
	l.loops.Go(func() {
		for ; l.ctx.Err() == nil; transport.Sleep(l.ctx, 4*retryPause) {
			_ = j.client.masters.Call(l.ctx, l.takeCalls) // The job's own calls report a cluster that is gone.
		}
	})
	return l
}

type listener struct {
	job      *Job
	ctx      context.Context
	stop     context.CancelFunc
	accepted chan net.Conn
	loops    sync.WaitGroup
}

func (l *listener) takeCalls(ctx context.Context, leader *grpc.ClientConn) error {
	calls, err := wire.NewSwitchboardClient(leader).Listen(ctx, &wire.JobRef{Job: string(l.job.id)})
	if err != nil {
		return err
	}
	for {
		call, err := calls.Recv()
		if err != nil {
			return err
		}
		l.loops.Go(func() { l.answer(call) })
	}
}

// answer leaves a failure to the worker, which rings again and tells the executor.
func (l *listener) answer(call *wire.Call) {
	peers := l.job.client.peers
	peers.update(map[string]string{call.Worker: call.Address})
	conn, err := peers.tunnel(l.ctx, l.job.ctx, lineage.WorkerID(call.Worker), func(ctx context.Context, worker wire.TunnelClient) (wire.Tunnel_AnswerClient, error) {
		header, err := proto.Marshal(call)
		if err != nil {
			return nil, err
		}
		stream, err := worker.Answer(ctx)
		if err != nil {
			return nil, err
		}
		return stream, stream.Send(&wire.Chunk{Data: header})
	})
	if err != nil {
		return
	}
	select {
	case l.accepted <- conn:
	case <-l.ctx.Done():
		conn.Close()
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.stop()
	l.loops.Wait()
	return nil
}

func (l *listener) Addr() net.Addr { return jobAddr(l.job.id) }

type jobAddr lineage.JobID

func (jobAddr) Network() string  { return "gamelan" }
func (a jobAddr) String() string { return string(a) }
