package master

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

func TestEntriesAreNotPipelined(t *testing.T) {
	network := newOrderedTransport(must(raft.NewTCPTransport("127.0.0.1:0", nil, 1, time.Minute, new(bytes.Buffer))), nil)
	defer network.Close()
	if _, err := network.AppendEntriesPipeline("self", network.LocalAddr()); !errors.Is(err, raft.ErrPipelineReplicationNotSupported) {
		t.Errorf("a pipeline is opened, with the error %v", err)
	}
}

func TestHeartbeatsStayOnRaftsMainLoop(t *testing.T) {
	listen := func() *raft.NetworkTransport {
		network := must(raft.NewTCPTransport("127.0.0.1:0", nil, 1, time.Minute, new(bytes.Buffer)))
		t.Cleanup(func() { network.Close() })
		return network
	}
	leader, follower := listen(), newOrderedTransport(listen(), nil)
	defer follower.Close()
	follower.SetHeartbeatHandler(func(rpc raft.RPC) { rpc.Respond(&raft.AppendEntriesResponse{}, nil) })
	go func() {
		rpc := <-follower.Consumer()
		rpc.Respond(&raft.AppendEntriesResponse{Success: true}, nil)
	}()

	heartbeat := raft.AppendEntriesRequest{RPCHeader: raft.RPCHeader{Addr: []byte("leader")}, Term: 1}
	var response raft.AppendEntriesResponse
	if err := leader.AppendEntries("follower", follower.LocalAddr(), &heartbeat, &response); err != nil || !response.Success {
		t.Errorf("the heartbeat did not reach the main loop: %v", err)
	}
}

// trio is three masters in this process, which can be stopped and started.
type trio struct {
	t       *testing.T
	configs [3]Config
	masters [3]*Master
}

func newTrio(t *testing.T) *trio {
	if runtime.GOOS != "linux" {
		t.Skip("needs all of 127.0.0.0/8 on loopback, as Linux has it")
	}
	credentials := filepath.Join(t.TempDir(), "master.json")
	must(t, must(trust.NewCluster()).Save(credentials))
	c, peers := &trio{t: t}, map[string]string{}
	subnet := fmt.Sprintf("127.%d.%d.", 1+rand.IntN(254), rand.IntN(256))
	for i := range c.configs {
		c.configs[i] = Config{
			Name: fmt.Sprint("m", i), Dir: t.TempDir(), Credentials: credentials, Peers: peers,
			Listen: fmt.Sprint(subnet, i+1, ":17400"), GossipListen: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler),
		}
		peers[c.configs[i].Name] = c.configs[i].Listen
	}
	c.start(0, 1, 2)
	return c
}

func (c *trio) start(which ...int) {
	for _, i := range which {
		m := must(Start(c.configs[i]))
		c.t.Cleanup(func() { m.Close() })
		c.masters[i] = m
	}
}

func (c *trio) stop(which ...int) {
	for _, i := range which {
		must(i, c.masters[i].Close())
		c.masters[i] = nil
	}
}

func (c *trio) leader() (leader int) {
	clustertest.Eventually(c.t, "a master leads", func() bool {
		for i, m := range c.masters {
			if m == nil {
				continue
			}
			if r, _ := m.current(); r != nil {
				leader = i
				return true
			}
		}
		return false
	})
	return leader
}

// log commits one command.
func (c *trio) log() {
	clustertest.Eventually(c.t, "a command is logged", func() bool {
		_, err := c.masters[c.leader()].apply(0, []*wire.Change{})
		return err == nil
	})
}

func TestFollowerWithAConflictingLogGetsPastTheSnapshot(t *testing.T) {
	for name, beyond := range map[string]uint64{"ends at the snapshot": 0, "ends after it": 100} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testConflictingLog(t, beyond)
		})
	}
}

func testConflictingLog(t *testing.T, beyond uint64) {
	c := newTrio(t)
	old := c.leader()
	others := []int{(old + 1) % 3, (old + 2) % 3}

	c.stop(0, 1, 2)

	c.start(others...)
	for range 12 {
		c.log()
	}
	var snapshot uint64
	for _, i := range others {
		m := c.masters[i]
		clustertest.Eventually(t, "all is applied", func() bool { return m.raft.AppliedIndex() == c.masters[c.leader()].raft.LastIndex() })
		config := m.raft.ReloadableConfig()
		config.TrailingLogs = 1
		must(m, m.raft.ReloadConfig(config))
		must(m, m.raft.Snapshot().Error())
		snapshot = must(m.replica()).SnapshotIndex
	}

	// The old leader's log gains a tail that no other master saw.
	store := must(raftboltdb.NewBoltStore(filepath.Join(c.configs[old].Dir, "raft.db")))
	var last raft.Log
	must(store, store.GetLog(must(store.LastIndex()), &last))
	for index := last.Index + 1; index <= snapshot+beyond; index++ {
		must(store, store.StoreLog(&raft.Log{Index: index, Term: last.Term, Type: raft.LogNoop}))
	}
	must(store, store.Close())

	converged := func() bool {
		return bytes.Equal(must(c.masters[old].replica()).Digest, must(c.masters[c.leader()].replica()).Digest)
	}
	for range 2 {
		c.start(old)
		clustertest.Eventually(t, "the old leader has the new one's state", converged)
		c.log()
		clustertest.Eventually(t, "it follows the log after the snapshot", converged)
		c.stop(old)
	}
}
