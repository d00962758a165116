package driver

import (
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/executor"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
)

// rate is something about a cluster that runs measure.
type rate struct {
	name    string
	assumed float64 // until then
}

var (
	openSeconds  = rate{"seconds to open a job", 0.03}      // and to digest the program
	startSeconds = rate{"seconds to start executors", 0.04} // and to load the program
	stageSeconds = rate{"seconds a stage", 0.006}
	linkRate     = rate{"bytes a second", 300e6}
	slowness     = rate{"CPU seconds for one of the driver's", 1.15}
)

const (
	clusterTaskSeconds = 150e-6
	coldSeconds        = 0.12
	// inFlight is what a stream has on its way, which bounds its rate on a long link.
	inFlight = 256 << 10
)

// LoadSeconds is the processor time that the program took to reach main, where it is
// first called. Each executor will take the same.
var LoadSeconds = sync.OnceValue(func() float64 { return executor.ProcessCPU().Seconds() })

func (c *cluster) nameOf(r rate) string { return c.name + ": " + r.name }

func (c *cluster) observe(r rate, value float64) {
	c.run.history.ObserveRate(c.nameOf(r), value)
}

// rates prices the cluster, but for its slots and cores.
func (c *cluster) rates() crossplan.Offer {
	if !c.run.chooses() {
		return crossplan.Offer{Slowness: 1, Link: linkRate.assumed, Stage: stageSeconds.assumed}
	}
	// Until a link has been measured, its round trip is the best sign of its length.
	trip := c.workers.roundTrip.Seconds()
	known := func(r rate, assumed float64) float64 { return c.run.history.Rate(c.nameOf(r), assumed) }
	c.slowness = known(slowness, slowness.assumed)
	offer := crossplan.Offer{
		Stage: known(stageSeconds, stageSeconds.assumed+trip), Task: clusterTaskSeconds, Slowness: c.slowness,
		Link: known(linkRate, min(linkRate.assumed, inFlight/trip)),
	}
	if c.job == nil {
		offer.Startup += c.openingSeconds()
	}
	if !c.warm {
		offer.Cold = coldSeconds
		offer.Startup += known(startSeconds, startSeconds.assumed+LoadSeconds())
	}
	return offer
}

// openingSeconds is how long it should take to open the job.
func (c *cluster) openingSeconds() float64 {
	assumed := openSeconds.assumed + 4*c.workers.roundTrip.Seconds() + remote.DigestSeconds()
	return c.run.history.Rate(c.nameOf(openRate()), assumed)
}

// openRate is kept apart for programs of quite another size.
func openRate() rate {
	return rate{name: fmt.Sprintf("%s of under %.0f MiB", openSeconds.name, math.Exp2(math.Ceil(math.Log2(1+programSize()/(1<<20)))))}
}

func programSize() float64 { return float64(remote.BinarySize()) }

// meter adds up bytes that crossed the link, and the time that they took.
type meter struct {
	bytes int64
	took  time.Duration
}

func (m *meter) add(bytes int64, since time.Time) {
	m.bytes, m.took = m.bytes+bytes, m.took+time.Since(since)
}

func (c *cluster) measureLink(m *meter) {
	const measurable = 128 << 10
	if m.bytes >= measurable {
		// Latency is priced apart, but at least half of the time is taken for the bytes'.
		c.observe(linkRate, float64(m.bytes)/max(m.took-2*c.workers.roundTrip, m.took/2).Seconds())
	}
}

// measureOpen learns from opening the job: the link's rate if the program had to be
// shipped, and otherwise what opening takes.
func (c *cluster) measureOpen(took time.Duration) {
	if shipped := c.job.Shipped(); shipped > 0 {
		c.measureLink(&meter{shipped, took})
	} else {
		c.observe(openRate(), took.Seconds())
	}
}

// measureAbandoned learns from an opening that the run outlasted.
func (c *cluster) measureAbandoned(took time.Duration) {
	if took.Seconds() > c.openingSeconds() {
		c.observe(openRate(), took.Seconds())
	}
}

// measureStep learns from the time that a step took beyond that of its tasks.
func (c *cluster) measureStep(took time.Duration, batch []chore) {
	busy := 0.0
	for _, chore := range batch {
		at, tasks := chore.at.Cluster, float64(len(chore.partitions))
		busy += at.usage.Usage.Time.Seconds()/float64(at.made)*math.Ceil(tasks/float64(max(1, c.workers.free.Slots))) + tasks*clusterTaskSeconds
	}
	// In a long step, uneven tasks leave more idle time than this is after.
	const short = 2.0
	if extra := took.Seconds() - busy; busy < short && c.workers.free.Slots > 0 {
		if c.warm {
			c.observe(stageSeconds, extra/float64(len(batch)))
		} else if c.job.Shipped() == 0 {
			c.observe(startSeconds, extra)
		}
	}
	c.warm = true
}

// measureSlowness compares the cores, if both engines computed enough of a stage.
func (c *cluster) measureSlowness(s *stage) {
	const enough, most = 500 * time.Millisecond, 4
	here, there := s.at.Local, s.at.Cluster
	if min(here.usage.Usage.CPU, there.usage.Usage.CPU) >= enough && min(here.made, there.made) >= 2 {
		ratio := there.usage.Usage.CPU.Seconds() / float64(there.made) / (here.usage.Usage.CPU.Seconds() / float64(here.made))
		c.observe(slowness, min(max(ratio, 1.0/most), most))
	}
}
