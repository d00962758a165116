package master

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"
)

// This file steers hashicorp/raft 1.7 round three of its faults.
//
// Heartbeats that are handled beside its main loop can make states diverge when
// a partition heals, so here they are not.
//
// A pipeline of entries can block for good if its follower fails while two more
// are being sent. That follower then gets no entries, and the leader cannot shut
// down. So there are no pipelines; a leader writes one batch at a time anyway.
//
// A follower whose log reaches a leader's snapshot, and conflicts with it,
// installs that snapshot for ever. A monotonic store has Raft delete the log,
// but Raft still remembers where it ended, and goes on rejecting entries. So
// each snapshot is followed by a marker: an entry at the snapshot's own index
// and term, which Raft takes for the new end of its log, and which is not stored.

// entryStore is the log's entries.
type entryStore struct {
	raft.LogStore
	marker atomic.Pointer[raft.Log] // while one is with Raft
}

func (*entryStore) IsMonotonic() bool { return true }

// GetLog gives a marker something to replace: an entry of no term.
func (s *entryStore) GetLog(index uint64, entry *raft.Log) error {
	err := s.LogStore.GetLog(index, entry)
	if marker := s.marker.Load(); marker != nil && marker.Index == index && errors.Is(err, raft.ErrLogNotFound) {
		*entry = raft.Log{Index: index, Type: raft.LogNoop}
		return nil
	}
	return err
}

func (s *entryStore) StoreLogs(entries []*raft.Log) error {
	if len(entries) == 1 && entries[0] == s.marker.Load() {
		return nil
	}
	return s.LogStore.StoreLogs(entries)
}

// orderedTransport hands every request to Raft's main loop, in order.
type orderedTransport struct {
	*raft.NetworkTransport
	entries  *entryStore
	requests chan raft.RPC
	stop     context.CancelFunc
	relay    sync.WaitGroup
}

func newOrderedTransport(network *raft.NetworkTransport, entries *entryStore) *orderedTransport {
	ctx, stop := context.WithCancel(context.Background())
	t := &orderedTransport{NetworkTransport: network, entries: entries, requests: make(chan raft.RPC), stop: stop}
	t.relay.Go(func() {
		for {
			select {
			case rpc := <-network.Consumer():
				t.pass(ctx, rpc)
			case <-ctx.Done():
				return
			}
		}
	})
	return t
}

func (*orderedTransport) SetHeartbeatHandler(func(raft.RPC)) {}

func (*orderedTransport) AppendEntriesPipeline(raft.ServerID, raft.ServerAddress) (raft.AppendPipeline, error) {
	return nil, raft.ErrPipelineReplicationNotSupported
}

func (t *orderedTransport) Consumer() <-chan raft.RPC { return t.requests }

func (t *orderedTransport) Close() error {
	t.stop()
	t.relay.Wait()
	return t.NetworkTransport.Close()
}

func (t *orderedTransport) pass(ctx context.Context, rpc raft.RPC) {
	install, ok := rpc.Command.(*raft.InstallSnapshotRequest)
	if !ok {
		t.send(ctx, rpc)
		return
	}
	answer := t.call(ctx, rpc)
	if response, ok := answer.Response.(*raft.InstallSnapshotResponse); ok && response.Success {
		marker := &raft.Log{Index: install.LastLogIndex, Term: install.LastLogTerm, Type: raft.LogNoop}
		t.entries.marker.Store(marker)
		// If a later term has begun and this is refused, the next snapshot brings another.
		t.call(ctx, raft.RPC{Command: &raft.AppendEntriesRequest{RPCHeader: install.RPCHeader, Term: install.Term, Entries: []*raft.Log{marker}}})
		if ctx.Err() == nil { // Otherwise Raft may still be at it.
			t.entries.marker.Store(nil)
		}
	}
	rpc.RespChan <- answer
}

func (t *orderedTransport) send(ctx context.Context, rpc raft.RPC) {
	select {
	case t.requests <- rpc:
	case <-ctx.Done():
	}
}

func (t *orderedTransport) call(ctx context.Context, rpc raft.RPC) raft.RPCResponse {
	answers := make(chan raft.RPCResponse, 1)
	rpc.RespChan = answers
	t.send(ctx, rpc)
	select {
	case answer := <-answers:
		return answer
	case <-ctx.Done():
		return raft.RPCResponse{Error: raft.ErrTransportShutdown}
	}
}
