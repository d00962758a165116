// Package blob owns bytes that are named by their SHA-256: binaries, and
// whatever is too large for a message or an entry of the masters' log.
//
// It is an engine part, not offered to users: it may change in any release.
package blob

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"google.golang.org/grpc"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

// InlineLimit is the most bytes that a payload holds in place.
const InlineLimit = 128 << 10

// Pack returns the payload for data. If that names a blob, the caller must
// store data wherever the payload goes.
func Pack(data []byte) *wire.Payload {
	if len(data) <= InlineLimit {
		return &wire.Payload{Inline: data}
	}
	sum := sha256.Sum256(data)
	return &wire.Payload{Sha256: sum[:]}
}

// Upload gives a master a blob, unless it has it.
func Upload(ctx context.Context, master *grpc.ClientConn, sum []byte, content io.Reader) error {
	client := wire.NewBlobsClient(master)
	if has, err := client.Has(ctx, &wire.BlobRef{Sha256: sum}); err != nil || has.Present {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := client.Put(ctx)
	if err != nil {
		return err
	}
	if err := transport.SendAll(stream, content); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	stored, err := stream.CloseAndRecv()
	if err != nil {
		return err
	}
	return verify(sum, stored.Sha256)
}

// Download returns a payload's bytes, asking a master if it names a blob.
func Download(ctx context.Context, master *grpc.ClientConn, p *wire.Payload) ([]byte, error) {
	if len(p.GetSha256()) == 0 {
		return p.GetInline(), nil
	}
	stream, err := wire.NewBlobsClient(master).Get(ctx, &wire.BlobRef{Sha256: p.Sha256})
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(transport.NewChunkReader(stream))
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(data)
	return data, verify(p.Sha256, sum[:])
}

func verify(want, got []byte) error {
	if !bytes.Equal(want, got) {
		return fmt.Errorf("blob %x is damaged: its bytes have the SHA-256 %x", want, got)
	}
	return nil
}
