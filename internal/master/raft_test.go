package master

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/trust"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

func TestHeartbeatsStayOnRaftsMainLoop(t *testing.T) {
	listen := func() *raft.NetworkTransport {
		network := must(raft.NewTCPTransport("127.0.0.1:0", nil, 1, time.Minute, new(bytes.Buffer)))
		t.Cleanup(func() { network.Close() })
		return network
	}
	leader, follower := listen(), orderedTransport{listen()}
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
			Name: fmt.Sprint("m", i), Dir: t.TempDir(), Credentials: credentials, Peers: peers, SnapshotEvery: 16,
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
	c := newTrio(t)
	old := c.leader()
	others := []int{(old + 1) % 3, (old + 2) % 3}

	// The leader's log gains a tail that no other master sees. Written by hand,
	// it does not depend on how soon the leader notices that it is alone.
	c.stop(others...)
	m := c.masters[old]
	must(m, m.raft.Shutdown().Error())
	var last raft.Log
	must(m, m.entries.GetLog(must(m.entries.LastIndex()), &last))
	for i := range uint64(200) {
		must(m, m.entries.StoreLog(&raft.Log{Index: last.Index + 1 + i, Term: last.Term, Type: raft.LogNoop}))
	}
	c.stop(old)

	// The others' snapshot lies within that tail.
	c.start(others...)
	for range 40 {
		c.log()
	}
	for _, i := range others {
		clustertest.Eventually(t, "the log is compacted", func() bool { return must(c.masters[i].entries.FirstIndex()) > last.Index+10 })
	}
	c.start(old)
	for range 2 {
		c.log()
		clustertest.Eventually(t, "the old leader has the new one's state", func() bool {
			return bytes.Equal(must(c.masters[old].replica()).Digest, must(c.masters[c.leader()].replica()).Digest)
		})
	}
}
