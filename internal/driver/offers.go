package driver

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
)

const noCluster = "no cluster is given: pass --cluster or set GAMELAN_CLUSTER"

// workers is what a cluster last said of itself.
type workers struct {
	asked     time.Time
	roundTrip time.Duration
	free      crossplan.Capacity
	share     int64 // the least that any worker can give a task

	neighbours int     // the tasks that run on the driver's host
	together   float64 // the free cores of the workers and the driver
}

// localOffer is what the driver's own slots can do.
func (c *cluster) localOffer() crossplan.Offer {
	const stageSeconds, taskSeconds = 100e-6, 30e-6
	engine := c.run.config.Engine
	return crossplan.Offer{
		Slots: engine.slots, Cores: crossplan.Free([]crossplan.Worker{localHost(engine, c.workers.neighbours)}).Cores,
		Stage: stageSeconds, Task: taskSeconds, Slowness: 1, Memory: float64(engine.memory * poolEighths / 8),
	}
}

func localHost(e *Engine, neighbours int) crossplan.Worker {
	return crossplan.Worker{Host: remote.HostID(), Cores: runtime.GOMAXPROCS(0), Slots: e.slots + neighbours, Running: neighbours}
}

// bestOffer is what no cluster could better. It takes no network to know.
func (c *cluster) bestOffer() crossplan.Offer {
	offer := c.rates()
	offer.Slots, offer.Cores, offer.Together = math.MaxInt32, math.MaxInt32, math.MaxInt32
	switch config := c.run.config; {
	case config.Platform == crossplan.Local:
		offer.Refusal = "the platform is set to local"
	case !config.HasCluster():
		offer.Refusal = noCluster
	}
	return offer
}

// offer says what the cluster can do now.
func (c *cluster) offer(wait bool) crossplan.Offer {
	if call := c.run.journal.overflow; call != "" {
		c.refuse(fmt.Errorf("the results that executors would replay passed the limit of %d MiB with %s; "+
			"keep large results in datasets, or write them to files", JournalLimit>>20, call))
	}
	if c.refusal == "" {
		c.refuse(c.ask(wait))
	}
	offer, w := c.rates(), c.workers
	offer.Slots, offer.Cores, offer.Together, offer.Refusal = w.free.Slots, w.free.Cores, w.together, c.refusal
	switch {
	case offer.Refusal != "":
	case w.asked.IsZero():
		offer.Refusal = "the cluster has not answered yet"
	case offer.Slots == 0:
		// Nobody knows when a slot will be free, so only work that must goes there.
		const queueSeconds = 3600
		offer.Cores, offer.Together, offer.Startup = 1, max(1, offer.Together), queueSeconds
	}
	return offer
}

// refuse gives the cluster up for this run, if there is an error.
func (c *cluster) refuse(err error) {
	if err == nil || c.refusal != "" {
		return
	}
	c.refusal = err.Error()
	if !c.insisted && c.run.ctx.Err() == nil {
		c.run.config.Warn(c.refusal + "; running locally")
	}
}

// askEvery is how long an answer about the workers is good for, so that a
// loop of short actions does not ask each time.
const askEvery = time.Second

// ask learns what workers there are, or why the cluster cannot serve this run.
func (c *cluster) ask(wait bool) (err error) {
	if c.asking == nil && time.Since(c.workers.asked) < askEvery {
		return nil
	}
	if c.client == nil {
		if c.client, err = remote.Dial(c.run.config.Cluster); err != nil {
			return err
		}
	}
	if c.asking == nil {
		first := c.workers.asked.IsZero()
		c.asking = send(c, func(ctx context.Context) (workers, error) { return c.survey(ctx, first) })
	}
	if !c.asking.finished(patience(wait)) {
		return nil
	}
	answer, err := c.asking.value, c.asking.err
	if c.asking = nil; c.job != nil && answer.asked.IsZero() {
		// An open job waits for its cluster to come back, so the last answer stands.
		c.workers.asked = time.Now()
		return nil
	}
	answer.asked = time.Now()
	c.workers = answer
	return err
}

// survey asks the cluster about its workers. Its time is zero if it has none.
func (c *cluster) survey(ctx context.Context, first bool) (workers, error) {
	out, started := workers{share: maxShare}, time.Now()
	list, err := c.client.Workers(ctx)
	if first && err == nil && c.run.chooses() {
		// That call also made the connection, so it says little of the link.
		started = time.Now()
		list, err = c.client.Workers(ctx)
	}
	if err != nil || len(list) == 0 {
		return out, err
	}
	out.asked, out.roundTrip = time.Now(), time.Since(started)
	var hosts []crossplan.Worker
	for _, w := range list {
		if w.OS != runtime.GOOS || w.Arch != runtime.GOARCH {
			return out, fmt.Errorf("this program is built for %s/%s, and worker %s runs %s/%s; use gamelan submit",
				runtime.GOOS, runtime.GOARCH, w.ID, w.OS, w.Arch)
		}
		if out.share = min(out.share, share(w.Memory, w.Slots)); w.Host == remote.HostID() {
			out.neighbours += w.Running
		}
		hosts = append(hosts, crossplan.Worker{Host: w.Host, Cores: w.Cores, Slots: w.Slots, Running: w.Running})
	}
	out.free, out.together = crossplan.Free(hosts), crossplan.Free(append(hosts, localHost(c.run.config.Engine, 0))).Cores
	return out, nil
}

// sees reports whether every worker has a path, as far as they say.
func (c *cluster) sees(path string) bool {
	seen, known := c.shared[path]
	if !known {
		without, err := c.client.Unshared(c.run.ctx, path)
		seen = err == nil && len(without) == 0
		c.shared[path] = seen
	}
	return seen
}

// seesAbove is sees for an output, which does not exist yet. Nor need the folders above it.
func (c *cluster) seesAbove(path string) bool {
	dir := filepath.Dir(path)
	if _, err := os.Stat(dir); err != nil && dir != path {
		return c.seesAbove(dir)
	}
	return c.sees(dir)
}
