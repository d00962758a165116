package devcluster

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"

	"github.com/gamelan-dataflow/gamelan/internal/master"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/worker"
)

// Cluster is a master and workers that run as goroutines of this process.
type Cluster struct {
	folder  folder
	unlock  func()
	master  *master.Master
	stop    context.CancelCauseFunc
	workers sync.WaitGroup
	closing sync.Once
}

// WorkerOption adjusts each worker of an in-process cluster.
type WorkerOption func(*worker.Config)

// WorkerMemory gives each worker a budget of so many bytes.
func WorkerMemory(bytes int64) WorkerOption { return func(c *worker.Config) { c.Memory = bytes } }

// InProcess starts a cluster that logs nothing, and returns when all its
// workers have joined. Executors are still processes. The cluster runs until
// it is closed: ctx bounds only the start.
func InProcess(ctx context.Context, dir string, workers, slots int, opts ...WorkerOption) (*Cluster, error) {
	f, secrets, unlock, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	quiet := slog.New(slog.DiscardHandler)
	m, err := master.Start(master.Config{
		Name: masterName(0), Dir: f.path(masterName(0)), Credentials: f.masterFile(),
		Listen: anyPort, GossipListen: anyPort, Log: quiet,
	})
	if err != nil {
		unlock()
		return nil, err
	}
	life, stop := context.WithCancelCause(context.Background())
	c := &Cluster{folder: f, unlock: unlock, master: m, stop: stop}
	starting, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	for i := range workers {
		config := worker.Config{
			Name: workerName(i), Dir: f.path(workerName(i)), Credentials: f.workerFile(), Slots: slots,
			Listen: anyPort, GossipListen: anyPort, Join: []string{m.GossipAddress()}, Log: quiet,
		}
		for _, opt := range opts {
			opt(&config)
		}
		c.workers.Go(func() { fail(worker.Run(life, config)) })
	}
	err = f.publish(starting, secrets, []string{m.Address()}, func(status remote.Status) bool {
		pids := alive(status)
		for i := range workers {
			if pids[workerName(i)] != os.Getpid() {
				return false
			}
		}
		return true
	})
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// File is the path of the cluster's cluster.json.
func (c *Cluster) File() string { return c.folder.clusterFile() }

// Close stops the workers, their executors and the master.
func (c *Cluster) Close() (err error) {
	c.closing.Do(func() {
		c.stop(nil)
		c.workers.Wait()
		err = c.master.Close()
		c.unlock()
	})
	return err
}
