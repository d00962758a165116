package trial

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/jepsen/history"
)

// victimPatience is how long a fault waits for something to hit.
const victimPatience = 2 * time.Second

type faultKind struct {
	name     string
	isolated bool          // it needs namespaces
	longest  time.Duration // zero if it is over at once

	// inflict returns when the fault has been healed. Without a victim, it leaves the target empty.
	inflict func(*strike) error
}

// The longest faults outlast the time-outs that they are meant to set off.
var faultKinds = []faultKind{
	{"kill-master", false, 5 * time.Second, func(s *strike) error { return s.restart(syscall.SIGKILL, s.master()) }},
	{"restart-master", false, 2 * time.Second, func(s *strike) error { return s.restart(syscall.SIGTERM, s.master()) }},
	{"pause-master", false, 6 * time.Second, func(s *strike) error { return s.pauseNode(s.master()) }},
	{"kill-all-masters", false, 3 * time.Second, func(s *strike) error { return s.restart(syscall.SIGKILL, s.takeAll(s.masters)) }},
	{"kill-worker", false, 4 * time.Second, func(s *strike) error { return s.restart(syscall.SIGKILL, s.worker()) }},
	{"restart-worker", false, 2 * time.Second, func(s *strike) error { return s.restart(syscall.SIGTERM, s.worker()) }},
	{"pause-worker", false, 9 * time.Second, func(s *strike) error { return s.pauseNode(s.worker()) }},
	{"kill-executor", false, 0, func(s *strike) error { return s.kill(s.executors) }},
	{"pause-executor", false, 6 * time.Second, func(s *strike) error { return s.pause(s.executors) }},
	{"kill-driver", false, 0, func(s *strike) error { return s.kill(s.drivers) }},
	{"pause-driver", false, 6 * time.Second, func(s *strike) error { return s.pause(s.drivers) }},
	{"damage-blocks", false, 0, (*strike).damageBlocks},
	{"fill-disk", true, 5 * time.Second, (*strike).fillDisk},
	{"isolate-leader", true, 6 * time.Second, (*strike).isolateLeader},
	{"isolate-worker", true, 9 * time.Second, (*strike).isolateWorker},
	{"one-way-partition", true, 6 * time.Second, (*strike).cutOneWay},
	{"bridge-partition", true, 6 * time.Second, (*strike).leaveBridge},
	{"block-data-port", true, 13 * time.Second, (*strike).blockDataPort},
	{"lose-packets", true, 5 * time.Second, (*strike).losePackets},
}

// FaultKinds names every kind of fault.
func FaultKinds() (names []string) {
	for _, k := range faultKinds {
		names = append(names, k.name)
	}
	return names
}

func chooseKinds(names []string, isolated bool) ([]faultKind, error) {
	for _, name := range names {
		if !slices.Contains(FaultKinds(), name) {
			return nil, fmt.Errorf("there is no fault %q; the faults are %v", name, FaultKinds())
		}
	}
	kinds := slices.DeleteFunc(slices.Clone(faultKinds), func(k faultKind) bool {
		return k.isolated && !isolated || len(names) > 0 && !slices.Contains(names, k.name)
	})
	if len(kinds) == 0 {
		return nil, fmt.Errorf("the faults %v need network namespaces", names)
	}
	return kinds, nil
}

// strike is a fault that is being inflicted.
type strike struct {
	*trial
	history.Fault
	dice
	ctx   context.Context
	lasts time.Duration
	taken []*node
}

func (t *trial) runLane(ctx context.Context, lane []plannedFault) error {
	for _, f := range lane {
		if !t.sleepUntil(ctx, f.at) {
			break
		}
		s := &strike{trial: t, Fault: history.Fault{Kind: f.kind.name}, dice: newDice(f.dice), ctx: ctx, lasts: f.lasts}
		err := f.kind.inflict(s)
		for _, n := range s.taken {
			n.taken.Store(false)
		}
		if err != nil {
			return fmt.Errorf("%s of %s: %w", s.Kind, s.Target, err)
		}
		if s.To = t.now(); s.Target != "" {
			t.record(func(h *history.History) { h.Faults = append(h.Faults, s.Fault) })
		}
	}
	return nil
}

// aim marks the start of the fault.
func (s *strike) aim(format string, args ...any) {
	s.From, s.Target = s.now(), fmt.Sprintf(format, args...)
}

// hold lets the fault last.
func (s *strike) hold() { transport.Sleep(s.ctx, s.lasts) }

// take keeps other faults off the first free node of those that choose offers. It returns that node, or none.
func (s *strike) take(choose func() []*node) []*node {
	poll(s.ctx, victimPatience, func() bool {
		for _, n := range choose() {
			if n.taken.CompareAndSwap(false, true) {
				s.taken = []*node{n}
				return true
			}
		}
		return false
	})
	return s.taken
}

// takeAll takes every one of the nodes that another fault does not have.
func (s *strike) takeAll(nodes []*node) []*node {
	s.taken = slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return !n.taken.CompareAndSwap(false, true) })
	return s.taken
}

func (s *strike) worker() []*node {
	return s.take(func() []*node { return shuffled(s.dice, s.workers) })
}

// master mostly takes the leader.
func (s *strike) master() []*node {
	if s.oneIn(4) {
		return s.take(func() []*node { return shuffled(s.dice, s.masters) })
	}
	return s.take(func() []*node { return append(s.leading(), shuffled(s.dice, s.masters)...) })
}

// leading returns the leader as last seen, or none.
func (t *trial) leading() []*node {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.leader == nil {
		return nil
	}
	return []*node{t.leader}
}
