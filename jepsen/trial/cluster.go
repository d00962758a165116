package trial

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"

	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/jepsen/netns"
)

const (
	workerCount = 3
	firstPort   = 17400
	diskSize    = 512 << 20

	// snapshotEvery is so low that a master that was away is sent a snapshot.
	snapshotEvery = 32
)

// node is a master or a worker, through all its processes.
type node struct {
	name    string
	dir     string
	address netip.AddrPort
	host    *netns.Host // nil on loopback
	command []string
	process atomic.Pointer[child]
	taken   atomic.Bool // by a fault

	death atomic.Pointer[string] // of a process that nobody signalled, or that hung
}

func (n *node) start() error {
	n.noteDeath()
	c, err := startChild(n.host, exec.Command(n.command[0], n.command[1:]...), n.dir+".log", n.dir+".log")
	if err == nil {
		n.process.Store(c)
	}
	return err
}

func (n *node) noteDeath() {
	switch c := n.process.Load(); {
	case c == nil || !c.ended():
	case c.hung.Load():
		n.death.Store(new(fmt.Sprintf("%s did not end within %v of a signal; its log has its goroutines", n.name, grace)))
	case !c.signalled.Load():
		n.death.Store(new(fmt.Sprintf("%s ended by itself, with %v", n.name, c.cmd.ProcessState)))
	}
}

// cluster is the nodes and their network. This process is on a host that no fault cuts off.
type cluster struct {
	file             string
	masters, workers []*node
	network          *netns.Network // nil on loopback
	driverHost       *netns.Host    // of attached drivers
}

func (c *cluster) nodes() []*node { return slices.Concat(c.masters, c.workers) }

// start returns once every node has joined.
func (c *cluster) start(ctx context.Context, config Config, masters, slots int) error {
	if config.Isolated {
		if err := c.isolate(); err != nil {
			return err
		}
	}
	secrets := filepath.Join(config.Dir, "secrets")
	c.file = filepath.Join(secrets, "cluster.json")
	found := exec.CommandContext(ctx, config.Tool, "cluster", "init", "--dir", secrets)
	for i := range masters {
		n, err := c.addNode(config, "master", i+1, "--snapshot-every", strconv.Itoa(snapshotEvery))
		if err != nil {
			return err
		}
		c.masters, found.Args = append(c.masters, n), append(found.Args, "--master", n.name+"="+n.address.String())
	}
	for i := range workerCount {
		n, err := c.addNode(config, "worker", i+1, "--slots", strconv.Itoa(slots))
		if err != nil {
			return err
		}
		c.workers = append(c.workers, n)
	}
	if out, err := found.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", found, err, out)
	}
	for _, n := range c.nodes() {
		if err := n.start(); err != nil {
			return err
		}
	}
	return c.awaitReady(ctx)
}

func (c *cluster) isolate() (err error) {
	if err := enterIsolation(); err != nil {
		return err
	}
	if c.network, err = netns.New(); err != nil {
		return err
	}
	if _, err = c.network.AddSelf(); err == nil {
		c.driverHost, err = c.network.AddHost()
	}
	return err
}

func (c *cluster) addNode(config Config, role string, number int, flags ...string) (n *node, err error) {
	n = &node{name: fmt.Sprintf("%s-%d", role, number)}
	n.dir = filepath.Join(config.Dir, n.name)
	// No other trial has this process's id, and so none has this loopback address.
	pid := os.Getpid()
	addr := netip.AddrFrom4([4]byte{127, byte(pid>>16) + 1, byte(pid >> 8), byte(pid)})
	if c.network != nil {
		if n.host, err = c.network.AddHost(); err != nil {
			return nil, err
		}
		addr = n.host.Addr
	}
	n.address = netip.AddrPortFrom(addr, uint16(firstPort+2*len(c.nodes())))
	n.command = append([]string{
		config.Tool, role, "--name", n.name, "--dir", n.dir, "--listen", n.address.String(),
		"--credentials", filepath.Join(filepath.Dir(c.file), role+".json"),
	}, flags...)
	if err = os.Mkdir(n.dir, 0o700); err == nil && config.Isolated {
		err = mountDisk(n.dir, diskSize)
	}
	return n, err
}

func (c *cluster) awaitReady(ctx context.Context) error {
	client, err := remote.Dial(c.file)
	if err != nil {
		return err
	}
	defer client.Close()
	ready := poll(ctx, patience, func() bool {
		var status remote.Status
		if status, err = client.Status(ctx); err == nil {
			err = allAlive(status)
		}
		return err == nil || len(c.deaths()) > 0
	})
	if !ready || err != nil {
		return fmt.Errorf("the cluster did not become ready: %w", err)
	}
	return nil
}

func allAlive(status remote.Status) error {
	for _, m := range status.Masters {
		if !m.Alive {
			return fmt.Errorf("%s is not alive", m.ID)
		}
	}
	if live := slices.DeleteFunc(slices.Clone(status.Workers), func(w remote.WorkerStatus) bool { return !w.Alive }); len(live) != workerCount {
		return fmt.Errorf("%d of %d workers are alive", len(live), workerCount)
	}
	return nil
}

func (c *cluster) deaths() (deaths []string) {
	for _, n := range c.nodes() {
		if n.noteDeath(); n.death.Load() != nil {
			deaths = append(deaths, *n.death.Load())
		}
	}
	return deaths
}

// stop kills every node. It keeps their files, but for their copies of programs.
func (c *cluster) stop() (err error) {
	for _, n := range c.nodes() {
		if p := n.process.Load(); p != nil {
			p.end(syscall.SIGKILL)
		}
	}
	for _, n := range c.nodes() {
		err = errors.Join(err, os.RemoveAll(filepath.Join(n.dir, "blobs")))
		if n.host != nil {
			// Its disk goes with this process. No checker reads the copy, and dying executors may spoil it.
			_ = os.CopyFS(n.dir+".disk", os.DirFS(n.dir))
		}
	}
	if c.network != nil {
		c.network.Close()
	}
	return err
}
