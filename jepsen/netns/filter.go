package netns

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
)

// Fault silently drops some of the packets that arrive at some hosts, until it is healed. Faults may overlap.
type Fault struct {
	table string
	hosts []*Host
}

var tables atomic.Int64

// Partition drops every packet between the two sides. A host on neither side is a bridge: it reaches both.
func Partition(a, b []*Host) (*Fault, error) {
	rules := map[*Host]string{}
	addCut(rules, a, b)
	addCut(rules, b, a)
	return install(rules)
}

// Cut drops the packets that go from one side to the other, and lets those in the other direction pass.
func Cut(from, to []*Host) (*Fault, error) {
	rules := map[*Host]string{}
	addCut(rules, from, to)
	return install(rules)
}

// Lose drops, at random, that share of the packets that reach the hosts from other hosts.
func Lose(percent int, hosts ...*Host) (*Fault, error) {
	rules := map[*Host]string{}
	for _, h := range hosts {
		rules[h] = fmt.Sprintf("numgen random mod 100 < %d", percent)
	}
	return install(rules)
}

// Block drops the packets that other hosts send to one TCP port of h.
func Block(h *Host, port int) (*Fault, error) {
	return install(map[*Host]string{h: fmt.Sprintf("tcp dport %d", port)})
}

func addCut(rules map[*Host]string, from, to []*Host) {
	addresses := make([]string, len(from))
	for i, h := range from {
		addresses[i] = h.Addr.String()
	}
	for _, h := range to {
		rules[h] = "ip saddr { " + strings.Join(addresses, ", ") + " }"
	}
}

// install gives each host a table that drops what its rule matches. Dropping on arrival, unlike on departure,
// tells the sender nothing.
func install(rules map[*Host]string) (*Fault, error) {
	f := &Fault{table: fmt.Sprintf("fault%d", tables.Add(1))}
	for h, match := range rules {
		script := fmt.Sprintf("table ip %s {\nchain input {\ntype filter hook input priority 0\niifname eth0 %s counter drop\n}\n}\n", f.table, match)
		if _, err := h.space.run(script, "nft", "-f", "-"); err != nil {
			_, _ = f.Heal() // the first error says more
			return nil, err
		}
		f.hosts = append(f.hosts, h)
	}
	return f, nil
}

var packetCount = regexp.MustCompile(`counter packets (\d+)`)

// Heal ends the fault, and returns how many packets it dropped.
func (f *Fault) Heal() (dropped int, err error) {
	for len(f.hosts) > 0 {
		space := f.hosts[0].space
		listing, err := space.run("", "nft", "list", "table", "ip", f.table)
		if err != nil {
			return dropped, err
		}
		if _, err := space.run("", "nft", "delete", "table", "ip", f.table); err != nil {
			return dropped, err
		}
		f.hosts = f.hosts[1:]
		match := packetCount.FindSubmatch(listing)
		if match == nil {
			return dropped, fmt.Errorf("nft listed no counter in %q", listing)
		}
		packets, err := strconv.Atoi(string(match[1]))
		if err != nil {
			return dropped, err
		}
		dropped += packets
	}
	return dropped, nil
}
