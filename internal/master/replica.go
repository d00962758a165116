package master

import (
	"context"
	"crypto/sha256"
	"errors"
	"os"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

const repairInterval = time.Second

// replica describes this master's own copy of the state.
func (m *Master) replica() (*wire.Replica, error) {
	state := m.state.view()
	encoded, encodeErr := proto.MarshalOptions{Deterministic: true}.Marshal(state)
	first, firstErr := m.entries.FirstIndex()
	last, lastErr := m.entries.LastIndex()
	snapshot, snapshotErr := strconv.ParseUint(m.raft.Stats()["last_snapshot_index"], 10, 64)
	digest := sha256.Sum256(encoded)
	r := &wire.Replica{
		AppliedIndex: state.AppliedIndex, Digest: digest[:], SnapshotIndex: snapshot,
		MissingBlobs: int64(len(m.blobs.missing())), Expires: m.identity.Expires().Unix(),
	}
	if last > 0 {
		r.LogEntries = last - first + 1
	}
	return r, errors.Join(encodeErr, firstErr, lastErr, snapshotErr)
}

// inspect asks another master about itself.
func (m *Master) inspect(ctx context.Context, address string) (*wire.Identity, error) {
	return m.identify(ctx, address, &wire.IdentifyRequest{WithReplica: true})
}

func (m *Master) identify(ctx context.Context, address string, request *wire.IdentifyRequest) (*wire.Identity, error) {
	ctx, cancel := context.WithTimeout(ctx, peerPatience)
	defer cancel()
	peer, err := m.blobs.peers.Get(address)
	if err != nil {
		return nil, err
	}
	return wire.NewMasterClient(peer).Identify(ctx, request)
}

// keepRepairing fetches the blobs that were stored while this master was away,
// so that they stay on a majority through one loss after another.
func (b *blobs) keepRepairing(ctx context.Context) {
	for trouble := ""; transport.Sleep(ctx, repairInterval); {
		var errs []error
		for _, sum := range b.missing() {
			errs = append(errs, b.obtain(ctx, sum))
		}
		if err := errors.Join(errs...); err != nil && err.Error() != trouble && ctx.Err() == nil {
			trouble = err.Error()
			b.master.log.Warn("cannot copy a blob from the other masters", "error", err)
		}
	}
}

// missing lists the blobs that the state names and that are not here.
func (b *blobs) missing() (sums [][]byte) {
	for _, sum := range b.master.state.blobs() {
		if _, err := os.Stat(b.store.Path(sum)); err != nil {
			sums = append(sums, sum)
		}
	}
	return sums
}
