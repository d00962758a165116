// Package crossplan decides where an action's operators run. It is given the
// graph, estimates and the platforms on offer, prices each in seconds, and
// returns a platform for each operator with the reason. It does no I/O.
//
// For now all of an action's operators go to one platform.
//
// It is an engine part, not offered to users: it may change in any release.
package crossplan

import (
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// Platform is a place where operators run.
type Platform string

// The platforms.
const (
	Local   Platform = "local"
	Cluster Platform = "cluster"
	SQL     Platform = "sql"   // a database, which is given its work before an action is placed
	Spark   Platform = "spark" // likewise
)

// Operator is an operator to be placed.
type Operator struct {
	ID      lineage.OperatorID
	Parents []lineage.OperatorID // none if it reads a source or stored blocks
	Bytes   int64                // estimated output
	Tasks   int

	// StoredOn lists the platforms that already hold its output.
	StoredOn []Platform
}

// Offer is what a platform can do for the action.
type Offer struct {
	Slots   int     // tasks that can compute at once
	Startup float64 // seconds before the first does
	Rate    float64 // input bytes a second, in one slot

	// Refusal, if not empty, says why the platform cannot be used.
	Refusal string
}

// Problem is one action to place.
type Problem struct {
	Operators []Operator
	Pin       Platform // where the user said to run it, if anywhere
	Local     Offer

	// Cluster is the most that a cluster could offer, and Ask finds out what it
	// does offer. Ask is called only if the answer could matter.
	Cluster Offer
	Ask     func() Offer
}

// Placement is where each operator runs, and why.
type Placement struct {
	On      map[lineage.OperatorID]Platform
	Reason  string
	Seconds map[Platform]float64 // the estimate for each platform that was priced
}

// Rates to assume until they are measured, in bytes a second.
const (
	LocalRate    = 100e6
	ClusterRate  = 80e6 // its shuffles pass through files and the network
	transferRate = 200e6
)

// Place places an action's operators. It fails if they must run on a platform
// that refuses them.
func Place(p Problem) (Placement, error) {
	placement := Placement{On: map[lineage.OperatorID]Platform{}, Seconds: map[Platform]float64{}}
	platform, err := p.choose(&placement)
	for _, op := range p.Operators {
		placement.On[op.ID] = platform
	}
	return placement, err
}

func (p Problem) choose(out *Placement) (Platform, error) {
	local, input := p.seconds(Local, p.Local), humanize.Bytes(uint64(p.inputBytes()))
	held := math.IsInf(local, 1)
	if !held {
		out.Seconds[Local] = local
	}
	switch {
	case p.Pin == Local:
		out.Reason = "the platform is set to local"
		return Local, nil
	case p.Pin != Cluster && !held && local <= p.seconds(Cluster, p.Cluster):
		out.Reason = input + " of input is too little to repay starting on a cluster"
		return Local, nil
	}

	offer := p.Ask()
	if offer.Refusal != "" {
		if p.Pin == Cluster || held {
			return Cluster, fmt.Errorf("cannot run on the cluster: %s", offer.Refusal)
		}
		out.Reason = offer.Refusal
		return Local, nil
	}
	cluster := p.seconds(Cluster, offer)
	out.Seconds[Cluster] = cluster
	switch {
	case p.Pin == Cluster:
		out.Reason = "the platform is set to cluster"
	case held:
		out.Reason = "the cluster holds blocks that it reads"
	default:
		out.Reason = fmt.Sprintf("%s of input should take %.1f s on %s here, and %.1f s on %s of the cluster",
			input, local, cores(p.Local.Slots, "core"), cluster, cores(offer.Slots, "free core"))
		if local <= cluster || offer.Slots == 0 {
			return Local, nil
		}
	}
	return Cluster, nil
}

func cores(n int, unit string) string {
	if n == 1 {
		return "1 " + unit
	}
	return fmt.Sprintf("%d %ss", n, unit)
}

func (p Problem) inputBytes() (bytes int64) {
	for _, op := range p.Operators {
		if len(op.Parents) == 0 {
			bytes += op.Bytes
		}
	}
	return bytes
}

// seconds prices the whole action on one platform: its start-up, the work on
// each input, and bringing over what is stored elsewhere. Blocks move only
// towards the cluster.
func (p Problem) seconds(platform Platform, offer Offer) float64 {
	seconds := offer.Startup
	for _, op := range p.Operators {
		if len(op.Parents) > 0 {
			continue
		}
		seconds += float64(op.Bytes) / offer.Rate / float64(max(1, min(offer.Slots, op.Tasks)))
		if len(op.StoredOn) > 0 && !slices.Contains(op.StoredOn, platform) {
			if platform == Local {
				return math.Inf(1)
			}
			seconds += float64(op.Bytes) / transferRate
		}
	}
	return seconds
}

// Worker is a worker's share of a machine.
type Worker struct {
	Host                  string
	Cores, Slots, Running int
}

// FreeCores is how many more tasks the workers can compute at once. Workers
// on one host share its cores, however many slots they have.
func FreeCores(workers []Worker) int {
	hosts := map[string]Worker{}
	for _, w := range workers {
		host := hosts[w.Host]
		hosts[w.Host] = Worker{Cores: max(host.Cores, w.Cores), Slots: host.Slots + w.Slots, Running: host.Running + w.Running}
	}
	free := 0
	for _, host := range hosts {
		free += max(0, min(host.Cores, host.Slots)-host.Running)
	}
	return free
}
