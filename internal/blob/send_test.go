package blob

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

// receiver counts the copies that a master is sent.
type receiver struct {
	wire.UnimplementedBlobsServer
	store  *Store
	copies atomic.Int64
}

func (r *receiver) Has(_ context.Context, ref *wire.BlobRef) (*wire.Presence, error) {
	return &wire.Presence{Present: r.store.Has(ref.Sha256)}, nil
}

func (r *receiver) Put(stream wire.Blobs_PutServer) error {
	r.copies.Add(1)
	sum, err := r.store.Put(transport.NewChunkReader(stream))
	if err != nil {
		return err
	}
	return stream.SendAndClose(&wire.BlobRef{Sha256: sum})
}

func orPanic[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *receiver) serve(t *testing.T, id *trust.Identity) *grpc.ClientConn {
	r.store = orPanic(OpenCache(t.TempDir()))
	server := transport.NewServer(id, transport.Access{
		wire.Blobs_Has_FullMethodName: {trust.Master},
		wire.Blobs_Put_FullMethodName: {trust.Master},
	})
	wire.RegisterBlobsServer(server, r)
	listener := orPanic(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = server.Serve(listener) }() // It returns when stopped.
	t.Cleanup(server.Stop)
	conn := orPanic(transport.Dial(listener.Addr().String(), id, trust.Master))
	t.Cleanup(func() { conn.Close() })
	return conn
}

func TestABurstOfSendsMakesOneCopyOnEachMaster(t *testing.T) {
	id := orPanic(orPanic(trust.NewCluster()).Identity(trust.Master))
	store := orPanic(OpenCache(t.TempDir()))
	sum := orPanic(store.Put(bytes.NewReader(make([]byte, 4<<20))))
	var receivers [2]receiver
	var senders sync.WaitGroup
	for i := range receivers {
		conn := receivers[i].serve(t, id)
		for range 8 {
			senders.Go(func() {
				if err := store.Send(t.Context(), conn, sum); err != nil || !receivers[i].store.Has(sum) {
					t.Errorf("master %d lacks the blob after Send: %v", i, err)
				}
			})
		}
	}
	senders.Wait()
	for i := range receivers {
		if n := receivers[i].copies.Load(); n != 1 {
			t.Errorf("master %d was sent %d copies, want 1", i, n)
		}
	}
}
