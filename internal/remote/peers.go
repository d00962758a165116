package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// ErrUnreachable means that a worker did not answer, because it is dead,
// frozen or cut off, as against answering that it cannot read a block.
var ErrUnreachable = errors.New("unreachable")

// silentSeconds is how long a worker may leave all our calls waiting.
const silentSeconds = 10

var errSilent = fmt.Errorf("no answer for %d s", silentSeconds)

// peers moves blocks to and from workers.
type peers struct {
	id *trust.Identity

	mu      sync.Mutex
	workers map[lineage.WorkerID]*peer
}

type peer struct {
	id      lineage.WorkerID
	address string
	conn    *grpc.ClientConn // made on first use, under peers.mu
	heard   atomic.Uint64    // counts signs of life on all streams
}

func newPeers(id *trust.Identity) *peers {
	return &peers{id: id, workers: map[lineage.WorkerID]*peer{}}
}

// update takes addresses by worker id. An empty one ends the calls to a
// worker that is lost.
func (ps *peers) update(addresses map[string]string) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for name, address := range addresses {
		id := lineage.WorkerID(name)
		if address == "" {
			ps.remove(id)
		} else if ps.workers[id] == nil {
			ps.workers[id] = &peer{id: id, address: address}
		}
	}
}

func (ps *peers) remove(id lineage.WorkerID) {
	if p := ps.workers[id]; p != nil && p.conn != nil {
		p.conn.Close()
	}
	delete(ps.workers, id)
}

func (ps *peers) close() {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for id := range ps.workers {
		ps.remove(id)
	}
}

func (ps *peers) knows(id lineage.WorkerID) bool {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return ps.workers[id] != nil
}

// connect returns a peer that has its conn.
func (ps *peers) connect(id lineage.WorkerID) (*peer, error) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p := ps.workers[id]
	if p == nil {
		return nil, fmt.Errorf("worker %s is %w: the masters count it as lost", id, ErrUnreachable)
	}
	if p.conn == nil {
		conn, err := transport.Dial(p.address, ps.id, trust.Worker)
		if err != nil {
			return nil, err
		}
		p.conn = conn
	}
	return p, nil
}

func (ps *peers) begin(ctx context.Context, id lineage.WorkerID) (*transfer, error) {
	p, err := ps.connect(id)
	if err != nil {
		return nil, err
	}
	t := &transfer{peer: p, caller: ctx}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	go t.watch()
	return t, nil
}

func (ps *peers) fetch(ctx context.Context, job lineage.JobID, holder lineage.WorkerID, spans []lineage.Span) (io.ReadCloser, error) {
	request := &wire.FetchRequest{Job: string(job), Worker: string(holder), Spans: wire.NewSpans(spans)}
	return ps.read(ctx, holder, func(ctx context.Context, c wire.ShuffleClient) (grpc.ClientStream, error) {
		return c.Fetch(ctx, request)
	})
}

func (ps *peers) get(ctx context.Context, job lineage.JobID, holder lineage.WorkerID, id lineage.BlockID) (io.ReadCloser, error) {
	request := &wire.BlockRequest{Job: string(job), Worker: string(holder), Block: wire.NewBlockID(id)}
	return ps.read(ctx, holder, func(ctx context.Context, c wire.ShuffleClient) (grpc.ClientStream, error) {
		return c.Export(ctx, request)
	})
}

// read returns the bytes of the stream that open asks a worker for.
func (ps *peers) read(ctx context.Context, holder lineage.WorkerID, open func(context.Context, wire.ShuffleClient) (grpc.ClientStream, error)) (io.ReadCloser, error) {
	t, err := ps.begin(ctx, holder)
	if err != nil {
		return nil, err
	}
	err = t.await(func() (err error) {
		t.stream, err = open(t.ctx, wire.NewShuffleClient(t.peer.conn))
		return err
	})
	if err != nil {
		t.Close()
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{transport.NewChunkReader(t), t}, nil
}

func (ps *peers) put(ctx context.Context, job lineage.JobID, worker lineage.WorkerID, id lineage.BlockID, export func(io.Writer) error) error {
	header, err := proto.Marshal(&wire.BlockRequest{Job: string(job), Worker: string(worker), Block: wire.NewBlockID(id)})
	if err != nil {
		return err
	}
	t, err := ps.begin(ctx, worker)
	if err != nil {
		return err
	}
	defer t.Close()
	err = t.await(func() (err error) {
		t.stream, err = wire.NewShuffleClient(t.peer.conn).Import(t.ctx)
		return err
	})
	if err != nil {
		return err
	}
	if err = t.SendMsg(&wire.Chunk{Data: header}); err == nil {
		file := transport.NewChunkWriter(t)
		if err = export(file); err == nil {
			err = file.Flush()
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if err := t.stream.CloseSend(); err != nil {
		return err
	}
	return t.RecvMsg(&wire.Empty{})
}

// transfer is a stream to a worker that gives up when the worker falls silent.
type transfer struct {
	peer    *peer
	stream  grpc.ClientStream
	caller  context.Context
	ctx     context.Context
	cancel  context.CancelCauseFunc
	waiting atomic.Bool
}

// watch counts ticks, not time, so that a pause of this process is not
// blamed on the worker. Nor is a reader that is busy elsewhere.
func (t *transfer) watch() {
	heard, silence := t.peer.heard.Load(), 0
	for silence < silentSeconds && transport.Sleep(t.ctx, time.Second) {
		silence++
		if now := t.peer.heard.Load(); now != heard || !t.waiting.Load() {
			heard, silence = now, 0
		}
	}
	t.cancel(errSilent)
}

func (t *transfer) SendMsg(m any) error { return t.exchange(t.stream.SendMsg, m) }
func (t *transfer) RecvMsg(m any) error { return t.exchange(t.stream.RecvMsg, m) }

func (t *transfer) exchange(move func(any) error, m any) error {
	err := t.await(func() error { return move(m) })
	if err == nil {
		t.peer.heard.Add(1)
	}
	return err
}

func (t *transfer) Close() error {
	t.cancel(nil)
	return nil
}

// await runs something that waits for the worker, and classifies its error.
func (t *transfer) await(wait func() error) error {
	t.waiting.Store(true)
	err := wait()
	t.waiting.Store(false)
	switch code := status.Code(err); {
	case err == nil || errors.Is(err, io.EOF):
		return err
	case t.caller.Err() != nil:
		return context.Cause(t.caller)
	case code == codes.DataLoss || code == codes.PermissionDenied || code == codes.InvalidArgument:
		return fmt.Errorf("worker %s: %s", t.peer.id, transport.Reason(err))
	case t.ctx.Err() != nil:
		err = context.Cause(t.ctx)
	}
	return fmt.Errorf("worker %s at %s is %w: %s", t.peer.id, t.peer.address, ErrUnreachable, transport.Reason(err))
}
