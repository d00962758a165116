package gossip_test

import (
	"bytes"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/clustertest"
	"github.com/gamelan-dataflow/gamelan/internal/gossip"
)

// signal is a log that says when it was written to.
type signal chan struct{}

func (s signal) Write(p []byte) (int, error) {
	select {
	case s <- struct{}{}:
	default:
	}
	return len(p), nil
}

func TestNodesMeetOnlyWithTheKey(t *testing.T) {
	warned := make(signal, 1)
	start := func(c gossip.Config, key byte) *gossip.Node {
		c.Listen, c.Key = "127.0.0.1:0", bytes.Repeat([]byte{key}, 32)
		c.Log = slog.New(slog.NewTextHandler(warned, &slog.HandlerOptions{Level: slog.LevelWarn}))
		node, err := gossip.Start(c)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(node.Close)
		return node
	}
	master := start(gossip.Config{Name: "master", Master: "127.0.0.1:1"}, 1)
	seeds := []string{master.Address()}
	stranger := start(gossip.Config{Name: "stranger", Seeds: seeds}, 2)
	<-warned

	worker := start(gossip.Config{Name: "worker", Seeds: seeds}, 1)
	worker.AwaitMasters(t.Context(), 1)
	if got := worker.Masters(); !slices.Equal(got, []string{"127.0.0.1:1"}) || worker.MasterPID(got[0]) != os.Getpid() {
		t.Errorf("the worker knows the masters %v", got)
	}
	clustertest.Eventually(t, "the master has heard of the worker", func() bool { return master.Alive("worker") })
	worker.Close()
	clustertest.Eventually(t, "the master has given up on the worker", func() bool { return !master.Alive("worker") })
	if master.Alive("stranger") || len(stranger.Masters()) != 0 {
		t.Error("a node joined with the wrong key")
	}
}

func config(name, listen string) gossip.Config {
	return gossip.Config{Name: gossip.Incarnation(name), Listen: listen, Key: make([]byte, 32), Log: slog.New(slog.DiscardHandler)}
}

func TestMetadataThatWouldPanicIsRefused(t *testing.T) {
	c := config("master", "127.0.0.1:0")
	c.Master = strings.Repeat("x", 512)
	if _, err := gossip.Start(c); err == nil || !strings.Contains(err.Error(), "too long") {
		t.Errorf("got %v", err)
	}
}

// After a long partition, as here, neither side knows of the other any more.
func TestNodeRejoinsAMasterThatHasForgottenIt(t *testing.T) {
	t.Parallel()
	start := func(c gossip.Config) *gossip.Node {
		node, err := gossip.Start(c)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(node.Close)
		return node
	}
	first := config("master", "127.0.0.1:0")
	master, worker := start(first), config("worker", "127.0.0.1:0")
	worker.Seeds = []string{master.Address()}
	node := start(worker)
	clustertest.Eventually(t, "they have met", func() bool { return node.Alive(first.Name) })
	master.Close()
	clustertest.Eventually(t, "the worker has given up on the master", func() bool { return !node.Alive(first.Name) })

	master = start(config("master", worker.Seeds[0]))
	clustertest.Eventually(t, "they have met again", func() bool { return master.Alive(worker.Name) })
}
