// Package netns gives tests hosts on a private bridge, and faults in the network between them. It needs Linux,
// root, and the programs ip and nft. It is not offered to users.
//
// The bridge and every host have a network namespace of their own, which has no name and no way out. Nothing
// changes in the caller's namespace, networks cannot see each other, and the kernel frees a namespace when the
// last process in it ends, however that happens.
package netns

import (
	"bytes"
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"strings"
	"sync"
)

const maxHosts = 250

// Network is a bridge and its hosts.
type Network struct {
	hub *namespace

	mu    sync.Mutex
	hosts []*Host
}

// Host is one machine on a network. Its interfaces are lo and eth0.
type Host struct {
	Addr netip.Addr

	space *namespace
}

// Available returns nil if this process can make networks, and otherwise the reason why not.
func Available() error {
	for _, program := range []string{"ip", "nft"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%w; install iproute2 and nftables", err)
		}
	}
	space, err := newNamespace(unshareThread)
	if err != nil {
		return err
	}
	space.close()
	return nil
}

// New makes a network without hosts.
func New() (*Network, error) {
	hub, err := newNamespace(unshareThread)
	if err != nil {
		return nil, err
	}
	if _, err := hub.run("link add bridge0 up type bridge\n", "ip", "-batch", "-"); err != nil {
		hub.close()
		return nil, err
	}
	return &Network{hub: hub}, nil
}

// AddHost plugs a new host into the bridge. Addresses count up from 10.77.0.1.
func (n *Network) AddHost() (*Host, error) { return n.plug(unshareThread) }

// AddSelf makes a host of this process, which must have been started in a network namespace of its own. It
// refuses a namespace in which any interface is up, and so the machine's.
func (n *Network) AddSelf() (*Host, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	for _, in := range interfaces {
		if in.Flags&net.FlagUp != 0 {
			return nil, fmt.Errorf("this process's network namespace is in use: %s is up", in.Name)
		}
	}
	return n.plug(func() error { return nil })
}

func (n *Network) plug(enter func() error) (*Host, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	number := len(n.hosts) + 1
	if number > maxHosts {
		return nil, fmt.Errorf("a network has room for %d hosts", maxHosts)
	}
	space, err := newNamespace(enter)
	if err != nil {
		return nil, err
	}
	h := &Host{Addr: netip.AddrFrom4([4]byte{10, 77, 0, byte(number)}), space: space}
	n.hosts = append(n.hosts, h)

	plug := fmt.Sprintf("link add port%d up master bridge0 type veth peer name eth0 netns %d\n", number, space.thread)
	if _, err := n.hub.run(plug, "ip", "-batch", "-"); err != nil {
		return nil, err
	}
	configure := fmt.Sprintf("link set lo up\naddress add %s/24 dev eth0\nlink set eth0 up\n", h.Addr)
	if _, err := space.run(configure, "ip", "-batch", "-"); err != nil {
		return nil, err
	}
	return h, nil
}

// Close kills the commands that were started on the network's hosts, and lets go of its namespaces.
func (n *Network) Close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, h := range n.hosts {
		h.space.close()
	}
	n.hub.close()
}

// Start starts cmd on the host. The caller waits for it. It is killed if the network is closed or this process
// ends.
func (h *Host) Start(cmd *exec.Cmd) error { return h.space.start(cmd) }

// Run starts cmd on the host and waits for it.
func (h *Host) Run(cmd *exec.Cmd) error {
	if err := h.Start(cmd); err != nil {
		return err
	}
	return cmd.Wait()
}

// Do calls fn on the host: the sockets that it opens on its own goroutine belong to the host for good. It must
// not wait for long, since the host starts nothing meanwhile.
func (h *Host) Do(fn func() error) error { return h.space.do(fn) }

// run feeds script to a program in the namespace, and returns what it printed.
func (s *namespace) run(script, program string, args ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(script), &stdout, &stderr
	err := s.start(cmd)
	if err == nil {
		err = cmd.Wait()
	}
	if err != nil {
		return nil, fmt.Errorf("%s with %q: %w: %s", cmd, script, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.Bytes(), nil
}
