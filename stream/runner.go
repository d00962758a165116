package stream

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/driver"
	"github.com/gamelan-dataflow/gamelan/internal/inside"
	"github.com/gamelan-dataflow/gamelan/internal/output"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/s3"
	"github.com/gamelan-dataflow/gamelan/internal/stateops"
	"github.com/gamelan-dataflow/gamelan/internal/statestore"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

const (
	defaultBatchSize = 1 << 30

	// A stream that nobody restarts tries this long to outlast a fault that may pass.
	patience                 = 10 * time.Minute
	firstPause, longestPause = 200 * time.Millisecond, 5 * time.Second
)

// runner has a stream's state folder, and starts a run for each batch. So no
// journal, graph or report outlives a batch, here or on the masters.
type runner struct {
	inside.Runner
	name   string
	config Config
	opts   []rdd.RunOption
	batch  func(context.Context, frame, []rdd.RunOption) error

	dir      string // where relative paths start
	files    *storage.Files
	folder   *statestore.Folder
	owner    statestore.Owner
	idPrefix string          // of its runs
	detached *remote.Client  // nil unless a worker runs it
	shared   map[string]bool // the paths that every worker is known to see
	status   *status

	record  statestore.Record // the last commit
	feeds   map[string]feed
	wake    chan struct{} // told of arrivals
	current *attempt
}

// attempt is the driver's side of one try at a batch.
type attempt struct {
	driver *driver.Run
	takes  map[string]take
	writes []output.Spec
	hold   output.Hold
}

func randomID() string { return strings.ToLower(rand.Text()[:12]) }

func newRunner(name string, config Config, opts []rdd.RunOption, batch func(context.Context, frame, []rdd.RunOption) error) (*runner, error) {
	if err := storage.CheckPath(config.State); err != nil {
		return nil, fmt.Errorf("the stream's state: %w", err)
	} else if config.Poll < 0 || config.BatchSize < 0 {
		return nil, errors.New("a stream's poll or batch size is negative")
	}
	config.Poll, config.BatchSize = cmp.Or(config.Poll, time.Second), cmp.Or(config.BatchSize, defaultBatchSize)
	r := &runner{
		name: name, config: config, batch: batch,
		feeds: map[string]feed{}, shared: map[string]bool{}, wake: make(chan struct{}, 1),
	}
	host, _ := os.Hostname() // it is only for a message
	id := randomID()
	r.owner, r.idPrefix = statestore.Owner{Process: fmt.Sprintf("process %d on %s", os.Getpid(), host), Token: id}, id+"-"
	detached, err := remote.Detached()
	if err != nil {
		return nil, &rdd.Error{Message: err.Error()}
	} else if detached != nil {
		var cluster string
		cluster, r.idPrefix = detached.Delegate()
		id, opts = string(detached.ID), append(slices.Clip(opts), rdd.Cluster(cluster))
		r.owner.Job, r.detached = id, detached.Client
	}
	if r.Runner, err = inside.RunnerOf(opts); err != nil {
		return nil, err
	}
	if r.dir, err = os.Getwd(); err != nil {
		return nil, err
	}
	r.opts, r.files, r.status = slices.Clip(opts), storage.NewFiles(r.dir), newStatus(name, id)
	r.folder = statestore.Open(r.files, storage.Resolve(r.dir, config.State))
	return r, nil
}

func (r *runner) run(ctx context.Context) (last Progress, err error) {
	defer r.files.Close()
	ctx, stop := context.WithCancelCause(context.WithValue(ctx, runnerKey{}, r))
	defer stop(nil)
	if r.Timeout > 0 {
		defer time.AfterFunc(r.Timeout, func() {
			stop(fmt.Errorf("the stream passed its timeout of %v: %w", r.Timeout, context.DeadlineExceeded))
		}).Stop()
	}
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		r.status.end(err)
	}()
	unlock, err := r.folder.Lock(ctx, r.owner, stop)
	if err != nil {
		return last, err
	}
	defer unlock()
	r.status.begin(r.Cluster, stop)

	var failingSince time.Time
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		before := last.Batch
		err := r.resume(ctx, &last)
		if last.Batch != before || failingSince.IsZero() {
			failingSince, pause = time.Now(), firstPause
		}
		if err == nil || ctx.Err() != nil || !r.mayPass(err) || time.Since(failingSince) > patience {
			return last, err
		}
		r.Warn(fmt.Sprintf("%v; trying again in %v", err, pause))
		select {
		case <-ctx.Done():
			return last, err
		case <-time.After(pause):
		}
	}
}

// errCluster marks a cluster's failure to answer the runner itself.
var errCluster = errors.New("asking the cluster")

// mayPass reports whether a stream should try again after an error.
func (r *runner) mayPass(err error) bool {
	if !r.config.Follow && r.detached == nil || errors.Is(err, rdd.ErrReplay) {
		return false
	}
	lostCluster := r.Cluster != "" && r.current != nil && r.current.driver != nil && r.current.driver.Broken() != nil
	return lostCluster || errors.Is(err, errCluster) || errors.Is(err, storage.ErrTransient) || errors.Is(err, dialect.ErrTransient)
}

// resume starts from what the folder holds, as a new process would, and runs
// batches until there is no more to do.
func (r *runner) resume(ctx context.Context, last *Progress) (err error) {
	r.current = nil
	defer func() {
		for name, f := range r.feeds {
			f.close()
			delete(r.feeds, name)
		}
	}()
	if err := r.requireShared(ctx, r.folder.LockPath(), "the state"); err != nil {
		return err
	}
	if r.record, err = r.folder.Resume(ctx, r.name); err != nil {
		return err
	}
	if err := r.publish(ctx); err != nil {
		return err
	}
	for {
		p, left, err := r.runBatch(ctx)
		if err != nil {
			return err
		}
		if *last = p; r.config.Committed != nil {
			r.config.Committed(p)
		}
		if r.config.Follow {
			err = r.await(ctx)
		}
		if err != nil || !r.config.Follow && !left.any {
			return err
		}
	}
}

// runBatch returns the batch's progress, and what input it left.
func (r *runner) runBatch(ctx context.Context) (p Progress, left backlog, err error) {
	began, number, lateBefore := time.Now(), r.record.Batch+1, r.progress().LateRows
	r.current = &attempt{takes: map[string]take{}, hold: output.Hold{Stream: r.record.ID, Batch: number, Admit: r.admit}}
	f := frame{Target: stateops.Target{Folder: r.folder.Path, Token: r.owner.Token, Batch: number}, Before: r.record.States, Now: began.UnixNano()}
	name := fmt.Sprint(number, "-", randomID())
	id := lineage.JobID(r.idPrefix + name[max(0, len(r.idPrefix)+len(name)-wire.MaxName):])
	if err := r.batch(ctx, f, append(r.opts, inside.ForBatch(id, r.Cluster).(rdd.RunOption))); err != nil {
		return p, left, err
	}

	var taken backlog
	for name, f := range r.feeds {
		if r.current.takes[name].feed != f {
			f.close()
			delete(r.feeds, name)
		}
	}
	for name, t := range r.current.takes {
		t.feed.committed()
		r.feeds[name], taken, left = t.feed, taken.plus(t.taken), left.plus(t.left)
	}
	p = r.progress()
	if p.Bytes, p.Took, p.PendingBytes = taken.bytes, time.Since(began), left.bytes; !taken.oldest.IsZero() {
		p.Lag = time.Since(taken.oldest)
	}
	r.status.committed(p, began, p.LateRows-lateBefore, left, r.current)
	if err := r.folder.Sweep(ctx, r.record); err != nil && ctx.Err() == nil {
		r.Warn(fmt.Sprintf("removing old state: %v", err))
	}
	return p, left, nil
}

// progress returns what the last commit says.
func (r *runner) progress() Progress {
	p := Progress{Batch: r.record.Batch}
	for _, s := range r.record.States {
		p.Keys, p.LateRows = p.Keys+s.Keys, p.LateRows+s.Late
	}
	return p
}

// await returns once a source has input.
func (r *runner) await(ctx context.Context) error {
	for {
		var waiting backlog
		for _, f := range r.feeds {
			b, err := f.look(ctx, r)
			if err != nil {
				return err
			}
			waiting = waiting.plus(b)
		}
		if r.status.waiting(waiting); waiting.any {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-r.wake:
		case <-time.After(r.config.Poll):
		}
	}
}

// requireShared fails if the runner is detached, and so may move to a worker that
// does not see a path.
func (r *runner) requireShared(ctx context.Context, path, what string) error {
	if r.detached == nil || s3.IsURL(path) {
		return nil
	}
	without, err := r.detached.Unshared(ctx, path)
	if err != nil {
		return fmt.Errorf("%w: %w", errCluster, err)
	} else if len(without) > 0 {
		return fmt.Errorf("worker %s does not see %s; %s of a detached stream must be on S3, or on a disk that every worker shares", without[0], path, what)
	}
	return nil
}
