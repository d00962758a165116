package trial

import (
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

// victim is a process that a fault may hit.
type victim struct {
	*os.Process
	name  string
	child *child // nil unless the trial started it
}

func (v victim) dead() bool {
	state, _ := processState(v.Pid)
	return state == gone || state == zombie
}

func (t *trial) offspring(what, variable string) (found []victim) {
	for _, w := range t.workers {
		for _, p := range w.process.Load().offspring(variable) {
			found = append(found, victim{Process: p, name: fmt.Sprintf("%s %d on %s", what, p.Pid, w.name)})
		}
	}
	return found
}

func (t *trial) executors() []victim { return t.offspring("executor", wire.ExecutorVariable) }

func (t *trial) drivers() []victim {
	found := t.offspring("driver", wire.DriverVariable)
	t.mu.Lock()
	defer t.mu.Unlock()
	for c, job := range t.attached {
		found = append(found, victim{c.cmd.Process, "the driver of " + job, c})
	}
	return found
}

func (s *strike) choose(list func() []victim) (v victim, found bool) {
	found = poll(s.ctx, victimPatience, func() bool {
		victims := list()
		if len(victims) > 0 {
			v = victims[s.IntN(len(victims))]
			s.aim("%s", v.name)
		}
		return len(victims) > 0
	})
	return v, found
}

// kill leaves any restart to the cluster.
func (s *strike) kill(list func() []victim) error {
	v, found := s.choose(list)
	if !found {
		return nil
	}
	if v.child != nil {
		v.child.signalled.Store(true)
	}
	if !v.dead() && v.Signal(syscall.SIGKILL) == nil && poll(s.ctx, patience, v.dead) {
		s.Effect = "it died"
	}
	return nil
}

func (s *strike) pause(list func() []victim) error {
	v, found := s.choose(list)
	if !found || v.Signal(syscall.SIGSTOP) != nil {
		return nil
	}
	frozen := poll(s.ctx, victimPatience, func() bool {
		state, _ := processState(v.Pid)
		return state == stopped
	})
	if frozen {
		s.Effect = "it stopped"
		s.hold()
	}
	_ = v.Signal(syscall.SIGCONT) // The cluster may have killed it meanwhile.
	return nil
}

func (s *strike) pauseNode(nodes []*node) error {
	return s.pause(func() (victims []victim) {
		for _, n := range nodes {
			victims = append(victims, victim{Process: n.process.Load().cmd.Process, name: n.name})
		}
		return victims
	})
}

// restart ends the nodes' processes, and starts others on the same folders.
func (s *strike) restart(signal syscall.Signal, nodes []*node) error {
	s.aim("%s", names(nodes))
	for _, n := range nodes {
		if c := n.process.Load(); c.end(signal) {
			s.Effect = "ended with " + c.cmd.ProcessState.String()
		}
	}
	s.hold()
	for _, n := range nodes {
		if err := n.start(); err != nil {
			return err
		}
	}
	return nil
}

func names(nodes []*node) string {
	var list []string
	for _, n := range nodes {
		list = append(list, n.name)
	}
	return strings.Join(list, ", ")
}
