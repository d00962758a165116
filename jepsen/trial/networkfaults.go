package trial

import (
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/jepsen/netns"
)

// disturb holds a fault of the network. It took effect if it dropped a packet.
func (s *strike) disturb(f *netns.Fault, err error) error {
	if err != nil {
		return err
	}
	s.hold()
	dropped, err := f.Heal()
	if dropped > 0 {
		s.Effect = fmt.Sprintf("%d packets dropped", dropped)
	}
	return err
}

func hosts(nodes []*node) (list []*netns.Host) {
	for _, n := range nodes {
		list = append(list, n.host)
	}
	return list
}

func without(nodes, others []*node) []*node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return slices.Contains(others, n) })
}

// rest is the hosts of attached drivers and of all other nodes.
func (s *strike) rest(nodes []*node) []*netns.Host {
	return append(hosts(without(s.nodes(), nodes)), s.driverHost)
}

// awaitLeader returns the leader, or none.
func (s *strike) awaitLeader() (leader []*node) {
	poll(s.ctx, victimPatience, func() bool {
		leader = s.leading()
		return leader != nil
	})
	return leader
}

// isolateLeader leaves the leader no other master. It may keep some workers and the attached drivers, so that it
// goes on hearing of work that it cannot log.
func (s *strike) isolateLeader() error {
	side := s.awaitLeader()
	if side == nil {
		return nil
	}
	side = append(side, shuffled(s.dice, s.workers)[:s.IntN(workerCount+1)]...)
	if s.oneIn(2) {
		s.aim("%s", names(side))
		return s.disturb(netns.Partition(hosts(side), s.rest(side)))
	}
	s.aim("%s, drivers", names(side))
	return s.disturb(netns.Partition(append(hosts(side), s.driverHost), hosts(without(s.nodes(), side))))
}

func (s *strike) isolateWorker() error {
	side := shuffled(s.dice, s.workers)[:1]
	s.aim("%s", names(side))
	return s.disturb(netns.Partition(hosts(side), s.rest(side)))
}

func (s *strike) cutOneWay() error {
	side := shuffled(s.dice, s.nodes())[:1]
	if leader := s.leading(); leader != nil && s.oneIn(2) {
		side = leader
	}
	if s.oneIn(2) {
		s.aim("from %s", names(side))
		return s.disturb(netns.Cut(hosts(side), s.rest(side)))
	}
	s.aim("to %s", names(side))
	return s.disturb(netns.Cut(s.rest(side), hosts(side)))
}

// leaveBridge cuts the cluster in two, but for one follower and one worker that reach both halves.
func (s *strike) leaveBridge() error {
	leader := s.awaitLeader()
	if leader == nil {
		return nil
	}
	followers, workers := shuffled(s.dice, without(s.masters, leader)), shuffled(s.dice, s.workers)
	half := len(followers) / 2
	a, b := slices.Concat(leader, followers[1:half], workers[1:2]), slices.Concat(followers[half:], workers[2:])
	s.aim("%s | %s", names(a), names(b))
	return s.disturb(netns.Partition(hosts(a), hosts(b)))
}

// blockDataPort leaves a worker gossiping and taking tasks, while nobody can read its blocks.
func (s *strike) blockDataPort() error {
	w := s.workers[s.IntN(workerCount)]
	s.aim("%s", w.name)
	return s.disturb(netns.Block(w.host, int(w.address.Port())))
}

func (s *strike) losePackets() error {
	percent := 5 + s.IntN(26)
	s.aim("%d%% everywhere", percent)
	return s.disturb(netns.Lose(percent, s.rest(nil)...))
}
