// Package gossip owns a node's membership of its cluster, through which
// workers find masters and masters suspect workers. It gives hints only: the
// masters' log decides who is lost.
//
// It is an engine part, not offered to users: it may change in any release.
package gossip

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log"
	"log/slog"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
)

// A node joins its seeds again and again, because the sides of a long
// partition forget each other.
const (
	firstRejoin = 5 * time.Millisecond
	lastRejoin  = 10 * time.Second
	aloneRejoin = time.Second
)

// Config describes a node.
type Config struct {
	Name      string   // from Incarnation
	Listen    string   // for TCP and UDP
	Advertise string   // the host that others dial, if not that of Listen
	Seeds     []string // where other nodes gossip
	Memory    string   // a file for the gossip addresses of the masters heard of, or none
	Key       []byte
	Master    string // the address at which this node serves, if it is a master
	Log       *slog.Logger
}

// Incarnation adds a boot id to a node's name, so that a quick restart is not
// mistaken for the node that went before.
func Incarnation(name string) string { return name + "." + strings.ToLower(rand.Text()[:8]) }

// Node is a member of a cluster.
type Node struct {
	list    *memberlist.Memberlist
	stop    context.CancelFunc
	joiners sync.WaitGroup

	mu      sync.Mutex
	alive   map[string]bool
	masters map[string]int // the last pid seen at each address
	heard   []string       // where masters gossip, the latest last; replaced, never changed
	changed chan struct{}
}

// metadata is what a node says of itself.
type metadata struct {
	Master string `json:"master,omitempty"`
	PID    int    `json:"pid"`
}

// Start opens the node's port, and joins the seeds in the background.
func Start(c Config) (*Node, error) {
	meta, err := json.Marshal(metadata{Master: c.Master, PID: os.Getpid()})
	if err != nil || len(meta) > memberlist.MetaMaxSize {
		return nil, fmt.Errorf("the address %q is too long to gossip", c.Master)
	}
	config, err := c.memberlist()
	if err != nil {
		return nil, err
	}
	n := &Node{alive: map[string]bool{}, masters: map[string]int{}, changed: make(chan struct{})}
	if n.heard, err = recall(c.Memory); err != nil {
		return nil, err
	}
	config.Delegate, config.Events = announcer(meta), observer{n}
	if n.list, err = memberlist.Create(config); err != nil {
		return nil, fmt.Errorf("gossiping on %s: %w", c.Listen, err)
	}
	var ctx context.Context
	ctx, n.stop = context.WithCancel(context.Background())
	n.joiners.Go(func() { n.joinMasters(ctx, c) })
	return n, nil
}

func (c Config) memberlist() (*memberlist.Config, error) {
	bind, err := transport.Resolve(c.Listen)
	if err != nil {
		return nil, err
	}
	config := memberlist.DefaultLANConfig()
	config.Name, config.SecretKey = c.Name, c.Key
	config.BindAddr, config.BindPort, config.AdvertisePort = bind.IP.String(), bind.Port, bind.Port
	if c.Advertise != "" {
		host, err := net.ResolveIPAddr("ip", c.Advertise)
		if err != nil {
			return nil, fmt.Errorf("resolving the advertised host: %w", err)
		}
		config.AdvertiseAddr = host.IP.String()
	}
	config.ProbeInterval, config.ProbeTimeout = 500*time.Millisecond, 300*time.Millisecond
	config.SuspicionMaxTimeoutMult = 2
	config.TCPTimeout = 2 * time.Second
	config.EnableCompression = false
	config.Logger = log.New(logWriter{c.Log}, "", 0)
	return config, nil
}

func (n *Node) keepJoining(ctx context.Context, seed string, log *slog.Logger) {
	warned := false
	for pause := firstRejoin; ; {
		_, err := n.list.Join([]string{seed})
		if err == nil {
			pause, warned = lastRejoin, false
		} else if pause = min(2*pause, aloneRejoin); pause == aloneRejoin && !warned {
			log.Warn("cannot join; is a master of this cluster gossiping there?", "address", seed, "error", err)
			warned = true
		}
		if !transport.Sleep(ctx, pause) {
			return
		}
	}
}

// Close stops gossiping. The others will find the node dead.
func (n *Node) Close() {
	n.stop()
	n.joiners.Wait()
	_ = n.list.Shutdown() // It logs its errors, and returns none.
}

// Address is where other nodes can join this one.
func (n *Node) Address() string { return n.list.LocalNode().Address() }

// Alive reports whether a node has been heard of, and not given up on.
func (n *Node) Alive(name string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.alive[name]
}

// Masters lists the address of every master ever heard of.
func (n *Node) Masters() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Sorted(maps.Keys(n.masters))
}

// MasterPID is the last process heard of at a master's address, or zero.
func (n *Node) MasterPID(address string) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.masters[address]
}

// AwaitMasters waits until count masters were heard of, and reports false if
// ctx ended first.
func (n *Node) AwaitMasters(ctx context.Context, count int) bool {
	for {
		n.mu.Lock()
		known, changed := len(n.masters), n.changed
		n.mu.Unlock()
		if known >= count {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

// observer is called with memberlist's lock held, so it must not call back.
type observer struct{ *Node }

func (o observer) NotifyJoin(node *memberlist.Node) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.alive[node.Name] = true
	var meta metadata
	if json.Unmarshal(node.Meta, &meta) == nil && meta.Master != "" {
		o.masters[meta.Master] = meta.PID
		o.heardAt(node.Address())
		close(o.changed)
		o.changed = make(chan struct{})
	}
}

func (o observer) NotifyUpdate(node *memberlist.Node) { o.NotifyJoin(node) }

func (o observer) NotifyLeave(node *memberlist.Node) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.alive, node.Name)
}

// announcer gives memberlist the node's metadata, and has nothing else to say.
type announcer []byte

func (a announcer) NodeMeta(int) []byte           { return a }
func (announcer) NotifyMsg([]byte)                {}
func (announcer) GetBroadcasts(int, int) [][]byte { return nil }
func (announcer) LocalState(bool) []byte          { return nil }
func (announcer) MergeRemoteState([]byte, bool)   {}

// logWriter gives memberlist's lines the level that they start with.
type logWriter struct{ log *slog.Logger }

func (w logWriter) Write(line []byte) (int, error) {
	level := slog.LevelWarn
	tag, text, _ := bytes.Cut(bytes.TrimSpace(line), []byte(" "))
	switch string(tag) {
	case "[DEBUG]":
		level = slog.LevelDebug
	case "[INFO]":
		level = slog.LevelInfo
	}
	w.log.Log(context.Background(), level, string(text))
	return len(line), nil
}
