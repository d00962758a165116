// Package master owns a cluster's replicated state and, on the leader, its
// scheduler. It knows plans and bytes, and never runs users' code.
//
// Every master applies the log to a state. The leader acts through a reign,
// which it builds from that state, which runs ahead of the log, and which is
// thrown away whenever the two may have parted.
//
// It is an engine part, not offered to users: it may change in any release.
package master

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/gamelan-dataflow/gamelan/internal/blob"
	"github.com/gamelan-dataflow/gamelan/internal/gossip"
	"github.com/gamelan-dataflow/gamelan/internal/process"
	"github.com/gamelan-dataflow/gamelan/internal/release"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

// Config describes a master.
type Config struct {
	Name        string
	Dir         string
	Credentials string // the masters' file

	Listen       string   // for gRPC and Raft
	GossipListen string   // for TCP and UDP
	Advertise    string   // the host that others dial, if not that of Listen
	Join         []string // where other masters gossip

	// Peers gives the address of each of a new cluster's masters by name, this
	// one's too. None means the founders that the credentials list, if any, and
	// otherwise that it is alone. Once Dir has a log, that decides.
	Peers map[string]string

	// SnapshotEvery is how many entries the log gathers before a snapshot; zero
	// means 2,048. Half as many are kept after one.
	SnapshotEvery uint64

	// HTTP and Page are the URLs at which the caller serves the master's figures
	// and its page, if it does. Unless Page is HTTPS, it works only on this host.
	HTTP, Page string

	Log *slog.Logger
}

// Master is a running master.
type Master struct {
	name      string
	address   string
	log       *slog.Logger
	authority trust.Authority
	identity  *trust.Identity
	state     *state
	entries   raft.LogStore
	raft      *raft.Raft
	gossip    *gossip.Node
	blobs     *blobs
	http      string
	page      string
	tally     tally

	closers []func() error // run last first

	mu      sync.Mutex
	reign   *reign        // nil unless it leads
	crowned chan struct{} // closed when the next reign begins
}

// Start opens a master's folder and ports.
func Start(c Config) (*Master, error) {
	m := &Master{name: c.Name, log: c.Log, http: c.HTTP, page: c.Page, state: newState(), crowned: make(chan struct{})}
	if err := m.start(c); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	m.log.Info("master started", "name", m.name, "address", m.address, "gossip", m.GossipAddress(), "http", m.http, "release", release.Version())
	return m, nil
}

func (m *Master) start(c Config) error {
	if err := wire.CheckName("the master's name", c.Name); err != nil {
		return err
	}
	file, identity, err := trust.Load(c.Credentials, trust.Master)
	if err != nil {
		return err
	}
	m.authority, m.identity = file.Signer(), identity
	unlock, err := process.LockDir(c.Dir, "master")
	if err != nil {
		return err
	}
	m.onClose(unlock)

	listener, address, err := transport.Listen(c.Listen, c.Advertise)
	if err != nil {
		return err
	}
	m.address = address
	port := sharePort(listener, address, identity, m.log)
	m.onClose(port.close)
	founders, err := m.founders(c.Peers, file.Founders)
	if err != nil {
		return err
	}
	if err := m.openLog(c, founders, port.raft); err != nil {
		return err
	}

	store, err := blob.OpenDurable(filepath.Join(c.Dir, "blobs"))
	if err != nil {
		return err
	}
	m.blobs = &blobs{master: m, store: store, peers: transport.NewPool(identity, trust.Master)}
	m.onClose(m.blobs.close)

	m.gossip, err = gossip.Start(gossip.Config{
		Name: gossip.Incarnation(c.Name), Listen: c.GossipListen, Advertise: c.Advertise,
		Seeds: c.Join, Memory: filepath.Join(c.Dir, "masters"), Key: file.GossipKey, Master: address, Log: m.log,
	})
	if err != nil {
		return err
	}
	m.onClose(m.gossip.Close)

	server := transport.NewServer(identity, access)
	wire.RegisterMasterServer(server, service{master: m})
	wire.RegisterSwitchboardServer(server, switchboard{master: m})
	wire.RegisterAdminServer(server, admin{service: service{master: m}})
	wire.RegisterJobsServer(server, jobService{service: service{master: m}})
	wire.RegisterBlobsServer(server, m.blobs)
	var loops sync.WaitGroup
	ctx, stop := context.WithCancel(context.Background())
	loops.Go(func() { _ = server.Serve(port.grpc) }) // It returns only when stopped.
	loops.Go(func() { m.hurryElection(ctx) })
	loops.Go(func() { m.lead(ctx) })
	loops.Go(func() { identity.Follow(ctx, c.Credentials, m.log) })
	loops.Go(func() { m.blobs.keepSweeping(ctx) })
	loops.Go(func() { m.blobs.keepRepairing(ctx) })
	m.closers = append(m.closers, func() error {
		// The reign ends first, or it would take broken streams for lost workers.
		stop()
		m.blobs.peers.Close()
		server.Stop()
		err := m.raft.Shutdown().Error()
		loops.Wait()
		return err
	})
	return nil
}

func (m *Master) onClose(f func()) {
	m.closers = append(m.closers, func() error { f(); return nil })
}

// Close stops the master. Open jobs stay in its log.
func (m *Master) Close() (err error) {
	for i := len(m.closers) - 1; i >= 0; i-- {
		err = errors.Join(err, m.closers[i]())
	}
	m.closers = nil
	return err
}

// Address is where the master serves.
func (m *Master) Address() string { return m.address }

// GossipAddress is where other nodes can join it.
func (m *Master) GossipAddress() string { return m.gossip.Address() }

// lead reigns whenever Raft has elected this master.
func (m *Master) lead(ctx context.Context) {
	for ctx.Err() == nil {
		if m.raft.State() != raft.Leader {
			select {
			case <-m.raft.LeaderCh():
			case <-ctx.Done():
			}
			continue
		}
		if err := m.reignOnce(ctx); ctx.Err() == nil {
			m.log.Warn("stopped leading", "reason", err)
			transport.Sleep(ctx, 100*time.Millisecond)
		}
	}
}

func (m *Master) reignOnce(ctx context.Context) error {
	term := m.raft.CurrentTerm()
	ctx, end := context.WithCancelCause(ctx)
	var loops sync.WaitGroup
	defer loops.Wait()
	defer end(nil)
	loops.Go(func() {
		// LeaderCh drops transitions, so it only says when to look.
		for ctx.Err() == nil && m.raft.State() == raft.Leader && m.raft.CurrentTerm() == term {
			select {
			case <-m.raft.LeaderCh():
			case <-ctx.Done():
			}
		}
		end(raft.ErrLeadershipLost)
	})

	r, err := m.beginReign(ctx)
	if err != nil {
		return err
	}
	m.log.Info("leading", "epoch", r.epoch)
	m.tally.add(func(c *Counts) { c.Reigns++ })
	loops.Go(func() { end(r.recorder.run(ctx)) })
	m.setReign(r)
	defer m.setReign(nil)
	for transport.Sleep(ctx, tick) {
		r.tick()
	}
	return context.Cause(ctx)
}

func (m *Master) setReign(r *reign) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.reign = r; r != nil {
		close(m.crowned)
		m.crowned = make(chan struct{})
	}
}

// current returns the reign or, if there is none, a channel that is closed
// when one begins.
func (m *Master) current() (*reign, <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.reign == nil || m.reign.ctx.Err() != nil {
		return nil, m.crowned
	}
	return m.reign, nil
}
