package master

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/hashicorp/raft"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/gamelan-dataflow/gamelan/internal/blob"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

const (
	copyTimeout = 5 * time.Minute

	// blobGrace is how long a blob that no job names is kept, such as a binary
	// that may be run again.
	blobGrace     = 30 * time.Minute
	sweepInterval = 5 * time.Minute
)

// blobs serves this master's blobs, and copies them to and from the others.
type blobs struct {
	wire.UnimplementedBlobsServer
	master  *Master
	store   *blob.Store
	peers   *transport.Pool
	copiers sync.WaitGroup
}

func (b *blobs) close() {
	b.peers.Close()
	b.copiers.Wait()
}

func (b *blobs) Has(ctx context.Context, ref *wire.BlobRef) (*wire.Presence, error) {
	if err := b.master.checkBlobCaller(ctx, nil); err != nil {
		return nil, err
	}
	return &wire.Presence{Present: b.store.Has(ref.Sha256)}, nil
}

func (b *blobs) Put(stream wire.Blobs_PutServer) error {
	if err := b.master.checkBlobCaller(stream.Context(), nil); err != nil {
		return err
	}
	sum, err := b.store.Put(&upload{Reader: transport.NewChunkReader(stream)})
	if err != nil {
		return fmt.Errorf("master %s cannot store a blob: %w", b.master.name, err)
	}
	return stream.SendAndClose(&wire.BlobRef{Sha256: sum})
}

func (b *blobs) Get(ref *wire.BlobRef, stream wire.Blobs_GetServer) error {
	if err := b.master.checkBlobCaller(stream.Context(), ref.Sha256); err != nil {
		return err
	}
	// A master that asks is itself searching, and must not be asked back.
	if transport.Caller(stream.Context()).Role != trust.Master {
		if err := b.obtain(stream.Context(), ref.Sha256); err != nil {
			return err
		}
	}
	f, err := os.Open(b.store.Path(ref.Sha256))
	if err != nil {
		return status.Errorf(codes.NotFound, "master %s: %v", b.master.name, err)
	}
	defer f.Close()
	return transport.SendAll(stream, f)
}

func (b *blobs) others() (others []raft.Server) {
	for _, server := range voters(b.master.servers()) {
		if string(server.ID) != b.master.name {
			others = append(others, server)
		}
	}
	return others
}

// obtain makes sure that a blob is here, asking the other masters for it.
func (b *blobs) obtain(ctx context.Context, sum []byte) error {
	if b.store.Has(sum) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()
	err := b.withOthers(1, func(peer *grpc.ClientConn) error { return b.store.Fetch(ctx, peer, sum) })
	if err != nil {
		return status.Errorf(codes.NotFound, "no master has blob %x: %v", sum, err)
	}
	return nil
}

// replicate returns once a majority of masters has a blob that is here.
func (b *blobs) replicate(sum []byte) error {
	if !b.store.Has(sum) {
		return status.Errorf(codes.FailedPrecondition, "blob %x was not uploaded", sum)
	}
	err := b.withOthers(len(voters(b.master.servers()))/2, func(peer *grpc.ClientConn) error {
		ctx, cancel := context.WithTimeout(context.Background(), copyTimeout)
		defer cancel()
		return b.store.Send(ctx, peer, sum)
	})
	if err != nil {
		return status.Errorf(codes.Unavailable, "cannot store blob %x on a majority of masters: %v", sum, err)
	}
	return nil
}

// withOthers runs do for all other masters at once, and returns when enough
// have succeeded. The rest go on in the background.
func (b *blobs) withOthers(enough int, do func(*grpc.ClientConn) error) error {
	others := b.others()
	results := make(chan error, len(others))
	for _, server := range others {
		b.copiers.Go(func() {
			peer, err := b.peers.Get(string(server.Address))
			if err == nil {
				err = do(peer)
			}
			results <- err
		})
	}
	errs := []error{errors.New("too few masters could help")}
	for pending := len(others); enough > 0; pending-- {
		if pending < enough {
			return errors.Join(errs...)
		}
		if err := <-results; err != nil {
			errs = append(errs, err)
		} else {
			enough--
		}
	}
	return nil
}

// admit readies a client's payloads to be named in the log.
func (b *blobs) admit(payloads ...*wire.Payload) error {
	for _, p := range payloads {
		if size := len(p.GetInline()); size > blob.InlineLimit {
			return invalid("%d bytes must be sent as a blob: the limit in place is %d", size, blob.InlineLimit)
		}
		if len(p.GetSha256()) > 0 {
			if err := b.replicate(p.Sha256); err != nil {
				return err
			}
		}
	}
	return nil
}

// pack makes a payload that the log may name.
func (b *blobs) pack(m proto.Message) (*wire.Payload, error) {
	data, err := proto.Marshal(m)
	if err != nil {
		return nil, err
	}
	p := blob.Pack(data)
	if p.Sha256 != nil {
		if _, err := b.store.Put(bytes.NewReader(data)); err != nil {
			return nil, err
		}
	}
	return p, b.admit(p)
}

func (b *blobs) read(ctx context.Context, p *wire.Payload) ([]byte, error) {
	if len(p.GetSha256()) == 0 {
		return p.GetInline(), nil
	}
	if err := b.obtain(ctx, p.Sha256); err != nil {
		return nil, err
	}
	return b.store.Read(p.Sha256)
}

func (b *blobs) unpack(ctx context.Context, p *wire.Payload, m proto.Message) error {
	data, err := b.read(ctx, p)
	if err != nil {
		return err
	}
	return proto.Unmarshal(data, m)
}

func (b *blobs) keepSweeping(ctx context.Context) {
	for transport.Sleep(ctx, sweepInterval) {
		// A master that is out of touch does not know what is in use.
		r := b.master.raft
		if leader, _ := r.LeaderWithID(); leader == "" || r.AppliedIndex() < r.CommitIndex() {
			continue
		}
		if err := b.store.Sweep(b.master.state.blobs(), time.Now().Add(-blobGrace)); err != nil {
			b.master.log.Warn("cannot delete old blobs", "error", err)
		}
	}
}
