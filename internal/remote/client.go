// Package remote is what a job's binary links to take part in a cluster: as a
// driver through [Client] and [Job], or under a worker as an [Executor] or a
// [DetachedDriver].
//
// It is an engine part, not offered to users: it may change in any release.
package remote

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

const (
	queryTimeout = 4800 * time.Millisecond
	retryPause   = 50 * time.Millisecond

	// An open job waits this long for any master to answer, and for masters
	// that answer to elect a leader.
	masterPatience = 30 * time.Second
	quorumPatience = 10 * time.Minute
)

// Client is a driver's link to a cluster. It is safe for concurrent use.
type Client struct {
	file    trust.File
	masters *transport.Masters
	peers   *peers
	patient bool // it never gives up on the masters
	streams streamTeller
}

// Dial reads a cluster.json. It opens no connection yet.
func Dial(clusterFile string) (*Client, error) {
	if clusterFile == ownCluster && delegated.Load() {
		d, err := detached()
		return d.dial(), err
	}
	file, id, err := trust.Load(clusterFile, trust.Client)
	if err != nil {
		return nil, err
	}
	return &Client{file: file, masters: transport.NewMasters(id, func() []string { return file.Masters }), peers: newPeers(id)}, nil
}

// Close closes the connections. The masters soon close a job that is left open.
func (c *Client) Close() error {
	c.streams.close()
	c.masters.Close()
	c.peers.close()
	return nil
}

// Worker describes a live worker.
type Worker struct {
	ID                    lineage.WorkerID
	Host                  string // equal to HostID() on the same machine
	OS, Arch              string
	Cores, Slots, Running int
	Memory                int64 // its --memory, or 0 if none was given
}

// HostID names this machine, until it restarts.
func HostID() string { return hostID() }

var hostID = sync.OnceValue(func() string {
	// Either part alone will do where the other cannot be read.
	name, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.ToValidUTF8(name+"/"+strings.TrimSpace(string(boot)), "?")
})

// Workers lists the live workers. If the cluster cannot be reached it fails
// within five seconds, naming the addresses.
func (c *Client) Workers(ctx context.Context) ([]Worker, error) {
	cluster, err := c.status(ctx, &wire.StatusRequest{WorkersOnly: true})
	if err != nil {
		return nil, err
	}
	var live []Worker
	for _, s := range cluster.Workers {
		if w := s.Worker; s.Alive {
			live = append(live, Worker{
				ID: lineage.WorkerID(w.Id), Host: w.Host, OS: w.Os, Arch: w.Arch,
				Cores: int(w.Cores), Slots: int(w.Slots), Running: int(s.Running), Memory: w.Memory,
			})
		}
	}
	return live, nil
}

func (c *Client) status(ctx context.Context, request *wire.StatusRequest) (cluster *wire.ClusterStatus, err error) {
	err = c.query(ctx, queryTimeout, func(ctx context.Context, leader *grpc.ClientConn) (err error) {
		cluster, err = wire.NewMasterClient(leader).Status(ctx, request)
		return err
	})
	addresses := map[string]string{}
	for _, s := range cluster.GetWorkers() {
		addresses[s.Worker.Id] = ""
		if s.Alive {
			addresses[s.Worker.Id] = s.Worker.Address
		}
	}
	c.peers.update(addresses)
	return cluster, err
}

// Unshared lists the workers that say an absolute path does not exist for them.
func (c *Client) Unshared(ctx context.Context, path string) ([]lineage.WorkerID, error) {
	var workers []lineage.WorkerID
	err := c.query(ctx, 2*queryTimeout, func(ctx context.Context, leader *grpc.ClientConn) error {
		reply, err := wire.NewMasterClient(leader).Unshared(ctx, &wire.UnsharedRequest{Path: []byte(path)})
		for _, id := range reply.GetIds() {
			workers = append(workers, lineage.WorkerID(id))
		}
		return err
	})
	return workers, err
}

// call is a request to the leader that is safe to repeat.
type call func(ctx context.Context, leader *grpc.ClientConn) error

// query makes a call that should fail soon if the cluster is not there.
func (c *Client) query(ctx context.Context, timeout time.Duration, do call) error {
	if c.patient {
		return c.insist(ctx, do)
	}
	silent := fmt.Errorf("%w: no answer from %s within %v", transport.ErrNoMaster, strings.Join(c.file.Masters, ", "), timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, silent)
	defer cancel()
	for {
		err := c.masters.Call(ctx, do)
		if !errors.Is(err, transport.ErrLeaderLost) || !transport.Sleep(ctx, retryPause) {
			return plain(err)
		}
	}
}

// insist makes a call that rides out elections and restarts of the masters.
func (c *Client) insist(ctx context.Context, do call) error {
	answered, led := time.Now(), time.Now() // when a master last did so
	for warned := false; ; {
		began := time.Now()
		err := c.masters.Call(ctx, do)
		switch {
		case errors.Is(err, transport.ErrLeaderLost):
			// A leader that keeps turning the call away at once is as good as none.
			if answered = time.Now(); answered.Sub(began) > queryTimeout {
				led = answered
			}
		case errors.Is(err, transport.ErrNoQuorum):
			if answered = time.Now(); !warned {
				slog.Warn("waiting for the cluster", "reason", err)
				warned = true
			}
		case !errors.Is(err, transport.ErrNoMaster):
			return plain(err)
		}
		if !c.patient && (time.Since(answered) > masterPatience || time.Since(led) > quorumPatience) {
			return err
		}
		if !transport.Sleep(ctx, retryPause) {
			return context.Cause(ctx)
		}
	}
}

// plain strips gRPC's framing from what a server said.
func plain(err error) error {
	if s, ok := status.FromError(err); ok && err != nil {
		if s.Code() == codes.Aborted {
			return ErrReplaced
		}
		return errors.New(s.Message())
	}
	return err
}
