// Package worker owns one host's part in a cluster: it starts executors for
// the leader's tasks, and serves the blocks that they write. It knows plans and
// bytes, and runs users' code only in other processes.
//
// A worker lives as a series of incarnations, each of which owns its blocks and
// ends when the masters count it as lost. An incarnation has one session with
// each leader, which owns its executors. The drivers of detached jobs belong to
// the incarnation.
//
// It is an engine part, not offered to users: it may change in any release.
package worker

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/gamelan-dataflow/gamelan/internal/blob"
	"github.com/gamelan-dataflow/gamelan/internal/gossip"
	"github.com/gamelan-dataflow/gamelan/internal/process"
	"github.com/gamelan-dataflow/gamelan/internal/release"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

const retryPause = 100 * time.Millisecond

// Config describes a worker.
type Config struct {
	Name        string
	Dir         string
	Credentials string   // the workers' file
	Slots       int      // zero means all cores
	Memory      int64    // zero leaves it to jobs
	PassEnv     []string // variables that jobs inherit, besides the harmless ones

	Listen       string   // for gRPC
	GossipListen string   // for TCP and UDP
	Advertise    string   // the host that others dial, if not that of Listen
	Join         []string // where masters gossip

	Figures *Figures // kept up to date, unless nil
	HTTP    string   // the URL at which the caller serves those, if it does

	Log *slog.Logger
}

type worker struct {
	Config
	identity  *trust.Identity
	gossipKey []byte
	cache     *blob.Store
}

// Run works until ctx ends, and leaves no executor or block behind.
func Run(ctx context.Context, c Config) (err error) {
	if err := wire.CheckName("the worker's name", c.Name); err != nil {
		return err
	} else if err := wire.CheckName("the id that is made of the worker's name", gossip.Incarnation(c.Name)); err != nil {
		return err
	}
	file, identity, err := trust.Load(c.Credentials, trust.Worker)
	if err != nil {
		return err
	}
	c.Slots, c.Figures = cmp.Or(c.Slots, runtime.GOMAXPROCS(0)), cmp.Or(c.Figures, new(Figures))
	c.Figures.Slots.Store(int64(c.Slots))
	c.Figures.identity.Store(identity)
	if c.Dir, err = filepath.Abs(c.Dir); err != nil {
		return err
	}
	unlock, err := process.LockDir(c.Dir, "worker")
	if err != nil {
		return err
	}
	defer unlock()
	w := &worker{Config: c, identity: identity, gossipKey: file.GossipKey}
	if w.cache, err = blob.OpenCache(filepath.Join(c.Dir, "blobs")); err != nil {
		return err
	}
	if err := os.MkdirAll(w.logDir(), 0o700); err != nil {
		return err
	}
	var follower sync.WaitGroup
	defer follower.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	follower.Go(func() { identity.Follow(ctx, c.Credentials, c.Log) })
	for {
		if err := w.incarnate(ctx); err != nil || !transport.Sleep(ctx, retryPause) {
			return err
		}
	}
}

func (w *worker) logDir() string { return filepath.Join(w.Dir, "logs") }

type incarnation struct {
	*worker
	info    *wire.Worker
	masters *transport.Masters
	scratch *scratch
	drivers *drivers
}

// incarnate returns nil when ctx ends or the incarnation is lost.
func (w *worker) incarnate(ctx context.Context) error {
	id := gossip.Incarnation(w.Name)
	scratch, err := openScratch(filepath.Join(w.Dir, "scratch"), w.Log, &w.Figures.StoredBytes)
	if err != nil {
		return err
	}
	defer scratch.close()

	listener, address, err := transport.Listen(w.Listen, w.Advertise)
	if err != nil {
		return err
	}
	drivers := newDrivers(ctx)
	defer drivers.close()
	server := transport.NewServer(w.identity, access)
	wire.RegisterShuffleServer(server, &shuffleService{worker: id, scratch: scratch, drivers: drivers})
	tunnels := newTunnelService(id, address)
	wire.RegisterTunnelServer(server, tunnels)
	var loops sync.WaitGroup
	defer loops.Wait()
	defer server.Stop()
	loops.Go(func() { _ = server.Serve(listener) }) // If it fails, readers will have us evicted.

	node, err := gossip.Start(gossip.Config{
		Name: id, Listen: w.GossipListen, Advertise: w.Advertise,
		Seeds: w.Join, Memory: filepath.Join(w.Dir, "masters"), Key: w.gossipKey, Log: w.Log,
	})
	if err != nil {
		return err
	}
	defer node.Close()
	masters := transport.NewMasters(w.identity, node.Masters)
	defer masters.Close()
	tunnels.ringThrough(masters)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer drivers.stop() // first of all, since their jobs go on elsewhere
	loops.Go(func() { masters.Watch(ctx) })

	w.Log.Info("worker started", "worker", id, "address", address, "slots", w.Slots, "http", w.HTTP, "release", release.Version())
	if !node.AwaitMasters(ctx, 1) {
		return nil
	}
	in := &incarnation{worker: w, masters: masters, scratch: scratch, drivers: drivers, info: &wire.Worker{
		Id: id, Name: w.Name, Address: address, Host: remote.HostID(), Os: runtime.GOOS, Arch: runtime.GOARCH,
		Pid: int64(os.Getpid()), Cores: int64(runtime.GOMAXPROCS(0)), Slots: int64(w.Slots), Memory: w.Memory,
		Http: w.HTTP, Release: release.Version(),
	}}
	return in.followLeaders(ctx)
}

func (in *incarnation) followLeaders(ctx context.Context) error {
	for logged := ""; ; {
		err := in.masters.Call(ctx, func(ctx context.Context, leader *grpc.ClientConn) error {
			return newSession(in, leader).run(ctx)
		})
		switch code := status.Code(err); {
		case ctx.Err() != nil:
			return nil
		case code == codes.Aborted:
			in.Figures.Losses.Add(1)
			in.Log.Warn("counted as lost; starting afresh", "worker", in.info.Id, "reason", transport.Reason(err))
			return nil
		case code == codes.InvalidArgument || code == codes.PermissionDenied:
			return errors.New("the masters refuse this worker: " + transport.Reason(err))
		case err.Error() != logged:
			logged = err.Error()
			in.Log.Warn("looking for the leader", "reason", err)
		}
		transport.Sleep(ctx, retryPause)
	}
}
