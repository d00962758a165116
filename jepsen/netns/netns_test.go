package netns_test

import (
	"net"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/jepsen/netns"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func newHosts(t *testing.T, count int) (*netns.Network, []*netns.Host) {
	if err := netns.Available(); err != nil {
		t.Skip(err)
	}
	network := must(netns.New())(t)
	t.Cleanup(network.Close)
	hosts := make([]*netns.Host, count)
	for i := range hosts {
		hosts[i] = must(network.AddHost())(t)
	}
	return network, hosts
}

// mailbox is a UDP socket on a host.
type mailbox struct{ *net.UDPConn }

func openMailbox(t *testing.T, h *netns.Host) (m mailbox) {
	err := h.Do(func() (err error) {
		m.UDPConn, err = net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.AddrPortFrom(h.Addr, 0)))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.Close() })
	return m
}

func (m mailbox) send(t *testing.T, to mailbox, text string) {
	must(m.WriteTo([]byte(text), to.LocalAddr()))(t)
}

func (m mailbox) expect(t *testing.T, want string) {
	t.Helper()
	if err := m.SetReadDeadline(time.Now().Add(time.Minute)); err != nil {
		t.Fatal(err)
	}
	buffer := make([]byte, 100)
	if got := string(buffer[:must(m.Read(buffer))(t)]); got != want {
		t.Fatalf("received %q, want %q", got, want)
	}
}

func TestPartitionsAndCuts(t *testing.T) {
	_, hosts := newHosts(t, 3)
	a, b, bridge := openMailbox(t, hosts[0]), openMailbox(t, hosts[1]), openMailbox(t, hosts[2])
	a.send(t, b, "before")
	b.expect(t, "before")

	partition := must(netns.Partition(hosts[:1], hosts[1:2]))(t)
	a.send(t, b, "lost")
	b.send(t, a, "lost")
	a.send(t, bridge, "over the bridge")
	bridge.expect(t, "over the bridge")
	if dropped := must(partition.Heal())(t); dropped != 2 {
		t.Errorf("the partition dropped %d packets, want 2", dropped)
	}

	cut := must(netns.Cut(hosts[:1], hosts[1:2]))(t)
	a.send(t, b, "lost")
	b.send(t, a, "against the cut")
	a.expect(t, "against the cut")
	if dropped := must(cut.Heal())(t); dropped != 1 {
		t.Errorf("the cut dropped %d packets, want 1", dropped)
	}
	a.send(t, b, "after")
	b.expect(t, "after")
}

func TestLossDropsAShare(t *testing.T) {
	_, hosts := newHosts(t, 2)
	a, b := openMailbox(t, hosts[0]), openMailbox(t, hosts[1])
	a.send(t, b, "before")
	b.expect(t, "before")
	loss := must(netns.Lose(50, hosts[1]))(t)
	for range 200 {
		a.send(t, b, "maybe")
	}
	if dropped := must(loss.Heal())(t); dropped < 40 || dropped > 160 {
		t.Errorf("dropped %d of 200 packets, want about half", dropped)
	}
}

func TestBlockSparesUDPOnTheSamePort(t *testing.T) {
	_, hosts := newHosts(t, 2)
	a, b := openMailbox(t, hosts[0]), openMailbox(t, hosts[1])
	block := must(netns.Block(hosts[1], b.LocalAddr().(*net.UDPAddr).Port))(t)
	a.send(t, b, "gossip")
	b.expect(t, "gossip")
	err := hosts[0].Do(func() error {
		_, err := net.DialTimeout("tcp4", b.LocalAddr().String(), time.Second)
		return err
	})
	if err == nil || !strings.Contains(err.Error(), "timeout") {
		t.Errorf("dialling a blocked port: %v, want a time-out", err)
	}
	if dropped := must(block.Heal())(t); dropped == 0 {
		t.Error("the block dropped nothing")
	}
}

func TestCommandsRunOnTheirHostAndDieWithTheNetwork(t *testing.T) {
	before := must(net.Interfaces())(t)
	network, hosts := newHosts(t, 2)
	if after := must(net.Interfaces())(t); !slices.EqualFunc(before, after, func(a, b net.Interface) bool { return a.Name == b.Name }) {
		t.Errorf("the caller's interfaces changed from %v to %v", before, after)
	}
	var out strings.Builder
	show := exec.Command("ip", "-brief", "address")
	show.Stdout = &out
	if err := hosts[1].Run(show); err != nil || !strings.Contains(out.String(), "10.77.0.2/24") {
		t.Errorf("the second host has %q, error %v", out.String(), err)
	}
	sleep := exec.Command("sleep", "600")
	if err := hosts[0].Start(sleep); err != nil {
		t.Fatal(err)
	}
	network.Close()
	if err := sleep.Wait(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Errorf("a command outlived its network: %v", err)
	}
}

func TestAddSelfRefusesANamespaceInUse(t *testing.T) {
	network, hosts := newHosts(t, 1)
	err := hosts[0].Do(func() error {
		_, err := network.AddSelf()
		return err
	})
	if err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("got %v, want a refusal", err)
	}
}
