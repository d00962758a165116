package devcluster

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/process"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
)

const stopPatience = 3 * time.Second

// Options describe a cluster of processes.
type Options struct {
	Dir     string
	Masters int // zero means as many as Dir had, or one
	Workers int
	Slots   int   // of each worker; zero means all cores
	Memory  int64 // of each worker; zero leaves it to jobs

	Program   string   // a gamelan binary
	NodeFlags []string // given to every node
	Log       *slog.Logger

	// Ready is called once every node has joined and cluster.json is written.
	Ready func(clusterFile string, masters int)
}

// Up runs a cluster until ctx ends. It restarts no node, and outlives the loss
// of any once the cluster is ready.
func Up(ctx context.Context, o Options) error {
	f, secrets, unlock, err := openFolder(o.Dir)
	if err != nil {
		return err
	}
	defer unlock()
	seats, err := f.seats(o.Masters)
	if err != nil {
		return err
	}
	starting, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	masters := &crew{Options: o, folder: f, fail: fail}
	workers := &crew{Options: o, folder: f, fail: fail}
	// Workers stop first, so that the masters log their leaving.
	defer masters.stop()
	defer workers.stop()

	var addresses, peers, seeds []string
	for i, s := range seats {
		addresses = append(addresses, s.Address)
		peers = append(peers, "--peer="+masterName(i)+"="+s.Address)
		seeds = append(seeds, "--join="+s.Gossip)
	}
	for i, s := range seats {
		own := []string{"master", "--credentials=" + f.masterFile(), "--listen=" + s.Address, "--gossip=" + s.Gossip}
		if err := masters.start(masterName(i), slices.Concat(own, peers, seeds[:i], seeds[i+1:])); err != nil {
			return err
		}
	}
	for i := range o.Workers {
		own := []string{
			"worker", "--credentials=" + f.workerFile(), "--listen=" + anyPort, "--gossip=" + anyPort,
			"--slots=" + strconv.Itoa(o.Slots), "--memory=" + strconv.FormatInt(o.Memory, 10),
		}
		if err := workers.start(workerName(i), slices.Concat(own, seeds)); err != nil {
			return err
		}
	}
	err = f.publish(starting, secrets, addresses, func(status remote.Status) bool {
		pids := alive(status)
		return masters.joined(pids) && workers.joined(pids) && len(pids) == len(seats)+o.Workers
	})
	if ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	o.Ready(f.clusterFile(), len(seats))
	<-ctx.Done()
	return nil
}

// crew is the nodes of one kind.
type crew struct {
	Options
	folder   folder
	fail     context.CancelCauseFunc
	nodes    []node
	watchers sync.WaitGroup
}

type node struct {
	*process.Child
	name    string
	unwatch context.CancelFunc
}

func (c *crew) start(name string, args []string) error {
	log, err := os.OpenFile(c.folder.path(name+".log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(c.Program, slices.Concat(args, c.NodeFlags, []string{"--name=" + name, "--dir=" + c.folder.path(name)})...)
	cmd.Stdout, cmd.Stderr = log, log
	child, err := process.Start(cmd, syscall.SIGKILL)
	if err != nil {
		return fmt.Errorf("starting %s: %w", name, err)
	}
	watching, unwatch := context.WithCancel(context.Background())
	c.nodes = append(c.nodes, node{child, name, unwatch})
	c.watchers.Go(func() {
		if state := child.State(); watching.Err() == nil {
			c.Log.Warn("node ended", "name", name, "pid", child.PID(), "how", state.String(), "log", log.Name())
			c.fail(fmt.Errorf("%s did not start: %s", name, lastLine(log.Name())))
		}
	})
	return nil
}

func (c *crew) joined(pids map[string]int) bool {
	return !slices.ContainsFunc(c.nodes, func(n node) bool { return pids[n.name] != n.PID() })
}

func (c *crew) stop() {
	for _, n := range c.nodes {
		n.unwatch()
		n.Signal(syscall.SIGTERM)
		n.Signal(syscall.SIGCONT)
		kill := time.AfterFunc(stopPatience, func() { n.Signal(syscall.SIGKILL) })
		defer kill.Stop()
	}
	c.watchers.Wait()
}

func lastLine(path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	text = bytes.TrimSpace(text)
	return string(text[bytes.LastIndexByte(text, '\n')+1:])
}
