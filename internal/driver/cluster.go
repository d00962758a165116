package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/executor"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
)

// cluster is a run's link to the cluster, made when it is first needed.
type cluster struct {
	run    *Run
	name   string // in the history
	client *remote.Client
	job    *remote.Job
	blocks *executor.Blocks

	unwatch func() bool // stops the job's end from cancelling the run
	server  *http.Server
	serving sync.WaitGroup

	// Local tasks need not wait for the cluster, so it is reached in the background.
	errands context.Context
	recall  context.CancelFunc
	news    chan struct{} // an errand has finished
	busy    atomic.Bool   // one has since the last look
	asking  *errand[workers]
	opening *errand[*remote.Job]
	since   time.Time // the opening began

	workers  workers
	shared   map[string]bool
	slowness float64
	warm     bool   // it has run a task of the job
	insisted bool   // the action cannot do without it
	refusal  string // why it was given up for this run
}

func newCluster(r *Run) *cluster {
	c := &cluster{run: r, news: make(chan struct{}, 1), workers: workers{share: maxShare}, shared: map[string]bool{}, slowness: 1}
	c.errands, c.recall = context.WithCancel(r.ctx)
	c.name, _ = filepath.Abs(r.config.Cluster) // the name is only a label
	return c
}

var errOpening = errors.New("the job is still being opened")

// open registers the job, unless that has been done. The wait counts from the first
// call, and the opening goes on when it is over.
func (c *cluster) open(wait time.Duration) error {
	if c.job != nil {
		return nil
	}
	if c.opening == nil {
		c.opening = send(c, func(ctx context.Context) (*remote.Job, error) { return c.client.Open(ctx, c.run.config.Job) })
		c.since = time.Now()
	}
	if wait != forever {
		wait -= time.Since(c.since)
	}
	if !c.opening.finished(wait) {
		return errOpening
	} else if c.opening.err != nil {
		if wait != forever {
			c.refuse(c.opening.err)
		}
		return c.opening.err
	}
	c.attach(c.opening.value)
	c.measureOpen(c.opening.took)
	return nil
}

func (c *cluster) attach(job *remote.Job) {
	c.job, c.blocks = job, &executor.Blocks{Checkpoints: c.run.checkpoints, Fetch: job.Fetch}
	c.serve()
	c.run.live.opened(job)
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

func (c *cluster) close(cause error) {
	c.recall()
	if c.asking != nil {
		c.asking.finished(forever)
	}
	if c.job == nil && c.opening != nil && c.opening.finished(forever) {
		if c.opening.err == nil {
			c.attach(c.opening.value)
		} else if cause == nil && c.refusal == "" {
			c.measureAbandoned(c.opening.took)
		}
	}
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
