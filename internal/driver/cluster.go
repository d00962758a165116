package driver

import (
	"context"
	"fmt"
	"io"
	"log"
	"math"
	"net/http"
	"runtime"
	"sync"
	"time"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/executor"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// Seconds before a cluster's first task runs: shipping the binary and starting
// executors for a run's first action, and a round trip for later ones.
const (
	coldStart = 0.5
	warmStart = 0.02
)

// cluster is a run's link to the cluster, made when it is first needed.
type cluster struct {
	run    *Run
	client *remote.Client
	job    *remote.Job
	blocks *executor.Blocks

	unwatch func() bool // stops the job's end from cancelling the run
	server  *http.Server
	serving sync.WaitGroup

	asked     time.Time
	freeCores int
	share     int64  // the least that any worker can give a task
	refusal   string // why the cluster was given up for this run
}

// bestOffer is what no cluster could better.
func (c *cluster) bestOffer() crossplan.Offer {
	offer := crossplan.Offer{Slots: math.MaxInt, Rate: crossplan.ClusterRate, Startup: coldStart}
	if c.job != nil {
		offer.Startup = warmStart
	}
	return offer
}

// offer says what the cluster can do now.
func (c *cluster) offer() crossplan.Offer {
	config, offer := c.run.config, c.bestOffer()
	if !config.HasCluster() {
		offer.Refusal = "no cluster is given: pass --cluster or set GAMELAN_CLUSTER"
		return offer
	}
	if c.refusal == "" {
		if err := c.ask(); err != nil {
			c.refusal = err.Error()
			if config.Platform == "" && c.run.ctx.Err() == nil {
				config.Warn(c.refusal + "; running locally")
			}
		}
	}
	offer.Slots, offer.Refusal = c.freeCores, c.refusal
	return offer
}

// askEvery is how long an answer about the workers is good for, so that a
// loop of short actions does not ask each time.
const askEvery = time.Second

// ask learns what workers there are, or why the cluster cannot serve this run.
func (c *cluster) ask() error {
	if call := c.run.journal.overflow; call != "" {
		return fmt.Errorf("the results that executors would replay passed the limit of %d MiB with %s; "+
			"keep large results in datasets, or write them to files", JournalLimit>>20, call)
	}
	if time.Since(c.asked) < askEvery {
		return nil
	}
	if c.client == nil {
		var err error
		if c.client, err = remote.Dial(c.run.config.Cluster); err != nil {
			return err
		}
	}
	workers, err := c.client.Workers(c.run.ctx)
	c.asked = time.Now()
	if c.job != nil && len(workers) == 0 {
		// An open job waits for its cluster to come back, so the last answer stands.
		return nil
	} else if err != nil {
		return err
	}
	c.share = maxShare
	var hosts []crossplan.Worker
	for _, w := range workers {
		if w.OS != runtime.GOOS || w.Arch != runtime.GOARCH {
			return fmt.Errorf("this program is built for %s/%s, and worker %s runs %s/%s; use gamelan submit",
				runtime.GOOS, runtime.GOARCH, w.ID, w.OS, w.Arch)
		}
		c.share = min(c.share, share(w.Memory, w.Slots))
		hosts = append(hosts, crossplan.Worker{Host: w.Host, Cores: w.Cores, Slots: w.Slots, Running: w.Running})
	}
	c.freeCores = crossplan.FreeCores(hosts)
	return nil
}

// open registers the job, unless that has been done.
func (c *cluster) open() error {
	if c.job != nil {
		return nil
	}
	job, err := c.client.Open(c.run.ctx, c.run.config.Job)
	if err == nil {
		c.attach(job)
	}
	return err
}

func (c *cluster) attach(job *remote.Job) {
	c.job, c.blocks = job, &executor.Blocks{Checkpoints: c.run.checkpoints, Fetch: job.Fetch}
	c.serve()
	c.run.config.Watch.Opened(job)
	c.unwatch = context.AfterFunc(job.Context(), func() { c.run.cancel(context.Cause(job.Context())) })
}

// serve answers the requests of the job's executors, until close.
func (c *cluster) serve() {
	listener := c.job.Listen()
	c.server = &http.Server{Handler: c.run.config.Routes, ErrorLog: log.New(io.Discard, "", 0)}
	c.serving.Go(func() { _ = c.server.Serve(listener) }) // executors report what they cannot reach
}

// RequireShared fails unless every worker sees a path that the driver does. The
// run must be on the cluster. what says what the path is for.
func (r *Run) RequireShared(path, what string) error {
	without, err := r.cluster.client.Unshared(r.ctx, path)
	if err == nil && len(without) > 0 {
		err = fmt.Errorf("worker %s does not see %s; %s must be on S3, or on a disk that the driver and every worker share", without[0], path, what)
	}
	return err
}

// upload copies a block of the local engine to a worker.
func (c *cluster) upload(b lineage.Block) (lineage.Block, error) {
	if b.Worker == "" {
		return b, nil
	}
	var err error
	b.Worker, err = c.job.Put(c.run.ctx, b.ID, func(w io.Writer) error { return c.run.local.blocks.Store.Export(w, b.ID) })
	return b, err
}

func (c *cluster) close(cause error) {
	if c.job != nil {
		c.unwatch()
		failure := ""
		if cause != nil {
			failure = cause.Error()
		}
		if err := c.job.Close(failure); err != nil && cause == nil {
			c.run.config.Warn(fmt.Sprintf("closing the job on the cluster: %v", err))
		}
	}
	if c.server != nil {
		c.server.Close()
		c.serving.Wait()
	}
	if c.client != nil {
		c.client.Close()
	}
}
